import type { DatabaseSync, StatementSync } from "node:sqlite";
import type { Value } from "../../core/value.ts";
import { CURSOR_ROWS, type ResultColumn, type Rows, withDistinctNames } from "../rows.ts";
import { onlyReads, quoted, splitReturning, withoutEnd } from "../statement.ts";
import { type Cell, fromCell, kindsOfType } from "./values.ts";

/** The code of an error that says that the file is locked. */
export const BUSY = 5;

/**
 * A statement whose rows are read. The driver cuts text at its first NUL, so the statement is rewritten to give such
 * text as bytes, and real bytes as the text that they become anyway.
 */
export class Query {
  #statement!: StatementSync;
  #columns!: ResultColumn[];
  #isRewritten!: boolean;
  /** The rewritten text of a statement that only reads. */
  #select?: string;
  #ended?: StatementSync;

  constructor(readonly connection: DatabaseSync, readonly sql: string) {
    this.#prepare();
  }

  all(params: Cell[]): Rows {
    return this.#start(() => this.#rowsOf(this.#statement.all(...params) as unknown as Cell[][]));
  }

  /** The result in parts, at least one. */
  *parts(params: Cell[]): Generator<Rows, void> {
    if (!this.#select) return yield this.all(params);
    let iterator: Iterator<unknown> | undefined;
    try {
      let part = this.#start(() => this.#fetch(iterator = this.#withEnd().iterate(...params), params));
      for (yield part; part.rows.length === CURSOR_ROWS;) yield part = this.#fetch(iterator!, params);
    } finally {
      if (this.connection.isOpen) iterator?.return?.();
    }
  }

  /**
   * The driver's iterator takes any error for the end of the result. So a last row is added, which opens with empty
   * bytes as no other can, and a result without that row has been cut short.
   */
  #withEnd(): StatementSync {
    return this.#ended ??= this.#prepared(`${this.#select} UNION ALL SELECT ${this.#columns.map(() => "x''")}`);
  }

  #fetch(iterator: Iterator<unknown>, params: Cell[]): Rows {
    const cells: Cell[][] = [];
    while (cells.length < CURSOR_ROWS) {
      const row = iterator.next().value as Cell[] | undefined;
      if (!row) this.#throwCause(params);
      if (row[0] instanceof Uint8Array && row[0].length === 0) break;
      cells.push(row);
    }
    return this.#rowsOf(cells);
  }

  /** Runs the query again through a call that does report errors, and keeps none of its rows. */
  #throwCause(params: Cell[]): never {
    this.connection.prepare(`${this.#select} LIMIT 1 OFFSET ${Number.MAX_SAFE_INTEGER}`).all(...params);
    // What has passed by itself was most likely another program's lock.
    throw Object.assign(new Error("the query broke off"), { errcode: BUSY });
  }

  /** Does the work that fetches the first row. `select *` gains a column when its table does, which shows only then. */
  #start<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      if (!/sohara_rows has \d+ values for/.test((error as Error).message)) throw error;
      this.#prepare();
      return work();
    }
  }

  /** Converts the cells in place. */
  #rowsOf(cells: Cell[][]): Rows {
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
    const columns = this.connection.prepare(this.sql).columns(), names = columns.map(({ name }) => name);
    const sql = withoutEnd(this.sql, "sqlite");
    this.#select = onlyReads(sql, "sqlite") ? rewriteSelect(sql, names.length) : undefined;
    const rewritten = this.#select ?? rewriteReturning(sql, names);
    this.#statement = this.#prepared(rewritten ?? this.sql);
    this.#ended = undefined;
    this.#isRewritten = rewritten !== undefined;
    this.#columns = withDistinctNames(columns.map(({ name, type }) => ({ name, kinds: kindsOfType(type ?? "") })));
  }

  #prepared(sql: string): StatementSync {
    // Deno has the method, though its types lack it.
    const statement = this.connection.prepare(sql) as StatementSync & { setReturnArrays(is: boolean): void };
    statement.setReadBigInts(true);
    statement.setReturnArrays(true);
    return statement;
  }

  #textOf(bytes: Uint8Array): string {
    const { encoding } = this.connection.prepare("PRAGMA encoding").get()!;
    return new TextDecoder(encoding as string, { ignoreBOM: true }).decode(bytes);
  }
}

function rewriteSelect(sql: string, width: number): string {
  // The offset keeps SQLite from folding the two queries into one, which would work out each column several times.
  const cells = Array.from({ length: width }, (_, index) => `c${index}`);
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
