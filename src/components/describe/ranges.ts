import { decodeText } from "../../bytes/bytes.ts";
import { encodeValueAsText } from "../../data/codec.ts";
import type { Column } from "../../data/column.ts";
import { parseJson } from "../../data/json_read.ts";
import { amountOf } from "../../data/meaning.ts";
import { compareNumbers } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { type Histogram, histogramOf, mergeHistograms } from "./histogram.ts";

/** The numbers, amounts or times of a column. It is plain JSON. */
export interface Range {
  count: number;
  mean: number;
  min: Extreme;
  max: Extreme;
  histogram: Histogram;
}

interface Extreme {
  number: number;
  /** In the codec's form. */
  value: string;
}

/** Of the numbers that are not NaN. Each stands for the value in one of the `rows`, and counts `weights` times or else once. */
export function rangeOf(
  numbers: Float64Array,
  column: Column,
  rows: Int32Array,
  weights?: Int32Array,
): Range | undefined {
  let count = 0, sum = 0, min = Infinity, max = -Infinity;
  for (let i = 0; i < numbers.length; i++) {
    const number = numbers[i], weight = weights ? weights[i] : 1;
    if (number !== number) continue;
    count += weight;
    sum += weight * number * SMALL;
    if (number < min) min = number;
    if (number > max) max = number;
  }
  if (count === 0) return undefined;
  const extreme = (number: number, direction: number) => {
    let best: Extreme | undefined, at = numbers.indexOf(number);
    // Integers that are too long for a double may tie.
    do {
      const other = { number, value: encodeValueAsText(column.value(rows[at])) };
      best = best ? outer(best, other, direction) : other;
    } while (Math.abs(number) > Number.MAX_SAFE_INTEGER && (at = numbers.indexOf(number, at + 1)) >= 0);
    return best;
  };
  const histogram = histogramOf(numbers, min, max, weights);
  return { count, mean: sum / count / SMALL, min: extreme(min, -1), max: extreme(max, 1), histogram };
}

/** A power of two, which changes no digit and keeps a sum of the largest doubles finite. */
const SMALL = 2 ** -32;

export function mergeRanges(a: Range | undefined, b: Range | undefined): Range | undefined {
  if (!a || !b) return a ?? b;
  const count = a.count + b.count;
  return {
    count,
    mean: a.mean * (a.count / count) + b.mean * (b.count / count),
    min: outer(a.min, b.min, -1),
    max: outer(a.max, b.max, 1),
    histogram: mergeHistograms(a.histogram, b.histogram),
  };
}

/** The one that lies further in the direction, or else the first. */
function outer(a: Extreme, b: Extreme, direction: number): Extreme {
  if (a.number !== b.number || a.value === b.value) return direction * (b.number - a.number) > 0 ? b : a;
  const [first, second] = [a, b].map(({ value }) => amountOf(valueOf(value))?.number);
  return first !== undefined && second !== undefined && direction * compareNumbers(second, first) > 0 ? b : a;
}

export function valueOf(stored: string): Value {
  return parseJson(stored, true);
}

/** The least and the greatest of some texts, by their bytes. */
export class TextBounds {
  #least = -1;
  #leastEnd = -1;
  #greatest = -1;
  #greatestEnd = -1;

  constructor(readonly bytes: Uint8Array) {}

  add(start: number, end: number): void {
    const { bytes } = this, isFirst = this.#least < 0;
    if (isFirst || isBefore(bytes, start, end, this.#least, this.#leastEnd)) {
      [this.#least, this.#leastEnd] = [start, end];
    }
    if (isFirst || isBefore(bytes, this.#greatest, this.#greatestEnd, start, end)) {
      [this.#greatest, this.#greatestEnd] = [start, end];
    }
  }

  texts(): string[] {
    if (this.#least < 0) return [];
    return [
      decodeText(this.bytes, this.#least, this.#leastEnd),
      decodeText(this.bytes, this.#greatest, this.#greatestEnd),
    ];
  }
}

function isBefore(bytes: Uint8Array, a: number, aEnd: number, b: number, bEnd: number): boolean {
  while (a < aEnd && b < bEnd && bytes[a] === bytes[b]) a++, b++;
  return b < bEnd && (a === aEnd || bytes[a] < bytes[b]);
}
