import { opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { attachedSchemaOption, compileSchema, type SchemaColumn } from "../../expr/schema.ts";
import { formatOfOptions, namesOf, READABLE_FORMATS } from "../../formats/mod.ts";
import { type CellType, readOptions } from "../../formats/options.ts";
import { FileSource } from "./file_source.ts";
import type { ThreadOptions } from "./input_list.ts";

export default defineStep({
  kind: "source",
  type: "file",
  main: "path",
  summary: "Reads records from files or standard input.",
  details: "Files that a pattern matches are read in the order of their names. See [formats](formats.md).",
  example: "{ kind: source, type: file, path: exports/*.csv.gz, types: { zip: string } }",
  options: {
    path: opt.list(
      opt.storagePath(),
      "A file, a pattern such as `logs/**/*.jsonl`, a [URL](places.md), a [zip archive](archives.md), `-` for stdin, or a list of these.",
    ),
    format: opt.choice(namesOf(READABLE_FORMATS), "By default the extension tells, or else the first character.")
      .optional(),
    schema: attachedSchemaOption,
    folder_columns: opt.flag(
      "Whether [`key=value` folders](archives.md#folders-as-columns) become columns. By default they do.",
    ).optional(),
    ...readOptions,
  },
  async create({ path, format, schema, ...options }, context) {
    const types = new Map([...cellTypesOf(schema ?? []), ...options.types ?? []]);
    const source = new FileSource(path, formatOfOptions({ ...options, format }), { ...options, types }, context);
    await source.load((options as ThreadOptions).formats ?? []);
    return Object.assign(source, { conform: schema && compileSchema(schema) });
  },
});

/** Declared columns are not left to inference, where one bad cell would keep all the others from being numbers. */
function cellTypesOf(schema: SchemaColumn[]): [string, CellType][] {
  return schema.map((
    { name, type },
  ) => [name, type === "timestamp" ? "date" : type === "bool" || type === "json" ? "string" : type]);
}
