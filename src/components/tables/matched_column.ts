import type { Batch } from "../../data/batch.ts";
import type { Cells, Spelling } from "../../data/cells.ts";
import { type Column, GatheredColumn, NULL_COLUMN } from "../../data/column.ts";
import { measure } from "../../data/keys.ts";
import { firstRows } from "../../data/rows.ts";
import { kernels } from "../../kernels/built/gather.ts";
import { addressOf, KernelArena, withScratch } from "../../kernels/memory.ts";
import { NO_ROW } from "./chains.ts";

/** For fewer rows, a cache saves less than its memory costs. */
const LEAST_ROWS = 4096;

/** Keeps the cells of a table's columns in kernel memory, each from when it has been asked for as many rows as it has. */
export class CellCache {
  readonly #arena = new KernelArena();
  readonly #entries = new WeakMap<Column, Map<Spelling, { asked: number; cells?: Cells }>>();

  constructor(readonly rowCount: number, readonly isEnabled: boolean) {}

  /** The cells of all rows, or `undefined` while those of the `count` wanted rows are cheaper to make. */
  cellsOf(column: Column, spelling: Spelling, count: number): Cells | undefined {
    const entry = this.#entries.getOrInsertComputed(column, () => new Map()).getOrInsert(spelling, { asked: 0 });
    entry.asked += count;
    if (entry.asked < Math.max(this.rowCount, LEAST_ROWS) || !this.isEnabled) return undefined;
    return entry.cells ??= withScratch((scratch) => {
      const { rowCount } = this,
        found = column.cells(firstRows(rowCount), scratch, spelling),
        cells = this.#arena.uint32(2 * rowCount);
      kernels.compactCells(addressOf(found), rowCount, this.#arena.reserve(measure(found)), addressOf(cells));
      return cells;
    });
  }
}

/** The rows of a table that a batch's rows have matched. Both arrays are by row of the batch. */
export interface MatchedRows {
  /** `NO_ROW` for none. */
  rights: Int32Array;
  /** 1 where `rights` has `NO_ROW`, and else 0. It is absent if no row has. */
  isUnmatched?: Int32Array;
}

/** A column of a table by the rows of a batch, with `null` for those that matched nothing. */
export class MatchedColumn extends GatheredColumn {
  constructor(readonly column: Column, readonly matched: MatchedRows, readonly cache: CellCache) {
    super([column, NULL_COLUMN], matched.rights, matched.isUnmatched);
  }

  override child(name: string): Column {
    return new MatchedColumn(this.column.child(name), this.matched, this.cache);
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    const all = this.cache.cellsOf(this.column, spelling, rows.length);
    if (!all) return super.cells(rows, arena, spelling);
    const cells = arena.uint32(2 * rows.length),
      [rightsAt, rowsAt] = [this.rows, rows].map((array) => addressOf(arena.import(array)));
    kernels.gatherCells(addressOf(all), all.length / 2, rightsAt, rowsAt, rows.length, addressOf(cells));
    return cells;
  }
}

/** `rights` is by index into the batch's rows. */
export function matchedRows({ rows, arena, backing: { rowCount } }: Batch, rights: Int32Array): MatchedRows {
  const byRow = arena.int32(rowCount), isUnmatched = arena.int32(rowCount);
  // A later step may read a whole column, and so also the rows that the batch does not select.
  if (rows.length < rowCount) byRow.fill(NO_ROW), isUnmatched.fill(1);
  const areAllMatched = scatter(rights, rows, byRow, isUnmatched) === 0 && rows.length === rowCount;
  return { rights: byRow, isUnmatched: areAllMatched ? undefined : isUnmatched };
}

/** Gives how many rows are unmatched. */
function scatter(rights: Int32Array, rows: Int32Array, byRow: Int32Array, isUnmatched: Int32Array): number {
  let count = 0;
  for (let index = 0; index < rows.length; index++) {
    byRow[rows[index]] = rights[index];
    count += isUnmatched[rows[index]] = rights[index] >>> 31;
  }
  return count;
}
