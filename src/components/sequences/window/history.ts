// The last values of each partition, which `lag` and `moving` need of earlier batches.

import { ByteWriter } from "../../../bytes/bytes.ts";
import type { Batch } from "../../../data/batch.ts";
import type { Column } from "../../../data/column.ts";
import type { ByteCells } from "../../grouping/cells.ts";
import { ValueList } from "../value_list.ts";

/** A batch's values behind the remembered ones, partition after partition. A position is an index into `values`. */
export interface Lineup {
  /** The partitions that the batch has records of. */
  ids: Int32Array;
  /** Partition `i` of those spans the positions from `bounds[i]` to `bounds[i + 1]`. */
  bounds: Int32Array;
  /** Indexes into the history's list. */
  values: Int32Array;
  /** By index into the batch's rows: its position, and the first one of its partition. */
  positions: Int32Array;
  firsts: Int32Array;
}

/** By partition id: one more than its index in the lineup that is being made, and else zero. */
let slots = new Int32Array(0);

const stored = new ByteWriter();

/** A partition's cell holds its last values, oldest first. */
export class History {
  /** It begins with the values of the batch, by index. */
  readonly list = new ValueList();

  constructor(readonly cells: ByteCells) {}

  lineUp(batch: Batch, column: Column, rowIds: Int32Array): Lineup {
    const { list, cells } = this, { arena, size } = batch, { ids, slotOf, counts } = distinct(rowIds, batch);
    list.truncate(0);
    list.append(batch, column);
    const bounds = arena.int32(ids.length + 1), next = arena.int32(ids.length);
    bounds[0] = 0;
    for (let slot = 0; slot < ids.length; slot++) {
      const start = cells.start(ids[slot]), before = list.length;
      list.restore(cells.view, start, start + cells.length(ids[slot]));
      next[slot] = bounds[slot] + list.length - before;
      bounds[slot + 1] = next[slot] + counts[slot];
    }
    const values = arena.int32(list.length), positions = arena.int32(size), firsts = arena.int32(size);
    for (let slot = 0, remembered = size; slot < ids.length; slot++) {
      for (let position = bounds[slot]; position < next[slot]; position++) values[position] = remembered++;
    }
    for (let index = 0; index < size; index++) {
      values[positions[index] = next[slotOf[index]]++] = index;
      firsts[index] = bounds[slotOf[index]];
    }
    return { ids, bounds, values, positions, firsts };
  }

  /** Remembers of each partition the values from `startOf` its last position on. */
  keep({ ids, bounds, values }: Lineup, startOf: (last: number) => number): void {
    for (let slot = 0; slot < ids.length; slot++) {
      const end = bounds[slot + 1];
      stored.at = 0;
      for (let position = Math.max(bounds[slot], startOf(end - 1)); position < end; position++) {
        this.list.store(values[position], stored);
      }
      this.cells.set(ids[slot], stored.view, 0, stored.at);
    }
  }
}

/** The different ids in the order first seen, how often each comes, and for each row which of them it has. */
function distinct(rowIds: Int32Array, { arena, size }: Batch) {
  const ids = arena.int32(size), counts = arena.int32(size), slotOf = arena.int32(size);
  let count = 0, greatest = 0;
  for (let index = 0; index < size; index++) greatest = Math.max(greatest, rowIds[index]);
  if (greatest >= slots.length) slots = new Int32Array(2 * greatest + 1);
  for (let index = 0; index < size; index++) {
    const id = rowIds[index];
    if (slots[id] === 0) {
      ids[count] = id;
      counts[count] = 0;
      slots[id] = ++count;
    }
    counts[slotOf[index] = slots[id] - 1]++;
  }
  for (let slot = 0; slot < count; slot++) slots[ids[slot]] = 0;
  return { ids: ids.subarray(0, count), counts, slotOf };
}
