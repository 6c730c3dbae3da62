import type { FieldPacket, ResultSetHeader } from "mysql2";
import type { ResultColumn, Rows } from "../../contracts/database.ts";
import type { Value } from "../../data/value.ts";
import { CURSOR_ROWS, withDistinctNames } from "../rows.ts";
import { type Client, connect } from "./connect.ts";
import type { ServerAddress } from "./url.ts";
import { type Reader, readerOf } from "./values.ts";

/** A chunk ends early once its texts are this long, so that wide rows don't fill the memory. */
const CHUNK_LENGTH = 4 * 2 ** 20;

const IN_TRANSACTION = 1;

/** Without `values` it is sent as text. With them it is prepared, and stays so unless it `isOneOff`. */
export interface Request {
  sql: string;
  values?: unknown[];
  isOneOff?: boolean;
}

export interface Result extends Rows {
  /** What the server says of a statement that gives no rows. */
  header?: ResultSetHeader;
}

/** One connection, for one request at a time. It fails with the driver's errors. */
export class Connection {
  /** Why it can't be used any more. */
  #loss?: Error;
  #isLossKnown = false;
  /** The last request failed, and an error does not tell the server's status. */
  #isStatusStale = false;
  #onLoss?: () => void;
  #killing?: Promise<void>;

  constructor(readonly client: Client, readonly address: ServerAddress) {
    client.on("error", (error) => this.#lose(error));
    // With TLS, the driver watches only the socket underneath, which may never close.
    client.stream.on("end", () => this.#lose(new Error("the server closed it")));
  }

  /** One that is lost in a transaction stays until a request has failed, or the rest would commit on a new one. */
  get needsReplacing(): boolean {
    return this.#loss !== undefined && (this.#isLossKnown || !(this.client.serverStatus & IN_TRANSACTION));
  }

  /** As `Database.rollBack`. */
  async rollBack(): Promise<boolean> {
    if (this.needsReplacing) return false;
    try {
      if (this.#isStatusStale) await this.run({ sql: "DO 0" });
      if (!(this.client.serverStatus & IN_TRANSACTION)) return false;
      await this.run({ sql: "ROLLBACK AND NO CHAIN" });
    } catch (error) {
      // The end of the connection also ends a transaction that refuses this, as one of XA does.
      this.#lose(error as Error);
      this.#isLossKnown = true;
    }
    return true;
  }

  async run(request: Request, signal?: AbortSignal): Promise<Result> {
    const chunks = await Array.fromAsync(this.stream(request, signal));
    return chunks.length === 1 ? chunks[0] : { ...chunks[0], rows: chunks.flatMap(({ rows }) => rows) };
  }

  /**
   * Gives at least one chunk. The socket is paused while a full one waits, which holds the server back. Of a
   * procedure's results it gives the first.
   */
  async *stream({ sql, values, isOneOff }: Request, signal?: AbortSignal): AsyncGenerator<Result, void> {
    signal?.throwIfAborted();
    this.#isLossKnown = this.#loss !== undefined;
    if (this.#loss) throw this.#loss;
    const { client } = this, command = values ? client.execute(sql, values as never[]) : client.query(sql);
    let columns: ResultColumn[] = [], readers: Reader[] = [], header: ResultSetHeader | undefined, results = 0;
    let rows: Value[][] = [], length = 0, hasEnded = false, failure: unknown, wake = () => {};
    const isFull = () => rows.length >= CURSOR_ROWS || length >= CHUNK_LENGTH, cancel = () => this.#cancel();
    command.on("fields", (fields?: FieldPacket[]) => {
      if (++results > 1 || !fields) return;
      readers = fields.map(readerOf);
      columns = withDistinctNames(fields.map(({ name }, index) => ({ name, kinds: readers[index].kinds })));
    });
    command.on("result", (row: Value[] | ResultSetHeader) => {
      if (!Array.isArray(row)) header = row;
      else if (results === 1) {
        length += convert(row, readers);
        rows.push(row);
        if (isFull()) client.pause(), wake();
      }
    });
    command.on("error", (error) => (failure = error, wake()));
    command.on("end", () => (hasEnded = true, wake()));
    this.#onLoss = () => (failure ??= hasEnded ? undefined : this.#loss, wake());
    signal?.addEventListener("abort", cancel);
    try {
      for (let isFirst = true, isLast = false; !isLast; isFirst = false) {
        while (!hasEnded && !failure && !isFull()) await new Promise<void>((resolve) => wake = resolve);
        if (failure) throw failure;
        const chunk = { columns, rows, header };
        [rows, length, isLast] = [[], 0, hasEnded];
        client.resume();
        if (isFirst || chunk.rows.length > 0) yield chunk;
      }
    } finally {
      signal?.removeEventListener("abort", cancel);
      if (!hasEnded && !failure) this.#cancel();
      this.#isLossKnown = this.#loss !== undefined && (!!failure || !hasEnded);
      this.#isStatusStale = !!failure;
      if (isOneOff && !this.#loss) client.unprepare(sql);
    }
  }

  async close(): Promise<void> {
    if (!this.#loss) {
      // A server logs a connection that ends without a goodbye. One that doesn't answer must not hold up a stop.
      const { promise, resolve } = Promise.withResolvers<unknown>(), timer = setTimeout(resolve, 1000);
      this.client.end(resolve);
      await promise;
      clearTimeout(timer);
      this.#lose(Object.assign(new Error("it was closed"), { fatal: true }));
    }
    await this.#killing;
  }

  /** The server notices a closed socket only when it next writes, so it is also told through another connection. */
  #cancel(): void {
    if (this.#loss) return;
    const { address, client: { threadId } } = this;
    this.#lose(Object.assign(new Error("the query was cancelled"), { errno: 1317, sqlState: "70100" }));
    this.#killing = connect(address).then(async (client) => {
      const other = new Connection(client, address);
      await other.run({ sql: `KILL ${threadId}` }).finally(() => other.close());
    }).catch(() => {});
  }

  #lose(error: Error): void {
    this.#loss ??= Object.assign(error, { fatal: true });
    this.client.destroy();
    this.client.stream.destroy();
    this.#onLoss?.();
  }
}

/** Turns the driver's cells into values, in place. It gives the length of their texts. */
function convert(row: Value[], readers: Reader[]): number {
  let length = 0;
  for (let i = 0; i < row.length; i++) {
    const cell = row[i], { read } = readers[i];
    if (cell === null) continue;
    if (typeof cell !== "number") length += (cell as string).length;
    if (read) row[i] = read(cell as never);
  }
  return length;
}
