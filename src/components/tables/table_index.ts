import type { Batch } from "../../data/batch.ts";
import { Kind } from "../../data/cells.ts";
import { Column } from "../../data/column.ts";
import { dayInNumber, equals, sureMeaning } from "../../data/compare.ts";
import { isDigit } from "../../data/json_read.ts";
import { NOTATION_PREFIX } from "../../data/json_write.ts";
import { joinKeys, keysOf, kindsIn } from "../../data/keys.ts";
import { isText, Notated } from "../../data/notation.ts";
import { DOUBLE_DIGITS } from "../../data/number.ts";
import { DAY, UNKNOWN, WORD } from "../../data/text_form.ts";
import type { Value } from "../../data/value.ts";
import { QUOTE } from "../../formats/format.ts";
import { withScratch } from "../../kernels/memory.ts";
import { cellJson, textFormOf } from "./cell_form.ts";
import { Chains, NO_ROW } from "./chains.ts";

/** The rows of a table that match those of a batch, by index into the batch's rows. */
export interface Matches {
  /** The first match of each, or `NO_ROW`. */
  first: Int32Array;
  /** The match after `previous`. It is absent if no row can have a second one. */
  next?(index: number, previous: number): number;
  /** 1 for a row whose key's bytes did not decide. Any others that have the same first match have the same rest. */
  wereCompared?: Uint8Array;
}

const NUMBERS = 1 << Kind.NUMBER, TEXTS = 1 << Kind.TEXT, NULLS = 1 << Kind.NULL;

/**
 * Finds the rows of a table whose key is `==` to another. Key bytes decide, except where a number meets text such as
 * `007`: that equals 7 but not the text `7`, which no one key can express. The same goes for dates and amounts
 * with a notation. Such rows are looked up by what their texts may mean, and each candidate is then compared.
 */
export class TableIndex {
  readonly #exact: Chains;
  #loose?: Chains;
  /** For each column, all that `traitsOf` finds in it. */
  readonly #traits: number[] = [];

  constructor(readonly table: Batch, readonly columns: readonly Column[]) {
    this.#exact = new Chains(table, columns);
  }

  get hasRepeats(): boolean {
    return this.#exact.hasRepeats;
  }

  match(batch: Batch, columns: readonly Column[]): Matches {
    const exact = this.#exact;
    return withScratch((scratch) => {
      const parts = columns.map((column) => column.cells(batch.rows, scratch, "key"));
      const first = exact.firstOfEach(joinKeys(parts, batch.size, scratch), batch.arena);
      const matches: Matches = { first, next: exact.hasRepeats ? (_, previous) => exact.next[previous] : undefined };
      const keysDecide = parts.every((cells, part) => this.#keysDecide(kindsIn(cells) & ~NULLS, part));
      return keysDecide ? matches : this.#compared(batch, columns, matches);
    });
  }

  /** Frees the memory of the keys without waiting for the collector. */
  close(): void {
    this.#exact.close();
    this.#loose?.close();
  }

  /** Corrects the matches of the rows for which keys don't decide. */
  #compared(batch: Batch, columns: readonly Column[], exact: Matches): Matches {
    const { rows } = batch, isLoose = new Uint8Array(rows.length), { first } = exact;
    for (let index = 0; index < rows.length; index++) {
      isLoose[index] = Number(this.#needsComparing(columns, rows[index]));
    }
    if (!isLoose.includes(1)) return exact;
    const loose = this.#loose ??= new Chains(this.table, this.columns.map((column) => new Loosened(column)));
    const candidates = loose.firstOfEach(keysOf(batch, columns.map((column) => new Loosened(column))), batch.arena);
    const firstEqual = (index: number, candidate: number) => {
      const isEqual = (column: Column, part: number) =>
        equals(column.value(rows[index]), this.columns[part].value(candidate));
      while (candidate !== NO_ROW && !columns.every(isEqual)) candidate = loose.next[candidate];
      return candidate;
    };
    isLoose.forEach((flag, index) => flag && (first[index] = firstEqual(index, candidates[index])));
    const next = (index: number, previous: number) =>
      isLoose[index] ? firstEqual(index, loose.next[previous]) : this.#exact.next[previous];
    return { first, next, wereCompared: isLoose };
  }

  /** Whether no key cell of these kinds needs comparing with those of the table's column. */
  #keysDecide(kinds: number, part: number): boolean {
    if (kinds !== NUMBERS && kinds !== TEXTS) return kinds === 0;
    if ((this.#exact.kinds[part] & ~NULLS) === kinds) return true;
    return (this.#traitsOf(part) & (NOTATED | (kinds === NUMBERS ? ODD_TEXT : NUMBER))) === 0;
  }

  #traitsOf(part: number): number {
    return this.#traits[part] ??= this.table.rows.reduce((found, row) => found | traitsOf(this.columns[part], row), 0);
  }

  #needsComparing(columns: readonly Column[], row: number): boolean {
    for (let part = 0; part < columns.length; part++) {
      const theirs = this.#traitsOf(part), own = theirs && traitsOf(columns[part], row);
      if ((own & NUMBER && theirs & ODD_TEXT) || (own & ODD_TEXT && theirs & NUMBER) || (own | theirs) & NOTATED) {
        return true;
      }
    }
    return false;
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
