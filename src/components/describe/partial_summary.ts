// The half of `describe` that runs on any thread.

import type { Batch } from "../../data/batch.ts";
import { cellKind, cellLength, type Cells, Kind } from "../../data/cells.ts";
import type { Column } from "../../data/column.ts";
import { sureMeaning } from "../../data/compare.ts";
import { Notated } from "../../data/notation.ts";
import { type Numeric, scientific, toDouble } from "../../data/number.ts";
import { DAY, formOf, WORD } from "../../data/text_form.ts";
import { isoInstants } from "../../data/time/instants.ts";
import { type KernelArena, withScratch } from "../../kernels/memory.ts";
import { buffer } from "../../kernels/pages.ts";
import { type Candidates, shortText } from "./commonest.ts";
import { DistinctValues } from "./distinct_values.ts";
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
    const distinct = new DistinctValues(batch, column, scratch),
      others = new Others(distinct, scratch),
      { counts } = others;
    const hasNumbers = counts.reduce((sum, count) => sum + count) < batch.size;
    const plain = hasNumbers ? rangeOf(distinct.numbers, column, batch.rows) : undefined;
    const whole = plain ? countWhole(distinct.numbers) : 0;
    counts[INTEGER] += whole;
    counts[NUMBER] += (plain?.count ?? 0) - whole;
    return {
      counts: counts.slice(0, BLANK),
      numbers: mergeRanges(plain, others.numbers),
      times: others.times,
      texts: others.texts.texts().map(shortText),
      units: [...others.units].slice(0, 2),
      codes: distinct.codes(batch.arena),
      candidates: distinct.candidates(batch.arena),
    };
  });
}

function countWhole(numbers: Float64Array): number {
  let count = 0;
  for (let i = 0; i < numbers.length; i++) count += Number(Math.floor(numbers[i]) === numbers[i]);
  return count;
}

/** The distinct values that are no plain numbers, each of which is looked at once. */
class Others {
  /** By type, and then for blanks. */
  readonly counts: number[] = new Array(BLANK + 1).fill(0);
  readonly numbers?: Range;
  readonly times?: Range;
  readonly texts: TextBounds;
  readonly units = new Set<string>();
  readonly #column: Column;
  readonly #rows: Int32Array;
  /** Both have NaN for a value of another type. */
  readonly #amounts: Float64Array;
  readonly #days: Float64Array;

  constructor(distinct: DistinctValues, scratch: KernelArena) {
    const { indexes, rows, counts: weights } = distinct.others(),
      { counts } = this,
      column = this.#column = distinct.column;
    const cells = column.cells(this.#rows = rows, scratch, "text"), { mayHaveNotation } = column;
    this.#days = isoInstants(cells, scratch);
    this.#amounts = scratch.float64(rows.length).fill(NaN);
    this.texts = new TextBounds(new Uint8Array(buffer));
    for (let i = 0; i < rows.length; i++) {
      const type = this.#classify(cells, i, mayHaveNotation);
      counts[type] += weights[i];
      if (type === BLANK) distinct.exclude(indexes[i]);
    }
    if (counts[INTEGER] + counts[NUMBER] + counts[AMOUNT] > 0) {
      this.numbers = rangeOf(this.#amounts, column, rows, weights);
    }
    if (counts[DATE] + counts[TIMESTAMP] > 0) this.times = rangeOf(this.#days, column, rows, weights);
  }

  #classify(cells: Cells, i: number, mayHaveNotation: boolean): number {
    const start = cells[2 * i], length = cellLength(cells, i), kind = cellKind(cells, i), { bytes } = this.texts;
    if (length === 0) return BLANK;
    if (kind === Kind.JSON) {
      return bytes[start] === OPEN_ARRAY ? ARRAY : bytes[start] === OPEN_OBJECT ? OBJECT : BOOLEAN;
    }
    if (kind === Kind.NUMBER) {
      const number = this.#column.value(this.#rows[i]) as Numeric, { digits, point } = scientific(number);
      this.#noteAmount(i, number);
      return digits.length <= point || digits === "" ? INTEGER : NUMBER;
    }
    if (this.#days[i] === this.#days[i]) {
      this.#days[i] /= MILLISECONDS_PER_DAY;
      return length === DAY ? DATE : TIMESTAMP;
    }
    const type = mayHaveNotation && formOf(bytes, start, start + length) !== WORD ? this.#classifyNotated(i) : TEXT;
    if (type === TEXT) this.texts.add(start, start + length);
    return type;
  }

  /** Only the cells of a column of amounts or dates have a notation. Any other text is just text. */
  #classifyNotated(i: number): number {
    const value = this.#column.value(this.#rows[i]),
      meaning = value instanceof Notated ? sureMeaning(value) : undefined;
    if (!meaning) return TEXT;
    if ("number" in meaning) {
      if (meaning.unit) this.units.add(meaning.unit);
      this.#noteAmount(i, meaning.number);
      return AMOUNT;
    }
    if (!/^\d{4}-/.test(meaning.text)) return TEXT;
    this.#days[i] = Date.parse(meaning.text) / MILLISECONDS_PER_DAY;
    return meaning.text.length > DAY ? TIMESTAMP : DATE;
  }

  #noteAmount(i: number, number: Numeric): void {
    this.#amounts[i] = Math.max(-Number.MAX_VALUE, Math.min(toDouble(number), Number.MAX_VALUE));
  }
}
