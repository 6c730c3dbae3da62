import { compare, equals, isTime, rank } from "../data/compare.ts";
import { RecordError } from "../util/errors.ts";
import { show } from "../data/json_write.ts";
import { amountOf, meaningOf, notANumber } from "../data/meaning.ts";
import { isText } from "../data/notation.ts";
import type { Value } from "../data/value.ts";
import { isBlank, needInteger, needText } from "./convert.ts";

/** Negative, zero or positive; or NaN, which fails every comparison, where an operand is missing. */
export function order(a: Value, b: Value): number {
  if (a === null || b === null) return NaN;
  return compare(a, b) ?? (isBlank(a) || isBlank(b) ? NaN : noOrder(a, b));
}

/** `order` for `min` and `max`, which have skipped what is missing. */
export function rankOrder(a: Value, b: Value): number {
  return rank(a, b) ?? noOrder(a, b);
}

function noOrder(a: Value, b: Value): never {
  if (amountOf(a) || amountOf(b)) throw notANumber(amountOf(a) ? b : a);
  const [time, other] = isTime(meaningOf(a)) ? [a, b] : [b, a];
  const fix = isTime(meaningOf(time)) && isText(other) && /\d/.test(String(other))
    ? `. If ${show(other)} is a date too, read it with date(x, format)`
    : "";
  throw new RecordError(`${show(a)} and ${show(b)} have no order${fix}`);
}

/** An item of an array, a name in an object or a part of a text. */
export function contains(whole: Value, part: Value): boolean {
  if (Array.isArray(whole)) return whole.some((item) => equals(item, part));
  if (whole === null || part === null) return false;
  return whole instanceof Map ? whole.has(needText(part)) : needText(whole).includes(needText(part));
}

/** A field by name or an item by position, which counts from the end when negative. What is not there is `null`. */
export function get(whole: Value, key: Value): Value {
  if (key === null) return null;
  if (whole instanceof Map) return whole.get(needText(key)) ?? null;
  if (!Array.isArray(whole) || (typeof key === "string" && !/^-?\d+$/.test(key))) return null;
  return whole.at(needInteger(key)) ?? null;
}

/** `[*]`: reads from each item of an array or value of an object. With `flattens`, `read` holds another `[*]`. */
export function each(whole: Value, read: (item: Value) => Value, flattens: boolean): Value {
  const items = whole instanceof Map ? [...whole.values()] : whole;
  if (!Array.isArray(items)) return null;
  return flattens ? items.flatMap((item) => read(item) ?? []) : items.map(read);
}
