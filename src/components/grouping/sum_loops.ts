// The loops that add doubles to the parts of sums. Addend `i` goes to the sum `ids[i]`, and NaN is passed over.

import { HOLDS_MILLIONTHS } from "./addends.ts";
import { MILLION, NOISE } from "./sum_results.ts";

/** Counts the addends from `start` on and adds their whole parts. It stops at one that overflows, and gives its index. */
export function addWholes(
  counts: Float64Array,
  wholes: Float64Array,
  ids: Int32Array,
  numbers: Float64Array,
  start: number,
): number {
  for (let index = start; index < ids.length; index++) {
    const id = ids[index], number = numbers[index];
    if (number !== number) continue;
    counts[id]++;
    if (Math.abs(number) > Number.MAX_SAFE_INTEGER) continue;
    const sum = wholes[id] + Math.trunc(number);
    if (Math.abs(sum) > Number.MAX_SAFE_INTEGER) return index;
    wholes[id] = sum;
  }
  return ids.length;
}

/** NaN counts as one. */
export function areSafeIntegers(numbers: Float64Array): boolean {
  for (let index = 0; index < numbers.length; index++) {
    const size = Math.abs(numbers[index]);
    if (size > Math.trunc(size) || size > Number.MAX_SAFE_INTEGER) return false;
  }
  return true;
}

/** Adds the fractions that are whole millionths. Others and huge addends go to `rests`, and it tells if there are any. */
export function addMillionths(
  sums: Float64Array,
  ids: Int32Array,
  numbers: Float64Array,
  rests: Float64Array,
): boolean {
  let hasRests = false;
  for (let index = 0; index < ids.length; index++) {
    const number = numbers[index], size = Math.abs(number), fraction = number - Math.trunc(number);
    const perUnit = size < HOLDS_MILLIONTHS ? MILLION : 100, parts = Math.floor(fraction * perUnit + 0.5);
    rests[index] = 0;
    if (size > Number.MAX_SAFE_INTEGER || Math.abs(fraction * perUnit - parts) > size * perUnit * NOISE) {
      rests[index] = size > Number.MAX_SAFE_INTEGER ? number : fraction;
      hasRests = true;
    } else if (number === number) sums[ids[index]] += perUnit === MILLION ? parts : parts * (MILLION / 100);
  }
  return hasRests;
}

/** Neumaier's summation, for one addend: what each addition rounds away is added up in `errors`. */
export function addCompensated(sums: Float64Array, errors: Float64Array, id: number, addend: number): void {
  const before = sums[id], after = sums[id] = before + addend;
  errors[id] += Math.abs(before) >= Math.abs(addend) ? before - after + addend : addend - after + before;
}

/** It replaces each rest with the new sum. */
export function addRests(sums: Float64Array, errors: Float64Array, ids: Int32Array, rests: Float64Array): void {
  for (let index = 0; index < ids.length; index++) {
    addCompensated(sums, errors, ids[index], rests[index]);
    rests[index] = sums[ids[index]] + errors[ids[index]];
  }
}
