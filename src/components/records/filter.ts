import { opt } from "../../contracts/options.ts";
import type { Mapper } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { checkCondition } from "../../expr/check.ts";
import { compile } from "../../expr/compile.ts";
import { fieldUseOf } from "../../expr/field_use.ts";

export default defineStep({
  kind: "transform",
  type: "filter",
  main: "where",
  summary: "Keeps the records for which a condition holds.",
  example: `{ type: filter, where: "age >= 18 and country in ['DE', 'FR']" }`,
  options: {
    where: opt.expression("The condition."),
    invert: opt.flag("Keep the records for which it does not hold.").default(false),
  },
  check: ({ where }, { vars, state }) => checkCondition(where.source, { vars, hasState: !!state }),
  fieldUse: ({ where }, step) => fieldUseOf(step, [where]),
  isStateless: true,
  create({ where, invert }, { scope }): Mapper {
    const condition = compile(where, scope);
    return {
      dropsUnread: (batch) => condition.verdict(batch) === invert,
      apply(batch, report) {
        const { matched, unmatched, unmatchedCount } = condition.partition(batch, report);
        report.filtered(invert ? matched.size : unmatchedCount);
        return invert ? unmatched() : matched;
      },
    };
  },
});
