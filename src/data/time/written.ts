// Which texts people read as a time. `date()` is told that its argument is one, and so takes more: a count of seconds,
// or digits with nothing between them.
import type { Notation } from "../notation.ts";
import { isValid, secondsOf, type Spelt } from "./calendar.ts";
import { ERA, readEveryday } from "./everyday.ts";
import { isInRange, isoText, readIso } from "./iso.ts";
import { hourOfDay, monthNamed } from "./words.ts";

// These patterns keep codes and addresses from the costly reader. Classes such as `\p{L}` would take long to compile.
const YEAR = String.raw`(?:[12]\d{3}|9999)`, NAME = String.raw`[a-zà-ÿ]{3,10}\.?`;

function opening(...forms: string[]): RegExp {
  return new RegExp(String.raw`^\s*(?:[a-zà-ÿ]{2,10}\.?,? )?(?:${forms.join("|")})(?!\d)`, "i");
}

const IN_DIGITS = opening(
  String.raw`${YEAR}(?:[./-]|[年년]) ?\d\d?[./月월-] ?\d\d?`,
  String.raw`\d\d?[./-] ?\d\d?[./-] ?${YEAR}`,
  String.raw`\d\d?/\d\d?/\d\d`,
);

const WITH_WORDS = opening(
  String.raw`${YEAR}[ /-]${NAME}[ /-]\d\d?`,
  String.raw`\d\d?(?:\.|st|nd|rd|th|er)?[ /-]?(?:de |of )?${NAME},?[ /-]?(?:de )?(?:${YEAR}|\d\d)`,
  String.raw`${NAME}[ /-]{1,2}\d\d?(?:st|nd|rd|th)?(?:,?[ /-](?:\d\d:\d\d:\d\d (?:\w+ )?)?${YEAR}|(?:, |-)\d\d)`,
);

/** It may as well be a version or a bank's code, so it is a date only in a column of them. */
const SHORT_DATE = /^\s*\d\d?([.-])\d\d?\1\d\d,?(?!\S)/;

/** The date that a text spells, which may be one that does not exist. It throws where the text could mean two. */
export function readDate(text: string, notation?: Notation): Spelt | undefined {
  const iso = readIso(text);
  if (iso) return iso;
  // Most text is turned away before the patterns above have to be compiled.
  if (!/\d\D+\d/.test(text)) return undefined;
  const isDateLike = IN_DIGITS.test(text) || (notation !== undefined && SHORT_DATE.test(text)) ||
    ((notation !== undefined || text[0] > "Z") && ERA.test(text)) ||
    (/[^ -@]{3}/.test(text) && WITH_WORDS.test(text));
  return isDateLike ? readEveryday(text, notation) : undefined;
}

/** A day, a month and a year, with no more around them than a weekday and a clock might be. */
const UNREAD_DATE = new RegExp(
  String.raw`^(?:[^\d\s]{1,12}, |[^\d\s]{2,3}\. )?(?:` + [
    String.raw`\d\d?(?:[./-]\d\d?[./-]|\.?[ /-][^\d\s]{3,12},?[ /-])(?:19|20)\d\d`,
    String.raw`(?:19|20)\d\d(?:[./] ?\d\d?[./] ?|\. [^\d\s]{3,12} )\d\d?`,
    String.raw`\D{0,2}\d{1,4}[年년] ?\d\d?[月월] ?\d\d?`,
    String.raw`\d\d?/\d\d?/\d\d(?= \d)`,
  ].join("|") + String.raw`)(?!\d)(?:.{0,16}|[\d\s:.,+-]{0,24}\S{0,20})$`,
);
const WITH_SHORT_YEAR = /^(?:([a-z]{3})[ -]\d\d|\d\d?-([a-z]{3})-\d\d\b.{0,40})$/i;

/** Whether people would see a date in a text that `readDate` can't read, as in `14 stycznia 2026` or `Jan-26`. */
export function resemblesDate(text: string): boolean {
  if (!/\d/.test(text)) return false;
  const [, alone, withDay] = WITH_SHORT_YEAR.exec(text) ?? [];
  return alone
    ? /[a-z]/.test(alone) && monthNamed(alone) > 0
    : withDay
    ? monthNamed(withDay) > 0
    : UNREAD_DATE.test(text);
}

export function exists(spelt: Spelt | undefined): spelt is Spelt {
  return spelt !== undefined && isValid(spelt) && !Number.isNaN(spelt.offset);
}

const CLOCK = /^(\d{1,6}):([0-5]\d)(?::([0-5]\d)(\.\d+)?)?(?:\s?([ap])\.?m\.?)?$/i;
const MONTH = new RegExp(String.raw`^(?:(0?[1-9]|1[0-2])/|([a-zà-ÿ]{3,10})\.?[ -]|Q([1-4])[ /-])(${YEAR})$`, "i");
const YEAR_THEN_NAME = /^(\d{4})[ /-]([a-zà-ÿ]{3,10})$/i, YEAR_THEN_DIGITS = /^(\d{4})[年년] ?(\d\d?)[月월]$/;

/**
 * Respells a date, a month, a quarter or a time of day so that times order as their texts do: in ISO 8601, and in UTC. It throws
 * where the text could mean two.
 */
export function sortableTime(text: string, notation?: Notation): string | undefined {
  const spelt = readDate(text, notation);
  if (exists(spelt)) {
    const seconds = secondsOf(spelt) - (spelt.offset ?? 0);
    return isInRange(seconds) ? isoText({ seconds, nanos: spelt.nanos, isDay: spelt.isDay }) : undefined;
  }
  const clock = CLOCK.exec(text);
  if (clock) {
    const [, hour, minute, second = "00", fraction = "", half] = clock;
    const hours = half ? hourOfDay(Number(hour), /p/i.test(half)) : Number(hour);
    // A duration may have any number of hours. A semicolon comes behind the colon of `99:59`.
    const first = hours < 100 ? padded(hours) : `99;${String(hours).padStart(6, "0")}`;
    return Number.isNaN(hours) ? undefined : `${first}:${minute}:${second}${fraction}`;
  }
  const [, digits, name, quarter, year] =
    MONTH.exec(text.replace(YEAR_THEN_NAME, "$2 $1").replace(YEAR_THEN_DIGITS, "$2/$1")) ?? [];
  const month = name ? monthNamed(name) : quarter ? 3 * Number(quarter) - 2 : Number(digits);
  return month ? `${year}-${padded(month)}` : undefined;
}

function padded(number: number): string {
  return String(number).padStart(2, "0");
}
