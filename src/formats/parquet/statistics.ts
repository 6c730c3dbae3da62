import type { Statistics } from "./metadata.ts";
import { isUtf8, type Type } from "./types.ts";
import { isNullAt, paddedView, type Vector } from "./vector.ts";

/** parquet-wasm shortens longer bounds, so those are left to it. */
const MAX_BOUND_BYTES = 64;

/**
 * The statistics of a column of text, whose vectors are padded. parquet-wasm compares a byte at a time, and takes
 * several times as long over them.
 */
export function statisticsOf(type: Type, vectors: Vector[]): Statistics | undefined {
  if (type.is !== "leaf" || !isUtf8(type)) return undefined;
  const candidates = vectors.filter(({ length, nullCount }) => nullCount < length).flatMap((vector) => {
    const { offsets, values } = vector;
    return extremeRows(vector).map((row) => values.subarray(offsets[row], offsets[row + 1]));
  }).sort((a, b) => a.toHex() < b.toHex() ? -1 : 1);
  const min = candidates.at(0), max = candidates.at(-1);
  if (!min || !max || Math.max(min.length, max.length) > MAX_BOUND_BYTES) return undefined;
  const nullCount = vectors.reduce((sum, { nullCount }) => sum + nullCount, 0);
  return { nullCount, min: min.slice(), max: max.slice(), isMinExact: true, isMaxExact: true };
}

/** The rows of the least and the greatest value. */
function extremeRows(vector: Vector): number[] {
  const { offsets, length } = vector, view = paddedView(vector), rows = [-1, -1];
  for (let row = 0; row < length; row++) {
    if (isNullAt(vector, row)) continue;
    if (rows[0] < 0 || isBefore(view, offsets, row, rows[0])) rows[0] = row;
    if (rows[1] < 0 || isBefore(view, offsets, rows[1], row)) rows[1] = row;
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
