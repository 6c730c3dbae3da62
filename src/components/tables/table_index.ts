import type { Arena } from "../../bytes/arena.ts";
import { type Batch, BATCH_ROWS } from "../../data/batch.ts";
import { Kind } from "../../data/cells.ts";
import { Column } from "../../data/column.ts";
import { dayInNumber, equals, sureMeaning } from "../../data/compare.ts";
import { isDigit } from "../../data/json_read.ts";
import { NOTATION_PREFIX } from "../../data/json_write.ts";
import { KeyTable } from "../../data/key_table.ts";
import { joinKeys, type Keys, keysOf, kindsIn } from "../../data/keys.ts";
import { isText, Notated } from "../../data/notation.ts";
import { DOUBLE_DIGITS } from "../../data/number.ts";
import { DAY, UNKNOWN, WORD } from "../../data/text_form.ts";
import type { Value } from "../../data/value.ts";
import { hasBlankKey } from "../../expr/selector.ts";
import { QUOTE } from "../../formats/format.ts";
import { type KernelArena, withScratch } from "../../kernels/memory.ts";
import { cellJson, textFormOf } from "./cell_form.ts";

export const NO_ROW = -1;

/** The rows of a table that match those of a batch, by index into the batch's rows. */
export interface Matches {
  /** The first match of each, or `NO_ROW`. */
  first: Int32Array;
  /** The match after `previous`. It is absent if no row can have a second one. */
  next?(index: number, previous: number): number;
}

/** The key cells of a batch's rows: the keys that they make, and for each column a bit for each `Kind` among them. */
function readKeys({ rows }: Batch, columns: readonly Column[], scratch: KernelArena): { keys: Keys; kinds: number[] } {
  const parts = columns.map((column) => column.cells(rows, scratch, "key"));
  return { keys: joinKeys(parts, rows.length, scratch), kinds: parts.map(kindsIn) };
}

const NUMBERS = 1 << Kind.NUMBER, TEXTS = 1 << Kind.TEXT, NULLS = 1 << Kind.NULL;

/** The rows of a table that have the same key, linked in order. Rows with a blank in their key are in no chain. */
export class Chains {
  readonly next: Int32Array;
  readonly hasRepeats: boolean;
  /** For each column, a bit for each `Kind` among its key cells. */
  readonly kinds: number[];
  readonly #ids = new KeyTable();
  /** By id plus one, so that a key which is not in the table needs no branch. */
  readonly #first: Int32Array;

  /** The table's rows count from 0. */
  constructor(table: Batch, columns: readonly Column[]) {
    const next = this.next = new Int32Array(table.size), allKinds = this.kinds = columns.map(() => 0);
    for (let start = 0; start < table.size; start += BATCH_ROWS) {
      withScratch((scratch) => {
        const { keys, kinds } = readKeys(table.slice(start, start + BATCH_ROWS), columns, scratch);
        this.#ids.addAll(keys, next.subarray(start));
        kinds.forEach((bits, part) => allKinds[part] |= bits);
      });
    }
    const mayBeBlank = columns.filter((_, part) => allKinds[part] !== NUMBERS);
    const first = this.#first = new Int32Array(this.#ids.size + 1).fill(NO_ROW);
    let hasRepeats = false;
    for (let row = table.size - 1; row >= 0; row--) {
      const place = next[row] + 1;
      next[row] = first[place];
      hasRepeats ||= next[row] !== NO_ROW;
      if (mayBeBlank.length === 0 || !hasBlankKey(mayBeBlank, row)) first[place] = row;
    }
    this.hasRepeats = hasRepeats;
  }

  /** The first row that has each key, or `NO_ROW`. */
  firstOfEach(keys: Keys, arena: Arena): Int32Array {
    const rows = arena.int32(keys.count), first = this.#first;
    this.#ids.findAll(keys, rows);
    for (let index = 0; index < rows.length; index++) rows[index] = first[rows[index] + 1];
    return rows;
  }

  close(): void {
    this.#ids.clear();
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
  /** For each column, all that `traitsOf` finds in it. */
  #traits?: number[];

  constructor(readonly table: Batch, readonly columns: readonly Column[]) {
    this.#exact = new Chains(table, columns);
  }

  get hasRepeats(): boolean {
    return this.#exact.hasRepeats;
  }

  match(batch: Batch, columns: readonly Column[]): Matches {
    const exact = this.#exact;
    return withScratch((scratch) => {
      const { keys, kinds } = readKeys(batch, columns, scratch), first = exact.firstOfEach(keys, batch.arena);
      const matches: Matches = { first, next: exact.hasRepeats ? (_, previous) => exact.next[previous] : undefined };
      // Between plain numbers, and between plain texts, the keys decide.
      const areAlike = kinds.every((own, part) => [0, NUMBERS, TEXTS].includes((own | exact.kinds[part]) & ~NULLS));
      return areAlike ? matches : this.#compared(batch, columns, matches);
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
    return { first, next };
  }

  #needsComparing(columns: readonly Column[], row: number): boolean {
    const traits = this.#traits ??= this.columns.map((column) =>
      this.table.rows.reduce((found, row) => found | traitsOf(column, row), 0)
    );
    for (let part = 0; part < columns.length; part++) {
      const theirs = traits[part], own = theirs && traitsOf(columns[part], row);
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
