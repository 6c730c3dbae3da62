import { isDigit } from "../core/json_read.ts";
import { isSortableTime } from "../core/time/written.ts";
import { BACKSLASH } from "./format.ts";

const MINUS = 0x2d, ZERO = 0x30, NINE = 0x39, E = 0x65, AT_SIGN = 0x40, UNDERSCORE = 0x5f;
const POINT = 0x2e, COLON = 0x3a, T = 0x54, Z = 0x5a;

/** Whether the bytes spell a whole number in its one plain way: digits, perhaps behind a minus, with no needless zero. */
export function isPlainInteger(view: DataView, start: number, end: number): boolean {
  const first = start + +(view.getUint8(start) === MINUS) | 0;
  for (let at = first; at < end; at++) if (!isDigit(view.getUint8(at))) return false;
  return first < end && (view.getUint8(first) !== ZERO || end - start === 1);
}

/** False for words, codes and dates. The bytes may be those of a JSON string. */
export function maySpellNumber(view: DataView, start: number, end: number): boolean {
  for (let at = start; at < end; at++) {
    const byte = view.getUint8(at);
    if (byte === BACKSLASH) return true;
    if (byte > NINE && byte < 0x80 && (byte | 0x20) !== E) return false;
    if (byte === MINUS && at > start && isDigit(view.getUint8(at - 1))) return false;
  }
  return true;
}

/**
 * Whether UTF-8 text is sure to be neither an amount nor a time, as names, addresses and most codes are. It lets them be
 * ordered and matched by their bytes. False only means that the text must be read.
 */
export function isWord(bytes: Uint8Array, start: number, end: number): boolean {
  let at = start;
  while (at < end && !isDigit(bytes[at])) at++;
  if (at === end) return true;
  // Letters before the digits are a currency or a month, and only `EUR5.00` has the two touch.
  if (at - start > 3 && isLetter(bytes[at - 1])) return true;
  for (let run = 0, touches = 0; at < end; at++) {
    const byte = bytes[at];
    if (byte === AT_SIGN || byte === UNDERSCORE) return true;
    if (byte > NINE && isLetter(byte) && isDigit(bytes[at - 1]) && isDigit(bytes[at + 1]) && ++touches > 1) return true;
    run = isDigit(byte) ? run + 1 : 0;
    // A year has four digits, and a currency is not tied to its number by a dash.
    if (run === 5 && at - start > 5 && bytes[at - 5] === MINUS && isLetter(bytes[at - 6])) return true;
  }
  return false;
}

function isLetter(byte: number): boolean {
  return (byte | 0x20) - 0x61 >>> 0 < 26;
}

/**
 * Turns the bytes of `2026-03-04 10:00:00` into those of its `sortableTime`, which takes one more, and gives their end.
 * It gives -1 where the text is not ISO 8601 in UTC or with no zone, and may then have changed it.
 */
export function makeSortableTime(bytes: Uint8Array, start: number, end: number): number {
  if (!plainTimeForm(bytes, start, end)) return -1;
  if (end - start > 10) {
    bytes[start + 10] = T;
    if (bytes[end - 1] !== Z) bytes[end++] = Z;
  }
  return isSortableTime(end - start, (index) => bytes[start + index]) ? end : -1;
}

/** Above 1, and the same for ISO 8601 days or times that have no offset and are spelt alike. It is 0 for other text. */
export function plainTimeForm(bytes: Uint8Array, start: number, end: number): number {
  const length = end - start;
  if (length < 10 || length > 30 || bytes[start + 4] !== MINUS || bytes[start + 7] !== MINUS) return 0;
  if (!isDigit(bytes[start]) || !isDigit(bytes[start + 5]) || !isDigit(bytes[start + 9])) return 0;
  if (length === 10) return length;
  const last = bytes[end - 1] === Z ? end - 1 : end;
  for (let at = start + 20; at < last; at++) if (!isDigit(bytes[at])) return 0;
  const isPlain = bytes[start + 16] === COLON && (last - start === 19 || bytes[start + 19] === POINT);
  return isPlain ? (end - last) << 16 | bytes[start + 10] << 8 | length : 0;
}
