import { RecordError } from "../util/errors.ts";
import { MAX_DEPTH } from "../util/limits.ts";
import { isText, Notated } from "./notation.ts";
import { Exact, fitsDouble, isNumeric, numberFromJson } from "./number.ts";

/** A JSON value. Values are never changed in place, so branches and batches may share them. */
export type Value = null | boolean | number | string | Notated | Exact | Value[] | Fields;

/** A JSON object. A `Map` keeps names such as `2024` in their place and gives `__proto__` no meaning. */
export type Fields = Map<string, Value>;

/** The word for a value's type in messages. */
export function typeName(value: Value): string {
  if (value === null) return "null";
  if (isNumeric(value)) return "number";
  if (isText(value)) return "text";
  return typeof value === "boolean" ? "boolean" : Array.isArray(value) ? "array" : "object";
}

/** Converts what a JavaScript caller hands over, as `JSON.stringify` would, but keeps a `bigint`, `Map` and `Set`. */
export function fromPlain(plain: unknown, depth = 0): Value {
  if (isText(plain) || typeof plain === "boolean" || plain instanceof Exact) return plain;
  if (typeof plain === "number") return Number.isFinite(plain) ? plain : null;
  if (typeof plain === "bigint") return numberFromJson(String(plain));
  if (typeof plain !== "object" || plain === null) return null;
  if (depth >= MAX_DEPTH) throw tooDeep();
  if (Array.isArray(plain) || plain instanceof Set) {
    const items: Value[] = [];
    for (const item of plain) items.push(fromPlain(item, depth + 1));
    return items;
  }
  if ("toJSON" in plain && typeof plain.toJSON === "function") return fromPlain(plain.toJSON(), depth + 1);
  const fields: Fields = new Map(), isMap = plain instanceof Map;
  for (const name of isMap ? plain.keys() : Object.keys(plain)) {
    const item = isMap ? plain.get(name) : (plain as Record<string, unknown>)[name];
    if (!isLeftOut(item)) fields.set(String(name), fromPlain(item, depth + 1));
  }
  return fields;
}

/** Whether JSON leaves out a field that holds this. */
export function isLeftOut(item: unknown): boolean {
  return item === undefined || typeof item === "function" || typeof item === "symbol";
}

/** Converts for a JavaScript caller. A number that a double can't hold is a `bigint` if whole, else stays `Exact`. */
export function toPlain(value: Value): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(toPlain);
  if (value instanceof Map) {
    // Assigning would take `__proto__` for the prototype, and `Object.fromEntries` is slow.
    const object: Record<string, unknown> = value.has("__proto__") ? Object.fromEntries(value) : {};
    for (const [name, item] of value) object[name] = toPlain(item);
    return object;
  }
  if (value instanceof Notated) return value.text;
  if (fitsDouble(value)) return value.number;
  return /^-?\d+$/.test(value.text) ? BigInt(value.text) : value;
}

export function tooDeep(): RecordError {
  return new RecordError(`the value is nested deeper than the limit of ${MAX_DEPTH} levels`);
}
