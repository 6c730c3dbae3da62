import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter, PADDING, viewOf } from "../../bytes/bytes.ts";
import type { Cells, Spelling } from "../../data/cells.ts";
import { decodeValue } from "../../data/codec.ts";
import { Column } from "../../data/column.ts";
import { DECIMAL_SUFFIX, NOTATION_PREFIX } from "../../data/json_write.ts";
import { writeJsonRows } from "../../data/row_writer.ts";
import type { Value } from "../../data/value.ts";
import { QUOTE } from "../../formats/format.ts";
import { CLOSE_ARRAY, CLOSE_OBJECT, COMMA, OPEN_ARRAY, OPEN_OBJECT } from "../../formats/json/syntax.ts";
import { kernels } from "../../kernels/built/gather.ts";
import { addressOf, type KernelArena, makeIn, withScratch } from "../../kernels/memory.ts";
import type { ByteCells } from "./cells.ts";

/** Values in the codec's form. Value `i` spans `bounds[i]` to `bounds[i + 1]`. One without bytes is `null` too. */
export interface EncodedValues {
  bytes: Uint8Array;
  /** Of `bytes`, which are padded. */
  view: DataView;
  bounds: Int32Array;
}

export function encodeEach(count: number, write: (index: number, out: ByteWriter) => void): EncodedValues {
  const out = new ByteWriter(16 * count), bounds = new Int32Array(count + 1);
  for (let index = 0; index < count; index++) {
    write(index, out);
    bounds[index + 1] = out.at;
  }
  const bytes = out.bytes.subarray(0, out.at + PADDING);
  return { bytes, view: viewOf(bytes), bounds };
}

/** The values of these rows. They lie in `arena`. */
export function encodeColumn(column: Column, rows: Int32Array, arena: Arena): EncodedValues {
  return withScratch((scratch) => encodeCells(column.cells(rows, scratch, "stored"), arena));
}

/** The cells are in the spelling `stored`. */
export function encodeCells(cells: Cells, arena: Arena): EncodedValues {
  return withScratch((scratch) => {
    const fields = [{ prefix: "", cells }], count = cells.length / 2, bounds = arena.int32(count + 1);
    const bytes = makeIn(arena, (own) => {
      const out = new ByteWriter(16 * count, own);
      bounds.set(writeJsonRows({ fields, suffix: "" }, count, out, scratch), 1);
      return out.bytes.subarray(0, out.at + PADDING);
    });
    bounds[0] = 0;
    return { bytes, view: viewOf(bytes), bounds };
  });
}

export function isNullAt({ bytes, bounds }: EncodedValues, index: number): boolean {
  return bounds[index] === bounds[index + 1] || bytes[bounds[index]] === N;
}

export function decodeAt(values: EncodedValues, index: number): Value {
  const { bytes, bounds } = values;
  return isNullAt(values, index) ? null : decodeValue(bytes.subarray(bounds[index], bounds[index + 1]));
}

/** Encoded values on their way out. JSON output copies them without building them. */
export class EncodedColumn extends Column {
  constructor(readonly encoded: EncodedValues) {
    super();
  }

  value(row: number): Value {
    return decodeAt(this.encoded, row);
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    if (spelling === "key") return super.cells(rows, arena, spelling);
    const cells = arena.uint32(2 * rows.length), rest = arena.int32(rows.length), { bytes, bounds } = this.encoded;
    const [bytesAt, boundsAt, rowsAt] = [bytes, bounds, rows].map((array) => addressOf(arena.importOnce(array)));
    const left = kernels.valueCells(bytesAt, boundsAt, rowsAt, rows.length, addressOf(cells), addressOf(rest));
    return this.completed(cells, rest.subarray(0, left), rows, arena, spelling);
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    const { view, bounds } = this.encoded;
    const start = bounds[row], end = bounds[row + 1];
    if (
      start < end &&
      (stored || !(mayHoldDecimal(this.encoded, start, end) || mayHoldNotation(this.encoded, start, end)))
    ) out.copyText(view, start, end);
    else super.writeJson(row, out, stored);
  }

  /** That of anything but text and null is its JSON. */
  override writeText(row: number, out: ByteWriter): void {
    const { bytes, bounds } = this.encoded, first = bytes[bounds[row]];
    if (bounds[row] === bounds[row + 1] || first === QUOTE || first === NOTATION_PREFIX || first === N) {
      super.writeText(row, out);
    } else this.writeJson(row, out, false);
  }
}

const N = 0x6e;
const VALUE_ENDS = [COMMA, CLOSE_ARRAY, CLOSE_OBJECT];
const SUFFIXES = DECIMAL_SUFFIX * 0x01010101;

/** Whether a digit, the decimal suffix and the end of a value follow one another. It looks at four bytes at once. */
function mayHoldDecimal({ bytes, view }: EncodedValues, start: number, end: number): boolean {
  for (let word = start + 1; word < end; word += 4) {
    const misfits = view.getInt32(word, true) ^ SUFFIXES | (view.getInt32(word - 1, true) ^ 0x30303030) & 0xf0f0f0f0;
    if ((misfits - 0x01010101 & ~misfits & 0x80808080) === 0) continue;
    for (let at = word; at < Math.min(word + 4, end); at++) {
      if (bytes[at] === DECIMAL_SUFFIX && (at + 1 === end || VALUE_ENDS.includes(bytes[at + 1]))) return true;
    }
  }
  return false;
}

function mayHoldNotation({ bytes }: EncodedValues, start: number, end: number): boolean {
  if (bytes[start] !== OPEN_ARRAY && bytes[start] !== OPEN_OBJECT) return bytes[start] === NOTATION_PREFIX;
  const items = bytes.subarray(start, end);
  for (let at = 0; (at = items.indexOf(NOTATION_PREFIX, at + 1)) > 0;) if (items[at + 2] === QUOTE) return true;
  return false;
}

/** The values that these cells hold. */
export function pickValues(cells: ByteCells, list: Int32Array): EncodedValues {
  return encodeEach(list.length, (index, out) => cells.copyTo(list[index], out));
}

export function valuesOf(cells: ByteCells, list: Int32Array): Column {
  return new EncodedColumn(pickValues(cells, list));
}

/** The value that each listed cell holds right after `change` has been called with its index. */
export function valuesAfterEach(cells: ByteCells, list: Int32Array, change: (index: number) => void): Column {
  return new EncodedColumn(encodeEach(list.length, (index, out) => {
    change(index);
    cells.copyTo(list[index], out);
  }));
}

/** The values at these indexes, where -1 gives `null`. */
export function valuesAt({ view, bounds }: EncodedValues, indexes: Int32Array): Column {
  return new EncodedColumn(encodeEach(indexes.length, (i, out) => {
    if (indexes[i] >= 0) out.copyText(view, bounds[indexes[i]], bounds[indexes[i] + 1]);
  }));
}

const comma = new ByteWriter();
comma.byte(COMMA);

/** Adds a value in the codec's form to a cell that holds the items of an array. */
export function appendItem(cells: ByteCells, cell: number, from: DataView, start: number, end: number): void {
  if (cells.length(cell) > 0) cells.append(cell, comma.view, 0, 1);
  cells.append(cell, from, start, end);
}

/** The arrays that `appendItem` has built in these cells. */
export function arraysOf(cells: ByteCells, list: Int32Array): Column {
  return new EncodedColumn(encodeEach(list.length, (index, out) => {
    if (index === 0) out.reserve(list.reduce((sum, cell) => sum + cells.length(cell) + 2, 0));
    out.byte(OPEN_ARRAY);
    cells.copyTo(list[index], out);
    out.byte(CLOSE_ARRAY);
  }));
}
