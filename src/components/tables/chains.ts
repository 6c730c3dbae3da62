import type { Arena } from "../../bytes/arena.ts";
import { type Batch, BATCH_ROWS } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { KeyTable } from "../../data/key_table.ts";
import { findBlanks, joinKeys, type Keys, kindsIn } from "../../data/keys.ts";
import { hasBlankKey } from "../../expr/selector.ts";
import { withScratch } from "../../kernels/memory.ts";

export const NO_ROW = -1;

/** The rows of a table that have the same key, linked in order. Rows with a blank in their key are in no chain. */
export class Chains {
  readonly next: Int32Array;
  readonly hasRepeats: boolean;
  /** For each column, a bit for each `Kind` among its key cells. */
  readonly kinds: number[];
  readonly #ids = new KeyTable();
  /** By id plus one, so that a key which is not in the table needs no branch. It is absent if each id is its row. */
  readonly #first?: Int32Array;

  /** The table's rows count from 0. */
  constructor(table: Batch, columns: readonly Column[]) {
    const ids = new Int32Array(table.size), blanks: number[] = [];
    const step = Math.ceil(table.size / Math.ceil(table.size / BATCH_ROWS));
    this.kinds = columns.map(() => 0);
    for (let start = 0; start < table.size; start += step) {
      withScratch((scratch) => {
        const rows = table.rows.subarray(start, start + step);
        const parts = columns.map((column) => column.cells(rows, scratch, "key"));
        this.#ids.addAll(joinKeys(parts, rows.length, scratch), ids.subarray(start));
        parts.forEach((cells, part) => {
          this.kinds[part] |= kindsIn(cells);
          const own = [columns[part]];
          for (const index of findBlanks(cells, scratch)) if (hasBlankKey(own, rows[index])) blanks.push(rows[index]);
        });
      });
    }
    this.next = new Int32Array(table.size).fill(NO_ROW);
    this.hasRepeats = false;
    if (this.#ids.size === table.size && blanks.length === 0) return;
    for (const row of blanks) ids[row] = NO_ROW;
    this.#first = new Int32Array(this.#ids.size + 1).fill(NO_ROW);
    this.hasRepeats = link(ids, this.#first, this.next);
  }

  /** The first row that has each key, or `NO_ROW`. */
  firstOfEach(keys: Keys, arena: Arena): Int32Array {
    const rows = arena.int32(keys.count);
    this.#ids.findAll(keys, rows);
    if (this.#first) toRows(rows, this.#first);
    return rows;
  }

  /** Frees the memory of the keys without waiting for the collector. */
  close(): void {
    this.#ids.clear();
  }
}

/** Tells whether any chain has a second row. */
function link(ids: Int32Array, first: Int32Array, next: Int32Array): boolean {
  let hasRepeats = false;
  for (let row = ids.length - 1; row >= 0; row--) {
    if (ids[row] === NO_ROW) continue;
    next[row] = first[ids[row] + 1];
    first[ids[row] + 1] = row;
    hasRepeats ||= next[row] !== NO_ROW;
  }
  return hasRepeats;
}

function toRows(ids: Int32Array, first: Int32Array): void {
  for (let index = 0; index < ids.length; index++) ids[index] = first[ids[index] + 1];
}
