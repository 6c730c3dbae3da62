import type { StepContext } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import type { SchemaColumn } from "../../expr/schema.ts";
import { describeName } from "../../formats/mod.ts";
import { openSeekable } from "../../formats/parquet/disk.ts";
import { DECLARED } from "../../formats/parquet/encoder.ts";
import type { Type } from "../../formats/parquet/types.ts";
import { areParquet, listInputs } from "./input_list.ts";

/**
 * The types that fields had when they entered the flow, or that a `schema` on the way gave them. A date or a 32-bit
 * number that has been through a sort or a script is just text or a number, and this tells the sink what it was.
 */
export async function inputTypes({ plan }: StepContext): Promise<Map<string, Type[]>> {
  const types = new Map<string, Type[]>();
  for (const { kind, type, options } of plan.steps) {
    const isFileSource = kind === "source" && type === "file";
    if (isFileSource) {
      for (const field of await fieldsOfFirst(options.path as string[], options.format as string | undefined)) {
        if (!types.has(field.name)) types.set(field.name, [field.type]);
      }
    }
    const schema = isFileSource ? options.schema : type === "schema" ? options.columns : undefined;
    for (const { name, type } of schema as SchemaColumn[] | undefined ?? []) types.set(name, DECLARED[type]);
  }
  return types;
}

async function fieldsOfFirst(patterns: string[], format: string | undefined): Promise<{ name: string; type: Type }[]> {
  if (!await areParquet(patterns, format)) return [];
  const { ParquetInput } = await import("../../formats/parquet/input.ts");
  try {
    const [{ path, name, size }] = await listInputs(patterns);
    // A pipe can be read only once, and a compressed file only from its start.
    if (size === 0 || describeName(path).compression !== "none") return [];
    using file = await openSeekable(path, name, "none");
    return new ParquetInput(file, name).columns;
  } catch (error) {
    // The source reports it.
    if (error instanceof SoharaError) return [];
    throw error;
  }
}
