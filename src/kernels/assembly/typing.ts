// Reads cells of text as other types. Each kernel writes the indexes of the cells that it can't settle to `rest`, and
// gives their number. Null cells stay null. Without `hasPoints`, a point is no decimal mark.
import { CELL_BYTES, cellLength, cellStart, JSON, leave, lengthIn, NULL, NUMBER, setCell, startIn } from "./lib/cells";
import { FALSE_KEY, FALSE_WORD, TRUE_KEY, TRUE_WORD } from "./lib/constants";
import { isOwnKey, isPlain, SHORT, shortNumber } from "./lib/numbers";
import { areSame, maskOf, maskOfRange, MINUS, POINT, splat, ZERO } from "./lib/vectors";

/** Sets `numbers[row]` for the cell of each of the `rows`, or to NaN if it is empty. `point` is the decimal mark. */
export function readNumbers(
  cells: usize,
  rows: usize,
  count: u32,
  point: u32,
  constants: usize,
  numbers: usize,
  rest: usize,
): u32 {
  let next = rest;
  for (let index: u32 = 0; index < count; index++, cells += CELL_BYTES, rows += 4) {
    const cell = load<u64>(cells),
      length = lengthIn(cell),
      number = shortNumber(startIn(cell), length, point, constants);
    store<f64>(numbers + (load<u32>(rows) << 3), number);
    if (number != number && length != 0) next = leave(index, next);
  }
  return <u32> (next - rest >> 2);
}

/** The mask of the point in a plain number with up to 15 digits before it and 30 bytes in all, or -1 for other text. */
function pointsOfPlain(start: usize, size: u32, hasPoints: bool): i32 {
  const bytes = v128.load(start);
  let digits = maskOfRange(bytes, ZERO, 10), points = maskOf(bytes, splat(POINT)) & -<u32> hasPoints;
  if (size > SHORT) {
    if (!points || size > 30) return -1;
    digits |= maskOfRange(v128.load(start, 16), ZERO, 10) << 16;
  }
  const all = (<u32> 1 << size) - 1;
  return points & all | <u32> isPlain(digits & all, points & all, size, i8x16.extract_lane_u(bytes, 0)) - 1;
}

/** Makes empty cells null, and plain numbers `NUMBER`. */
export function asNumbers(cells: usize, count: u32, hasPoints: bool, rest: usize): u32 {
  let next = rest;
  for (let index: u32 = 0; index < count; index++, cells += CELL_BYTES) {
    const cell = load<u64>(cells), start = startIn(cell), length = lengthIn(cell);
    const minus = <u32> (<u32> load<u8>(start) == MINUS), filled = -<i32> (length != 0);
    setCell(cells, start, length, NUMBER & filled);
    if ((pointsOfPlain(start + minus, length - minus, hasPoints) & filled) < 0) next = leave(index, next);
  }
  return <u32> (next - rest >> 2);
}

/** Makes empty cells null, and short plain numbers `NUMBER` if they are spelt as JavaScript would. */
export function asNumberKeys(cells: usize, count: u32, hasPoints: bool, rest: usize): u32 {
  let next = rest;
  for (let index: u32 = 0; index < count; index++, cells += CELL_BYTES) {
    const start = cellStart(cells), length = cellLength(cells);
    setCell(cells, start, length, length ? NUMBER : NULL);
    if (!isOwnKey(start, length, hasPoints) && length != 0) next = leave(index, next);
  }
  return <u32> (next - rest >> 2);
}

/** Makes empty cells null, and `true` and `false` in any case `JSON`: as they are, in lower case, or as keys. */
export function asBooleans(cells: usize, count: u32, isJson: bool, isKey: bool, constants: usize, rest: usize): u32 {
  let next = rest;
  for (let index: u32 = 0; index < count; index++, cells += CELL_BYTES) {
    const start = cellStart(cells), length = cellLength(cells), isFalse = length - 4;
    const word = (load<u64>(start) | 0x2020202020) << <u64> (64 - 8 * length);
    if (length == 0) setCell(cells, start, 0, NULL);
    else if (isFalse > 1 || word != (0x6575727400000000 ^ (0x6575727400000000 ^ 0x65736c6166000000) * <u64> isFalse)) {
      next = leave(index, next);
    } else if (isKey) setCell(cells, constants + TRUE_KEY + isFalse * (FALSE_KEY - TRUE_KEY), 1, JSON);
    else setCell(cells, isJson ? constants + TRUE_WORD + isFalse * (FALSE_WORD - TRUE_WORD) : start, length, JSON);
  }
  return <u32> (next - rest >> 2);
}

/** Leaves the cells that are not empty and don't begin as a date of ISO 8601 does. */
export function otherThanIso(cells: usize, count: u32, rest: usize): u32 {
  let next = rest;
  for (let index: u32 = 0; index < count; index++, cells += CELL_BYTES) {
    const length = cellLength(cells), bytes = v128.load(cellStart(cells));
    const fits = maskOf(bytes, splat(MINUS)) & 0x90 | maskOfRange(bytes, ZERO, 10) & 0x20;
    if (length != 0 && (length < 10 || fits != 0xb0)) next = leave(index, next);
  }
  return <u32> (next - rest >> 2);
}

/** Leaves the cells of up to 24 bytes in which a point or a comma stands between a digit and more, as in `1.234`. */
export function withDigitGroup(cells: usize, count: u32, rest: usize): u32 {
  let next = rest;
  for (let index: u32 = 0; index < count; index++, cells += CELL_BYTES) {
    const length = cellLength(cells), a = v128.load(cellStart(cells)), b = v128.load(cellStart(cells), 16);
    const digits = (maskOfRange(a, ZERO, 10) | maskOfRange(b, ZERO, 10) << 16) & (<u32> 1 << length) - 1;
    // A comma differs from a point in one bit.
    const marks = maskOf(v128.or(a, splat(2)), splat(POINT)) | maskOf(v128.or(b, splat(2)), splat(POINT)) << 16;
    if (marks & digits << 1 & digits >> 1 & digits >> 3 && length <= 24) next = leave(index, next);
  }
  return <u32> (next - rest >> 2);
}

/** Leaves the cells that are not empty. */
export function filled(cells: usize, count: u32, rest: usize): u32 {
  let next = rest;
  for (let index: u32 = 0; index < count; index++, cells += CELL_BYTES) {
    if (cellLength(cells) != 0) next = leave(index, next);
  }
  return <u32> (next - rest >> 2);
}

/** Makes the cells null that have exactly this text. It leaves none. */
export function nullWhere(cells: usize, count: u32, text: usize, length: u32): void {
  for (const end = cells + count * CELL_BYTES; cells < end; cells += CELL_BYTES) {
    if (cellLength(cells) == length && areSame(cellStart(cells), text, length)) setCell(cells, text, 0, NULL);
  }
}

/**
 * Counts plain numbers from the cell at `index` on, and gives the index of the first that is something else and
 * not empty. `counts` are four words: whole numbers, fractions, those such as `1.234`, and the zeros among all.
 */
export function countPlain(cells: usize, index: u32, count: u32, counts: usize): u32 {
  let whole = 0, fractions = 0, ambiguous = 0, zeros = 0;
  for (; index < count; index++) {
    const start = cellStart(cells + index * CELL_BYTES), length = cellLength(cells + index * CELL_BYTES);
    if (length == 0) continue;
    const from = start + <usize> (<u32> load<u8>(start) == MINUS), size = <u32> (start + length - from);
    const points = pointsOfPlain(from, size, true), first = <u32> load<u8>(from);
    if (points < 0) break;
    const nonzero = maskOfRange(v128.load(from), ZERO + 1, 9) | maskOfRange(v128.load(from, 16), ZERO + 1, 9) << 16;
    if (!(nonzero & (<u32> 1 << size) - 1)) zeros++;
    if (!points) whole++;
    else if (size - ctz(points) == 4 && size <= 7 && first != ZERO) ambiguous++;
    else fractions++;
  }
  v128.store(counts, i32x4(whole, fractions, ambiguous, zeros));
  return index;
}
