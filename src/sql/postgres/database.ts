import { pipeline } from "node:stream/promises";
import { setImmediate } from "node:timers/promises";
import type postgres from "postgres";
import type { Chunk, Database, Params, ResultColumn, Rows, Session } from "../../contracts/database.ts";
import type { SoharaError } from "../../util/errors.ts";
import type { Value } from "../../data/value.ts";
import { chunkOf, CURSOR_ROWS, withDistinctNames } from "../rows.ts";
import { spoolable, spoolingIfStalled } from "../spool.ts";
import { type Statement, Statements } from "../statement.ts";
import { CellBuffer } from "./cell_buffer.ts";
import type { Connection } from "./connect.ts";
import { Connector } from "./connector.ts";
import { postgres as dialect } from "./dialect.ts";
import { explain } from "./errors.ts";
import { parametersOf, placeOf } from "./parameters.ts";
import { afterSetUp, inTransaction } from "./pooling.ts";
import { transactionControlOf, UserTransaction } from "./user_transaction.ts";
import { DRIVER_TYPES, kindsOfType, toParameter } from "./values.ts";

type Sql = postgres.ISql;

/** Where statements go: a connection, or a transaction on it. */
type Channel = Pick<Connection, "place" | "pooling"> & { sql: Sql; driver?: Connection["driver"] };

/** The connection, or one transaction on it. */
export class PostgresSession implements Session {
  constructor(
    protected readonly channels: { get(signal?: AbortSignal): Channel | Promise<Channel> },
    readonly place: string,
    readonly statements = new Statements<Statement>(dialect, (statement) => statement),
  ) {}

  async query(sql: string, params: Params = [], signal?: AbortSignal): Promise<Rows> {
    let channel: Channel | undefined;
    try {
      const { sql: client, pooling } = channel = await this.channels.get(signal);
      // The driver prepares a statement again if its table has changed, but can't do so in a transaction.
      const prepare = !pooling && this instanceof PostgresDatabase;
      const pending = () => this.pending(client, sql, params, prepare).values();
      const result = await (pooling
        ? spoolingIfStalled(this.place, afterSetUp(client, pooling, pending, signal))
        : pending().signal(signal));
      return { columns: columnsOf(result.columns), rows: result as unknown as Value[][] };
    } catch (error) {
      throw this.explain(error, channel);
    }
  }

  /** Runs a `COPY … FROM STDIN`. The server takes in each chunk while the next is being made. */
  async copy(sql: string, chunks: Iterable<Uint8Array>, signal: AbortSignal): Promise<void> {
    let channel: Channel | undefined;
    try {
      const { sql: client, pooling } = channel = await this.channels.get(signal);
      const copying = client.unsafe(pooling ? `${pooling.setUp}; ${sql}` : sql).signal(signal);
      await pipeline(chunks, await copying.writable(), { signal });
    } catch (error) {
      throw this.explain(error, channel);
    }
  }

  protected pending(client: Sql, sql: string, params: Params, prepare = false) {
    const { text, valuesOf } = this.statements.get(sql, params);
    return client.unsafe(text, valuesOf(params).map(toParameter) as never[], { prepare, simple: false });
  }

  protected explain(error: unknown, channel?: Channel): SoharaError {
    // After a failover, the URL may lead to a server that takes writes.
    if ((error as postgres.PostgresError).code === "25006") channel?.driver?.retire();
    return explain(error, channel?.place ?? this.place);
  }
}

export class PostgresDatabase extends PostgresSession implements Database {
  declare protected readonly channels: Connector;
  readonly #buffer: CellBuffer;
  #begun?: UserTransaction;

  constructor(url: string) {
    const buffer = new CellBuffer(), place = placeOf(parametersOf(url));
    super(new Connector(url, place, { types: { ...buffer.types, ...DRIVER_TYPES } }), place);
    this.#buffer = buffer;
  }

  override async query(sql: string, params?: Params, signal?: AbortSignal): Promise<Rows> {
    const control = transactionControlOf(sql), loss = this.#begun?.loss;
    if (loss) {
      this.#begun = undefined;
      throw loss;
    }
    if (control === "begin") {
      const { driver, place } = await Promise.resolve(this.channels.get(signal)).catch((error) => {
        throw this.explain(error);
      });
      this.#begun = new UserTransaction(driver, place);
    }
    if (control !== "end") return await super.query(sql, params, signal);
    try {
      // After an error, the server would take a commit for a rollback and not say so. Any other statement fails.
      if (this.#begun && !/^\s*(rollback|abort)/i.test(sql)) await super.query("SELECT", [], signal);
      const result = await super.query(sql, params, signal);
      this.#begun = undefined;
      return result;
    } finally {
      await this.rollBack();
    }
  }

  async rollBack(): Promise<boolean> {
    const begun = this.#begun;
    this.#begun = undefined;
    await begun?.rollBack();
    return begun !== undefined;
  }

  cursor(sql: string, params: Params, signal?: AbortSignal): AsyncGenerator<Chunk, void> {
    // A pooler in session mode gets the session back only with the end of the connection.
    return spoolable(this.place, this.#cursor(sql, params, signal), () => this.channels.retire());
  }

  async *#cursor(sql: string, params: Params, signal?: AbortSignal): AsyncGenerator<Chunk, void> {
    let connection: Connection | undefined;
    try {
      const { sql: client, pooling } = connection = await this.channels.get(signal);
      const chunks = (client: Sql) => this.#chunks(client, sql, params, signal);
      yield* pooling ? inTransaction(client, pooling, chunks) : chunks(client);
    } catch (error) {
      throw this.explain(error, connection);
    }
  }

  async *#chunks(client: Sql, sql: string, params: Params, signal?: AbortSignal): AsyncGenerator<Chunk, void> {
    const buffer = this.#buffer, pending = () => this.pending(client, sql, params);
    // The first chunk of a prepared statement would come without its columns.
    const fetched = pending().signal(signal).parsers(buffer.parsers).values().cursor(CURSOR_ROWS);
    let described: postgres.ColumnList<string> | undefined, columns: ResultColumn[] | undefined;
    yield* readAhead(fetched, (rows: unknown[]) => {
      described ??= (rows as unknown as postgres.RowList<[]>).columns;
      columns ??= columnsOf(described);
      return buffer.take({ columns, rows: rows as Value[][] }, described.map(({ type }) => type));
    });
    if (!columns) yield chunkOf({ columns: columnsOf((await pending().describe()).columns), rows: [] });
  }

  async transaction<T>(work: (session: PostgresSession) => Promise<T>, signal?: AbortSignal): Promise<T> {
    let connection: Connection | undefined, result: T;
    try {
      const { sql: client, pooling, place } = connection = await this.channels.get(signal);
      await client.begin(async (sql) => {
        if (pooling) await sql.unsafe(pooling.setUp);
        result = await work(new PostgresSession({ get: () => ({ sql, place }) }, place, this.statements));
        // Work that has timed out is reported as failed, so it must not commit after all.
        signal?.throwIfAborted();
      });
    } catch (error) {
      throw this.explain(error, connection);
    }
    return result!;
  }

  close(): Promise<void> {
    return this.channels.close();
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
