// Reducers whose results are values of the input. They hold them as bytes, which keeps their spelling.

import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import {
  appendItem,
  arraysOf,
  encodeColumn,
  type EncodedValues,
  isNullAt,
  valuesAfterEach,
  valuesOf,
} from "./encoded_values.ts";
import type { Layout } from "./group_table.ts";
import { Reducer } from "./reducer.ts";

function readValues({ rows, arena }: Batch, column: Column): EncodedValues {
  return encodeColumn(column, rows, arena);
}

export class Last extends Reducer<EncodedValues> {
  static readonly layout: Layout = { numbers: 0, cells: 1 };
  static readonly read = readValues;

  add(id: number, values: EncodedValues, index: number): void {
    const { view, bounds } = values;
    if (!isNullAt(values, index)) this.cells.set(id, view, bounds[index], bounds[index + 1]);
  }

  results(ids: Int32Array): Column {
    return valuesOf(this.cells, ids);
  }

  override running(ids: Int32Array, values: EncodedValues): Column {
    return valuesAfterEach(this.cells, ids, (index) => this.add(ids[index], values, index));
  }
}

export class First extends Last {
  override add(id: number, values: EncodedValues, index: number): void {
    if (this.cells.length(id) === 0) super.add(id, values, index);
  }
}

export class Collect extends Reducer<EncodedValues> {
  static readonly layout: Layout = { numbers: 0, cells: 1 };
  static readonly read = readValues;

  add(id: number, values: EncodedValues, index: number): void {
    const { view, bounds } = values;
    if (!isNullAt(values, index)) appendItem(this.cells, id, view, bounds[index], bounds[index + 1]);
  }

  results(ids: Int32Array): Column {
    return arraysOf(this.cells, ids);
  }
}
