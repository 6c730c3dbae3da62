import * as parquet from "./metadata.ts";
import type { Annotated, Logical, TimeUnit } from "./metadata.ts";

// parquet-wasm is only ever shown how values are stored, and what they mean is decided here. So nothing is lost to
// Arrow's types on the way, and a column can be written with the very annotation that it was read with.

/** A column's type. It is plain JSON. The item of a map is a struct of its key and its value. */
export type Type = Leaf | { is: "list" | "map"; item: Type } | { is: "struct"; fields: Field[]; logical?: Logical };

export interface Leaf extends Annotated {
  is: "leaf";
  geometry?: Geometry;
}

/** What GeoParquet says of a column. */
export interface Geometry {
  version: string;
  column: Record<string, unknown>;
}

export interface Field {
  name: string;
  type: Type;
  /** It is kept only in a struct with an annotation, which may demand it. */
  isRequired?: boolean;
}

export type Meaning =
  | { kind: "bool" | "float" | "text" | "json" | "binary" | "uuid" | "date" | "int96" | "interval" }
  | { kind: "integer"; bits: number; isSigned: boolean }
  | { kind: "decimal"; scale: number; precision: number }
  /** `digits` is how many the unit has after the point. */
  | { kind: "time" | "timestamp"; digits: number; isUtc: boolean };

const INTERVAL = 21;
const DIGITS: Record<TimeUnit, number> = { millis: 3, micros: 6, nanos: 9 };

/** What each of the older annotations stands for. */
const CONVERTED: Record<number, Logical> = {
  0: { text: {} },
  4: { enum: {} },
  6: { date: {} },
  7: { time: { isUtc: true, unit: { millis: {} } } },
  8: { time: { isUtc: true, unit: { micros: {} } } },
  9: { timestamp: { isUtc: true, unit: { millis: {} } } },
  10: { timestamp: { isUtc: true, unit: { micros: {} } } },
  ...Object.fromEntries(
    [8, 16, 32, 64, 8, 16, 32, 64].map((bits, index) => [11 + index, { integer: { bits, isSigned: index >= 4 } }]),
  ),
  19: { json: {} },
};
const CONVERTED_DECIMAL = 5;

/** An annotation that does not suit the stored type is ignored. */
export function meaningOf({ physical, length, converted, scale = 0, precision = 0, logical }: Annotated): Meaning {
  if (!logical || logical.other) {
    logical = converted === CONVERTED_DECIMAL ? { decimal: { scale, precision } } : CONVERTED[converted ?? -1] ?? {};
  }
  if (physical === parquet.BOOLEAN) return { kind: "bool" };
  if (physical === parquet.FLOAT || physical === parquet.DOUBLE) return { kind: "float" };
  if (physical === parquet.INT96) return { kind: "int96" };
  if (logical.decimal) return { kind: "decimal", ...logical.decimal };
  if (physical === parquet.BYTES) {
    return { kind: logical.json ? "json" : logical.text || logical.enum ? "text" : "binary" };
  }
  if (physical === parquet.FIXED_BYTES) {
    if (converted === INTERVAL && length === 12) return { kind: "interval" };
    return { kind: logical.uuid && length === 16 ? "uuid" : logical.half && length === 2 ? "float" : "binary" };
  }
  if (logical.date) return { kind: "date" };
  const clock = logical.time ?? logical.timestamp, digits = DIGITS[Object.keys(clock?.unit ?? {})[0] as TimeUnit];
  if (digits) return { kind: logical.time ? "time" : "timestamp", digits, isUtc: clock!.isUtc };
  return { kind: "integer", bits: physical === parquet.INT32 ? 32 : 64, isSigned: true, ...logical.integer };
}

/** Whether its values have a meaning that is not known here, and so also no known order. */
export function isOpaque({ logical, geometry }: Leaf): boolean {
  return !!(logical?.other ?? geometry);
}

export function withoutOpaque(type: Type): Type {
  return type.is === "leaf" && isOpaque(type) ? { ...type, logical: undefined, geometry: undefined } : type;
}

/** The bytes that each value takes, or 0 for booleans and for values of any length. */
export function widthOf({ physical, length = 0 }: Annotated): number {
  return [0, 4, 8, 12, 4, 8, 0, length][physical];
}

export function isUtf8(leaf: Annotated): boolean {
  const { kind } = meaningOf(leaf);
  return kind === "text" || kind === "json";
}

export function isNumber(type: Type): boolean {
  return type.is === "leaf" && ["integer", "float", "decimal"].includes(meaningOf(type).kind);
}

export function childrenOf(type: Type): Type[] {
  return type.is === "leaf" ? [] : type.is === "struct" ? type.fields.map((field) => field.type) : [type.item];
}

export function leavesOf(type: Type): Leaf[] {
  return type.is === "leaf" ? [type] : childrenOf(type).flatMap(leavesOf);
}

export function hasOffsets(type: Type): boolean {
  return type.is === "leaf" ? type.physical === parquet.BYTES : type.is !== "struct";
}

/** Whether each value is some whole bytes, which a cell can point at. A boolean is one bit. */
export function hasCells(type: Type): boolean {
  return type.is === "leaf" && type.physical !== parquet.BOOLEAN;
}

/** Two spellings of one type may count as different, which only costs time. */
export function isSameType(a: Type, b: Type): boolean {
  return a === b || JSON.stringify(a) === JSON.stringify(b);
}

/** Whether they store and mean the same, however they are annotated. */
export function isAlike(a: Leaf, b: Leaf): boolean {
  return a.physical === b.physical && JSON.stringify(meaningOf(a)) === JSON.stringify(meaningOf(b));
}

export const BOOL: Leaf = { is: "leaf", physical: parquet.BOOLEAN };
export const INT: Leaf = { is: "leaf", physical: parquet.INT64 };
export const DOUBLE: Leaf = { is: "leaf", physical: parquet.DOUBLE };
export const TEXT: Leaf = annotated(parquet.BYTES, 0);
export const JSON_TEXT: Leaf = annotated(parquet.BYTES, 19);
export const DATE: Leaf = annotated(parquet.INT32, 6);
export const TIMESTAMP: Leaf = annotated(parquet.INT64, 10);
export const NANO_TIMESTAMP: Leaf = {
  is: "leaf",
  physical: parquet.INT64,
  logical: { timestamp: { isUtc: true, unit: { nanos: {} } } },
};

/** Most readers take no wider decimal. */
export const MAX_PRECISION = 38;

/** A decimal with room for this many digits. */
export function decimalType(digits: number, scale: number): Leaf {
  const precision = digits <= 18 ? 18 : MAX_PRECISION;
  const storage = digits <= 18 ? { physical: parquet.INT64 } : { physical: parquet.FIXED_BYTES, length: 16 };
  const logical = { decimal: { scale, precision } };
  return { is: "leaf", ...storage, converted: CONVERTED_DECIMAL, scale, precision, logical };
}

function annotated(physical: number, converted: number): Leaf {
  return { is: "leaf", physical, converted, logical: CONVERTED[converted] };
}
