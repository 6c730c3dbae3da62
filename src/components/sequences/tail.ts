import { memoryOptions } from "../../contracts/memory_limits.ts";
import { opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { keyOption } from "../../expr/selector.ts";
import { Reservoir } from "./reservoir.ts";

export default defineStep({
  kind: "transform",
  type: "tail",
  main: "count",
  summary: "Passes the last records, in their order.",
  details: "They leave when the input ends, or under `serve` when the event does.",
  example: "tail: 10",
  options: {
    count: opt.integer("How many records pass.", { min: 1 }),
    by: opt.list(keyOption(), "Pass so many for each value of these fields, patterns or expressions.").optional(),
    ...memoryOptions,
  },
  isStateless: true,
  needsWholeRun: true,
  create({ count, by = [], ...limits }, context) {
    return new Reservoir((place, _ordinal, later) => later < count ? place % count : -1, by, limits, context);
  },
});
