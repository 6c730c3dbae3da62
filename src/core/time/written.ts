// Which texts people read as a time. `date()` is told that its argument is one, and so takes more: a count of seconds,
// or digits with nothing between them.
import { isDigit } from "../json_read.ts";
import type { Notation } from "../notation.ts";
import { isValid, secondsOf, type Spelt } from "./calendar.ts";
import { readEveryday } from "./everyday.ts";
import { isInRange, isoText, readIso } from "./iso.ts";
import { hourOfDay, monthNamed } from "./words.ts";

const YEAR = String.raw`(?:[12]\d{3}|9999)`, WORD = String.raw`\p{L}{3,10}\.?`;

/** It keeps codes and addresses from the costly reader. */
const DATE_LIKE = new RegExp(
  String.raw`^\s*(?:${WORD},? )?(?:${
    [
      String.raw`${YEAR}(?:[./-] ?|[年년] ?)(?:\d\d?|${WORD})[./月월-] ?\d\d?`,
      String.raw`\d\d?[./-] ?\d\d?[./-] ?${YEAR}`,
      String.raw`\d\d?/\d\d?/\d\d`,
      String.raw`\d\d?(?:\.|st|nd|rd|th|er)?[ /-]?(?:de |of )?${WORD},?[ /-]?(?:de )?(?:${YEAR}|\d\d)`,
      String.raw`${WORD}[ /-]{1,2}\d\d?(?:st|nd|rd|th)?(?:,?[ /-](?:\d\d:\d\d:\d\d (?:\w+ )?)?${YEAR}|(?:, |-)\d\d)`,
    ].join("|")
  })(?!\d)`,
  "iu",
);

/** It may as well be a version or a bank's code, so it is a date only in a column of them. */
const SHORT_DATE = /^\s*(?:\d\d\.\d\d\.|\d\d?-\d\d?-)\d\d(?!\S)/;

/** The date that a text spells, which may be one that does not exist. It throws where the text could mean two. */
export function readDate(text: string, notation?: Notation): Spelt | undefined {
  const isDateLike = DATE_LIKE.test(text) || (notation !== undefined && SHORT_DATE.test(text));
  return isDateLike ? readIso(text) ?? readEveryday(text, notation) : undefined;
}

export function exists(spelt: Spelt | undefined): spelt is Spelt {
  return spelt !== undefined && isValid(spelt) && !Number.isNaN(spelt.offset);
}

const CLOCK = /^(\d\d?):([0-5]\d)(?::([0-5]\d)(\.\d+)?)?(?:\s?([ap])\.?m\.?)?$/i;
const MONTH = new RegExp(String.raw`^(?:(0?[1-9]|1[0-2])/|(\p{L}{3,10})\.?[ -])(${YEAR})$`, "u");

/**
 * Respells a date, a month or a time of day so that times order as their texts do: in ISO 8601, and in UTC. It throws
 * where the text could mean two.
 */
export function sortableTime(text: string, notation?: Notation): string | undefined {
  if (isSortableTime(text.length, (index) => text.charCodeAt(index))) return text;
  const spelt = readDate(text, notation);
  if (exists(spelt)) {
    const seconds = secondsOf(spelt) - (spelt.offset ?? 0);
    return isInRange(seconds) ? isoText({ seconds, nanos: spelt.nanos, isDay: spelt.isDay }) : undefined;
  }
  const clock = CLOCK.exec(text);
  if (clock) {
    const [, hour, minute, second = "00", fraction = "", half] = clock;
    const hours = half ? hourOfDay(Number(hour), /p/i.test(half)) : Number(hour);
    return Number.isNaN(hours) ? undefined : `${padded(hours)}:${minute}:${second}${fraction}`;
  }
  const [, digits, name, year] = MONTH.exec(text) ?? [], month = name ? monthNamed(name) : Number(digits);
  return month ? `${year}-${padded(month)}` : undefined;
}

function padded(number: number): string {
  return String(number).padStart(2, "0");
}

/** Whether a text has the form that `sortableTime` gives a date. `unitAt` reads its characters or bytes. */
export function isSortableTime(length: number, unitAt: (index: number) => number): boolean {
  if (length < 10 || unitAt(4) !== 0x2d || unitAt(7) !== 0x2d || !isDigit(unitAt(0)) || !isDigit(unitAt(9))) {
    return false;
  }
  if (length === 10) return isDigit(unitAt(5));
  if (length < 20 || unitAt(10) !== 0x54 || unitAt(length - 1) !== 0x5a) return false;
  const endsInZeros = unitAt(length - 2) === 0x30 && unitAt(length - 3) === 0x30 && unitAt(length - 4) === 0x30;
  return length === 20 || (length % 3 === 0 && length > 21 && !endsInZeros);
}
