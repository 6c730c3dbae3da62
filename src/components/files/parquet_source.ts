import { defineStep } from "../../contracts/step_type.ts";
import file from "./source.ts";

const { path, schema, folder_columns } = file.options;

export default defineStep({
  kind: "source",
  type: "parquet",
  main: "path",
  summary: "Reads records from Parquet files, whatever their names.",
  details: "It is `file` with `format: parquet`. See [Parquet](parquet.md).",
  example: "{ kind: source, type: parquet, path: events/*.parquet }",
  options: { path, schema, folder_columns },
  standsFor: (options) => ({ type: "file", options: { ...options, format: "parquet" } }),
  create: (options, context) => file.create({ ...options, format: "parquet" }, context),
});
