import { isAmbiguous, splitNumber } from "../data/amount.ts";
import type { Column } from "../data/column.ts";
import { RecordError } from "../util/errors.ts";
import { show, toText } from "../data/json_write.ts";
import { MAX_RECORD_BYTES } from "../util/limits.ts";
import { amountOf, asNumeric, notANumber, notationShownBy, shareUnit, unitsDiffer } from "../data/meaning.ts";
import { isOfNumbers, Notated } from "../data/notation.ts";
import { compareNumbers, type Numeric, Respelt, toDouble } from "../data/number.ts";
import type { Value } from "../data/value.ts";

// How operators and functions take their operands. Each throws a `RecordError` that shows the value.

/** The number that a value is or spells. */
export function needNumber(value: Value): Numeric {
  const number = asNumeric(value);
  if (number === undefined) throw notANumber(value);
  return number;
}

/** The numbers in values that are to be added, which must share their unit. */
export function needAddends(values: Value[]): Numeric[] {
  let shared = "";
  return values.map((value) => {
    const amount = amountOf(value);
    if (!amount) throw notANumber(value);
    if (!shareUnit(shared, amount.unit)) throw unitsDiffer(shared, amount.unit);
    shared ||= amount.unit;
    return amount.number;
  });
}

export function needInteger(value: Value): number {
  const number = toDouble(needNumber(value));
  if (!Number.isSafeInteger(number)) throw new RecordError(`${show(value)} is not a whole number below 2^53`);
  return number;
}

/** Numbers and booleans count as the text that spells them, since a CSV column of codes may look like numbers. */
export function needText(value: Value): string {
  if (typeof value === "string") return value;
  if (value === null || Array.isArray(value) || value instanceof Map) {
    throw new RecordError(`${show(value)} is not text`);
  }
  return asText(value);
}

/** `toText`, but a respelt number gives its cell, whose separators the flow may be looking for. */
export function asText(value: Value): string {
  return value instanceof Respelt ? value.written : toText(value);
}

/** Text such as `1.200` that was cut from a cell with its digits unchanged has the decimal mark of that cell. */
export function withMarkOf(text: Value, column: Column, row: number): Value {
  if (typeof text !== "string" || !column.mayHaveNotation || !/\d[.,]\d{3}/.test(text)) return text;
  const cell = column.value(row), notation = notationShownBy(cell), written = splitNumber(text);
  if (!notation || !isOfNumbers(notation) || !written || !isAmbiguous(written)) return text;
  const isUnchanged = /\d(?:[\d.,]*\d)?/.exec(asText(cell))?.[0] === written.digits;
  return isUnchanged ? new Notated(text, notation === "unfit" ? "number" : notation) : text;
}

export function needArray(value: Value): Value[] {
  if (!Array.isArray(value)) throw notAnArray(value);
  return value;
}

export function notAnArray(value: Value): RecordError {
  const makers = typeof value === "string" ? "split() or parse_json()" : value instanceof Map && "to_entries()";
  return new RecordError(`${show(value)} is not an array${makers ? `. Make one with ${makers}` : ""}`);
}

const BOOLEANS = new Map([
  ...["true", "t", "yes", "y", "on", "1"].map((word) => [word, true] as const),
  ...["false", "f", "no", "n", "off", "0"].map((word) => [word, false] as const),
]);

export function needBoolean(value: Value): boolean {
  if (typeof value === "boolean") return value;
  const number = asNumeric(value);
  if (number !== undefined) return compareNumbers(number, 0) !== 0;
  const boolean = typeof value === "string" ? BOOLEANS.get(value.trim().toLowerCase()) : undefined;
  if (boolean === undefined) throw new RecordError(`${show(value)} is neither true nor false`);
  return boolean;
}

/** Whether a value passes as a condition. A cell that reads `FALSE` or `0` does not, even in a column of text. */
export function isTruthy(value: Value): boolean {
  if (typeof value === "boolean" || value === null) return value === true;
  if (Array.isArray(value)) return value.length > 0;
  if (value instanceof Map) return value.size > 0;
  const number = asNumeric(value);
  if (number !== undefined) return compareNumbers(number, 0) !== 0;
  const text = String(value);
  // These are also a country, a language and a sex, whose mere presence may be what is asked.
  if (text.length < 8 && /^\s*(?:no?|f|off)\s*$/i.test(text)) {
    const fix = 'Write bool(x) to read it as false, or x != "" to ask whether there is any text';
    throw new RecordError(`${show(value)} is text that may or may not mean false. ${fix}`);
  }
  return !/^\s*(false\s*)?$/i.test(text);
}

/** An empty cell is `""` in a column of text. Where a number or a time is wanted, it means what `null` does. */
export function isBlank(value: Value): boolean {
  return value === null || (typeof value === "string" && !(value.charCodeAt(0) > 0x20) && value.trim() === "");
}

/** Refuses to build text that no record could hold. */
export function checkTextLength(length: number): void {
  if (length <= MAX_RECORD_BYTES) return;
  throw new RecordError(`the text would be longer than the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB for a record`);
}
