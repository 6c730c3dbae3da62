import type { Arena } from "../../core/arena.ts";
import { firstRows } from "../../core/batch.ts";
import { viewOf } from "../../core/bytes.ts";

/** Up to here, insertion costs less than counting into 256 buckets. */
const FEW = 16;

/**
 * The stable order of keys, by a radix sort from the first byte on. Key `i` spans `bounds[i]` to `bounds[i + 1]` of
 * the padded `bytes`, in whole words, and no key is the beginning of another.
 */
export function radixOrder(bytes: Uint8Array, bounds: Int32Array, arena: Arena): Int32Array {
  const count = bounds.length - 1, view = viewOf(bytes);
  const order = arena.int32(count), moved = arena.int32(count), buckets = new Int32Array(257);
  order.set(firstRows(count));

  /** The first byte from `depth` on in which two keys differ, or else at least `limit`. */
  const firstDifference = (a: number, b: number, depth: number, limit: number): number => {
    for (; depth < limit; depth += 4) {
      const bits = view.getInt32(bounds[a] + depth) ^ view.getInt32(bounds[b] + depth);
      if (bits !== 0) return depth + (Math.clz32(bits) >> 3);
    }
    return limit;
  };

  const insertionSort = (start: number, end: number, depth: number): void => {
    for (let i = start + 1; i < end; i++) {
      const key = order[i], length = bounds[key + 1] - bounds[key];
      let place = i;
      for (; place > start; place--) {
        const other = order[place - 1], at = firstDifference(key, other, depth, length);
        if (at >= length || bytes[bounds[other] + at] < bytes[bounds[key] + at]) break;
        order[place] = other;
      }
      order[place] = key;
    }
  };

  // Ranges of `order` that are still to sort, each with the count of bytes that its keys are known to share.
  const pending = [0, count, 0];
  while (pending.length > 0) {
    const known = pending.pop()!, end = pending.pop()!, start = pending.pop()!;
    if (end - start <= FEW) {
      insertionSort(start, end, known);
      continue;
    }
    const first = order[start], length = bounds[first + 1] - bounds[first];
    let depth = length;
    for (let i = start + 1; i < end && depth > known; i++) {
      depth = Math.min(depth, firstDifference(first, order[i], known, depth));
    }
    if (depth === length) continue;

    buckets.fill(0);
    for (let i = start; i < end; i++) buckets[bytes[bounds[order[i]] + depth] + 1]++;
    buckets[0] = start;
    for (let byte = 0; byte < 256; byte++) {
      const size = buckets[byte + 1];
      buckets[byte + 1] += buckets[byte];
      if (size > 1) pending.push(buckets[byte], buckets[byte + 1], depth + 1);
    }
    for (let i = start; i < end; i++) moved[buckets[bytes[bounds[order[i]] + depth]]++] = order[i];
    for (let i = start; i < end; i++) order[i] = moved[i];
  }
  return order;
}
