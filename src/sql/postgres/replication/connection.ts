import type { Duplex } from "node:stream";
import { connect, type Connection, type ConnectOptions } from "../connect.ts";
import { SoharaError } from "../../../util/errors.ts";
import { explain } from "../errors.ts";
import { DRIVER_TYPES } from "../values.ts";
import { FrameQueue } from "./frames.ts";

/** A snapshot and a stream last as long as they must, and a policy must fail a snapshot rather than hide rows from it. */
const SETTINGS = `SELECT set_config(name, value, false) FROM pg_settings JOIN (VALUES
  ('statement_timeout', '0'), ('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'),
  ('transaction_timeout', '0'), ('row_security', 'off')) AS wanted (name, value) USING (name)`;

/** One connection of a change capture. It sends only simple queries, as a replication connection takes no others. */
export class CaptureConnection {
  readonly #close = () => void this[Symbol.asyncDispose]();

  private constructor(readonly client: Connection, readonly signal: AbortSignal) {
    signal.addEventListener("abort", this.#close);
  }

  /** The signal closes the connection, which fails the statement at hand. */
  static async open(url: string, signal: AbortSignal, options?: ConnectOptions): Promise<CaptureConnection> {
    const connection = new CaptureConnection(await connect(url, { types: DRIVER_TYPES, ...options, signal }), signal);
    try {
      signal.throwIfAborted();
      if (connection.client.pooling) {
        throw new SoharaError(
          `${connection.place} is a pooler. To capture changes, give the \`url\` of the server itself`,
        );
      }
      await connection.query(SETTINGS);
      return connection;
    } catch (error) {
      await connection[Symbol.asyncDispose]();
      throw error;
    }
  }

  /** `name` shows in `pg_stat_replication`. */
  static replicating(url: string, signal: AbortSignal, name: string): Promise<CaptureConnection> {
    return this.open(url, signal, { startup: { replication: "database", application_name: name }, fetchTypes: false });
  }

  get place(): string {
    return this.client.place;
  }

  async query<Row>(sql: string): Promise<Row[]> {
    return await this.explained(this.client.sql.unsafe(sql, [], { simple: true })) as unknown as Row[];
  }

  /** Runs a statement whose result is a `COPY` from the server, or in both directions. */
  async copy(sql: string): Promise<{ frames: FrameQueue; stream: Duplex }> {
    const stream = await this.explained(this.client.sql.unsafe(sql, [], { simple: true }).readable()) as Duplex;
    const frames = new FrameQueue(stream, this.place), stop = () => frames.fail(this.signal.reason);
    this.signal.addEventListener("abort", stop);
    stream.on("close", () => this.signal.removeEventListener("abort", stop));
    return { frames, stream };
  }

  async explained<T>(work: PromiseLike<T>): Promise<T> {
    try {
      return await work;
    } catch (error) {
      throw explain(error, this.place);
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.signal.removeEventListener("abort", this.#close);
    return this.client.driver.close(0);
  }
}
