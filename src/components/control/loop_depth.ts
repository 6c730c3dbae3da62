import type { Batch } from "../../data/batch.ts";
import { NumberColumn } from "../../data/column.ts";
import { MAX_DEPTH } from "../../util/limits.ts";
import { Shape } from "../../data/shape.ts";
import type { Report } from "../../contracts/output.ts";
import { type Fields, tooDeep, type Value } from "../../data/value.ts";

/** The nesting depth of values. They are immutable, so only what a round has added needs to be measured. */
const depths = new WeakMap<Value[] | Fields, number>();

/**
 * Fails the records that a round has nested too deeply, and gives the rest. Where possible it reports the record as it
 * was before the round, so that an `errors_to` sink can still write it.
 */
export function withinDepth(before: Batch, after: Batch, report: Report): Batch {
  const failed = tooDeepRows(before, after);
  for (const row of failed) report.fail(after.lineage === before.lineage ? before : after, row, tooDeep());
  return failed.size > 0 ? after.where((row) => !failed.has(row)) : after;
}

/** Columns that the round left alone, or that hold only numbers, are not read. */
function tooDeepRows(before: Batch, after: Batch): Set<number> {
  const found = new Set<number>(), { shapes } = after.backing;
  for (const name of new Set(shapes.flatMap(({ names }) => names))) {
    const column = after.column(name);
    if (column === before.column(name) || (column instanceof NumberColumn && !column.others?.length)) continue;
    for (const row of after.rows) if (depthOf(column.value(row)) >= MAX_DEPTH) found.add(row);
  }
  if (!shapes.includes(Shape.BARE)) return found;
  for (const row of after.rows) {
    if (after.shape(row) === Shape.BARE && depthOf(after.record(row)) > MAX_DEPTH) found.add(row);
  }
  return found;
}

function depthOf(value: Value): number {
  if (!Array.isArray(value) && !(value instanceof Map)) return 0;
  let depth = depths.get(value);
  if (depth !== undefined) return depth;
  depth = 1;
  for (const item of value.values()) depth = Math.max(depth, 1 + depthOf(item));
  if (depth > 1) depths.set(value, depth);
  return depth;
}
