import type { Scope } from "../../contracts/context.ts";
import { parseDuration } from "../../util/duration.ts";
import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { toDouble } from "../../data/number.ts";
import { civilOf, dayNumber, plusMonths, SECONDS_PER_DAY, type Time } from "../../data/time/calendar.ts";
import { checkRange, isoText } from "../../data/time/iso.ts";
import type { Value } from "../../data/value.ts";
import { isBlank, needNumber, needText } from "../convert.ts";
import { memoized } from "../../util/memo.ts";
import { readerOf, writerOf } from "../time/format.ts";
import { readTime } from "../time/read.ts";
import { instantOf, UTC, type Zone, zoneOf } from "../time/zone.ts";
import { NONE, pushTime, stack } from "../text/stack.ts";
import type { Declaration } from "./built_in.ts";

/** A span of either kind: months have no fixed length. */
type Unit = { seconds: number; months?: undefined } | { months: number };

const UNITS: [RegExp, Unit][] = [
  [/^(ms|millis(econds?)?)$/, { seconds: 0.001 }],
  [/^(s|sec(ond)?s?)$/, { seconds: 1 }],
  [/^(m|min(ute)?s?)$/, { seconds: 60 }],
  [/^(h|hours?)$/, { seconds: 3600 }],
  [/^(d|days?)$/, { seconds: SECONDS_PER_DAY }],
  [/^(w|weeks?)$/, { seconds: 7 * SECONDS_PER_DAY }],
  [/^(mo|months?)$/, { months: 1 }],
  [/^(q|quarters?)$/, { months: 3 }],
  [/^(y|years?)$/, { months: 12 }],
];

function findUnit(name: string): Unit | undefined {
  return UNITS.find(([pattern]) => pattern.test(name.toLowerCase()))?.[1];
}

const unitOf = memoized((name): Unit => {
  const unit = findUnit(name);
  if (unit) return unit;
  throw new RecordError(
    `${show(name)} is not a unit. Use ms, seconds, minutes, hours, days, weeks, months, quarters or years`,
  );
});

/** `-7d`, `1h30m` or `3 months`. */
const spanOf = memoized((text): [number, Unit] => {
  const single = /^([+-]?\d+(?:\.\d+)?) *([a-z]+)$/i.exec(text.trim());
  if (single) return [Number(single[1]), unitOf(single[2])];
  const milliseconds = parseDuration(text.replace(/^[+-]/, ""));
  if (milliseconds !== undefined) return [text.startsWith("-") ? -milliseconds : milliseconds, unitOf("ms")];
  throw new RecordError(
    `${show(text)} is not a duration such as "7d" or "-1h30m". After a number, give a unit: "days"`,
  );
});

function zoneNamed(name: Value | undefined): Zone {
  return name === undefined || name === null ? UTC : zoneOf(needText(name));
}

/** Whole days and months follow the zone's wall clock, and all else is time that passes. */
function add({ seconds, nanos, isDay }: Time, amount: number, unit: Unit, zone: Zone): Time {
  const isWhole = Number.isInteger(amount);
  if (unit.months === undefined && (unit.seconds < SECONDS_PER_DAY || !isWhole)) {
    const whole = Math.floor(amount * unit.seconds);
    // A double holds a long span only to about the microsecond.
    const fraction = isWhole && unit.seconds < 1 ? (amount - whole * 1000) / 1000 : amount * unit.seconds - whole;
    const total = nanos + Math.round(fraction * 1e6) * 1000;
    const start = isDay ? instantOf(seconds, zone) : seconds;
    return { seconds: start + whole + Math.floor(total / 1e9), nanos: total % 1e9, isDay: false };
  }
  if (!isWhole) throw new RecordError(`${amount} is not a whole number of months or years`);
  const wall = isDay ? seconds : seconds + zone.offsetAt(seconds);
  checkRange(wall + amount * (unit.months === undefined ? unit.seconds : unit.months * 28 * SECONDS_PER_DAY));
  const moved = unit.months === undefined ? wall + amount * unit.seconds : plusMonths(wall, amount * unit.months);
  return { seconds: isDay ? moved : instantOf(moved, zone), nanos, isDay };
}

function difference(end: Time, start: Time, unit: Unit): number {
  const nanos = end.nanos - start.nanos, milliseconds = (end.seconds - start.seconds) * 1000 + nanos / 1e6;
  if (unit.months === undefined) return milliseconds / (unit.seconds * 1000);
  if (milliseconds < 0) return 0 - difference(start, end, unit);
  const from = civilOf(start.seconds), to = civilOf(end.seconds);
  const months = (to.year - from.year) * 12 + to.month - from.month;
  const isShort = (end.seconds - plusMonths(start.seconds, months) || nanos) < 0;
  return Math.floor((isShort ? months - 1 : months) / unit.months);
}

/** 5 January 1970. */
const FIRST_MONDAY = 4 * SECONDS_PER_DAY;

function floorTo(number: number, step: number): number {
  return Math.floor(number / step) * step;
}

/** The start of the unit that holds a time, by the zone's clocks and calendar. */
function truncate({ seconds, nanos, isDay }: Time, unit: Unit, zone: Zone): Time {
  const offset = isDay ? 0 : zone.offsetAt(seconds), wall = seconds + offset;
  if (unit.months !== undefined) {
    const { year, month } = civilOf(wall), day = dayNumber(year, 1 + floorTo(month - 1, unit.months), 1);
    return { seconds: day * SECONDS_PER_DAY, nanos: 0, isDay: true };
  }
  if (unit.seconds >= SECONDS_PER_DAY) {
    return { seconds: FIRST_MONDAY + floorTo(wall - FIRST_MONDAY, unit.seconds), nanos: 0, isDay: true };
  }
  if (isDay) return { seconds: instantOf(seconds, zone), nanos: 0, isDay: false };
  if (unit.seconds < 1) return { seconds, nanos: floorTo(nanos, 1e6), isDay };
  // The time's own offset keeps apart the two hours that have one name when clocks go back.
  return { seconds: floorTo(wall, unit.seconds) - offset, nanos: 0, isDay };
}

/** SQL has the unit first. */
function checkNotUnit(text: string): void {
  if (findUnit(text)) throw new RecordError(`the time comes first. Write date_trunc(time, ${show(text)})`);
}

export const times: Declaration[] = [
  {
    signature: "now()",
    summary: "The present time.",
    needs: "scope",
    call({ clock }: Scope) {
      const now = Math.floor(clock.now()), seconds = Math.floor(now / 1000);
      return isoText({ seconds, nanos: (now - seconds * 1000) * 1e6, isDay: false });
    },
  },
  {
    signature: "date(x, format?, zone?)",
    summary: "Reads a day or a time. `format` may be `null`; `zone` is that of a time which has no offset.",
    takesNull: true,
    givesStacked: true,
    checks: { 1: readerOf, 2: zoneOf },
    call: (x: Value, format: Value = null, zone?: Value) =>
      isBlank(x) ? NONE : pushTime(readTime(x, format === null ? undefined : needText(format), zoneNamed(zone))),
  },
  {
    signature: "format_date(time, format, zone?)",
    summary: "Writes a time as the clocks of `zone` show it.",
    isMeantAsText: true,
    checks: { 1: writerOf, 2: zoneOf },
    givesStacked: true,
    call(time: Value, format: Value, zone?: Value) {
      if (isBlank(time)) return NONE;
      const start = stack.at;
      writerOf(needText(format))(readTime(time), zoneNamed(zone), stack);
      return start;
    },
  },
  {
    signature: "date_add(time, amount, unit?, zone?)",
    summary:
      'Adds a duration such as `"-1h30m"`, or a number of units. Days and months keep the time of day in `zone`.',
    givesStacked: true,
    checks: { 2: unitOf, 3: zoneOf },
    call(time: Value, amount: Value, unit?: Value, zone?: Value) {
      if (isBlank(time) || isBlank(amount)) return NONE;
      const span = unit === undefined ? spanOf(needText(amount)) : undefined;
      const count = span ? span[0] : toDouble(needNumber(amount));
      return pushTime(add(readTime(time), count, span ? span[1] : unitOf(needText(unit!)), zoneNamed(zone)));
    },
  },
  {
    signature: "date_diff(end, start, unit?)",
    summary: "`end` minus `start`, in seconds by default. Months and years are whole; other units have a fraction.",
    checks: { 2: unitOf },
    call: (end: Value, start: Value, unit: Value = "seconds") =>
      isBlank(end) || isBlank(start) ? null : difference(readTime(end), readTime(start), unitOf(needText(unit))),
  },
  {
    signature: "date_trunc(time, unit, zone?)",
    summary: "The start of the hour, month or other unit in `zone`. From `day` up it is a day. Weeks start on Monday.",
    givesStacked: true,
    checks: { 0: checkNotUnit, 1: unitOf, 2: zoneOf },
    call: (time: Value, unit: Value, zone?: Value) =>
      isBlank(time) ? NONE : pushTime(truncate(readTime(time), unitOf(needText(unit)), zoneNamed(zone))),
  },
];
