import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import type { Column } from "../../data/column.ts";
import { RecordError } from "../../util/errors.ts";
import { writeJson } from "../../data/json_write.ts";
import { shareUnit, unitsDiffer } from "../../data/meaning.ts";
import { Decimal, Exact, type Numeric } from "../../data/number.ts";
import { type Addends, readAddends } from "./addends.ts";
import type { Layout } from "./group_table.ts";
import { type Frames, Reducer } from "./reducer.ts";
import { accumulate, columnOfSums, largestAt, splitAddends, sumFrames } from "./row_sums.ts";
import { addMillionths, addRests, addWholes, areSafeIntegers } from "./sum_loops.ts";
import { completed, divideExactly, resultOf, type SumParts } from "./sum_results.ts";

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
    if (!areDoubles(addends)) super.addAll(ids, addends);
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
    addRests(held(REST), held(REST_ERROR), ids, rests);
  }

  #addLong(id: number, value: Numeric): void {
    const { long, unit } = this.#held(id), addend = Decimal.of(value);
    this.#hold(id, long ? addend.plus(long) : addend, unit);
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
    const counts = this.pick(ids, arena, COUNT), numbers = this.pick(ids, arena, WHOLE);
    if (this.#hasDecimals || this.#has(REST) || this.#has(REST_ERROR)) numbers.fill(NaN);
    else divideExactly(numbers, this.pick(ids, arena, MILLIONTHS), counts, this.isAverage);
    return completed(numbers, counts, (i) => resultOf(this.#partsOf(ids[i]), this.isAverage));
  }

  override running(ids: Int32Array, addends: Addends, arena: Arena): Column | undefined {
    const sums = areDoubles(addends) && !this.#hasDecimals &&
      splitAddends(addends.numbers, largestAt(this.numbers(WHOLE), ids), arena);
    if (!sums) return undefined;
    accumulate(this.numbers(COUNT), ids, sums.counts);
    accumulate(this.numbers(WHOLE), ids, sums.wholes);
    accumulate(this.numbers(MILLIONTHS), ids, sums.millionths);
    if (this.#has(REST) || this.#has(REST_ERROR)) sums.rests ??= arena.float64(ids.length).fill(0);
    if (sums.rests) addRests(this.numbers(REST), this.numbers(REST_ERROR), ids, sums.rests);
    return columnOfSums(sums, this.isAverage, arena);
  }

  override moving(frames: Frames, addends: Addends, arena: Arena): Column | undefined {
    const sums = areDoubles(addends) && splitAddends(addends.numbers, 0, arena);
    return sums ? columnOfSums(sumFrames(sums, frames, arena), this.isAverage, arena) : undefined;
  }

  /** Whether any group may have had a decimal, a long number or a unit. */
  get #hasDecimals(): boolean {
    return this.cells.reach > 0 || this.#has(SCALE);
  }

  #has(which: number): boolean {
    return this.table.hasNumbers(this.offset.numbers + which);
  }

  #partsOf(id: number): SumParts {
    return {
      count: this.number(COUNT, id),
      whole: this.number(WHOLE, id),
      millionths: this.number(MILLIONTHS, id),
      rest: this.number(REST, id) + this.number(REST_ERROR, id),
      long: this.#held(id).long,
      scale: this.number(SCALE, id) - 1,
    };
  }
}

export class Average extends Sum {
  protected override readonly isAverage = true;
}

function areDoubles({ scales, units, long }: Addends): boolean {
  return !scales && !units && long.size === 0;
}
