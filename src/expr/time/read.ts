import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { notATime, notationOf } from "../../data/meaning.ts";
import { Notated } from "../../data/notation.ts";
import type { Value } from "../../data/value.ts";
import { needText } from "../convert.ts";
import { civilOf, secondsOf, type Spelt, type Time } from "../../data/time/calendar.ts";
import { readEveryday } from "../../data/time/everyday.ts";
import { readerOf } from "./format.ts";
import { readIso } from "../../data/time/iso.ts";
import { exists } from "../../data/time/written.ts";
import { instantOf, UTC, type Zone } from "./zone.ts";

/** Reads a value by a strptime format, or else in any spelling that has one meaning. It throws a `RecordError`. */
export function readSpelt(value: Value, format?: string): Spelt {
  if (format === undefined && Number.isInteger(value)) {
    const recent = recentEpoch(value as number);
    if (recent) return recent;
  }
  const text = needText(value);
  const spelt = format === undefined ? readIso(text) ?? readEveryday(text, notationOf(value)) : readerOf(format)(text);
  if (exists(spelt)) return spelt;
  if (format === undefined && value instanceof Notated) throw notATime(value);
  if (spelt) throw new RecordError(`${show(value)} is not a day or time that exists`);
  if (format !== undefined) throw new RecordError(`${show(value)} is not in the format ${show(format)}`);
  throw new RecordError(`${show(value)} is not a date in a known spelling. Give a format, such as "%d/%m/%Y"`);
}

/** Spares the usual counts of seconds and milliseconds, of 10 and 13 digits, the way through text. */
function recentEpoch(count: number): Spelt | undefined {
  const milliseconds = count < 1e10 ? count * 1000 : count;
  if (milliseconds < 1e12 || milliseconds >= 1e13) return undefined;
  const { year, month, day, hour, minute, second } = civilOf(Math.floor(milliseconds / 1000));
  return { year, month, day, hour, minute, second, nanos: milliseconds % 1000 * 1e6, isDay: false, offset: 0 };
}

/** `zone` is where a time of day with no offset of its own was meant. */
export function readTime(value: Value, format?: string, zone: Zone = UTC): Time {
  const spelt = readSpelt(value, format), { nanos, isDay, offset } = spelt, wall = secondsOf(spelt);
  return { seconds: isDay ? wall : offset === undefined ? instantOf(wall, zone) : wall - offset, nanos, isDay };
}
