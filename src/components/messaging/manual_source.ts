import { defineStep } from "../../contracts/step_type.ts";

export default defineStep({
  kind: "source",
  type: "manual",
  summary: "Gives what `sohara send` or the admin API hands it.",
  details: "It is the `manual` trigger, so under `run` the standard input stands in for it.",
  example: "{ type: manual }",
  options: {},
  asTrigger: "always",
  create: () => ({ read: () => [] }),
});
