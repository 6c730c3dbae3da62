import type { Batch } from "../../../data/batch.ts";
import { type Column, GatheredColumn, NumberColumn } from "../../../data/column.ts";
import type { GroupTable } from "../../grouping/group_table.ts";
import type { Reducer } from "../../grouping/reducer.ts";
import type { Reduction } from "../../grouping/reduction.ts";

/** The next records in the window's order. None of them can fail in a function. Arrays are by index into the rows. */
export interface WindowInput {
  /** Its columns are the arguments. */
  batch: Batch;
  /** Of their partitions. */
  ids: Int32Array;
  /** With `order_by`: a number above zero that records share if they tie. */
  peers?: Float64Array;
  operands: ReadonlyMap<Reduction, unknown>;
}

/** One call, at run time. What it remembers of a partition lies in its part of the table's numbers and cells. */
export interface WindowFunction {
  /** Those whose operands it needs. A record that one of them refuses reaches no function of the phase. */
  readonly reductions?: readonly Reduction[];
  /** The reducer that it has in the table. */
  readonly reducer?: Reducer;
  /** The memory that it holds outside the table. */
  readonly byteSize?: number;
  /** It goes through a long frame for each record. */
  readonly isSlow?: boolean;

  /** A pass over the records begins with this table. */
  open(table: GroupTable): void;
  /** Takes the records in, and gives its result for each, by index. The column lies in `batch.arena` or the heap. */
  results(input: WindowInput): Column;

  /** For a function that needs later records: takes all of them in an earlier pass, which `endPreview` ends. */
  preview?(input: WindowInput): void;
  endPreview?(): void;
}

/** A column that is by index into the batch's rows, as one of the batch. */
export function byRow(column: Column, { rows, arena, backing: { rowCount } }: Batch): Column {
  if (rows.length === rowCount) return column;
  if (column instanceof NumberColumn && !column.hasOthers) {
    const numbers = arena.float64(rowCount);
    for (let index = 0; index < rows.length; index++) numbers[rows[index]] = column.numbers[index];
    return new NumberColumn(numbers, []);
  }
  const indexes = arena.int32(rowCount).fill(0);
  for (let index = 0; index < rows.length; index++) indexes[rows[index]] = index;
  return new GatheredColumn([column], indexes);
}
