import { DatabaseSync } from "node:sqlite";
import { dirname } from "pathe";
import type { Access, Chunk, Database, Params, Rows } from "../../contracts/database.ts";
import { SoharaError } from "../../util/errors.ts";
import { displayPath, reasonOf } from "../../util/paths.ts";
import { DatabaseError, type ErrorCategory } from "../errors.ts";
import { chunkOf } from "../rows.ts";
import { type Statement, Statements } from "../statement.ts";
import { sqlite } from "./dialect.ts";
import { addRowCallback, BUSY, Query } from "./query.ts";
import { toCell } from "./values.ts";

/** How long to wait for another program's lock, in milliseconds. SQLite's own wait would stop the whole process. */
const LOCK_WAIT = 10_000;

// From https://sqlite.org/rescode.html.
const NO_MEMORY = 7, IO_ERROR = 10, FULL = 13, TOO_BIG = 18, CONSTRAINT = 19, MISMATCH = 20;

// From https://sqlite.org/c3ref/c_alter_table.html and c_deny.html.
const ATTACH = 24, ALLOW = 0, DENY = 1;

/** The files that this process has put into write-ahead mode. The last connection to close one puts it back. */
const switched = new Set<string>();

interface Prepared extends Statement {
  query: Query;
}

export class SqliteDatabase implements Database {
  #connection?: DatabaseSync;
  readonly #statements = new Statements<Prepared>(
    sqlite,
    (parsed) => ({ ...parsed, query: new Query(this.connection, parsed.text) }),
  );

  /** If it `isSandboxed`, its statements reach no other file. */
  constructor(readonly path: string, readonly access: Access, readonly isSandboxed = false) {}

  /** For use inside `retryWhileBusy`. */
  get connection(): DatabaseSync {
    return this.#connection ??= this.#connect();
  }

  #connect(): DatabaseSync {
    if (this.access === "create") Deno.mkdirSync(dirname(this.path), { recursive: true });
    else Deno.statSync(this.path);
    const connection = new DatabaseSync(this.path, { readOnly: this.access === "read" });
    try {
      // In any other mode a reader, such as a source on the same file, would lock the writer out.
      if (this.access !== "read" && connection.prepare("PRAGMA journal_mode").get()!.journal_mode !== "wal") {
        execute(connection, "PRAGMA journal_mode = WAL");
        switched.add(this.path);
      }
    } catch (error) {
      connection.close();
      throw error;
    }
    addRowCallback(connection);
    if (this.isSandboxed) confine(connection);
    return connection;
  }

  async prepareToWrite(): Promise<void> {
    // A file that is missing has no reader. Any other failure will recur with the first record, under its step's policy.
    await this.retryWhileBusy(() => Deno.statSync(this.path) && this.connection).catch(() => {});
  }

  /** Does the work again for as long as the file is locked, and explains its errors. */
  async retryWhileBusy<T>(work: () => T, signal?: AbortSignal): Promise<T> {
    for (let waited = 0, pause = 1;; waited += pause, pause = Math.min(2 * pause, 100)) {
      signal?.throwIfAborted();
      try {
        return work();
      } catch (error) {
        if (codeOf(error) !== BUSY || waited >= LOCK_WAIT) throw this.#explain(error);
      }
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }

  query(sql: string, params: Params = [], signal?: AbortSignal): Promise<Rows> {
    return this.retryWhileBusy(() => {
      const { query, valuesOf } = this.#statements.get(sql, params);
      return query.all(valuesOf(params).map(toCell));
    }, signal);
  }

  async *cursor(sql: string, params: Params, signal?: AbortSignal): AsyncGenerator<Chunk, void> {
    let chunks: Generator<Rows, void> | undefined;
    try {
      let chunk = await this.retryWhileBusy(() => {
        const { query, valuesOf } = this.#statements.get(sql, params);
        return (chunks = query.chunks(valuesOf(params).map(toCell))).next().value;
      }, signal);
      for (; chunk; chunk = chunks!.next().value) yield chunkOf(chunk);
    } catch (error) {
      throw this.#explain(error);
    } finally {
      chunks?.return();
    }
  }

  async transaction<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    await this.retryWhileBusy(() => execute(this.connection, "BEGIN IMMEDIATE"), signal);
    try {
      const result = await work();
      await this.retryWhileBusy(() => execute(this.connection, "COMMIT"));
      return result;
    } catch (error) {
      await this.rollBack();
      throw error;
    }
  }

  rollBack(): Promise<boolean> {
    const isOpen = this.#connection?.isTransaction ?? false;
    if (isOpen) this.#connection!.exec("ROLLBACK");
    return Promise.resolve(isOpen);
  }

  close(): Promise<void> {
    const connection = this.#connection;
    this.#connection = undefined;
    connection?.close();
    if (connection && switched.has(this.path)) restoreJournal(this.path);
    return Promise.resolve();
  }

  #explain(error: unknown): SoharaError {
    if (error instanceof SoharaError) return error;
    const code = codeOf(error), reason = reasonOf(error).replace(/^\w[A-Z]/, (start) => start.toUpperCase());
    const isOutage = [BUSY, NO_MEMORY, IO_ERROR, FULL].includes(code);
    const isOfValues = [TOO_BIG, CONSTRAINT, MISMATCH].includes(code) ||
      /^(malformed JSON|integer overflow)/.test(reason);
    const category: ErrorCategory = isOutage ? "outage" : isOfValues ? "values" : "statement";
    return new DatabaseError(`${this.#connection ? "" : "can't open "}${displayPath(this.path)}: ${reason}`, category);
  }
}

/** `ATTACH` and `VACUUM INTO` would reach any file. A plain `VACUUM` attaches one without a name. */
function confine(connection: DatabaseSync): void {
  const authorize = (action: number, file: string | null) => action === ATTACH && file !== "" ? DENY : ALLOW;
  // Deno has the method, though its types lack it.
  (connection as unknown as { setAuthorizer(given: typeof authorize): void }).setAuthorizer(authorize);
}

/** The errors of `exec` have no code, so a locked file could not be told from a bad statement. */
function execute(connection: DatabaseSync, sql: string): void {
  connection.prepare(sql).run();
}

function codeOf(error: unknown): number {
  return ((error as { errcode?: number }).errcode ?? 0) & 0xff;
}

function restoreJournal(path: string): void {
  try {
    Deno.statSync(path);
    using connection = new DatabaseSync(path);
    connection.exec("PRAGMA journal_mode = DELETE");
    switched.delete(path);
  } catch {
    // The file is gone or still open elsewhere, and is sound in either mode.
  }
}
