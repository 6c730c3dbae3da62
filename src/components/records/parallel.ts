import { opt } from "../../contracts/options.ts";
import type { Mapper } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";

export default defineStep({
  kind: "control",
  type: "parallel",
  main: "branches",
  summary: "Sends every record down each of several branches.",
  details: "No branch sees another's changes. A `join` control behind the branches makes one record of the copies.",
  example: "{ type: parallel, branches: [price, stock] }",
  dataflow: "route",
  options: {
    branches: opt.list(opt.target(), "The first step of each branch."),
    concurrency: opt.integer(
      "The most steps in the branches that work at once. With 1, the branches take each batch one after another.",
      { min: 1 },
    ).optional(),
  },
  isStateless: true,
  create: ({ branches, concurrency }): Mapper => ({
    concurrency,
    apply: (batch) => new Map(branches.map((branch) => [branch, batch])),
  }),
});
