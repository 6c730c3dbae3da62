// Most texts are plainly words, or times as programs write them. Telling so from their bytes spares them the readers of
// amounts and dates, and lets them be ordered and matched without becoming strings.
import { isDigit } from "./json_read.ts";
import { mayNameTime } from "./time/words.ts";

const DASH = 0x2d, POINT = 0x2e, SLASH = 0x2f, COLON = 0x3a, AT_SIGN = 0x40, UNDERSCORE = 0x5f;
const T = 0x54, Z = 0x5a, ZERO = 0x30;

/** `UNKNOWN` text must be read, a `WORD` is neither an amount nor a time, and any greater form is that of a time. */
export const UNKNOWN = 0, WORD = 1, DAY = 10;

/** The form of UTF-8 text. Texts of one form, unless that is `UNKNOWN`, are ordered as their bytes are. */
export function formOf(bytes: Uint8Array, start: number, end: number): number {
  return timeForm(bytes, start, end) || (isWord(bytes, start, end) ? WORD : UNKNOWN);
}

/** No amount or time is longer. */
const scratch = new Uint8Array(100);

export function formOfText(text: string): number {
  const { length } = text;
  if (length > scratch.length) return WORD;
  for (let at = 0; at < length; at++) scratch[at] = Math.min(text.charCodeAt(at), 0x80);
  return formOf(scratch, 0, length);
}

/** For ISO 8601 in UTC or with no zone: a number that stands for its length and its letters. */
function timeForm(bytes: Uint8Array, start: number, end: number): number {
  const length = end - start;
  if (length < DAY || length > 30 || bytes[start + 4] !== DASH || bytes[start + 7] !== DASH) return UNKNOWN;
  if (!isDigit(bytes[start]) || !isDigit(bytes[start + 5]) || !isDigit(bytes[start + 9])) return UNKNOWN;
  if (length === DAY) return DAY;
  const last = bytes[end - 1] === Z ? end - 1 : end;
  for (let at = start + 20; at < last; at++) if (!isDigit(bytes[at])) return UNKNOWN;
  const hasClock = last - start >= 19 && bytes[start + 16] === COLON;
  return hasClock && (last - start === 19 || bytes[start + 19] === POINT)
    ? (end - last) << 16 | bytes[start + 10] << 8 | length
    : UNKNOWN;
}

/** Respells text whose form is that of a time as `isoText` would, and gives its new end. It may grow by three bytes. */
export function respellTime(bytes: Uint8Array, start: number, end: number): number {
  if (end - start === DAY) return end;
  if (bytes[end - 1] === Z) end--;
  const point = start + 19;
  while (end > point + 1 && bytes[end - 1] === ZERO) end--;
  if (end === point + 1) end = point;
  while (end > point && (end - point) % 3 !== 1) bytes[end++] = ZERO;
  bytes[start + 10] = T;
  bytes[end] = Z;
  return end + 1;
}

function isLetter(byte: number): boolean {
  return (byte | 0x20) - 0x61 >>> 0 < 26;
}

/** The first letters in an amount or a time are a currency, a unit, a month or a weekday. */
function isWord(bytes: Uint8Array, start: number, end: number): boolean {
  let at = start;
  while (at < end && !isDigit(bytes[at])) at++;
  if (at === end) return true;
  const firstDigit = at;
  for (at = start; at < end && !isLetter(bytes[at]);) at++;
  const first = at;
  while (at < end && isLetter(bytes[at])) at++;
  if (at === first || (first + 3 <= end && mayNameTime(bytes, first))) return false;
  if (first < firstDigit) {
    if (at - first > 3 || bytes[at] === SLASH || (bytes[at] === DASH && !has(POINT, bytes, at, end))) return true;
    if (first === start && at === firstDigit && areDigits(bytes, at, end)) return true;
  } else if (at - first > 4 || (at - first === 4 && bytes[first] <= Z && bytes[first + 1] > Z)) return true;
  // Hexadecimal digits have more letters between digits than an exponent and the `T` of a time account for.
  for (let lone = 0; at < end; at++) {
    if (bytes[at] === AT_SIGN || bytes[at] === UNDERSCORE) return true;
    if (isLetter(bytes[at]) && isDigit(bytes[at - 1]) && at + 1 < end && isDigit(bytes[at + 1]) && ++lone > 1) {
      return true;
    }
  }
  return false;
}

function has(byte: number, bytes: Uint8Array, at: number, end: number): boolean {
  while (at < end && bytes[at] !== byte) at++;
  return at < end;
}

function areDigits(bytes: Uint8Array, at: number, end: number): boolean {
  while (at < end && isDigit(bytes[at])) at++;
  return at === end;
}
