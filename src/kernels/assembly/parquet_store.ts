// Turns cells of JSON into the values that Parquet stores. Each kernel gives up at the first cell that is not ordinary.
import { CELL_BYTES, cellOf, JSON, kindIn, lengthIn, NULL, NUMBER, startIn, TEXT } from "./lib/cells";
import { POWERS_OF_TEN } from "./lib/constants";
import { SHORT, unitsOf } from "./lib/numbers";
import { firstBytes, maskOf, maskOfRange, MINUS, POINT, splat, ZERO } from "./lib/vectors";

/** The bits of what `readUnits` gives. */
const ARE_PLAIN = 1, HAS_FRACTION = 2, IS_RESPELT = 4, HAS_LONG = 8;

/**
 * Reads plain numbers as 64-bit `units` and a byte of `places` each, and writes cells that point at those. It gives 0 for
 * a cell of any other kind, and else 1, plus 2 if one has a point, 4 if a double may be spelt otherwise than one, and 8
 * if one has more than 15 digits, which only whole numbers may.
 */
export function readUnits(cells: usize, count: u32, units: usize, places: usize, out: usize): u32 {
  let found = ARE_PLAIN;
  for (
    const end = cells + count * CELL_BYTES;
    cells < end;
    cells += CELL_BYTES, units += 8, places++, out += CELL_BYTES
  ) {
    const cell = load<u64>(cells);
    if (kindIn(cell) != NUMBER) {
      if (isNull(cell)) {
        store<u64>(out, cellOf(units, 0, NULL));
        store<u8>(places, 0);
        continue;
      }
      if (kindIn(cell) == TEXT) return 0;
    }
    let start = startIn(cell), length = lengthIn(cell), bytes = v128.load(start), upper: u64 = 0;
    const minus = <u32> (<u32> i8x16.extract_lane_u(bytes, 0) == MINUS);
    if (length > SHORT) {
      if (length - minus > 19) return 0;
      for (start += minus, length -= minus; length > 16; length--) {
        const digit = <u32> load<u8>(start++) - ZERO;
        if (digit > 9) return 0;
        upper = 10 * upper + digit;
      }
      bytes = v128.load(start);
      if (!(maskOf(bytes, splat(POINT)) & firstBytes(length))) found |= length > SHORT ? HAS_LONG : 0;
      else if (lengthIn(cell) - minus > 16) return 0;
    }
    // The only JSON that has nothing but these bytes is a plain number. Its minus is read as a zero.
    const all = (<u32> 1 << length) - 1, points = maskOf(bytes, splat(POINT)) & all;
    if (~maskOfRange(bytes, MINUS, 13) & all) return 0;
    const pointAt = 31 - <i32> clz(points), scale = length - 1 - pointAt & ~(pointAt >> 31);
    const size = upper * 10_000_000_000_000_000 + unitsOf(i8x16.max_u(bytes, splat(ZERO)), length, pointAt);
    // Neither an integer nor its spelling has a negative zero.
    if (<i64> size < <i64> minus) return 0;
    if (points) {
      // A double has no closing zero, and below a millionth it has an exponent.
      const zeros = maskOf(bytes, splat(ZERO)),
        isTiny = <u32> (scale > 6) & <u32> ((zeros >> pointAt + 1 & 0x3f) == 0x3f);
      found |= HAS_FRACTION | IS_RESPELT * (zeros >> length - 1 & 1 | isTiny);
    }
    store<i64>(units, (size ^ -<i64> minus) + minus);
    store<u8>(places, scale);
    store<u64>(out, cellOf(units, 8, NUMBER));
  }
  return found;
}

/** Turns units of up to 15 digits into doubles, in place. */
export function toDoubles(units: usize, places: usize, count: u32, constants: usize): void {
  for (const end = places + count; places < end; places++, units += 8) {
    store<f64>(units, <f64> load<i64>(units) / load<f64>(constants + (<usize> load<u8>(places) << 3), POWERS_OF_TEN));
  }
}

/** Writes a bit for each cell, which is 1 for `true`, and makes the cells of `null` null. It gives false for other cells. */
export function readBooleans(cells: usize, count: u32, bits: usize, out: usize): bool {
  let byte: u32 = 0;
  for (let index: u32 = 0; index < count; index++, cells += CELL_BYTES, out += CELL_BYTES) {
    const cell = load<u64>(cells), isTrue = <u32> is(cell, TRUE), isPresent = isTrue | <u32> is(cell, FALSE);
    if (!isPresent && !isNull(cell)) return false;
    byte = select<u32>(byte, 0, index & 7) | isTrue << (index & 7);
    store<u8>(bits + (index >> 3), byte);
    store<u64>(out, cellOf(bits, 0, select(JSON, NULL, isPresent)));
  }
  return true;
}

/** The first four bytes of each word, and its length. No other JSON begins as they do. */
const TRUE: u64 = 0x4_65757274, FALSE: u64 = 0x5_736c6166, NULL_WORD: u64 = 0x4_6c6c756e;

function is(cell: u64, word: u64): bool {
  return (<u64> load<u32>(startIn(cell)) | cell & 0xffffffff00000000) == (word | cellOf(0, 0, JSON));
}

function isNull(cell: u64): bool {
  return kindIn(cell) == NULL || is(cell, NULL_WORD);
}
