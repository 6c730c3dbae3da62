import type { Arena } from "../../../bytes/arena.ts";
import { type Column, NumberColumn } from "../../../data/column.ts";
import { readTimes } from "../../../expr/time/column.ts";
import { formatDuration } from "../../../util/duration.ts";
import { RecordError } from "../../../util/errors.ts";
import type { Layout } from "../../grouping/group_table.ts";
import { type OperandReader, Reducer } from "../../grouping/reducer.ts";
import type { Reduction } from "../../grouping/reduction.ts";

const readRequiredTimes: OperandReader<Float64Array> = (batch, column, refuse) => {
  const times = readTimes(batch, column, refuse), { rows } = batch;
  for (let index = 0; index < rows.length; index++) {
    if (times[index] !== times[index]) refuse(rows[index], new RecordError("the record has no time"));
  }
  return times;
};

const TIME = 0, HAS_TIME = 1;

/** Refuses a time that goes back, since the records of its frame may be forgotten by then. */
export class LatestTime extends Reducer<Float64Array> {
  static readonly layout: Layout = { numbers: 2, cells: 0 };
  static readonly read = readRequiredTimes;

  override conflict(id: number, times: Float64Array, index: number): RecordError | undefined {
    const lag = this.number(TIME, id) - times[index];
    if (lag <= 0 || !this.number(HAS_TIME, id)) return undefined;
    return new RecordError(
      `in \`${this.title}\`: the time is ${formatDuration(lag)} behind that of an earlier record of its partition. ` +
        "Put the records in the order of their times, as order_by does",
    );
  }

  add(id: number, times: Float64Array, index: number): void {
    this.numbers(TIME)[id] = times[index];
    this.numbers(HAS_TIME)[id] = 1;
  }

  results(ids: Int32Array, arena: Arena): Column {
    return new NumberColumn(this.pick(ids, arena, TIME), []);
  }
}

export function timeReduction(column: string, title: string): Reduction {
  return { name: "", title, type: LatestTime, input: { source: column, isExpression: false } };
}
