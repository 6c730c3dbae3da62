import { type Arena, heap } from "../../bytes/arena.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { type Column, NumberColumn } from "../../data/column.ts";
import { rank, sureMeaning } from "../../data/compare.ts";
import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { isText } from "../../data/notation.ts";
import { toDouble } from "../../data/number.ts";
import { firstRows } from "../../data/rows.ts";
import { UNKNOWN } from "../../data/text_form.ts";
import type { Value } from "../../data/value.ts";
import { BACKSLASH } from "../../formats/format.ts";
import { decodeAt, encodeColumn, type EncodedValues, valuesAfterEach, valuesAt, valuesOf } from "./encoded_values.ts";
import type { Layout } from "./group_table.ts";
import { formIn, isBlank, type Ordered, readOrdered } from "./ordered.ts";
import { type Frames, Reducer } from "./reducer.ts";

const Z = 0x5a;

const spelling = new ByteWriter();

/**
 * Of equal values, the first stays. A group's cell holds its value, which keeps the spelling, and its number is that of the
 * value or NaN. For as long as all values are plain integers there are no cells, and the number is -0 for the value 0, since
 * 0 stands for none.
 */
export class Max extends Reducer<Ordered> {
  static readonly layout: Layout = { numbers: 1, cells: 1 };
  static readonly read = readOrdered;
  protected readonly direction: number = 1;
  #areNames = false;

  add(id: number, operand: Ordered, index: number): void {
    const lead = this.#lead(id, operand, index);
    if (typeof lead !== "number") throw lead;
    if (lead > 0) this.keep(id, operand, index);
  }

  protected keep(id: number, operand: Ordered, index: number): void {
    const { view, bounds } = spelt(operand);
    this.cells.set(id, view, bounds[index], bounds[index + 1]);
    this.numbers()[id] = operand.numbers[index];
  }

  override addAll(ids: Int32Array, operand: Ordered): void {
    if (operand.values || this.cells.reach > 0) this.addContenders(ids, operand);
    else keepBest(this.warmNumbers(), ids, operand.numbers, this.direction);
  }

  /** Calls `add` for each value that does not plainly lose. */
  protected addContenders(ids: Int32Array, operand: Ordered): void {
    const held = this.warmNumbers(), { numbers } = operand, { direction } = this;
    for (let index = 0; (index = nextContender(held, ids, numbers, direction, index)) < ids.length; index++) {
      this.add(ids[index], operand, index);
    }
    this.#areNames ||= operand.others?.areNames ?? false;
  }

  override complete(id: number): void {
    const number = this.number(0, id);
    if (this.cells.length(id) > 0 || Object.is(number, 0)) return;
    spelling.at = 0;
    spelling.number(number + 0);
    this.cells.set(id, spelling.view, 0, spelling.at);
  }

  results(ids: Int32Array, arena: Arena): Column {
    if (this.cells.reach === 0) return new NumberColumn(asResults(this.pick(ids, arena)), []);
    for (const id of ids) this.complete(id);
    return valuesOf(this.cells, ids);
  }

  override running(ids: Int32Array, operand: Ordered): Column {
    return valuesAfterEach(this.cells, ids, (index) => this.add(ids[index], operand, index));
  }

  override moving({ starts, ends }: Frames, operand: Ordered, arena: Arena): Column | undefined {
    if (operand.others) return undefined;
    const best = bestOfFrames(operand.numbers, starts, this.direction, arena), picks = ends.map((end) => best[end]);
    return valuesAt(spelt(operand), picks);
  }

  override conflict(id: number, operand: Ordered, index: number): RecordError | undefined {
    const lead = this.#lead(id, operand, index);
    return typeof lead === "number" ? undefined : lead;
  }

  /** Above zero if the value beats the group's, and an error if the two have no order. */
  #lead(id: number, operand: Ordered, index: number): number | RecordError {
    const { numbers, others } = operand, values = spelt(operand), { cells } = this;
    this.complete(id);
    this.#areNames ||= others?.areNames ?? false;
    if (cells.length(id) === 0) return isBlank(values, index) ? 0 : 1;
    const difference = numbers[index] - this.number(0, id);
    if (difference === difference) return difference * this.direction;
    if (isBlank(values, index)) return 0;
    const { view, bounds } = values, start = cells.start(id), end = start + cells.length(id);
    const form = others?.forms[index] ?? UNKNOWN,
      isAlike = form !== UNKNOWN && form === formIn(cells.bytes, start, end);
    const order =
      (isAlike ? compareBytes(view, bounds[index], bounds[index + 1], cells.view, start, end) : undefined) ??
        this.#rank(operand, index, cells.value(id));
    return typeof order === "number" ? order * this.direction : order;
  }

  #rank(operand: Ordered, index: number, held: Value): number | RecordError {
    const { others } = operand, values = spelt(operand);
    const amount = others?.amounts[index] ?? NaN, meaning = !Number.isNaN(amount) && isText(held) && sureMeaning(held);
    const lead = meaning && "number" in meaning && meaning.unit === others!.unit && amount - toDouble(meaning.number);
    if (lead) return lead;
    const value = decodeAt(values, index);
    let problem;
    try {
      const order = rank(value, held, this.#areNames);
      if (order !== undefined) return order;
      problem = `${show(value)} has no order beside ${show(held)} from an earlier record. ` +
        "If one of them stands for a missing value, filter it out, or set `nulls` on the source";
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      problem = error.message;
    }
    return new RecordError(`in \`${this.title}\`: ${problem}`);
  }
}

export class Min extends Max {
  protected override readonly direction: number = -1;
}

function spelt(operand: Ordered): EncodedValues {
  const { numbers } = operand;
  return operand.values ??= encodeColumn(new NumberColumn(numbers, []), firstRows(numbers.length), heap);
}

function keepBest(held: Float64Array, ids: Int32Array, numbers: Float64Array, direction: number): void {
  for (let index = 0; index < ids.length; index++) {
    const id = ids[index], number = numbers[index];
    if (number === number && ((number - held[id]) * direction > 0 || Object.is(held[id], 0))) held[id] = number || -0;
  }
}

/** The first index from `index` on whose value does not plainly lose. */
function nextContender(
  held: Float64Array,
  ids: Int32Array,
  numbers: Float64Array,
  direction: number,
  index: number,
): number {
  while (index < ids.length && (numbers[index] - held[ids[index]]) * direction <= 0 && held[ids[index]] !== 0) index++;
  return index;
}

/** For the frame that ends at each index, the index of its first best number, or -1 if it has only NaN. */
export function bestOfFrames(numbers: Float64Array, starts: Int32Array, direction: number, arena: Arena): Int32Array {
  // From `head` to `tail` lie the indexes in the frame that no later number beats, best first.
  const best = arena.int32(numbers.length), queue = arena.int32(numbers.length);
  for (let index = 0, head = 0, tail = 0; index < numbers.length; index++) {
    while (head < tail && queue[head] < starts[index]) head++;
    while (head < tail && (numbers[index] - numbers[queue[tail - 1]]) * direction > 0) tail--;
    if (numbers[index] === numbers[index]) queue[tail++] = index;
    best[index] = head < tail ? queue[head] : -1;
  }
  return best;
}

/** Makes the numbers of groups without cells those of a `NumberColumn`. */
function asResults(numbers: Float64Array): Float64Array {
  for (let i = 0; i < numbers.length; i++) numbers[i] = Object.is(numbers[i], 0) ? NaN : numbers[i] + 0;
  return numbers;
}

/** The order of two texts in JSON, unless it turns on an escape or on the end of a time. */
function compareBytes(a: DataView, i: number, aEnd: number, b: DataView, j: number, bEnd: number): number | undefined {
  for (i++, j++; i < aEnd - 1 && j < bEnd - 1; i++, j++) {
    const x = a.getUint8(i), y = b.getUint8(j);
    if (x === BACKSLASH || y === BACKSLASH) return undefined;
    if (x !== y) return x === Z || y === Z ? undefined : x - y;
  }
  return (aEnd - i) - (bEnd - j);
}
