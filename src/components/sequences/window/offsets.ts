// `lag` and `lead`. The default stands in only where the partition has no such record, and not for a null.

import { enlarged, heap } from "../../../bytes/arena.ts";
import type { Batch } from "../../../data/batch.ts";
import type { Column } from "../../../data/column.ts";
import { extend, type GroupTable, type Layout } from "../../grouping/group_table.ts";
import type { WindowCall } from "./calls.ts";
import type { WindowFunction, WindowInput } from "./function.ts";
import { History } from "./history.ts";
import { ValueList } from "../value_list.ts";

type OffsetCall = WindowCall & { is: "lag" | "lead" };

export class Lag implements WindowFunction {
  readonly #cell: number;
  #history!: History;

  constructor(readonly call: OffsetCall, layout: Layout) {
    this.#cell = extend(layout, { numbers: 0, cells: 1 }).cells;
  }

  open(table: GroupTable): void {
    this.#history = new History(table.cells[this.#cell]);
  }

  results({ batch, ids }: WindowInput): Column {
    const { value, offset } = this.call, history = this.#history;
    const lineup = history.lineUp(batch, batch.column(value), ids), { values, positions, firsts } = lineup;
    history.keep(lineup, (last) => last + 1 - offset);
    const picks = batch.arena.int32(ids.length);
    for (let index = 0; index < picks.length; index++) {
      const position = positions[index] - offset;
      picks[index] = position < firsts[index] ? -1 : values[position];
    }
    return pickOrFallBack(history.list, picks, batch, this.call);
  }
}

/** Its preview keeps the value of every record, and links each record to the next of its partition. */
export class Lead implements WindowFunction {
  readonly #values = new ValueList();
  /** By a record's number, that of the next, or 0 for none. */
  #next: Int32Array = new Int32Array(0);
  /**
   * A partition's number is 0 until its first record. Then it is one more than the number of a record: in a preview the
   * last one, and else the one that gave the last result. It is -1 once that lies beyond the end.
   */
  readonly #number: number;
  #table!: GroupTable;
  #passed = 0;

  constructor(readonly call: OffsetCall, layout: Layout) {
    this.#number = extend(layout, { numbers: 1, cells: 0 }).numbers;
  }

  get byteSize(): number {
    return this.#values.byteSize + Int32Array.BYTES_PER_ELEMENT * this.#values.length;
  }

  open(table: GroupTable): void {
    this.#table = table;
    this.#passed = 0;
  }

  preview({ batch, ids }: WindowInput): void {
    const first = this.#values.length, latest = this.#table.numbers(this.#number);
    this.#values.append(batch, batch.column(this.call.value));
    if (this.#values.length > this.#next.length) this.#next = enlarged(this.#next, this.#values.length, heap);
    for (let index = 0; index < ids.length; index++) {
      if (latest[ids[index]] > 0) this.#next[latest[ids[index]] - 1] = first + index;
      latest[ids[index]] = first + index + 1;
    }
  }

  results({ batch, ids }: WindowInput): Column {
    const cursors = this.#table.numbers(this.#number), next = this.#next, picks = batch.arena.int32(ids.length);
    for (let index = 0; index < ids.length; index++) {
      const cursor = cursors[ids[index]];
      let record = cursor === 0 ? this.#passed + index : cursor - 1;
      for (let steps = cursor === 0 ? this.call.offset : 1; steps > 0 && record >= 0; steps--) {
        record = next[record] || -1;
      }
      cursors[ids[index]] = record < 0 ? -1 : record + 1;
      picks[index] = Math.max(record, -1);
    }
    this.#passed += ids.length;
    return pickOrFallBack(this.#values, picks, batch, this.call);
  }
}

/** The list is left as it was. */
function pickOrFallBack(list: ValueList, picks: Int32Array, batch: Batch, { fallback }: OffsetCall): Column {
  if (fallback === undefined) return list.pick(picks, batch.arena);
  const { length } = list, lacking: number[] = [];
  for (let index = 0; index < picks.length; index++) {
    if (picks[index] < 0) picks[index] = length + lacking.push(batch.rows[index]) - 1;
  }
  list.append(batch.select(Int32Array.from(lacking)), batch.column(fallback));
  const column = list.pick(picks, batch.arena);
  list.truncate(length);
  return column;
}
