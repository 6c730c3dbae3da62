// Reducers whose results are values of the input. They hold them as bytes, which keeps their spelling.

import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { rank, sureMeaning } from "../../data/compare.ts";
import { RecordError } from "../../util/errors.ts";
import { NOTATION_PREFIX, RESPELT_MARK, show } from "../../data/json_write.ts";
import { isPlaceholder, meaningOf } from "../../data/meaning.ts";
import { isText } from "../../data/notation.ts";
import { toDouble } from "../../data/number.ts";
import { formOf, UNKNOWN, WORD } from "../../data/text_form.ts";
import type { Value } from "../../data/value.ts";
import { BACKSLASH, QUOTE } from "../../formats/format.ts";
import { OPEN_ARRAY, OPEN_OBJECT } from "../../formats/json/skipper.ts";
import type { Layout } from "./group_table.ts";
import {
  appendItem,
  arraysOf,
  decodeAt,
  encodeColumn,
  EncodedColumn,
  type EncodedValues,
  encodeEach,
  isNullAt,
} from "./encoded_values.ts";
import { type OperandReader, Reducer, type ReducerType } from "./reducer.ts";

const Z = 0x5a, F = 0x66, T = 0x74;

function readValues({ rows, arena }: Batch, column: Column): EncodedValues {
  return encodeColumn(column, rows, arena);
}

abstract class ValueReducer<Operand> extends Reducer<Operand> {
  results(ids: Int32Array): Column {
    return new EncodedColumn(
      encodeEach(ids.length, (index, out) => this.table.cells.copyTo(this.cellOf(ids[index]), out)),
    );
  }
}

export class Last extends ValueReducer<EncodedValues> {
  static readonly layout: Layout = { numbers: 0, cells: 1 };
  static readonly read = readValues;

  add(id: number, values: EncodedValues, index: number): void {
    const { view, bounds } = values;
    if (!isNullAt(values, index)) this.table.cells.set(this.cellOf(id), view, bounds[index], bounds[index + 1]);
  }
}

export class First extends Last {
  override add(id: number, values: EncodedValues, index: number): void {
    if (this.table.cells.length(this.cellOf(id)) === 0) super.add(id, values, index);
  }
}

export class Collect extends Reducer<EncodedValues> {
  static readonly layout: Layout = { numbers: 0, cells: 1 };
  static readonly read = readValues;

  add(id: number, values: EncodedValues, index: number): void {
    const { view, bounds } = values;
    if (!isNullAt(values, index)) appendItem(this.table.cells, this.cellOf(id), view, bounds[index], bounds[index + 1]);
  }

  results(ids: Int32Array): Column {
    return arraysOf(this.table.cells, ids.map((id) => this.cellOf(id)));
  }
}

interface Ordered {
  values: EncodedValues;
  /** As `Column.number` gives them. */
  numbers: Float64Array;
  /** It is absent if every value is such a number, or blank. */
  others?: {
    forms: Int32Array;
    areNames: boolean;
    /** The nearest double for each text that is an amount in `unit`, which is that of the first one, or else NaN. */
    amounts: Float64Array;
    unit?: string;
  };
}

const readOrdered: OperandReader<Ordered> = (batch, column, refuse) => {
  const { rows, arena } = batch, values = readValues(batch, column), numbers = arena.float64(rows.length);
  if (pickNumbers(batch.numbers(column), rows, values, numbers)) return { values, numbers };
  const forms = arena.int32(rows.length), amounts = arena.float64(rows.length).fill(NaN);
  let unit: string | undefined;
  for (let index = 0; index < rows.length; index++) {
    const first = isBlank(values, index) ? QUOTE : values.bytes[values.bounds[index]];
    const isQuoted = first === QUOTE || holdsText(values, index);
    if (isQuoted) numbers[index] = NaN;
    try {
      if (first === OPEN_ARRAY || first === OPEN_OBJECT) {
        throw new RecordError(`${show(decodeAt(values, index))} has no order`);
      }
      forms[index] = isBlank(values, index)
        ? WORD
        : formIn(values.bytes, values.bounds[index], values.bounds[index + 1]);
      const meaning = isQuoted && forms[index] === UNKNOWN && meaningOf(decodeAt(values, index));
      if (meaning && "number" in meaning && meaning.unit === (unit ??= meaning.unit)) {
        amounts[index] = toDouble(meaning.number);
      }
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      refuse(rows[index], error);
    }
  }
  return { values, numbers, others: { forms, areNames: areNames(values, forms), amounts, unit } };
};

/** Copies the numbers of the rows, and tells whether every value is one of them or blank. */
function pickNumbers(byRow: Float64Array, rows: Int32Array, values: EncodedValues, numbers: Float64Array): boolean {
  let areAll = true;
  for (let index = 0; index < rows.length; index++) {
    const number = numbers[index] = byRow[rows[index]];
    if (number !== number && !isBlank(values, index)) areAll = false;
  }
  return areAll;
}

/** Whether most values are words, and not always the same one, so that a number among them is a name too. */
function areNames(values: EncodedValues, forms: Int32Array): boolean {
  const seen = new Set<Value>();
  let lead = 0;
  for (let index = 0; index < forms.length && (lead < ENOUGH_LEAD || seen.size < 2); index++) {
    if (isBlank(values, index)) continue;
    lead += forms[index] === WORD ? 1 : -1;
    const word = forms[index] === WORD && seen.size < 2 && index < MOST_LOOKED_AT && decodeAt(values, index);
    if (word && !isPlaceholder(String(word))) seen.add(word);
  }
  return lead > 0 && seen.size > 1;
}

const ENOUGH_LEAD = 32, MOST_LOOKED_AT = 256;

/** The `formOf` the text in a value of the codec's form. */
function formIn(bytes: Uint8Array, start: number, end: number): number {
  return bytes[start] === QUOTE ? formOf(bytes, start + 1, end - 1) : UNKNOWN;
}

/** For `min` and `max`: a bit for each kind of value in an operand, and the index at which the second kind appears. */
export function kindsIn(type: ReducerType, operand: unknown): { kinds: number; changeAt: number } {
  let kinds = 0, changeAt = 0;
  if (type.read !== readOrdered) return { kinds, changeAt };
  const { values, numbers, others } = operand as Ordered;
  if (!others) return { kinds: numbers.some((number) => number === number) ? 4 : 0, changeAt };
  for (let index = 0; index < numbers.length; index++) {
    if (isBlank(values, index)) continue;
    const first = values.bytes[values.bounds[index]],
      kind = holdsText(values, index) ? 1 : first === T || first === F ? 2 : 4;
    if (kinds !== 0 && kind !== kinds) changeAt ||= index;
    kinds |= kind;
  }
  return { kinds, changeAt };
}

function holdsText({ bytes, bounds }: EncodedValues, index: number): boolean {
  const start = bounds[index];
  return bytes[start] === QUOTE || (bytes[start] === NOTATION_PREFIX && bytes[start + 1] !== RESPELT_MARK);
}

/** `null`, or the empty text that an empty cell is in a text column. */
function isBlank(values: EncodedValues, index: number): boolean {
  const { bytes, bounds } = values;
  return isNullAt(values, index) || bounds[index + 1] - bounds[index] === 2 && bytes[bounds[index]] === QUOTE;
}

/** Of equal values, the first stays. A group's number is that of its value, or NaN. */
export class Max extends ValueReducer<Ordered> {
  static readonly layout: Layout = { numbers: 1, cells: 1 };
  static readonly read = readOrdered;
  protected readonly direction: number = 1;
  #areNames = false;

  add(id: number, operand: Ordered, index: number): void {
    const lead = this.#lead(id, operand, index);
    if (typeof lead !== "number") throw lead;
    if (lead <= 0) return;
    const { view, bounds } = operand.values;
    this.table.cells.set(this.cellOf(id), view, bounds[index], bounds[index + 1]);
    this.numbers()[id] = operand.numbers[index];
  }

  /** Most numbers lose at a glance. A group that has no value yet has the number 0. */
  override addAll(ids: Int32Array, operand: Ordered): void {
    const held = this.numbers(), { numbers } = operand, { direction, table: { cells } } = this;
    for (let index = 0; index < ids.length; index++) {
      const id = ids[index], loses = (numbers[index] - held[id]) * direction <= 0;
      if (!loses || (held[id] === 0 && cells.length(this.cellOf(id)) === 0)) this.add(id, operand, index);
    }
    this.#areNames ||= operand.others?.areNames ?? false;
  }

  override conflict(id: number, operand: Ordered, index: number): RecordError | undefined {
    const lead = this.#lead(id, operand, index);
    return typeof lead === "number" ? undefined : lead;
  }

  /** Above zero if the value beats the group's, and an error if the two have no order. */
  #lead(id: number, operand: Ordered, index: number): number | RecordError {
    const { values, numbers, others } = operand;
    const { cells } = this.table, cell = this.cellOf(id);
    this.#areNames ||= others?.areNames ?? false;
    if (cells.length(cell) === 0) return isBlank(values, index) ? 0 : 1;
    const difference = numbers[index] - this.number(0, id);
    if (difference === difference) return difference * this.direction;
    if (isBlank(values, index)) return 0;
    const { view, bounds } = values, start = cells.start(cell), end = start + cells.length(cell);
    const form = others?.forms[index] ?? UNKNOWN,
      isAlike = form !== UNKNOWN && form === formIn(cells.bytes, start, end);
    const order =
      (isAlike ? compareBytes(view, bounds[index], bounds[index + 1], cells.view, start, end) : undefined) ??
        this.#rank(operand, index, cells.value(cell));
    return typeof order === "number" ? order * this.direction : order;
  }

  #rank({ values, others }: Ordered, index: number, held: Value): number | RecordError {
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

/** The order of two texts in JSON, unless it turns on an escape or on the end of a time. */
function compareBytes(a: DataView, i: number, aEnd: number, b: DataView, j: number, bEnd: number): number | undefined {
  for (i++, j++; i < aEnd - 1 && j < bEnd - 1; i++, j++) {
    const x = a.getUint8(i), y = b.getUint8(j);
    if (x === BACKSLASH || y === BACKSLASH) return undefined;
    if (x !== y) return x === Z || y === Z ? undefined : x - y;
  }
  return (aEnd - i) - (bEnd - j);
}
