// The half of `min` and `max` that runs on any thread.

import { RecordError } from "../../util/errors.ts";
import { NOTATION_PREFIX, RESPELT_MARK, show } from "../../data/json_write.ts";
import { leadingIntegers } from "../../data/keys.ts";
import { isPlaceholder, meaningOf } from "../../data/meaning.ts";
import { DOUBLE_DIGITS, toDouble } from "../../data/number.ts";
import { formOf, UNKNOWN, WORD } from "../../data/text_form.ts";
import type { Value } from "../../data/value.ts";
import { QUOTE } from "../../formats/format.ts";
import { makeIn, withScratch } from "../../kernels/memory.ts";
import { decodeAt, encodeCells, encodeColumn, type EncodedValues, isNullAt } from "./encoded_values.ts";
import type { OperandReader, ReducerType } from "./reducer.ts";

const OPEN_ARRAY = 0x5b, OPEN_OBJECT = 0x7b, F = 0x66, T = 0x74;

export interface Ordered {
  /** They are absent if every value is a plain integer or null, which its number spells. */
  values?: EncodedValues;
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

export const readOrdered: OperandReader<Ordered> = (batch, column, refuse) => {
  const { rows, arena } = batch;
  const { values, integers } = withScratch((scratch) => {
    const cells = column.cells(rows, scratch, "stored"), integers = makeIn(arena, (own) => leadingIntegers(cells, own));
    return { integers, values: integers.length < rows.length ? encodeCells(cells, arena) : undefined };
  });
  if (!values) return { numbers: integers };
  const numbers = arena.float64(rows.length), others = pickNumbers(batch.numbers(column), rows, numbers);
  if (others === 0 || numbers.every((number, index) => number === number || isBlank(values, index))) {
    return { values, numbers };
  }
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

/** For `min_by` and `max_by`. */
export interface OrderedPairs extends Ordered {
  carried: EncodedValues;
  /** 1 where the carried value is not missing, and else 0. */
  presence: Uint8Array;
}

export const readOrderedPairs: OperandReader<OrderedPairs> = (batch, column, refuse, other) => {
  const { rows, arena } = batch, carried = encodeColumn(other!, rows, arena), presence = arena.bytes(rows.length);
  for (let index = 0; index < rows.length; index++) {
    presence[index] = isBlank(carried, index) && other!.isMissing(rows[index]) ? 0 : 1;
  }
  return { ...readOrdered(batch, column, refuse), carried, presence };
};

/** Copies the numbers of the rows, and gives how many are NaN or too long to spell themselves. */
function pickNumbers(byRow: Float64Array, rows: Int32Array, numbers: Float64Array): number {
  let count = 0;
  for (let index = 0; index < rows.length; index++) {
    count += Number(!(Math.abs(numbers[index] = byRow[rows[index]]) < 10 ** DOUBLE_DIGITS));
  }
  return count;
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
export function formIn(bytes: Uint8Array, start: number, end: number): number {
  return bytes[start] === QUOTE ? formOf(bytes, start + 1, end - 1) : UNKNOWN;
}

/** For `min` and `max`: a bit for each kind of value in an operand, and the index at which the second kind appears. */
export function kindsIn(type: ReducerType, operand: unknown): { kinds: number; changeAt: number } {
  let kinds = 0, changeAt = 0;
  if (type.read !== readOrdered && type.read !== readOrderedPairs) return { kinds, changeAt };
  const { values, numbers, others } = operand as Ordered;
  if (!others || !values) return { kinds: numbers.some((number) => number === number) ? 4 : 0, changeAt };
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
export function isBlank(values: EncodedValues, index: number): boolean {
  const { bytes, bounds } = values;
  return isNullAt(values, index) || bounds[index + 1] - bounds[index] === 2 && bytes[bounds[index]] === QUOTE;
}
