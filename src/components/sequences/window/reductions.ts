// A reducer over the records so far, and over the whole partition.

import { heap } from "../../../bytes/arena.ts";
import { checkMemory, type MemoryLimits } from "../../../contracts/memory_limits.ts";
import { Batch, BATCH_ROWS, firstRows } from "../../../data/batch.ts";
import type { Column } from "../../../data/column.ts";
import { countedLineage } from "../../../data/lineage.ts";
import { extend, type GroupTable, type Layout } from "../../grouping/group_table.ts";
import type { Reducer } from "../../grouping/reducer.ts";
import { reducerOf, type Reduction } from "../../grouping/reduction.ts";
import type { WindowFunction, WindowInput } from "./function.ts";
import { ValueList } from "../value_list.ts";

/** A reducer with a group for each partition. */
export class PartitionReducer {
  readonly reductions: readonly Reduction[];
  reducer!: Reducer;
  readonly #offset: Layout;

  constructor(readonly reduction: Reduction, layout: Layout) {
    this.reductions = [reduction];
    this.#offset = extend(layout, reduction.type.layout);
  }

  open(table: GroupTable): void {
    this.reducer?.index?.clear();
    this.reducer = reducerOf(this.reduction, table, this.#offset);
  }
}

export class Running extends PartitionReducer implements WindowFunction {
  constructor(reduction: Reduction, layout: Layout, readonly limits: MemoryLimits) {
    super(reduction, layout);
  }

  results({ batch, ids, operands }: WindowInput): Column {
    const { reducer } = this, operand = operands.get(this.reduction);
    const column = reducer.running?.(ids, operand, batch.arena);
    if (column) return column;
    const list = new ValueList(), one = new Int32Array(1);
    for (let index = 0; index < ids.length; index++) {
      reducer.add(one[0] = ids[index], operand, index);
      list.push(reducer.results(one, heap).value(0));
      checkResults(list, this.limits);
    }
    return list.pick(firstRows(ids.length), batch.arena);
  }
}

export class Total extends PartitionReducer implements WindowFunction {
  /** By partition id, which is the same in every pass. */
  readonly #totals = new ValueList();

  get byteSize(): number {
    return this.#totals.byteSize;
  }

  preview({ ids, operands }: WindowInput): void {
    this.reducer.addAll(ids, operands.get(this.reduction));
  }

  endPreview(): void {
    appendResults(this.reducer, this.reducer.table.ids(), this.#totals);
  }

  results({ batch, ids }: WindowInput): Column {
    return this.#totals.pick(ids, batch.arena);
  }
}

export function appendResults(reducer: Reducer, ids: Int32Array, list: ValueList): void {
  for (let start = 0; start < ids.length; start += BATCH_ROWS) {
    const part = ids.subarray(start, start + BATCH_ROWS);
    list.append(tableOf(new Map(), part.length), reducer.results(part, heap));
  }
}

/** Columns as a batch, for readers that ask for no provenance. */
export function tableOf(columns: ReadonlyMap<string, Column>, rowCount: number, arena = heap): Batch {
  return Batch.table(columns, rowCount, countedLineage("", 0, 0), arena);
}

/** A result such as that of `collect` grows with its frame, and every record gets one. */
export function checkResults({ byteSize }: ValueList, limits: MemoryLimits): void {
  if (byteSize > limits.max_memory) checkMemory(limits, 0, byteSize, "or collect fewer values");
}
