import type { Arena } from "../../bytes/arena.ts";
import { type Column, NumberColumn } from "../../data/column.ts";
import { show } from "../../data/json_write.ts";
import { RecordError } from "../../util/errors.ts";
import type { Layout } from "./group_table.ts";
import { type Measures, readMeasures, Statistic } from "./measures.ts";
import type { Frames, OperandReader } from "./reducer.ts";

// A group's numbers. `SQUARES` is the sum of the squared distances from the mean.
const COUNT = 0, MEAN = 1, SQUARES = 2;

/** No count of records can add the squares of such numbers up to infinity. */
const LARGEST = 1e140;

const readSquarable: OperandReader<Measures> = (batch, column, refuse) => {
  const measures = readMeasures(batch, column, refuse), { numbers } = measures, { rows } = batch;
  for (let index = 0; (index = nextHuge(numbers, index)) < numbers.length; index++) {
    refuse(rows[index], new RecordError(`${show(column.value(rows[index]))} is too large to square`));
  }
  return measures;
};

function nextHuge(numbers: Float64Array, index: number): number {
  while (index < numbers.length && !(Math.abs(numbers[index]) > LARGEST)) index++;
  return index;
}

/** The variance of a sample, by Welford's method, which stays accurate for numbers that are large and close together. */
export class Variance extends Statistic {
  static readonly layout: Layout = { numbers: 3, cells: 1 };
  static readonly read = readSquarable;
  protected readonly isRoot: boolean = false;

  protected take(id: number, number: number): void {
    update(this.numbers(COUNT), this.numbers(MEAN), this.numbers(SQUARES), id, number);
  }

  protected takeAll(ids: Int32Array, numbers: Float64Array): void {
    updateAll(this.warmNumbers(COUNT), this.warmNumbers(MEAN), this.warmNumbers(SQUARES), ids, numbers);
  }

  results(ids: Int32Array, arena: Arena): Column {
    const counts = this.pick(ids, arena, COUNT), results = this.pick(ids, arena, SQUARES);
    for (let i = 0; i < ids.length; i++) results[i] = this.#resultOf(counts[i], results[i]);
    return new NumberColumn(results, []);
  }

  override running(ids: Int32Array, measures: Measures, arena: Arena): Column {
    const results = arena.float64(ids.length), counts = this.numbers(COUNT), squares = this.numbers(SQUARES);
    for (let index = 0; index < ids.length; index++) {
      this.add(ids[index], measures, index);
      results[index] = this.#resultOf(counts[ids[index]], squares[ids[index]]);
    }
    return new NumberColumn(results, []);
  }

  /** Each frame is summed afresh, so no rounding carries over. Distances from one of its own values keep the sums small. */
  override moving({ starts, ends }: Frames, { numbers }: Measures, arena: Arena): Column {
    const results = arena.float64(ends.length);
    for (let i = 0; i < ends.length; i++) {
      let index = starts[ends[i]], count = 0, sum = 0, squares = 0;
      while (index < ends[i] && numbers[index] !== numbers[index]) index++;
      for (const origin = numbers[index], end = ends[i]; index <= end; index++) {
        const distance = numbers[index] - origin;
        if (distance !== distance) continue;
        count++;
        sum += distance;
        squares += distance * distance;
      }
      results[i] = this.#resultOf(count, Math.max(squares - sum / count * sum, 0));
    }
    return new NumberColumn(results, []);
  }

  #resultOf(count: number, squares: number): number {
    return count < 2 ? NaN : this.isRoot ? Math.sqrt(squares / (count - 1)) : squares / (count - 1);
  }
}

export class StandardDeviation extends Variance {
  protected override readonly isRoot = true;
}

function update(counts: Float64Array, means: Float64Array, squares: Float64Array, id: number, number: number): void {
  const distance = number - means[id];
  squares[id] += distance * (number - (means[id] += distance / ++counts[id]));
}

function updateAll(
  counts: Float64Array,
  means: Float64Array,
  squares: Float64Array,
  ids: Int32Array,
  numbers: Float64Array,
): void {
  for (let index = 0; index < ids.length; index++) {
    if (numbers[index] === numbers[index]) update(counts, means, squares, ids[index], numbers[index]);
  }
}
