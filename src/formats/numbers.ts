import { DOUBLE_DIGITS, POWERS_OF_TEN } from "../core/number.ts";

/**
 * The value of a JSON number with no exponent and so few digits that one division rounds it correctly. Anything else
 * gives NaN, and is left to the general parser.
 */
export function shortNumber(bytes: Uint8Array, start: number, end: number): number {
  // Signs are as good as random, so they take no branch.
  const minus = +(bytes[start] === 0x2d), first = start + minus | 0;
  if (end - first > DOUBLE_DIGITS) return NaN;
  let units = 0, point = end;
  for (let at = first; at < end; at++) {
    const digit = bytes[at] - 0x30;
    if (digit >>> 0 <= 9) units = units * 10 + digit;
    else if (digit === -2 && point === end) point = at;
    else return NaN;
  }
  if (point <= first || point === end - 1 || (point > first + 1 && bytes[first] === 0x30)) return NaN;
  return (1 - 2 * minus) * (point < end ? units / POWERS_OF_TEN[end - point - 1] : units);
}
