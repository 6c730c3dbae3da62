import { heap } from "../bytes/arena.ts";
import { Batch } from "./batch.ts";
import { GatheredColumn, NULL_COLUMN } from "./column.ts";
import { ShapeList } from "./shape.ts";

/**
 * Picks rows in any order, with repeats, without copying their values: row `i` of the result is row `rows[i]` of
 * `batches[parts[i]]`, or of the only batch when there are no `parts`.
 */
export function gather(batches: readonly Batch[], rows: Int32Array, parts?: Int32Array): Batch {
  const list = new ShapeList();
  const indexes = batches.map(({ backing }) => backing.shapes.map((shape) => list.indexOf(shape)));
  const partOf = (row: number) => parts ? parts[row] : 0;
  const shapeOf = list.shapes.length <= 1
    ? undefined
    : rows.map((from, row) => indexes[partOf(row)][batches[partOf(row)].backing.shapeOf?.[from] ?? 0]);
  return new Batch({
    rowCount: rows.length,
    shapes: list.shapes,
    shapeOf,
    hasFixedColumns: list.shapes.length === 1 && batches.every(({ backing }) => backing.hasFixedColumns),
    column: (name) => new GatheredColumn(batches.map((batch) => batch.column(name)), rows, parts),
    whole: new GatheredColumn(batches.map(({ backing }) => backing.whole ?? NULL_COLUMN), rows, parts),
    isEdited: batches.some(({ backing }) => backing.isEdited || !backing.whole),
    lineage: (row) => batches[partOf(row)].lineage(rows[row]),
    arena: batches.length === 1 ? batches[0].arena : heap,
  });
}

/** One batch after another. */
export function concat(batches: readonly Batch[]): Batch {
  if (batches.length === 1) return batches[0];
  const rows = new Int32Array(batches.reduce((sum, batch) => sum + batch.size, 0));
  const parts = new Int32Array(rows.length);
  let at = 0;
  batches.forEach((batch, part) => {
    rows.set(batch.rows, at);
    parts.fill(part, at, at += batch.size);
  });
  return gather(batches, rows, parts);
}
