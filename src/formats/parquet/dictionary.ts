import type { Arena } from "../../core/arena.ts";
import { hashBytes, KeyTable } from "../../core/key_table.ts";
import { hasOffsets, type Leaf, widthOf } from "./types.ts";
import { paddedView, take, type Vector } from "./vector.ts";

export interface Dictionary {
  entries: Vector;
  /** For each value, into `entries`. */
  indices: Int32Array;
}

/** Values are looked up this many at a time, and the repeats among the first show whether to go on. */
const SAMPLE = 4096;
/** A dictionary saves less where values are as short as numbers, so those must repeat more. */
const MIN_REPEATS = { text: 0.02, fixed: 0.1 };
/** A reader holds a dictionary whole. */
const MAX_BYTES = 2 * 2 ** 20;

const table = new KeyTable(), bounds = new Uint32Array(SAMPLE + 1), hashes = new Int32Array(SAMPLE);

/** The different values of a vector without nulls, unless they repeat too little to repay a dictionary. */
export function dictionaryOf(leaf: Leaf, vector: Vector, arena: Arena): Dictionary | undefined {
  const { length, offsets } = vector, view = paddedView(vector), width = widthOf(leaf), isText = hasOffsets(leaf);
  if (length === 0 || (!isText && width === 0)) return undefined;
  const indices = arena.int32(length), minRepeats = MIN_REPEATS[isText ? "text" : "fixed"];
  table.clear();
  for (let start = 0; start < length; start += SAMPLE) {
    const count = Math.min(SAMPLE, length - start);
    if (isText) bounds.set(offsets.subarray(start, start + count + 1));
    else stepFrom(start * width, width, count);
    hashAll(view, count);
    table.addAll({ count, view, bounds, hashes }, indices.subarray(start));
    if (start === 0 && table.size >= count * (1 - minRepeats)) return undefined;
    if (table.size * vector.values.length / length > MAX_BYTES) return undefined;
  }
  return { entries: take(leaf, vector, firstUses(indices, arena.int32(table.size)), arena), indices };
}

function stepFrom(start: number, width: number, count: number): void {
  for (let i = 0; i <= count; i++) bounds[i] = start + i * width;
}

function hashAll(view: DataView, count: number): void {
  for (let i = 0; i < count; i++) hashes[i] = hashBytes(view, bounds[i], bounds[i + 1]);
}

/** Indices are given out in order. */
function firstUses(indices: Int32Array, rows: Int32Array): Int32Array {
  for (let row = 0, next = 0; next < rows.length; row++) if (indices[row] === next) rows[next++] = row;
  return rows;
}
