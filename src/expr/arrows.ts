// Generates the JavaScript of the functions that take an arrow.
//
// Building an item of JSON as a value costs more than most arrows do. So where the array is a field, the function gets
// the indexes of its items in a column of all items, and the arrow reads just the parts of them that it names.
import { type Column, ValueColumn } from "../data/column.ts";
import { RecordError } from "../util/errors.ts";
import type { Value } from "../data/value.ts";
import { type Code, combine, type Symbols } from "./code.ts";
import { needArray } from "./convert.ts";
import type { BuiltIn } from "./functions/built_in.ts";

/** Arrows inside arrows multiply their work, so one record with long arrays could otherwise hold up a run for days. */
const MAX_NESTED_CALLS = 10_000_000;

export class ArrowCode {
  /** The parameter of each arrow that is open, outermost first. */
  readonly parameters: Code[] = [];
  /** The temporary that counts a row's calls of arrows inside arrows. */
  #nestedCalls?: string;

  constructor(readonly symbols: Symbols) {}

  /** `body` generates the arrow's body, while its parameter is among the `parameters`. */
  call({ call, picks }: BuiltIn, array: Code, body: () => Code): Code {
    const { symbols } = this, items = array.items ?? this.#itemsOf(array), held = symbols.temporary();
    const result = combine(
      [items?.indexes ?? array, this.#arrow(items?.column, body)],
      (array, arrow) => `((${held} = ${array}) === null ? null : ${symbols.call(call, held, arrow)})`,
    );
    if (!items || !picks) return result;
    const { column } = items;
    if (picks === "item") return this.#cell(column, result);
    return {
      ...combine([result], (indexes) => symbols.call(valuesAt, column, indexes)),
      items: { column, indexes: result },
    };
  }

  /** A member or an item of a value, if that is known by its indexes. */
  part({ cell, items }: Code, key: Value | undefined): Code | undefined {
    const { symbols } = this, isPosition = Number.isSafeInteger(key);
    if (items && isPosition) {
      return this.#cell(
        items.column,
        combine([items.indexes], (all) => `(${all}?.at(${key}) ?? null)`),
      );
    }
    // A name that spells a position would find an item too.
    const isName = typeof key === "string" && !/^-?\d+$/.test(key);
    if (!cell || !(isPosition || isName)) return undefined;
    const column = symbols.perBatch(`${cell.column}.${isPosition ? "item" : "child"}(${symbols.capture(key)})`);
    return this.#cell(column, cell.index);
  }

  #itemsOf({ column }: Code): Code["items"] {
    if (!column) return undefined;
    const { symbols } = this, items = symbols.perBatch(`new ${symbols.capture(FieldItems)}(${column})`);
    const indexes = `(${symbols.temporary()} ??= ${items}.indexes(row))`;
    return { column: symbols.perBatch(`${items}.column`), indexes: combine([], () => indexes) };
  }

  #arrow(column: string | undefined, body: () => Code): Code {
    const { symbols, parameters } = this, name = `p${parameters.length}`, parameter = combine([], () => name);
    const calls = parameters.length > 0 && (this.#nestedCalls ??= symbols.temporary());
    const counting = calls ? `${calls} = ${symbols.call(countNestedCall, calls)}, ` : "";
    parameters.push(column ? this.#cell(column, parameter) : parameter);
    const code = body();
    parameters.pop();
    return combine([code], (result) => `((${name}) => (${counting}${result}))`);
  }

  /** The value of a column at an index, which may be `null`. */
  #cell(column: string, index: Code): Code {
    const held = this.symbols.temporary();
    const read = (method: string, none: string) => (index: string) =>
      `((${held} = ${index}) === null ? ${none} : ${column}.${method}(${held}))`;
    return {
      ...combine([index], read("value", "null")),
      double: read("number", "NaN")(index.value),
      cell: { column, index },
    };
  }
}

/** The items of a field's arrays. Where its column can't give them, it holds those of one row at a time as values. */
class FieldItems {
  readonly column: Column;
  readonly #bounds?: Int32Array;
  readonly #values: Value[] = [];

  constructor(readonly field: Column) {
    const items = field.items();
    this.column = items?.column ?? new ValueColumn(this.#values);
    this.#bounds = items?.bounds;
  }

  indexes(row: number): number[] | null {
    let first = 0, count = 0;
    if (this.#bounds) count = this.#bounds[row + 1] - (first = this.#bounds[row]);
    if (count === 0) {
      const value = this.field.value(row);
      if (value === null) return null;
      for (const item of needArray(value)) this.#values[count++] = item;
    }
    const indexes = new Array(count);
    for (let i = 0; i < count; i++) indexes[i] = first + i;
    return indexes;
  }
}

function valuesAt(column: Column, indexes: number[] | null): Value {
  return indexes && indexes.map((index) => column.value(index));
}

function countNestedCall(calls = 0): number {
  if (calls < MAX_NESTED_CALLS) return calls + 1;
  const fix = "Give each item a record with a `split` step, and match them with a `join`";
  throw new RecordError(`arrows inside arrows would run over ${MAX_NESTED_CALLS / 1e6} million times. ${fix}`);
}
