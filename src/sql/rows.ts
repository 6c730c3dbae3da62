import type { Chunk, Kinds, ResultColumn, Rows } from "../contracts/database.ts";
import { Batch } from "../data/batch.ts";
import { Column } from "../data/column.ts";
import type { Lineage } from "../data/lineage.ts";
import type { Fields, Value } from "../data/value.ts";

/** How many rows a cursor fetches at a time. */
export const CURSOR_ROWS = 2048;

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

export function chunkOf({ columns, rows }: Rows): Chunk {
  return {
    columns,
    cells: columns.map(({ kinds }, index) => new DeclaredColumn(rows, index, kinds)),
    size: rows.length,
  };
}

export function rowsOf({ columns, cells, size }: Chunk): Rows {
  const rows: Value[][] = [];
  for (let row = 0; row < size; row++) rows.push(cells.map((column) => column.value(row)));
  return { columns, rows };
}

export function batchOf({ columns, cells, size }: Chunk, lineage: Lineage): Batch {
  return Batch.table(new Map(columns.map(({ name }, index) => [name, cells[index]])), size, lineage);
}

/** A column of a result. It carries its type along, for a table that is made from it. */
export class DeclaredColumn extends Column {
  constructor(
    readonly rows: readonly Value[][],
    readonly index: number,
    readonly kinds: Kinds,
    readonly jsonNulls?: ReadonlySet<number>,
  ) {
    super();
  }

  value(row: number): Value {
    return this.rows[row][this.index];
  }

  override get mayHaveNotation(): boolean {
    return false;
  }
}

/** The rows in which the column is known to hold JSON's null, and not SQL's. */
export function jsonNullsOf(column: Column): ReadonlySet<number> | undefined {
  return column instanceof DeclaredColumn && column.jsonNulls?.size ? column.jsonNulls : undefined;
}

export function declaredKinds(column: Column): Kinds {
  return column instanceof DeclaredColumn ? column.kinds : 0;
}
