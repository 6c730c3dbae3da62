import { defineStep } from "../../core/step.ts";
import file from "./sink.ts";

const { path, schema, columns, compression, append, roll } = file.options;

export default defineStep({
  kind: "sink",
  type: "parquet",
  summary: "Writes records to a Parquet file, or to one file per value.",
  details: "It is `file` with `format: parquet`. See [Parquet](parquet.md).",
  example: "{ kind: sink, type: parquet, path: orders.parquet, schema: [{ name: day, type: date }] }",
  options: { path, schema, columns, compression, append, roll },
  standsFor: (options) => ({ type: "file", options: { ...options, format: "parquet" } }),
  isStateless: true,
  create: (options, context) => file.create({ ...options, format: "parquet" }, context),
});
