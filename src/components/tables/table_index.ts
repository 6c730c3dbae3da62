import type { Batch } from "../../data/batch.ts";
import { Column } from "../../data/column.ts";
import { dayInNumber, equals, sureMeaning } from "../../data/compare.ts";
import { isDigit } from "../../data/json_read.ts";
import { NOTATION_PREFIX } from "../../data/json_write.ts";
import { type Keys, keysOf, KeyTable } from "../../data/key_table.ts";
import { isText, Notated } from "../../data/notation.ts";
import { DOUBLE_DIGITS } from "../../data/number.ts";
import { DAY, UNKNOWN, WORD } from "../../data/text_form.ts";
import type { Value } from "../../data/value.ts";
import { hasBlankKey } from "../../expr/selector.ts";
import { QUOTE } from "../../formats/format.ts";
import { cellJson, textFormOf } from "./cell_form.ts";

export const NO_ROW = -1;

/** Gives the matches of the batch's row number `index` in order: the first for `NO_ROW`, else the one after `previous`. */
export type Matcher = (index: number, previous: number) => number;

/** The rows of a table that have the same key, linked in order. Rows with a blank in their key are in no chain. */
export class Chains {
  readonly next: Int32Array;
  readonly #ids = new KeyTable();
  readonly #first: Int32Array;

  /** The table's rows count from 0. */
  constructor(table: Batch, columns: readonly Column[]) {
    const keys = keysOf(table, columns);
    this.next = new Int32Array(table.size).fill(NO_ROW);
    this.#first = new Int32Array(table.size).fill(NO_ROW);
    for (let row = table.size - 1; row >= 0; row--) {
      if (hasBlankKey(columns, row)) continue;
      const id = this.#ids.add(keys, row);
      this.next[row] = this.#first[id];
      this.#first[id] = row;
    }
  }

  first(keys: Keys, index: number): number {
    const id = this.#ids.find(keys, index);
    return id < 0 ? NO_ROW : this.#first[id];
  }
}

/**
 * Finds the rows of a table whose key is `==` to another. Key bytes decide, except where a number meets text such as
 * `007`: that equals 7 but not the text `7`, which no one key can express. The same goes for dates and amounts
 * with a notation. Such rows are looked up by what their texts may mean, and each candidate is then compared.
 */
export class TableIndex {
  readonly #exact: Chains;
  #loose?: Chains;
  /** For each column, all that `traitsOf` found in it. */
  readonly #traits: number[];

  constructor(readonly table: Batch, readonly columns: readonly Column[]) {
    this.#exact = new Chains(table, columns);
    this.#traits = columns.map((column) => table.rows.reduce((traits, row) => traits | traitsOf(column, row), 0));
  }

  get hasRepeats(): boolean {
    return this.#exact.next.some((row) => row !== NO_ROW);
  }

  matcher(batch: Batch, columns: readonly Column[]): Matcher {
    const exact = this.#exact, keys = keysOf(batch, columns);
    let looseMatcher: Matcher | undefined, isLoose = false;
    return (index, previous) => {
      if (previous === NO_ROW) isLoose = this.#needsComparing(columns, batch.rows[index]);
      if (isLoose) return (looseMatcher ??= this.#looseMatcher(batch, columns))(index, previous);
      return previous === NO_ROW ? exact.first(keys, index) : exact.next[previous];
    };
  }

  #needsComparing(columns: readonly Column[], row: number): boolean {
    for (let part = 0; part < columns.length; part++) {
      const theirs = this.#traits[part], own = theirs && traitsOf(columns[part], row);
      if ((own & NUMBER && theirs & ODD_TEXT) || (own & ODD_TEXT && theirs & NUMBER) || (own | theirs) & NOTATED) {
        return true;
      }
    }
    return false;
  }

  #looseMatcher(batch: Batch, columns: readonly Column[]): Matcher {
    const loose = this.#loose ??= new Chains(this.table, this.columns.map((column) => new Loosened(column)));
    const keys = keysOf(batch, columns.map((column) => new Loosened(column)));
    const isEqual = (row: number, candidate: number) =>
      columns.every((column, part) => equals(column.value(row), this.columns[part].value(candidate)));
    return (index, previous) => {
      let candidate = previous === NO_ROW ? loose.first(keys, index) : loose.next[previous];
      while (candidate !== NO_ROW && !isEqual(batch.rows[index], candidate)) candidate = loose.next[candidate];
      return candidate;
    };
  }
}

const NUMBER = 1, ODD_TEXT = 2, OTHER_TEXT = 4, NOTATED = 8;

/**
 * What a cell may hold: a number, text that may spell one in another way than the number's key does, other text that
 * may equal a `Notated`, or a `Notated`. Words have none of these traits.
 */
function traitsOf(column: Column, row: number): number {
  if (!Number.isNaN(column.number(row))) return NUMBER;
  const form = textFormOf(column, row);
  if (form !== UNKNOWN) return form === WORD ? 0 : form === DAY ? ODD_TEXT : OTHER_TEXT;
  const { bytes } = cellJson, end = cellJson.at - 1;
  if (bytes[0] === NOTATION_PREFIX || bytes[0] === 0x5b || bytes[0] === 0x7b) return NOTATED;
  if (bytes[0] !== QUOTE) return bytes[0] <= 0x39 ? NUMBER : 0;
  let at = 1;
  while (isDigit(bytes[at])) at++;
  return at === end && bytes[1] !== 0x30 && end <= DOUBLE_DIGITS ? OTHER_TEXT : ODD_TEXT;
}

/** A column in which all values that may be equal are the same. */
class Loosened extends Column {
  constructor(readonly column: Column) {
    super();
  }

  value(row: number): Value {
    return loosen(this.column.value(row));
  }
}

function loosen(value: Value): Value {
  if (Array.isArray(value)) return value.map(loosen);
  if (value instanceof Map) return new Map(Array.from(value, ([name, item]) => [name, loosen(item)]));
  if (!isText(value)) return loosenNumber(value);
  const text = String(value);
  // A date that is in doubt must meet those that it may be, so the day and the month are put in one order.
  const meaning = sureMeaning(value) ?? sureMeaning(new Notated(text, "dmy")) ??
    sureMeaning(new Notated(text, "mdy")) ?? sureMeaning(new Notated(text, "number"));
  if (!meaning) return text;
  return "number" in meaning
    ? loosenNumber(meaning.number)
    : meaning.text.replace(MONTH_AND_DAY, (pair) => pair.split("-").sort().join());
}

function loosenNumber(value: Value): Value {
  const day = dayInNumber(value);
  return day ? loosen(day) : value;
}

const MONTH_AND_DAY = /(?<=^\d{4}-)\d\d-\d\d/;
