import type { Arena } from "../../../bytes/arena.ts";
import { type Column, NumberColumn } from "../../../data/column.ts";
import { isBlank } from "../../../expr/convert.ts";
import { readTime } from "../../../expr/time/read.ts";
import { formatDuration } from "../../../util/duration.ts";
import { RecordError } from "../../../util/errors.ts";
import type { Layout } from "../../grouping/group_table.ts";
import { type OperandReader, Reducer } from "../../grouping/reducer.ts";
import type { Reduction } from "../../grouping/reduction.ts";

/** As milliseconds since 1970. */
const readTimes: OperandReader<Float64Array> = ({ rows, arena }, column, refuse) => {
  const times = arena.float64(rows.length);
  for (let index = 0; index < rows.length; index++) {
    try {
      const value = column.value(rows[index]);
      if (isBlank(value)) throw new RecordError("the record has no time");
      const { seconds, nanos } = readTime(value);
      times[index] = 1000 * seconds + nanos / 1e6;
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      refuse(rows[index], error);
    }
  }
  return times;
};

const TIME = 0, HAS_TIME = 1;

/** Refuses a time that goes back, since the records of its frame may be forgotten by then. */
export class LatestTime extends Reducer<Float64Array> {
  static readonly layout: Layout = { numbers: 2, cells: 0 };
  static readonly read = readTimes;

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
