// What a text means where a number or a time is wanted. docs/values.md states the rules.
import { type Amount, isAmbiguous, markOf, readAmount, splitIn, splitNumber, splitRough } from "./amount.ts";
import { RecordError } from "../util/errors.ts";
import { show } from "./json_write.ts";
import { memoized } from "../util/memo.ts";
import { isOfNumbers, isText, Notated, type Notation, NOTATIONS, type Text } from "./notation.ts";
import { isNumeric, type Numeric, Respelt, spelledNumber } from "./number.ts";
import { DAY, formOfText, UNKNOWN, WORD } from "./text_form.ts";
import { readDate, resemblesDate, sortableTime } from "./time/written.ts";
import type { Value } from "./value.ts";

export function notationOf(value: Value): Notation | undefined {
  return value instanceof Notated ? value.notation : undefined;
}

/** `notationOf`, or the decimal mark that the cell of a respelt number shows. */
export function notationShownBy(value: Value): Notation | undefined {
  if (!(value instanceof Respelt)) return notationOf(value);
  const last = /[.,](?=[^.,]*$)/.exec(value.written)?.[0];
  if (!last) return undefined;
  return (last === ",") === value.text.includes(".") ? "comma" : "point";
}

/** The number that a value is, or that its text can only mean, with its unit. */
export function amountOf(value: Value): Amount | undefined {
  if (!isText(value)) return isNumeric(value) ? { number: value, unit: "" } : undefined;
  const text = String(value);
  return value instanceof Notated || formOfText(text) === UNKNOWN ? readAmount(text, notationOf(value)) : undefined;
}

/** `amountOf` without the unit. */
export function asNumeric(value: Value): Numeric | undefined {
  if (isNumeric(value)) return value;
  return (typeof value === "string" ? spelledNumber(value) : undefined) ?? amountOf(value)?.number;
}

/** What a value is ordered by: an amount, a `sortableTime`, or else its text. */
export type Meaning = Amount | { text: string; isTime: boolean };

/** `undefined` for what is neither a number nor text. It throws for text that is in doubt, or does not fit its column. */
export function meaningOf(value: Value): Meaning | undefined {
  if (!isText(value)) return amountOf(value);
  const meaning = fittingMeaning(value);
  if (meaning) return meaning;
  if (!(value instanceof Notated)) return { text: value, isTime: false };
  const { message } = isOfNumbers(value.notation) ? notANumber(value) : notATime(value);
  const asText = ", or set `types` on the source to read its column as string";
  throw new RecordError(message + (/\. \w/.test(message.slice(show(value).length)) ? "" : `. Filter it out${asText}`));
}

/** The number or time in a text, if it has one that fits its column. It throws where the text could mean two. */
export function fittingMeaning(value: Text): Meaning | undefined {
  const text = String(value), notation = notationOf(value);
  const form = formOfText(text);
  if (form === WORD && !notation) return undefined;
  if (form === DAY) return { text, isTime: true };
  // Timestamps seldom repeat, and take longer to remember than to read.
  return text[10] === "T" ? read(text, notation) : READERS.get(notation)!(text) ?? undefined;
}

/** Dates repeat from row to row, and the greatest value so far is compared with every other. */
const READERS = new Map(
  [undefined, ...NOTATIONS].map((notation) => [notation, memoized((text) => read(text, notation) ?? null, 4096)]),
);

function read(text: string, notation: Notation | undefined): Meaning | undefined {
  const time = notation && isOfNumbers(notation) ? undefined : sortableTime(text, notation);
  if (time !== undefined) return { text: time, isTime: true };
  if (notation && (!isOfNumbers(notation) || notation === "unfit")) return undefined;
  const amount = readAmount(text, notation), written = amount ? undefined : splitIn(text, notation);
  if (written && isAmbiguous(written)) throw notANumber(notation ? new Notated(text, notation) : text);
  return amount;
}

const PLACEHOLDER = /^\s*(?:#?n\/a|na|n\.a\.|null|none|nan|\\n|[$€£]?\s*-|--|[–—?])\s*$/i;

/** Whether a text is a common way to say that there is no value. */
export function isPlaceholder(text: string): boolean {
  return text.length < 16 && PLACEHOLDER.test(text);
}

function nullsHint(value: Text): string {
  if (!isPlaceholder(String(value))) return "";
  const when = value instanceof Notated ? "To read it as null" : "If it is a CSV cell that means null";
  return `. ${when}, set \`nulls: [${show(value)}]\` on the source`;
}

/** Says why `amountOf` gives nothing. */
export function notANumber(value: Value): RecordError {
  const notation = notationOf(value), written = isText(value) ? splitIn(String(value), notation) : undefined;
  const shown = show(value), mark = written && markOf(written);
  if (notation === "unfit") return new RecordError(`${shown} is ${whyUnfit(String(value))}`);
  if (!written && isText(value) && splitRough(String(value))) {
    const sign = show(/^[<>=≤≥~≈]+|(?:\+|[a-z]+)$/i.exec(String(value).trim())![0]);
    const fix = /[a-z]/i.test(sign)
      ? `Multiply it out, as in ends_with(x, ${sign}) ? ${factorOf(sign)} * decimal(replace(x, ${sign}, "")) : x`
      : `To count it as that limit, write decimal(replace(x, ${sign}, ""))`;
    return new RecordError(`${shown} is not a number, though it has one. ${fix}`);
  }
  if (written && isAmbiguous(written)) {
    const fix = notation
      ? 'Set `decimal: ","` on the source for a decimal comma, or set `decimal: "."` on the source for a decimal point'
      : "Respell it with replace()";
    return new RecordError(`${shown} is not a number with one meaning, as its mark may set off thousands. ${fix}`);
  }
  if (mark && (notation === "point" || notation === "comma")) {
    const fix = `If all have a decimal ${mark}, set \`decimal: "${mark === "point" ? "." : ","}"\` on the source`;
    return new RecordError(`${shown} is not a number with a decimal ${notation}, like the rest of its column. ${fix}`);
  }
  return new RecordError(`${shown} is not a number${isText(value) ? nullsHint(value) : ""}`);
}

function factorOf(suffix: string): string {
  return /k/i.test(suffix) ? "1000" : /m/i.test(suffix) ? "1000000" : "1000000000";
}

function whyUnfit(text: string): string {
  const written = splitNumber(text);
  if (!written) return "not a number in the unit of its column";
  if (written.entry) {
    const word = show(/\b(?:cr|[CH])\b\.?|(?:cr|[CH])\.?$/i.exec(text)![0]);
    return "a credit among amounts that are not marked, so its sign is in doubt. If those are debits, write " +
      `contains(x, ${word}) ? -decimal(replace(x, ${word}, "")) : x, and leave out the minus if they are not`;
  }
  const problem = written.unit
    ? "a percentage among numbers that are none"
    : 'a bare number among cells with a unit. To drop the unit, use decimal(extract(x, "-?[0-9][0-9.,]*"))';
  return `${problem}. If all are percentages, write decimal(replace(x, "%", "")) / 100`;
}

const ORDERS: Partial<Record<Notation, string>> = { dmy: "day", mdy: "month", ymd: "year" };

/** Says why a text from a column of dates is none. */
export function notATime(value: Notated): RecordError {
  const { text, notation } = value;
  if (!readDate(text, notation)) {
    const fix = resemblesDate(text)
      ? " in a known spelling. Read it with date(x, format), or set `types` on the source to read it as string"
      : nullsHint(value);
    return new RecordError(`${show(text)} is not a date${fix}`);
  }
  const order = ORDERS[notation] && ` with the ${ORDERS[notation]} first, like the rest of its column. ` +
      "If the column has another order, set `date_order` on the source";
  return new RecordError(`${show(text)} is not a day or time that exists${order ?? ""}`);
}

/** Whether amounts can be added and compared. A bare number is taken to be in the other's unit. */
export function shareUnit(a: string, b: string): boolean {
  return a === b || a === "" || b === "";
}

export function unitsDiffer(a: string, b: string): RecordError {
  return new RecordError(
    `amounts in ${show(a)} and in ${show(b)} can't be added or compared. ` +
      "Group or filter by the unit, or drop it with decimal() if they are alike",
  );
}
