import type { Column } from "../data/column.ts";
import { JsonSyntaxError, parseJson } from "../data/json_read.ts";
import { toJson } from "../data/json_write.ts";
import type { Value } from "../data/value.ts";
import { NESTED } from "./kinds.ts";
import { declaredKinds, jsonNullsOf } from "./rows.ts";

/** The value that the text spells as JSON, or else the text. */
export function jsonOrText(text: string): Value {
  try {
    return parseJson(text);
  } catch (error) {
    if (error instanceof JsonSyntaxError) return text;
    throw error;
  }
}

/** Text that spells an object or an array, as a cell of CSV does, stands for that. */
export function unquoted(value: Value): Value {
  return typeof value === "string" && /^\s*[[{]/.test(value) ? jsonOrText(value) : value;
}

/** A value for a place that takes JSON. */
export function asJson(value: Value): string {
  return toJson(unquoted(value));
}

/** A cell for a JSON column. Text is kept as text where it comes from such a column, or goes into a managed table. */
export function jsonFor(column: Column, row: number, isManaged: boolean): string | null {
  const value = column.value(row);
  if (value === null) return jsonNullsOf(column)?.has(row) ? "null" : null;
  if (isManaged || declaredKinds(column) === NESTED) return toJson(value);
  return value === "" ? null : asJson(value);
}
