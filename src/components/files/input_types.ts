import type { StepContext } from "../../contracts/context.ts";
import type { SchemaColumn } from "../../expr/schema.ts";
import type { FormatType, InputType, WholeFile } from "../../formats/format_type.ts";
import { openInput } from "../../formats/blocks/byte_input.ts";
import { describeName } from "../../formats/mod.ts";
import { withRandomAccess } from "../../storage/streams.ts";
import { SoharaError } from "../../util/errors.ts";
import { formatsOfInputs, listInputs, type ThreadOptions, wholeFileFormatOf } from "./input_list.ts";

/**
 * The types that fields had in inputs of the sink's own format, or that a `schema` on the way gave them. A date or a
 * 32-bit number that has been through a sort or a script is just text or a number, and this tells the sink what it was.
 */
export async function inputTypes({ plan }: StepContext, format: FormatType): Promise<Map<string, InputType>> {
  const types = new Map<string, InputType>();
  for (const { kind, type, options } of plan.steps) {
    // A helper thread gets the types from the main one.
    if ((options as ThreadOptions).formats) break;
    const isFileSource = kind === "source" && type === "file", patterns = options.path as string[];
    if (isFileSource && wholeFileFormatOf(await formatsOfInputs(patterns, options.format as string)) === format) {
      for (const { name, type } of await columnsOfFirst(patterns, format)) types.getOrInsert(name, { native: type });
    }
    const schema = isFileSource ? options.schema : type === "schema" ? options.columns : undefined;
    for (const { name, type } of schema as SchemaColumn[] | undefined ?? []) types.set(name, { declared: type });
  }
  return types;
}

async function columnsOfFirst(patterns: string[], format: FormatType): Promise<WholeFile["columns"]> {
  try {
    const [{ path, name, size }] = await listInputs(patterns);
    // A pipe can be read only once, and a compressed file only from its start.
    if (size === 0 || describeName(path).compression !== "none") return [];
    using file = await withRandomAccess(await openInput(path, name, "none"));
    return (await (await format.wholeFileReader!()).open(file, name, {})).columns;
  } catch (error) {
    // The source reports it.
    if (error instanceof SoharaError) return [];
    throw error;
  }
}
