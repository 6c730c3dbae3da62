import { defineStep } from "../../contracts/step_type.ts";

export default defineStep({
  kind: "sink",
  type: "noop",
  summary: "Discards records.",
  example: "{ type: noop }",
  options: {},
  isStateless: true,
  create: () => ({ prepare: () => null, accept: () => {} }),
});
