import type { Access, Chunk, Database, Params, Rows } from "../../contracts/database.ts";
import { decodeValue, encodeValue } from "../../data/codec.ts";
import type { Value } from "../../data/value.ts";
import { DatabaseError } from "../errors.ts";
import { chunkOf } from "../rows.ts";
import type { Command, Reply, ThreadSettings } from "./thread_connection.ts";

// The thread runs this same module, which works from source and from any chunk of a bundle alike.
const NAME = "sohara-sqlite";

/** How many queries that were given up may still be running before no more are started. */
const MAX_ABANDONED = 2;

/**
 * An SQLite connection on a thread of its own, so that a slow query holds up nothing else. SQLite can't be interrupted
 * from here: a query whose signal aborts runs on to its end, and later ones get a new connection.
 */
export class ThreadedDatabase implements Database {
  #thread?: SqliteThread;
  readonly #abandoned = new Set<SqliteThread>();
  #cursorCount = 0;
  /** It spares most calls of `rollBack` the trip to the thread. */
  #mayBeInTransaction = false;

  /** If it `isSandboxed`, its statements reach no other file. */
  constructor(readonly path: string, readonly access: Access, readonly isSandboxed = false) {}

  async query(sql: string, params: Params = [], signal?: AbortSignal): Promise<Rows> {
    this.#mayBeInTransaction ||= /begin|savepoint/i.test(sql);
    return (await this.#ask(this.#current(), { is: "query", sql, params: encodeValue(params) }, signal))!;
  }

  async *cursor(sql: string, params: Params, signal?: AbortSignal): AsyncGenerator<Chunk, void> {
    const thread = this.#current(), cursor = this.#cursorCount++;
    const next: Command = { is: "next", cursor, sql, params: encodeValue(params) };
    try {
      for (let chunk; (chunk = await this.#ask(thread, next, signal));) yield chunkOf(chunk);
    } finally {
      thread.ask({ is: "drop", cursor }).catch(() => {});
    }
  }

  async rollBack(): Promise<boolean> {
    const mayBeOpen = this.#mayBeInTransaction && this.#thread !== undefined;
    this.#mayBeInTransaction = false;
    return mayBeOpen && await this.query("ROLLBACK").then(() => true, (error) => {
      if (!/no transaction is active/.test(error.message)) throw error;
      return false;
    });
  }

  async close(): Promise<void> {
    const thread = this.#thread;
    this.#thread = undefined;
    if (thread && !thread.isBusy) await thread.close();
    for (const each of [thread, ...this.#abandoned]) each?.terminate();
  }

  #current(): SqliteThread {
    if (!this.#thread && this.#abandoned.size > MAX_ABANDONED) {
      throw new DatabaseError("queries that ran out of time are still running, and SQLite can't stop them", "timeout");
    }
    const { path, access, isSandboxed } = this;
    return this.#thread ??= new SqliteThread({ path, access, isSandboxed });
  }

  async #ask(thread: SqliteThread, command: Command, signal?: AbortSignal): Promise<Rows | undefined> {
    signal?.throwIfAborted();
    const { promise: aborted, reject } = Promise.withResolvers<never>();
    const abandon = () => {
      reject(signal!.reason);
      if (thread !== this.#thread) return;
      this.#thread = undefined;
      this.#abandoned.add(thread);
      thread.close().catch(() => {}).then(() => this.#abandoned.delete(thread));
    };
    signal?.addEventListener("abort", abandon);
    try {
      return await Promise.race([thread.ask(command), aborted]);
    } finally {
      signal?.removeEventListener("abort", abandon);
    }
  }
}

/** It answers commands in their order. */
class SqliteThread {
  readonly #worker = new Worker(import.meta.url, { type: "module", name: NAME });
  readonly #asked: (PromiseWithResolvers<Reply> & { command: Command })[] = [];
  #ending?: Error;

  constructor(opening: ThreadSettings) {
    this.#worker.onmessage = ({ data }) => this.#asked.shift()?.resolve(data);
    this.#worker.onerror = (event) => {
      event.preventDefault();
      this.terminate(new Error(`the database's thread failed: ${event.message}`));
    };
    this.#worker.postMessage(opening);
  }

  /** Whether it has work that may take any time. */
  get isBusy(): boolean {
    return this.#asked.some(({ command }) => command.is !== "drop");
  }

  async ask(command: Command): Promise<Rows | undefined> {
    if (this.#ending) throw this.#ending;
    const asked = { ...Promise.withResolvers<Reply>(), command };
    this.#asked.push(asked);
    this.#worker.postMessage(command);
    const { result, failure } = await asked.promise;
    if (failure) throw new DatabaseError(failure.message, failure.category);
    return result && { columns: result.columns, rows: decodeValue(result.rows) as Value[][] };
  }

  async close(): Promise<void> {
    await this.ask({ is: "close" });
    this.terminate();
  }

  terminate(reason: Error = new DatabaseError("the connection was closed", "conflict")): void {
    this.#ending ??= reason;
    this.#worker.terminate();
    for (const { reject } of this.#asked.splice(0)) reject(reason);
  }
}

if (self.name === NAME) {
  const port = self as unknown as MessagePort;
  port.onmessage = ({ data: opening }: MessageEvent<ThreadSettings>) => {
    const closing = new AbortController();
    let ready = import("./thread_connection.ts").then(({ ThreadConnection }) =>
      new ThreadConnection(opening, closing.signal)
    );
    port.onmessage = ({ data }: MessageEvent<Command>) => {
      if (data.is === "close") closing.abort(new DatabaseError("the connection was closed", "conflict"));
      ready = ready.then(async (side) => (port.postMessage(await side.handle(data)), side));
    };
  };
}
