import { opt } from "../../core/options.ts";
import { defineStep, type Mapper } from "../../core/step.ts";

export default defineStep({
  kind: "control",
  type: "parallel",
  summary: "Sends every record down each of several branches.",
  details: "No branch sees another's changes. A `join` control behind the branches makes one record of the copies.",
  example: "{ type: parallel, branches: [price, stock] }",
  routesOnly: true,
  options: {
    branches: opt.list(opt.target(), "The first step of each branch."),
    concurrency: opt.integer(
      "Has no effect: branches overlap as all steps do. To limit calls, set `concurrency` on the step that makes them.",
      { min: 1 },
    ).optional(),
  },
  create: ({ branches }): Mapper => ({ apply: (batch) => new Map(branches.map((branch) => [branch, batch])) }),
});
