import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { type Column, NumberColumn } from "../../data/column.ts";
import { RecordError } from "../../util/errors.ts";
import { writeJson } from "../../data/json_write.ts";
import { shareUnit, unitsDiffer } from "../../data/meaning.ts";
import { Decimal, DOUBLE_DIGITS, Exact, numberFromJson, type Numeric, toDouble } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { type Addends, HOLDS_MILLIONTHS, MICRO_SCALE, readAddends } from "./addends.ts";
import type { Layout } from "./group_table.ts";
import { Reducer } from "./reducer.ts";

const MILLION = 1e6;
/** The relative error of a number that was read and then multiplied once or twice. */
const NOISE = 2 * Number.EPSILON;
/** A double holds every decimal whose digits make a number below this. */
const EXACT_BELOW = 10 ** DOUBLE_DIGITS;

// A group's numbers. Its cell holds a decimal: the sum of the long numbers, and of `WHOLE` each time it overflowed. Once
// the group has amounts with a unit, the cell is an array of that decimal and the unit.
const COUNT = 0, WHOLE = 1, MILLIONTHS = 2, REST = 3, REST_ERROR = 4, SCALE = 5;

interface Held {
  long: Decimal | null;
  unit: string;
}

const NOTHING_HELD: Held = { long: null, unit: "" };

const scratch = new ByteWriter();
/** The arguments for adding one record. */
const one = { id: new Int32Array(1), number: new Float64Array(1) };
/** By index: what is left of an addend for the compensated sum. */
let rests = new Float64Array(0);

/**
 * Adds decimal numbers exactly. Whole parts and fractions of up to six places are counted as integers, so 0.1 and 0.2 make 0.3
 * and amounts of money add up to the cent. Only finer fractions and huge magnitudes go into a compensated binary sum.
 */
export class Sum extends Reducer<Addends> {
  static readonly layout: Layout = { numbers: 6, cells: 1 };
  static readonly read = readAddends;

  override readonly conflictsOnUnitsOnly = true;
  protected readonly isAverage: boolean = false;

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
    if (numbers[index] === numbers[index]) {
      one.id[0] = id;
      one.number[0] = numbers[index];
      this.#addDoubles(one.id, one.number, (which) => this.numbers(which));
    } else if (long.has(index)) {
      this.#addLong(id, new Exact(long.get(index)!));
      this.numbers(COUNT)[id]++;
    } else return;
    if (scales) this.numbers(SCALE)[id] = Math.max(this.number(SCALE, id), scales[index]);
  }

  override addAll(ids: Int32Array, addends: Addends): void {
    if (addends.scales || addends.units || addends.long.size > 0) super.addAll(ids, addends);
    else this.#addDoubles(ids, addends.numbers, (which) => this.warmNumbers(which));
  }

  /** It passes over NaN. Each pass has numbers of its own, which take memory only if some addend needs them. */
  #addDoubles(ids: Int32Array, numbers: Float64Array, held: (which: number) => Float64Array): void {
    const counts = held(COUNT), wholes = held(WHOLE);
    for (let index = 0; (index = addWholes(counts, wholes, ids, numbers, index)) < ids.length; index++) {
      this.#addLong(ids[index], Math.trunc(numbers[index]));
    }
    if (areSafeIntegers(numbers)) return;
    if (rests.length < ids.length) rests = new Float64Array(2 * ids.length);
    if (!addMillionths(held(MILLIONTHS), ids, numbers, rests)) return;
    addCompensated(held(REST), held(REST_ERROR), ids, rests);
  }

  #addLong(id: number, value: Numeric): void {
    this.#hold(id, this.#plusLong(id, Decimal.of(value)), this.#held(id).unit);
  }

  #plusLong(id: number, addend: Decimal): Decimal {
    const { long } = this.#held(id);
    return long ? addend.plus(long) : addend;
  }

  #held(id: number): Held {
    const { cells } = this;
    if (cells.length(id) === 0) return NOTHING_HELD;
    const value = cells.value(id), [long, unit] = Array.isArray(value) ? value : [value, ""];
    return { long, unit } as Held;
  }

  #hold(id: number, long: Decimal | null, unit: string): void {
    scratch.at = 0;
    writeJson(scratch, unit ? [long, unit] : long, true);
    this.cells.set(id, scratch.view, 0, scratch.at);
  }

  results(ids: Int32Array, arena: Arena): Column {
    const counts = this.pick(ids, arena, COUNT), numbers = this.pick(ids, arena, WHOLE), others: Value[] = [];
    const rare = [REST, REST_ERROR, SCALE].map((which) => this.offset.numbers + which);
    if (this.cells.reach > 0 || rare.some((which) => this.table.hasNumbers(which))) numbers.fill(NaN);
    else divideExactly(numbers, this.pick(ids, arena, MILLIONTHS), counts, this.isAverage);
    for (let i = 0; (i = nextNaN(numbers, i)) < ids.length; i++) {
      if (counts[i] === 0) continue;
      const result = this.result(ids[i], counts[i]);
      numbers[i] = typeof result === "number" ? result : (others[i] = result, NaN);
    }
    return new NumberColumn(numbers, others);
  }

  protected result(id: number, _count: number): Numeric {
    const whole = this.number(WHOLE, id), fraction = this.number(MILLIONTHS, id), scale = this.number(SCALE, id) - 1;
    const rest = this.#rest(id);
    if (scale < 0 && !this.#held(id).long) {
      if (rest !== 0) return withoutNoise(whole + fraction / MILLION + rest);
      if (fraction === 0 && Math.abs(whole) < EXACT_BELOW) return whole;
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
    return isExact && Math.abs(whole) + Math.abs(fraction) < EXACT_BELOW ? whole + fraction : undefined;
  }

  #rest(id: number): number {
    return this.number(REST, id) + this.number(REST_ERROR, id);
  }
}

export class Average extends Sum {
  protected override readonly isAverage = true;

  protected override result(id: number, count: number): number {
    const millionths = this.millionths(id);
    return millionths === undefined ? toDouble(super.result(id, count)) / count : millionths / (count * MILLION);
  }
}

/** Counts the addends from `start` on and adds their whole parts. It stops at one that overflows, and gives its index. */
function addWholes(
  counts: Float64Array,
  wholes: Float64Array,
  ids: Int32Array,
  numbers: Float64Array,
  start: number,
): number {
  for (let index = start; index < ids.length; index++) {
    const id = ids[index], number = numbers[index];
    if (number !== number) continue;
    counts[id]++;
    if (Math.abs(number) > Number.MAX_SAFE_INTEGER) continue;
    const sum = wholes[id] + Math.trunc(number);
    if (Math.abs(sum) > Number.MAX_SAFE_INTEGER) return index;
    wholes[id] = sum;
  }
  return ids.length;
}

/** NaN counts as one. */
function areSafeIntegers(numbers: Float64Array): boolean {
  for (let index = 0; index < numbers.length; index++) {
    const size = Math.abs(numbers[index]);
    if (size > Math.trunc(size) || size > Number.MAX_SAFE_INTEGER) return false;
  }
  return true;
}

/** Adds the fractions that are whole millionths. Others and huge addends go to `rests`, and it tells if there are any. */
function addMillionths(sums: Float64Array, ids: Int32Array, numbers: Float64Array, rests: Float64Array): boolean {
  let hasRests = false;
  for (let index = 0; index < ids.length; index++) {
    const number = numbers[index], size = Math.abs(number), fraction = number - Math.trunc(number);
    const perUnit = size < HOLDS_MILLIONTHS ? MILLION : 100, parts = Math.floor(fraction * perUnit + 0.5);
    rests[index] = 0;
    if (size > Number.MAX_SAFE_INTEGER || Math.abs(fraction * perUnit - parts) > size * perUnit * NOISE) {
      rests[index] = size > Number.MAX_SAFE_INTEGER ? number : fraction;
      hasRests = true;
    } else if (number === number) sums[ids[index]] += perUnit === MILLION ? parts : parts * (MILLION / 100);
  }
  return hasRests;
}

/** Neumaier's summation: what each addition rounds away is added up in `errors`. */
function addCompensated(sums: Float64Array, errors: Float64Array, ids: Int32Array, addends: Float64Array): void {
  for (let index = 0; index < ids.length; index++) {
    const id = ids[index], addend = addends[index], before = sums[id], after = sums[id] = before + addend;
    errors[id] += Math.abs(before) >= Math.abs(addend) ? before - after + addend : addend - after + before;
  }
}

/** Turns whole parts into sums or averages where one division is exact, and into NaN elsewhere. */
function divideExactly(wholes: Float64Array, millionths: Float64Array, counts: Float64Array, isAverage: boolean): void {
  for (let i = 0; i < wholes.length; i++) {
    const whole = wholes[i] * MILLION, fits = counts[i] > 0 && Math.abs(whole) + Math.abs(millionths[i]) < EXACT_BELOW;
    wholes[i] = fits ? (whole + millionths[i]) / (isAverage ? counts[i] * MILLION : MILLION) : NaN;
  }
}

function nextNaN(numbers: Float64Array, index: number): number {
  while (index < numbers.length && numbers[index] === numbers[index]) index++;
  return index;
}

/** The short decimal that a binary sum misses only by rounding, if there is one. */
function withoutNoise(sum: number): number {
  const short = Number(sum.toPrecision(DOUBLE_DIGITS));
  return Math.abs(short - sum) <= Math.abs(sum) * NOISE ? short : sum;
}
