import { type Column, NumberColumn } from "../../../data/column.ts";
import { extend, type GroupTable, type Layout } from "../../grouping/group_table.ts";
import type { WindowFunction, WindowInput } from "./function.ts";

// A partition's numbers: how many records it has had, and the rank and the peer number of the last one.
const COUNT = 0, RANK = 1, PEER = 2;

/** `rank` and `dense_rank`. Records that tie share a rank, and only `rank` leaves a gap behind them. */
export class Rank implements WindowFunction {
  readonly #offset: number;
  #table!: GroupTable;

  constructor(readonly isDense: boolean, layout: Layout) {
    this.#offset = extend(layout, { numbers: 3, cells: 0 }).numbers;
  }

  open(table: GroupTable): void {
    this.#table = table;
  }

  results({ batch, ids, peers }: WindowInput): Column {
    const [counts, ranks, last] = [COUNT, RANK, PEER].map((which) => this.#table.numbers(this.#offset + which));
    const results = batch.arena.float64(ids.length), { isDense } = this;
    for (let index = 0; index < ids.length; index++) {
      const id = ids[index], count = ++counts[id];
      if (last[id] !== peers![index]) ranks[id] = isDense ? ranks[id] + 1 : count;
      last[id] = peers![index];
      results[index] = ranks[id];
    }
    return new NumberColumn(results, []);
  }
}
