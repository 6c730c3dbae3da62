// Numbers as people write them: with either decimal mark, in groups, with a sign on either side, and with a unit.
import { memoized } from "../util/memo.ts";
import { type DecimalMark, isOfNumbers, type Notation } from "./notation.ts";
import { Decimal, numberFromJson, type Numeric, spelledNumber } from "./number.ts";

export interface Amount {
  number: Numeric;
  /** A currency, `%` or a unit of measure, as it was written. It is empty for a bare number. */
  unit: string;
}

/** A number taken apart, before it is known which of its marks is the decimal one. */
export interface WrittenNumber {
  /** With their marks, and any exponent. */
  digits: string;
  /** The signs and brackets, with `#` in place of the digits. */
  signs: string;
  unit: string;
  isUnitFirst: boolean;
  /** What a bank wrote in place of a sign. A debit has a minus among its `signs`. */
  entry?: "credit" | "debit";
}

/** No amount is longer, and the patterns below stay quick. */
const LONGEST_AMOUNT = 64;

const PARTS = /^(\D*?)((?:(?<![a-zA-Zа-я.,])[.,])?\d(?:[\d.,'’\s]*\d)?(?:[eE][+-]?\d+)?)(?:[.,][-–](?!\w))?(\D*)$/;
const SIGNS = new Set(["#", "-#", "+#", "#-", "#+", "(#)"]);

const CENTS = /[.,]\d\d$/;

const CURRENCY_SIGN = /^[A-Z]{0,3}\p{Sc}[A-Z]{0,2}$/u;
const CURRENCY_WORD = /^(?:(?:kr|Kr|S?Fr|Rs|Rp|RM|R|руб|грн|лв)\.?|zł|Kč|Ft|lei|TL|[円元원])$/;
const MEASURE =
  /^(?:[kMGcdmµμunp]?(?:g|[lL]|m[²³23]?|mol|s|Wh?|V|Hz|Pa|B|I?U)(?:\/[a-zA-Zµμ]{1,4})?|lbs?|oz|min|h|pcs|Stk\.?)$/;
/** Credit and debit. One letter, as for the German Soll and Haben, counts only behind cents. */
const ENTRY =
  /^(?:(CR|DR|Cr|Dr)\.? (?=.*[.,]\d\d$))|\s*\(?(?<![A-Za-z])(CR|DR|DB|[CcDd]r|Db|[CDSH](?<=[.,]\d\d\D*))\.?\)?\s*$/;
let currencyCodes: Set<string> | undefined;

function isCurrencyName(unit: string): boolean {
  if (!/^[A-Z]{3}$/.test(unit)) return CURRENCY_WORD.test(unit);
  return (currencyCodes ??= new Set(Intl.supportedValuesOf("currency"))).has(unit);
}

/** What stands before or behind the digits, which the cells of a column have in common. */
const sideOf = memoized((side) => ({
  signs: side.replace(/[−–▲△]/g, "-").replace(/[^-+()#]/g, ""),
  unit: side.replace(/[-−–▲△+()]/g, "").trim(),
  mayBeEntry: /[CDSHcd]/.test(side),
}));

/** The parts of a text that has the form of a number, whether or not its marks make sense. */
export function splitNumber(text: string): WrittenNumber | undefined {
  const parts = text.length > LONGEST_AMOUNT ? null : PARTS.exec(text);
  if (!parts) return undefined;
  const [, before, digits, after] = parts;
  if (!before && !after) return { digits, signs: "#", unit: "", isUnitFirst: false };
  const opening = sideOf(before), closing = sideOf(after);
  const entry = opening.mayBeEntry || closing.mayBeEntry ? splitEntry(text) : undefined;
  if (entry) return entry;
  const signs = `${opening.signs}#${closing.signs}`, first = opening.unit, last = closing.unit;
  if (!SIGNS.has(signs) || (first && last)) return undefined;
  // Banks put a plus behind cents. Behind anything else, as in `85+`, it means "or more".
  if (signs === "#+" && !CENTS.test(digits)) return undefined;
  // The Swiss write `CHF-5.00`, but any other dash behind letters is that of a code.
  if (/[A-Za-z]-/.test(before) && !digits.includes(".")) return undefined;
  const unit = first || last, written = { digits, signs, unit, isUnitFirst: first !== "" };
  if (!unit || CURRENCY_SIGN.test(unit) || /^(%|°[CF]?)$/.test(last)) return written;
  // Letters that touch a whole number, as in `R12` and `5m`, are more likely part of a code.
  const standsApart = (first ? /\w\.?\s/.test(before) : /\s\w/.test(after)) || /\D/.test(digits) ||
    /[^A-Za-z]/.test(unit);
  if (MEASURE.test(last)) return standsApart || last.length > 1 ? written : undefined;
  return standsApart && isCurrencyName(unit) ? written : undefined;
}

function splitEntry(text: string): WrittenNumber | undefined {
  const [found, before, behind] = ENTRY.exec(text) ?? [];
  const written = found ? splitNumber(text.replace(ENTRY, "")) : undefined;
  if (written?.signs !== "#" || written.entry || (written.unit && !isMoney(written))) return undefined;
  // Letters that touch a whole number are more likely part of a code.
  if (behind && /^\w/.test(found!) && /^\d+$/.test(written.digits)) return undefined;
  return /^[DS]/i.test(before ?? behind)
    ? { ...written, signs: "#-", entry: "debit" }
    : { ...written, entry: "credit" };
}

export function isMoney({ unit }: WrittenNumber): boolean {
  return CURRENCY_SIGN.test(unit) || isCurrencyName(unit);
}

const ANY_MEASURE = /^([-−]?\d(?:[\d.,'’\s]*\d)?)(\s?[^\d\s!-@[-`]{1,12}[23]?(?:[ /][^\d\s!-@[-`]{1,6}[23]?)?\.?)$/;

/**
 * A number before a unit that `splitNumber` does not know. Only a column of them shows that `900 ppm` is one, and
 * `12 Main St` is not. A plural has the unit of its singular.
 */
export function splitMeasure(text: string): WrittenNumber | undefined {
  const [, number, unit] = (text.length <= LONGEST_AMOUNT && ANY_MEASURE.exec(text.trim())) || [];
  const written = unit?.length > 1 && !/^(st|nd|rd|th)$/.test(unit) ? splitNumber(number) : undefined;
  return written && !isNumericCode(written)
    ? { ...written, unit: unit.trim().replace(/(?<=[a-z]{2})s$/, "") }
    : undefined;
}

const ROUGH = /^(?:[<>]=?|[≤≥~≈])\s*(.+)$|^(.*\d)\s?\+$|^(\W.*\d)\s?(?:[kKmMB]|bn)$/;

/** The digits of a limit such as `<0.05` or `85+`, or of money cut short as `$1.2M`. People see a number in these. */
export function splitRough(text: string): WrittenNumber | undefined {
  const [, behind, before, money] = (text.length <= LONGEST_AMOUNT && ROUGH.exec(text.trim())) || [];
  const written = splitNumber(behind ?? before ?? money ?? "");
  return written && (!money || isMoney(written)) ? written : undefined;
}

/** Digits in threes, or grouped as in India, or else in no groups and perhaps with an exponent. */
function digitsWith(mark: string, separator: string): RegExp {
  const grouped = String.raw`[1-9]\d{0,2}([${separator}'’\s])(?:(?:\d{3}\1)*|(?<!\d{3}.)(?:\d\d\1)+)\d{3}`;
  return new RegExp(String.raw`^(?:${grouped}(?:[${mark}]\d+)?|\d*(?:[${mark}]\d+)?(?:[eE][+-]?\d+)?)$`);
}

const DIGITS = { point: digitsWith(".", ","), comma: digitsWith(",", ".") };

/** The one decimal mark with which the digits make a number; `either` if both do, and `undefined` if neither. */
export function markOf({ digits }: WrittenNumber): DecimalMark | "either" | undefined {
  const fitsComma = DIGITS.comma.test(digits);
  return DIGITS.point.test(digits) ? fitsComma ? "either" : "point" : fitsComma ? "comma" : undefined;
}

/** Whether the value depends on the decimal mark, as that of `1,234` does. */
export function isAmbiguous({ digits }: WrittenNumber): boolean {
  return /^[1-9]\d{0,2}[.,]\d{3}$/.test(digits);
}

/** Whether a plain fraction, such as `2.125`, would be a whole number to a reader who expects a decimal comma. */
export function mayBeThousands(text: string): boolean {
  return /^-?[1-9]\d{0,2}\.\d{3}$/.test(text);
}

/** An IPv4 address may look like a number whose thousands are set off by points. */
export function isAddress(text: string): boolean {
  return /^\d{1,3}(\.\d{1,3}){3}$/.test(text) && text.split(".").every((part) => Number(part) < 256);
}

/** The amount with this decimal mark, if the digits fit it. A percentage is so many hundredths. */
export function amountWith({ digits, signs, unit }: WrittenNumber, mark: DecimalMark): Amount | undefined {
  if (!DIGITS[mark].test(digits)) return undefined;
  const plain = mark === "point" ? digits.replace(/[,'’\s]/g, "") : digits.replace(/[.'’\s]/g, "").replace(",", ".");
  const number = spelledNumber(/[-(]/.test(signs) ? `-${plain}` : plain)!;
  if (unit !== "%") return { number, unit };
  return /e/i.test(plain) ? undefined : { number: numberFromJson(Decimal.of(number).times(HUNDREDTH).text), unit };
}

const HUNDREDTH = new Decimal(1, 2);

/** The decimal mark of a number, by its column's notation or else by itself. It is `undefined` where neither tells. */
export function markFor(written: WrittenNumber, notation: Notation | undefined): DecimalMark | undefined {
  if (notation === "point" || notation === "comma") return notation;
  if (notation === "unfit") return undefined;
  if (!isAmbiguous(written)) return markOf(written) === "comma" ? "comma" : "point";
  // Nobody writes a price of `$1,234` with a decimal comma. Outside a column, a point is decimal but for money.
  if (written.digits.includes(",")) return written.isUnitFirst && /[$£¥₹]/.test(written.unit) ? "point" : undefined;
  return notation || isMoney(written) ? undefined : "point";
}

/** In a column of numbers any unit counts, since a cell whose unit is not the column's has the notation `unfit`. */
export function splitIn(text: string, notation: Notation | undefined): WrittenNumber | undefined {
  return splitNumber(text) ?? (notation && isOfNumbers(notation) ? splitMeasure(text) : undefined);
}

/** The amount that a text can only mean, in a column of this notation or in none. */
export function readAmount(text: string, notation?: Notation): Amount | undefined {
  const number = notation === undefined || notation === "point" ? spelledNumber(text) : undefined;
  if (number !== undefined) return { number, unit: "" };
  const written = splitIn(text, notation), mark = written && markFor(written, notation);
  return mark && (notation === "comma" || !isAddress(text)) ? amountWith(written, mark) : undefined;
}

/** Whether more than a spelling would be lost in the number: a leading zero, a phone number's plus, or an id's digits. */
export function isNumericCode({ digits, signs, unit }: WrittenNumber): boolean {
  if (unit) return false;
  if (/^0\d/.test(digits) || (signs === "+#" && /^[\d\s]{7,}$/.test(digits))) return true;
  return /^\d+$/.test(digits) ? !Number.isSafeInteger(Number(digits)) : Math.abs(Number(digits)) === Infinity;
}
