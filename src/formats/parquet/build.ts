import { type Arena, ReusedArena } from "../../bytes/arena.ts";
import type { Batch } from "../../data/batch.ts";
import { ByteWriter, viewOf } from "../../bytes/bytes.ts";
import { type Column, GatheredColumn } from "../../data/column.ts";
import { toText, writeJson } from "../../data/json_write.ts";
import { isText } from "../../data/notation.ts";
import { isNumeric } from "../../data/number.ts";
import type { Fields, Value } from "../../data/value.ts";
import { areDigits, originalsOf } from "./originals.ts";
import { bytesOf, isInteger, storerOf } from "./storing.ts";
import { entryOf, fitterOf, typeFor } from "./survey.ts";
import { DOUBLE, hasOffsets, INT, isAlike, isNumber, type Leaf, meaningOf, TEXT, type Type, widthOf } from "./types.ts";
import { newVector, setNull, take, type Vector } from "./vector.ts";
import { VectorColumn } from "./vector_column.ts";

export interface Typed {
  type: Type;
  vector: Vector;
  /** The values as they came, where the type may lose something of them. */
  originals?: Vector;
}

/** The batch's rows of a column that came from Parquet, as they were there. */
export function copyColumn({ rows }: Batch, column: Column, arena: Arena): Typed | undefined {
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
export function buildColumn(batch: Batch, column: Column, preferred: readonly Type[], arena: Arena): Typed | undefined {
  const { rows } = batch, firstRow = rows.find((row) => !column.isNull(row));
  if (firstRow === undefined) return undefined;
  const first = column.value(firstRow);
  const wanted = preferred.find((type) => fitterOf(type)(first));
  const wants = (type: Leaf) => !wanted || (wanted.is === "leaf" && isAlike(wanted, type));
  if (isText(first) && wants(TEXT)) return { type: wanted ?? TEXT, vector: texts(batch, column, arena) };
  if (isNumeric(first) && (wants(INT) || wants(DOUBLE))) {
    const built = numbers(batch, column, wants(INT) && isInteger(first), arena);
    if (built) {
      const spelt = texts(batch, column, arena), originals = areDigits(spelt) ? undefined : spelt;
      return { type: wanted && wants(built.type) ? wanted : built.type, vector: built.vector, originals };
    }
  }
  const values = Array.from(rows, (row) => column.value(row));
  const type = typeFor(() => values, preferred);
  const mayLose = isNumber(type) || type.is !== "leaf";
  const originals = mayLose ? originalsOf(values, arena) : undefined;
  return { type, vector: buildVector(type, values, arena), originals };
}

/** Whatever stands among text is text too, so no cell is decoded. */
function texts({ rows }: Batch, column: Column, arena: Arena): Vector {
  const vector = newVector(TEXT, rows.length, arena), out = new ByteWriter(32 * rows.length, arena);
  writeTexts(rows, column, vector, out);
  vector.values = out.written();
  return vector;
}

// Each long loop is a function of its own: code that is optimised within a loop is thrown away at what follows it.

function writeTexts(rows: Int32Array, column: Column, vector: Vector, out: ByteWriter) {
  const { offsets } = vector;
  for (let i = 0; i < rows.length; i++) {
    column.writeText(rows[i], out);
    offsets[i + 1] = out.at;
    if (out.at === offsets[i] && column.isNull(rows[i])) setNull(vector, i);
  }
}

/** For one column at a time. */
const scratch = new ReusedArena();

/** `undefined` unless a double holds each value. */
function numbers(batch: Batch, column: Column, mayBeWhole: boolean, arena: Arena): Typed & { type: Leaf } | undefined {
  const { rows } = batch, vector = newVector(DOUBLE, rows.length, arena);
  const doubles = new Float64Array(vector.values.buffer, vector.values.byteOffset, rows.length);
  // `batch.numbers` would take new memory for all of a block's rows for each file that the block is split into.
  scratch.reset();
  const byRow = scratch.float64(batch.backing.rowCount);
  column.readNumbers(rows, byRow);
  if (!gatherNumbers(rows, column, byRow, vector, doubles)) return undefined;
  const greatest = mayBeWhole ? greatestWhole(doubles) : NaN;
  if (Number.isNaN(greatest)) return { type: DOUBLE, vector };
  if (greatest > Number.MAX_SAFE_INTEGER) return undefined;
  storeAsIntegers(doubles);
  return { type: INT, vector };
}

function gatherNumbers(rows: Int32Array, column: Column, byRow: Float64Array, vector: Vector, to: Float64Array) {
  for (let i = 0; i < rows.length; i++) {
    const number = byRow[rows[i]];
    if (number === number) to[i] = number;
    else if (column.isNull(rows[i])) setNull(vector, i);
    else return false;
  }
  return true;
}

/** NaN if one has a fraction. */
function greatestWhole(doubles: Float64Array): number {
  let greatest = 0;
  for (let i = 0; i < doubles.length; i++) {
    if (Math.floor(doubles[i]) !== doubles[i]) return NaN;
    greatest = Math.max(greatest, Math.abs(doubles[i]));
  }
  return greatest;
}

function storeAsIntegers(doubles: Float64Array): void {
  const halves = new Int32Array(doubles.buffer, doubles.byteOffset, 2 * doubles.length);
  for (let i = 0; i < doubles.length; i++) {
    const number = doubles[i];
    halves[2 * i] = number | 0;
    halves[2 * i + 1] = Math.floor(number * 2 ** -32);
  }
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
