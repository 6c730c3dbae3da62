import type { Batch } from "../core/batch.ts";
import { RecordError } from "../core/errors.ts";
import type { Report } from "../core/step.ts";

/** The batch without `excluded`, an ascending subset of its rows. */
export function rowsOutside(batch: Batch, excluded: ArrayLike<number>): Batch {
  if (excluded.length === 0) return batch;
  const { rows } = batch, rest = batch.arena.int32(rows.length - excluded.length);
  for (let i = 0, skipped = 0; i < rows.length; i++) {
    if (skipped < excluded.length && rows[i] === excluded[skipped]) skipped++;
    else rest[i - skipped] = rows[i];
  }
  return batch.select(rest);
}

/** Visits each row in order. Those for which `visit` throws a `RecordError` are reported, and left out of the result. */
export function visitRows(batch: Batch, report: Report, visit: (row: number) => void): Batch {
  const { rows } = batch, failed: number[] = [];
  for (let i = 0; i < rows.length; i++) {
    try {
      visit(rows[i]);
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      report.fail(batch, rows[i], error);
      failed.push(rows[i]);
    }
  }
  return rowsOutside(batch, failed);
}
