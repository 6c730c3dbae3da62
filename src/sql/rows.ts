import { Batch } from "../core/batch.ts";
import { Column } from "../core/column.ts";
import type { Lineage } from "../core/lineage.ts";
import type { Fields, Value } from "../core/value.ts";
import type { Kinds } from "./kinds.ts";

/** How many rows a cursor fetches at a time. */
export const CURSOR_ROWS = 2048;

export interface ResultColumn {
  name: string;
  /** What its declared type holds, or 0 if that is not known. */
  kinds: Kinds;
}

/** A result, or a part of one. A statement that gives no result has no columns. */
export interface Rows {
  columns: readonly ResultColumn[];
  rows: Value[][];
}

/** A join may give two columns one name. As in a CSV header, they become `id` and `id_2`. */
export function withDistinctNames(columns: ResultColumn[]): ResultColumn[] {
  const given = new Set(columns.map(({ name }) => name)), taken = new Set<string>();
  return columns.map((column) => {
    let name = column.name;
    for (let n = 2; taken.has(name) || (n > 2 && given.has(name)); n++) name = `${column.name}_${n}`;
    taken.add(name);
    return { ...column, name };
  });
}

export function recordsOf({ columns, rows }: Rows): Fields[] {
  return rows.map((row) => new Map(columns.map(({ name }, index) => [name, row[index]])));
}

export function batchOf({ columns, rows }: Rows, lineage: Lineage): Batch {
  const table = new Map(columns.map(({ name, kinds }, index) => [name, new DeclaredColumn(rows, index, kinds)]));
  return Batch.table(table, rows.length, lineage);
}

/** A column of a result. It carries its type along, for a table that is made from it. */
class DeclaredColumn extends Column {
  constructor(readonly rows: readonly Value[][], readonly index: number, readonly kinds: Kinds) {
    super();
  }

  value(row: number): Value {
    return this.rows[row][this.index];
  }
}

export function declaredKinds(column: Column): Kinds {
  return column instanceof DeclaredColumn ? column.kinds : 0;
}
