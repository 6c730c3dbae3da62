// Spells the integers that Parquet stores as numbers and times. Each kernel takes cells of stored values and points them
// at their text instead. It leaves null cells as they are, writes the indexes of rare ones to `rest`, and gives their number.
import { CELL_BYTES, cellOf, kindIn, leave, lengthIn, NULL, NUMBER, startIn, TEXT } from "./lib/cells";
import { eightDigits, ZEROS } from "./lib/digits";
import { MINUS, POINT } from "./lib/vectors";

/** The one integer whose size has no positive form. It stands for all that don't fit 64 bits. */
const RARE = i64.MIN_VALUE;

/** Spells integers of 4 or 8 bytes, or big-endian ones of any length, with `scale` places, up to 18. Each takes up to 22 bytes. */
export function spellDecimals(
  cells: usize,
  count: u32,
  isSigned: bool,
  isBigEndian: bool,
  scale: u32,
  text: usize,
  rest: usize,
): u32 {
  let next = rest, one: u64 = 1;
  for (let place: u32 = 0; place < scale; place++) one *= 10;
  for (let index: u32 = 0; index < count; index++, cells += CELL_BYTES) {
    const cell = load<u64>(cells);
    if (kindIn(cell) == NULL) continue;
    const units = isBigEndian ? bigEndian(startIn(cell), lengthIn(cell)) : littleEndian(cell, isSigned);
    if (units == RARE) {
      next = leave(index, next);
      continue;
    }
    const start = text, size = <u64> abs(units);
    store<u8>(text, MINUS);
    text += <usize> (units < 0);
    if (scale == 0) text = writeDigits(size, 1, text);
    else {
      const whole = size / one;
      text = writeDigits(whole, 1, text);
      store<u8>(text, POINT);
      text = writeDigits(size - whole * one, scale, text + 1);
    }
    store<u64>(cells, cellOf(start, text - start, NUMBER));
  }
  return <u32> (next - rest >> 2);
}

/** Writes integers, or with `areFloats` doubles, as doubles. It writes NaN for null, and where a double may not do. */
export function readDoubles(cells: usize, count: u32, areFloats: bool, isSigned: bool, out: usize): void {
  const limit: f64 = areFloats ? Infinity : 9007199254740992.0;
  for (const end = cells + count * CELL_BYTES; cells < end; cells += CELL_BYTES, out += 8) {
    const cell = load<u64>(cells), number = areFloats ? load<f64>(startIn(cell)) : <f64> littleEndian(cell, isSigned);
    const isNumber = i32(abs(number) < limit) & i32(kindIn(cell) != NULL);
    store<u64>(out, select(reinterpret<u64>(number), reinterpret<u64>(NaN), isNumber));
  }
}

function littleEndian(cell: u64, isSigned: bool): i64 {
  const word = load<i64>(startIn(cell));
  if (lengthIn(cell) == 4) return isSigned ? <i64> <i32> word : <i64> <u32> word;
  return isSigned || word >= 0 ? word : RARE;
}

function bigEndian(start: usize, length: u32): i64 {
  if (length - 1 >= 16) return RARE;
  // Reversed, with the sign in all the bytes that it lacks.
  const picks = i8x16.sub(i8x16.splat(<i8> (length - 1)), i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  const wide = i8x16.swizzle(v128.load(start), i8x16.max_s(picks, i8x16.splat(0))), sign = <i64> load<i8>(start) >> 63;
  const extended = v128.bitselect(i64x2.splat(sign), wide, i8x16.lt_s(picks, i8x16.splat(0)));
  const low = i64x2.extract_lane(extended, 0);
  return i64x2.extract_lane(extended, 1) == low >> 63 ? low : RARE;
}

/** Writes a number with zeros ahead of it up to `least` digits, and gives where it ends. */
function writeDigits(number: u64, least: i32, to: usize): usize {
  if (number < 100_000_000 && least <= 8) return writeFirst(<u32> number, least, to);
  let upper = number / 100_000_000;
  const last = eightDigits(<u32> (number - upper * 100_000_000));
  if (upper < 100_000_000 && least <= 16) to = writeFirst(<u32> upper, max(least - 8, 1), to);
  else {
    const top = upper / 100_000_000;
    to = writeFirst(<u32> top, max(least - 16, 1), to);
    store<u64>(to, eightDigits(<u32> (upper - top * 100_000_000)) | ZEROS);
    to += 8;
  }
  store<u64>(to, last | ZEROS);
  return to + 8;
}

function writeFirst(number: u32, least: i32, to: usize): usize {
  const digits = eightDigits(number), zeros = min<i32>(<i32> ctz(digits) >> 3, 8 - least);
  store<u64>(to, (digits | ZEROS) >> <u64> (zeros << 3));
  return to + 8 - zeros;
}

const SECONDS_PER_DAY: u64 = 86_400;
/** The days from the start of the year 0 to 1970, and to 10000. */
const DAYS_TO_1970: i64 = 719_528, DAYS_TO_10000: u64 = 3_652_425;

/** Spells days since 1970 as `2026-03-04`, in the years 0 to 9999. Each takes 10 bytes. */
export function spellDates(cells: usize, count: u32, text: usize, rest: usize): u32 {
  let next = rest;
  for (let index: u32 = 0; index < count; index++, cells += CELL_BYTES) {
    const cell = load<u64>(cells), day = <u64> (<i64> load<i32>(startIn(cell)) + DAYS_TO_1970);
    if (kindIn(cell) == NULL) continue;
    if (day >= DAYS_TO_10000) next = leave(index, next);
    else {
      writeDate(<u32> day, text);
      store<u64>(cells, cellOf(text, 10, TEXT));
      text += 10;
    }
  }
  return <u32> (next - rest >> 2);
}

/** Spells ticks since 1970 as ISO 8601 with 0, 3, 6 or 9 places, in the years 0 to 9999. Each takes up to 30 bytes. */
export function spellTimestamps(cells: usize, count: u32, perSecond: u32, isUtc: bool, text: usize, rest: usize): u32 {
  const nanosEach = 1_000_000_000 / perSecond;
  let next = rest;
  for (let index: u32 = 0; index < count; index++, cells += CELL_BYTES) {
    const cell = load<u64>(cells);
    if (kindIn(cell) == NULL) continue;
    const ticks = littleEndian(cell, true), whole = ticks / <i64> perSecond, over = ticks - whole * <i64> perSecond;
    const second = <u64> (whole + (over >> 63) + DAYS_TO_1970 * <i64> SECONDS_PER_DAY), day = second / SECONDS_PER_DAY;
    // The greatest numbers of either sign stand for infinity.
    if (day >= DAYS_TO_10000 || <u64> abs(ticks) >= <u64> i64.MAX_VALUE) {
      next = leave(index, next);
      continue;
    }
    const ofDay = <u32> (second - day * SECONDS_PER_DAY), minutes = ofDay / 60, hours = minutes / 60;
    writeDate(<u32> day, text);
    const clock = twoDigitsEach(
      <u64> hours | <u64> (minutes - 60 * hours) << 24 | <u64> (ofDay - 60 * minutes) << 48,
      0x000f00000f00000f,
    );
    store<u64>(text, clock | 0x30303a30303a3030, 11);
    let length: u32 = 19;
    if (over != 0) {
      const nanos = <u32> (over + (over >> 63 & <i64> perSecond)) * nanosEach, first = nanos / 100_000_000;
      const others = eightDigits(nanos - first * 100_000_000);
      store<u16>(text, POINT | (0x30 + first) << 8, 19);
      store<u64>(text, others | ZEROS, 21);
      length = 23 + 3 * (<u32> (others >> 16 != 0) + <u32> (others >> 40 != 0));
    }
    store<u8>(text + length, 0x5a);
    store<u64>(cells, cellOf(text, length += <u32> isUtc, TEXT));
    text += length;
  }
  return <u32> (next - rest >> 2);
}

/** Writes a day since the start of the year 0, and a `T` behind it. Years are counted from March, so a leap day ends one. */
function writeDate(day: u32, to: usize): void {
  // One era of 400 years is added, since the year 0 has two months before its March.
  const quarters = 4 * (day + 146_097 - 60) + 3, century = quarters / 146_097;
  const inCentury = quarters - century * 146_097 | 3, years = inCentury / 1461, inYear = inCentury - years * 1461 >> 2;
  const fromMarch = (5 * inYear + 2) / 153,
    ofMonth = inYear - (153 * fromMarch + 2) / 5 + 1,
    isNext = <u32> (fromMarch >= 10);
  const year = 100 * century + years + isNext - 400, hundreds = year / 100, month = fromMarch + 3 - 12 * isNext;
  const pairs = twoDigitsEach(
    <u64> hundreds | <u64> (year - 100 * hundreds) << 16 | <u64> month << 32 | <u64> ofMonth << 48,
    0x000f000f000f000f,
  );
  store<u32>(to, <u32> (pairs >> 48) | 0x543030, 8);
  store<u64>(to, pairs & 0xffffffff | (pairs & 0xffff00000000) << 8 | 0x2d30302d30303030);
}

/** Turns each number below 100, which lies at the place of a byte of `places`, into its two digits. */
function twoDigitsEach(numbers: u64, places: u64): u64 {
  const tens = numbers * 103 >> 10 & places;
  return tens | numbers - tens * 10 << 8;
}
