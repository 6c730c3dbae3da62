// Arithmetic and conditions for some rows of a batch. All arrays but `rows` and `cells` are by row.
// A number that is NaN is null if it has the bits `NULL_BITS`, and is otherwise left to TypeScript.
import { CELL_BYTES, JSON, kindIn, leave, lengthIn, NULL, startIn, TEXT } from "./lib/cells";
import { areSame } from "./lib/vectors";

/** A truth is 0, 1 or this. */
const UNKNOWN: u32 = 2;
const NULL_BITS: u64 = 0x7ff8000000000001, MAX_SAFE: f64 = 9007199254740991;

function isNull(number: f64): bool {
  return reinterpret<u64>(number) == NULL_BITS;
}

function isUnknown(number: f64): bool {
  return number != number && !isNull(number);
}

/** Copies the numbers of a column. The rows that have NaN go to `rest`, and their number is the result. */
export function loadNumbers(from: usize, rows: usize, count: u32, to: usize, rest: usize): u32 {
  let next = rest;
  for (const end = rows + (count << 2); rows < end; rows += 4) {
    const row = load<u32>(rows), number = load<f64>(from + (row << 3));
    store<f64>(to + (row << 3), number);
    if (number != number) next = leave(row, next);
  }
  return <u32> (next - rest >> 2);
}

/** Makes the number of each row null if its cell is, and else unknown. `cells` may be 0. */
export function settleNaNs(cells: usize, rows: usize, count: u32, numbers: usize): void {
  for (let index: u32 = 0; index < count; index++) {
    const isValue = cells == 0 || kindIn(load<u64>(cells + index * CELL_BYTES)) != NULL;
    store<u64>(numbers + (load<u32>(rows + (index << 2)) << 3), NULL_BITS - <u64> isValue);
  }
}

/**
 * `operator` is the code of `+`, `-`, `*` or `/`. An operand's step is 8, or 0 for a constant. The rows that doubles
 * can't settle go to `rest`, and their number is the result.
 */
export function calculate(
  operator: u32,
  a: usize,
  aStep: u32,
  b: usize,
  bStep: u32,
  rows: usize,
  count: u32,
  results: usize,
  rest: usize,
): u32 {
  let next = rest;
  for (const end = rows + (count << 2); rows < end; rows += 4) {
    const row = load<u32>(rows), x = load<f64>(a + row * aStep), y = load<f64>(b + row * bStep);
    let result = operator == 0x2a ? x * y : operator == 0x2b ? x + y : operator == 0x2d ? x - y : x / y;
    if (!(abs(result) <= MAX_SAFE && abs(x) <= MAX_SAFE && abs(y) <= MAX_SAFE)) {
      const givesNull = (isNull(x) || isNull(y)) && !isUnknown(x) && !isUnknown(y);
      result = reinterpret<f64>(NULL_BITS - <u64> !givesNull);
      if (!givesNull) next = leave(row, next);
    }
    store<f64>(results + (row << 3), result);
  }
  return <u32> (next - rest >> 2);
}

/** The bits of `holds` say whether the condition does if `a` is less (1), equal (2) or greater (4), or both null (8). */
export function compare(
  holds: u32,
  a: usize,
  aStep: u32,
  b: usize,
  bStep: u32,
  rows: usize,
  count: u32,
  truths: usize,
): void {
  for (const end = rows + (count << 2); rows < end; rows += 4) {
    const row = load<u32>(rows), x = load<f64>(a + row * aStep), y = load<f64>(b + row * bStep);
    let truth = holds >> <u32> (x >= y) + <u32> (x > y) & 1;
    if (x != x || y != y) truth = isUnknown(x) || isUnknown(y) ? UNKNOWN : <u32> (isNull(x) && isNull(y)) & holds >> 3;
    store<u8>(truths + row, truth);
  }
}

/** Whether each row's cell, in stored form, is one of the texts in the cells at `words`. A number may equal a text. */
export function isAmong(cells: usize, rows: usize, count: u32, words: usize, wordCount: u32, truths: usize): void {
  const wordsEnd = words + wordCount * CELL_BYTES;
  for (const end = rows + (count << 2); rows < end; rows += 4, cells += CELL_BYTES) {
    const cell = load<u64>(cells);
    let truth = kindIn(cell) > TEXT ? UNKNOWN : 0;
    for (let at = words; at < wordsEnd; at += CELL_BYTES) {
      // Lengths agree as good as at random, so that takes no branch.
      const word = load<u64>(at), isAlike = <u32> (cell >> 32 == word >> 32);
      truth |= isAlike &
        <u32> areSame(startIn(cell), startIn(word), lengthIn(word) > 16 && !isAlike ? 0 : lengthIn(word));
    }
    store<u8>(truths + load<u32>(rows), truth);
  }
}

/** Whether each row's cell, in stored form, is null. */
export function areNull(cells: usize, rows: usize, count: u32, truths: usize): void {
  for (const end = rows + (count << 2); rows < end; rows += 4, cells += CELL_BYTES) {
    const kind = kindIn(load<u64>(cells));
    store<u8>(truths + load<u32>(rows), <u32> (kind == NULL) | <u32> (kind == JSON) * UNKNOWN);
  }
}

/** Replaces each truth by the one that the byte at its place in `mapping` names. */
export function mapTruths(mapping: u32, rows: usize, count: u32, truths: usize): void {
  for (const end = rows + (count << 2); rows < end; rows += 4) {
    const at = truths + load<u32>(rows);
    store<u8>(at, mapping >> (<u32> load<u8>(at) << 3));
  }
}

/** Writes the rows that have this truth to `selected`, and gives their number. */
export function selectRows(truth: u32, rows: usize, count: u32, truths: usize, selected: usize): u32 {
  let next = selected;
  for (const end = rows + (count << 2); rows < end; rows += 4) {
    const row = load<u32>(rows);
    store<u32>(next, row);
    next += <usize> (<u32> load<u8>(truths + row) == truth) << 2;
  }
  return <u32> (next - selected >> 2);
}
