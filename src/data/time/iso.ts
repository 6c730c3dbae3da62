import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import { RecordError } from "../../util/errors.ts";
import { civilOf, dayNumber, SECONDS_PER_DAY, type Spelt, speltDay, type Time } from "./calendar.ts";

const DASH = 0x2d, COLON = 0x3a, T = 0x54, Z = 0x5a;
const FIRST_SECOND = dayNumber(0, 1, 1) * SECONDS_PER_DAY, END_SECOND = dayNumber(10_000, 1, 1) * SECONDS_PER_DAY;

/** Far below zero where they are not two digits, so that no sum with it passes for a valid part of a time. */
function twoDigits(text: string, at: number): number {
  const tens = text.charCodeAt(at) - 0x30, ones = text.charCodeAt(at + 1) - 0x30;
  return tens >= 0 && tens <= 9 && ones >= 0 && ones <= 9 ? tens * 10 + ones : -100_000;
}

/** Reads the spellings that programs write, `2026-03-04` and `2026-03-04T10:00:00.5+01:00`, without checking ranges. */
export function readIso(text: string): Spelt | undefined {
  const { length } = text;
  if (length < 10 || text.charCodeAt(4) !== DASH || text.charCodeAt(7) !== DASH) return undefined;
  const spelt = speltDay(twoDigits(text, 0) * 100 + twoDigits(text, 2), twoDigits(text, 5), twoDigits(text, 8));
  if (length === 10) return spelt;
  if (length < 19 || text.charCodeAt(13) !== COLON || text.charCodeAt(16) !== COLON) return undefined;
  if (text.charCodeAt(10) !== T && text.charCodeAt(10) !== 0x20) return undefined;
  spelt.isDay = false;
  spelt.hour = twoDigits(text, 11);
  spelt.minute = twoDigits(text, 14);
  spelt.second = twoDigits(text, 17);
  let at = 19;
  if (at < length && text.charCodeAt(at) === 0x2e) {
    for (let weight = 1e8; ++at < length; weight = weight / 10 | 0) {
      const digit = text.charCodeAt(at) - 0x30;
      if (digit >>> 0 > 9) break;
      spelt.nanos += digit * weight;
    }
  }
  if (at === length) return spelt;
  spelt.offset = offsetAtEnd(text, at);
  return spelt.offset === undefined ? undefined : spelt;
}

/** The seconds in `Z`, `+01`, `+0100` or `+01:00`, if that is all from `at` on. */
export function offsetAtEnd(text: string, at: number): number | undefined {
  const sign = text.charCodeAt(at), rest = text.length - at;
  if (sign === Z) return rest === 1 ? 0 : undefined;
  const hasMinutes = rest === 5 || (rest === 6 && text.charCodeAt(at + 3) === COLON);
  if ((sign !== 0x2b && sign !== DASH) || (rest !== 3 && !hasMinutes)) return undefined;
  const hours = twoDigits(text, at + 1), minutes = hasMinutes ? twoDigits(text, text.length - 2) : 0;
  if (hours >>> 0 > 23 || minutes >>> 0 > 59) return undefined;
  return sign === DASH ? 0 - hours * 3600 - minutes * 60 : hours * 3600 + minutes * 60;
}

export function isInRange(seconds: number): boolean {
  return seconds >= FIRST_SECOND && seconds < END_SECOND;
}

export function nearestInRange(seconds: number): number {
  return Math.max(FIRST_SECOND, Math.min(seconds, END_SECOND - 1));
}

export function checkRange(seconds: number): number {
  if (isInRange(seconds)) return seconds;
  throw new RecordError("the time lies outside the years 0 to 9999");
}

/** Two digits and the byte that follows them, as a word. */
function pair(number: number, next: number): number {
  const tens = number * 103 >> 10;
  return 0x3030 | tens | number - 10 * tens << 8 | next << 16;
}

/** `2026-03-04`, or `2026-03-04T10:00:00Z` with 3, 6 or 9 more digits where the time has them. */
export function writeIso({ seconds, nanos, isDay }: Time, out: ByteWriter): void {
  writeDate(checkRange(seconds), out);
  if (isDay) return;
  out.byte(T);
  writeClock(seconds - Math.floor(seconds / SECONDS_PER_DAY) * SECONDS_PER_DAY, nanos, out);
  out.byte(Z);
}

/** For the years 0 to 9999. */
export function writeDate(seconds: number, out: ByteWriter): void {
  const { year, month, day } = civilOf(seconds);
  out.reserve(10);
  const { view, at } = out;
  view.setInt32(at, pair(year / 100 | 0, 0), true);
  view.setInt32(at + 2, pair(year % 100, DASH), true);
  view.setInt32(at + 5, pair(month, DASH), true);
  view.setInt32(at + 8, pair(day, 0), true);
  out.at = at + 10;
}

/** `seconds` are counted from midnight. */
export function writeClock(seconds: number, nanos: number, out: ByteWriter): void {
  out.reserve(8);
  const minutes = (seconds >>> 0) / 60 | 0, hours = minutes / 60 | 0, { view, at } = out;
  view.setInt32(at, pair(hours % 100, COLON), true);
  view.setInt32(at + 3, pair(minutes - 60 * hours | 0, COLON), true);
  view.setInt32(at + 6, pair(seconds - 60 * minutes | 0, 0), true);
  out.at = at + 8;
  if (nanos !== 0) writeFraction(nanos, out);
}

function writeFraction(nanos: number, out: ByteWriter): void {
  const point = out.at;
  out.number(1e9 + nanos);
  out.bytes[point] = 0x2e;
  out.at = point + (nanos % 1e6 === 0 ? 4 : nanos % 1e3 === 0 ? 7 : 10);
}

const scratch = new ByteWriter();

export function isoText(time: Time): string {
  scratch.at = 0;
  writeIso(time, scratch);
  return decodeText(scratch.bytes, 0, scratch.at);
}
