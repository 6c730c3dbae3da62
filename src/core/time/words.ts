import { memoized } from "../memo.ts";
import { MONTHS } from "./calendar.ts";
import { offsetAtEnd } from "./iso.ts";

const OTHER_LANGUAGES = ["de", "es", "fr", "it", "nl", "pt"];
let otherMonths: string[] | undefined;

/** The month that a name or its first three or more letters can only mean, or 0. English is tried first. */
export const monthNamed: (word: string) => number = memoized((word) => {
  const among = (names: string[]) => {
    const months = names.flatMap((name, i) => name.toLowerCase().startsWith(word.toLowerCase()) ? [i % 12 + 1] : []);
    return word.length >= 3 && new Set(months).size === 1 ? months[0] : 0;
  };
  return among(MONTHS) || among(otherMonths ??= OTHER_LANGUAGES.flatMap(monthsIn));
});

function monthsIn(language: string): string[] {
  const format = new Intl.DateTimeFormat(language, { month: "long", timeZone: "UTC" });
  return MONTHS.map((_, month) => format.format(Date.UTC(2000, month)));
}

/** Hours east of UTC, for the names that RFC 2822 defines and a few more with only one meaning. */
// deno-fmt-ignore
const NAMED_OFFSETS = new Map(Object.entries({
  Z: 0, UT: 0, UTC: 0, GMT: 0, EST: -5, EDT: -4, CST: -6, CDT: -5, MST: -7, MDT: -6, PST: -8, PDT: -7,
  CET: 1, CEST: 2, EET: 2, EEST: 3, JST: 9,
}));

/** The source of a pattern for `Z`, `EST`, `+01:00` and `GMT+1`. */
export const OFFSET = String.raw`(?:GMT|UTC)?[+-]\d\d?(?::?\d\d)?|${[...NAMED_OFFSETS.keys()].join("\\b|")}\b`;

/** The seconds east of UTC in a match of `OFFSET`, or NaN if it is out of range. */
export function offsetNamed(text: string): number {
  const hours = NAMED_OFFSETS.get(text.toUpperCase());
  if (hours !== undefined) return hours * 3600;
  return offsetAtEnd(text.replace(/^[a-z]+/i, "").replace(/^([+-])(\d(:?\d\d)?)$/, "$10$2"), 0) ?? NaN;
}

export function nanosOf(fraction: string): number {
  return Number(fraction.slice(0, 9).padEnd(9, "0"));
}

/** The hour of the day for one on a twelve-hour clock, or NaN. */
export function hourOfDay(hour: number, isAfternoon: boolean): number {
  if (hour > 12) return isAfternoon ? hour : NaN;
  return hour % 12 + (isAfternoon ? 12 : 0);
}
