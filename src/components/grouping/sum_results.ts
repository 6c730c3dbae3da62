// How the parts of a sum become its result.

import { type Column, NumberColumn } from "../../data/column.ts";
import { Decimal, DOUBLE_DIGITS, numberFromJson, type Numeric, toDouble } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { MICRO_SCALE } from "./addends.ts";

export const MILLION = 1e6;
/** The relative error of a number that was read and then multiplied once or twice. */
export const NOISE = 2 * Number.EPSILON;
/** A double holds every decimal whose digits make a number below this. */
const EXACT_BELOW = 10 ** DOUBLE_DIGITS;
const MILLIONTHS_PER_HUNDREDTH = 1e4;

/** The sum of `count` addends is that of `whole`, `millionths`, `rest` and `long`. */
export interface SumParts {
  count: number;
  whole: number;
  millionths: number;
  rest: number;
  long: Decimal | null;
  /** The greatest among the addends that are decimals, or -1. */
  scale: number;
}

export function resultOf(parts: SumParts, isAverage: boolean): Numeric {
  if (!isAverage) return sumOf(parts);
  const { count, whole, millionths, rest, long } = parts;
  const isExact = rest === 0 && !long && fitsInMillionths(whole, millionths);
  return isExact ? (whole * MILLION + millionths) / (count * MILLION) : toDouble(sumOf(parts)) / count;
}

function sumOf({ whole, millionths, rest, long, scale }: SumParts): Numeric {
  if (scale < 0 && !long) {
    if (rest !== 0) return withoutNoise(whole + millionths / MILLION + rest);
    if (millionths === 0 && Math.abs(whole) < EXACT_BELOW) return whole;
    if (fitsInMillionths(whole, millionths)) return (whole * MILLION + millionths) / MILLION;
    const hundredths = millionths / MILLIONTHS_PER_HUNDREDTH;
    if (Number.isInteger(hundredths) && Math.abs(100 * whole) + Math.abs(hundredths) < EXACT_BELOW) {
      return (100 * whole + hundredths) / 100;
    }
  }
  const short = new Decimal(BigInt(whole) * BigInt(MILLION) + BigInt(millionths), MICRO_SCALE);
  const total = (long ? short.plus(long) : short).plus(Decimal.of(withoutNoise(rest)));
  const trimmed = numberFromJson(total.text.replace(/\.?0*$/, ""));
  return scale < 0 ? trimmed : Decimal.of(trimmed).plus(new Decimal(0n, scale));
}

function fitsInMillionths(whole: number, millionths: number): boolean {
  return Math.abs(whole * MILLION) + Math.abs(millionths) < EXACT_BELOW;
}

/** Turns whole parts into sums or averages where one division is exact, and into NaN elsewhere. */
export function divideExactly(
  wholes: Float64Array,
  millionths: Float64Array,
  counts: Float64Array,
  isAverage: boolean,
): void {
  for (let i = 0; i < wholes.length; i++) {
    const fits = counts[i] > 0 && fitsInMillionths(wholes[i], millionths[i]);
    wholes[i] = fits ? (wholes[i] * MILLION + millionths[i]) / (isAverage ? counts[i] * MILLION : MILLION) : NaN;
  }
}

/** The results, of which `numbers` has those that are known and else NaN. A sum of no addends is null. */
export function completed(numbers: Float64Array, counts: Float64Array, resultAt: (index: number) => Numeric): Column {
  const others: Value[] = [];
  for (let i = 0; (i = nextNaN(numbers, i)) < numbers.length; i++) {
    if (counts[i] === 0) continue;
    const result = resultAt(i);
    numbers[i] = typeof result === "number" ? result : (others[i] = result, NaN);
  }
  return new NumberColumn(numbers, others);
}

function nextNaN(numbers: Float64Array, index: number): number {
  while (index < numbers.length && numbers[index] === numbers[index]) index++;
  return index;
}

/** The short decimal that a binary sum misses only by rounding, if there is one. */
function withoutNoise(sum: number): number {
  const short = Number(sum.toPrecision(DOUBLE_DIGITS));
  return Math.abs(short - sum) <= Math.abs(sum) * NOISE ? short : sum;
}
