// The half of `sum` and `avg` that runs on any thread.

import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { amountOf, notANumber } from "../../data/meaning.ts";
import { Decimal, fitsDouble, type Numeric, toDouble } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { isBlank } from "../../expr/convert.ts";
import type { OperandReader } from "./reducer.ts";

export interface Addends {
  /** NaN for a value that is missing or in `long`. */
  numbers: Float64Array;
  /** For a decimal its scale plus one, else 0. Absent when there is no decimal. */
  scales?: Int32Array;
  /** The digits of the numbers that doubles can't add exactly, by index. */
  long: Map<number, string>;
  /** By index, for the amounts that have one. Absent when there is none. */
  units?: string[];
}

export const MICRO_SCALE = 6;
/** Below the first of these a double tells millionths apart with room to spare, and below the second hundredths. */
export const HOLDS_MILLIONTHS = 1e9, HOLDS_HUNDREDTHS = 1e13;
/** No count of records can add such numbers up to infinity. */
const LARGEST_ADDEND = 1e290;

export const readAddends: OperandReader<Addends> = (batch, column, refuse) => {
  const { rows } = batch, byRow = batch.numbers(column), numbers = batch.arena.float64(rows.length);
  const addends: Addends = { numbers, scales: undefined, long: new Map(), units: undefined };
  const unusual = batch.arena.int32(rows.length), count = pickAddends(byRow, rows, numbers, unusual);
  for (let i = 0; i < count; i++) {
    const index = unusual[i];
    const error = noteUnusual(addends, index, column.value(rows[index]));
    if (error) refuse(rows[index], error);
  }
  return addends;
};

/** Copies the numbers of the rows, lists the indexes of those that are NaN or huge, and gives how many these are. */
function pickAddends(byRow: Float64Array, rows: Int32Array, numbers: Float64Array, unusual: Int32Array): number {
  let count = 0;
  for (let index = 0; index < rows.length; index++) {
    if (!(Math.abs(numbers[index] = byRow[rows[index]]) <= Number.MAX_SAFE_INTEGER)) unusual[count++] = index;
  }
  return count;
}

/** Returns an error if the value can't be added. */
function noteUnusual(addends: Addends, index: number, value: Value): RecordError | undefined {
  addends.numbers[index] = NaN;
  if (isBlank(value)) return;
  const amount = amountOf(value);
  if (!amount) return notANumber(value);
  const { number, unit } = amount;
  if (unit) (addends.units ??= new Array(addends.numbers.length))[index] = unit;
  if (Math.abs(toDouble(number)) > LARGEST_ADDEND) return new RecordError(`${show(value)} is too large to add up`);
  if (number instanceof Decimal) (addends.scales ??= new Int32Array(addends.numbers.length))[index] = number.scale + 1;
  if (isLong(number)) addends.long.set(index, String(number));
  else addends.numbers[index] = toDouble(number);
}

function isLong(value: Numeric): boolean {
  const size = Math.abs(toDouble(value));
  if (value instanceof Decimal) return value.scale > MICRO_SCALE || size >= HOLDS_MILLIONTHS;
  if (size < HOLDS_HUNDREDTHS || /e/i.test(String(value))) return false;
  return size > Number.MAX_SAFE_INTEGER || !fitsDouble(value);
}
