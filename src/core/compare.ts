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

/** By code point, which is also the order of the UTF-8 bytes. */
export function compareText(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let i = 0; i < shared; i++) {
    if (a.charCodeAt(i) !== b.charCodeAt(i)) return a.codePointAt(i)! - b.codePointAt(i)!;
  }
  return a.length - b.length;
}
