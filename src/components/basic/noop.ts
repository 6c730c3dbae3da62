import { defineStep } from "../../core/step.ts";

export default defineStep({
  kind: "sink",
  type: "noop",
  summary: "Discards records.",
  example: "{ type: noop }",
  options: {},
  isStateless: true,
  create: () => ({ prepare: () => null, accept: () => {} }),
});
