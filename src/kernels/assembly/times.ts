// Reads times as programs write them. Other spellings are left to src/data/time.
import { CELL_BYTES, kindIn, lengthIn, startIn, TEXT } from "./lib/cells";

const DASH: u32 = 0x2d, PLUS: u32 = 0x2b, POINT: u32 = 0x2e, COLON: u32 = 0x3a, SPACE: u32 = 0x20;
const T: u32 = 0x54, Z: u32 = 0x5a, ZERO: u32 = 0x30;
/** From the first of March of the year -400 to 1970. */
const DAYS_BEFORE_1970: i32 = 865_565;

/** Far above 99 where they are not two digits, so that no sum with it passes for a valid part of a time. */
function twoDigits(at: usize): u32 {
  const tens = <u32> load<u8>(at) - ZERO, ones = <u32> load<u8>(at, 1) - ZERO;
  return select<u32>(100_000, 10 * tens + ones, max(tens, ones) > 9);
}

function daysInMonth(year: u32, month: u32): u32 {
  const isLeap = (year & select<u32>(3, 15, year % 25)) == 0;
  return select<u32>(28 + <u32> isLeap, 30 + (month + (month >> 3) & 1), month == 2);
}

function dayNumber(year: u32, month: u32, day: u32): i32 {
  const years = year + 400 - <u32> (month < 3), months = select<u32>(month + 9, month - 3, month < 3);
  return 365 * years + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day - 1 - DAYS_BEFORE_1970;
}

function instantOf(at: usize, length: u32): f64 {
  if (length < 10 || load<u8>(at, 4) != DASH || load<u8>(at, 7) != DASH) return NaN;
  const year = 100 * twoDigits(at) + twoDigits(at + 2), month = twoDigits(at + 5), day = twoDigits(at + 8);
  if (year > 9999 || month - 1 > 11 || day - 1 >= daysInMonth(year, month)) return NaN;
  let seconds = 86_400 * <f64> dayNumber(year, month, day), nanos: u32 = 0;
  if (length == 10) return 1000 * seconds;

  const between = <u32> load<u8>(at, 10), end = at + length;
  if (length < 19 || (between != T && between != SPACE)) return NaN;
  const hour = twoDigits(at + 11), minute = twoDigits(at + 14), second = twoDigits(at + 17);
  if (load<u8>(at, 13) != COLON || load<u8>(at, 16) != COLON || hour > 23 || max(minute, second) > 59) return NaN;
  seconds += <f64> (3600 * hour + 60 * minute + second);
  if ((at += 19) < end && load<u8>(at) == POINT) {
    for (let weight: u32 = 100_000_000; ++at < end && <u32> load<u8>(at) - ZERO < 10; weight /= 10) {
      nanos += weight * (<u32> load<u8>(at) - ZERO);
    }
  }
  const sign = <u32> load<u8>(at);
  if (end - at == 6 && (sign == PLUS || sign == DASH) && load<u8>(at, 3) == COLON) {
    const hours = twoDigits(at + 1), minutes = twoDigits(at + 4);
    if (hours > 23 || minutes > 59) return NaN;
    seconds += select<f64>(60, -60, sign == DASH) * <f64> (60 * hours + minutes);
  } else if (at + <usize> (at < end && sign == Z) != end) return NaN;
  return 1000 * seconds + <f64> nanos / 1e6;
}

/** Sets the milliseconds since 1970 of each text that is a day or a time of ISO 8601, and NaN for any other cell. */
export function readInstants(cells: usize, count: u32, out: usize): void {
  for (let i: u32 = 0; i < count; i++) {
    const cell = load<u64>(cells + i * CELL_BYTES);
    store<f64>(out + (i << 3), kindIn(cell) == TEXT ? instantOf(startIn(cell), lengthIn(cell)) : NaN);
  }
}
