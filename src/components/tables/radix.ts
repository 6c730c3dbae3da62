import type { Arena } from "../../bytes/arena.ts";
import { firstRows } from "../../data/batch.ts";

/** Key `i` spans `bounds[i]` to `bounds[i + 1]` of the padded view, in whole words. None is the beginning of another. */
export interface SortKeys {
  view: DataView;
  bounds: Int32Array;
}

/** Up to here, insertion costs less than counting into 256 buckets. */
const FEW = 24;

/** The stable order of keys, by a radix sort from the first byte on. Only its first `wanted` places are settled. */
export function radixOrder(keys: SortKeys, arena: Arena, wanted = Infinity): Int32Array {
  const count = keys.bounds.length - 1;
  const order = arena.int32(count), moved = arena.int32(count);
  order.set(firstRows(count));
  // Ranges of `order` that are still to sort, each with the count of bytes that its keys are known to share.
  const pending = [0, count, 0];
  while (pending.length > 0) {
    const known = pending.pop()!, end = pending.pop()!, start = pending.pop()!;
    if (start >= wanted) continue;
    if (end - start <= FEW) insertionSort(keys, order, start, end, known);
    else {
      const depth = sharedLength(keys, order, start, end, known);
      if (depth < lengthOf(keys, order[start])) distribute(keys, order, moved, start, end, depth, pending);
    }
  }
  return order;
}

function lengthOf({ bounds }: SortKeys, key: number): number {
  return bounds[key + 1] - bounds[key];
}

/** The first byte from `depth` on in which two keys differ, or `limit` if none before it does. */
function firstDifference({ view, bounds }: SortKeys, a: number, b: number, depth: number, limit: number): number {
  for (; depth < limit; depth += 4) {
    const bits = view.getInt32(bounds[a] + depth) ^ view.getInt32(bounds[b] + depth);
    if (bits !== 0) return Math.min(depth + (Math.clz32(bits) >> 3), limit);
  }
  return limit;
}

function byteOf({ view, bounds }: SortKeys, key: number, depth: number): number {
  return view.getUint8(bounds[key] + depth);
}

function sharedLength(keys: SortKeys, order: Int32Array, start: number, end: number, known: number): number {
  let shared = lengthOf(keys, order[start]);
  for (let i = start + 1; i < end && shared > known; i++) {
    shared = firstDifference(keys, order[start], order[i], known, shared);
  }
  return shared;
}

function insertionSort(keys: SortKeys, order: Int32Array, start: number, end: number, known: number): void {
  for (let i = start + 1; i < end; i++) {
    const key = order[i], length = lengthOf(keys, key);
    let place = i;
    for (; place > start; place--) {
      const other = order[place - 1], at = firstDifference(keys, key, other, known, length);
      if (at === length || byteOf(keys, other, at) < byteOf(keys, key, at)) break;
      order[place] = other;
    }
    order[place] = key;
  }
}

const buckets = new Int32Array(257);

/** Orders a range by the byte at `depth`, and adds its parts to those that are `pending`. */
function distribute(
  keys: SortKeys,
  order: Int32Array,
  moved: Int32Array,
  start: number,
  end: number,
  depth: number,
  pending: number[],
): void {
  buckets.fill(0);
  for (let i = start; i < end; i++) buckets[byteOf(keys, order[i], depth) + 1]++;
  buckets[0] = start;
  for (let byte = 0; byte < 256; byte++) {
    const size = buckets[byte + 1];
    buckets[byte + 1] += buckets[byte];
    if (size > 1) pending.push(buckets[byte], buckets[byte + 1], depth + 1);
  }
  for (let i = start; i < end; i++) moved[buckets[byteOf(keys, order[i], depth)]++] = order[i];
  for (let i = start; i < end; i++) order[i] = moved[i];
}
