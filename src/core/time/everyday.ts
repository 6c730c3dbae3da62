import { RecordError } from "../errors.ts";
import { show } from "../json_write.ts";
import { Decimal, spelledNumber } from "../number.ts";
import { civilOf, isValid, type Spelt, speltDay } from "./calendar.ts";
import { checkRange } from "./iso.ts";
import { hourOfDay, monthNamed, nanosOf, OFFSET, offsetNamed } from "./words.ts";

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

/** Reads a time as people and programs commonly spell one. It throws where the text could mean two. */
export function readEveryday(original: string): Spelt | undefined {
  if (original.length > LONGEST_TIME) return undefined;
  const text = original.normalize("NFKC").trim().replace(/\s+/g, " ");
  const compact = readCompact(text);
  if (compact) return compact;
  const number = spelledNumber(text);
  if (number !== undefined) return readEpoch(Decimal.of(number));
  // A remark such as `(CET)` or `[Europe/Paris]` only repeats the offset before it.
  const clock = CLOCK.exec(text);
  const rest = clock ? `${text.slice(0, clock.index)} ${text.slice(clock.index + clock[0].length)}` : text;
  const day = readDay(clock?.[7] ? rest.replace(/[([].*[)\]]$/, "") : rest, original);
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

function readDay(text: string, original: string): Spelt | undefined {
  if (/[^\p{L}\d\s,./:-]/u.test(text)) return undefined;
  const numbers = text.match(/\d+/g) ?? [];
  const words = text.match(/\p{L}+/gu)?.filter((word) => !FILLER.test(word)) ?? [];
  const named = words.length === 1 ? monthNamed(words[0]) : undefined;
  if (words.length > 1 || named === 0 || numbers.length + words.length !== 3) return undefined;
  const yearAt = numbers.findIndex((digits) => digits.length === 4);
  if (yearAt < 0) {
    if (numbers.some((digits) => digits.length > 2)) return undefined;
    throw new RecordError(`${show(original)} has no four-digit year. Give a format, such as "%d/%m/%y"`);
  }
  const year = Number(numbers[yearAt]), [first, second] = numbers.toSpliced(yearAt, 1).map(Number);
  if (named) return speltDay(year, named, first);
  if (yearAt === 1) return undefined;
  if (yearAt === 0 || second > 12 || first === second) return speltDay(year, first, second);
  if (first > 12 || first * second === 0) return speltDay(year, second, first);
  const between = /\d(\D+)\d/.exec(text)![1];
  const clock = /\d:\d\d:/.test(original) ? " %H:%M:%S" : /\d:\d/.test(original) ? " %H:%M" : "";
  const format = (...parts: string[]) => `"${parts.join(between)}${clock}"`;
  const fix = `Give a format: ${format("%d", "%m", "%Y")} or ${format("%m", "%d", "%Y")}`;
  throw new RecordError(`${show(original)} could have the day or the month first. ${fix}`);
}
