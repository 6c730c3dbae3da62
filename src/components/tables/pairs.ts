import { type Batch, BATCH_ROWS } from "../../data/batch.ts";
import { gather } from "../../data/gather.ts";
import { NO_ROW } from "./chains.ts";
import type { Matches } from "./table_index.ts";

/** Left records, and by index into their rows the right row of each, or `NO_ROW`. */
export interface Pairs {
  left: Batch;
  rights: Int32Array;
}

/** The pairs that have a right row. */
export function onlyMatched(left: Batch, first: Int32Array): Pairs {
  const { rows, arena } = left, kept = arena.int32(rows.length), rights = arena.int32(rows.length);
  let count = 0;
  for (let index = 0; index < rows.length; index++) {
    kept[count] = rows[index];
    count += ~(rights[count] = first[index]) >>> 31;
  }
  return { left: left.select(kept.subarray(0, count)), rights: rights.subarray(0, count) };
}

export function onlyUnmatched(left: Batch, first: Int32Array): Batch {
  const { rows, arena } = left, kept = arena.int32(rows.length);
  let count = 0;
  for (let index = 0; index < rows.length; index++) {
    kept[count] = rows[index];
    count += first[index] >>> 31;
  }
  return left.select(kept.subarray(0, count));
}

/** In place of the number that tells the results of one left record apart. */
const ONLY = -1;

/** Each left record once for each of its matches, in batches of bounded size. There is always at least one batch. */
export function* allPairs(
  left: Batch,
  first: Int32Array,
  next: NonNullable<Matches["next"]>,
  keepsUnmatched: boolean,
): Generator<Pairs> {
  let lefts: number[] = [], rights: number[] = [], ordinals: number[] = [];
  for (let index = 0; index < left.size; index++) {
    let right = first[index], ordinal = 0;
    if (right === NO_ROW && !keepsUnmatched) continue;
    do {
      if (lefts.length === BATCH_ROWS) {
        yield pairsOf(left, lefts, rights, ordinals);
        [lefts, rights, ordinals] = [[], [], []];
      }
      const after = right === NO_ROW ? NO_ROW : next(index, right);
      lefts.push(left.rows[index]);
      rights.push(right);
      ordinals.push(ordinal === 0 && after === NO_ROW ? ONLY : ordinal++);
      right = after;
    } while (right !== NO_ROW);
  }
  yield pairsOf(left, lefts, rights, ordinals);
}

function pairsOf(left: Batch, lefts: number[], rights: number[], ordinals: number[]): Pairs {
  const rows = new Int32Array(lefts);
  if (ordinals.every((ordinal) => ordinal === ONLY)) return { left: left.select(rows), rights: new Int32Array(rights) };
  const repeated = gather([left], rows).withLineage((row) => {
    const provenance = left.lineage(rows[row]), ordinal = ordinals[row];
    return ordinal === ONLY ? provenance : { ...provenance, path: [...provenance.path ?? [], ordinal] };
  });
  return { left: repeated, rights: new Int32Array(rights) };
}
