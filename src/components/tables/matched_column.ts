import type { Batch } from "../../data/batch.ts";
import type { Cells, Spelling } from "../../data/cells.ts";
import { type Column, GatheredColumn, NULL_COLUMN } from "../../data/column.ts";
import { firstRows } from "../../data/rows.ts";
import { kernels } from "../../kernels/built/gather.ts";
import { addressOf, KernelArena } from "../../kernels/memory.ts";
import { NO_ROW } from "./table_index.ts";

/** The cells of a larger table would take too much of a thread's kernel memory. */
const MOST_CACHED_BYTES = 128 * 2 ** 20;
/** For fewer rows, a cache saves less than its memory costs. */
const LEAST_ROWS = 4096;

/** Keeps the cells of a table's columns in kernel memory, each from when it has been asked for as many rows as it has. */
export class CellCache {
  readonly #arena = new KernelArena();
  readonly #entries = new WeakMap<Column, Map<Spelling, { asked: number; cells?: Cells }>>();

  constructor(readonly rowCount: number, readonly byteSize: number) {}

  /** The cells of all rows, or `undefined` while those of the `count` wanted rows are cheaper to make. */
  cellsOf(column: Column, spelling: Spelling, count: number): Cells | undefined {
    const entry = this.#entries.getOrInsertComputed(column, () => new Map()).getOrInsert(spelling, { asked: 0 });
    entry.asked += count;
    if (entry.asked < Math.max(this.rowCount, LEAST_ROWS) || this.byteSize > MOST_CACHED_BYTES) return undefined;
    return entry.cells ??= column.cells(firstRows(this.rowCount), this.#arena, spelling);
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
    kernels.gatherCells(addressOf(all), rightsAt, rowsAt, rows.length, addressOf(cells));
    return cells;
  }
}

/** `rights` is by index into the batch's rows. */
export function matchedRows({ rows, arena, backing: { rowCount } }: Batch, rights: Int32Array): MatchedRows {
  const byRow = arena.int32(rowCount), isUnmatched = arena.int32(rowCount);
  // Rows that the batch does not select are gathered too when a later step copies whole columns.
  if (rows.length < rowCount) byRow.fill(NO_ROW), isUnmatched.fill(1);
  let unmatched = rowCount - rows.length;
  for (let index = 0; index < rows.length; index++) {
    byRow[rows[index]] = rights[index];
    unmatched += isUnmatched[rows[index]] = rights[index] >>> 31;
  }
  return { rights: byRow, isUnmatched: unmatched > 0 ? isUnmatched : undefined };
}
