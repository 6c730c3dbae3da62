import { opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Codec } from "../../formats/parquet/codecs.ts";
import file from "./sink.ts";

const { path, schema, columns, append, roll } = file.options;
const compression = opt.choice(["snappy", "zstd", "gzip", "none"], "Of the pages. By default it is `snappy`.")
  .optional();

/** `file` has no name for Snappy, which is what it gives Parquet unless told otherwise. */
function asFile<T extends { compression?: Codec }>(options: T) {
  const { compression } = options;
  return { ...options, format: "parquet" as const, compression: compression === "snappy" ? undefined : compression };
}

export default defineStep({
  kind: "sink",
  type: "parquet",
  main: "path",
  summary: "Writes records to a Parquet file, or to one file per value.",
  details: "It is `file` with `format: parquet`. See [Parquet](parquet.md).",
  example: "{ kind: sink, type: parquet, path: orders.parquet, schema: [{ name: day, type: date }] }",
  options: { path, schema, columns, compression, append, roll },
  check: (options, step) => file.check!(asFile(options), step),
  standsFor: (options) => ({ type: "file", options: asFile(options) }),
  isStateless: true,
  create: (options, context) => file.create(asFile(options), context),
});
