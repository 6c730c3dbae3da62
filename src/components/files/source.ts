import { opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { attachedSchemaOption, compileSchema, type SchemaColumn } from "../../expr/schema.ts";
import { namesOf, READABLE_FORMATS } from "../../formats/mod.ts";
import { type CellType, readOptions } from "../../formats/options.ts";
import { formatsOfInputs, type ThreadOptions, wholeFileFormatOf } from "./input_list.ts";
import { StreamedFiles } from "./streamed_files.ts";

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
      "A file, a pattern such as `logs/**/*.jsonl`, a [URL](places.md), `-` for stdin, or a list of these.",
    ),
    format: opt.choice(namesOf(READABLE_FORMATS), "By default the extension tells, or else the first character.")
      .optional(),
    schema: attachedSchemaOption,
    ...readOptions,
  },
  async create({ path, format, schema, ...options }, context) {
    const types = new Map([...cellTypesOf(schema ?? []), ...options.types ?? []]);
    const reading = { ...options, types },
      formats = new Set((options as ThreadOptions).formats ?? await formatsOfInputs(path, format));
    const wholeFile = wholeFileFormatOf(formats);
    const source = wholeFile
      ? new (await import("./whole_files.ts")).WholeFiles(
        path,
        wholeFile.name,
        await wholeFile.wholeFileReader!(),
        reading,
        context,
      )
      : await new StreamedFiles(path, format, reading, context).load(formats);
    return Object.assign(source, {
      conform: schema && compileSchema(schema),
      threadOptions: { formats: [...formats] } satisfies ThreadOptions,
    });
  },
});

/** Declared columns are not left to inference, where one bad cell would keep all the others from being numbers. */
function cellTypesOf(schema: SchemaColumn[]): [string, CellType][] {
  return schema.map((
    { name, type },
  ) => [name, type === "timestamp" ? "date" : type === "bool" || type === "json" ? "string" : type]);
}
