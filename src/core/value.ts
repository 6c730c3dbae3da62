import { RecordError } from "./errors.ts";
import { MAX_DEPTH } from "./limits.ts";
import { Exact, fitsDouble, isNumeric, numberFromJson } from "./number.ts";

/** A JSON value. Values are never changed in place, so branches and batches may share them. */
export type Value = null | boolean | number | string | Exact | Value[] | Fields;

/** A JSON object. A `Map` keeps names such as `2024` in their place and gives `__proto__` no meaning. */
export type Fields = Map<string, Value>;

/** The word for a value's type in messages. */
export function typeName(value: Value): string {
  if (value === null) return "null";
  if (isNumeric(value)) return "number";
  if (typeof value === "object") return Array.isArray(value) ? "array" : "object";
  return typeof value === "string" ? "text" : "boolean";
}

/** Converts what a JavaScript caller hands over, as `JSON.stringify` would, but keeps a `bigint` and a `Map`. */
export function fromPlain(plain: unknown, depth = 0): Value {
  if (typeof plain === "string" || typeof plain === "boolean" || plain instanceof Exact) return plain;
  if (typeof plain === "number") return Number.isFinite(plain) ? plain : null;
  if (typeof plain === "bigint") return numberFromJson(String(plain));
  if (typeof plain !== "object" || plain === null) return null;
  if (depth >= MAX_DEPTH) throw tooDeep();
  if (Array.isArray(plain)) return plain.map((item) => fromPlain(item, depth + 1));
  if ("toJSON" in plain && typeof plain.toJSON === "function") return fromPlain(plain.toJSON(), depth + 1);
  const fields: Fields = new Map();
  for (const [name, item] of plain instanceof Map ? plain : Object.entries(plain)) {
    if (item !== undefined) fields.set(String(name), fromPlain(item, depth + 1));
  }
  return fields;
}

/** Converts for a JavaScript caller. A number that a double can't hold is a `bigint` if whole, else stays `Exact`. */
export function toPlain(value: Value): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(toPlain);
  if (value instanceof Map) return Object.fromEntries(Array.from(value, ([name, item]) => [name, toPlain(item)]));
  if (fitsDouble(value)) return value.number;
  return /^-?\d+$/.test(value.text) ? BigInt(value.text) : value;
}

export function tooDeep(): RecordError {
  return new RecordError(`the value is nested deeper than the limit of ${MAX_DEPTH} levels`);
}
