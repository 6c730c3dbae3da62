import { pipeline } from "node:stream/promises";
import { setImmediate } from "node:timers/promises";
import type postgres from "postgres";
import type { Chunk, Database, Params, ResultColumn, Rows, Session } from "../../contracts/database.ts";
import type { SoharaError } from "../../util/errors.ts";
import type { Value } from "../../data/value.ts";
import { chunkOf, CURSOR_ROWS, withDistinctNames } from "../rows.ts";
import { type Statement, Statements } from "../statement.ts";
import { CellBuffer } from "./cell_buffer.ts";
import { createClient } from "./connect.ts";
import { postgres as dialect } from "./dialect.ts";
import { explain } from "./errors.ts";
import { DRIVER_TYPES, kindsOfType, toParameter } from "./values.ts";

type Sql = postgres.Sql | postgres.TransactionSql;

/** The connection, or one transaction on it. */
export class PostgresSession implements Session {
  constructor(
    readonly sql: Sql,
    readonly place: string,
    readonly statements = new Statements<Statement>(dialect, (statement) => statement),
  ) {}

  async query(sql: string, params: Params = [], signal?: AbortSignal): Promise<Rows> {
    try {
      // The driver prepares a statement again if its table has changed, but can't do so in a transaction.
      const result = await this.pending(sql, params, this instanceof PostgresDatabase).signal(signal).values();
      return { columns: columnsOf(result.columns), rows: result as unknown as Value[][] };
    } catch (error) {
      throw this.explain(error);
    }
  }

  /** Runs a `COPY … FROM STDIN`. The server takes in each chunk while the next is being made. */
  async copy(sql: string, chunks: Iterable<Uint8Array>, signal: AbortSignal): Promise<void> {
    try {
      await pipeline(chunks, await this.sql.unsafe(sql).signal(signal).writable(), { signal });
    } catch (error) {
      throw this.explain(error);
    }
  }

  protected pending(sql: string, params: Params, prepare = false) {
    const { text, valuesOf } = this.statements.get(sql, params);
    return this.sql.unsafe(text, valuesOf(params).map(toParameter) as never[], { prepare, simple: false });
  }

  explain(error: unknown): SoharaError {
    return explain(error, this.place);
  }
}

export class PostgresDatabase extends PostgresSession implements Database {
  declare readonly sql: postgres.Sql;
  readonly #buffer: CellBuffer;

  constructor(url: string) {
    const buffer = new CellBuffer();
    const { sql, place } = createClient(url, { types: { ...buffer.types, ...DRIVER_TYPES } });
    super(sql, place);
    this.#buffer = buffer;
  }

  async *cursor(sql: string, params: Params, signal?: AbortSignal): AsyncGenerator<Chunk, void> {
    const buffer = this.#buffer;
    let isEmpty = true;
    try {
      // The first chunk of a prepared statement would come without its columns.
      const fetched = this.pending(sql, params).signal(signal).parsers(buffer.parsers).values().cursor(CURSOR_ROWS);
      let described: postgres.ColumnList<string> | undefined, columns: ResultColumn[] | undefined;
      const take = (rows: unknown[]) => {
        isEmpty = false;
        described ??= (rows as unknown as postgres.RowList<[]>).columns;
        columns ??= columnsOf(described);
        return buffer.take({ columns, rows: rows as Value[][] }, described.map(({ type }) => type));
      };
      yield* readAhead(fetched, take);
      if (isEmpty) {
        yield chunkOf({ columns: columnsOf((await this.pending(sql, params).describe()).columns), rows: [] });
      }
    } catch (error) {
      throw this.explain(error);
    }
  }

  async transaction<T>(work: (session: PostgresSession) => Promise<T>, signal?: AbortSignal): Promise<T> {
    let result: T;
    try {
      await this.sql.begin(async (sql) => {
        result = await work(new PostgresSession(sql, this.place, this.statements));
        // Work that has timed out is reported as failed, so it must not commit after all.
        signal?.throwIfAborted();
      });
    } catch (error) {
      throw this.explain(error);
    }
    return result!;
  }

  close(): Promise<void> {
    return this.sql.end({ timeout: 1 });
  }
}

/** The server works on the next chunk while the flow works on this one. */
async function* readAhead<T>(chunks: AsyncIterable<T>, take: (fetched: T) => Chunk): AsyncGenerator<Chunk> {
  const iterator = chunks[Symbol.asyncIterator]();
  try {
    for (let next = iterator.next(), result; !(result = await next).done;) {
      const chunk = take(result.value);
      (next = Promise.resolve(iterator.next())).catch(() => {});
      // The driver sends its request in a later task, and a busy flow would not yield to that.
      if (chunk.size === CURSOR_ROWS) await setImmediate();
      yield chunk;
    }
  } finally {
    await iterator.return?.();
  }
}

function columnsOf(columns: readonly postgres.Column<string>[] | null): ResultColumn[] {
  return withDistinctNames((columns ?? []).map(({ name, type }) => ({ name, kinds: kindsOfType(type) })));
}
