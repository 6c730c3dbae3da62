// Snappy's block format: the expanded size, and then elements that each begin with a tag byte. The low two bits of a tag
// tell a literal from a copy of earlier output, whose distance takes one, two or four bytes. The size is the caller's job.
import { maskOf } from "./lib/vectors";

const LITERAL: u32 = 0, NEAR_COPY: u32 = 1, COPY: u32 = 2, FAR_COPY: u32 = 3;

/** A longer literal has its length behind the tag. */
const SHORT_LITERAL: u32 = 60;

/** Tags are decoded for this many bytes of input at a time. */
const WINDOW: usize = 1024;

/**
 * Expands elements to `to`, behind the earlier output from `start` on. It stops at either end, which a short element may
 * pass, or before an element that is unsound or does not fit. It gives the next `from`, with the next `to` in the upper
 * half. `decoded` is 4 KiB of room.
 *
 * Where the next tag lies depends on the one before, and branches on their kinds are mispredicted half of the time. So
 * vectors first decode every byte as if it were a tag, which leaves a short chain and no branch for most elements.
 */
export function expand(from: usize, fromEnd: usize, start: usize, to: usize, end: usize, decoded: usize): u64 {
  while (from < fromEnd && to < end) {
    const first = from, last = min(from + WINDOW, fromEnd);
    for (let at = first; at < last; at += 16) decodeTags(at, decoded + (at - first << 2));
    // The place in `decoded` stands for `from`, as the loop is no faster than the steps from one element to the next.
    const stop = decoded + (last - first << 2), toLiteral = first + 1 - (decoded >> 2);
    let at = decoded;
    while (true) {
      do {
        const size = <usize> load<u8>(at), element = load<u32>(at), distance = element >> 16;
        if (size == 0) break;
        if (distance > <u32> (to - start)) break;
        const source = select(to - distance, (at >> 2) + toLiteral, distance);
        const high = v128.load(source, 16), low = v128.load(source);
        v128.store(to, high, 16);
        v128.store(to, low);
        at += size;
        to += element >> 8 & 0xff;
        if (to >= end) break;
      } while (at < stop);
      from = (at >> 2) + toLiteral - 1;
      if (from >= last || to >= end) break;
      const places = expandAny(from, fromEnd, start, to, end);
      if (places == 0) return <u64> to << 32 | from;
      from = <usize> places;
      to = <usize> (places >> 32);
      if (from >= last || to >= end) break;
      at = decoded + (from - first << 2);
    }
  }
  return <u64> to << 32 | from;
}

/**
 * Writes a word for each of 16 bytes: four times the size of an element with that tag, the length of its output, and its distance,
 * which is 0 for a literal. The size is 0 unless one copy of 32 bytes expands the element.
 */
function decodeTags(at: usize, out: usize): void {
  const tags = v128.load(at), next = v128.load(at, 1), zero = i8x16.splat(0), one = i8x16.splat(1);
  const kinds = v128.and(tags, i8x16.splat(3)), upper = i8x16.shr_u(tags, 2);
  const isLiteral = i8x16.eq(kinds, zero), isNear = i8x16.eq(kinds, one);
  const lengths = v128.bitselect(
    i8x16.add(v128.and(upper, i8x16.splat(7)), i8x16.splat(4)),
    i8x16.add(upper, one),
    isNear,
  );
  const low = v128.andnot(next, isLiteral);
  const high = v128.andnot(v128.bitselect(i8x16.shr_u(tags, 5), v128.load(at, 2), isNear), isLiteral);
  const overlaps = v128.andnot(v128.and(i8x16.eq(high, zero), i8x16.lt_u(low, lengths)), isLiteral);
  const isOdd = v128.or(v128.or(i8x16.gt_s(lengths, i8x16.splat(32)), i8x16.eq(kinds, i8x16.splat(3))), overlaps);
  const sizes = v128.andnot(i8x16.shl(i8x16.add(v128.bitselect(lengths, kinds, isLiteral), one), 2), isOdd);
  storeWords(out, lowPairs(sizes, lengths), lowPairs(low, high));
  storeWords(out + 32, highPairs(sizes, lengths), highPairs(low, high));
}

function lowPairs(a: v128, b: v128): v128 {
  return i8x16.shuffle(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
}

function highPairs(a: v128, b: v128): v128 {
  return i8x16.shuffle(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}

function storeWords(out: usize, lowHalves: v128, highHalves: v128): void {
  v128.store(out, i16x8.shuffle(lowHalves, highHalves, 0, 8, 1, 9, 2, 10, 3, 11));
  v128.store(out, i16x8.shuffle(lowHalves, highHalves, 4, 12, 5, 13, 6, 14, 7, 15), 16);
}

/** Expands one element. It gives the next `from` with the next `to` in the upper half, or 0 for a fault. */
function expandAny(from: usize, fromEnd: usize, start: usize, to: usize, end: usize): u64 {
  const tag = <u32> load<u8>(from), kind = tag & 3, next = load<u32>(from, 1);
  let length = kind == NEAR_COPY ? (tag >> 2 & 7) + 4 : (tag >> 2) + 1;
  if (kind == LITERAL) {
    const lengthBytes = max<i32>(length - SHORT_LITERAL, 0);
    if (lengthBytes > 0) length = (next & <u32> -1 >> 32 - 8 * lengthBytes) + 1;
    from += 1 + lengthBytes;
    if (length == 0 || from > fromEnd || length > <u32> min(fromEnd - from, end - to)) return 0;
    copyOver(from, length, to);
    from += length;
  } else {
    const distance = kind == FAR_COPY ? next : kind == COPY ? next & 0xffff : tag >> 5 << 8 | next & 0xff;
    if (distance - 1 >= <u32> (to - start) || length > <u32> (end - to)) return 0;
    repeat(to - distance, to, to + length);
    from += kind == FAR_COPY ? 5 : 1 + kind;
  }
  return <u64> (to + length) << 32 | from;
}

/** Copies 16 bytes at a time, and so writes up to 15 too many. */
function copyOver(from: usize, length: usize, to: usize): void {
  let at: usize = 0;
  do v128.store(to + at, v128.load(from + at)); while ((at += 16) < length);
}

/** Fills up to `end` with repeats of the bytes from `from` up to `to`. */
function repeat(from: usize, to: usize, end: usize): void {
  // Each round doubles the pattern, until a vector no longer overlaps its own copy.
  for (; to - from < 16 && to < end; to += to - from) v128.store(to, v128.load(from));
  if (to < end) copyOver(from, end - to, to);
}

const HASH_BITS = 13;
/** The format allows 4, but such a match saves hardly a byte, and each costs a mispredicted branch. */
const MIN_MATCH: u32 = 5;
/** The positions in the table have 16 bits, so input is compressed in fragments. */
const FRAGMENT: usize = 1 << 16;

/** Writes elements, and gives their size. `out` needs a sixth more room than the input takes, and `table` 16 KiB. */
export function compress(from: usize, end: usize, table: usize, out: usize): u32 {
  let to = out;
  for (; from < end; from += FRAGMENT) {
    for (let at: usize = 0; at < 2 << HASH_BITS; at += 16) v128.store(table + at, i8x16.splat(0));
    to = compressFragment(from, min(from + FRAGMENT, end), table, to);
  }
  return <u32> (to - out);
}

function compressFragment(start: usize, end: usize, table: usize, to: usize): usize {
  let pending = start, at = start + 1, misses: usize = 32;
  while (at + MIN_MATCH <= end) {
    const word = headAt(at), slot = table + (<usize> (word * 0x9e3779b97f4a7c15 >> 64 - HASH_BITS) << 1);
    const earlier = start + load<u16>(slot);
    store<u16>(slot, at - start);
    if (headAt(earlier) != word) {
      // The longer nothing matches, the longer the steps, so bytes that don't compress cost little.
      at += misses++ >> 5;
      continue;
    }
    if (at > pending) to = writeLiteral(pending, at - pending, to);
    const length = matchLength(earlier, at, end);
    to = writeCopy(<u32> (at - earlier), <u32> length, to);
    pending = at += length;
    misses = 32;
  }
  return pending < end ? writeLiteral(pending, end - pending, to) : to;
}

function headAt(at: usize): u64 {
  return load<u64>(at) << 64 - 8 * MIN_MATCH;
}

/**
 * `compress` for bytes that end in values of `width` bytes each, from 8 to 64, of which there is at least one. Each takes
 * both its ends from the one before, which needs no search. `out` needs half as much room again as the input takes.
 */
export function compressFixed(from: usize, end: usize, width: usize, out: usize): u32 {
  const opening = (end - from) % width + width, all = <u64> -1 >> 64 - width;
  let to = writeLiteral(from, opening, out), pending = from + opening;
  for (let at = pending; at < end; at += width) {
    let equal = <u64> maskOf(v128.load(at), v128.load(at - width));
    for (let part: usize = 16; part < width; part += 16) {
      equal |= <u64> maskOf(v128.load(at + part), v128.load(at + part - width)) << part;
    }
    const differing = ~equal & all, first = at + <usize> ctz(differing);
    if (differing == 0) continue;
    if (first > pending) to = writeCopy(<u32> width, <u32> (first - pending), to);
    pending = at + 64 - <usize> clz(differing);
    to = writeLiteral(first, pending - first, to);
  }
  if (pending < end) to = writeCopy(<u32> width, <u32> (end - pending), to);
  return <u32> (to - out);
}

function matchLength(earlier: usize, at: usize, end: usize): usize {
  let length: usize = 0, equal: usize;
  do {
    equal = ctz(~maskOf(v128.load(earlier + length), v128.load(at + length)));
    length += equal;
  } while (equal == 16 && at + length < end);
  return min(length, end - at);
}

function writeLiteral(from: usize, length: usize, to: usize): usize {
  if (length <= SHORT_LITERAL) store<u8>(to++, length - 1 << 2);
  else {
    store<u32>(to, SHORT_LITERAL + 1 << 2 | <u32> length - 1 << 8);
    to += 3;
  }
  copyOver(from, length, to);
  return to + length;
}

function writeCopy(distance: u32, length: u32, to: usize): usize {
  for (; length > 64; length -= 64, to += 3) store<u32>(to, COPY | 63 << 2 | distance << 8);
  const isNear = i32(length - 4 < 8) & i32(distance < 2048);
  const near = NEAR_COPY | length - 4 << 2 | distance >> 8 << 5, usual = COPY | length - 1 << 2;
  store<u32>(to, select(near, usual, isNear) | distance << 8);
  return to + 3 - isNear;
}
