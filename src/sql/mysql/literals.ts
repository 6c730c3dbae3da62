// Cells as SQL. Each literal has the type of its column, since MySQL would find that '7 up' = 7. What the server would
// change without so much as a warning is refused here.

import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import type { RowSet, TableColumn } from "../../contracts/database.ts";
import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { show, toText } from "../../data/json_write.ts";
import { Decimal, isNumeric, type Numeric, scientific, spelledNumber } from "../../data/number.ts";
import { isValid, secondsOf } from "../../data/time/calendar.ts";
import { isoText, readIso } from "../../data/time/iso.ts";
import type { Value } from "../../data/value.ts";
import { DatabaseError } from "../errors.ts";
import { jsonFor, jsonOrText } from "../json.ts";
import { hexOf, kindOf, PRECISE } from "../kinds.ts";
import { quoted } from "../statement.ts";

export type LiteralWriter = (row: number, out: ByteWriter) => void;

/** Gives nothing for a value that the column can't hold as it is. */
type Speller = (value: Value) => string | undefined;

export const IS_TEXT: RegExp = /^(\w*char|\w*text|set)\b/;
const IS_INTEGER = /^(\w*int|bit)\b(?<!point)/;
export const IS_BYTES: RegExp = /^(\w*binary|\w*blob|geom\w*|\w*point|\w*linestring|\w*polygon|vector)\b/;
/** The server would read 1030 as 00:10:30. */
const IS_DURATION = /^-?(\d+ )?\d+:\d\d(:\d\d(\.\d+)?)?$/;

const QUOTE = 0x27, BACKSLASH = 0x5c;

export interface Destination {
  /** Its name as SQL. */
  table: string;
  isManaged: boolean;
  isMariaDb: boolean;
}

/** A writer throws for a value that can't be written. */
export function literalWriters(
  { batch, cells }: RowSet,
  { table, isManaged, isMariaDb }: Destination,
): LiteralWriter[] {
  return cells.map(({ target, column }) => {
    if (IS_TEXT.test(target.type)) return textWriter(column);
    if (target.type === "json") {
      return (row, out) => {
        const json = jsonFor(column, row, isManaged);
        if (!isMariaDb && json && /[\d.]{17}/.test(json) && hasLongNumber(jsonOrText(json))) {
          refuse(column.value(row), target, table);
        }
        out.text(json === null ? "NULL" : textLiteral(json));
      };
    }
    const spell = spellerFor(target.type);
    return withShortcut(target.type, batch, column, (row, out) => {
      const value = column.value(row), isNull = value === null || (value === "" && spell !== bytesLiteral);
      out.text(isNull ? "NULL" : spell(value) ?? refuse(value, target, table));
    });
  });
}

function refuse(value: Value, { name, type }: TableColumn, table: string): never {
  throw new DatabaseError(
    `the column ${quoted(name)} of ${table} is ${type}, which can't hold ${show(value)} as it is. ` +
      "Change the column's type, or convert the field with a `map` step",
    "values",
  );
}

/** MySQL's JSON makes a double of any number that is no 64-bit integer. MariaDB's keeps the text. */
function hasLongNumber(value: Value): boolean {
  if (Array.isArray(value) || value instanceof Map) return value.values().some(hasLongNumber);
  return kindOf(value) === PRECISE && !(/^\d+$/.test(String(value)) && BigInt(String(value)) < 2n ** 64n);
}

function textWriter(column: Column): LiteralWriter {
  return (row, out) => {
    const start = out.at;
    out.byte(QUOTE);
    column.writeText(row, out);
    if (out.at > start + 1 || !column.isNull(row)) return closeQuotes(start + 1, out);
    out.at = start;
    out.text("NULL");
  };
}

/** Escapes what has been written from `start` on, and ends the literal. */
function closeQuotes(start: number, out: ByteWriter): void {
  const { bytes, at: end } = out;
  while (start < end && bytes[start] !== QUOTE && bytes[start] !== BACKSLASH) start++;
  if (start < end) {
    out.at = start;
    for (const byte of bytes.slice(start, end)) {
      if (byte === QUOTE || byte === BACKSLASH) out.byte(byte);
      out.byte(byte);
    }
  }
  out.byte(QUOTE);
}

/** Plain numbers and whole seconds in UTC are written without making a value. */
function withShortcut(type: string, batch: Batch, column: Column, write: LiteralWriter): LiteralWriter {
  if (/^(datetime|timestamp)/.test(type)) {
    return (row, out) => {
      const start = out.at;
      out.byte(QUOTE);
      column.writeText(row, out);
      if (out.at === start + 21 && isUtcSecond(out.bytes, start + 1)) return void (out.bytes[out.at - 1] = QUOTE);
      out.at = start;
      write(row, out);
    };
  }
  if (!IS_INTEGER.test(type) && !/^(double|decimal)/.test(type)) return write;
  const numbers = batch.numbers(column), fits = type.startsWith("double") ? Number.isFinite : Number.isSafeInteger;
  return (row, out) => fits(numbers[row]) ? out.number(numbers[row]) : write(row, out);
}

const UTC_SECOND = new TextEncoder().encode("0000-00-00T00:00:00Z");

function isUtcSecond(bytes: Uint8Array, start: number): boolean {
  for (let i = 0; i < UTC_SECOND.length; i++) {
    const byte = bytes[start + i];
    if (UTC_SECOND[i] === 0x30 ? (byte - 0x30) >>> 0 > 9 : byte !== UTC_SECOND[i]) return false;
  }
  return true;
}

function spellerFor(type: string): Speller {
  const places = Number(/\((\d)\)/.exec(type)?.[1] ?? 0);
  const fitsPlaces = (text: string) => (/:\d\d\.(\d*?)0*(?!\d)/.exec(text)?.[1].length ?? 0) <= places;
  if (IS_INTEGER.test(type)) return integerLiteral;
  // The server would read 24 as 2024.
  if (type.startsWith("year")) return (value) => /^(0|\d{4})$/.exec(wholeLiteral(value) ?? "")?.[0];
  if (IS_BYTES.test(type)) return bytesLiteral;
  // With an exponent, it would be read as a double.
  if (type.startsWith("decimal")) return ofNumber((number) => Decimal.of(number).text);
  if (/^(float|double)/.test(type)) return ofNumber(String);
  if (type === "date") return (value) => timeLiteral(toText(value), false);
  if (/^(datetime|timestamp)/.test(type)) {
    return (value) => fitsPlaces(toText(value)) ? timeLiteral(toText(value), type.startsWith("timestamp")) : undefined;
  }
  return (value) => {
    const text = toText(value);
    // A number that is no member would be taken for the place of one.
    if (type.startsWith("enum") && /^\s*\d+\s*$/.test(text) && !type.includes(`'${text}'`)) return undefined;
    return !type.startsWith("time") || (IS_DURATION.test(text) && fitsPlaces(text)) ? textLiteral(text) : undefined;
  };
}

function ofNumber(spell: (number: Numeric) => string | undefined): Speller {
  return (value) => {
    const number = isNumeric(value) ? value : spelledNumber(toText(value));
    return number === undefined ? undefined : spell(number);
  };
}

const wholeLiteral = ofNumber((number) => {
  const { sign, digits, point } = scientific(number);
  return point < digits.length || point > 20 ? undefined : (sign < 0 ? "-" : "") + (digits.padEnd(point, "0") || "0");
});

function integerLiteral(value: Value): string | undefined {
  const text = toText(value);
  return /^t(rue)?$/i.test(text) ? "1" : /^f(alse)?$/i.test(text) ? "0" : wholeLiteral(value);
}

function bytesLiteral(value: Value): string {
  const hex = hexOf(value);
  return hex === undefined ? textLiteral(toText(value)) : `X'${hex}'`;
}

/** Only ISO 8601 is taken, since MySQL would read 03/04/05 as a day in 2003. */
function timeLiteral(text: string, isInstant: boolean): string | undefined {
  const full = text.replace(/^(.{10}[T ]\d\d:\d\d)(?![:\d])/, "$1:00"),
    time = /^[-\d T:.Z+]+$/.test(text) && readIso(full);
  if (!time) return undefined;
  if (time.offset !== undefined) return `'${inUtc(full) ?? full.replace(/Z$/, "")}'`;
  // A time without an offset means what it does to the server's other clients.
  return isInstant && time.year > 0 ? `CONVERT_TZ('${full}', @@global.time_zone, '+00:00')` : `'${full}'`;
}

/** A time with an offset as MySQL spells it in UTC, or nothing for any other text. */
export function inUtc(text: string): string | undefined {
  const time = readIso(text);
  if (time?.offset === undefined || !isValid(time)) return undefined;
  const seconds = secondsOf(time) - time.offset;
  return isoText({ seconds, nanos: time.nanos, isDay: false }).slice(0, -1).replace("T", " ");
}

function textLiteral(text: string): string {
  const out = new ByteWriter(text.length + 2);
  out.text(`'${text}`);
  closeQuotes(1, out);
  return decodeText(out.bytes, 0, out.at);
}
