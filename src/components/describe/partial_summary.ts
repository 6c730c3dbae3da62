// The half of `describe` that runs on any thread.

import type { Batch } from "../../data/batch.ts";
import { cellKind, cellLength, type Cells, Kind } from "../../data/cells.ts";
import type { Column } from "../../data/column.ts";
import { firstOfEach, KeyTable } from "../../data/key_table.ts";
import { joinKeys } from "../../data/keys.ts";
import { fittingMeaning, type Meaning } from "../../data/meaning.ts";
import { Notated } from "../../data/notation.ts";
import { type Numeric, toDouble } from "../../data/number.ts";
import { firstRows } from "../../data/rows.ts";
import { DAY, formOf, WORD } from "../../data/text_form.ts";
import { isoInstants } from "../../data/time/instants.ts";
import { kernels } from "../../kernels/built/sketch.ts";
import { addressOf, type KernelArena, withScratch } from "../../kernels/memory.ts";
import { buffer } from "../../kernels/pages.ts";
import { RecordError } from "../../util/errors.ts";
import { type Candidates, candidatesOf, shortText } from "./commonest.ts";
import { mergeRanges, type Range, rangeOf, TextBounds } from "./ranges.ts";

export const TYPES = [
  "integer",
  "number",
  "amount",
  "date",
  "timestamp",
  "text",
  "boolean",
  "array",
  "object",
] as const;
const INTEGER = 0,
  NUMBER = 1,
  AMOUNT = 2,
  DATE = 3,
  TIMESTAMP = 4,
  TEXT = 5,
  BOOLEAN = 6,
  ARRAY = 7,
  OBJECT = 8,
  BLANK = 9;

const OPEN_ARRAY = 0x5b, OPEN_OBJECT = 0x7b, MILLISECONDS_PER_DAY = 86_400_000;

/** What can be added up of a column's values. It is plain JSON. */
export interface Figures {
  /** By index into `TYPES`. */
  counts: number[];
  numbers?: Range;
  /** As days since 1970. */
  times?: Range;
  /** The least and the greatest, if there are any. */
  texts: string[];
  /** Those of the amounts. Two are enough to know that they have no range. */
  units: string[];
}

export interface PartialSummary extends Figures {
  /** For the sketch: one for each distinct value. */
  codes: Int32Array;
  candidates: Candidates;
}

export function summarize(batch: Batch, column: Column): PartialSummary {
  return withScratch((scratch) => {
    const { rows, arena } = batch, keys = column.cells(rows, scratch, "key");
    const { ids, firsts } = distinctOf(keys, scratch), distinct = firsts.length;
    const counts = new Array<number>(TYPES.length + 1).fill(0), numbers = scratch.float64(rows.length);
    const rest = { counts: scratch.int32(distinct).fill(0), rows: scratch.int32(distinct) },
      tallies = scratch.int32(distinct).fill(0);
    counts[INTEGER] = sortOut(batch.numbers(column), rows, ids, numbers, tallies, rest);
    const plain = rangeOf(numbers, column, rows);
    counts[NUMBER] = (plain?.count ?? 0) - counts[INTEGER];

    const others = new Others(column, rest, counts, scratch);
    for (const id of others.blanks) tallies[id] = 0;
    const fingerprints = scratch.float64(distinct), allCodes = scratch.int32(distinct);
    kernels.identify(addressOf(keys), addressOf(firsts), distinct, addressOf(allCodes), addressOf(fingerprints));
    const codes = arena.int32(distinct), firstRowOf = scratch.int32(distinct);
    let count = 0;
    for (let id = 0; id < distinct; id++) {
      firstRowOf[id] = rows[firsts[id]];
      if (tallies[id] > 0) codes[count++] = allCodes[id];
    }
    return {
      ...others.figures(),
      counts: counts.slice(0, BLANK),
      numbers: mergeRanges(plain, others.range(others.amounts)),
      codes: codes.subarray(0, count),
      candidates: candidatesOf(column, firstRowOf, tallies, fingerprints, arena),
    };
  });
}

/** The id of each cell's value, and the index of the first cell with each. */
function distinctOf(keys: Cells, scratch: KernelArena): { ids: Int32Array; firsts: Int32Array } {
  const count = keys.length / 2, ids = scratch.int32(count), table = new KeyTable();
  table.addAll(joinKeys([keys], count, scratch), ids);
  table.clear();
  return { ids, firsts: firstOfEach(ids, 0, firstRows(count), scratch) };
}

/** By id: how many of the rows with a value are no plain numbers, and one of them. */
interface Rest {
  counts: Int32Array;
  rows: Int32Array;
}

/** Picks the numbers of the rows, tallies the ids, and gives how many of the numbers are whole. */
function sortOut(
  byRow: Float64Array,
  rows: Int32Array,
  ids: Int32Array,
  numbers: Float64Array,
  tallies: Int32Array,
  rest: Rest,
): number {
  const { counts: restCounts, rows: restRows } = rest;
  let whole = 0;
  for (let i = 0; i < rows.length; i++) {
    const number = numbers[i] = byRow[rows[i]], id = ids[i];
    tallies[id]++;
    whole += Number(Math.floor(number) === number);
    if (number !== number && restCounts[id]++ === 0) restRows[id] = rows[i];
  }
  return whole;
}

/** The distinct values that are no plain numbers, each of which is looked at once. */
class Others {
  /** The ids of null and of empty text. */
  readonly blanks: number[] = [];
  /** NaN for a value that is none. */
  readonly amounts: Float64Array;
  readonly #days: Float64Array;
  readonly #rows: Int32Array;
  readonly #weights: Int32Array;
  readonly #texts = new TextBounds(new Uint8Array(buffer));
  readonly #units = new Set<string>();

  /** It adds to the `counts` of the types. */
  constructor(readonly column: Column, rest: Rest, counts: number[], scratch: KernelArena) {
    const [ids, rows, weights] = [0, 1, 2].map(() => scratch.int32(rest.rows.length));
    let count = 0;
    for (let id = 0; id < ids.length; id++) {
      if (rest.counts[id] === 0) continue;
      ids[count] = id;
      rows[count] = rest.rows[id];
      weights[count++] = rest.counts[id];
    }
    this.#rows = rows.subarray(0, count);
    this.#weights = weights;
    const cells = column.cells(this.#rows, scratch, "text"), { mayHaveNotation } = column;
    this.#days = isoInstants(cells, scratch);
    this.amounts = scratch.float64(count).fill(NaN);
    for (let i = 0; i < count; i++) {
      const type = this.#classify(cells, i, mayHaveNotation);
      counts[type] += weights[i];
      if (type === BLANK) this.blanks.push(ids[i]);
    }
  }

  range(numbers: Float64Array): Range | undefined {
    return rangeOf(numbers, this.column, this.#rows, this.#weights);
  }

  figures(): Pick<Figures, "times" | "texts" | "units"> {
    return {
      times: this.range(this.#days),
      texts: this.#texts.texts().map(shortText),
      units: [...this.#units].slice(0, 2),
    };
  }

  #classify(cells: Cells, i: number, mayHaveNotation: boolean): number {
    const start = cells[2 * i], length = cellLength(cells, i), kind = cellKind(cells, i), { bytes } = this.#texts;
    if (length === 0) return BLANK;
    if (kind === Kind.JSON) {
      return bytes[start] === OPEN_ARRAY ? ARRAY : bytes[start] === OPEN_OBJECT ? OBJECT : BOOLEAN;
    }
    if (kind === Kind.NUMBER) {
      return Number.isInteger(this.#noteAmount(i, this.column.value(this.#rows[i]) as Numeric)) ? INTEGER : NUMBER;
    }
    if (this.#days[i] === this.#days[i]) {
      this.#days[i] /= MILLISECONDS_PER_DAY;
      return length === DAY ? DATE : TIMESTAMP;
    }
    const type = mayHaveNotation && formOf(bytes, start, start + length) !== WORD ? this.#classifyNotated(i) : TEXT;
    if (type === TEXT) this.#texts.add(start, start + length);
    return type;
  }

  /** Only the cells of a column of amounts or dates have a notation. Any other text is just text. */
  #classifyNotated(i: number): number {
    const value = this.column.value(this.#rows[i]),
      meaning = value instanceof Notated ? meaningIfSure(value) : undefined;
    if (!meaning) return TEXT;
    if ("number" in meaning) {
      if (meaning.unit) this.#units.add(meaning.unit);
      this.#noteAmount(i, meaning.number);
      return AMOUNT;
    }
    if (!/^\d{4}-/.test(meaning.text)) return TEXT;
    this.#days[i] = Date.parse(meaning.text) / MILLISECONDS_PER_DAY;
    return meaning.text.length > DAY ? TIMESTAMP : DATE;
  }

  #noteAmount(i: number, number: Numeric): number {
    return this.amounts[i] = Math.max(-Number.MAX_VALUE, Math.min(toDouble(number), Number.MAX_VALUE));
  }
}

function meaningIfSure(value: Notated): Meaning | undefined {
  try {
    return fittingMeaning(value);
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
  }
}
