import type { DatabaseSync, StatementSync } from "node:sqlite";
import type { ResultColumn, Rows } from "../../contracts/database.ts";
import type { Value } from "../../data/value.ts";
import { CURSOR_ROWS, withDistinctNames } from "../rows.ts";
import { onlyReads, quoted, tokensOf, withoutEnd } from "../statement.ts";
import { sqlite } from "./dialect.ts";
import { type Cell, fromCell, kindsOfType } from "./values.ts";

/** The code of an error that says that the file is locked. */
export const BUSY = 5;

/** The most that an SQL function takes. A row may have twice as many cells. */
const MAX_ARGUMENTS = 1000;

/** Receives each row from the SQL function `sohara_take`, and returns true to pause the query. SQLite calls it only inside `taking`. */
let take: (cells: Cell[]) => boolean = () => false;

/** Makes a new connection ready for a `Query`. */
export function addRowCallback(connection: DatabaseSync): void {
  const options = { varargs: true, useBigIntArguments: true, directOnly: true };
  connection.function("sohara_take", options, (...cells) => take(cells as Cell[]) ? 1 : null);
}

function taking<T>(taker: typeof take, work: () => T): T {
  const before = take;
  take = taker;
  try {
    return work();
  } finally {
    take = before;
  }
}

/**
 * A statement whose rows are read. It is rewritten to hand each row to a function of ours: the driver's own rows take
 * over twice as long, and their text is cut at its first NUL.
 */
export class Query {
  #statement!: StatementSync;
  #columns!: ResultColumn[];
  /** A `plain` statement, such as a `PRAGMA`, can't be rewritten. */
  #form!: "select" | "returning" | "plain";

  constructor(readonly connection: DatabaseSync, readonly sql: string) {
    this.#prepare();
  }

  all(params: Cell[]): Rows {
    const run = () => this.#statement.all(...params) as unknown as Cell[][];
    return this.#start(() => this.#rowsOf(this.#form === "plain" ? run() : this.#collect(Infinity, run)));
  }

  /** The result in chunks, at least one. */
  *chunks(params: Cell[]): Generator<Rows, void> {
    if (this.#form !== "select") return yield this.all(params);
    let iterator: Iterator<unknown> | undefined;
    try {
      let chunk = this.#start(() => this.#fetch(iterator = this.#statement.iterate(...params), params));
      for (yield chunk; chunk.rows.length === CURSOR_ROWS;) yield chunk = this.#fetch(iterator!, params);
    } finally {
      if (this.connection.isOpen) iterator?.return?.();
    }
  }

  #fetch(iterator: Iterator<unknown>, params: Cell[]): Rows {
    return this.#rowsOf(this.#collect(CURSOR_ROWS, () => iterator.next().value ?? this.#throwCause(params)));
  }

  /** The rows that SQLite hands over during the work. */
  #collect(most: number, work: () => unknown): Cell[][] {
    const rows: Cell[][] = [], width = this.#columns.length;
    let row: Cell[] | undefined;
    taking((cells) => {
      row = row ? row.concat(cells) : cells;
      if (row.length < width) return false;
      rows.push(row);
      row = undefined;
      return rows.length === most;
    }, work);
    return rows;
  }

  /** Runs the query again through a call that does report errors, and keeps none of its rows. */
  #throwCause(params: Cell[]): never {
    taking(() => false, () => this.#statement.all(...params));
    // An error that does not recur was most likely another program's lock.
    throw Object.assign(new Error("the query was interrupted"), { errcode: BUSY });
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
      for (let i = 0; i < row.length; i++) row[i] = fromCell(row[i] as Cell, columns[i].kinds);
    }
    return { columns, rows: cells as Value[][] };
  }

  #prepare(): void {
    const columns = this.connection.prepare(this.sql).columns(), names = columns.map(({ name }) => name);
    const sql = withoutEnd(this.sql, sqlite), isSelect = onlyReads(sql, sqlite);
    const rewritten = isSelect ? rewriteSelect(sql, names.length) : rewriteReturning(sql, names);
    // Deno has the method, though its types lack it.
    const statement = this.connection.prepare(rewritten ?? this.sql) as StatementSync & {
      setReturnArrays(is: boolean): void;
    };
    statement.setReadBigInts(true);
    statement.setReturnArrays(true);
    this.#statement = statement;
    this.#form = isSelect ? "select" : rewritten ? "returning" : "plain";
    this.#columns = withDistinctNames(columns.map(({ name, type }) => ({ name, kinds: kindsOfType(type ?? "") })));
  }
}

/**
 * The statement gives a row, and so pauses, whenever enough has been taken, and one more at its end: the driver's
 * iterator takes any error for the end of the result, so a result without that row has been cut short.
 */
function rewriteSelect(sql: string, width: number): string {
  // The offset keeps SQLite from folding the two queries into one, which could take rows before they are sorted.
  const cells = Array.from({ length: width }, (_, index) => `c${index}`);
  return `WITH sohara_rows(${cells}) AS (SELECT * FROM (${sql}) LIMIT -1 OFFSET 0) ` +
    `SELECT 1 FROM sohara_rows WHERE ${handOver(cells)} UNION ALL SELECT 1`;
}

function rewriteReturning(sql: string, names: string[]): string | undefined {
  const returning = names.length > 0 ? splitReturning(sql) : undefined;
  if (!returning) return undefined;
  const { before, items, behind } = returning, stars = items.filter((item) => item === "*").length;
  const tableWidth = (names.length - items.length) / stars + 1, cells: string[] = [];
  for (const item of items) {
    if (item === "*") cells.push(...names.slice(cells.length, cells.length + tableWidth).map(quoted));
    // In a query of its own an item may keep its alias.
    else cells.push(`(SELECT ${item})`);
  }
  return `${before} ${handOver(cells)}${behind}`;
}

function handOver(cells: string[]): string {
  const call = `sohara_take(${cells.slice(0, MAX_ARGUMENTS)})`;
  return cells.length > MAX_ARGUMENTS ? `coalesce(${call}, ${handOver(cells.slice(MAX_ARGUMENTS))})` : call;
}

/** The items after the `RETURNING` of a statement without its end, and the text before and behind them. */
function splitReturning(sql: string): { before: string; items: string[]; behind: string } | undefined {
  const items: string[] = [];
  let depth = 0, first: number | undefined, start: number | undefined, end = 0;
  for (const { 0: token, index } of tokensOf(sql, sqlite)) {
    if (token === "(" || token === ")") depth += token === "(" ? 1 : -1;
    if (first === undefined) {
      if (depth === 0 && /^returning$/i.test(token)) first = index + token.length;
    } else if (depth === 0 && /^(order|limit)$/i.test(token)) break;
    else if (depth === 0 && token === ",") {
      items.push(sql.slice(start, end));
      start = undefined;
    } else [start, end] = [start ?? index, index + token.length];
  }
  if (first === undefined) return undefined;
  return { before: sql.slice(0, first), items: [...items, sql.slice(start, end)], behind: sql.slice(end) };
}
