import { opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { attachedSchemaOption, compileSchema, type SchemaColumn } from "../../expr/schema.ts";
import { TEXT_FORMATS } from "../../formats/mod.ts";
import { type CellType, readOptions } from "../../formats/options.ts";
import { areParquet } from "./input_list.ts";
import { TextFiles } from "./text_files.ts";

export default defineStep({
  kind: "source",
  type: "file",
  summary: "Reads records from files or standard input.",
  details: "Files that a pattern matches are read in the order of their names. See [formats](formats.md).",
  example: "{ kind: source, type: file, path: exports/*.csv.gz, types: { zip: string } }",
  options: {
    path: opt.list(opt.path(), "A file, a pattern such as `logs/**/*.jsonl`, `-` for stdin, or a list of these."),
    format: opt.choice([...TEXT_FORMATS, "parquet"], "By default the extension tells, or else the first character.")
      .optional(),
    schema: attachedSchemaOption,
    ...readOptions,
  },
  async create({ path, format, schema, ...options }, context) {
    const types = new Map([...cellTypesOf(schema ?? []), ...options.types ?? []]);
    const source = format === "parquet" || await areParquet(path, format)
      ? new (await import("./parquet_files.ts")).ParquetFiles(path, options.compression, context)
      : new TextFiles(path, format, { ...options, types }, context);
    return Object.assign(source, { conform: schema && compileSchema(schema) });
  },
});

/** Declared columns are not left to inference, where one bad cell would keep all the others from being numbers. */
function cellTypesOf(schema: SchemaColumn[]): [string, CellType][] {
  return schema.map((
    { name, type },
  ) => [name, type === "timestamp" ? "date" : type === "bool" || type === "json" ? "string" : type]);
}
