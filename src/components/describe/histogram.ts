// A histogram whose range need not be known in advance. Its bins are a power of ten wide and begin at multiples of that, so
// any two can be merged, and the counts stay exact.

/** It is plain JSON. Bin `i` counts the numbers from `(first + i) * 10 ** exponent` up to the next bin. */
export interface Histogram {
  exponent: number;
  first: number;
  counts: number[];
}

export interface Bin {
  from: number;
  to: number;
  count: number;
}

const MOST_BINS = 200, MOST_SHOWN_BINS = 12;
/** A bin is never so narrow that doubles can't tell its number. */
const MOST_DIGITS = 12;
/** Lets 0.29 into the bin that begins there, though a hundred times it is 28.999999999999996. */
const SLACK = 2 ** -50;

/** Of the numbers that are not NaN, which lie from `min` to `max` and count `weights` times each, or else once. */
export function histogramOf(numbers: Float64Array, min: number, max: number, weights?: Int32Array): Histogram {
  const size = Math.max(Math.abs(min), Math.abs(max), 1e-200),
    span = Math.max(max / MOST_BINS - min / MOST_BINS, size / 10 ** MOST_DIGITS);
  const exponent = Math.ceil(Math.log10(span)), scale = 10 ** -exponent, first = binOf(min, scale);
  const counts = new Array<number>(binOf(max, scale) - first + 1).fill(0);
  for (let i = 0; i < numbers.length; i++) {
    if (numbers[i] === numbers[i]) counts[binOf(numbers[i], scale) - first | 0] += weights ? weights[i] : 1;
  }
  return { exponent, first, counts };
}

function binOf(number: number, scale: number): number {
  const scaled = number * scale;
  return Math.floor(scaled + Math.abs(scaled) * SLACK);
}

/** It changes `a` if that has the bins for both, as it mostly does. */
export function mergeHistograms(a: Histogram, b: Histogram): Histogram {
  for (let exponent = Math.max(a.exponent, b.exponent);; exponent++) {
    const ends = [a, b].flatMap(({ first, counts, exponent: own }) =>
      [first, first + counts.length - 1].map((bin) => divided(bin, 10 ** (exponent - own)))
    );
    const first = Math.min(...ends), length = Math.max(...ends) - first + 1;
    if (length > MOST_BINS + 1) continue;
    if (exponent === a.exponent && length === a.counts.length) return addTo(a, b);
    return addTo(addTo({ exponent, first, counts: new Array(length).fill(0) }, a), b);
  }
}

function addTo(wider: Histogram, { exponent, first, counts }: Histogram): Histogram {
  const factor = 10 ** (wider.exponent - exponent);
  for (let i = 0; i < counts.length; i++) {
    if (counts[i] > 0) wider.counts[divided(first + i, factor) - wider.first] += counts[i];
  }
  return wider;
}

/** The factor may be infinite. */
function divided(bin: number, factor: number): number {
  return bin < 0 ? Math.min(Math.floor(bin / factor), -1) : Math.floor(bin / factor);
}

/** A few bins that are 1, 2 or 5 times a power of ten wide, and no narrower than `leastWidth`. */
export function binsOf({ exponent, first, counts }: Histogram, leastWidth: number): Bin[] {
  const edge = (bin: number) => Number(`${bin}e${exponent}`);
  for (let step = 0;; step++) {
    const digit = [1, 2, 5][step % 3], zeros = Math.floor(step / 3), factor = digit * 10 ** zeros;
    const start = divided(first, factor), length = divided(first + counts.length - 1, factor) - start + 1;
    if (length > MOST_SHOWN_BINS || Number(`${digit}e${exponent + zeros}`) < leastWidth) continue;
    const bins = Array.from(
      { length },
      (_, i) => ({ from: edge((start + i) * factor), to: edge((start + i + 1) * factor), count: 0 }),
    );
    counts.forEach((count, index) => bins[divided(first + index, factor) - start].count += count);
    return bins;
  }
}
