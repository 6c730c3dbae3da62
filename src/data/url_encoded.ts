// The percent-encoding of URLs, and the `a=1&b=2` of their queries and of forms.
import { decodeText } from "../bytes/bytes.ts";
import { isDigit } from "./json_read.ts";
import type { Fields, Value } from "./value.ts";

const SPACE = 0x20, AMPERSAND = 0x26, PLUS = 0x2b;
export const PERCENT = 0x25, EQUALS = 0x3d;

/**
 * The fields of `a=1&b=2`, whose bytes it overwrites. `decode` gets those that are not ASCII. `URLSearchParams` knows
 * only UTF-8, and would silently replace what is not.
 */
export function urlEncodedFields(
  bytes: Uint8Array,
  decode: (bytes: Uint8Array) => string,
  start = 0,
  end = bytes.length,
): Fields {
  const fields: Fields = new Map();
  const textOf = (from: number, to: number) => {
    to = percentDecode(bytes, from, to);
    return isAscii(bytes, from, to) ? decodeText(bytes, from, to) : decode(bytes.subarray(from, to));
  };
  for (let at = start; at < end; start = ++at) {
    let equals = end;
    for (; at < end && bytes[at] !== AMPERSAND; at++) if (bytes[at] === EQUALS && equals === end) equals = at;
    if (at > start) {
      addFormField(fields, textOf(start, Math.min(equals, at)), equals < at ? textOf(equals + 1, at) : "");
    }
  }
  return fields;
}

/** Decodes `%20` and `+` in place, and gives the new end. A `%` that starts no escape stays. */
export function percentDecode(bytes: Uint8Array, start: number, end: number): number {
  let to = start;
  for (let at = start; at < end; at++) {
    const byte = bytes[at];
    // Most bytes are letters or digits.
    if (byte > PLUS) {
      bytes[to++] = byte;
      continue;
    }
    const escaped = byte === PERCENT && at + 2 < end ? hexDigit(bytes[at + 1]) << 4 | hexDigit(bytes[at + 2]) : -1;
    bytes[to++] = escaped >= 0 ? escaped : byte === PLUS ? SPACE : byte;
    if (escaped >= 0) at += 2;
  }
  return to;
}

function hexDigit(byte: number): number {
  const letter = byte | 0x20;
  return isDigit(byte) ? byte - 0x30 : letter >= 0x61 && letter <= 0x66 ? letter - 0x57 : -1;
}

function isAscii(bytes: Uint8Array, start: number, end: number): boolean {
  while (start < end && bytes[start] < 0x80) start++;
  return start === end;
}

/** A name that repeats gets an array. */
export function addFormField(fields: Fields, name: string, value: Value): void {
  const earlier = fields.get(name);
  if (Array.isArray(earlier)) earlier.push(value);
  else fields.set(name, earlier === undefined ? value : [earlier, value]);
}
