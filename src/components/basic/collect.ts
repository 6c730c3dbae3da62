import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";

export default defineStep({
  kind: "sink",
  type: "collect",
  summary: "Keeps records in memory, for tests and for programs that use the library.",
  example: "{ type: collect }",
  options: {},
  isStateless: true,
  create: (_, { step, host }): Operator => ({
    open: () => host.collect(step.id, []),
    process: (batch) => host.collect(step.id, batch.records()),
  }),
});
