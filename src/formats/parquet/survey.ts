import { isText } from "../../data/notation.ts";
import { Decimal, fitsDouble, isNumeric, numberFromJson, type Numeric, scientific } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { RARE } from "./sparse.ts";
import { isInteger, SPELT_BYTES, storerOf } from "./storing.ts";
import * as types from "./types.ts";
import type { Type } from "./types.ts";

/** Objects with more names than this among them are keyed by their data, and would make a column of each key. */
const MAX_STRUCT_FIELDS = 500;
/** Readers recurse into nested types, and refuse deep ones. */
const MAX_TYPE_DEPTH = 24;

/**
 * A type that holds all the values without loss: the first of `preferred` that does, or else one made to measure.
 * `values` is called for each pass over them.
 */
export function typeFor(values: () => Iterable<Value>, preferred: readonly Type[]): Type {
  for (const type of preferred) {
    if (Iterator.from(values()).every(fitterOf(type))) return type;
  }
  const survey = new Survey(0);
  for (const value of values()) survey.add(value);
  return survey.type();
}

/** Gives the test of whether a value can be stored in the type, and read again as it was. */
export function fitterOf(type: Type): (value: Value) => boolean {
  const fits = presentFitterOf(type);
  return (value) => value === null || fits(value);
}

function presentFitterOf(type: Type): (value: Value) => boolean {
  if (type.is === "struct") {
    const fitters = new Map(type.fields.map(({ name, type }) => [name, fitterOf(type)]));
    const required = type.fields.filter(({ isRequired }) => isRequired);
    return (value) =>
      value instanceof Map && value.entries().every(([name, item]) => fitters.get(name)?.(item)) &&
      required.every(({ name }) => (value.get(name) ?? null) !== null);
  }
  if (type.is !== "leaf") {
    const fits = fitterOf(type.item);
    if (type.is === "list") return (value) => Array.isArray(value) && value.every(fits);
    return (value) => value instanceof Map && value.entries().every((entry) => fits(entryOf(type.item, entry)));
  }
  // Nothing tells whether a value that a step has made is one of such a type, but spelt bytes are hardly made by hand.
  if (types.isOpaque(type)) {
    const fits = presentFitterOf(types.withoutOpaque(type));
    return (value) => typeof value === "string" && value.includes("\\x") && fits(value);
  }
  const store = storerOf(type), scratch = new DataView(new ArrayBuffer(types.widthOf(type)));
  if (store) return (value) => store(value, scratch, 0);
  const { kind } = types.meaningOf(type);
  if (kind === "bool") return (value) => typeof value === "boolean";
  if (kind === "binary") return (value) => typeof value === "string" && SPELT_BYTES.test(value);
  return (value) => kind === "json" || (kind === "text" && isText(value));
}

/** A field of an object as the item of a map. A key that is a number there was text in the object. */
export function entryOf(item: Type, [name, value]: [string, Value]): Value {
  const [keyField, valueField] = item.is === "struct" ? item.fields : [];
  const isNumber = keyField.type.is === "leaf" && types.meaningOf(keyField.type).kind === "integer";
  const key = isNumber && /^(0|-?[1-9]\d*)$/.test(name) ? numberFromJson(name) : name;
  return new Map([[keyField.name, key], [valueField.name, value]]);
}

/** What has been seen in a column, or in one place inside it. */
class Survey {
  readonly #kinds = new Set<"text" | "bool" | "number" | "list" | "struct" | "json">();
  readonly #numbers = new NumberSurvey();
  readonly #fields = new Map<string, Survey>();
  #item?: Survey;
  /** How many values it has seen that are not null. */
  #count = 0;

  constructor(readonly depth: number) {}

  add(value: Value): void {
    if (value === null) return;
    this.#count++;
    if (isText(value)) this.#kinds.add("text");
    else if (typeof value === "boolean") this.#kinds.add("bool");
    else if (isNumeric(value)) {
      this.#kinds.add("number");
      this.#numbers.add(value);
    } else if (this.depth >= MAX_TYPE_DEPTH || this.#fields.size > MAX_STRUCT_FIELDS) this.#kinds.add("json");
    else if (Array.isArray(value)) {
      this.#kinds.add("list");
      this.#item ??= new Survey(this.depth + 1);
      for (const item of value) this.#item.add(item);
    } else {
      this.#kinds.add("struct");
      for (const [name, item] of value) {
        if (!this.#fields.has(name)) this.#fields.set(name, new Survey(this.depth + 1));
        this.#fields.get(name)!.add(item);
      }
    }
  }

  type(): Type {
    const [kind = "text"] = this.#kinds;
    if (kind === "text" || this.#kinds.has("text")) return types.TEXT;
    if (kind === "json" || this.#kinds.size > 1) return types.JSON_TEXT;
    if (kind === "bool") return types.BOOL;
    if (kind === "number") return this.#numbers.type();
    if (kind === "list") return { is: "list", item: this.#item!.type() };
    // Parquet has no struct without fields.
    if (this.#fields.size === 0 || this.#fields.size > MAX_STRUCT_FIELDS) return types.JSON_TEXT;
    const fields = Array.from(this.#fields, ([name, survey]) => ({ name, type: survey.type() }));
    // Names that are data may also be spread over several levels, with few on each.
    const leafCount = types.leavesOf({ is: "struct", fields }).length;
    const isSparse = leafCount > MAX_STRUCT_FIELDS && this.#valueCount * RARE < leafCount * this.#count;
    return isSparse ? types.JSON_TEXT : { is: "struct", fields };
  }

  get #valueCount(): number {
    const inner = this.#item ? [this.#item] : [...this.#fields.values()];
    return inner.length > 0 ? inner.reduce((sum, survey) => sum + survey.#valueCount, 0) : this.#count;
  }
}

class NumberSurvey {
  #fitInt = true;
  #fitDouble = true;
  #areWhole = true;
  #wholeDigits = 0;
  #scale = 0;

  add(number: Numeric): void {
    if (typeof number === "number" && Number.isSafeInteger(number)) {
      this.#wholeDigits = Math.max(this.#wholeDigits, String(Math.abs(number)).length);
      return;
    }
    const { digits, point } = scientific(number), isDecimal = number instanceof Decimal;
    this.#areWhole &&= isInteger(number);
    this.#fitInt &&= this.#areWhole && BigInt.asIntN(64, BigInt(String(number))) === BigInt(String(number));
    this.#fitDouble &&= !isDecimal && fitsDouble(number);
    this.#wholeDigits = Math.max(this.#wholeDigits, point);
    this.#scale = Math.max(this.#scale, isDecimal ? number.scale : digits.length - point);
  }

  type(): Type {
    if (this.#fitInt) return types.INT;
    if (this.#fitDouble && !this.#areWhole) return types.DOUBLE;
    const digits = this.#wholeDigits + this.#scale;
    return digits <= types.MAX_PRECISION ? types.decimalType(digits, this.#scale) : types.JSON_TEXT;
  }
}
