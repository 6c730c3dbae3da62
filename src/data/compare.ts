import { type Amount, isAmbiguous, isNumericCode, splitNumber } from "./amount.ts";
import { RecordError } from "../util/errors.ts";
import { show } from "./json_write.ts";
import {
  amountOf,
  fittingMeaning,
  type Meaning,
  meaningOf,
  notationShownBy,
  shareUnit,
  unitsDiffer,
} from "./meaning.ts";
import { isOfNumbers, isText, Notated, NOTATIONS, type Text } from "./notation.ts";
import { compareNumbers, isNumeric, spelledNumber, toDouble } from "./number.ts";
import { DAY, formOfText, UNKNOWN, WORD } from "./text_form.ts";
import type { Value } from "./value.ts";

/**
 * The `==` of expressions. A number equals text that means it, and so does text from a column of numbers or dates.
 * Other texts are equal only as text. It throws where the answer depends on a meaning that is in doubt.
 */
export function equals(a: Value, b: Value): boolean {
  if (a === b) return true;
  if (isNumeric(a) && isNumeric(b)) return compareNumbers(a, b) === 0;
  if (isText(a) && isText(b)) return (a instanceof Notated || b instanceof Notated) && textsAgree(a, b);
  if (isNumeric(a) || isNumeric(b)) {
    const [number, other] = isNumeric(a) ? [a, b] : [b, a];
    const day = isText(other) && dayInNumber(number);
    if (day && equals(day, other)) return true;
    checkMarks(number, other);
    return agree(amountOf(number), other instanceof Notated ? fittingMeaning(other) : amountOf(other));
  }
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => equals(item, b[i]));
  if (!(a instanceof Map && b instanceof Map) || a.size !== b.size) return false;
  for (const [name, item] of a) if (!b.has(name) || !equals(item, b.get(name)!)) return false;
  return true;
}

/** The day that a number such as 20260304 spells. */
export function dayInNumber(value: Value): string | undefined {
  const number = isNumeric(value) ? toDouble(value) : 0;
  if (number < 1900_00_00 || number >= 2200_00_00) return undefined;
  return /^(\d{4})(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$/.exec(String(number))?.slice(1).join("-");
}

/** Plain text such as `1.000` is a fraction, which is hardly what is meant beside a cell with a decimal comma. */
function checkMarks(cell: Value, text: Value): void {
  if (typeof text !== "string" || text.at(-4) !== "." || notationShownBy(cell) !== "comma") return;
  const written = splitNumber(text);
  if (written && isAmbiguous(written)) throw twoNumbers(text);
}

export function twoNumbers(text: string): RecordError {
  return new RecordError(
    `${show(text)} could be two numbers. Write ${text.replace(".", "")} or ${Number(text)}, without quotes`,
  );
}

function textsAgree(a: Text, b: Text): boolean {
  if (String(a) !== String(b)) {
    checkMarks(a, b);
    checkMarks(b, a);
  }
  const x = meaningBeside(a, b), y = meaningBeside(b, a);
  if (x && y) return agree(x, y);
  if (String(a) === String(b)) return true;
  // A text that is in doubt differs from whatever none of its readings is.
  const [doubtful, known] = x ? [b, x] : [a, y];
  const mayAgree = known && NOTATIONS.some((each) => agree(sureMeaning(new Notated(String(doubtful), each)), known));
  return !!mayAgree && agree(fittingMeaning(doubtful), known);
}

/** Plain text that is in doubt is taken to be written as the cell that it is compared with. */
function meaningBeside(text: Text, other: Text): Meaning | undefined {
  const meaning = sureMeaning(text);
  if (meaning || text instanceof Notated || !(other instanceof Notated)) return meaning;
  return sureMeaning(new Notated(text, other.notation));
}

/** `fittingMeaning`, or nothing where that is in doubt. */
export function sureMeaning(text: Text): Meaning | undefined {
  try {
    return fittingMeaning(text);
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
  }
}

function agree(x: Meaning | undefined, y: Meaning | undefined): boolean {
  if (!x || !y) return false;
  if ("text" in x || "text" in y) return "text" in x && "text" in y && x.text === y.text;
  return shareUnit(x.unit, y.unit) && compareNumbers(x.number, y.number) === 0;
}

/**
 * The order behind `<`: numbers by value, times by when they are, other texts by code point, and `false` before `true`.
 * `undefined` means that the two have no order, and the caller decides what that costs. It throws as `meaningOf` does.
 */
export function compare(a: Value, b: Value): number | undefined {
  if (typeof a === "string" && typeof b === "string" && orderAsText(a, b)) return compareText(a, b);
  if (isNumeric(a) && isNumeric(b)) return compareNumbers(a, b);
  if (typeof a === "boolean" && typeof b === "boolean") return Number(a) - Number(b);
  checkMarks(a, b);
  checkMarks(b, a);
  const x = orderedBeside(a, b), y = orderedBeside(b, a);
  if (!x || !y) return undefined;
  if ("number" in x && "number" in y) return compareAmounts(x, y, a, b);
  const p = textOf(x, a), q = textOf(y, b);
  if (p === undefined || q === undefined) return undefined;
  if (isTime(x) && isTime(y)) return compareText(withoutMidnight(p), withoutMidnight(q));
  // A time may be compared with the start of one, such as `2026-03`, but not with other text.
  return isTime(x) !== isTime(y) && !START_OF_TIME.test(isTime(x) ? q : p) ? undefined : compareText(p, q);
}

/** A day is the moment at which it begins. */
function withoutMidnight(time: string): string {
  return time.endsWith("T00:00:00Z") ? time.slice(0, DAY) : time;
}

const START_OF_TIME = /^(?:\d{1,4}$|\d{4}-(?:\d\d|\d?$)|\d\d:)/;

/** `meaningOf`, but `100 ppm` is an amount beside a cell that is one, and 20260304 is a day beside a time. */
function orderedBeside(value: Value, other: Value): Meaning | undefined {
  const meaning = meaningOf(value), day = isText(other) && dayInNumber(value);
  if (day && isTime(meaningOf(other))) return { text: day, isTime: true };
  const isBesideAmount = typeof value === "string" && other instanceof Notated && isOfNumbers(other.notation);
  return (isBesideAmount && "text" in meaning! && fittingMeaning(new Notated(value, other.notation))) || meaning;
}

/** The right side is mostly a constant. */
let lastText = "", lastForm = WORD;

function orderAsText(a: string, b: string): boolean {
  if (b !== lastText) lastForm = formOfText(lastText = b);
  const form = lastForm === UNKNOWN ? UNKNOWN : formOfText(a);
  if (form === UNKNOWN || form === lastForm) return form !== UNKNOWN;
  return Math.min(form, lastForm) === DAY && !(form === DAY ? b : a).startsWith("00:00:00", DAY + 1);
}

export function isTime(meaning: Meaning | undefined): boolean {
  return meaning !== undefined && "text" in meaning && meaning.isTime;
}

/** What a value is ordered by beside text. Digits alone, such as the title `1984`, may be text as well as a number. */
function textOf(meaning: Meaning, value: Value): string | undefined {
  if ("text" in meaning) return meaning.text;
  return typeof value === "string" && spelledNumber(value) !== undefined ? value : undefined;
}

function compareAmounts(x: Amount, y: Amount, a: Value, b: Value): number {
  if (!shareUnit(x.unit, y.unit)) throw unitsDiffer(x.unit, y.unit);
  const [bare, other] = x.unit ? [y, x] : [x, y];
  if (other.unit === "%" && !bare.unit && compareNumbers(bare.number, 0) !== 0) {
    const fix = 'Compare it with a percentage in quotes, such as "10%", or take its fraction with decimal()';
    throw new RecordError(`${show(x.unit ? a : b)} is a percentage, and ${bare.number} may or may not be one. ${fix}`);
  }
  if (!bare.unit && MULTIPLE.test(other.unit) && compareNumbers(bare.number, 0) !== 0) {
    const fix = `Compare it with an amount in quotes, such as "10 ${other.unit}"`;
    throw new RecordError(`${show(x.unit ? a : b)} is a multiple, and ${bare.number} may or may not be one. ${fix}`);
  }
  return compareNumbers(x.number, y.number);
}

/** Units that stand for thousands or more. */
const MULTIPLE = /^(?:[kKM]|[bm]n|Tsd|Mio|Mrd|mln|[MmBb]illi[oa]\w*|thousand|lakh|crore)(?![\w/])|^[千百万億亿만억]/;

/** Digits among letters and punctuation, with no space: an id or a version, of which some may be only digits. */
export function isCode(text: string): boolean {
  return /\d/.test(text) && /^[a-z\d][\w./:+-]*$/i.test(text);
}

/**
 * The order behind `min` and `max`, which agrees with that of `sort`. It is `compare`, but for a text that spells a
 * number beside one that does not. The number comes before a code, and has no order beside a word such as `tbd`. Where
 * the texts `areNames`, such as titles, any two have an order.
 */
export function rank(a: Value, b: Value, areNames = false): number | undefined {
  if (typeof a !== "string" || typeof b !== "string") return compare(a, b);
  const x = meaningOf(a)!, y = meaningOf(b)!;
  if ("number" in x && "number" in y) return compare(a, b);
  if ("text" in x && "text" in y) return areNames ? compareText(x.text, y.text) : compare(a, b);
  const [number, other] = "number" in x ? [a, b] : [b, a];
  const written = splitNumber(number);
  const areCodes = (written && isNumericCode(written)) || (isCode(other) && !isTime(x) && !isTime(y));
  return areNames || areCodes ? "number" in x ? -1 : 1 : undefined;
}

/** Stands for the `Z` that ends a time, which as a letter would put `…:00Z` behind `…:00.500Z`. */
export const TIME_END = 0;

/** Whether a text has the form `2026-03-04T10:00:00Z`, with any fraction. `unitAt` reads its characters or bytes. */
export function isUtcTime(length: number, unitAt: (index: number) => number): boolean {
  return length >= 20 && unitAt(length - 1) === 0x5a && unitAt(4) === 0x2d && unitAt(10) === 0x54 &&
    unitAt(16) === 0x3a;
}

/** By code point, which is also the order of the UTF-8 bytes, except for the end of a time. */
export function compareText(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let i = 0; i < shared; i++) {
    if (a.charCodeAt(i) !== b.charCodeAt(i)) return rankAt(a, i) - rankAt(b, i);
  }
  return a.length - b.length;
}

function rankAt(text: string, at: number): number {
  const endsTime = at === text.length - 1 && isUtcTime(text.length, (index) => text.charCodeAt(index));
  return endsTime ? TIME_END : text.codePointAt(at)!;
}
