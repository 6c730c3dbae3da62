import type { Batch } from "../data/batch.ts";
import { RecordError } from "../util/errors.ts";
import { show } from "../data/json_write.ts";
import { Shape } from "../data/shape.ts";
import type { Report } from "../contracts/output.ts";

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

/** Reports failures as rows of `input`, so that a failed record is kept as it came and not half changed. */
export function reportingOn(input: Batch, report: Report): Report {
  return {
    fail: (_, row, error) => report.fail(input, row, error),
    filtered: (count) => report.filtered(count),
    read: (field, wasPresent) => report.read(field, wasPresent),
  };
}

/** Fails the records that are not objects, for a step that is about to set fields. */
export function objectsOf(batch: Batch, report: Report): Batch {
  if (!batch.backing.shapes.includes(Shape.BARE)) return batch;
  return visitRows(batch, report, (row) => needObject(batch, row));
}

export function needObject(batch: Batch, row: number): void {
  if (batch.shape(row) !== Shape.BARE) return;
  const fix = 'Make it one first, with a map whose expr is { $: "{value: $}" }';
  throw new RecordError(`the record ${show(batch.record(row))} is not an object, so it has no fields. ${fix}`);
}
