// Reducers whose results are values of the input. They hold them as bytes, which keeps their spelling.

import type { Batch } from "../../core/batch.ts";
import type { Column } from "../../core/column.ts";
import { compare } from "../../core/compare.ts";
import { RecordError } from "../../core/errors.ts";
import { show } from "../../core/json_write.ts";
import { maySpellNumber } from "../../formats/numbers.ts";
import type { Layout } from "./group_table.ts";
import { appendItem, arraysOf, pack, type Packed, PackedColumn, unpack } from "./packed.ts";
import { type OperandReader, Reducer, type ReducerType } from "./reducer.ts";

const QUOTE = 0x22,
  Z = 0x5a,
  BRACKET = 0x5b,
  BACKSLASH = 0x5c,
  F = 0x66,
  N = 0x6e,
  T = 0x74,
  BRACE = 0x7b;

function readValues({ rows, arena }: Batch, column: Column): Packed {
  return pack(rows.length, (index, out) => {
    const start = out.at;
    column.writeJson(rows[index], out, true);
    if (out.bytes[start] === N) out.at = start;
  }, arena);
}

abstract class Pick<Operand> extends Reducer<Operand> {
  results(ids: readonly number[]): Column {
    return new PackedColumn(pack(ids.length, (index, out) => this.table.cells.copyTo(this.cellOf(ids[index]), out)));
  }
}

export class Last extends Pick<Packed> {
  static readonly layout: Layout = { numbers: 0, cells: 1 };
  static readonly read = readValues;

  add(id: number, { view, bounds }: Packed, index: number): void {
    const start = bounds[index], end = bounds[index + 1];
    if (start < end) this.table.cells.set(this.cellOf(id), view, start, end);
  }
}

export class First extends Last {
  override add(id: number, values: Packed, index: number): void {
    if (this.table.cells.length(this.cellOf(id)) === 0) super.add(id, values, index);
  }
}

export class Collect extends Reducer<Packed> {
  static readonly layout: Layout = { numbers: 0, cells: 1 };
  static readonly read = readValues;

  add(id: number, { view, bounds }: Packed, index: number): void {
    const start = bounds[index], end = bounds[index + 1];
    if (start < end) appendItem(this.table.cells, this.cellOf(id), view, start, end);
  }

  results(ids: readonly number[]): Column {
    return arraysOf(this.table.cells, ids.map((id) => this.cellOf(id)));
  }
}

interface Ordered {
  values: Packed;
  /** As `Column.number` gives them. */
  numbers: Float64Array;
}

const readOrdered: OperandReader<Ordered> = (batch, column, refuse) => {
  const { rows } = batch, byRow = batch.numbers(column);
  const values = readValues(batch, column), numbers = batch.arena.float64(rows.length);
  for (let index = 0; index < rows.length; index++) {
    const first = isBlank(values, index) ? QUOTE : values.bytes[values.bounds[index]];
    if (first === BRACKET || first === BRACE) {
      refuse(rows[index], new RecordError(`${show(unpack(values, index))} has no order`));
    }
    numbers[index] = first === QUOTE ? NaN : byRow[rows[index]];
  }
  return { values, numbers };
};

/** For `min` and `max`: a bit for each kind of value in an operand, and the index at which the second kind appears. */
export function kindsIn(type: ReducerType, operand: unknown): { kinds: number; changeAt: number } {
  let kinds = 0, changeAt = 0;
  if (type.read !== readOrdered) return { kinds, changeAt };
  const { values, numbers } = operand as Ordered;
  for (let index = 0; index < numbers.length; index++) {
    if (isBlank(values, index)) continue;
    const first = values.bytes[values.bounds[index]], kind = first === QUOTE ? 1 : first === T || first === F ? 2 : 4;
    if (kinds !== 0 && kind !== kinds) changeAt ||= index;
    kinds |= kind;
  }
  return { kinds, changeAt };
}

/** `null`, or the empty text that an empty cell is in a text column. */
function isBlank({ bytes, bounds }: Packed, index: number): boolean {
  const length = bounds[index + 1] - bounds[index];
  return length === 0 || length === 2 && bytes[bounds[index]] === QUOTE;
}

/** Of equal values, the first stays. A group's number is that of its value, or NaN. */
export class Max extends Pick<Ordered> {
  static readonly layout: Layout = { numbers: 1, cells: 1 };
  static readonly read = readOrdered;
  protected readonly direction: number = 1;

  add(id: number, operand: Ordered, index: number): void {
    const lead = this.#lead(id, operand, index);
    if (lead === undefined) throw this.objection(id, operand, index);
    if (lead <= 0) return;
    const { view, bounds } = operand.values;
    this.table.cells.set(this.cellOf(id), view, bounds[index], bounds[index + 1]);
    this.table.numbers[this.numberOf(id)] = operand.numbers[index];
  }

  override objection(id: number, operand: Ordered, index: number): RecordError | undefined {
    if (this.#lead(id, operand, index) !== undefined) return undefined;
    const value = show(unpack(operand.values, index)), held = show(this.table.cells.value(this.cellOf(id)));
    return new RecordError(
      `in \`${this.title}\`: ${value} has no order beside ${held} from an earlier record. ` +
        "If one of them stands for a missing value, list it under nulls on the source",
    );
  }

  /** Above zero if the value beats the group's, and `undefined` if the two have no order. */
  #lead(id: number, { values, numbers }: Ordered, index: number): number | undefined {
    const { cells } = this.table, cell = this.cellOf(id);
    if (cells.length(cell) === 0) return isBlank(values, index) ? 0 : 1;
    const difference = numbers[index] - this.table.numbers[this.numberOf(id)];
    if (difference === difference) return difference * this.direction;
    if (isBlank(values, index)) return 0;
    const { view, bounds } = values, held = cells.start(cell);
    const order = compareWords(view, bounds[index], bounds[index + 1], cells.view, held, held + cells.length(cell)) ??
      compare(unpack(values, index), cells.value(cell));
    return order === undefined ? undefined : order * this.direction;
  }
}

export class Min extends Max {
  protected override readonly direction: number = -1;
}

/** What `compare` gives for two values in JSON, if their bytes alone settle it, as they do for names and dates. */
function compareWords(a: DataView, i: number, aEnd: number, b: DataView, j: number, bEnd: number): number | undefined {
  if (a.getUint8(i) !== QUOTE || b.getUint8(j) !== QUOTE || maySpellNumber(a, i + 1, aEnd - 1)) return undefined;
  for (i++, j++; i < aEnd - 1 && j < bEnd - 1; i++, j++) {
    const x = a.getUint8(i), y = b.getUint8(j);
    if (x === BACKSLASH || y === BACKSLASH) return undefined;
    if (x !== y) return x === Z || y === Z ? undefined : x - y;
  }
  return (aEnd - i) - (bEnd - j);
}
