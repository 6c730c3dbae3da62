import type { Arena } from "../../bytes/arena.ts";
import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { kernels } from "../../kernels/built/sketch.ts";
import { addressOf, type KernelArena, makeIn } from "../../kernels/memory.ts";
import { encodeColumn } from "../grouping/encoded_values.ts";
import type { Candidates } from "./commonest.ts";

// The words of an entry, which begins with a 64-bit hash.
const COUNT = 2, ROW = 3, ENTRY_WORDS = 6;
const MOST_CANDIDATES = 1024;

/** Distinct values that are no plain numbers: the index of each, one of its rows, and how many it has. */
export interface OtherValues {
  indexes: Int32Array;
  rows: Int32Array;
  counts: Int32Array;
}

/** The distinct values of a column in one batch. Their hashes tell them apart, as a `KeyTable` would copy each. */
export class DistinctValues {
  /** By index into the batch's rows, as `Column.number` gives them. */
  readonly numbers: Float64Array;
  readonly #entries: Uint32Array;
  readonly #count: number;

  constructor(batch: Batch, readonly column: Column, readonly scratch: KernelArena) {
    const { size } = batch, slotCount = 4 << 32 - Math.clz32(size | 1);
    // `batch.numbers` would keep such an array for every column.
    const byRow = scratch.float64(batch.backing.rowCount);
    column.readNumbers(batch.rows, byRow);
    this.numbers = scratch.float64(size);
    this.#entries = scratch.uint32(ENTRY_WORDS * size);
    this.#count = kernels.tally(
      addressOf(column.cells(batch.rows, scratch, "key")),
      addressOf(scratch.import(batch.rows)),
      size,
      addressOf(byRow),
      addressOf(this.numbers),
      scratch.reserve(4 * slotCount),
      slotCount - 1,
      addressOf(this.#entries),
    );
  }

  others(): OtherValues {
    const lists = [0, 1, 2].map(() => this.scratch.int32(this.#count)), [a, b, c] = lists.map(addressOf);
    const count = kernels.listOthers(addressOf(this.#entries), this.#count, a, b, c);
    const [indexes, rows, counts] = lists.map((list) => list.subarray(0, count));
    return { indexes, rows, counts };
  }

  /** Leaves a value out of the `codes` and the `candidates`. */
  exclude(index: number): void {
    this.#entries[ENTRY_WORDS * index + COUNT] = 0;
  }

  /** For the sketch of distinct values. */
  codes(arena: Arena): Int32Array {
    return makeIn(arena, (own) => {
      const codes = own.int32(this.#count);
      return codes.subarray(0, kernels.listCodes(addressOf(this.#entries), this.#count, addressOf(codes)));
    });
  }

  /** The counts add up to the rows, so a few passes find the cutoff. */
  candidates(arena: Arena): Candidates {
    const entries = this.#entries, indexes = this.scratch.int32(MOST_CANDIDATES + 1);
    const above = (least: number) =>
      kernels.listCommon(addressOf(entries), this.#count, least, MOST_CANDIDATES, addressOf(indexes));
    let cutoff = 0, count;
    while ((count = above(cutoff)) > MOST_CANDIDATES) cutoff++;
    const rows = this.scratch.int32(count), counts = arena.int32(count), fingerprints = arena.float64(count);
    for (let i = 0; i < count; i++) {
      const at = ENTRY_WORDS * indexes[i];
      rows[i] = entries[at + ROW];
      counts[i] = entries[at + COUNT];
      fingerprints[i] = entries[at + 1] * 2 ** 21 + (entries[at] >>> 11);
    }
    return { fingerprints, counts, values: encodeColumn(this.column, rows, arena), cutoff };
  }
}
