// The proleptic Gregorian calendar in plain arithmetic: `Date` and `Temporal` cost more per call than a whole row may.

export const SECONDS_PER_DAY = 86_400;

/** An instant, or a calendar day, which stands for its midnight in UTC. */
export interface Time {
  /** Whole seconds since the epoch. */
  seconds: number;
  nanos: number;
  isDay: boolean;
}

/** What a clock on the wall shows. */
export interface Civil {
  year: number;
  month: number;
  day: number;
  hour: number;
  minute: number;
  second: number;
}

/** A time as it was spelt. Without an `offset` (seconds east of UTC) it is yet to be placed in a zone. */
export interface Spelt extends Civil {
  nanos: number;
  isDay: boolean;
  offset: number | undefined;
}

export const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
export const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");

export function speltDay(year: number, month: number, day: number): Spelt {
  return { year, month, day, hour: 0, minute: 0, second: 0, nanos: 0, isDay: true, offset: undefined };
}

export function daysInMonth(year: number, month: number): number {
  if (month === 2) return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 29 : 28;
  return month === 4 || month === 6 || month === 9 || month === 11 ? 30 : 31;
}

/** A leap second and `24:00:00` pass, and mean the start of the next minute and day. */
export function isValid({ year, month, day, hour, minute, second }: Civil): boolean {
  return year >= 0 && month >= 1 && month <= 12 && day >= 1 && day <= daysInMonth(year, month) &&
    hour >= 0 && (hour < 24 || hour + minute + second === 24 && hour === 24) &&
    minute >= 0 && minute < 60 && second >= 0 && second <= 60;
}

// Years are counted from March, which puts the leap day last, and from the year -400, which keeps them positive.
const DAYS_PER_ERA = 146_097;
const EPOCH_DAY = 719_468 + DAYS_PER_ERA;

function daysBefore(marchYear: number): number {
  return 365 * marchYear + (marchYear >> 2) - (marchYear / 100 | 0) + (marchYear / 400 | 0);
}

/** Days since the epoch. `day` may lie outside the month. */
export function dayNumber(year: number, month: number, day: number): number {
  const sinceMarch = month > 2 ? month - 3 : month + 9;
  return daysBefore(year + (month > 2 ? 400 : 399)) + ((153 * sinceMarch + 2) / 5 | 0) + day - 1 - EPOCH_DAY;
}

export function secondsOf({ year, month, day, hour, minute, second }: Civil): number {
  return dayNumber(year, month, day) * SECONDS_PER_DAY + hour * 3600 + minute * 60 + second;
}

export function civilOf(seconds: number): Civil {
  const epochDay = Math.floor(seconds / SECONDS_PER_DAY), time = seconds - epochDay * SECONDS_PER_DAY | 0;
  const days = epochDay + EPOCH_DAY | 0;
  let marchYear = (days + 2) / 365.2425 | 0;
  if (daysBefore(marchYear) > days) marchYear--;
  const dayOfYear = days - daysBefore(marchYear), sinceMarch = (5 * dayOfYear + 2) / 153 | 0;
  return {
    year: marchYear - (sinceMarch < 10 ? 400 : 399),
    month: sinceMarch < 10 ? sinceMarch + 3 : sinceMarch - 9,
    day: dayOfYear - ((153 * sinceMarch + 2) / 5 | 0) + 1,
    hour: time / 3600 | 0,
    minute: (time / 60 | 0) % 60,
    second: time % 60,
  };
}

/** The last days of a long month become the last day of a shorter one. */
export function plusMonths(seconds: number, months: number): number {
  const civil = civilOf(seconds), total = civil.year * 12 + civil.month - 1 + months;
  const year = Math.floor(total / 12), month = total - year * 12 + 1;
  return secondsOf({ ...civil, year, month, day: Math.min(civil.day, daysInMonth(year, month)) });
}
