// Unpacks the parts of Parquet pages. The bytes come from a file, so each kernel checks them before it trusts them.
import { CELL_BYTES, cellOf, NULL } from "./lib/cells";
import { copyPadded } from "./lib/vectors";

/** A wider number may reach into five bytes, and so not fit in a lane. */
const LANE_WIDTH: u32 = 25;

/**
 * Reads `count` numbers of `width` bits, up to 32, from runs. A run is one number repeated, or packed groups of eight.
 * It first passes over `skip` numbers, and may overwrite 32 bytes before `out`. It gives false if the bytes end too soon.
 */
export function readRuns(from: usize, end: usize, width: u32, skip: u32, count: u32, out: usize): bool {
  // Four numbers at a time: each lane gets the bytes of its number, and a multiplication moves that to the top.
  const lowPicks = picksOf(0, width), highPicks = picksOf(4 * width & 7, width);
  const lowFactors = factorsOf(0, width), highFactors = factorsOf(4 * width & 7, width);
  const mask = <u32> ((<u64> 1 << width) - 1);
  while (count > 0) {
    let header: u32 = 0, byte: u32 = 0x80;
    for (let shift = 0; byte >= 0x80; shift += 7) {
      if (from >= end || shift > 28) return false;
      byte = load<u8>(from++);
      header |= (byte & 0x7f) << shift;
    }
    const isPacked = (header & 1) == 1, inRun = <u64> (header >> 1) * (isPacked ? 8 : 1);
    const passed = <u32> min<u64>(inRun, skip), length = <u32> min<u64>(inRun - passed, count);
    const size = (isPacked ? <u64> passed + length : 1) * width + 7 >> 3, stop = out + (length << 2);
    if (size > <u64> (end - from)) return false;
    let at = from;
    if (isPacked && length > 0) {
      at += (passed >> 3) * width;
      // The first group is unpacked whole, with the numbers that are passed over ahead of `out`.
      out -= (passed & 7) << 2;
    }
    if (!isPacked || width == 0) {
      for (const repeats = i32x4.splat(load<u32>(at) & mask); out < stop; out += 16) v128.store(out, repeats);
    } else if (width <= LANE_WIDTH) {
      for (; out < stop; at += width, out += 32) {
        const low = i32x4.mul(i8x16.swizzle(v128.load(at), lowPicks), lowFactors);
        const high = i32x4.mul(i8x16.swizzle(v128.load(at + (width >> 1)), highPicks), highFactors);
        v128.store(out, i32x4.shr_u(high, 32 - width), 16);
        v128.store(out, i32x4.shr_u(low, 32 - width));
      }
    } else {
      for (let bit: u64 = 0; out < stop; bit += width, out += 4) {
        store<u32>(out, <u32> (load<u64>(at + <usize> (bit >> 3)) >> (bit & 7)) & mask);
      }
    }
    from += <usize> size;
    out = stop;
    skip -= passed;
    count -= length;
  }
  return true;
}

function picksOf(firstBit: u32, width: u32): v128 {
  const bytes = i32x4.shr_u(i32x4.add(i32x4.mul(i32x4(0, 1, 2, 3), i32x4.splat(width)), i32x4.splat(firstBit)), 3);
  return i32x4.add(i32x4.mul(bytes, i32x4.splat(0x01010101)), i32x4.splat(0x03020100));
}

function factorsOf(bit: u32, width: u32): v128 {
  const top = <u32> 1 << 32 - width;
  return i32x4(top >> (bit & 7), top >> (bit + width & 7), top >> (bit + 2 * width & 7), top >> (bit + 3 * width & 7));
}

export function sum(numbers: usize, count: u32): u32 {
  const end = numbers + (count << 2);
  let sums = i32x4.splat(0);
  for (; numbers + 16 <= end; numbers += 16) sums = i32x4.add(sums, v128.load(numbers));
  let total = i32x4.extract_lane(sums, 0) + i32x4.extract_lane(sums, 1) + i32x4.extract_lane(sums, 2) +
    i32x4.extract_lane(sums, 3);
  for (; numbers < end; numbers += 4) total += load<u32>(numbers);
  return total;
}

/** Writes each index plus one, which is its code. It gives false unless all are below `size`. */
export function toCodes(indices: usize, count: u32, size: u32, codes: usize): bool {
  const end = indices + (count << 2);
  let greatest = i32x4.splat(0);
  for (; indices + 16 <= end; indices += 16, codes += 16) {
    const four = v128.load(indices);
    greatest = i32x4.max_u(greatest, four);
    v128.store(codes, i32x4.add(four, i32x4.splat(1)));
  }
  for (; indices < end; indices += 4, codes += 4) {
    greatest = i32x4.max_u(greatest, v128.load32_splat(indices));
    store<u32>(codes, load<u32>(indices) + 1);
  }
  return count == 0 || i32x4.all_true(i32x4.lt_u(greatest, i32x4.splat(size)));
}

/** Writes `first`, `first + 1` and so on. */
export function countFrom(first: u32, count: u32, out: usize): void {
  let four = i32x4.add(i32x4(0, 1, 2, 3), i32x4.splat(first));
  for (const end = out + (count << 2); out < end; out += 16) {
    v128.store(out, four);
    four = i32x4.add(four, i32x4.splat(4));
  }
}

/** Moves the first `present` codes to the rows whose level is 1, and gives the other rows the code 0. */
export function spread(codes: usize, present: u32, levels: usize, count: u32): void {
  for (let row = count << 2, from = codes + (present << 2); row > 0;) {
    row -= 4;
    const level = load<u32>(levels + row);
    from -= level << 2;
    store<u32>(codes + row, load<u32>(from) & -level);
  }
}

/** Writes a code for each of `count` bits from the bit `first` on: 1 for false and 2 for true. */
export function booleanCodes(bits: usize, first: u32, count: u32, codes: usize): void {
  for (const end = first + count; first < end; first++, codes += 4) store<u32>(codes, bitAt(bits, first) + 1);
}

/** How many bytes the next `count` values take, each behind its length, or -1 if they end too soon. */
export function measureTexts(start: usize, end: usize, count: u32): i32 {
  let from = start;
  for (; count > 0; count--) {
    const length = load<u32>(from);
    if (from + 4 > end || length > <u32> (end - from - 4)) return -1;
    from += 4 + length;
  }
  return <i32> (from - start);
}

/**
 * Copies `count` values, each of which follows its length, to `text` from `offset` on, and writes the offset at which
 * each ends. It gives -1 if they end too soon, 1 if one begins within a character of UTF-8, and else 0. The bytes
 * must be enough for the lengths.
 */
export function splitTexts(from: usize, end: usize, count: u32, text: usize, offset: u32, ends: usize): i32 {
  // `text` has no room for the lengths, so neither may a value take the bytes of those that follow it.
  let splits = 0, limit = <u64> end - (<u64> count << 2);
  for (const stop = ends + (count << 2); ends < stop; ends += 4) {
    const head = load<u64>(from), length = <u32> head;
    if (<u64> from + length > limit) return -1;
    from += 4;
    limit += 4;
    splits |= i32((<u32> (head >> 32) & 0xc0) == 0x80) & i32(length != 0);
    copyPadded(from, length, text + offset);
    from += length;
    store<u32>(ends, offset += length);
  }
  return splits;
}

/** Writes `words[row]` for each of the rows. */
export function gatherWords(words: usize, rows: usize, count: u32, out: usize): void {
  for (const end = rows + (count << 2); rows < end; rows += 4, out += 4) {
    store<u32>(out, load<u32>(words + (load<u32>(rows) << 2)));
  }
}

/** Writes `cells[row]` for each of the rows. */
export function gatherCells(cells: usize, rows: usize, count: u32, out: usize): void {
  for (const end = rows + (count << 2); rows < end; rows += 4, out += CELL_BYTES) {
    store<u64>(out, load<u64>(cells + (load<u32>(rows) << 3)));
  }
}

/** Points a cell at the value of each of the rows. Values take `width` bytes each, or else lie between `offsets`. */
export function pointCells(
  values: usize,
  width: u32,
  offsets: usize,
  rows: usize,
  count: u32,
  kind: u32,
  cells: usize,
): void {
  for (const end = rows + (count << 2); rows < end; rows += 4, cells += CELL_BYTES) {
    const row = load<u32>(rows);
    if (width > 0) store<u64>(cells, cellOf(values + row * width, width, kind));
    else {
      const bounds = load<u64>(offsets + (row << 2));
      store<u64>(cells, cellOf(values + <u32> bounds, <u32> (bounds >> 32) - <u32> bounds, kind));
    }
  }
}

/** Makes the cell of each of the rows null if the row's bit is 0. */
export function nullCells(validity: usize, rows: usize, count: u32, cells: usize): void {
  for (const end = rows + (count << 2); rows < end; rows += 4, cells += CELL_BYTES) {
    store<u64>(cells, select(load<u64>(cells), cellOf(validity, 0, NULL), bitAt(validity, load<u32>(rows))));
  }
}

function bitAt(bits: usize, index: u32): u32 {
  return <u32> load<u8>(bits + (index >> 3)) >> (index & 7) & 1;
}
