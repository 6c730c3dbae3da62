// Quantiles of doubles, as SQL's `percentile_cont` defines them: of `count` values in order, quantile `q` lies at the
// position `q * (count - 1)`, on a straight line between its two neighbours.

import { HOLDS_MILLIONTHS } from "./addends.ts";
import { MILLION, NOISE } from "./sum_results.ts";

/** The number in millionths, if it misses that only by the rounding of numbers of this size. */
function withoutNoise(number: number, size: number): number {
  const short = Math.floor(number * MILLION + 0.5) / MILLION;
  return size < HOLDS_MILLIONTHS && Math.abs(short - number) <= size * NOISE ? short : number;
}

export function positionOf(q: number, count: number): number {
  return withoutNoise(q * (count - 1), q * count);
}

/** So the median of 0.1 and 0.2 is 0.15. */
export function between(low: number, high: number, fraction: number): number {
  if (fraction === 0 || low === high) return low + 0;
  return withoutNoise(low + (high - low) * fraction, Math.max(Math.abs(low), Math.abs(high)));
}

/** Of the first `count` values, which ascend. It is NaN if there are none. */
export function quantileOfSorted(values: Float64Array, count: number, q: number): number {
  if (count === 0) return NaN;
  const position = positionOf(q, count), rank = Math.floor(position);
  return between(values[rank], values[Math.min(rank + 1, count - 1)], position - rank);
}

/** Of the first `count` values, which it reorders. It takes linear time. */
export function quantileOf(values: Float64Array, count: number, q: number): number {
  if (count === 0) return NaN;
  const position = positionOf(q, count), rank = Math.floor(position);
  select(values, count, rank);
  return between(values[rank], position > rank ? least(values, rank + 1, count) : 0, position - rank);
}

/** Ranges up to this long are sorted by insertion. */
const SHORT_RANGE = 12;

/** Quickselect: puts the value of this rank in its place, with none greater before it and none less behind it. */
function select(values: Float64Array, count: number, rank: number): void {
  let start = 0, end = count;
  // Input that defeats the choice of pivots is sorted instead.
  for (let rounds = 4 * (32 - Math.clz32(count)); end - start > SHORT_RANGE; rounds--) {
    if (rounds === 0) return void values.subarray(start, end).sort();
    const pivot = pivotOf(values, start, end), firstNotLess = moveLess(values, start, end, pivot);
    if (rank < firstNotLess) end = firstNotLess;
    else if (firstNotLess > start) start = firstNotLess;
    else if (rank < (start = moveEqual(values, start, end, pivot))) return;
  }
  sortByInsertion(values, start, end);
}

function pivotOf(values: Float64Array, start: number, end: number): number {
  const quarter = end - start >> 2, a = values[start + quarter], b = values[start + 2 * quarter];
  return Math.max(Math.min(a, b), Math.min(Math.max(a, b), values[end - quarter]));
}

/** Moves the values below the pivot to the front, and gives where they end. It has no branch to mispredict. */
function moveLess(values: Float64Array, start: number, end: number, pivot: number): number {
  for (let at = start; at < end; at++) {
    const value = values[at];
    values[at] = values[start];
    values[start] = value;
    start += Number(value < pivot);
  }
  return start;
}

/** As `moveLess`, for a pivot that is the least value. */
function moveEqual(values: Float64Array, start: number, end: number, pivot: number): number {
  for (let at = start; at < end; at++) {
    const value = values[at];
    values[at] = values[start];
    values[start] = value;
    start += Number(value <= pivot);
  }
  return start;
}

function least(values: Float64Array, start: number, end: number): number {
  let found = Infinity;
  for (let at = start; at < end; at++) if (values[at] < found) found = values[at];
  return found;
}

export function sortByInsertion(values: Float64Array, start: number, end: number): void {
  for (let next = start + 1; next < end; next++) {
    const value = values[next];
    let at = next;
    for (; at > start && values[at - 1] > value; at--) values[at] = values[at - 1];
    values[at] = value;
  }
}

/** The first place among the first `count` values, which ascend, that holds this value or a greater one. */
export function placeAmong(values: Float64Array, count: number, value: number): number {
  let low = 0;
  for (let high = count; low < high;) {
    const middle = low + high >>> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}
