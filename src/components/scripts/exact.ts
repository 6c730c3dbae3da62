import { isDigit } from "../../data/json_read.ts";
import { DECIMAL_SUFFIX, NOTATION_PREFIX, toJson } from "../../data/json_write.ts";
import { DOUBLE_DIGITS, isNumeric } from "../../data/number.ts";
import { isLong, visit } from "../../data/restore.ts";
import type { Value } from "../../data/value.ts";

/** The digits of a long integer, followed by its path. */
export type Long = (string | number)[];

/** Converts a value for a script: its JSON, and the integers in it that must become `BigInt`s. */
export function guestForm(value: Value): { json: string; longs: Long[] } {
  const longs: Long[] = [];
  addLongs(value, [], longs);
  return { json: toJson(value), longs };
}

/** Adds the long integers in the value at `start`. */
export function addLongs(value: Value, start: Long, longs: Long[]): void {
  visit(value, start, (item, path) => {
    if (isNumeric(item) && isLong(item)) longs.push([String(item), ...path]);
  });
}

const QUOTE = 0x22, BACKSLASH = 0x5c, COLON = 0x3a, MINUS = 0x2d, POINT = 0x2e, ZERO = 0x30;

/** Whether a record, in its compact stored form, is sure to come through JavaScript unchanged. */
export function survivesJavaScript(bytes: Uint8Array, start: number, end: number): boolean {
  for (let at = start; at < end; at++) {
    const first = at;
    if (bytes[at] === NOTATION_PREFIX) return false;
    if (bytes[at] === QUOTE) {
      for (at++; bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
      const mayBeIndex = isDigit(bytes[first + 1]) || bytes[first + 1] === BACKSLASH;
      if (mayBeIndex && bytes[at + 1] === COLON) return false;
    } else if (isDigit(bytes[at])) {
      let hasPoint = false;
      for (; at < end && (isDigit(bytes[at]) || bytes[at] === POINT); at++) hasPoint ||= bytes[at] === POINT;
      if (at - first > DOUBLE_DIGITS || (hasPoint && bytes[at - 1] === ZERO)) return false;
      if (at < end && (bytes[at] === DECIMAL_SUFFIX || (bytes[at] | 0x20) === 0x65)) return false;
      // `-0` loses its sign, and `0.0000001` gains an exponent.
      if (bytes[first] === ZERO && (hasPoint ? at - first > 8 : bytes[first - 1] === MINUS)) return false;
    }
  }
  return true;
}
