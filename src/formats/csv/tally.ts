import {
  isAddress,
  isAmbiguous,
  isMoney,
  isNumericCode,
  markFor,
  markOf,
  splitMeasure,
  splitNumber,
  splitRough,
  type WrittenNumber,
} from "../../data/amount.ts";
import { isCode } from "../../data/compare.ts";
import { isPlaceholder } from "../../data/meaning.ts";
import type { DateOrder, DecimalMark } from "../../data/notation.ts";
import { formOfText, UNKNOWN, WORD } from "../../data/text_form.ts";
import { readIso } from "../../data/time/iso.ts";
import { exists, readDate, resemblesDate } from "../../data/time/written.ts";
import { booleanIn, type CsvColumn } from "./typing.ts";

/** After this many cells that had to be decoded, a column is read on only while they leave something open. */
const ENOUGH_CELLS = 1000;
/** Words and codes, or dates, have won once they are this far ahead. */
const ENOUGH_LEAD = 32;
/** More words than this behind numbers are no units. */
const MOST_UNITS = 3;

/** What the cells of one column are, counted. No count depends on their order. */
export class Tally {
  /** By mark and by order, the cells that can be read in only that way. */
  readonly marks: Record<DecimalMark, number> = { point: 0, comma: 0 };
  readonly orders: Record<DateOrder, number> = { dmy: 0, mdy: 0, ymd: 0 };
  /** Whether there are cells such as `1.234` and `1,234`. */
  readonly hasAmbiguous: Record<DecimalMark, boolean> = { point: false, comma: false };
  /** Whether there is one such as `1.200 €`. Few prices have three places. */
  hasAmbiguousMoney = false;
  #hasAmbiguousDate = false;
  /** Dates such as `1.2.10` are versions after all if there is a `1.2.3` among them. */
  #mayBeVersions = false;

  /** Beside `65+`, `18-` is an age group, and no negative number. */
  #hasOrMore = false;

  #decoded = 0;
  #numbers = 0;
  #dates = 0;
  #booleans = 0;
  #words = 0;
  /** Such as `007`, `1.2.3` and `+49 30 1234`. */
  #digitCodes = 0;
  /** Such as `A12`, and such as `12a`. */
  #letterCodes = 0;
  #suffixed = 0;
  #addresses = 0;
  /** Numbers with a unit or a comma. */
  #amounts = 0;
  /** Numbers other than zero with nothing to say what they count, and those that say it in these ways. */
  readonly #kinds = { bare: 0, amount: 0, percentage: 0, credit: 0, debit: 0 };
  /** Words and codes such as `900 ppm`, and what follows their numbers. */
  #measures = 0;
  readonly #units = new Set<string>();
  /** Whole numbers that may be codes, such as `+49` and `612 345 678`, by their signs or else by their length. */
  readonly #codeLike = new Map<string | number, number>();
  /** The first and last parts of dates such as `26/01/15`, for as long as all of them may have the year first. */
  #ends: { first: Set<string>; last: Set<string> } | undefined = { first: new Set(), last: new Set() };

  /** Numbers as JSON spells them: whole ones, fractions, those such as `1.234`, and the zeros among all. */
  addPlain(whole: number, fractions: number, ambiguous: number, zeros: number): void {
    this.#numbers += whole + fractions + ambiguous;
    this.#kinds.bare += whole + fractions + ambiguous - zeros;
    this.marks.point += fractions;
    this.hasAmbiguous.point ||= ambiguous > 0;
  }

  add(cell: string): void {
    const text = cell.trim();
    if (text === "" || isPlaceholder(text)) return;
    this.#decoded++;
    const form = formOfText(text);
    if (booleanIn(cell) !== undefined) this.#booleans++;
    else if (form === WORD) this.#addWord(text);
    else if (form !== UNKNOWN || readIso(text) || this.#addDate(text)) this.#dates++;
    else if (isAddress(text)) this.#addresses++;
    else {
      const written = splitNumber(text) ?? splitRough(text);
      this.#hasOrMore ||= /^\d+\+$/.test(text);
      if (written && markOf(written) && !isNumericCode(written)) this.#addNumber(written);
      else if (/^[+(-]?\d[\d\s().,/:-]*$/.test(text) && !resemblesDate(text)) this.#digitCodes++;
      else this.#addWord(text);
    }
  }

  #addWord(text: string): void {
    if (resemblesDate(text)) return void this.#dates++;
    const measure = this.#units.size <= MOST_UNITS ? splitMeasure(text) : undefined;
    if (measure && markOf(measure)) {
      this.#measures++;
      this.#units.add(measure.unit);
      this.#addMark(measure);
    }
    if (!isCode(text)) this.#words++;
    else if (/^[\d.]+[a-z]+$/i.test(text)) this.#suffixed++;
    else this.#letterCodes++;
  }

  #addMark(written: WrittenNumber): void {
    const mark = isAmbiguous(written) ? markFor(written, "number") : markOf(written);
    if (!mark) this.hasAmbiguous[written.digits.includes(".") ? "point" : "comma"] = true;
    else if (mark !== "either") this.marks[mark]++;
    this.hasAmbiguousMoney ||= !mark && written.digits.includes(".") && isMoney(written);
  }

  #addNumber(written: WrittenNumber): void {
    const { digits, signs, unit, entry } = written;
    this.#numbers++;
    if (unit || entry || digits.includes(",")) this.#amounts++;
    if (/[1-9]/.test(digits)) this.#kinds[entry ?? (unit === "%" ? "percentage" : unit ? "amount" : "bare")]++;
    this.#addMark(written);
    const isSigned = !entry && signs !== "#" && signs !== "-#" && /^\d+$/.test(digits);
    const isGrouped = signs === "#" && /^\d{3}(\s\d{3}|\.\d{3}\.\d{3})[\d\s.]*$/.test(digits);
    const form = isSigned ? signs : digits.length;
    if (!unit && (isSigned || isGrouped)) this.#codeLike.set(form, (this.#codeLike.get(form) ?? 0) + 1);
  }

  #addDate(text: string): boolean {
    const dmy = readDate(text, "dmy");
    if (!dmy) return false;
    const mdy = readDate(text, "mdy"), fitsDmy = exists(dmy), fitsMdy = exists(mdy);
    const [, first, between, last] = /^(\d\d)([./-])\d\d\2(\d\d)(?!\d)/.exec(text) ?? [];
    const fitsYmd = first !== undefined && exists(readDate(text, "ymd"));
    const mayBeVersion = /^\d+\.\d+\.\d\d$/.test(text);
    if (mayBeVersion && !fitsDmy) return false;
    this.#mayBeVersions ||= mayBeVersion;
    if (fitsDmy !== fitsMdy) this.orders[fitsDmy ? "dmy" : "mdy"]++;
    else if (fitsDmy) this.#hasAmbiguousDate ||= dmy.month !== mdy!.month || fitsYmd;
    else if (fitsYmd) this.orders.ymd++;
    else return false;
    if (!fitsYmd || between === ".") this.#ends = undefined;
    this.#ends?.first.add(first);
    this.#ends?.last.add(last);
    return true;
  }

  get #others(): number {
    return this.#words + this.#digitCodes + this.#letterCodes + this.#suffixed + this.#addresses;
  }

  /** `hasMarks` says that the options name the marks of numbers, so that digits in groups are no codes. */
  type(hasMarks: boolean): CsvColumn["type"] {
    const numbers = this.#numbers, dates = this.#dates, others = this.#others + this.#booleans;
    if (this.units) return "number";
    if (this.#hasOrMore && this.#codeLike.has("#-")) return "string";
    if (numbers + dates + this.#others === 0) return this.#booleans > 0 ? "bool" : "unknown";
    if (this.#mayBeVersions && this.#digitCodes + numbers > 0) return "string";
    if (dates > numbers) return dates >= numbers + others ? "date" : "string";
    const areAllAlike = !hasMarks && [...this.#codeLike.values()].includes(numbers);
    const areMost = numbers > others || (numbers === others && this.#amounts > 0);
    return areMost && !this.hasCodes && !areAllAlike ? "number" : "string";
  }

  /** The units, if most cells are a number and one. Several must be in lower case, as the names of streets are not. */
  get units(): string[] | undefined {
    if (this.#measures < 2 || 2 * this.#measures <= this.#numbers + this.#dates + this.#others) return undefined;
    const units = [...this.#units].sort();
    const areAlike = units.length === 1 || (units.length <= MOST_UNITS && units.every((unit) => /^[a-z]/.test(unit)));
    return areAlike && this.#digitCodes === 0 ? units : undefined;
  }

  /** Where only credits are marked, the rest may be debits. Beside `5%` or `2 Mio`, `7` may lack its unit. */
  get unfit(): CsvColumn["unfit"] {
    const { bare, amount, percentage, debit } = this.#kinds;
    if (this.units || (percentage > 0 && percentage >= bare)) return "bare";
    return bare + amount > 0 && debit === 0 ? "marked" : undefined;
  }

  /** One code with letters is taken for a slip if it is a number with a suffix, or stands among amounts. */
  get hasCodes(): boolean {
    const withLetters = this.#suffixed + this.#letterCodes;
    const isSlip = this.#numbers > 1 && withLetters === 1 && this.#suffixed + this.#amounts > 0;
    return this.#digitCodes + this.#dates > 0 || (this.#addresses > 0 && this.#amounts === 0) ||
      (withLetters > 0 && !isSlip);
  }

  /** The order that most dates have. Where the first part varies less than the last, either may be the year. */
  get order(): DateOrder | undefined {
    const { dmy, mdy, ymd } = this.orders;
    if (this.#ends && ymd > 0) return "ymd";
    if (dmy + mdy === 0 || this.mayBeYearFirst) return undefined;
    return dmy >= mdy ? "dmy" : "mdy";
  }

  get mayBeYearFirst(): boolean {
    return this.#ends !== undefined && this.#ends.first.size < this.#ends.last.size;
  }

  /** Whether there are cells that can be read in two ways, and none that tells which. */
  get isInDoubt(): boolean {
    const { marks, hasAmbiguous } = this;
    return ((hasAmbiguous.point || hasAmbiguous.comma) && marks.point + marks.comma === 0) ||
      ((this.#hasAmbiguousDate || this.mayBeYearFirst) && !this.order);
  }

  /** Whether more cells are unlikely to change anything. */
  get hasEnough(): boolean {
    const others = this.#others, ends = this.#ends;
    if (others > this.#numbers + this.#dates + ENOUGH_LEAD && !this.units) return true;
    // A file in the order of its dates may have many rows before it shows which part counts the days.
    if (this.isInDoubt || (ends && ends.first.size > 0 && ends.first.size < ends.last.size + 3)) return false;
    return this.#decoded >= ENOUGH_CELLS || this.#dates > this.#numbers + others + ENOUGH_LEAD;
  }
}
