import type { Arena } from "../../bytes/arena.ts";
import type { Column } from "../../data/column.ts";
import type { RecordError } from "../../util/errors.ts";
import { valuesAfterEach, valuesAt, valuesOf } from "./encoded_values.ts";
import type { Layout } from "./group_table.ts";
import { bestOfFrames, Max } from "./min_max.ts";
import { type OrderedPairs, readOrderedPairs } from "./ordered.ts";
import type { Frames } from "./reducer.ts";

/** It finds the record as `Max` does, and keeps the other value of that record in a group's second cell. */
export class MaxBy extends Max {
  static override readonly layout: Layout = { numbers: 1, cells: 2 };
  static override readonly read = readOrderedPairs;
  /** By group, for `findBest`. Between batches all are zero. */
  #best = new Int32Array(0);

  override add(id: number, pairs: OrderedPairs, index: number): void {
    if (pairs.presence[index]) super.add(id, pairs, index);
  }

  override addAll(ids: Int32Array, pairs: OrderedPairs): void {
    if (pairs.others) return this.addContenders(ids, pairs);
    // Where the numbers rise, as times do, each would beat the one before. So only a group's best in the batch is offered.
    if (this.#best.length < this.table.nextId) this.#best = new Int32Array(2 * this.table.nextId);
    const best = this.#best;
    findBest(ids, pairs, this.direction, best);
    for (let index = 0; index < ids.length; index++) {
      if (best[ids[index]] !== index + 1) continue;
      best[ids[index]] = 0;
      this.add(ids[index], pairs, index);
    }
  }

  override conflict(id: number, pairs: OrderedPairs, index: number): RecordError | undefined {
    return pairs.presence[index] ? super.conflict(id, pairs, index) : undefined;
  }

  protected override keep(id: number, pairs: OrderedPairs, index: number): void {
    const { view, bounds } = pairs.carried;
    super.keep(id, pairs, index);
    this.cellsAt(1).set(id, view, bounds[index], bounds[index + 1]);
  }

  override results(ids: Int32Array): Column {
    return valuesOf(this.cellsAt(1), ids);
  }

  override running(ids: Int32Array, pairs: OrderedPairs): Column {
    return valuesAfterEach(this.cellsAt(1), ids, (index) => this.add(ids[index], pairs, index));
  }

  override moving({ starts, ends }: Frames, pairs: OrderedPairs, arena: Arena): Column | undefined {
    if (pairs.others) return undefined;
    const numbers = pairs.numbers.map((number, index) => pairs.presence[index] ? number : NaN);
    const best = bestOfFrames(numbers, starts, this.direction, arena);
    return valuesAt(pairs.carried, ends.map((end) => best[end]));
  }
}

export class MinBy extends MaxBy {
  protected override readonly direction: number = -1;
}

/** Sets for each group one more than the index of its first best number, among the records that have both values. */
function findBest(ids: Int32Array, { numbers, presence }: OrderedPairs, direction: number, best: Int32Array): void {
  for (let index = 0; index < ids.length; index++) {
    const number = numbers[index], held = best[ids[index]];
    if (number !== number || !presence[index]) continue;
    if (held === 0 || (number - numbers[held - 1]) * direction > 0) best[ids[index]] = index + 1;
  }
}
