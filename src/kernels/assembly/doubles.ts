// Spells doubles as JavaScript does: with the fewest digits that read back as the same number.
import { CELL_BYTES, leave, NULL, NUMBER, setCell } from "./lib/cells";
import { POWERS_OF_FIVE } from "./lib/constants";
import { sixteenDigits, ZEROS } from "./lib/digits";
import { maskOf, MINUS, POINT, splat, ZERO } from "./lib/vectors";

/** The room that each number needs. */
const SLOT_BYTES: usize = 32;

/**
 * The number times `10 ** scale`, as the whole number with the most closing zeros that is nearer to it than to any
 * other double, and else as the nearest. The number is `mantissa / 2 ** (shift + scale)`. Its neighbours are from 1 to
 * 10 away at that scale, so at most one multiple of 10 is near enough. The arithmetic is exact, in 128 bits.
 */

function shortest(mantissa: u64, scale: u32, shift: u64, constants: usize): u64 {
  const power = load<u64>(constants + (scale << 3), POWERS_OF_FIVE), half: u64 = 0xffffffff;
  const middle = (mantissa >> 32) * (power & half) + (mantissa & half) * (power >> 32) +
    ((mantissa & half) * (power & half) >> 32);
  const high = (mantissa >> 32) * (power >> 32) + (middle >> 32), low = mantissa * power;
  const whole = high << 1 << 63 - shift | low >> shift;
  // In units of half the lowest bit, in which the way to either neighbour's midpoint is `power`.
  const fraction = (low & (<u64> 1 << shift) - 1) << 1;
  const upper = whole + (fraction + power >> shift + 1), lower = whole + (<i64> (fraction - power) >> <i64> shift + 1);
  const round = upper / 10 * 10, nearest = whole + <u64> (fraction + (whole & 1) > <u64> 1 << shift);
  return round > lower ? round : nearest;
}

/**
 * Spells the numbers from `index` on that have up to eight digits and seven places, and gives the index of the first other.
 * No two decimals of 15 digits have the same double, so one that gives back the number is its shortest.
 */
function spellShort(numbers: usize, rows: usize, index: u32, count: u32, text: usize, cells: usize): u32 {
  for (; index < count; index++) {
    const number = load<f64>(numbers + (load<u32>(rows + (index << 2)) << 3)), size = abs(number);
    const units = nearest(size * 1e7), whole = floor(size);
    if (units / 1e7 != size || size >= 1e8 || (size < 1e-6 && size != 0)) break;
    // Adding 2 ** 52 leaves a whole number in the low bits of a double.
    const halves = f64x2.add(f64x2(whole, units - whole * 1e7), f64x2.splat(4503599627370496.0));
    const digits = sixteenDigits(halves), significant = maskOf(digits, splat(0)) ^ 0xffff | 0x80;
    const slot = text + index * SLOT_BYTES + 1, first = slot + ctz(significant), start = first - <usize> (number < 0);
    // The first of the places is a zero, which becomes the point.
    v128.store(slot, v128.xor(digits, i64x2(ZEROS, ZEROS ^ <u64> (ZERO ^ POINT))));
    store<u8>(first - 1, MINUS);
    setCell(cells + index * CELL_BYTES, start, slot + 32 - clz(significant) - start, NUMBER);
  }
  return index;
}

/**
 * Sets a cell for `numbers[row]` of each of the `rows`, with its bytes in `slots`, which has 32 for each. The indexes of
 * numbers below a millionth or from 2 ** 53 on go to `rest`, and their number is the result. So do those of NaN, unless
 * `nanIsNull`.
 */
export function numberCells(
  numbers: usize,
  rows: usize,
  count: u32,
  nanIsNull: bool,
  constants: usize,
  slots: usize,
  cells: usize,
  rest: usize,
): u32 {
  let next = rest;
  for (let index: u32 = 0; (index = spellShort(numbers, rows, index, count, slots, cells)) < count; index++) {
    const text = slots + index * SLOT_BYTES, cell = cells + index * CELL_BYTES;
    const number = load<f64>(numbers + (load<u32>(rows + (index << 2)) << 3));
    const size = abs(number), minus = <usize> (number < 0);
    if (!(size < 9007199254740992.0) || size < 1e-6) {
      if (nanIsNull && number != number) setCell(cell, text, 0, NULL);
      else next = leave(index, next);
      continue;
    }
    let units = <u64> <i64> size, scale: u32 = 0;
    if (<f64> <i64> units != size) {
      const bits = reinterpret<u64>(size), halvings = 1075 - <u32> (bits >> 52);
      scale = (halvings * 78913 >> 18) + 1;
      units = shortest(bits & 0xfffffffffffff | 0x10000000000000, scale, halvings - scale, constants);
    }

    // These 24 digits have zeros ahead of them, so that there is room for a sign.
    const upper = units / 100000000, top = <u32> (upper / 100000000);
    const halves = i64x2(upper - <u64> top * 100000000, units - upper * 100000000);
    const digits = v128.or(sixteenDigits(halves), splat(ZERO));
    const significant = (maskOf(digits, splat(ZERO)) ^ 0xffff) << 8 | <u32> (top != 0) << 7;
    store<u64>(text, ZEROS | <u64> top << 56);
    v128.store(text, digits, 8);
    const point = text + 24 - scale, start = min(text + ctz(significant), point - 1) - minus;
    let end = point;
    if (scale) {
      const fraction = v128.load(point), more = load<u64>(point, 16);
      store<u8>(point, POINT);
      v128.store(point, fraction, 1);
      store<u64>(point, more, 17);
      end = text + 33 - clz(significant);
    }
    store<u8>(start + minus - 1, MINUS);
    setCell(cell, start, end - start, NUMBER);
  }
  return <u32> (next - rest >> 2);
}
