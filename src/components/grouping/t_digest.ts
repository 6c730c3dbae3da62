// Dunning's t-digest, which sums up any number of values in a few hundred centroids. A centroid is the mean and the count
// of some values that are neighbours in order. Those near either end have few values, so extreme quantiles stay accurate.
// A digest is a list of doubles: the mean and the count of each centroid, by ascending mean.

import { between, positionOf } from "./order_statistics.ts";

/** No centroid spans more than this angle, where the angle of quantile `q` is `acos(1 - 2 * q)`. */
const STEP = Math.PI / 200;
const COS_STEP = Math.cos(STEP), SIN_STEP = Math.sin(STEP);

/** Any two neighbours span more than `STEP`, and the least and the greatest value have centroids of their own. */
export const MOST_CENTROIDS = 2 * 200 + 4;

/** Writes the digest with each of the sorted values as a centroid of its own to `out`, and gives that list. */
export function interleave(digest: Float64Array, values: Float64Array, out: Float64Array): Float64Array {
  let length = 0;
  for (let i = 0, j = 0; i < digest.length || j < values.length; length += 2) {
    const isValue = i === digest.length || j < values.length && values[j] < digest[i];
    out[length] = isValue ? values[j++] : digest[i++];
    out[length + 1] = isValue ? 1 : digest[i++];
  }
  return out.subarray(0, length);
}

export function totalOf(digest: Float64Array): number {
  let total = 0;
  for (let i = 1; i < digest.length; i += 2) total += digest[i];
  return total;
}

/** Merges neighbouring centroids in place, and gives what is left. */
export function compress(digest: Float64Array): Float64Array {
  const total = totalOf(digest);
  let length = 2;
  for (let i = 2, before = digest[1]; i < digest.length; length += 2) {
    // Distances from the first mean leave equal values exactly as they are.
    const limit = total * limitAfter(before / total) - before, origin = digest[i];
    let count = digest[i + 1], distances = 0;
    for (i += 2; i < digest.length - 2 && count + digest[i + 1] <= limit; i += 2) {
      count += digest[i + 1];
      distances += (digest[i] - origin) * digest[i + 1];
    }
    digest[length] = origin + distances / count;
    before += digest[length + 1] = count;
  }
  return digest.subarray(0, length);
}

/** The quantile whose angle is `STEP` beyond that of `q`. */
function limitAfter(q: number): number {
  const cos = 1 - 2 * q;
  return cos <= -COS_STEP ? 1 : (1 - cos * COS_STEP + Math.sqrt(1 - cos * cos) * SIN_STEP) / 2;
}

/** A centroid's mean is taken to lie at the middle one of its positions. With single values that is exact. */
export function estimate(digest: Float64Array, q: number): number {
  const position = positionOf(q, totalOf(digest));
  let i = 0, middle = (digest[1] - 1) / 2;
  for (; i + 2 < digest.length; i += 2) {
    const gap = (digest[i + 1] + digest[i + 3]) / 2;
    if (position < middle + gap) return between(digest[i], digest[i + 2], Math.max(position - middle, 0) / gap);
    middle += gap;
  }
  return digest[i];
}
