import { opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { compile } from "../../expr/compile.ts";
import { targetOption } from "../../expr/field_name.ts";
import { expander } from "./expand.ts";

export default defineStep({
  kind: "control",
  type: "foreach",
  main: "over",
  summary: "Passes on a copy of the record for each item of an array.",
  details: "A record whose array is empty or missing is filtered.",
  example: "{ type: foreach, over: order.lines, as: line, max_iterations: 500 }",
  options: {
    over: opt.expression("The array."),
    as: targetOption("The field that holds the item in each copy.").default("item"),
    max_iterations: opt.integer("A record with more items than this fails whole.", { min: 1 }).optional(),
  },
  dataflow: "flatMap",
  isStateless: true,
  create: ({ over, as, max_iterations }, { scope }) => expander(compile(over, scope), as, max_iterations),
});
