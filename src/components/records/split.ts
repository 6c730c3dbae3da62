import { opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { compile } from "../../expr/compile.ts";
import { targetOption } from "../../expr/field_name.ts";
import { expander } from "./expand.ts";

export default defineStep({
  kind: "transform",
  type: "split",
  main: "by",
  summary: "Turns a record into one record for each item of an array.",
  details: "A record whose array is empty or missing is filtered.",
  example: `{ type: split, by: "split(tags, ';')", as: tag }`,
  options: {
    by: opt.expression("The array."),
    as: targetOption("The field that holds the item in each copy of the record. Without it, the item is the record.")
      .optional(),
  },
  dataflow: "flatMap",
  isStateless: true,
  create: ({ by, as }, { scope }) => expander(compile(by, scope), as),
});
