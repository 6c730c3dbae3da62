import { RecordError } from "../../util/errors.ts";
import { show } from "../json_write.ts";
import type { DateOrder, Notation } from "../notation.ts";
import { Decimal, spelledNumber } from "../number.ts";
import { civilOf, isValid, type Spelt, speltDay } from "./calendar.ts";
import { checkRange } from "./iso.ts";
import { hourOfDay, monthNamed, namesWeekday, nanosOf, OFFSET, offsetNamed } from "./words.ts";

/** No spelling of a time is longer, and the patterns below stay quick. */
const LONGEST_TIME = 100;

const COMPACT = /^(\d{4})(\d\d)(\d\d)(?:[T _]?(\d\d)(\d\d)(?:(\d\d)(\.\d+)?)?(Z|[+-][\d:]+)?)?$/i;
const CLOCK = new RegExp(
  String
    .raw`(上午|下午|午前|午後)? ?(?<!\d)(\d\d?)(?:[:時时点](\d\d?)(?:[:分](\d\d?)(?:[.,](\d+))?秒?|分)?|(?= ?[ap]\.?m\b))` +
    String.raw`(?: ?([ap])\.?m\b\.?)?(?: ?(${OFFSET})(?![\d:])(?: (?:UTC|GMT)\b)?)?`,
  "i",
);
const FILLER =
  /^(t|st|nd|rd|th|er|of|at|the|de|[年月日号년월일]|(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?)$/i;

/** The commonest spelling in exports, which is read with one pattern. */
const IN_DIGITS =
  /^(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)(?:,? ([01]?\d|2[0-3])[:.h](\d\d)(?:[:.](\d\d))?(?: ?(?:Uhr|h))?)?$/;

/**
 * Reads a time as people and programs commonly spell one, without checking ranges. It throws where the text could mean
 * two, and the `notation` of its column does not tell which.
 */
export function readEveryday(original: string, notation?: Notation): Spelt | undefined {
  if (original.length > LONGEST_TIME) return undefined;
  const parts = IN_DIGITS.exec(original);
  if (parts) {
    const day = dayInDigits([parts[1], parts[3], parts[4]], original, notation);
    if (!day || parts[5] === undefined) return day;
    day.isDay = false;
    day.hour = Number(parts[5]);
    day.minute = Number(parts[6]);
    day.second = Number(parts[7] ?? 0);
    return day;
  }
  const text = tidied(original);
  const compact = readCompact(text);
  if (compact) return compact;
  const number = spelledNumber(text);
  if (number !== undefined) return readEpoch(Decimal.of(number));
  // A remark such as `(CET)` or `[Europe/Paris]` only repeats the offset before it.
  const clock = CLOCK.exec(text);
  const rest = clock ? `${text.slice(0, clock.index)} ${text.slice(clock.index + clock[0].length)}` : text;
  const day = readDay(clock?.[7] ? rest.replace(/[([].*[)\]]$/, "") : rest, original, notation);
  if (!day || !clock) return day;
  const [, period, hour, minute = "0", second = "0", fraction = "", meridiem, offset] = clock;
  const half = period ?? meridiem;
  day.isDay = false;
  day.hour = half ? hourOfDay(Number(hour), /[p下後]/i.test(half)) : Number(hour);
  day.minute = Number(minute);
  day.second = Number(second);
  day.nanos = nanosOf(fraction);
  day.offset = offset ? offsetNamed(offset) : undefined;
  return day;
}

/** The year before the first of each Japanese era. */
const ERAS: Record<string, number> = { 令和: 2018, R: 2018, 平成: 1988, H: 1988, 昭和: 1925 };
export const ERA = /^(令和|平成|昭和|[RH](?=\d\d?[./]\d\d?[./]\d\d?$)) ?(\d\d?|元)(?=[年./])/;

/** With the year of an era counted out, no weekday such as `(火)`, and colons in a clock such as Oracle's `09.05.00`. */
function tidied(text: string): string {
  return text.normalize("NFKC").trim().replace(/\s+/g, " ")
    .replace(ERA, (_, era, year) => String(ERAS[era] + (Number(year) || 1)))
    .replace(
      /\((?:[月火水木金土日월화수목금토일]|[A-Z][a-z]{2})\)|[月火水木金土日]曜日?|(?:星期|周)[一二三四五六日天]/,
      " ",
    )
    .replace(/(?<=\d\D+\d{2,4},? |[./-]\d\d? )(\d\d?)\.(\d\d)\.(\d\d)(?!\d)/, "$1:$2:$3");
}

/** `20260304` and `20260304T1000Z`. Outside these years, digits alone are more likely to count from the epoch. */
function readCompact(text: string): Spelt | undefined {
  const match = COMPACT.exec(text);
  if (!match) return undefined;
  const [, year, month, day, hour, minute, second = "00", fraction = "", offset = ""] = match;
  const spelt = readEveryday(
    `${year}-${month}-${day}${hour ? ` ${hour}:${minute}:${second}${fraction}${offset}` : ""}`,
  );
  return !hour || !/^\d+$/.test(text) || (spelt && isValid(spelt) && /^(19|20)/.test(year)) ? spelt : undefined;
}

/** Seconds, or thousandths, millionths or billionths of them: whichever gives a time between 1973 and 5138. */
function readEpoch(number: Decimal): Spelt {
  const size = Math.abs(number.number);
  if (size < 1e8 && size !== 0) {
    const fix = 'For seconds since 1970 give the format "%s"; for a spreadsheet\'s day number write';
    throw new RecordError(`${number} could be a time in several ways. ${fix} date_add("1899-12-30", x, "days")`);
  }
  return fromEpoch(number, size < 1e11 ? 0 : size < 1e14 ? 3 : size < 1e17 ? 6 : 9);
}

/** `number` counts units of `10 ** -places` seconds. */
export function fromEpoch(number: Decimal, places: number): Spelt {
  const { units } = number.rounded(9 - places), billion = 1_000_000_000n;
  const nanos = (units % billion + billion) % billion;
  const { year, month, day, hour, minute, second } = civilOf(checkRange(Number((units - nanos) / billion)));
  return { year, month, day, hour, minute, second, nanos: Number(nanos), isDay: false, offset: 0 };
}

function readDay(text: string, original: string, notation?: Notation): Spelt | undefined {
  if (/[^\p{L}\d\s,./:-]/u.test(text)) return undefined;
  const numbers = text.match(/\d+/g) ?? [];
  const words = text.match(/\p{L}+/gu)?.filter((word) => !FILLER.test(word)) ?? [];
  if (numbers.length + words.length === 4 && text.startsWith(words[0]) && namesWeekday(words[0])) words.shift();
  if (words.length > 1 || numbers.length + words.length !== 3) return undefined;
  if (words.length === 0) return dayInDigits(numbers, original, notation);
  const month = monthNamed(words[0]), isYearFirst = numbers[0]!.length === 4 || notation === "ymd";
  const [day, year] = isYearFirst && numbers[1].length <= 2 ? numbers.toReversed() : numbers;
  return month && day!.length <= 2 && isYear(year) ? speltDay(yearOf(year), month, Number(day)) : undefined;
}

function isYear(digits: string): boolean {
  return digits.length === 2 || digits.length === 4;
}

/** Two digits stand for a year from 1969 to 2068, as in POSIX. */
export function yearOf(digits: string): number {
  const year = Number(digits);
  return digits.length > 2 ? year : year + (year < 69 ? 2000 : 1900);
}

function dayInDigits([a, b, c]: string[], original: string, notation?: Notation): Spelt | undefined {
  const first = Number(a), second = Number(b);
  if (b.length > 2) return undefined;
  if (c.length <= 2 && (a.length === 4 || (a.length === 2 && notation === "ymd"))) {
    return speltDay(yearOf(a), second, Number(c));
  }
  if (a.length > 2 || !isYear(c)) return undefined;
  const order = notation === "dmy" || notation === "mdy" ? notation : orderOf(first, second, c);
  if (order) return order === "dmy" ? speltDay(yearOf(c), second, first) : speltDay(yearOf(c), first, second);
  const [between] = /(?<=\d)\D+(?=\d)/.exec(original)!, year = c.length === 2 ? "%y" : "%Y";
  const clock = /\d:\d\d:/.test(original) ? " %H:%M:%S" : /\d:\d/.test(original) ? " %H:%M" : "";
  const format = (...parts: string[]) => `"${parts.join(between)}${clock}"`;
  const problem = c.length === 2 && (first > 12 || second > 12)
    ? "has no four-digit year"
    : "could have the day or the month first";
  const fix = `Give a format to date(): ${format("%d", "%m", year)} or ${format("%m", "%d", year)}`;
  const option = notation ? ". For the whole file, set `date_order` on the source to dmy, mdy or ymd" : "";
  throw new RecordError(`${show(original)} ${problem}. ${fix}${option}`);
}

/** The order that a date tells by itself. With a year of two digits, any part might be the year. */
function orderOf(first: number, second: number, year: string): DateOrder | undefined {
  if (year.length === 2) return undefined;
  return second > 12 || first === second ? "mdy" : first > 12 || first * second === 0 ? "dmy" : undefined;
}
