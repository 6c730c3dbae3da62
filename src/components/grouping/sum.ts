import { ByteWriter } from "../../bytes/bytes.ts";
import { type Column, NumberColumn } from "../../data/column.ts";
import { RecordError } from "../../util/errors.ts";
import { show, writeJson } from "../../data/json_write.ts";
import { amountOf, notANumber, shareUnit, unitsDiffer } from "../../data/meaning.ts";
import {
  Decimal,
  DOUBLE_DIGITS,
  Exact,
  fitsDouble,
  numberFromJson,
  type Numeric,
  toDouble,
} from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { isBlank } from "../../expr/convert.ts";
import type { Layout } from "./group_table.ts";
import { type OperandReader, Reducer } from "./reducer.ts";

interface Addends {
  /** NaN for a value that is missing or in `long`. */
  numbers: Float64Array;
  /** For a decimal its scale plus one, else 0. Absent when there is no decimal. */
  scales?: Int32Array;
  /** The digits of the numbers that doubles can't add exactly, by index. */
  long: Map<number, string>;
  /** By index, for the amounts that have one. Absent when there is none. */
  units?: string[];
}

const MICRO_SCALE = 6, MILLION = 1e6;
/** Below the first of these a double tells millionths apart with room to spare, and below the second hundredths. */
const HOLDS_MILLIONTHS = 1e9, HOLDS_HUNDREDTHS = 1e13;
/** No count of records can add such numbers up to infinity. */
const LARGEST_ADDEND = 1e290;
/** The relative error of a number that was read and then multiplied once or twice. */
const NOISE = 2 * Number.EPSILON;

const readAddends: OperandReader<Addends> = (batch, column, refuse) => {
  const { rows } = batch, byRow = batch.numbers(column), numbers = batch.arena.float64(rows.length);
  const addends: Addends = { numbers, scales: undefined, long: new Map(), units: undefined };
  for (let index = 0; index < rows.length; index++) {
    if (Math.abs(numbers[index] = byRow[rows[index]]) <= Number.MAX_SAFE_INTEGER) continue;
    const error = noteUnusual(addends, index, column.value(rows[index]));
    if (error) refuse(rows[index], error);
  }
  return addends;
};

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

// A group's numbers. Its cell holds a decimal: the sum of the long numbers, and of `WHOLE` each time it overflowed. Once
// the group has amounts with a unit, the cell is an array of that decimal and the unit.
const COUNT = 0, WHOLE = 1, MILLIONTHS = 2, REST = 3, REST_ERROR = 4, SCALE = 5;

interface Held {
  long: Decimal | null;
  unit: string;
}

const NOTHING_HELD: Held = { long: null, unit: "" };

const scratch = new ByteWriter();

/**
 * Adds decimal numbers exactly. Whole parts and fractions of up to six places are counted as integers, so 0.1 and 0.2 make 0.3
 * and amounts of money add up to the cent. Only finer fractions and huge magnitudes go into a compensated binary sum.
 */
export class Sum extends Reducer<Addends> {
  static readonly layout: Layout = { numbers: 6, cells: 1 };
  static readonly read = readAddends;

  override readonly conflictsOnUnitsOnly = true;

  override conflict(id: number, { units }: Addends, index: number): RecordError | undefined {
    const unit = units?.[index], held = unit ? this.#held(id).unit : "";
    if (!unit || shareUnit(held, unit)) return undefined;
    return new RecordError(`in \`${this.title}\`: ${unitsDiffer(held, unit).message}`);
  }

  add(id: number, addends: Addends, index: number): void {
    const { numbers, scales, long, units } = addends;
    if (units?.[index] && units[index] !== this.#held(id).unit) {
      const error = this.conflict(id, addends, index);
      if (error) throw error;
      this.#hold(id, this.#held(id).long, units[index]);
    }
    const number = numbers[index];
    if (number === number) this.#addDouble(id, this.numbers(WHOLE), number);
    else if (long.has(index)) this.#addLong(id, new Exact(long.get(index)!));
    else return;
    this.numbers(COUNT)[id]++;
    if (scales) this.numbers(SCALE)[id] = Math.max(this.number(SCALE, id), scales[index]);
  }

  override addAll(ids: Int32Array, addends: Addends): void {
    if (addends.scales || addends.units || addends.long.size > 0) return super.addAll(ids, addends);
    const counts = this.numbers(COUNT), wholes = this.numbers(WHOLE), { numbers } = addends;
    for (let index = 0; index < ids.length; index++) {
      const number = numbers[index], id = ids[index];
      if (number !== number) continue;
      this.#addDouble(id, wholes, number);
      counts[id]++;
    }
  }

  #addDouble(id: number, wholes: Float64Array, number: number): void {
    const size = Math.abs(number);
    if (size > Number.MAX_SAFE_INTEGER) return this.#addCompensated(id, number);
    const whole = Math.trunc(number), fraction = number - whole;
    if (Math.abs(wholes[id] + whole) > Number.MAX_SAFE_INTEGER) this.#addLong(id, whole);
    else wholes[id] += whole;
    if (fraction === 0) return;
    const perUnit = size < HOLDS_MILLIONTHS ? MILLION : 100;
    const parts = Math.floor(fraction * perUnit + 0.5);
    if (Math.abs(fraction * perUnit - parts) > size * perUnit * NOISE) this.#addCompensated(id, fraction);
    else this.numbers(MILLIONTHS)[id] += perUnit === MILLION ? parts : parts * (MILLION / 100);
  }

  /** Neumaier's summation: what each addition rounds away is added up on the side. */
  #addCompensated(id: number, addend: number): void {
    const before = this.number(REST, id), after = this.numbers(REST)[id] = before + addend;
    const error = Math.abs(before) >= Math.abs(addend) ? before - after + addend : addend - after + before;
    this.numbers(REST_ERROR)[id] += error;
  }

  #addLong(id: number, value: Numeric): void {
    this.#hold(id, this.#plusLong(id, Decimal.of(value)), this.#held(id).unit);
  }

  #plusLong(id: number, addend: Decimal): Decimal {
    const { long } = this.#held(id);
    return long ? addend.plus(long) : addend;
  }

  #held(id: number): Held {
    const { cells } = this.table, cell = this.cellOf(id);
    if (cells.length(cell) === 0) return NOTHING_HELD;
    const value = cells.value(cell), [long, unit] = Array.isArray(value) ? value : [value, ""];
    return { long, unit } as Held;
  }

  #hold(id: number, long: Decimal | null, unit: string): void {
    scratch.at = 0;
    writeJson(scratch, unit ? [long, unit] : long, true);
    this.table.cells.set(this.cellOf(id), scratch.view, 0, scratch.at);
  }

  results(ids: Int32Array): Column {
    const numbers = new Float64Array(ids.length), others: Value[] = [];
    for (let i = 0; i < ids.length; i++) {
      const count = this.number(COUNT, ids[i]);
      const result = count === 0 ? null : this.result(ids[i], count);
      numbers[i] = typeof result === "number" ? result : (others[i] = result, NaN);
    }
    return new NumberColumn(numbers, others);
  }

  protected result(id: number, _count: number): Numeric {
    const whole = this.number(WHOLE, id), fraction = this.number(MILLIONTHS, id), scale = this.number(SCALE, id) - 1;
    const rest = this.#rest(id);
    if (scale < 0 && !this.#held(id).long) {
      if (rest !== 0) return withoutNoise(whole + fraction / MILLION + rest);
      if (fraction === 0 && Math.abs(whole) < 10 ** DOUBLE_DIGITS) return whole;
      const millionths = this.millionths(id);
      if (millionths !== undefined) return millionths / MILLION;
    }
    const units = BigInt(whole) * BigInt(MILLION) + BigInt(fraction);
    const total = this.#plusLong(id, new Decimal(units, MICRO_SCALE)).plus(Decimal.of(withoutNoise(rest)));
    const trimmed = numberFromJson(total.text.replace(/\.?0*$/, ""));
    return scale < 0 ? trimmed : Decimal.of(trimmed).plus(new Decimal(0n, scale));
  }

  /** The sum in millionths, if that is a whole number which a double holds. */
  protected millionths(id: number): number | undefined {
    const whole = this.number(WHOLE, id) * MILLION, fraction = this.number(MILLIONTHS, id);
    const isExact = this.#rest(id) === 0 && !this.#held(id).long;
    return isExact && Math.abs(whole) + Math.abs(fraction) < 10 ** DOUBLE_DIGITS ? whole + fraction : undefined;
  }

  #rest(id: number): number {
    return this.number(REST, id) + this.number(REST_ERROR, id);
  }
}

export class Average extends Sum {
  protected override result(id: number, count: number): number {
    const millionths = this.millionths(id);
    return millionths === undefined ? toDouble(super.result(id, count)) / count : millionths / (count * MILLION);
  }
}

/** The short decimal that a binary sum misses only by rounding, if there is one. */
function withoutNoise(sum: number): number {
  const short = Number(sum.toPrecision(DOUBLE_DIGITS));
  return Math.abs(short - sum) <= Math.abs(sum) * NOISE ? short : sum;
}
