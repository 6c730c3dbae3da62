import { memoryOptions } from "../../../contracts/memory_limits.ts";
import { opt } from "../../../contracts/options.ts";
import { defineStep } from "../../../contracts/step_type.ts";
import { keyOption } from "../../../expr/selector.ts";
import { SoharaError } from "../../../util/errors.ts";
import { BranchJoin } from "./branch_join.ts";
import { storedCopies } from "./stored_groups.ts";

export default defineStep({
  kind: "control",
  type: "join",
  summary: "Merges the copies that several branches made of one record, and emits it once.",
  details:
    `The result has every field that any copy has. A field that a branch changed wins over an untouched copy, objects
are merged member by member, and where two branches changed the same value, the later edge wins. A record that can no
longer get enough copies is counted as filtered. With \`on\`, the branches may carry different records, and those
without a partner wait until the input ends, [unless they are copies](grouping.md#joining-branches). A null or a blank in \`on\` matches only the record's own copies.`,
  example: "{ kind: control, type: join, mode: all }",
  options: {
    mode: opt.choice(["all", "any", "n"], "Whether to wait for every branch, the first, or the first `n`.").optional(),
    n: opt.integer("How many branches to wait for.", { min: 1 }).optional(),
    on: opt.list(keyOption(), "Merges records for which these are equal, whatever they are copies of.")
      .optional(),
    ...memoryOptions,
  },
  dataflow: "join",
  heldRecords: storedCopies,
  check({ mode, n }) {
    if (mode === "n" && n === undefined) {
      throw new SoharaError("`mode: n` needs `n`, the number of branches to wait for");
    }
    if (mode && mode !== "n" && n !== undefined) throw new SoharaError("`n` has no effect unless `mode` is `n`");
  },
  create({ mode, n, on = [], ...limits }, context) {
    const inputs = [...new Set(context.inputs.map(({ from }) => from))];
    const needed = mode === "any" ? 1 : n ?? inputs.length;
    if (needed > inputs.length) {
      throw new SoharaError(`\`n\` is ${needed}, but only ${inputs.length} branches lead here`);
    }
    return new BranchJoin(inputs, needed, on, limits, context);
  },
});
