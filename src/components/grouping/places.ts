import type { Batch } from "../../data/batch.ts";
import type { Provenance } from "../../data/lineage.ts";
import type { PartialResult } from "./partial.ts";
import { kindsIn } from "./ordered.ts";
import type { Reduction } from "./reduction.ts";

/** Where the records of a partial result lie in the input, by index. A line is 0 where there is none. */
export interface Places {
  first: Provenance;
  lines: Float64Array;
  /** The first record whose value is of another kind than the one before. */
  firstChange: number;
}

/**
 * A `min` or `max` fails when a group has values of two kinds, which shows only once the batch is gone. Lines cost
 * time, so they are noted only from when one of these reducers has read two kinds.
 */
export class PlaceTracker {
  /** By reduction, a bit for each kind of value. */
  readonly #kinds: number[] = [];

  constructor(readonly reductions: readonly Reduction[]) {}

  note({ rows, lineage }: Batch, { operands }: PartialResult): Places | undefined {
    let isMixed = false, firstChange = 0;
    this.reductions.forEach(({ type }, i) => {
      const { kinds, changeAt } = kindsIn(type, operands[i]), all = this.#kinds[i] |= kinds;
      isMixed ||= (all & (all - 1)) !== 0;
      firstChange ||= changeAt;
    });
    if (!isMixed || rows.length === 0) return undefined;
    return { first: lineage(rows[0]), lines: Float64Array.from(rows, (row) => lineage(row).line ?? 0), firstChange };
  }
}

export function placeAt({ first, lines }: Places, index: number): Provenance {
  return { ...first, line: lines[index] || undefined };
}
