// Makes sort keys and orders them. src/components/tables/sort_keys.ts says what a sort key is. Key `i` spans the offsets
// `bounds[i]` to `bounds[i + 1]` of its bytes, in whole words.
import { CELL_BYTES, kindIn, lengthIn, startIn, TEXT } from "./lib/cells";
import { firstBytes, maskOf, maskOfRange, splat, ZERO } from "./lib/vectors";

const END: u32 = 0, NUMBER_KEY: u32 = 1, TEXT_KEY: u32 = 2, NULL_KEY: u32 = 0xff, Z: u32 = 0x5a;
/** A part of the order is the address of its numbers by row, that of its cells by index, and -1 if it descends. */
const PART_BYTES: usize = 12;

function swapped(word: u64): u64 {
  return i64x2.extract_lane(i8x16.swizzle(i64x2.splat(word), i8x16(7, 6, 5, 4, 3, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0)), 0);
}

/**
 * Lists the rows whose key `writeKeys` may not know, and gives how many they are. It knows numbers, nulls, and text that
 * has no digit and does not end as a time does. A row whose number is NaN must have a cell.
 */
export function findUnusual(numbers: usize, cells: usize, rows: usize, count: u32, list: usize): u32 {
  let found: u32 = 0;
  for (let i: u32 = 0; i < count; i++) {
    if (!isNaN(load<f64>(numbers + (load<u32>(rows + (i << 2)) << 3)))) continue;
    const cell = load<u64>(cells + i * CELL_BYTES), end = startIn(cell) + lengthIn(cell);
    if (lengthIn(cell) == 0) continue;
    let odd = <u32> (kindIn(cell) != TEXT || <u32> load<u8>(end - 1) == Z);
    for (let at = startIn(cell); at < end; at += 16) odd |= maskOfRange(v128.load(at), ZERO, 10) & firstBytes(end - at);
    if (odd) store<u32>(list + (found++ << 2), i);
  }
  return found;
}

/** An empty cell counts as null. One that is no text holds its key, in ascending form. A key takes up to 10 bytes more than its cell. */
export function writeKeys(parts: usize, partCount: u32, rows: usize, count: u32, bytes: usize, bounds: usize): void {
  let to = bytes;
  store<u32>(bounds, 0);
  for (let i: u32 = 0; i < count; i++) {
    const row = load<u32>(rows + (i << 2));
    for (let part = parts; part < parts + partCount * PART_BYTES; part += PART_BYTES) {
      const number = load<f64>(load<u32>(part) + (row << 3)), flip = load<i32>(part, 8);
      if (!isNaN(number)) {
        const bits = reinterpret<i64>(number == 0 ? 0.0 : number);
        store<u8>(to, NUMBER_KEY ^ flip);
        store<u64>(to, swapped(bits ^ (bits >> 63 | <i64> 1 << 63)) ^ <i64> flip, 1);
        store<u8>(to, 1 ^ flip, 9);
        to += 10;
        continue;
      }
      const cell = load<u64>(load<u32>(part, 4) + i * CELL_BYTES), from = startIn(cell), length = lengthIn(cell);
      const text = <u32> (kindIn(cell) == TEXT);
      if (length == 0 || !text && <u32> load<u8>(from) == NULL_KEY) {
        store<u8>(to++, NULL_KEY);
        continue;
      }
      store<u8>(to, TEXT_KEY ^ flip);
      to += text;
      for (let at: usize = 0; at < length; at += 16) {
        v128.store(to + at, v128.xor(i8x16.add(v128.load(from + at), splat(text)), splat(flip)));
      }
      store<u8>(to + length, END ^ flip);
      to += length + text;
    }
    store<u32>(to, 0);
    to = bytes + (to - bytes + 3 & ~3);
    store<u32>(bounds + (i << 2), to - bytes, 4);
  }
}

/** Up to here, insertion costs less than counting into 256 buckets. */
const FEW: u32 = 24;

/** The first byte from `depth` on in which two keys differ, or `limit` if none before it does. */
function firstDifference(a: usize, b: usize, depth: u32, limit: u32): u32 {
  for (; depth < limit; depth += 16) {
    const differing = maskOf(v128.load(a + depth), v128.load(b + depth)) ^ 0xffff;
    if (differing) return min(depth + ctz(differing), limit);
  }
  return limit;
}

// While it is sorted, an item is the address of a key and its index.

function lengthOf(item: u64, bounds: usize): u32 {
  const span = load<u64>(bounds + (<u32> (item >> 32) << 2));
  return <u32> (span >> 32) - <u32> span;
}

function insertionSort(first: usize, last: usize, known: u32, bounds: usize): void {
  for (let at = first + 8; at < last; at += 8) {
    const item = load<u64>(at), key = <usize> item, length = lengthOf(item, bounds);
    let place = at;
    for (; place > first; place -= 8) {
      const other = load<u64>(place - 8), depth = firstDifference(key, <usize> other, known, length);
      if (depth == length || load<u8>(<usize> other + depth) < load<u8>(key + depth)) break;
      store<u64>(place, other);
    }
    store<u64>(place, item);
  }
}

/**
 * Gives the stable order of the keys, by a radix sort from the first byte on. Only its first `wanted` places are settled.
 * `work` has room for 1024 bytes, and 24 more for each key.
 */
export function order(bytes: usize, bounds: usize, count: u32, wanted: u32, work: usize, result: usize): void {
  const buckets = work, items = work + 1024, moved = items + (count << 3), stack = moved + (count << 3);
  for (let i: u32 = 0; i < count; i++) {
    store<u64>(items + (i << 3), <u64> (bytes + load<u32>(bounds + (i << 2))) | <u64> i << 32);
  }
  // The ranges of items that are still to sort, each with the count of bytes that its keys are known to share.
  let top = count > 1 ? push(stack, items, items + (count << 3), 0) : stack;
  while (top > stack) {
    top -= 12;
    const first = <usize> load<u32>(top), last = <usize> load<u32>(top, 4), known = load<u32>(top, 8);
    if ((first - items) >> 3 >= wanted) continue;
    if (last - first <= FEW << 3) {
      insertionSort(first, last, known, bounds);
      continue;
    }
    const length = lengthOf(load<u64>(first), bounds), key = load<u32>(first);
    let depth = length;
    for (let at = first + 8; at < last && depth > known; at += 8) {
      depth = firstDifference(key, load<u32>(at), known, depth);
    }
    if (depth == length) continue;

    for (let at: usize = 0; at < 1024; at += 16) v128.store(buckets + at, splat(0));
    let low: u32 = 255, high: u32 = 0;
    for (let at = first; at < last; at += 8) {
      const item = load<u64>(at), byte = <u32> load<u8>(<usize> item + depth);
      store<u32>(buckets + (byte << 2), load<u32>(buckets + (byte << 2)) + 8);
      store<u64>(at - items + moved, item);
      low = min(low, byte);
      high = max(high, byte);
    }
    for (let byte = low, start = first; byte <= high; byte++) {
      const size = load<u32>(buckets + (byte << 2));
      store<u32>(buckets + (byte << 2), start);
      if (size > 8) top = push(top, start, start + size, depth + 1);
      start += size;
    }
    for (let at = first; at < last; at += 8) {
      const item = load<u64>(at - items + moved), bucket = buckets + (<u32> load<u8>(<usize> item + depth) << 2);
      const to = load<u32>(bucket);
      store<u64>(to, item);
      store<u32>(bucket, to + 8);
    }
  }
  for (let i: u32 = 0; i < count; i++) store<u32>(result + (i << 2), load<u32>(items + (i << 3), 4));
}

function push(top: usize, first: usize, last: usize, known: u32): usize {
  store<u32>(top, first);
  store<u32>(top, last, 4);
  store<u32>(top, known, 8);
  return top + 12;
}
