import { Batch } from "../../data/batch.ts";
import { RecordError } from "../../util/errors.ts";
import { toText } from "../../data/json_write.ts";
import type { PlanStep } from "../../contracts/plan.ts";
import type { Mapper } from "../../contracts/step.ts";
import type { Value } from "../../data/value.ts";

/** A mocked result of `{$error: text}` makes the call fail. */
const FAILURE = "$error";

/** Gives the results in order, and the last one again once they run out. */
export function resultsInTurn(results: Value[]): () => Value | RecordError {
  let calls = 0;
  return () => {
    const result = results.length > 0 ? results[Math.min(calls++, results.length - 1)] : [];
    return result instanceof Map && result.has(FAILURE) ? new RecordError(toText(result.get(FAILURE)!)) : result;
  };
}

/** A result goes into the field that the step's `as` names. Without `as` it is the new record, a list of them or null. */
export function mockCall({ options: { as } }: PlanStep, results: Value[]): Mapper {
  const next = resultsInTurn(results);
  return {
    apply(batch, report) {
      const records: Value[] = [], rows: number[] = [];
      for (const row of batch.rows) {
        const result = next(), record = batch.record(row);
        if (result instanceof RecordError) {
          report.fail(batch, row, result);
          continue;
        }
        const hasField = typeof as === "string" && record instanceof Map;
        const given = hasField ? [new Map(record).set(as, result)] : [result ?? []].flat();
        if (given.length === 0) report.filtered(1);
        for (const each of given) {
          records.push(each);
          rows.push(row);
        }
      }
      return Batch.of(records, (row) => batch.lineage(rows[row]));
    },
  };
}
