import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { isoInstants } from "../../data/time/instants.ts";
import { withScratch } from "../../kernels/memory.ts";
import { RecordError } from "../../util/errors.ts";
import { isBlank } from "../convert.ts";
import { readTime } from "./read.ts";

/** Milliseconds since 1970, by index into the batch's rows. A blank gives NaN, and so does a row that is refused. */
export function readTimes(
  { rows, arena }: Batch,
  column: Column,
  refuse: (row: number, error: RecordError) => void,
): Float64Array {
  const times = arena.float64(rows.length);
  withScratch((scratch) => times.set(isoInstants(column.cells(rows, scratch, "text"), scratch)));
  for (let index = 0; index < rows.length; index++) {
    if (times[index] === times[index]) continue;
    try {
      const value = column.value(rows[index]);
      if (isBlank(value)) continue;
      const { seconds, nanos } = readTime(value);
      times[index] = 1000 * seconds + nanos / 1e6;
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      refuse(rows[index], error);
    }
  }
  return times;
}
