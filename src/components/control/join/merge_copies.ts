import { Batch, firstRows } from "../../../data/batch.ts";
import { ByteWriter } from "../../../bytes/bytes.ts";
import { type Column, GatheredColumn, NULL_COLUMN, ValueColumn } from "../../../data/column.ts";
import { writeJson } from "../../../data/json_write.ts";
import type { Lineage } from "../../../data/lineage.ts";
import { Shape, ShapeList } from "../../../data/shape.ts";
import type { Value } from "../../../data/value.ts";
import { sameBytes } from "../../../formats/rows/words.ts";

/** Copies of some records, in batches that all number their rows alike. */
export interface Copies {
  rowCount: number;
  /** The records to merge. Each is in at least one layer. */
  rows: Int32Array;
  /** Where two of these changed one field, the later wins. */
  layers: readonly Batch[];
  /** The records before the branches. It has all of `rows`. */
  origin: Batch;
  lineage: Lineage;
  /** Every record has a copy from each branch, so tables merge into a table. */
  isUniform: boolean;
}

/** Each record with every field that any copy has, and for each the value of the last copy that changed it. */
export function mergeCopies(copies: Copies): Batch {
  const { rowCount, rows, layers, origin, lineage, isUniform } = copies;
  if (layers.some(({ backing }) => backing.shapes.includes(Shape.BARE))) return mergeWhole(copies);
  const hasFixedColumns = isUniform && layers.every(({ backing }) => backing.hasFixedColumns);
  const { shapes, shapeOf } = hasFixedColumns
    ? { shapes: [layers.map(({ backing }) => backing.shapes[0]).reduce(union)], shapeOf: undefined }
    : mergeShapes(copies);
  const column = (name: string) => mergeField(copies, name, shapes.every((shape) => shape.has(name)));
  return new Batch({ rowCount, shapes, shapeOf, hasFixedColumns, column, lineage, arena: origin.arena }, rows);
}

function union(first: Shape, second: Shape): Shape {
  return second.names.reduce((shape, name) => shape.with(name), first);
}

function mergeShapes({ rowCount, rows, layers }: Copies): { shapes: Shape[]; shapeOf?: Int32Array } {
  const steps = new ShapeList(), reached = new Int32Array(rowCount);
  steps.indexOf(Shape.of([]));
  for (const layer of layers) {
    const { shapes, shapeOf } = layer.backing, known: number[][] = [];
    for (const row of layer.rows) {
      const before = reached[row], own = shapeOf ? shapeOf[row] : 0;
      reached[row] = (known[before] ??= [])[own] ??= steps.indexOf(union(steps.shapes[before], shapes[own]));
    }
  }
  const used = new ShapeList(), numbers: number[] = [];
  for (const row of rows) reached[row] = numbers[reached[row]] ??= used.indexOf(steps.shapes[reached[row]]);
  return { shapes: used.shapes, shapeOf: used.shapes.length > 1 ? reached : undefined };
}

const ABSENT = 0, UNTOUCHED = 1, COMBINED = 2;

function mergeField({ rowCount, rows, layers, origin }: Copies, name: string, isInEveryRecord: boolean): Column {
  const original = origin.column(name), having = layers.filter((layer) => layer.has(name));
  const edited = having.filter((layer) => layer.column(name) !== original);
  if (isInEveryRecord && edited.length === 0) return original;
  const last = edited.at(-1);
  if (last?.size === rows.length && last.backing.shapes.every((shape) => shape.has(name))) {
    const column = last.column(name);
    if (edited.length === 1 || (!origin.has(name) && !hasObjects(column, rows))) return column;
  }

  const combined: Value[] = [], columns = [NULL_COLUMN, original, new ValueColumn(combined)];
  const parts = new Int32Array(rowCount), wasThere = presenceOf(origin, name);
  for (const layer of having) {
    const column = layer.column(name), isThere = presenceOf(layer, name);
    const part = column === original ? UNTOUCHED : columns.push(column) - 1;
    for (const row of layer.rows) {
      if (!isThere(row)) continue;
      if (parts[row] === ABSENT) parts[row] = part;
      else if (part === UNTOUCHED || (wasThere(row) && isSameCell(column, original, row))) continue;
      else if (parts[row] === UNTOUCHED || !isObject(column, row)) parts[row] = part;
      else {
        const before = wasThere(row) ? original.value(row) : undefined;
        combined[row] = mergeValues(before, columns[parts[row]].value(row), column.value(row));
        parts[row] = COMBINED;
      }
    }
  }
  return new GatheredColumn(columns, firstRows(rowCount), parts);
}

function presenceOf({ backing: { shapes, shapeOf } }: Batch, name: string): (row: number) => boolean {
  const isIn = shapes.map((shape) => shape.has(name));
  return (row) => isIn[shapeOf ? shapeOf[row] : 0];
}

/** For records that are not all objects. */
function mergeWhole({ rowCount, rows, layers, origin, lineage }: Copies): Batch {
  const records = new Array<Value | undefined>(rowCount);
  for (const layer of layers) {
    for (const row of layer.rows) {
      const before = records[row], own = layer.record(row);
      records[row] = before === undefined ? own : mergeValues(origin.record(row), before, own);
    }
  }
  return Batch.of(Array.from(records, (record) => record ?? null), lineage).select(rows);
}

/** Objects are merged member by member, so two branches may change different parts of one. */
function mergeValues(original: Value | undefined, earlier: Value, later: Value): Value {
  if (original !== undefined && isSameValue(original, later)) return earlier;
  if (!(earlier instanceof Map && later instanceof Map)) return later;
  if (original !== undefined && isSameValue(original, earlier)) return later;
  const fields = new Map(earlier);
  for (const [name, value] of later) {
    const before = original instanceof Map ? original.get(name) : undefined;
    fields.set(name, earlier.has(name) ? mergeValues(before, earlier.get(name)!, value) : value);
  }
  return fields;
}

// A new type or spelling is a change too, so values are compared as they are stored and not by `==`.
const first = new ByteWriter(), second = new ByteWriter();

function isSameValue(a: Value, b: Value): boolean {
  first.at = second.at = 0;
  writeJson(first, a, true);
  writeJson(second, b, true);
  return areWrittenAlike();
}

function isSameCell(a: Column, b: Column, row: number): boolean {
  first.at = second.at = 0;
  a.writeJson(row, first, true);
  b.writeJson(row, second, true);
  return areWrittenAlike();
}

function areWrittenAlike(): boolean {
  return first.at === second.at && sameBytes(first.view, 0, second.view, first.at);
}

function hasObjects(column: Column, rows: Int32Array): boolean {
  for (let i = 0; i < rows.length; i++) if (isObject(column, rows[i])) return true;
  return false;
}

/** Only a value whose text opens with a brace is built. */
function isObject(column: Column, row: number): boolean {
  first.at = 0;
  column.writeText(row, first);
  return first.at > 0 && first.bytes[0] === 0x7b && column.value(row) instanceof Map;
}
