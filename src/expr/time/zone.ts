import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { didYouMean } from "../../util/suggest.ts";
import { memoized } from "../../util/memo.ts";
import { SECONDS_PER_DAY } from "../../data/time/calendar.ts";

export interface Zone {
  name: string;
  /** Seconds east of UTC at an instant. */
  offsetAt(seconds: number): number;
}

export const UTC: Zone = { name: "UTC", offsetAt: () => 0 };

/** About 270 years of days. */
const MAX_REMEMBERED_DAYS = 100_000;

/** An IANA name or an offset such as `+02:00`. */
export const zoneOf: (name: string) => Zone = memoized((name) => {
  if (/^(utc|z)$/i.test(name)) return UTC;
  const exactly = (seconds: number) =>
    Temporal.Instant.fromEpochMilliseconds(seconds * 1000).toZonedDateTimeISO(name).offsetNanoseconds / 1e9;
  try {
    exactly(0);
  } catch {
    const hint = didYouMean(name, Intl.supportedValuesOf("timeZone")) ||
      ' Name one such as "Europe/Berlin" or "+02:00"';
    throw new RecordError(`${show(name)} is not a time zone.${hint}`);
  }
  // The offset of each day seen, or NaN for a day on which it changes.
  const days = new Map<number, number>();
  return {
    name,
    offsetAt(seconds) {
      const day = Math.floor(seconds / SECONDS_PER_DAY);
      let offset = days.get(day);
      if (offset === undefined) {
        if (days.size >= MAX_REMEMBERED_DAYS) days.clear();
        const first = exactly(day * SECONDS_PER_DAY);
        days.set(day, offset = first === exactly((day + 1) * SECONDS_PER_DAY) ? first : NaN);
      }
      return offset === offset ? offset : exactly(seconds);
    },
  };
});

/** When the zone's clocks show `wall`. A time that occurs twice is the first; one that is skipped moves forward. */
export function instantOf(wall: number, zone: Zone): number {
  if (zone === UTC) return wall;
  const before = zone.offsetAt(wall - SECONDS_PER_DAY);
  if (zone.offsetAt(wall - before) === before) return wall - before;
  const after = zone.offsetAt(wall + SECONDS_PER_DAY);
  return wall - (zone.offsetAt(wall - after) === after ? after : before);
}
