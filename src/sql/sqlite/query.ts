import type { DatabaseSync, StatementSync } from "node:sqlite";
import type { Value } from "../../core/value.ts";
import { type ResultColumn, type Rows, withDistinctNames } from "../rows.ts";
import { onlyReads, quoted, splitReturning, withoutEnd } from "../statement.ts";
import { type Cell, fromCell, kindsOfType } from "./values.ts";

/**
 * A statement whose rows are read. The driver cuts text at its first NUL, so the statement is rewritten to give such
 * text as bytes, and real bytes as the text that they become anyway.
 */
export class Query {
  #statement!: StatementSync;
  #columns!: ResultColumn[];
  #isRewritten!: boolean;

  constructor(readonly connection: DatabaseSync, readonly sql: string) {
    this.#prepare();
  }

  all(params: Cell[]): Rows {
    return this.start((statement) => this.rowsOf(statement.all(...params) as unknown as Cell[][]));
  }

  /** Does the work that fetches the first row. `select *` gains a column when its table does, which shows only then. */
  start<T>(work: (statement: StatementSync) => T): T {
    try {
      return work(this.#statement);
    } catch (error) {
      if (!/sohara_rows has \d+ values for/.test((error as Error).message)) throw error;
      this.#prepare();
      return work(this.#statement);
    }
  }

  /** Converts the cells in place. */
  rowsOf(cells: Cell[][]): Rows {
    const columns = this.#columns;
    for (const row of cells as (Cell | Value)[][]) {
      for (let i = 0; i < row.length; i++) {
        const cell = row[i] as Cell;
        row[i] = fromCell(
          cell instanceof Uint8Array && this.#isRewritten ? this.#textOf(cell) : cell,
          columns[i].kinds,
        );
      }
    }
    return { columns, rows: cells as Value[][] };
  }

  #prepare(): void {
    const plain = this.connection.prepare(this.sql), columns = plain.columns();
    const rewritten = rewrite(withoutEnd(this.sql, "sqlite"), columns.map(({ name }) => name));
    // Deno has the method, though its types lack it.
    const statement = (rewritten ? this.connection.prepare(rewritten) : plain) as
      & StatementSync
      & { setReturnArrays(is: boolean): void };
    statement.setReadBigInts(true);
    statement.setReturnArrays(true);
    this.#statement = statement;
    this.#isRewritten = rewritten !== undefined;
    this.#columns = withDistinctNames(columns.map(({ name, type }) => ({ name, kinds: kindsOfType(type ?? "") })));
  }

  #textOf(bytes: Uint8Array): string {
    const { encoding } = this.connection.prepare("PRAGMA encoding").get()!;
    return new TextDecoder(encoding as string, { ignoreBOM: true }).decode(bytes);
  }
}

function rewrite(sql: string, names: string[]): string | undefined {
  if (!onlyReads(sql, "sqlite")) return rewriteReturning(sql, names);
  // The offset keeps SQLite from folding the two queries into one, which would work out each column several times.
  const cells = names.map((_, index) => `c${index}`);
  return `WITH sohara_rows(${cells}) AS (SELECT * FROM (${sql}) LIMIT -1 OFFSET 0) ` +
    `SELECT ${cells.map(uncut)} FROM sohara_rows`;
}

function rewriteReturning(sql: string, names: string[]): string | undefined {
  const returning = names.length > 0 ? splitReturning(sql) : undefined;
  if (!returning) return undefined;
  const { before, items, behind } = returning, stars = items.filter((item) => item === "*").length;
  const tableWidth = (names.length - items.length) / stars + 1, cells: string[] = [];
  for (const item of items) {
    if (item === "*") cells.push(...names.slice(cells.length, cells.length + tableWidth).map(quoted).map(uncut));
    // In a query of its own an item may keep its alias, and is worked out once.
    else cells.push(`(WITH sohara_cell(c) AS (SELECT ${item}) SELECT ${uncut("c")} FROM sohara_cell)`);
  }
  return `${before} ${cells}${behind}`;
}

function uncut(cell: string): string {
  return `CASE typeof(${cell}) WHEN 'text' THEN iif(instr(${cell}, char(0)), CAST(${cell} AS BLOB), ${cell}) ` +
    `WHEN 'blob' THEN '\\x' || lower(hex(${cell})) ELSE ${cell} END`;
}
