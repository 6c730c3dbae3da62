// Packs cells of stored values into the parts of Parquet pages. A code is the index of a dictionary's entry plus one, or 0
// for null.
import { CELL_BYTES, cellOf, kindIn, lengthIn, NULL, startIn } from "./lib/cells";
import { areSame, copyPadded, maskOf } from "./lib/vectors";

/** The sum of the cells' lengths. */
export function totalLength(cells: usize, count: u32): f64 {
  let total: u64 = 0;
  for (const end = cells + count * CELL_BYTES; cells < end; cells += CELL_BYTES) total += lengthIn(load<u64>(cells));
  return <f64> total;
}

/** Writes a bit for each cell, or with `areCodes` for each code, which is 1 unless it is null. It gives how many are 1. */
export function presence(items: usize, count: u32, areCodes: bool, bits: usize): u32 {
  let present: u32 = 0;
  for (let left = <i32> count; left > 0; left -= 8, items += areCodes ? 32 : 64) {
    const low = areCodes ? v128.load(items) : secondWords(items);
    const high = areCodes ? v128.load(items, 16) : secondWords(items + 32), zero = i32x4.splat(0);
    const nulls = i32x4.bitmask(i32x4.eq(low, zero)) | i32x4.bitmask(i32x4.eq(high, zero)) << 4;
    const byte = ~nulls & (1 << min(left, 8)) - 1;
    store<u8>(bits++, byte);
    present += popcnt(byte);
  }
  return present;
}

/** Of four cells. That word is 0 only in a null cell. */
function secondWords(cells: usize): v128 {
  return i32x4.shuffle(v128.load(cells), v128.load(cells, 16), 1, 3, 5, 7);
}

/** Writes the cells that are not null one behind the other, `withLengths` each behind its length. It gives their size. */
export function writePlain(cells: usize, count: u32, withLengths: bool, out: usize): u32 {
  const prefix = <usize> withLengths << 2;
  let to = out;
  for (const end = cells + count * CELL_BYTES; cells < end; cells += CELL_BYTES) {
    const cell = load<u64>(cells), length = lengthIn(cell);
    store<u32>(to, length);
    copyPadded(startIn(cell), length, to + prefix);
    to += select(prefix + length, 0, kindIn(cell) != NULL);
  }
  return <u32> (to - out);
}

/** Writes each cell at a multiple of `width`, with zeros for a null. If `width` is 0, it writes where each ends instead. */
export function writeVector(cells: usize, count: u32, width: u32, values: usize, ends: usize): void {
  let offset: u32 = 0;
  for (const end = cells + count * CELL_BYTES; cells < end; cells += CELL_BYTES, ends += 4) {
    const cell = load<u64>(cells), length = lengthIn(cell);
    copyPadded(startIn(cell), length, values + offset);
    for (let at = length; at < width; at += 16) v128.store(values + offset + at, i8x16.splat(0));
    offset += max(length, width);
    if (width == 0) store<u32>(ends, offset);
  }
}

/** Packs the index of each code but 0 in `width` bits, up to 24. Zeros follow up to a multiple of eight numbers. */
export function packCodes(codes: usize, count: u32, width: u32, out: usize): void {
  let word: u64 = 0, bits: u32 = 0;
  for (const end = codes + (count << 2); codes < end; codes += 4) {
    const code = load<u32>(codes), isPresent = <u32> (code != 0);
    word |= <u64> (code - isPresent) << bits;
    bits += width & -isPresent;
    if (bits < 32) continue;
    store<u32>(out, <u32> word);
    out += 4;
    word >>= 32;
    bits -= 32;
  }
  v128.store(out, i64x2(word, 0));
  v128.store(out, i8x16.splat(0), 16);
}

/**
 * Gives each cell the code of the entry that has its bytes, and adds an entry where there is none. There are `size` of them
 * so far, with room for `count` more, and the result is how many there are then. `entries` holds their cells, and `heads`
 * their first 16 bytes, both by code. `slots` is a table of `2 ** slotBits` codes.
 */
export function lookUp(
  cells: usize,
  count: u32,
  slots: usize,
  slotBits: u32,
  entries: usize,
  heads: usize,
  size: u32,
  codes: usize,
): u32 {
  const lastSlot = (<u32> 4 << slotBits) - 4;
  for (const end = cells + count * CELL_BYTES; cells < end; cells += CELL_BYTES, codes += 4) {
    const cell = load<u64>(cells), start = startIn(cell), length = lengthIn(cell), head = firstOf(start, length);
    let hash = mixed(length, head), code: u32 = 0;
    for (let at: u32 = 16; at < length; at += 16) hash = mixed(hash, firstOf(start + at, length - at));
    if (kindIn(cell) != NULL) {
      for (let slot = <u32> (hash >> 64 - slotBits) << 2;; slot = slot + 4 & lastSlot) {
        code = load<u32>(slots + slot);
        if (code == 0) {
          store<u32>(slots + slot, code = ++size);
          store<u64>(entries + (code << 3), cell);
          v128.store(heads + (code << 4), head);
          break;
        }
        const entry = load<u64>(entries + (code << 3));
        if (v128.any_true(v128.xor(v128.load(heads + (code << 4)), head)) || lengthIn(entry) != length) continue;
        if (length <= 16 || areSame(startIn(entry) + 16, start + 16, length - 16)) break;
      }
    }
    store<u32>(codes, code);
  }
  return size;
}

/** Up to 16 bytes, and zeros behind them. */
function firstOf(start: usize, length: u32): v128 {
  const places = i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  return v128.and(v128.load(start), i8x16.lt_s(places, i8x16.splat(<i8> min<u32>(length, 16))));
}

/** A product's upper bits depend on all bits of the word, and the rotation brings them down for the next product. */
function mixed(hash: u64, bytes: v128): u64 {
  const first = (rotl(hash, 32) ^ i64x2.extract_lane(bytes, 0)) * 0x9e3779b97f4a7c15;
  return (rotl(first, 32) ^ i64x2.extract_lane(bytes, 1)) * 0xd6e8feb86659fd93;
}

// Each of these writes the cells of the least and the greatest value to `out`. Some cell must not be null.

/** For signed integers of 4 or 8 bytes, or with `areFloats` for floats. It gives false if one of those is NaN. */
export function extremeNumbers(cells: usize, count: u32, width: u32, areFloats: bool, out: usize): bool {
  // As integers, floats are in order once the negative ones have their other bits inverted.
  const shift = <u64> (64 - 8 * width), inverted: u64 = areFloats ? i64.MAX_VALUE : 0;
  let least = i64.MAX_VALUE, greatest = i64.MIN_VALUE;
  for (const end = cells + count * CELL_BYTES; cells < end; cells += CELL_BYTES) {
    const cell = load<u64>(cells);
    if (kindIn(cell) == NULL) continue;
    const bits = load<i64>(startIn(cell)) << shift, rank = bits ^ bits >> 63 & inverted;
    if (rank <= least) {
      store<u64>(out, cell);
      least = rank;
    }
    if (rank >= greatest) {
      store<u64>(out, cell, CELL_BYTES);
      greatest = rank;
    }
  }
  const infinity: i64 = width == 8 ? 0x7ff0000000000000 : 0x7f80000000000000;
  return !areFloats || (greatest <= infinity && least >= ~infinity);
}

/** For values that are ordered as their bytes are. */
export function extremeBytes(cells: usize, count: u32, out: usize): void {
  let least = cellOf(0, 0, NULL), greatest = least, low = i8x16.splat(0), high = low;
  for (const end = cells + count * CELL_BYTES; cells < end; cells += CELL_BYTES) {
    const cell = load<u64>(cells), head = firstOf(startIn(cell), lengthIn(cell));
    // The first 16 bytes show that most values lie between the extremes so far.
    if (isBelow(low, head) & isBelow(head, high) || kindIn(cell) == NULL) continue;
    const isFirst = kindIn(least) == NULL;
    if (isFirst || isBelow(high, head) || isBefore(greatest, cell)) {
      greatest = cell;
      high = head;
      if (!isFirst) continue;
    }
    if (isFirst || isBefore(cell, least)) {
      least = cell;
      low = head;
    }
  }
  store<u64>(out, least);
  store<u64>(out, greatest, CELL_BYTES);
}

/** It is 1 if the first byte in which they differ is less in `a`. */
function isBelow(a: v128, b: v128): i32 {
  const lesser = i8x16.min_u(a, b);
  return i32(ctz(~maskOf(lesser, b)) < ctz(~maskOf(lesser, a)));
}

function isBefore(a: u64, b: u64): bool {
  const shared = min(lengthIn(a), lengthIn(b));
  for (let at: u32 = 0; at < shared; at += 16) {
    const x = v128.load(startIn(a) + at), y = v128.load(startIn(b) + at), differing = maskOf(x, y) ^ 0xffff;
    if (differing == 0) continue;
    if (at + ctz(differing) >= shared) break;
    return (maskOf(i8x16.min_u(x, y), x) >> ctz(differing) & 1) == 1;
  }
  return lengthIn(a) < lengthIn(b);
}
