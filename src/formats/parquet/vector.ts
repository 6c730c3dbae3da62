import { type Arena, heap } from "../../bytes/arena.ts";
import { PADDING } from "../../bytes/bytes.ts";
import { type Cells, Kind } from "../../data/cells.ts";
import { kernels as unpacking } from "../../kernels/built/parquet_read.ts";
import { kernels as packing } from "../../kernels/built/parquet_write.ts";
import { addressOf, KernelArena, withScratch } from "../../kernels/memory.ts";
import { childrenOf, hasCells, hasOffsets, type Leaf, type Type, widthOf } from "./types.ts";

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

/** Row `i` is the entry `codes[i]`. Without `codes`, the entries are the rows. */
export interface Coded {
  entries: Vector;
  codes?: Int32Array;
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

/** A vector that only carries some bytes. */
export function bytesVector(values: Uint8Array): Vector {
  return { length: 0, nullCount: 0, validity: NO_BYTES, offsets: NO_OFFSETS, values, children: [] };
}

export function setNull(vector: Vector, row: number): void {
  if (vector.nullCount++ === 0) vector.validity = new Uint8Array(vector.length + 7 >> 3).fill(0xff);
  vector.validity[row >> 3] &= ~(1 << (row & 7));
}

/** The values with the padding behind them. */
export function paddedView({ values }: Vector): DataView {
  return new DataView(values.buffer, values.byteOffset);
}

/** Cells of the stored bytes of these rows, for any leaf but booleans. Their kind is `TEXT` unless they are null. */
export function storedCells(leaf: Leaf, vector: Vector, rows: Int32Array, arena: KernelArena): Cells {
  const cells = arena.uint32(2 * rows.length), picks = addressOf(arena.import(rows));
  const values = addressOf(arena.importOnce(vector.values)), offsets = addressOf(arena.importOnce(vector.offsets));
  unpacking.pointCells(values, widthOf(leaf), offsets, picks, rows.length, Kind.TEXT, addressOf(cells));
  if (vector.nullCount > 0) {
    unpacking.nullCells(addressOf(arena.importOnce(vector.validity)), picks, rows.length, addressOf(cells));
  }
  return cells;
}

/** The opposite of `storedCells`. */
export function vectorOf(leaf: Leaf, cells: Cells, arena: KernelArena): Vector {
  const length = cells.length / 2, width = widthOf(leaf), values = arena.bytes(width * length || totalLength(cells));
  const offsets = width ? NO_OFFSETS : arena.int32(length + 1).fill(0, 0, 1);
  packing.writeVector(addressOf(cells), length, width, addressOf(values), width ? 0 : addressOf(offsets) + 4);
  return { length, ...nullsOf(cells, arena), offsets, values, children: [] };
}

export function totalLength(cells: Cells): number {
  return packing.totalLength(addressOf(cells), cells.length / 2);
}

/** Of cells, or of codes, among which 0 is null. */
export function nullsOf(items: Cells | Int32Array, arena: KernelArena): Pick<Vector, "nullCount" | "validity"> {
  const areCodes = items instanceof Int32Array, count = areCodes ? items.length : items.length / 2;
  const validity = arena.bytes(count + 7 >> 3);
  const nullCount = count - packing.presence(addressOf(items), count, areCodes, addressOf(validity));
  return { nullCount, validity: nullCount > 0 ? validity : NO_BYTES };
}

/** `words[row]` for each of the rows. */
export function gathered(words: Int32Array, rows: Int32Array, arena: KernelArena, out = arena.int32(rows.length)) {
  unpacking.gatherWords(addressOf(arena.importOnce(words)), addressOf(arena.import(rows)), rows.length, addressOf(out));
  return out;
}

/** Gives what kernels decode, in `arena`. If that is the heap, they work in scratch memory. */
export function codedIn(arena: Arena, decode: (arena: KernelArena) => Coded): Coded {
  return arena instanceof KernelArena ? decode(arena) : withScratch((scratch) => {
    const { entries, codes } = decode(scratch);
    return { entries: copyOf(entries, heap), codes: codes?.slice() };
  });
}

export function copyOf(vector: Vector, arena: Arena): Vector {
  const size = vector.values.length, values = arena.bytes(size + PADDING).subarray(0, size);
  const offsets = arena.int32(vector.offsets.length), children = vector.children.map((child) => copyOf(child, arena));
  values.set(vector.values);
  offsets.set(vector.offsets);
  return { ...vector, validity: vector.validity.slice(), offsets, values, children };
}

/** A vector of these rows, bit for bit. */
export function take(type: Type, from: Vector, rows: Int32Array, arena: KernelArena): Vector {
  if (type.is === "leaf" && hasCells(type)) return vectorOf(type, storedCells(type, from, rows, arena), arena);
  const to = newVector(type, rows.length, arena);
  rows.forEach((row, index) => {
    if (isNullAt(from, row)) setNull(to, index);
    else if (type.is === "leaf") to.values[index >> 3] |= Number(bitAt(from.values, row)) << (index & 7);
    if (hasOffsets(type)) to.offsets[index + 1] = to.offsets[index] + from.offsets[row + 1] - from.offsets[row];
  });
  const inner = hasOffsets(type) ? itemsOf(from, rows, arena.int32(to.offsets[rows.length])) : rows;
  to.children = childrenOf(type).map((child, index) => take(child, from.children[index], inner, arena));
  return to;
}

function itemsOf({ offsets }: Vector, rows: Int32Array, items: Int32Array): Int32Array {
  let count = 0;
  for (const row of rows) for (let item = offsets[row]; item < offsets[row + 1]; item++) items[count++] = item;
  return items;
}
