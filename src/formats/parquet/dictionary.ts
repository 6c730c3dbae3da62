import type { Arena } from "../../bytes/arena.ts";
import type { Leaf } from "./types.ts";
import { boundariesOf, paddedView, take, type Vector } from "./vector.ts";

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
const MAX_BYTES = 2 * 2 ** 20, MAX_ENTRIES = 2 ** 16 - SAMPLE - 1;

/** The different values of a vector without nulls, unless they repeat too little to repay a dictionary. */
export function dictionaryOf(leaf: Leaf, vector: Vector, arena: Arena): Dictionary | undefined {
  const { length, values, offsets } = vector, view = paddedView(vector), indices = arena.int32(length);
  const most = Math.min(MAX_ENTRIES, MAX_BYTES * length / values.length);
  const mostInSample = Math.min(length, SAMPLE) * (1 - MIN_REPEATS[offsets.length > 0 ? "text" : "fixed"]);
  let size = 0;
  for (let row = 0; row < length; row += SAMPLE) {
    if (row === 0) slots.fill(0);
    const end = Math.min(row + SAMPLE, length);
    size = lookUp(view, boundariesOf(leaf, vector, row, end), row, indices, size);
    if (size >= (row === 0 ? mostInSample : most)) return undefined;
  }
  return size > 0 ? { entries: take(leaf, vector, firstRows.subarray(0, size), arena), indices } : undefined;
}

// `KeyTable` takes three times as long here. This one copies no key, and compares the first 16 bytes of a value in
// masked words, since the end of a loop over them would be mispredicted.

const SLOT_BITS = 17, HEAD_BYTES = 16;
/** Open addressing: an entry's index plus one, or 0. */
const slots = new Uint16Array(2 ** SLOT_BITS);
/** For each entry: the four words of its head, its length and its start. */
const known = new Int32Array(6 * 2 ** 16), firstRows = new Int32Array(2 ** 16);
/** Four words for each length of a head. */
const MASKS = new Int32Array(
  new Uint8Array(HEAD_BYTES * (HEAD_BYTES + 1)).map((_, at) => at % HEAD_BYTES < at >> 4 ? 0xff : 0).buffer,
);

/** Sets the indices of the rows from `firstRow` on, which lie between the `bounds`, and gives the new `size`. */
function lookUp(view: DataView, bounds: Int32Array, firstRow: number, indices: Int32Array, size: number): number {
  for (let i = 1; i < bounds.length; i++) {
    const start = bounds[i - 1], length = bounds[i] - start | 0, mask = Math.min(length, HEAD_BYTES) << 2;
    const a = view.getInt32(start, true) & MASKS[mask], b = view.getInt32(start + 4 | 0, true) & MASKS[mask | 1];
    const c = view.getInt32(start + 8 | 0, true) & MASKS[mask | 2];
    const d = view.getInt32(start + 12 | 0, true) & MASKS[mask | 3];
    const tail = length > HEAD_BYTES ? hashTail(view, start + HEAD_BYTES | 0, bounds[i]) : length;
    let slot = mixed(mixed(a, b), mixed(mixed(c, d), tail)) >>> 32 - SLOT_BITS, index;
    for (; (index = slots[slot] - 1) >= 0; slot = slot + 1 & slots.length - 1) {
      const at = 6 * index | 0;
      const difference = known[at] ^ a | known[at + 1] ^ b | known[at + 2] ^ c | known[at + 3] ^ d;
      if ((difference | known[at + 4] ^ length) !== 0) continue;
      if (length <= HEAD_BYTES || haveSameTail(view, start, known[at + 5], length)) break;
    }
    if (index < 0) {
      const at = 6 * size | 0;
      known[at] = a, known[at + 1] = b, known[at + 2] = c, known[at + 3] = d;
      known[at + 4] = length, known[at + 5] = start;
      firstRows[index = size] = firstRow + i - 1;
      slots[slot] = ++size;
    }
    indices[firstRow + i - 1] = index;
  }
  return size;
}

function mixed(a: number, b: number): number {
  const product = Math.imul(a, 0x9e3779b1);
  return Math.imul(product ^ product >>> 15 ^ b, 0x85ebca6b);
}

/** It compares from the end, so the last word may reach into the heads. */
function haveSameTail(view: DataView, a: number, b: number, length: number): boolean {
  for (let end = length; end > HEAD_BYTES; end -= 8) {
    if (view.getBigInt64(a + end - 8 | 0, true) !== view.getBigInt64(b + end - 8 | 0, true)) return false;
  }
  return true;
}

function hashTail(view: DataView, start: number, end: number): number {
  let hash = end - start;
  for (; start + 4 < end; start += 4) hash = mixed(hash, view.getInt32(start, true));
  return mixed(hash, view.getInt32(end - 4, true));
}
