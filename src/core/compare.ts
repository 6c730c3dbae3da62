import { compareNumbers, isNumeric, type Numeric, spelledNumber } from "./number.ts";
import type { Value } from "./value.ts";

/** The number that a value is, or that its text spells. */
export function asNumeric(value: Value): Numeric | undefined {
  return typeof value === "string" ? spelledNumber(value) : isNumeric(value) ? value : undefined;
}

/** The `==` of expressions: a number equals text that spells it, two texts are equal only as text. */
export function equals(a: Value, b: Value): boolean {
  if (a === b) return true;
  if (isNumeric(a) || isNumeric(b)) {
    const x = asNumeric(a), y = asNumeric(b);
    return x !== undefined && y !== undefined && compareNumbers(x, y) === 0;
  }
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => equals(item, b[i]));
  if (!(a instanceof Map && b instanceof Map) || a.size !== b.size) return false;
  for (const [name, item] of a) if (!b.has(name) || !equals(item, b.get(name)!)) return false;
  return true;
}

/**
 * The order behind `<`, `sort`, `min` and `max`: by number when both are or spell one, else texts by code point and
 * `false` before `true`. `undefined` means that the two have no order, and the caller decides what that costs.
 */
export function compare(a: Value, b: Value): number | undefined {
  const x = asNumeric(a);
  const y = x === undefined ? undefined : asNumeric(b);
  if (x !== undefined && y !== undefined) return compareNumbers(x, y);
  if (typeof a === "string" && typeof b === "string") return compareText(a, b);
  if (typeof a === "boolean" && typeof b === "boolean") return Number(a) - Number(b);
  return undefined;
}

/** Stands for the `Z` that ends a time, which as a letter would put `…:00Z` behind `…:00.500Z`. */
export const TIME_END = 0;

/** Whether a text has the form `2026-03-04T10:00:00Z`, with any fraction. `unitAt` reads its characters or bytes. */
export function isUtcTime(length: number, unitAt: (index: number) => number): boolean {
  return length >= 20 && unitAt(length - 1) === 0x5a && unitAt(4) === 0x2d && unitAt(10) === 0x54 &&
    unitAt(16) === 0x3a;
}

/** By code point, which is also the order of the UTF-8 bytes, except for the end of a time. */
function compareText(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let i = 0; i < shared; i++) {
    if (a.charCodeAt(i) !== b.charCodeAt(i)) return rankAt(a, i) - rankAt(b, i);
  }
  return a.length - b.length;
}

function rankAt(text: string, at: number): number {
  const endsTime = at === text.length - 1 && isUtcTime(text.length, (index) => text.charCodeAt(index));
  return endsTime ? TIME_END : text.codePointAt(at)!;
}
