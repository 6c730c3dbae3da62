import { ByteWriter, decodeText } from "../bytes/bytes.ts";
import { MAX_DEPTH } from "../util/limits.ts";
import { Notated, NOTATIONS } from "./notation.ts";
import { Decimal, Exact, Respelt } from "./number.ts";
import { tooDeep, type Value } from "./value.ts";

/** Follows a decimal's digits in the stored form of a value, which is otherwise plain JSON. */
export const DECIMAL_SUFFIX = 0x64;

/** In the stored form, it stands with one digit for the notation before the text of a `Notated`. */
export const NOTATION_PREFIX = 0x40;

/** In place of that digit, it marks a `Respelt`. The text then has the number, a space and the cell. */
export const RESPELT_MARK = 0x23;

/** Writes compact JSON. With `stored`, decimals, spellings and notations are marked so that they come back. */
export function writeJson(out: ByteWriter, value: Value, stored = false, depth = 0): void {
  if (typeof value === "string") return writeJsonText(out, value);
  if (typeof value === "number") return out.number(value);
  if (typeof value === "boolean" || value === null) return out.text(String(value));
  if (stored && value instanceof Respelt) {
    out.byte(NOTATION_PREFIX);
    out.byte(RESPELT_MARK);
    return writeJsonText(out, `${value.text} ${value.written}`);
  }
  if (value instanceof Exact) {
    out.text(value.text);
    if (stored && value instanceof Decimal) out.byte(DECIMAL_SUFFIX);
    return;
  }
  if (value instanceof Notated) {
    if (stored) {
      out.byte(NOTATION_PREFIX);
      out.byte(0x30 + NOTATIONS.indexOf(value.notation));
    }
    return writeJsonText(out, value.text);
  }
  // The stored form wraps a record in an envelope, which must not count against the record.
  if (depth >= (stored ? 2 * MAX_DEPTH : MAX_DEPTH)) throw tooDeep();
  const isArray = Array.isArray(value);
  out.byte(isArray ? 0x5b : 0x7b);
  let isFirst = true;
  value.forEach((item: Value, name: string | number) => {
    if (!isFirst) out.byte(0x2c);
    isFirst = false;
    if (typeof name === "string") {
      writeJsonText(out, name);
      out.byte(0x3a);
    }
    writeJson(out, item, stored, depth + 1);
  });
  out.byte(isArray ? 0x5d : 0x7d);
}

/** Writes UTF-8 as a JSON string, unless it needs an escape. */
export function wrotePlainJsonText(out: ByteWriter, from: Uint8Array, start: number, end: number): boolean {
  out.reserve(end - start + 2);
  const { bytes } = out;
  let at = out.at;
  bytes[at++] = 0x22;
  while (start < end) {
    const byte = bytes[at++] = from[start++];
    if (byte < 0x20 || byte === 0x22 || byte === 0x5c) return false;
  }
  bytes[at++] = 0x22;
  out.at = at;
  return true;
}

export function writeJsonText(out: ByteWriter, text: string): void {
  out.reserve(text.length + 2);
  const bytes = out.bytes;
  let at = out.at, seen = 0;
  bytes[at++] = 0x22;
  for (let i = 0; i < text.length; i++) {
    const unit = text.charCodeAt(i);
    if (unit < 0x20 || unit === 0x22 || unit === 0x5c || unit >= 0xd800) return out.text(JSON.stringify(text));
    seen |= bytes[at++] = unit;
  }
  if (seen < 0x80) out.at = at;
  else {
    out.at++;
    out.text(text);
  }
  out.byte(0x22);
}

const scratch = new ByteWriter();

export function toJson(value: Value): string {
  scratch.at = 0;
  writeJson(scratch, value);
  return decodeText(scratch.bytes, 0, scratch.at);
}

/** A value as it reads in a CSV cell or a template: text as it is, `null` as nothing, the rest as JSON. */
export function toText(value: Value): string {
  if (value === null) return "";
  return Array.isArray(value) || value instanceof Map ? toJson(value) : String(value);
}

/** A value cut short enough for a message. */
export function show(value: Value): string {
  const json = toJson(value);
  return json.length > 80 ? `${json.slice(0, 79).toWellFormed()}…` : json;
}

export function toJsonBytes(value: Value): Uint8Array {
  scratch.at = 0;
  writeJson(scratch, value);
  return scratch.bytes.slice(0, scratch.at);
}
