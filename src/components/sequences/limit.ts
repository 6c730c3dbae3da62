import type { EventScoped } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import { memoryOptions } from "../../contracts/memory_limits.ts";
import { opt } from "../../contracts/options.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { keyOption } from "../../expr/selector.ts";
import { fieldUseOf } from "../../expr/field_use.ts";

export default defineStep({
  kind: "transform",
  type: "limit",
  main: "count",
  summary: "Passes the first records, and then stops the source unless another branch needs it.",
  details: "With `by` it reads all of its input. Under `serve` it counts within one event.",
  example: "{ type: limit, count: 10 }",
  options: {
    count: opt.integer("How many records pass.", { min: 0 }),
    by: opt.list(keyOption(), "Pass so many for each value of these fields, patterns or expressions.").optional(),
    ...memoryOptions,
  },
  fieldUse: ({ by = [] }, step) => fieldUseOf(step, by),
  isStateless: true,
  needsWholeRun: true,
  takesAtMost: ({ count, by }) => by ? Infinity : count,
  async create({ count, by, ...limits }, context) {
    if (!by) return limitAll(count, context);
    return new (await import("./limit_by.ts")).LimitBy(count, by, limits, context);
  },
});

function limitAll(count: number, { state }: StepContext): Operator & EventScoped {
  return {
    keepsNoBatch: true,
    async process(batch, out) {
      const passed = state.get("passed") as number ?? 0;
      const kept = batch.slice(0, count - passed);
      state.set("passed", passed + kept.size);
      out.filtered(batch.size - kept.size);
      if (passed + kept.size === count) out.satisfied();
      await out.emit(kept);
    },
    endEvent: () => state.delete("passed"),
  };
}
