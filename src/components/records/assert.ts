import type { Batch } from "../../data/batch.ts";
import { SoharaError } from "../../util/errors.ts";
import { opt } from "../../contracts/options.ts";
import type { Report } from "../../contracts/output.ts";
import type { Mapper } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { AllReasons } from "../../expr/all_reasons.ts";
import { compileExpectation, type Expectation, ruleOption } from "./expectations.ts";
import { union } from "./union.ts";

export default defineStep({
  kind: "transform",
  type: "assert",
  main: "expect",
  summary: "Tests each record, and fails, drops or reroutes those that do not pass.",
  details: "A test that cannot be evaluated, such as text against a number, is an error whatever `on_fail` says.",
  example: `{ type: assert, expect: ["qty > 0", { field: email, op: matches, value: "@", message: no address }] }`,
  options: {
    expect: opt.list(
      opt.either([opt.expression(), ruleOption]),
      "Conditions and rules, which must all hold. The error names each that does not.",
    ),
    on_fail: opt.choice(
      ["error", "filter", "route"],
      "What becomes of a record that does not pass. The default is `route` where there is a `to`, else `error`.",
    ).optional(),
    to: opt.target("The step that gets such records, unchanged.").optional(),
  },
  check({ on_fail, to }) {
    if (on_fail === "route" && !to) throw new SoharaError('on_fail: route needs "to", the step that gets the records');
    if (on_fail && on_fail !== "route" && to) throw new SoharaError('"to" goes only with on_fail: route');
  },
  isStateless: true,
  create({ expect, on_fail, to }, { scope }): Mapper {
    const expectations = expect.map((each) => compileExpectation(each, scope));
    if (!to && on_fail !== "filter") return { apply: (batch, report) => failUnmet(batch, expectations, report) };
    return {
      apply(batch, report) {
        let passed = batch;
        const rejected: Batch[] = [];
        for (const expectation of expectations) {
          const { matched, unmatched, unmatchedCount } = expectation.partition(passed, report);
          passed = matched;
          if (to) rejected.push(unmatched());
          else report.filtered(unmatchedCount);
        }
        return to ? new Map([[null, passed], [to, union(batch, rejected)]]) : passed;
      },
    };
  },
});

function failUnmet(batch: Batch, expectations: Expectation[], report: Report): Batch {
  const reasons = new AllReasons(batch, report);
  for (const expectation of expectations) {
    const { unmatched, unmatchedCount } = expectation.partition(batch, reasons);
    if (unmatchedCount === 0) continue;
    const explain = expectation.explainer(batch, reasons);
    for (const row of unmatched().rows) reasons.fail(batch, row, explain(row));
  }
  return reasons.settle(batch);
}
