import type { Arena } from "../../bytes/arena.ts";
import { type Column, NumberColumn } from "../../data/column.ts";
import type { ByteCells } from "./cells.ts";
import type { Layout } from "./group_table.ts";
import { type Measures, readMeasures, Statistic } from "./measures.ts";
import { quantileOf } from "./order_statistics.ts";
import type { Frames } from "./reducer.ts";
import { movingQuantiles, RunningQuantile } from "./row_quantiles.ts";

/** A running quantile of fewer values than this is found afresh for each record. */
const FEW_VALUES = 32;

/** A group's second cell lists its values as doubles. It only ever grows, so a checkpoint stores just the new ones. */
export class Quantile extends Statistic {
  static readonly layout: Layout = { numbers: 0, cells: 2 };
  static readonly read = readMeasures;

  /** By group. Each is made from the group's cell, and catches up with that. */
  readonly #running = new Map<number, RunningQuantile>();
  #copy = new Float64Array(0);

  protected get values(): ByteCells {
    return this.cellsAt(1);
  }

  protected take(id: number, number: number): void {
    this.values.appendDouble(id, number);
  }

  protected takeAll(ids: Int32Array, numbers: Float64Array): void {
    this.values.appendDoubles(ids, numbers);
  }

  results(ids: Int32Array, arena: Arena): Column {
    const results = arena.float64(ids.length);
    for (let i = 0; i < ids.length; i++) results[i] = this.resultOf(ids[i]);
    return new NumberColumn(results, []);
  }

  override running(ids: Int32Array, measures: Measures, arena: Arena): Column {
    const results = arena.float64(ids.length);
    for (let index = 0; index < ids.length; index++) {
      this.add(ids[index], measures, index);
      results[index] = this.runningResultOf(ids[index]);
    }
    return new NumberColumn(results, []);
  }

  override moving(frames: Frames, { numbers }: Measures, arena: Arena): Column {
    return new NumberColumn(movingQuantiles(frames, numbers, this.parameter, arena), []);
  }

  protected resultOf(id: number): number {
    return quantileOf(this.copyOf(id), this.countOf(id), this.parameter);
  }

  /** `resultOf`, for a group that is asked after each value. */
  protected runningResultOf(id: number): number {
    const { values } = this, count = this.countOf(id);
    if (count < FEW_VALUES) return this.resultOf(id);
    const running = this.#running.get(id) ?? new RunningQuantile(this.parameter);
    if (running.count === 0) this.#running.set(id, running);
    while (running.count < count) running.add(values.view.getFloat64(values.start(id) + 8 * running.count, true));
    return running.result();
  }

  /** How many doubles the group's cell has. */
  protected countOf(id: number): number {
    return this.values.length(id) / 8;
  }

  /** It begins with those doubles, and is good until the next call. */
  protected copyOf(id: number): Float64Array {
    if (this.#copy.length < this.countOf(id)) this.#copy = new Float64Array(2 * this.countOf(id));
    this.values.readDoubles(id, this.#copy);
    return this.#copy;
  }
}
