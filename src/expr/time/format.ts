import type { ByteWriter } from "../../bytes/bytes.ts";
import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { Decimal, smallInteger, spelledNumber } from "../../data/number.ts";
import { memoized } from "../../util/memo.ts";
import {
  type Civil,
  civilOf,
  dayNumber,
  MONTHS,
  SECONDS_PER_DAY,
  type Spelt,
  speltDay,
  type Time,
  WEEKDAYS,
} from "../../data/time/calendar.ts";
import { fromEpoch, yearOf } from "../../data/time/everyday.ts";
import { hourOfDay, monthNamed, nanosOf, OFFSET, offsetNamed } from "../../data/time/words.ts";
import type { Zone } from "./zone.ts";

type Write = (civil: Civil, time: Time, offset: number, zone: Zone) => string;

/** What one `%` code writes and, if it can be read, what it matches and what that says about the time. */
interface Directive {
  write: Write;
  pattern?: string;
  read?(spelt: Spelt, text: string): void;
  /** It is read after the others, on which it builds. */
  isLate?: boolean;
}

const TWO_DIGITS = Array.from({ length: 100 }, (_, number) => String(number).padStart(2, "0"));

function twoDigitField(name: keyof Civil): Directive {
  return {
    write: (civil) => TWO_DIGITS[civil[name]],
    pattern: " ?\\d\\d?",
    read: (spelt, text) => spelt[name] = smallInteger(text.trimStart()),
  };
}

function monthName(length?: number): Directive {
  return {
    write: ({ month }) => MONTHS[month - 1].slice(0, length),
    pattern: "[a-z\\u00c0-\\u017f]+",
    read: (spelt, text) => spelt.month = monthNamed(text),
  };
}

function fraction(digits: number): Directive {
  return {
    write: (_, { nanos }) => String(1e9 + nanos).slice(1, 1 + digits),
    pattern: "\\d+",
    read: (spelt, text) => spelt.nanos = nanosOf(text),
  };
}

function offset(separator: string): Directive {
  return {
    write(_, __, seconds) {
      const minutes = Math.round(Math.abs(seconds) / 60);
      return `${seconds < 0 ? "-" : "+"}${TWO_DIGITS[minutes / 60 | 0]}${separator}${TWO_DIGITS[minutes % 60]}`;
    },
    pattern: OFFSET,
    read: (spelt, text) => spelt.offset = offsetNamed(text),
  };
}

const daysOf = ({ year, month, day }: Civil) => dayNumber(year, month, day);
const weekday = (civil: Civil) => ((daysOf(civil) + 4) % 7 + 7) % 7;
const dayOfYear = (civil: Civil) => daysOf(civil) - dayNumber(civil.year, 1, 0);
/** An ISO week belongs to the year of its Thursday. */
const thursday = (civil: Civil) => civilOf((daysOf(civil) + 4 - (weekday(civil) || 7)) * SECONDS_PER_DAY);
const fullYear = ({ year }: Civil) => year < 1000 ? String(year).padStart(4, "0") : String(year);

const DIRECTIVES = new Map<string, Directive>(Object.entries(
  {
    Y: { write: fullYear, pattern: "\\d{4}", read: (spelt, text) => spelt.year = smallInteger(text) },
    y: {
      write: ({ year }) => TWO_DIGITS[year % 100],
      pattern: "\\d\\d",
      read: (spelt, text) => spelt.year = yearOf(text),
    },
    m: twoDigitField("month"),
    b: monthName(3),
    B: monthName(),
    d: twoDigitField("day"),
    e: { ...twoDigitField("day"), write: ({ day }) => String(day).padStart(2) },
    j: {
      write: (civil) => String(dayOfYear(civil)).padStart(3, "0"),
      pattern: "\\d{1,3}",
      read(spelt, text) {
        const { year, month, day } = civilOf(dayNumber(spelt.year, 1, Number(text)) * SECONDS_PER_DAY);
        Object.assign(spelt, { month, day: year === spelt.year ? day : NaN });
      },
      isLate: true,
    },
    a: { write: (civil) => WEEKDAYS[weekday(civil)].slice(0, 3), pattern: "[a-z]+" },
    A: { write: (civil) => WEEKDAYS[weekday(civil)], pattern: "[a-z]+" },
    u: { write: (civil) => String(weekday(civil) || 7), pattern: "[1-7]" },
    w: { write: (civil) => String(weekday(civil)), pattern: "[0-6]" },
    q: { write: ({ month }) => String(Math.ceil(month / 3)) },
    G: { write: (civil) => fullYear(thursday(civil)) },
    V: { write: (civil) => TWO_DIGITS[Math.ceil(dayOfYear(thursday(civil)) / 7)] },
    H: twoDigitField("hour"),
    I: { ...twoDigitField("hour"), write: ({ hour }) => TWO_DIGITS[hour % 12 || 12] },
    p: {
      write: ({ hour }) => hour < 12 ? "AM" : "PM",
      pattern: "[ap]\\.?m\\.?",
      read: (spelt, text) => spelt.hour = hourOfDay(spelt.hour, /^p/i.test(text)),
      isLate: true,
    },
    M: twoDigitField("minute"),
    S: twoDigitField("second"),
    f: fraction(6),
    "3f": fraction(3),
    "6f": fraction(6),
    "9f": fraction(9),
    z: offset(""),
    ":z": offset(":"),
    Z: { ...offset(""), write: (_, __, ___, zone) => zone.name },
    s: {
      write: (_, { seconds }) => String(seconds),
      pattern: "-?\\d+(?:\\.\\d+)?",
      read: (spelt, text) => Object.assign(spelt, fromEpoch(Decimal.of(spelledNumber(text)!), 0)),
    },
  } satisfies Record<string, Directive>,
));

const SHORTHANDS = new Map(Object.entries({ F: "%Y-%m-%d", T: "%H:%M:%S", R: "%H:%M", D: "%m/%d/%y" }));

type Part = string | (Directive & { code: string });

/** A format may come from a record, and each of its parts becomes code. */
const MAX_FORMAT_LENGTH = 1000;

function partsOf(format: string): Part[] {
  if (format.length > MAX_FORMAT_LENGTH) {
    throw new RecordError(`a format may have at most ${MAX_FORMAT_LENGTH.toLocaleString("en")} characters`);
  }
  if (!format.includes("%")) throw new RecordError(`${show(format)} is not a format. Write one as in "%d/%m/%Y %H:%M"`);
  return [...format.matchAll(/%(-?)([369:]?.?)|[^%]+/gs)].flatMap(([text, unpadded, code]): Part[] => {
    if (code === undefined || code === "%") return [code ?? text];
    if (SHORTHANDS.has(code)) return partsOf(SHORTHANDS.get(code)!);
    const directive = DIRECTIVES.get(code);
    if (!directive) {
      const known = [...DIRECTIVES.keys(), ...SHORTHANDS.keys()].map((each) => `%${each}`).join(" ");
      throw new RecordError(`a format has no ${text}. It has ${known} and %%`);
    }
    const write: Write = unpadded ? (...all) => directive.write(...all).replace(/^[0 ]+(?=.)/, "") : directive.write;
    return [{ ...directive, write, code }];
  });
}

type Writer = (time: Time, zone: Zone, out: ByteWriter) => void;

/** strftime. A day has no zone, so it is written as it is. */
export const writerOf: (format: string) => Writer = memoized((format) => {
  const parts = partsOf(format).map((part) => typeof part === "string" ? part : part.write);
  const texts = parts.map((part, i) => `part${i}${typeof part === "string" ? "" : "(civil, time, offset, zone)"}`);
  // One loop over the parts would call too many different functions for any of them to be inlined.
  const writeParts = new Function(
    ...parts.map((_, i) => `part${i}`),
    `return (civil, time, offset, zone, out) => { ${texts.map((text) => `out.text(${text});`).join("")} };`,
  )(...parts);
  return (time, zone, out) => {
    const offset = zone.offsetAt(time.seconds);
    writeParts(civilOf(time.seconds + (time.isDay ? 0 : offset)), time, offset, zone, out);
  };
});

/** strptime. Letter case, the amount of white space and leading zeros are free. */
export const readerOf: (format: string) => (text: string) => Spelt | undefined = memoized((format) => {
  const parts = partsOf(format), directives = parts.filter((part) => typeof part !== "string");
  const unreadable = directives.find(({ pattern }) => !pattern);
  if (unreadable) throw new RecordError(`%${unreadable.code} can be written but not read`);
  const has = (codes: string) => directives.some(({ code }) => codes.includes(code));
  if (!has("Yys")) throw new RecordError(`the format ${show(format)} has no year`);
  if (has("I") && !has("p")) {
    throw new RecordError(`the format ${show(format)} has %I but no %p. Write %H for 24 hours`);
  }
  const sources = parts.map((part) =>
    typeof part === "string" ? part.split(/\s+/).map(RegExp.escape).join("\\s+") : `(${part.pattern})`
  );
  const pattern = new RegExp(`^\\s*${sources.join("")}\\s*$`, "i"), isDay = !has("HIMSs");
  const reads = directives.flatMap(({ read, isLate = false }, i) => read ? [{ read, isLate, group: i + 1 }] : [])
    .sort((a, b) => Number(a.isLate) - Number(b.isLate));
  return (text) => {
    const match = pattern.exec(text);
    if (!match) return undefined;
    const spelt = speltDay(0, 1, 1);
    for (const { read, group } of reads) read(spelt, match[group]);
    spelt.isDay = isDay;
    return spelt;
  };
});
