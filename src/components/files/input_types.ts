import type { StepContext } from "../../contracts/context.ts";
import type { SchemaColumn } from "../../expr/schema.ts";
import type { FormatType, InputType, WholeFile } from "../../formats/format_type.ts";
import { describeName } from "../../formats/mod.ts";
import { withRandomAccess } from "../../storage/streams.ts";
import { SoharaError } from "../../util/errors.ts";
import { isNamedAsZip, listInputs, type ThreadOptions } from "./input_list.ts";
import { openInputs } from "./open_inputs.ts";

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
    if (isFileSource && format.wholeFileReader) {
      const columns = await columnsOfFirst(patterns, options.format as string | undefined, format);
      for (const { name, type } of columns) types.getOrInsert(name, { native: type });
    }
    const schema = isFileSource ? options.schema : type === "schema" ? options.columns : undefined;
    for (const { name, type } of schema as SchemaColumn[] | undefined ?? []) types.set(name, { declared: type });
  }
  return types;
}

async function columnsOfFirst(
  patterns: string[],
  given: string | undefined,
  format: FormatType,
): Promise<WholeFile["columns"]> {
  if ((given ?? describeName(patterns[0]).format ?? format.name) !== format.name) return [];
  try {
    const [stored] = await listInputs(patterns.slice(0, 1));
    // A pipe can be read only once.
    if (stored.size === 0 || stored.kind !== "file" && !stored.path.includes("://")) return [];
    if ((given ?? stored.format) !== format.name && !isNamedAsZip(stored)) return [];
    using resources = new DisposableStack();
    const [first] = await openInputs(patterns.slice(0, 1), { format: given, options: {}, note() {} }, resources);
    if (first.format !== format.name) return [];
    using file = await withRandomAccess((await first.open()).input);
    return (await (await format.wholeFileReader!()).open(file, first.name, {})).columns;
  } catch (error) {
    // The source reports it.
    if (error instanceof SoharaError) return [];
    throw error;
  }
}
