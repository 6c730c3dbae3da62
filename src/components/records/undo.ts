import type { Batch } from "../../data/batch.ts";
import type { RecordError } from "../../util/errors.ts";
import type { StepState } from "../../contracts/state.ts";
import type { Report } from "../../contracts/output.ts";

type Work = (batch: Batch, report: Report) => Batch;

/**
 * `change` updates the state row by row, and `finish` then works on whole columns. If `finish` fails a record, the
 * state is rolled back and the batch is processed again without that record.
 */
export function undoingFailures(state: StepState, change: Work, finish: Work): Work {
  return (input, report) => {
    const before = new Map(state.values), read = report.read.bind(report);
    for (let batch = input;;) {
      const early = new Map<number, RecordError>(), late = new Map<number, RecordError>();
      let filteredCount = 0;
      const noting = (errors: typeof early): Report => ({
        fail: (_, row, error) => errors.set(row, error),
        filtered: (count) => filteredCount += count,
        read,
      });
      const result = finish(change(batch, noting(early)), noting(late));
      for (const [row, error] of late.size > 0 ? late : early) report.fail(input, row, error);
      if (late.size === 0) {
        report.filtered(filteredCount);
        return result;
      }
      for (const key of state.values.keys()) if (!before.has(key)) state.delete(key);
      for (const [key, value] of before) state.set(key, value);
      batch = batch.where((row) => !late.has(row));
    }
  };
}
