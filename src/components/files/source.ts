import { opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { attachedSchemaOption, compileSchema, type SchemaColumn } from "../../expr/schema.ts";
import { describeName, formatOf, formatOfOptions, namesOf, READABLE_FORMATS } from "../../formats/mod.ts";
import { type CellType, readOptions } from "../../formats/options.ts";
import { SoharaError } from "../../util/errors.ts";
import { isWebAddress, schemeOf } from "../../util/paths.ts";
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
    follow: opt.flag(
      "Go on reading what the files gain, through rotation, and never end. `false` says that a pipe does end. " +
        "See [watching files](watching.md).",
    ).optional(),
    ...readOptions,
  },
  check({ follow, path, format, compression, sheet, range }) {
    if (sheet !== undefined || range !== undefined) refuseWithoutSheets(sheet ? "sheet" : "range", path, format);
    for (const each of follow ? path : []) refuseFollowing(each, format, compression);
  },
  async create({ path, format: given, schema, ...options }, context) {
    const types = new Map([...cellTypesOf(schema ?? []), ...options.types ?? []]);
    const format = formatOfOptions({ ...options, format: given }), conform = schema && compileSchema(schema);
    if (options.follow) {
      const settings = { format, options: { ...options, types }, context };
      return Object.assign(new (await import("./follow/mod.ts")).FollowedFiles(path, settings), { conform });
    }
    const source = new FileSource(path, format, { ...options, types }, context);
    await source.load((options as ThreadOptions).formats ?? []);
    return Object.assign(source, { conform });
  },
});

/** Among workbooks, files of other formats are read whole. */
function refuseWithoutSheets(option: string, paths: string[], given: string | undefined): void {
  const names = paths.map((path) => given ?? describeName(path).format);
  if (names.length === 0 || names.some((name) => name === undefined || formatOf(name).hasSheets)) return;
  throw new SoharaError(`"${option}" is for workbooks, and the input is ${formatOf(names[0]!).title}; leave it out`);
}

function refuseFollowing(path: string, given: string | undefined, compression: string | undefined): void {
  const named = describeName(path), name = given ?? named.format, format = name ? formatOf(name) : undefined;
  const refuse = (what: string, fix: string) => new SoharaError(`"follow" can't follow ${what}; ${fix}`);
  const takeWhole = "to take each new file whole, use a `file` trigger";
  if (path === "-") throw refuse("the standard input", "leave it out, as a pipe is read for as long as it is open");
  if (isWebAddress(path)) throw refuse("a web address", "use an `http` source with `poll_interval`");
  if (schemeOf(path)) throw refuse(`a file in ${schemeOf(path)}://`, takeWhole);
  if ((compression ?? named.compression) !== "none" || /\.zip(\/|$)/i.test(path)) {
    throw refuse("a compressed file", takeWhole);
  }
  if (format?.wholeFileReader || format?.translator) {
    throw refuse(`${format.title}, which is not read by lines`, takeWhole);
  }
}

/** Declared columns are not left to inference, where one bad cell would keep all the others from being numbers. */
function cellTypesOf(schema: SchemaColumn[]): [string, CellType][] {
  return schema.map((
    { name, type },
  ) => [name, type === "timestamp" ? "date" : type === "bool" || type === "json" ? "string" : type]);
}
