import { opt } from "../../core/options.ts";
import { defineStep, type Operator } from "../../core/step.ts";

export default defineStep({
  kind: "transform",
  type: "limit",
  summary: "Passes the first records, and then stops the source unless another branch needs it.",
  details: "Under `serve` it counts within one event.",
  example: "{ type: limit, count: 10 }",
  options: { count: opt.integer("How many records pass.", { min: 0 }) },
  isStateless: true,
  needsWholeRun: true,
  takesAtMost: ({ count }) => count,
  create: ({ count }, { state, host }): Operator => ({
    keepsNoBatch: true,
    async process(batch, out) {
      const passed = state.get("passed") as number ?? 0;
      const kept = batch.slice(0, count - passed);
      state.set("passed", passed + kept.size);
      out.filtered(batch.size - kept.size);
      if (passed + kept.size === count && host.mode === "run") out.satisfied();
      await out.emit(kept);
    },
    endEvent: () => state.delete("passed"),
  }),
});
