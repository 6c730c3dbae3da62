// A sum for every record, as a `window` needs them. The parts are those of a group's sum, and so are the results.

import type { Arena } from "../../bytes/arena.ts";
import type { Column } from "../../data/column.ts";
import { firstRows } from "../../data/rows.ts";
import type { Frames } from "./reducer.ts";
import { addCompensated, addMillionths, addWholes } from "./sum_loops.ts";
import { completed, divideExactly, resultOf } from "./sum_results.ts";

/** The parts of many sums, by index. */
export interface RowSums {
  counts: Float64Array;
  wholes: Float64Array;
  millionths: Float64Array;
  /** Absent if all are zero. */
  rests?: Float64Array;
}

/** Each addend as a sum of its own. It gives nothing if they might overflow a whole part of the size `held`. */
export function splitAddends(numbers: Float64Array, held: number, arena: Arena): RowSums | undefined {
  let size = held;
  for (let index = 0; index < numbers.length; index++) size += Math.abs(numbers[index]) || 0;
  if (size > Number.MAX_SAFE_INTEGER) return undefined;
  const zeros = () => arena.float64(numbers.length).fill(0), own = firstRows(numbers.length);
  const counts = zeros(), wholes = zeros(), millionths = zeros(), rests = arena.float64(numbers.length);
  addWholes(counts, wholes, own, numbers, 0);
  return { counts, wholes, millionths, rests: addMillionths(millionths, own, numbers, rests) ? rests : undefined };
}

export function largestAt(sums: Float64Array, ids: Int32Array): number {
  let largest = 0;
  for (let index = 0; index < ids.length; index++) largest = Math.max(largest, Math.abs(sums[ids[index]]));
  return largest;
}

/** Adds each part to its group's, and replaces it with the new sum. */
export function accumulate(sums: Float64Array, ids: Int32Array, parts: Float64Array): void {
  for (let index = 0; index < ids.length; index++) parts[index] = sums[ids[index]] += parts[index];
}

export function sumFrames({ counts, wholes, millionths, rests }: RowSums, frames: Frames, arena: Arena): RowSums {
  return {
    counts: differences(counts, frames, arena),
    wholes: differences(wholes, frames, arena),
    millionths: differences(millionths, frames, arena),
    rests: rests && sumEach(rests, frames, arena),
  };
}

/** Integers add up exactly, so a frame's sum is the difference of two running ones. */
export function differences(parts: Float64Array, { starts, ends }: Frames, arena: Arena): Float64Array {
  const before = arena.float64(parts.length + 1), sums = arena.float64(ends.length);
  before[0] = 0;
  for (let index = 0; index < parts.length; index++) before[index + 1] = before[index] + parts[index];
  for (let i = 0; i < ends.length; i++) sums[i] = before[ends[i] + 1] - before[starts[ends[i]]];
  return sums;
}

/** A difference would carry the rounding of earlier frames, and so depend on where batches are cut. */
function sumEach(rests: Float64Array, { starts, ends }: Frames, arena: Arena): Float64Array {
  const sums = arena.float64(ends.length).fill(0), errors = arena.float64(ends.length).fill(0);
  for (let i = 0; i < ends.length; i++) {
    for (let index = starts[ends[i]]; index <= ends[i]; index++) addCompensated(sums, errors, i, rests[index]);
    sums[i] += errors[i];
  }
  return sums;
}

export function columnOfSums({ counts, wholes, millionths, rests }: RowSums, isAverage: boolean, arena: Arena): Column {
  const numbers = arena.float64(counts.length);
  if (rests) numbers.fill(NaN);
  else {
    numbers.set(wholes);
    divideExactly(numbers, millionths, counts, isAverage);
  }
  return completed(numbers, counts, (i) => {
    const rest = rests?.[i] ?? 0;
    return resultOf(
      { count: counts[i], whole: wholes[i], millionths: millionths[i], rest, long: null, scale: -1 },
      isAverage,
    );
  });
}
