// The rows that a step has given and may meet again, each as its rank and a digest.

import { countWhile } from "../../util/search.ts";
import type { Rank } from "./point.ts";

/** The stored form. Neighbouring rows mostly share a rank, so `ranks` has each with its number of rows. */
export interface StoredSeen {
  ranks: [rank: Rank | null, count: number][];
  /** Doubles, in base 64. */
  digests: string;
}

export class Seen {
  /** `null` for a row without a value. */
  readonly ranks: (Rank | null)[] = [];
  readonly digests: number[] = [];

  get size(): number {
    return this.digests.length;
  }

  add(rank: Rank | null, digest: number): void {
    this.ranks.push(rank);
    this.digests.push(digest);
  }

  where(keep: (rank: Rank | null, digest: number) => boolean): Seen {
    const kept = new Seen();
    this.ranks.forEach((rank, index) => keep(rank, this.digests[index]) && kept.add(rank, this.digests[index]));
    return kept;
  }

  /** The rows from the index `start` on. */
  encode(start = 0): StoredSeen {
    const ranks: StoredSeen["ranks"] = [];
    for (const rank of this.ranks.slice(start)) {
      const last = ranks.at(-1);
      if (last?.[0] === rank) last[1]++;
      else ranks.push([rank, 1]);
    }
    return { ranks, digests: new Uint8Array(new Float64Array(this.digests.slice(start)).buffer).toBase64() };
  }

  addEncoded(stored: StoredSeen): this {
    const digests = new Float64Array(Uint8Array.fromBase64(stored.digests).buffer);
    let index = 0;
    for (const [rank, count] of stored.ranks) for (let i = 0; i < count; i++) this.add(rank, digests[index++]);
    return this;
  }
}

/** Pairs the rows of one scan with those seen before it. Each pairs once, so a further row that is just alike is new. */
export class SeenIndex {
  readonly #sorted: Float64Array;
  /** At the first place of each digest, how many of its rows have been met. */
  readonly #met: Uint32Array;

  constructor({ digests }: Seen) {
    this.#sorted = new Float64Array(digests).sort();
    this.#met = new Uint32Array(digests.length);
  }

  match(digest: number): boolean {
    const first = this.#firstOf(digest), isKnown = this.#sorted[first + this.#met[first]] === digest;
    if (isKnown) this.#met[first]++;
    return isKnown;
  }

  /** Whether such rows were seen before the scan, and it has met none of them. */
  isMissing(digest: number): boolean {
    const first = this.#firstOf(digest);
    return this.#sorted[first] === digest && this.#met[first] === 0;
  }

  #firstOf(digest: number): number {
    return countWhile(this.#sorted.length, (index) => this.#sorted[index] < digest);
  }
}
