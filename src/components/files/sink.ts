import { SoharaError } from "../../util/errors.ts";
import { opt, type Template } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { attachedSchemaOption, compileSchema } from "../../expr/schema.ts";
import { describeName, encoderOf, isParquetName, TEXT_FORMATS } from "../../formats/mod.ts";
import { writeOptions } from "../../formats/options.ts";
import { refuseDefaultFormat, refuseOutputName } from "../../formats/unsupported.ts";
import { PathTemplate } from "./path_template.ts";
import { StagedWriter } from "./staged_writer.ts";

export default defineStep({
  kind: "sink",
  type: "file",
  summary: "Writes records to a file, to one file per value, or to standard output.",
  details: "A file appears whole when the run succeeds, and a failed run leaves the old one. A sink that gets only " +
    "failed records is written either way. In a templated path, an empty value is written `_`, and no value can " +
    "lead out of the folder before it. Under `serve`, records are appended as they come, and a JSON array or Parquet " +
    "needs `roll`. See [formats](formats.md).",
  example: `{ kind: sink, type: file, path: "by_country/\${country}.csv" }`,
  options: {
    path: opt.pathTemplate("The file, or `-` for stdout. Missing folders are made."),
    format: opt.choice([...TEXT_FORMATS, "parquet", "table"], "By default the extension tells, or else it is `jsonl`.")
      .optional(),
    append: opt.flag("Add to the file instead of replacing it. CSV follows the header that is there.").default(false),
    roll: opt.either(
      [opt.duration().refine((milliseconds) => ({ milliseconds })), opt.size().refine((bytes) => ({ bytes }))],
      "Under `serve`: close the file after this time (`1h`) or size (`100MiB`) and begin another. Each has the time " +
        "at which it was begun in its name.",
    ).optional(),
    schema: attachedSchemaOption,
    ...writeOptions,
  },
  check: ({ path, ...options }) => refuseOutputName(endingOf(path), options),
  isStateless: true,
  async create({ path, schema, ...options }, context) {
    const ending = endingOf(path), named = describeName(ending);
    const format = options.format ?? named.format ?? (isParquetName(ending) ? "parquet" : "jsonl");
    // `--to` may yet name the format when the flow is checked, so this waits for the run.
    if (format === "jsonl" && !options.format && !named.format) refuseDefaultFormat(ending, options);
    const append = options.append || !!context.host.isRedrive;
    const settings = { ...options, append, format, compression: options.compression ?? named.compression };
    const isServed = context.host.mode === "serve";
    if (isServed && format === "json" && !options.roll) {
      throw new SoharaError(
        `step "${context.step.id}": a server's records never end, so it could never close a JSON array; ` +
          "add `roll: 1h` for one file after another, or write JSON Lines",
      );
    }
    const Writer = isServed ? (await import("./live_writer.ts")).LiveWriter : StagedWriter;
    // The step "stdout" writes the file that the command line names.
    const paths = context.plan.isDryRun && context.step.id !== "stdout"
      ? new (await import("./dry_run_paths.ts")).DryRunPaths(path, context)
      : new PathTemplate(path, context.scope);
    const parquet = { codec: options.compression, packing: named.compression, schema };
    const writer = format === "parquet"
      ? await (await import("./parquet_writer.ts")).parquetWriter(paths, settings, parquet, context)
      : new Writer(paths, settings, await encoderOf(format, options), context);
    return Object.assign(writer, { conform: schema && compileSchema(schema) });
  },
});

/** The text behind the last `${…}`, which holds the extension. */
function endingOf({ parts }: Template): string {
  const last = parts.at(-1);
  return typeof last === "string" ? last : "";
}
