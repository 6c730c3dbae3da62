// Turns the values of a column into those that Parquet stores.

import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter, viewOf } from "../../bytes/bytes.ts";
import type { Batch } from "../../data/batch.ts";
import { type Cells, Kind, setCell, writeCells } from "../../data/cells.ts";
import { type Column, GatheredColumn } from "../../data/column.ts";
import { toText, writeJson } from "../../data/json_write.ts";
import { isText } from "../../data/notation.ts";
import { isNumeric } from "../../data/number.ts";
import { firstRows } from "../../data/rows.ts";
import type { Fields, Value } from "../../data/value.ts";
import { kernels } from "../../kernels/built/parquet_store.ts";
import { CONSTANTS } from "../../kernels/constants.ts";
import { addressOf, type KernelArena } from "../../kernels/memory.ts";
import { LazyColumn } from "./lazy_column.ts";
import { bytesOf, isInteger, storerOf } from "./storing.ts";
import { entryOf, fitterOf, typeFor } from "./survey.ts";
import {
  BOOL,
  DOUBLE,
  hasCells,
  hasOffsets,
  INT,
  isAlike,
  isNumber,
  type Leaf,
  meaningOf,
  TEXT,
  type Type,
  widthOf,
} from "./types.ts";
import { gathered, newVector, NO_OFFSETS, nullsOf, setNull, storedCells, take, type Vector } from "./vector.ts";
import { VectorColumn } from "./vector_column.ts";

export interface Typed {
  type: Type;
  /** Cells are those of stored values. */
  values: Vector | Cells;
  /** The values in their stored form, where the type may lose something of them. */
  originals?: Cells;
  /** Takes the place of `originals` for plain numbers: how many places each has. */
  scales?: Uint8Array;
}

/** The batch's rows of a column that came from Parquet, as they were there. */
export function copyColumn({ rows }: Batch, column: Column, arena: KernelArena): Typed | undefined {
  const gathers: Int32Array[] = [];
  for (; column instanceof GatheredColumn && column.columns.length === 1; column = column.columns[0]) {
    gathers.push(column.rows);
  }
  const entries = column instanceof LazyColumn && column.decoded.entries;
  if (!(entries instanceof VectorColumn)) return undefined;
  const { type, vector } = entries as VectorColumn;
  const picks = (column as LazyColumn).picks(gathers.reduce((rows, from) => gathered(from, rows, arena), rows), arena);
  return { type, values: (hasCells(type) ? storedCells : take)(type as Leaf, vector, picks, arena) };
}

/** The batch's rows of a column, in the first `preferred` type that holds them. It is `undefined` if all are null. */
export function buildColumn(
  batch: Batch,
  column: Column,
  preferred: readonly Type[],
  arena: KernelArena,
): Typed | undefined {
  const { rows } = batch, firstRow = rows.find((row) => !column.isNull(row));
  if (firstRow === undefined) return undefined;
  const first = column.value(firstRow);
  const wanted = preferred.find((type) => fitterOf(type)(first));
  const wants = (type: Leaf) => !wanted || (wanted.is === "leaf" && isAlike(wanted, type));
  // Whatever stands among text is text too, so no cell is decoded.
  if (isText(first) && wants(TEXT)) return { type: wanted ?? TEXT, values: column.cells(rows, arena, "text") };
  let built: TypedLeaf | undefined;
  if (typeof first === "boolean" && wants(BOOL)) built = booleans(column.cells(rows, arena, "stored"), arena);
  else if (isNumeric(first) && (wants(INT) || wants(DOUBLE))) {
    const spelt = column.cells(rows, arena, "stored"), mayBeWhole = wants(INT) && isInteger(first);
    built = plainNumbers(spelt, mayBeWhole, arena) ?? doubles(batch, column, spelt, mayBeWhole, arena);
  }
  if (built) return wanted && wants(built.type) ? { ...built, type: wanted } : built;
  const values = Array.from(rows, (row) => column.value(row));
  const type = typeFor(() => values, preferred), mayLose = isNumber(type) || type.is !== "leaf";
  return {
    type,
    values: buildVector(type, values, arena),
    originals: mayLose ? storedForms(values, arena) : undefined,
  };
}

/** Text is quoted, which it need not be in a column's own cells. */
function storedForms(values: readonly Value[], arena: KernelArena): Cells {
  return writeCells(arena.uint32(2 * values.length), firstRows(values.length), arena, (row, out) => {
    writeJson(out, values[row], true);
    return Kind.JSON;
  });
}

type TypedLeaf = Typed & { type: Leaf };

function booleans(spelt: Cells, arena: KernelArena): TypedLeaf | undefined {
  const length = spelt.length / 2, values = arena.bytes(length + 7 >> 3), cells = arena.uint32(spelt.length);
  if (!kernels.readBooleans(addressOf(spelt), length, addressOf(values), addressOf(cells))) return undefined;
  return { type: BOOL, values: { length, ...nullsOf(cells, arena), offsets: NO_OFFSETS, values, children: [] } };
}

/** The bits of what `readUnits` gives. */
const HAS_FRACTION = 2, IS_RESPELT = 4, HAS_LONG = 8;

/** For integers of 64 bits, or numbers of up to 15 digits without an exponent. */
function plainNumbers(spelt: Cells, mayBeWhole: boolean, arena: KernelArena): TypedLeaf | undefined {
  const count = spelt.length / 2, units = arena.reserve(8 * count), scales = arena.bytes(count);
  const values = arena.uint32(spelt.length);
  const found = kernels.readUnits(addressOf(spelt), count, units, addressOf(scales), addressOf(values));
  if (found && mayBeWhole && !(found & HAS_FRACTION)) return { type: INT, values };
  if (!found || found & HAS_LONG) return undefined;
  kernels.toDoubles(units, addressOf(scales), count, CONSTANTS);
  return { type: DOUBLE, values, scales: found & IS_RESPELT ? scales : undefined };
}

/** For any numbers that doubles hold, unless all may be whole. */
function doubles(
  batch: Batch,
  column: Column,
  spelt: Cells,
  mayBeWhole: boolean,
  arena: KernelArena,
): TypedLeaf | undefined {
  // `batch.numbers` would take new memory for all of a block's rows for each file that the block is split into.
  const { rows } = batch, numbers = arena.float64(batch.backing.rowCount), values = arena.uint32(spelt.length);
  column.readNumbers(rows, numbers);
  const address = addressOf(numbers);
  for (let i = 0; i < rows.length; i++) {
    const number = numbers[rows[i]], isPresent = number === number;
    if (!isPresent && !column.isNull(rows[i])) return undefined;
    mayBeWhole &&= !isPresent || Number.isInteger(number);
    setCell(values, i, address + 8 * rows[i], isPresent ? 8 : 0, isPresent ? Kind.NUMBER : Kind.NULL);
  }
  return mayBeWhole ? undefined : { type: DOUBLE, values, originals: spelt };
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
