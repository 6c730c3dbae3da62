import type { Report } from "../../contracts/output.ts";
import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { show, toJson } from "../../data/json_write.ts";
import { amountOf, notANumber } from "../../data/meaning.ts";
import { isNumeric, toDouble } from "../../data/number.ts";
import { isBlank } from "../../expr/convert.ts";
import { type FieldName, readField } from "../../expr/field_name.ts";
import { readTimes } from "../../expr/time/column.ts";
import { placeOf } from "../../data/lineage.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { NO_ROW } from "./chains.ts";
import type { Matches } from "./table_index.ts";

/** The rows that have one key, by their ascending positions. Those that tie keep their order. */
interface Series {
  rows: Int32Array;
  positions: Float64Array;
}

/** Finds, among the rows of a table that match a record's key, the latest that is not after the record. */
export class AsOfIndex {
  /** Times, unless the table's column has numbers. */
  readonly #read: typeof readTimes;
  /** By row. A row without one matches nothing. */
  readonly #positions: Float64Array;
  /** By the first row of an exact match, or by the values of a key that had to be compared. */
  readonly #series = new Map<number | string, Series>();

  constructor(table: Batch, name: FieldName, report: Report) {
    const column = readField(table, name, report), first = table.rows.find((row) => !isBlank(column.value(row)));
    this.#read = first === undefined ? readNothing : isNumeric(column.value(first)) ? readNumbers : readTimes;
    this.#positions = this.#read(table, column, (row, { message }) => {
      throw new SoharaError(`in \`with\`, at ${placeOf(table.lineage(row))}: ${show(name.text)}: ${message}`);
    });
  }

  /** The position of each record that has a fitting one or none. The others are reported, and left out. */
  positionsOf(given: Batch, name: FieldName, report: Report): { batch: Batch; positions: Float64Array } {
    const column = readField(given, name, report), failed = new Set<number>();
    const positions = this.#read(given, column, (row, { message }) => {
      failed.add(row);
      report.fail(given, row, new RecordError(`in \`as_of\`: ${message}`));
    });
    if (failed.size === 0) return { batch: given, positions };
    const isKept = (row: number) => !failed.has(row);
    return { batch: given.where(isKept), positions: positions.filter((_, index) => isKept(given.rows[index])) };
  }

  /** Narrows the matches of each record to one at most. `keys` are the columns by which they were found. */
  narrow({ rows, arena }: Batch, keys: readonly Column[], positions: Float64Array, matches: Matches): Matches {
    const { first, wereCompared } = matches, latest = arena.int32(rows.length).fill(NO_ROW);
    for (let index = 0; index < rows.length; index++) {
      if (first[index] === NO_ROW) continue;
      const id = wereCompared?.[index] ? toJson(keys.map((key) => key.value(rows[index]))) : first[index];
      let series = this.#series.get(id);
      if (!series) this.#series.set(id, series = this.#seriesOf(matches, index));
      const count = countUpTo(series.positions, positions[index]);
      if (count > 0) latest[index] = series.rows[count - 1];
    }
    return { first: latest };
  }

  #seriesOf({ first, next }: Matches, index: number): Series {
    const all = this.#positions, found: number[] = [];
    for (let row = first[index]; row !== NO_ROW; row = next?.(index, row) ?? NO_ROW) {
      if (all[row] === all[row]) found.push(row);
    }
    found.sort((a, b) => all[a] - all[b]);
    return { rows: Int32Array.from(found), positions: Float64Array.from(found, (row) => all[row]) };
  }
}

/** How many of the ascending positions are at most this one. For NaN that is none. It has no branch to mispredict. */
function countUpTo(positions: Float64Array, position: number): number {
  let low = 0;
  for (let size = positions.length; size > 1; size -= size >> 1) {
    low += size >> 1 & -Number(positions[low + (size >> 1) - 1] <= position);
  }
  return low + Number(low < positions.length && positions[low] <= position);
}

const readNothing: typeof readTimes = ({ size, arena }) => arena.float64(size).fill(NaN);

const readNumbers: typeof readTimes = (batch, column, refuse) => {
  const { rows, arena } = batch, byRow = batch.numbers(column), numbers = arena.float64(rows.length);
  for (let index = 0; index < rows.length; index++) {
    if ((numbers[index] = byRow[rows[index]]) === numbers[index]) continue;
    const value = column.value(rows[index]), amount = amountOf(value);
    if (amount) numbers[index] = toDouble(amount.number);
    else if (!isBlank(value)) {
      refuse(rows[index], new RecordError(`${notANumber(value).message}, as those of \`with\` are`));
    }
  }
  return numbers;
};
