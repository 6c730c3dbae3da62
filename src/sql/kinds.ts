import type { Kinds } from "../contracts/database.ts";
import type { Batch } from "../data/batch.ts";
import type { Column } from "../data/column.ts";
import { isText } from "../data/notation.ts";
import { Exact, fitsDouble, numberFromJson } from "../data/number.ts";
import { daysInMonth } from "../data/time/calendar.ts";
import { readIso } from "../data/time/iso.ts";
import type { Value } from "../data/value.ts";

// The kinds of value that column types must tell apart. Each is one bit of `Kinds`.

export const BOOLEAN = 1;
/** A whole number that a double holds. */
export const INTEGER = 2;
/** A whole number that needs all 64 bits. */
export const LONG = 4;
/** Any other number that a double holds. */
export const FLOAT = 8;
/** A number with more digits than either. */
export const PRECISE = 16;
export const TEXT = 32;
export const DATE = 64;
/** A date and time with no zone. */
export const LOCAL_TIME = 128;
export const INSTANT = 256;
export const NESTED = 512;
/** Only a declared column is known to hold bytes. As a value they are text: `\x` and hexadecimal digits. */
export const BYTES = 1024;
/** An instant before 1971 or after 2037, which MySQL's `TIMESTAMP` may not hold. */
export const DISTANT_INSTANT = 2048;
/** NaN or infinity. As values they are text, so only a column that is declared for numbers is known to hold them. */
export const NOT_FINITE = 4096;

export const NUMBERS = INTEGER | LONG | FLOAT | PRECISE;
export const TEXTS = TEXT | DATE | LOCAL_TIME | INSTANT | DISTANT_INSTANT;
export const ANYTHING = 8191;

/** `null` and empty text are of no kind, and fit every column. */
export function kindOf(value: Value): Kinds {
  if (isText(value)) return value === "" ? 0 : kindOfText(String(value));
  if (typeof value === "number") return Number.isSafeInteger(value) ? INTEGER : kindOfSpelling(value);
  if (value instanceof Exact) return kindOfSpelling(value);
  return value === null ? 0 : typeof value === "boolean" ? BOOLEAN : NESTED;
}

/** In a column of numbers, text counts as the number that it spells, if that would be spelt the same: not `007`. */
export function kindAmongNumbers(value: Value): Kinds {
  return kindOf(typeof value === "string" && /^-?(0|[1-9]\d*)(\.\d+)?$/.test(value) ? numberFromJson(value) : value);
}

/** `classify` for a column whose source declares these kinds. */
export function withNotFinite(classify: (value: Value) => Kinds, declared: Kinds): (value: Value) => Kinds {
  if (!(declared & FLOAT)) return classify;
  return (value) => value === "NaN" || value === "Infinity" || value === "-Infinity" ? NOT_FINITE : classify(value);
}

/** The digits of a value that stands for bytes. */
export function hexOf(value: Value): string | undefined {
  return typeof value === "string" && value.length % 2 === 0 && /^\\x[\da-f]*$/.test(value)
    ? value.slice(2)
    : undefined;
}

/** Whether this result of `Column.number` is the value itself, and so small that every type of number keeps it. */
export function isPlain(number: number): boolean {
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER;
}

/** All the kinds in a column. `classify` is asked only about what is not a plain number. */
export function kindsIn(batch: Batch, column: Column, classify: (value: Value) => Kinds): Kinds {
  const { rows } = batch, numbers = batch.numbers(column);
  let kinds = 0;
  for (let i = 0; i < rows.length; i++) {
    const number = numbers[rows[i]];
    if (isPlain(number)) kinds |= Number.isInteger(number) ? INTEGER : FLOAT;
    else kinds |= classify(column.value(rows[i]));
  }
  return kinds;
}

function kindOfSpelling(value: number | Exact): Kinds {
  const text = String(value);
  if (!/^-?\d+$/.test(text)) return fitsDouble(value) ? FLOAT : PRECISE;
  if (Number.isSafeInteger(Number(text))) return INTEGER;
  return text.length <= 20 && BigInt.asIntN(64, BigInt(text)) === BigInt(text) ? LONG : PRECISE;
}

/** Just the spellings whose value a database keeps: it would round a seventh decimal, and move `24:00` on a day. */
const IS_TIME =
  /^(?!0000)\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])(?:[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?(?:Z|[+-](?:0\d|1[0-4]):[0-5]\d)?)?$/;

function kindOfText(text: string): Kinds {
  if (text[4] !== "-" || !IS_TIME.test(text) || !isInMonth(text)) return TEXT;
  if (text.length === 10) return DATE;
  const sign = text[text.length - 6];
  if (text[text.length - 1] !== "Z" && sign !== "+" && sign !== "-") return LOCAL_TIME;
  return text > "1971" && text < "2038" ? INSTANT : DISTANT_INSTANT;
}

function isInMonth(date: string): boolean {
  if (date[8] !== "3" && date[9] !== "9") return true;
  const { year, month, day } = readIso(date)!;
  return day <= daysInMonth(year, month);
}
