import type { Batch } from "../../data/batch.ts";
import { opt } from "../../contracts/options.ts";
import type { Mapper } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { compile } from "../../expr/compile.ts";
import { union } from "./union.ts";

export default defineStep({
  kind: "control",
  type: "switch",
  main: "cases",
  summary: "Sends each record to the target of the first case that matches.",
  example: `{ type: switch, cases: [{ when: "total >= 1000", to: review }], default: ship }`,
  dataflow: "route",
  options: {
    cases: opt.list(
      opt.object({ when: opt.expression("The condition."), to: opt.target("The step that gets the record.") }),
      "Tried in order.",
    ),
    default: opt.target("The step that gets records that match no case. Without it they are filtered.").optional(),
  },
  isStateless: true,
  create({ cases, default: otherwise }, { scope }): Mapper {
    const compiled = cases.map(({ when, to }) => ({ condition: compile(when, scope), to }));
    return {
      apply(batch, report) {
        const parts = new Map<string, Batch[]>();
        const send = (to: string, part: Batch) => parts.set(to, [...parts.get(to) ?? [], part]);
        let rest = batch;
        for (const { condition, to } of compiled) {
          const { matched, unmatched } = condition.partition(rest, report);
          send(to, matched);
          rest = unmatched();
        }
        if (otherwise) send(otherwise, rest);
        else report.filtered(rest.size);
        return new Map(Array.from(parts, ([to, batches]) => [to, union(batch, batches)]));
      },
    };
  },
});
