import { BOOLEAN, DOUBLE, FLOAT, INT32, INT64, type Statistics } from "./metadata.ts";
import { hasOffsets, type Leaf, meaningOf, widthOf } from "./types.ts";
import { boundariesOf, paddedView, type Vector } from "./vector.ts";

/** Longer bounds would swell the footer, which every reader has to read. */
const MAX_BOUND_BYTES = 256;

/** Bounds are found among the stored values, and readers would skip rows by wrong ones. */
export function sortsAsStored(leaf: Leaf): boolean {
  const meaning = meaningOf(leaf);
  if (meaning.kind === "integer") return meaning.isSigned;
  if (meaning.kind === "decimal") return leaf.physical <= INT64;
  return meaning.kind === "float" ? !leaf.length : meaning.kind !== "int96" && meaning.kind !== "interval";
}

/** The least and the greatest value of a vector without nulls, where readers can rely on them. */
export function boundsOf(leaf: Leaf, vector: Vector): Statistics | undefined {
  if (vector.length === 0 || leaf.physical === BOOLEAN || !sortsAsStored(leaf)) return undefined;
  const { values, length } = vector, { physical } = leaf, view = paddedView(vector), width = widthOf(leaf);
  const startOf = (row: number) => hasOffsets(leaf) ? vector.offsets[row] : row * width;
  const rows = physical === INT32 || physical === INT64
    ? extremeIntegers(view, length, width)
    : physical === FLOAT || physical === DOUBLE
    ? extremeFloats(view, length, width)
    : extremeBytes(view, boundariesOf(leaf, vector, 0, length));
  const [min, max] = rows.map((row) => values.slice(startOf(row), startOf(row + 1)));
  if (!min || Math.max(min.length, max.length) > MAX_BOUND_BYTES) return undefined;
  if (physical === FLOAT || physical === DOUBLE) {
    // Both zeros are equal, so a bound that is one must take in the other.
    const isZero = (bound: Uint8Array) => bound.every((byte, at) => (at === width - 1 ? byte & 0x7f : byte) === 0);
    if (isZero(min)) min[width - 1] = 0x80;
    if (isZero(max)) max[width - 1] = 0;
  }
  return { min, max, isMinExact: true, isMaxExact: true };
}

// Each of these gives the rows of the least and the greatest value.

function extremeIntegers(view: DataView, count: number, width: number): number[] {
  const rows = [0, 0];
  for (let row = 1; row < count; row++) {
    if (isLess(view, width, row, rows[0])) rows[0] = row;
    if (isLess(view, width, rows[1], row)) rows[1] = row;
  }
  return rows;
}

function isLess(view: DataView, width: number, a: number, b: number): boolean {
  if (width === 4) return view.getInt32(4 * a, true) < view.getInt32(4 * b, true);
  const aHigh = view.getInt32(8 * a + 4, true), bHigh = view.getInt32(8 * b + 4, true);
  return aHigh === bHigh ? view.getUint32(8 * a, true) < view.getUint32(8 * b, true) : aHigh < bHigh;
}

/** There are none where a value is NaN, as readers disagree on where that sorts. */
function extremeFloats(view: DataView, count: number, width: number): number[] {
  const rows = [0, 0];
  for (let row = 0, least = Infinity, greatest = -Infinity; row < count; row++) {
    const number = width === 8 ? view.getFloat64(8 * row, true) : view.getFloat32(4 * row, true);
    if (number >= least && number <= greatest) continue;
    if (number !== number) return [];
    if (number <= least) rows[0] = row;
    if (number >= greatest) rows[1] = row;
    least = Math.min(least, number);
    greatest = Math.max(greatest, number);
  }
  return rows;
}

function extremeBytes(view: DataView, offsets: Int32Array): number[] {
  const rows = [0, 0];
  for (let row = 1; row < offsets.length - 1; row++) {
    if (isBefore(view, offsets, row, rows[0])) rows[0] = row;
    if (isBefore(view, offsets, rows[1], row)) rows[1] = row;
  }
  return rows;
}

function isBefore(view: DataView, offsets: Int32Array, a: number, b: number): boolean {
  const aStart = offsets[a], bStart = offsets[b];
  const aLength = offsets[a + 1] - aStart | 0, bLength = offsets[b + 1] - bStart | 0;
  const length = Math.min(aLength, bLength);
  for (let at = 0; at < length; at += 4) {
    const aWord = view.getInt32(aStart + at | 0), bWord = view.getInt32(bStart + at | 0);
    if (aWord === bWord) continue;
    if (at + (Math.clz32(aWord ^ bWord) >> 3) < length) return aWord >>> 0 < bWord >>> 0;
  }
  return aLength < bLength;
}
