// A workbook stores a date as a count of days, its serial, and a time as the fraction of one.
import type { ByteWriter } from "../../bytes/bytes.ts";
import { dayNumber, SECONDS_PER_DAY, secondsOf, type Spelt } from "../../data/time/calendar.ts";
import { isInRange, writeClock, writeDate } from "../../data/time/iso.ts";

const EPOCH_1900 = dayNumber(1899, 12, 30), EPOCH_1904 = dayNumber(1904, 1, 1);
/** Excel counts a 29 February 1900 that never was, so the serials before this one are a day behind. */
const MARCH_1900 = 61;

/** What the format of a cell shows of its serial. `utc` is a date and a time that say they are in UTC. */
export type TimeKind = "date" | "datetime" | "utc" | "time" | "duration";

/** Writes a serial in ISO 8601 to the millisecond, with all that it holds. False means that it is out of range. */
export function writeSerial(serial: number, kind: TimeKind, isFrom1904: boolean, out: ByteWriter): boolean {
  const total = Math.round(serial * SECONDS_PER_DAY * 1000), seconds = Math.floor(total / 1000);
  const days = Math.floor(seconds / SECONDS_PER_DAY), clock = seconds - days * SECONDS_PER_DAY;
  const epoch = isFrom1904 ? EPOCH_1904 : EPOCH_1900 + +(days > 0 && days < MARCH_1900 - 1);
  const midnight = (epoch + days) * SECONDS_PER_DAY, nanos = (total - 1000 * seconds) * 1e6;
  if (!isInRange(midnight)) return false;
  // A time of day that has a few days in it is a sum of times.
  if (kind === "duration" || (kind === "time" && days < MARCH_1900) || (days === 0 && !isFrom1904)) {
    writeDuration(total, out);
    return true;
  }
  writeDate(midnight, out);
  if (kind === "date" && clock === 0 && nanos === 0) return true;
  out.text("T");
  writeClock(clock, nanos, out);
  if (kind === "utc") out.text("Z");
  return true;
}

function writeDuration(milliseconds: number, out: ByteWriter): void {
  const length = Math.abs(milliseconds), seconds = Math.floor(length / 1000), hundredHours = 360_000;
  if (milliseconds < 0) out.text("-");
  if (seconds >= hundredHours) out.number(Math.floor(seconds / hundredHours));
  writeClock(seconds % hundredHours, length % 1000 * 1e6, out);
}

/** The serial of a time, unless programs disagree on its day or a cell would lose some of its digits. */
export function serialOf(time: Spelt): number | undefined {
  const seconds = secondsOf(time) - EPOCH_1900 * SECONDS_PER_DAY;
  if (seconds < MARCH_1900 * SECONDS_PER_DAY || time.nanos % 1e6 !== 0 || time.second > 59) return undefined;
  return (seconds + time.nanos / 1e9) / SECONDS_PER_DAY;
}
