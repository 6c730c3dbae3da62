import type { Arena } from "../../core/arena.ts";
import type { Batch } from "../../core/batch.ts";
import { ByteWriter, viewOf } from "../../core/bytes.ts";
import { type Column, GatheredColumn } from "../../core/column.ts";
import { toText, writeJson } from "../../core/json_write.ts";
import { isNumeric } from "../../core/number.ts";
import type { Fields, Value } from "../../core/value.ts";
import { QUOTE } from "../format.ts";
import type { Copyable } from "../row_writer.ts";
import { VectorColumn } from "./columns.ts";
import { bytesOf, isInteger, storerOf } from "./storing.ts";
import { entryOf, fitterOf, typeFor } from "./survey.ts";
import { DOUBLE, hasOffsets, INT, isAlike, type Leaf, meaningOf, TEXT, type Type, widthOf } from "./types.ts";
import { newVector, setNull, take, type Vector } from "./vector.ts";

export interface Typed {
  type: Type;
  vector: Vector;
}

/** The batch's rows of a column that came from Parquet, as they were there. */
export function copyColumn({ rows, arena }: Batch, column: Column): Typed | undefined {
  while (column instanceof GatheredColumn && column.columns.length === 1) {
    const picked = column.rows;
    rows = rows.map((row) => picked[row]);
    column = column.columns[0];
  }
  return column instanceof VectorColumn
    ? { type: column.type, vector: take(column.type, column.vector, rows, arena) }
    : undefined;
}

/** The batch's rows of a column, in the first `preferred` type that holds them. It is `undefined` if all are null. */
export function buildColumn(batch: Batch, column: Column, preferred: readonly Type[]): Typed | undefined {
  const { rows, arena } = batch, firstRow = rows.find((row) => !column.isNull(row));
  if (firstRow === undefined) return undefined;
  const first = column.value(firstRow);
  const wanted = preferred.find((type) => fitterOf(type)(first));
  const wants = (type: Leaf) => !wanted || (wanted.is === "leaf" && isAlike(wanted, type));
  if (typeof first === "string" && wants(TEXT)) return { type: wanted ?? TEXT, vector: texts(batch, column) };
  if (isNumeric(first) && (wants(INT) || wants(DOUBLE))) {
    const built = numbers(batch, column, wants(INT) && isInteger(first));
    if (built) return wanted && wants(built.type) ? { ...built, type: wanted } : built;
  }
  const values = Array.from(rows, (row) => column.value(row));
  const type = typeFor(() => values, preferred);
  return { type, vector: buildVector(type, values, arena) };
}

/** Whatever stands among text is text too, so no cell is decoded. */
function texts({ rows, arena }: Batch, column: Column): Vector {
  const vector = newVector(TEXT, rows.length, arena), { offsets } = vector;
  const out = new ByteWriter(32 * rows.length, arena);
  const raw = "raw" in column ? (column as Copyable).raw("json") : undefined;
  const cells = raw?.copy === "csvTextToJson" ? raw : undefined;
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i];
    if (cells) {
      const { bytes, view, marks, stride } = cells.rows, mark = row * stride + cells.mark | 0;
      const start = marks[mark], end = marks[mark + 1 | 0] - 1 | 0;
      if (end > start && bytes[start] !== QUOTE) {
        out.copyText(view, start, end);
        offsets[i + 1] = out.at;
        continue;
      }
    }
    column.writeText(row, out);
    offsets[i + 1] = out.at;
    if (out.at === offsets[i] && column.isNull(row)) setNull(vector, i);
  }
  vector.values = out.written();
  return vector;
}

/** `undefined` unless a double holds each value. */
function numbers(batch: Batch, column: Column, areWhole: boolean): Typed & { type: Leaf } | undefined {
  const { rows } = batch, byRow = batch.numbers(column), vector = newVector(DOUBLE, rows.length, batch.arena);
  const { buffer, byteOffset } = vector.values, doubles = new Float64Array(buffer, byteOffset, rows.length);
  let greatest = 0;
  for (let i = 0; i < rows.length; i++) {
    const number = byRow[rows[i]];
    if (number === number) {
      doubles[i] = number;
      areWhole &&= Math.floor(number) === number;
      greatest = Math.max(greatest, Math.abs(number));
    } else if (column.isNull(rows[i])) setNull(vector, i);
    else return undefined;
  }
  if (!areWhole) return { type: DOUBLE, vector };
  if (greatest > Number.MAX_SAFE_INTEGER) return undefined;
  const halves = new Int32Array(buffer, byteOffset, 2 * rows.length);
  for (let i = 0; i < rows.length; i++) {
    const number = doubles[i];
    halves[2 * i] = number | 0;
    halves[2 * i + 1] = Math.floor(number * 2 ** -32);
  }
  return { type: INT, vector };
}

/** `type` is what `typeFor` gave for the values, or any type if they are all null. */
export function buildVector(type: Type, values: readonly Value[], arena: Arena): Vector {
  const vector = newVector(type, values.length, arena);
  values.forEach((value, row) => value === null && setNull(vector, row));
  if (type.is === "struct") {
    vector.children = type.fields.map(({ name, type }) =>
      buildVector(type, values.map((value) => (value as Fields | null)?.get(name) ?? null), arena)
    );
  } else if (type.is !== "leaf") {
    const items: Value[] = [];
    values.forEach((value, row) => {
      if (Array.isArray(value)) { for (const item of value) items.push(item); }
      else for (const entry of value as Fields | null ?? []) items.push(entryOf(type.item, entry));
      vector.offsets[row + 1] = items.length;
    });
    vector.children = [buildVector(type.item, items, arena)];
  } else if (hasOffsets(type)) {
    const out = new ByteWriter(16 * values.length, arena), { kind } = meaningOf(type);
    values.forEach((value, row) => {
      if (kind === "json" && value !== null) writeJson(out, value);
      else if (kind === "binary") out.append(bytesOf(toText(value)));
      else out.text(toText(value));
      vector.offsets[row + 1] = out.at;
    });
    vector.values = out.written();
  } else {
    const store = storerOf(type), view = viewOf(vector.values), width = widthOf(type);
    values.forEach((value, row) => {
      if (value === true) vector.values[row >> 3] |= 1 << (row & 7);
      else if (value !== null) store?.(value, view, row * width);
    });
  }
  return vector;
}
