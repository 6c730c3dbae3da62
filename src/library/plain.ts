import { heap } from "../core/arena.ts";
import { Batch } from "../core/batch.ts";
import { type Column, ValueColumn } from "../core/column.ts";
import type { Lineage } from "../core/lineage.ts";
import { Shape } from "../core/shape.ts";
import { fromPlain, toPlain, type Value } from "../core/value.ts";

/** Records as JavaScript callers see them, unless they name a type of their own. */
// deno-lint-ignore no-explicit-any
export type PlainRecord = Record<string, any>;

/** Converts a caller's records. Those that are all alike go straight into columns, without a `Map` for each. */
export function batchFromPlain(records: readonly unknown[], lineage: Lineage): Batch {
  const names = isPlainObject(records[0]) ? Object.keys(records[0]) : [];
  const columns = names.map(() => new Array<Value>(records.length));
  const isTable = records.every((record, row) => {
    if (!isPlainObject(record)) return false;
    let index = 0;
    for (const name in record) {
      const item = record[name];
      if (name !== names[index] || item === undefined) return false;
      columns[index++][row] = fromPlain(item, 1);
    }
    return index === names.length;
  });
  if (!isTable) return Batch.of(records.map((record) => fromPlain(record)), lineage);
  const shape = Shape.of(names);
  const column = (name: string) => new ValueColumn(columns[shape.indexOf(name)]);
  return new Batch({ rowCount: records.length, shapes: [shape], hasFixedColumns: false, column, lineage, arena: heap });
}

function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype &&
    !("toJSON" in value);
}

export function batchToPlain(batch: Batch): unknown[] {
  const records: unknown[] = [];
  let shape: Shape | undefined;
  let columns: Column[] = [];
  let blank: Record<string, unknown> = {};
  for (const row of batch.rows) {
    if (batch.shape(row) !== shape) {
      shape = batch.shape(row);
      columns = shape.names.map((name) => batch.column(name));
      // Copies of it have every name as their own property, so that even `__proto__` can be assigned.
      blank = Object.fromEntries(shape.names.map((name) => [name, null]));
    }
    if (shape === Shape.BARE) {
      records.push(toPlain(batch.record(row)));
      continue;
    }
    const record = { ...blank };
    for (let i = 0; i < columns.length; i++) record[shape.names[i]] = toPlain(columns[i].value(row));
    records.push(record);
  }
  return records;
}
