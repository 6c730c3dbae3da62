import { DOUBLE_DIGITS } from "../core/number.ts";
import { hitBits } from "./words.ts";

const POWERS_OF_TEN = Float64Array.from({ length: DOUBLE_DIGITS + 1 }, (_, power) => Number(`1e${power}`));

/**
 * The value of a JSON number with no exponent and few enough digits that one division rounds it correctly.
 * Anything else gives NaN, and is left to the general parser.
 */
export function shortNumber(bytes: Uint8Array, start: number, end: number): number {
  const isNegative = bytes[start] === 0x2d;
  const first = isNegative ? start + 1 : start;
  if (end - first > DOUBLE_DIGITS) return NaN;
  let units = 0, point = end;
  for (let at = first; at < end; at++) {
    const digit = bytes[at] - 0x30;
    if (digit >>> 0 <= 9) units = units * 10 + digit;
    else if (digit === -2 && point === end) point = at;
    else return NaN;
  }
  if (point <= first || point === end - 1 || (bytes[first] === 0x30 && point > first + 1)) return NaN;
  if (point < end) units /= POWERS_OF_TEN[end - point - 1];
  return isNegative ? -units : units;
}

/** True only for a JSON number of up to 15 characters with no exponent. It takes no branch per digit. */
export function isShortNumber(view: DataView, start: number, end: number): boolean {
  const first = view.getUint8(start) === 0x2d ? start + 1 : start, length = end - first;
  if (length <= 0 || length > DOUBLE_DIGITS) return false;
  const opening = view.getInt32(first, true);
  let others = hitBits(nonDigits(opening), nonDigits(view.getInt32(first + 4, true)));
  if (length > 8) {
    others |= hitBits(nonDigits(view.getInt32(first + 8, true)), nonDigits(view.getInt32(first + 12, true))) << 8;
  }
  others &= (1 << length) - 1;
  const point = others === 0 ? length : 31 - Math.clz32(others);
  if (
    others !== 0 &&
    (others !== 1 << point || point === 0 || point === length - 1 || view.getUint8(first + point) !== 0x2e)
  ) {
    return false;
  }
  return (opening & 0xff) !== 0x30 || point === 1;
}

function nonDigits(word: number): number {
  return (((word ^ 0x30303030) & 0x7f7f7f7f) + 0x76767676 | word) & 0x80808080;
}
