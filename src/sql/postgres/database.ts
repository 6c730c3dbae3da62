import { pipeline } from "node:stream/promises";
import { setImmediate } from "node:timers/promises";
import postgres from "postgres";
import type { Chunk, Database, Params, ResultColumn, Rows, Session } from "../../contracts/database.ts";
import { SoharaError } from "../../util/errors.ts";
import { reasonOf } from "../../util/paths.ts";
import type { Value } from "../../data/value.ts";
import { DatabaseError, type ErrorCategory } from "../errors.ts";
import { chunkOf, CURSOR_ROWS, withDistinctNames } from "../rows.ts";
import { type Statement, Statements } from "../statement.ts";
import { CellBuffer } from "./cell_buffer.ts";
import { postgres as dialect } from "./dialect.ts";
import { DRIVER_TYPES, kindsOfType, toParameter } from "./values.ts";

const SETTINGS = {
  max: 1,
  max_lifetime: null,
  connect_timeout: 10,
  // The step's `retry` says when to connect again.
  backoff: 0.05,
  // By default they are printed to stdout, among the data.
  onnotice: () => {},
  connection: { application_name: "sohara", DateStyle: "ISO", TimeZone: "UTC" },
};

/** By the start of the code: https://www.postgresql.org/docs/current/errcodes-appendix.html. */
const CATEGORIES: [code: RegExp, category: ErrorCategory][] = [
  [/^(21|22|23|27|44|54000|P0)/, "values"],
  [/^(40|55P03)/, "conflict"],
  [/^57014/, "timeout"],
  // A wrong password or database fails every record alike, and so does a standby that is not yet promoted.
  [/^(08(?!P01)|25006|28|3D|53|57|58)/, "outage"],
];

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
    if (error instanceof SoharaError) return error;
    if (!(error instanceof postgres.PostgresError)) {
      const { code = "", message } = error as { code?: string; message: string };
      if (code === "57014") return new DatabaseError(`${this.place}: the query was cancelled`, "timeout");
      if (code === "MAX_PARAMETERS_EXCEEDED") return new DatabaseError(`${this.place}: ${message}`, "statement");
      return new DatabaseError(`no connection to ${this.place}: ${NETWORK_REASONS[code] ?? message}`, "outage");
    }
    const category = CATEGORIES.find(([code]) => code.test(error.code))?.[1] ?? "statement";
    const column = /^COPY .*?, line \d+, (column [^:]*)/.exec(error.where ?? "")?.[1];
    const parts = [error.message + (column ? `, in ${column}` : ""), error.detail, error.hint];
    return new DatabaseError(`${this.place}: ${parts.filter(Boolean).join(". ").replaceAll(".. ", ". ")}`, category);
  }
}

const NETWORK_REASONS: Record<string, string> = {
  ECONNREFUSED: "nothing listens there",
  ENOTFOUND: "no host has that name",
  CONNECT_TIMEOUT: "the server did not answer",
  CONNECTION_CLOSED: "the server closed it",
};

export class PostgresDatabase extends PostgresSession implements Database {
  declare readonly sql: postgres.Sql;
  readonly #buffer: CellBuffer;

  constructor(url: string) {
    const buffer = new CellBuffer(), sql = driverFor(url, buffer), { host, port, database } = sql.options;
    super(sql, `PostgreSQL at ${host[0]}:${port[0]}/${database}`);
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

function driverFor(url: string, buffer: CellBuffer): postgres.Sql {
  try {
    return postgres(url, { ...SETTINGS, types: { ...buffer.types, ...DRIVER_TYPES } as never });
  } catch (error) {
    throw new DatabaseError(`can't use the \`url\`: ${reasonOf(error)}`, "statement");
  }
}

function columnsOf(columns: readonly postgres.Column<string>[] | null): ResultColumn[] {
  return withDistinctNames((columns ?? []).map(({ name, type }) => ({ name, kinds: kindsOfType(type) })));
}
