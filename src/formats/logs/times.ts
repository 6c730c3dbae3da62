// The ways in which logs spell a time, turned into ISO 8601. The digits and the zone stay as they are.

const MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec".match(/.../g)!;
const MONTH_NUMBERS = new Map(MONTHS.map((name, index) => [name, String(index + 1).padStart(2, "0")]));

const CLOCK = String.raw`((?:[01]\d|2[0-3]):[0-5]\d:(?:[0-5]\d|60))(?:[.,](\d{1,9}))?`;
const ZONE = String.raw`(?: ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?`;
/** `2026-01-02 03:04:05,678` and `2026/01/02 03:04:05`. */
const NUMERIC = new RegExp(String.raw`^(\d{4})[-/](\d\d)[-/](\d\d)[T ]${CLOCK}${ZONE}$`);
/** `02/Jan/2026:03:04:05 +0100`. */
const OF_SERVERS = new RegExp(String.raw`^(\d\d)[-/ ](\w{3})[-/ ](\d{4})[: ]${CLOCK}${ZONE}$`);
/** `Jan  2 03:04:05`, perhaps with a weekday, and with a year before or behind the clock. */
const OF_SYSLOG = new RegExp(String.raw`^(?:[A-Z][a-z]{2} )?(\w{3})  ?(\d\d?) (?:(\d{4}) )?${CLOCK}(?: (\d{4}))?$`);

/** Gives the year of a day that a log names without one. */
export type YearOf = (month: number, day: number) => number;

/** Gives `undefined` for text that is no time. */
export function isoTime(text: string, yearOf: YearOf): string | undefined {
  let parts = OF_SERVERS.exec(text);
  if (parts) return spelled(parts[3], MONTH_NUMBERS.get(parts[2]), parts[1], parts[4], parts[5], parts[6]);
  parts = NUMERIC.exec(text);
  if (parts) return spelled(parts[1], parts[2], parts[3], parts[4], parts[5], parts[6]);
  parts = OF_SYSLOG.exec(text);
  const month = parts && MONTH_NUMBERS.get(parts[1]);
  if (!parts || !month) return undefined;
  const year = parts[3] ?? parts[6] ?? String(yearOf(+month, +parts[2]));
  return spelled(year, month, parts[2].padStart(2, "0"), parts[4], parts[5]);
}

function spelled(
  year: string,
  month: string | undefined,
  day: string,
  clock: string,
  fraction?: string,
  zone = "",
): string | undefined {
  if (!month || !exists(+year, +month, +day)) return undefined;
  const offset = zone >= "A" ? "Z" : zone && `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : "00"}`;
  return `${year}-${month}-${day}T${clock}${fraction ? `.${fraction}` : ""}${offset}`;
}

function exists(year: number, month: number, day: number): boolean {
  return month >= 1 && month <= 12 && day >= 1 &&
    (day <= 28 || new Date(Date.UTC(year, month - 1, day)).getUTCDate() === day);
}

/** Clocks and zones differ, so lines may be out of order, or ahead of our time, by so many milliseconds. */
const SLACK = 2 * 86_400_000;

/** The last year in which a day has come. */
export function yearsUpTo(now: number): YearOf {
  const latest = new Date(now + SLACK).getUTCFullYear();
  return (month, day) => {
    let year = Date.UTC(latest, month - 1, day) > now + SLACK ? latest - 1 : latest;
    while (month === 2 && day === 29 && !exists(year, month, day)) year--;
    return year;
  };
}

/** The options' `year`, and the first day without a year that the log names. */
export interface Calendar {
  year?: number;
  firstDay?: number;
}

/** With a `year`, a day before the first is one of the next year. This notes the first in the calendar. */
export function yearsOf(calendar: Calendar): YearOf {
  const { year } = calendar;
  if (year === undefined) return yearsUpTo(Date.now());
  return (month, day) => {
    const time = Date.UTC(year, month - 1, day);
    return time < (calendar.firstDay ??= time) - SLACK ? year + 1 : year;
  };
}
