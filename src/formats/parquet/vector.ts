import type { Arena } from "../../bytes/arena.ts";
import { type ByteWriter, copyWords, PADDING, viewOf } from "../../bytes/bytes.ts";
import { childrenOf, hasOffsets, type Leaf, type Type, widthOf } from "./types.ts";

/** The values of a column in Arrow's layout. A buffer that the type has no use for is empty. */
export interface Vector {
  length: number;
  nullCount: number;
  /** A bit for each row, which is 0 for a null. It may be empty if there is none. */
  validity: Uint8Array;
  /** Where each row begins in `values` or in the only child, and then where the last one ends. */
  offsets: Int32Array;
  /** The memory behind it is padded. */
  values: Uint8Array;
  children: Vector[];
}

export const NO_BYTES: Uint8Array = new Uint8Array(), NO_OFFSETS: Int32Array = new Int32Array();

export function bitAt(bits: Uint8Array, index: number): boolean {
  return (bits[index >> 3] >> (index & 7) & 1) === 1;
}

export function isNullAt({ nullCount, validity }: Vector, row: number): boolean {
  return nullCount > 0 && !bitAt(validity, row);
}

/** A vector to be filled in, with no null yet. */
export function newVector(type: Type, length: number, arena: Arena): Vector {
  const size = type.is !== "leaf" || hasOffsets(type) ? 0 : length * widthOf(type) || length + 7 >> 3;
  // Unused memory is cleared so that equal values give equal files.
  const values = size ? arena.bytes(size + PADDING).subarray(0, size).fill(0) : NO_BYTES;
  const offsets = hasOffsets(type) ? arena.int32(length + 1).fill(0, 0, 1) : NO_OFFSETS;
  return { length, nullCount: 0, validity: NO_BYTES, offsets, values, children: [] };
}

export function setNull(vector: Vector, row: number): void {
  if (vector.nullCount++ === 0) vector.validity = new Uint8Array(vector.length + 7 >> 3).fill(0xff);
  vector.validity[row >> 3] &= ~(1 << (row & 7));
}

/** Puts the bits from `from` to `to` behind the `count` bits that `out` has. */
export function appendBits(out: ByteWriter, count: number, bits: Uint8Array, from: number, to: number): void {
  for (; from < to; from++, count++) {
    if (count >> 3 >= out.at) out.byte(0);
    out.bytes[count >> 3] |= Number(bitAt(bits, from)) << (count & 7);
  }
}

/** The values with the padding behind them. */
export function paddedView({ values }: Vector): DataView {
  return new DataView(values.buffer, values.byteOffset);
}

/** Where each of the rows from `from` to `to` begins in the values, and then where the last one ends. */
export function boundariesOf(leaf: Leaf, { offsets }: Vector, from: number, to: number): Int32Array {
  if (hasOffsets(leaf)) return offsets.subarray(from, to + 1);
  const bounds = new Int32Array(to - from + 1), width = widthOf(leaf);
  for (let i = 0; i < bounds.length; i++) bounds[i] = (from + i) * width;
  return bounds;
}

/** A vector of these rows, bit for bit. */
export function take(type: Type, from: Vector, rows: Int32Array, arena: Arena): Vector {
  const to = newVector(type, rows.length, arena);
  if (from.nullCount > 0) takeNulls(from.validity, rows, to);
  if (hasOffsets(type)) takeOffsets(from.offsets, rows, to.offsets);
  if (type.is !== "leaf") {
    const inner = type.is === "struct" ? rows : itemsOf(from, rows, arena.int32(to.offsets[rows.length]));
    to.children = childrenOf(type).map((child, index) => take(child, from.children[index], inner, arena));
  } else if (hasOffsets(type)) {
    const size = to.offsets[rows.length];
    to.values = arena.bytes(size + PADDING).subarray(0, size);
    takeBytes(paddedView(from), from.offsets, rows, paddedView(to), to.offsets);
  } else takeFixed(from.values, rows, widthOf(type), to.values);
  return to;
}

function takeNulls(validity: Uint8Array, rows: Int32Array, to: Vector): void {
  for (let i = 0; i < rows.length; i++) if (!bitAt(validity, rows[i])) setNull(to, i);
}

function takeOffsets(from: Int32Array, rows: Int32Array, to: Int32Array): void {
  for (let i = 0, end = 0; i < rows.length; i++) to[i + 1] = end = end + from[rows[i] + 1] - from[rows[i]] | 0;
}

function takeBytes(from: DataView, bounds: Int32Array, rows: Int32Array, to: DataView, starts: Int32Array): void {
  for (let i = 0; i < rows.length; i++) copyWords(from, bounds[rows[i]], bounds[rows[i] + 1], to, starts[i]);
}

function itemsOf({ offsets }: Vector, rows: Int32Array, items: Int32Array): Int32Array {
  let count = 0;
  for (const row of rows) for (let item = offsets[row]; item < offsets[row + 1]; item++) items[count++] = item;
  return items;
}

function takeFixed(from: Uint8Array, rows: Int32Array, width: number, to: Uint8Array): void {
  const source = viewOf(from), target = viewOf(to);
  for (let i = 0; i < rows.length; i++) {
    if (width === 0) to[i >> 3] |= Number(bitAt(from, rows[i])) << (i & 7);
    else if (width === 8) target.setBigInt64(8 * i, source.getBigInt64(8 * rows[i], true), true);
    else if (width === 4) target.setInt32(4 * i, source.getInt32(4 * rows[i], true), true);
    else for (let at = 0; at < width; at++) to[i * width + at] = from[rows[i] * width + at];
  }
}
