import type { ByteWriter } from "../../bytes/bytes.ts";
import { POWERS_OF_TEN } from "../../bytes/powers_of_ten.ts";
import { civilOf, dayNumber, SECONDS_PER_DAY } from "../../data/time/calendar.ts";
import { writeClock, writeDate } from "../../data/time/iso.ts";
import { type Leaf, meaningOf, widthOf } from "./types.ts";

// Values that JSON has no type for are text: times in ISO 8601, and bytes as DuckDB shows them.

/** Writes the value that is stored from `start` to `end`. */
export type Speller = (view: DataView, start: number, end: number, out: ByteWriter) => void;

/** The Julian day on which INT96 timestamps have 1970-01-01. */
export const JULIAN_EPOCH = 2_440_588;

/**
 * 2^64 microseconds. Spark counts those from the first Julian day in 64 bits, so it writes its latest timestamps this
 * much too early, which is before any that it has.
 */
const OVERFLOW = { days: 213_503_982, nanos: 28_909_551_616_000 };

export function spellerOf(leaf: Leaf): Speller {
  const meaning = meaningOf(leaf), width = widthOf(leaf);
  switch (meaning.kind) {
    case "date":
      return (view, start, _, out) => {
        if (!wroteInfinity(view, start, width, out)) writeDay(view.getInt32(start, true), out);
      };
    case "time":
    case "timestamp": {
      const { kind, digits, isUtc } = meaning, perSecond = 10 ** digits, nanosEach = 1e9 / perSecond;
      const isTime = kind === "time";
      return (view, start, _, out) => {
        let ticks = width === 4 ? view.getInt32(start, true) : int64At(view, start), seconds = 0;
        if (Math.abs(ticks) > 2 ** 52) {
          if (wroteInfinity(view, start, width, out)) return;
          const exact = view.getBigInt64(start, true);
          seconds = Number(exact / BigInt(perSecond));
          ticks = Number(exact % BigInt(perSecond));
        }
        const more = Math.floor(ticks / perSecond), nanos = (ticks - more * perSecond) * nanosEach;
        if (isTime) writeClock(seconds + more, nanos, out);
        else writeTimestamp(seconds + more, nanos, out);
        if (isUtc) out.byte(0x5a);
      };
    }
    case "int96":
      return (view, start, _, out) => {
        let nanos = int64At(view, start), day = view.getInt32(start + 8, true) - JULIAN_EPOCH;
        if (day < -OVERFLOW.days / 2) [day, nanos] = [day + OVERFLOW.days, nanos + OVERFLOW.nanos];
        const seconds = Math.floor(nanos / 1e9);
        writeTimestamp(day * SECONDS_PER_DAY + seconds, nanos - seconds * 1e9, out);
      };
    case "interval":
      return (view, start, _, out) => {
        const [months, days, milliseconds] = [0, 4, 8].map((at) => view.getUint32(start + at, true));
        out.text(`P${months}M${days}DT${milliseconds / 1000}S`);
      };
    case "uuid":
      return (view, start, _, out) => {
        const hex = new Uint8Array(view.buffer, view.byteOffset + start, 16).toHex();
        out.text(hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"));
      };
    default:
      return writeBinary;
  }
}

/** Rounded where it is beyond 2^53. */
export function int64At(view: DataView, at: number): number {
  return view.getInt32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
}

function writeBinary(view: DataView, start: number, end: number, out: ByteWriter): void {
  for (let at = start; at < end; at++) {
    const byte = view.getUint8(at);
    if (byte >= 0x20 && byte < 0x7f && byte !== 0x5c && byte !== 0x22 && byte !== 0x27) out.byte(byte);
    else out.text(`\\x${byte.toString(16).toUpperCase().padStart(2, "0")}`);
  }
}

/** DuckDB and PostgreSQL store a time before or after all others as the greatest number of either sign. */
function wroteInfinity(view: DataView, at: number, width: number, out: ByteWriter): boolean {
  const stored = width === 4 ? view.getInt32(at, true) : view.getBigInt64(at, true);
  const isInfinite = (stored < 0 ? -stored : stored) >= (width === 4 ? 2 ** 31 - 1 : 2n ** 63n - 1n);
  if (isInfinite) out.text(stored < 0 ? "-infinity" : "infinity");
  return isInfinite;
}

function writeTimestamp(seconds: number, nanos: number, out: ByteWriter): void {
  const day = Math.floor(seconds / SECONDS_PER_DAY);
  writeDay(day, out);
  out.byte(0x54);
  writeClock(seconds - day * SECONDS_PER_DAY, nanos, out);
}

/** The calendar repeats after 400 years. */
const ERA_SECONDS = (dayNumber(400, 1, 1) - dayNumber(0, 1, 1)) * SECONDS_PER_DAY;

/** A year beyond 0 to 9999 has a sign and at least six digits. */
function writeDay(day: number, out: ByteWriter): void {
  const seconds = day * SECONDS_PER_DAY,
    eras = Math.floor(seconds / ERA_SECONDS),
    within = seconds - eras * ERA_SECONDS,
    start = out.at;
  const year = civilOf(within).year + 400 * eras;
  if (year >= 0 && year <= 9999) return writeDate(seconds, out);
  writeDate(within, out);
  const monthAndDay = out.bytes.slice(start + 4, out.at);
  out.at = start;
  out.text((year < 0 ? "-" : "+") + String(Math.abs(year)).padStart(6, "0"));
  out.append(monthAndDay);
}

/** The double with the fewest digits that rounds to this narrower float: 1.1 and not 1.100000023841858. */
export function shortestFloat(float: number, narrow: (number: number) => number = Math.fround): number {
  const size = Math.abs(float);
  if (size === 0 || !(size < Infinity)) return float;
  // Scaling by an exact power of ten spares making text. A float32 that needs fewer than six digits gets zeros.
  const isScalable = narrow === Math.fround && size >= 1e-12 && size < 1e6;
  for (let digits = isScalable ? 6 : 1, whole = Math.floor(Math.log10(size)) + 1; digits <= 9; digits++) {
    const scale = POWERS_OF_TEN[isScalable ? digits - whole : 0];
    const short = isScalable ? Math.round(float * scale) / scale : Number(float.toPrecision(digits));
    if (narrow(short) === float) return short;
  }
  return float;
}
