import { Buffer } from "node:buffer";
import type { Chunk, Database, Params, Rows, Session } from "../../contracts/database.ts";
import { Mutex } from "../../util/mutex.ts";
import { DatabaseError, type ErrorCategory } from "../errors.ts";
import { hexOf } from "../kinds.ts";
import { chunkOf } from "../rows.ts";
import { spoolable } from "../spool.ts";
import { Statements } from "../statement.ts";
import { takesBytes } from "./byte_parameters.ts";
import { connect } from "./connect.ts";
import { Connection, type Request, type Result } from "./connection.ts";
import { mysql } from "./dialect.ts";
import { explain, type Failure, noConnection } from "./errors.ts";
import { bind, prepare, type Prepared, withTimeRespelt } from "./parameters.ts";
import { parseUrl, type ServerAddress } from "./url.ts";

/**
 * Only in UTC does every `TIMESTAMP` have a spelling of its own. By default, a server gives up on a reader that is held
 * back for a minute.
 */
const SETTINGS = "time_zone = '+00:00', autocommit = 1, net_write_timeout = 31536000";

/** Users' statements mean what they mean in the server's own client, but can't cut values short. */
const FOR_QUERIES = "sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES'), " +
  "group_concat_max_len = 1073741824";

const VARIABLES = "SHOW VARIABLES WHERE Variable_name IN ('version', 'max_allowed_packet', 'log_bin', 'binlog_format')";

const CANNOT_BE_PREPARED = 1295, RECURSION_CUT_SHORT = 1931;

export interface Server {
  isMariaDb: boolean;
  /** The most bytes that it takes in one statement. */
  maxPacket: number;
  /** Its binary log has statements and not rows, which rules out `READ COMMITTED`. */
  logsStatements: boolean;
}

/** The connection, while one caller has it to itself. */
export class MysqlSession implements Session {
  constructor(readonly connection: Connection, readonly server: Server, readonly statements: Statements<Prepared>) {}

  async query(sql: string, params: Params = [], signal?: AbortSignal): Promise<Rows> {
    const chunks = await Array.fromAsync(this.chunks(sql, params, signal));
    return { columns: chunks[0].columns, rows: chunks.flatMap(({ rows }) => rows) };
  }

  async *chunks(sql: string, params: Params, signal?: AbortSignal): AsyncGenerator<Rows, void> {
    const prepared = this.statements.get(sql, params), { isMariaDb } = this.server;
    const given = prepared.valuesOf(params), hexes = given.map(hexOf);
    const isBytes = hexes.some((hex) => hex !== undefined) ? await takesBytes(this, prepared.text) : [];
    let values: unknown[] | undefined = bind(prepared, given, isMariaDb)
      .map((value, at) => isBytes[at] && hexes[at] !== undefined ? Buffer.from(hexes[at], "hex") : value);
    for (let hasRows = false;;) {
      try {
        for await (const chunk of this.connection.stream(this.#checked({ sql: prepared.text, values }), signal)) {
          hasRows = true;
          yield chunk;
        }
        break;
      } catch (error) {
        // A statement that has failed has changed nothing, so it can be sent again in another form.
        const respelt: unknown[] | undefined = values && !hasRows
          ? withTimeRespelt(values, error as Failure)
          : undefined;
        if (!respelt && !((error as Failure).errno === CANNOT_BE_PREPARED && values?.length === 0)) {
          throw this.#explain(error);
        }
        values = respelt;
      }
    }
    if (isMariaDb && /\brecursive\b/i.test(sql)) await this.failOnWarning([RECURSION_CUT_SHORT], "statement", signal);
  }

  /** Throws if the last statement has left a warning with one of these numbers. */
  async failOnWarning(numbers: number[], category: ErrorCategory, signal?: AbortSignal): Promise<void> {
    const { rows } = await this.run({ sql: "SHOW WARNINGS" }, signal);
    const [, , message] = rows.find(([, number]) => numbers.includes(number as number)) ?? [];
    if (message) throw new DatabaseError(`${this.connection.address.place}: ${message}`, category);
  }

  /** For a statement that Sohara has written. */
  async run(request: Request, signal?: AbortSignal): Promise<Result> {
    try {
      return await this.connection.run(this.#checked(request), signal);
    } catch (error) {
      throw this.#explain(error);
    }
  }

  /** The server would answer by closing the connection, which would look like an outage at every try. */
  #checked(request: Request): Request {
    const { maxPacket } = this.server,
      texts = [request.sql, ...request.values ?? []].filter((each) => typeof each === "string");
    const bytes = request.values?.reduce<number>((sum, each) => sum + (Buffer.isBuffer(each) ? each.length : 0), 0) ??
      0;
    const size = (measure: (text: string) => number) =>
      texts.reduce((sum, text) => sum + measure(text) + 16, 1024 + bytes);
    if (size((text) => 3 * text.length) < maxPacket || size(Buffer.byteLength) < maxPacket) return request;
    const problem = `the values are too large for the server, whose max_allowed_packet is ${maxPacket} bytes`;
    throw new DatabaseError(`${this.connection.address.place}: ${problem}`, "values");
  }

  #explain(error: unknown): Error {
    return explain(error, this.connection.address.place);
  }
}

export class MysqlDatabase implements Database {
  readonly address: ServerAddress;
  readonly #mutex = new Mutex();
  readonly #statements = new Statements(mysql, prepare);
  #session?: MysqlSession;

  /** `settings` are assignments for `SET`. */
  constructor(url: string, readonly settings: string = FOR_QUERIES) {
    this.address = parseUrl(url);
  }

  /** Nothing else uses the connection until the work ends. */
  withSession<T>(work: (session: MysqlSession) => Promise<T>): Promise<T> {
    return this.#mutex.run(async () => await work(await this.#connected()));
  }

  query(sql: string, params?: Params, signal?: AbortSignal): Promise<Rows> {
    return this.withSession((session) => session.query(sql, params, signal));
  }

  cursor(sql: string, params: Params, signal?: AbortSignal): AsyncGenerator<Chunk, void> {
    return spoolable(this.address.place, this.#cursor(sql, params, signal));
  }

  async *#cursor(sql: string, params: Params, signal?: AbortSignal): AsyncGenerator<Chunk, void> {
    const { promise: isDone, resolve: finish } = Promise.withResolvers<void>();
    try {
      const session = await new Promise<MysqlSession>((resolve, reject) =>
        this.withSession((session) => (resolve(session), isDone)).catch(reject)
      );
      for await (const rows of session.chunks(sql, params, signal)) yield chunkOf(rows);
    } finally {
      finish();
    }
  }

  transaction<T>(work: (session: MysqlSession) => Promise<T>, signal: AbortSignal): Promise<T> {
    return this.withSession(async (session) => {
      // By default, looking for a missing key locks its neighbourhood, and two writers of new rows would deadlock.
      if (!session.server.logsStatements) {
        await session.run({ sql: "SET TRANSACTION ISOLATION LEVEL READ COMMITTED" }, signal);
      }
      await session.run({ sql: "BEGIN" }, signal);
      try {
        const result = await work(session);
        await session.run({ sql: "COMMIT" }, signal);
        return result;
      } catch (error) {
        // A lost connection has rolled back by itself.
        await session.run({ sql: "ROLLBACK" }).catch(() => {});
        throw error;
      }
    });
  }

  rollBack(): Promise<boolean> {
    return this.#mutex.run(async () => await this.#session?.connection.rollBack() ?? false);
  }

  async close(): Promise<void> {
    await this.#session?.connection.close();
  }

  async #connected(): Promise<MysqlSession> {
    if (this.#session?.connection.needsReplacing === false) return this.#session;
    let connection: Connection | undefined;
    try {
      connection = new Connection(await connect(this.address), this.address);
      await connection.run({ sql: `SET ${SETTINGS}, ${this.settings}` });
      const variables = Object.fromEntries((await connection.run({ sql: VARIABLES })).rows);
      const server = {
        isMariaDb: /MariaDB/i.test(variables.version),
        maxPacket: Number(variables.max_allowed_packet),
        logsStatements: variables.log_bin === "ON" && variables.binlog_format === "STATEMENT",
      };
      return this.#session = new MysqlSession(connection, server, this.#statements);
    } catch (error) {
      await connection?.close();
      throw noConnection(error, this.address.place);
    }
  }
}
