// The commonest values of a column, in bounded memory. Each batch names its own commonest, and says how often at most it has
// any other. So a count may be too low, but by a known amount, and it is exact for a value that is common throughout.

import { decodeText } from "../../bytes/bytes.ts";
import { encodeValueAsText } from "../../data/codec.ts";
import { toText } from "../../data/json_write.ts";
import { decodeAt, type EncodedValues } from "../grouping/encoded_values.ts";

const LONGEST_BYTES = 200;

/** A batch's commonest values. */
export interface Candidates {
  /** 53 bits of the hash of each key. */
  fingerprints: Float64Array;
  counts: Int32Array;
  values: EncodedValues;
  /** The highest count of a value that is not among them. */
  cutoff: number;
}

export interface Tally {
  /** In the codec's form. */
  value: string;
  count: number;
  /** How much of `Commonest.missed` can't concern this value, as it was counted then. */
  covered: number;
}

export class Commonest {
  /** By fingerprint, in the order first seen. */
  readonly #tallies: Map<number, Tally>;
  /** How often at most any value has come without being counted. */
  missed: number;

  constructor(stored?: ReturnType<Commonest["toJSON"]>) {
    this.#tallies = new Map(stored?.tallies);
    this.missed = stored?.missed ?? 0;
  }

  add({ fingerprints, counts, values, cutoff }: Candidates, mostKept: number): void {
    this.missed += cutoff;
    for (let i = 0; i < counts.length; i++) {
      let tally = this.#tallies.get(fingerprints[i]);
      if (!tally) this.#tallies.set(fingerprints[i], tally = { value: shortened(values, i), count: 0, covered: 0 });
      tally.count += counts[i];
      tally.covered += cutoff;
    }
    if (this.#tallies.size > mostKept) this.#prune(mostKept >> 1);
  }

  /** Those that are surely commoner than any value which has no tally. */
  top(count: number): Tally[] {
    return [...this.#tallies.values()].filter((each) => each.count > this.missed).sort((a, b) => b.count - a.count)
      .slice(0, count);
  }

  toJSON(): { tallies: [number, Tally][]; missed: number } {
    return { tallies: [...this.#tallies], missed: this.missed };
  }

  /** Keeps at most so many. */
  #prune(count: number): void {
    const excess = ({ count, covered }: Tally) => count - covered;
    const limit = Math.max(Float64Array.from(this.#tallies.values(), excess).sort().at(-count)!, 0);
    for (const [fingerprint, tally] of this.#tallies) {
      if (excess(tally) <= limit) this.#tallies.delete(fingerprint);
      else tally.covered += limit;
    }
    this.missed += limit;
  }
}

function shortened(values: EncodedValues, index: number): string {
  const { bytes, bounds: { [index]: start, [index + 1]: end } } = values;
  if (end - start <= LONGEST_BYTES) return decodeText(bytes, start, end);
  return encodeValueAsText(shortText(toText(decodeAt(values, index))));
}

export function shortText(text: string): string {
  return text.length > LONGEST_BYTES ? `${text.slice(0, LONGEST_BYTES - 1).replace(/\p{Surrogate}$/u, "")}…` : text;
}
