import type { EventScoped } from "../../contracts/capabilities.ts";
import { opt } from "../../contracts/options.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";

export default defineStep({
  kind: "transform",
  type: "limit",
  main: "count",
  summary: "Passes the first records, and then stops the source unless another branch needs it.",
  details: "Under `serve` it counts within one event.",
  example: "{ type: limit, count: 10 }",
  options: { count: opt.integer("How many records pass.", { min: 0 }) },
  isStateless: true,
  needsWholeRun: true,
  takesAtMost: ({ count }) => count,
  create: ({ count }, { state }): Operator & EventScoped => ({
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
  }),
});
