import { Batch, firstRows } from "./batch.ts";
import { type Column, DerivedColumn, GatheredColumn, NULL_COLUMN } from "./column.ts";
import { Shape, ShapeList } from "./shape.ts";

/** The fields of some records, in order. `undefined` stands for records that are no objects, which stay as they are. */
export type Layout = ReadonlyMap<string, Column> | undefined;

/** With more layouts there may be a name for each row, so a column can't afford an array over all rows. */
const FEW_LAYOUTS = 256;

/** The same rows with other fields: row `r` has those of `layouts[layoutOf[r]]`, or of the only layout. */
export function withLayouts(batch: Batch, layouts: readonly Layout[], layoutOf: Int32Array | undefined): Batch {
  const list = new ShapeList(), { backing } = batch;
  const indexes = layouts.map((layout) => list.indexOf(layout ? Shape.of([...layout.keys()]) : Shape.BARE));
  const column = (name: string): Column => {
    if (layouts.length === 1) return layouts[0]!.get(name)!;
    if (layouts.length > FEW_LAYOUTS) {
      return new DerivedColumn((row) => layouts[layoutOf![row]]?.get(name)?.value(row) ?? null);
    }
    return merged(layouts.map((layout) => layout?.get(name) ?? NULL_COLUMN), layoutOf!, batch.rows);
  };
  const shapeOf = list.shapes.length > 1 ? layoutOf!.map((layout) => indexes[layout]) : undefined;
  const hasFixedColumns = backing.hasFixedColumns && list.shapes.length === 1;
  return new Batch({ ...backing, shapes: list.shapes, shapeOf, hasFixedColumns, column, isEdited: true }, batch.rows);
}

/** Gives the records of each shape other fields. */
export function reshaped(batch: Batch, layoutFor: (shape: Shape) => Layout): Batch {
  const { shapes, shapeOf } = batch.backing;
  return withLayouts(batch, shapes.map((shape) => shape === Shape.BARE ? undefined : layoutFor(shape)), shapeOf);
}

/** One column from that of each layout. Most often all have the same one, which is `null` where they have none. */
function merged(byLayout: Column[], layoutOf: Int32Array, rows: Int32Array): Column {
  const distinct = [...new Set(byLayout)], [only, other] = distinct.filter((column) => column !== NULL_COLUMN);
  if (!only) return NULL_COLUMN;
  let fitsAll = !other;
  for (let i = 0; fitsAll && distinct.length > 1 && i < rows.length; i++) {
    fitsAll = byLayout[layoutOf[rows[i]]] === only || only.isNull(rows[i]);
  }
  if (fitsAll) return only;
  const parts = byLayout.map((column) => distinct.indexOf(column));
  return new GatheredColumn(distinct, firstRows(layoutOf.length), layoutOf.map((layout) => parts[layout]));
}

/** Fields, of which some are objects with fields of their own. */
export type FieldTree = Map<string, Column | FieldTree>;

/** Makes each object a column, so that the fields in it are kept without being decoded. */
export function layoutOfTree(batch: Batch, tree: FieldTree): Map<string, Column> {
  return new Map(Array.from(tree, ([name, field]) => {
    return [name, field instanceof Map ? batch.project(layoutOfTree(batch, field)).whole() : field];
  }));
}
