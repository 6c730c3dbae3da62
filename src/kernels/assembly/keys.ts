// Makes keys from the cells of columns, and takes them apart again. src/data/key.ts says what a key is. Key `i` of a list
// spans the offsets `bounds[i]` to `bounds[i + 1]` of its bytes.
import { CELL_BYTES, cellOf, JSON, kindIn, lengthIn, NULL, NUMBER, startIn, TEXT } from "./lib/cells";
import { hashBytes } from "./lib/hash";
import { SHORT, unitsOf } from "./lib/numbers";
import { copyPadded, firstBytes, maskOfRange, MINUS, ZERO } from "./lib/vectors";

const KEY_END: u32 = 0xff, FALSE_KEY: u32 = 0xfc;

/** The bytes in all the cells. */
export function measure(cells: usize, count: u32): f64 {
  let total: u64 = 0;
  for (let i: u32 = 0; i < count; i++) total += lengthIn(load<u64>(cells + i * CELL_BYTES));
  return <f64> total;
}

/** A bit for each kind that is among the cells. */
export function kindsIn(cells: usize, count: u32): u32 {
  let kinds: u32 = 0;
  for (let i: u32 = 0; i < count; i++) kinds |= 1 << kindIn(load<u64>(cells + i * CELL_BYTES));
  return kinds;
}

/** Makes each row's key of a cell from each of the addresses at `columns`. A cell takes up to one byte more than it has. */
export function join(columns: usize, columnCount: u32, count: u32, bytes: usize, bounds: usize): void {
  const last = columns + (columnCount << 2);
  let to = bytes;
  store<u32>(bounds, 0);
  for (let i: u32 = 0; i < count; i++) {
    for (let column = columns; column < last; column += 4) {
      const cell = load<u64>(load<u32>(column) + i * CELL_BYTES), kind = kindIn(cell);
      copyPadded(startIn(cell), lengthIn(cell), to);
      to += lengthIn(cell);
      store<u8>(to, KEY_END - <u32> (kind == NULL));
      to += <u32> (kind <= NUMBER);
    }
    store<u32>(bounds + (i << 2), to - bytes, 4);
  }
}

/** A pass of its own, since reading a vector that was only just written in parts stalls the processor. */
export function hash(bytes: usize, bounds: usize, count: u32, hashes: usize): void {
  for (let i: u32 = 0; i < count; i++) {
    const span = load<u64>(bounds + (i << 2)), start = <u32> span;
    store<u32>(hashes + (i << 2), hashBytes(bytes + start, <u32> (span >> 32) - start));
  }
}

/** Whether the bytes are digits, perhaps behind a minus, with no needless zero. */

function isInteger(start: usize, length: u32): bool {
  const lead = <u32> load<u8>(start);
  if (lead > ZERO + 9) return false;
  const first = start + <u32> (lead == MINUS), end = start + length;
  let at = first, others = ~maskOfRange(v128.load(at), ZERO, 10) & firstBytes(end - at);
  while (!others && (at += 16) < end) others = ~maskOfRange(v128.load(at), ZERO, 10) & firstBytes(end - at);
  return !others && first < end && (<u32> load<u8>(first) != ZERO || length == 1);
}

/** Lists the cells that `split` would not give back from their keys, and gives how many there are. */
export function findUnspelt(cells: usize, count: u32, list: usize): u32 {
  let found: u32 = 0;
  for (let i: u32 = 0; i < count; i++) {
    const cell = load<u64>(cells + i * CELL_BYTES), kind = kindIn(cell);
    if (kind == TEXT + <u32> isInteger(startIn(cell), lengthIn(cell))) continue;
    store<u32>(list + (found++ << 2), i);
  }
  return found;
}

/** Reads cells that are null, which gives NaN, or integers of up to 15 digits. It gives the index of the first other. */
export function readIntegers(cells: usize, count: u32, numbers: usize): u32 {
  for (let i: u32 = 0; i < count; i++, cells += CELL_BYTES, numbers += 8) {
    const cell = load<u64>(cells);
    if (kindIn(cell) == NULL) {
      store<f64>(numbers, NaN);
      continue;
    }
    // A number is spelt as in JSON, so one with only digits has no needless zero. Minus zero is no plain integer.
    const minus = <u32> (<u32> load<u8>(startIn(cell)) == MINUS), length = lengthIn(cell) - minus;
    const bytes = v128.load(startIn(cell) + minus), units = <i64> unitsOf(bytes, length, -1);
    if (kindIn(cell) != NUMBER || ctz(~maskOfRange(bytes, ZERO, 10) | 1 << SHORT) < length || units < <i64> minus) {
      return i;
    }
    store<f64>(numbers, <f64> ((units ^ -<i64> minus) + <i64> minus));
  }
  return count;
}

/** Where the `KEY_END` of the part at `at` is. That of a null or a boolean is the part's one byte. */

function endOfPart(at: usize): usize {
  let ends: u32;
  for (; !(ends = maskOfRange(v128.load(at), FALSE_KEY, 4)); at += 16);
  return at + ctz(ends);
}

/** Gives a cell for one part of the keys at `rows`: a number for what is spelt as an integer, and else text. */
export function split(bytes: usize, bounds: usize, rows: usize, count: u32, part: u32, cells: usize): void {
  for (let i: u32 = 0; i < count; i++) {
    let start = bytes + load<u32>(bounds + (load<u32>(rows + (i << 2)) << 2));
    for (let skipped: u32 = 0; skipped < part; skipped++) start = endOfPart(start) + 1;
    const length = <u32> (endOfPart(start) - start);
    store<u64>(cells + i * CELL_BYTES, cellOf(start, length, TEXT + <u32> isInteger(start, length)));
  }
}

/** Lists the key cells that may be blank, and gives how many there are. Others begin with a visible ASCII character. */
export function findBlanks(cells: usize, count: u32, list: usize): u32 {
  let found: u32 = 0;
  for (let i: u32 = 0; i < count; i++) {
    const cell = load<u64>(cells + i * CELL_BYTES);
    if (kindIn(cell) == JSON || !lengthIn(cell) || load<i8>(startIn(cell)) <= 0x20) {
      store<u32>(list + (found++ << 2), i);
    }
  }
  return found;
}
