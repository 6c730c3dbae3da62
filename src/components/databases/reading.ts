import { createHash, type Hash } from "node:crypto";
import { SoharaError } from "../../core/errors.ts";
import { toJson } from "../../core/json_write.ts";
import type { SourceRun } from "../../core/source.ts";
import type { Database, Params } from "../../sql/database.ts";
import type { Rows } from "../../sql/rows.ts";

/** How far a result has been read. */
export interface Progress {
  count: number;
  /** Of the rows so far. */
  digest: string;
}

/**
 * Reads a result by cursor. After a lost connection, or in a resumed run, it runs the query again and passes over the
 * rows that it has given. Unless those are the same as before it fails, since rows would be lost or repeated.
 */
export class Reading {
  #count = 0;
  #hash?: Hash;
  #cursor?: AsyncGenerator<Rows, void>;
  #given: Progress;

  /** Only if it `mayRestart` does it keep the digest, which costs time. */
  constructor(
    readonly database: Database,
    readonly query: string,
    readonly params: Params,
    readonly mayRestart: boolean,
    from: Progress = { count: 0, digest: "" },
  ) {
    this.#given = from;
  }

  get progress(): Progress {
    return this.#given;
  }

  async *parts(attempt: SourceRun["attempt"]): AsyncGenerator<Rows> {
    try {
      for (let part; (part = await attempt((signal) => this.#next(signal)));) {
        this.#pass(part.rows);
        this.#given = { count: this.#count, digest: this.#digest() };
        yield part;
      }
    } finally {
      await this.#cursor?.return();
    }
  }

  async #next(signal: AbortSignal): Promise<Rows | void> {
    // Until this try succeeds there is no cursor to go on with, so one that fails or times out is followed by a new one.
    const isNew = !this.#cursor, cursor = this.#cursor ?? this.database.cursor(this.query, this.params, signal);
    this.#cursor = undefined;
    try {
      const part = isNew ? await this.#catchUp(cursor, signal) : (await cursor.next()).value;
      signal.throwIfAborted();
      this.#cursor = cursor;
      return part;
    } catch (error) {
      await cursor.return();
      throw error;
    }
  }

  /** Gives the first part that is new. */
  async #catchUp(cursor: AsyncGenerator<Rows, void>, signal: AbortSignal): Promise<Rows | void> {
    const { count, digest } = this.#given;
    this.#count = 0;
    this.#hash = this.mayRestart ? createHash("sha256") : undefined;
    for (let part; (part = (await cursor.next()).value);) {
      signal.throwIfAborted();
      if (count === 0) return part;
      const known = count - this.#count;
      this.#pass(part.rows.slice(0, known));
      if (this.#count < count) continue;
      if (this.#digest() === digest) return { ...part, rows: part.rows.slice(known) };
      break;
    }
    throw new SoharaError(
      `the query can't carry on after row ${count}, since it now gives other rows before that. Start it afresh; ` +
        "with an ORDER BY that puts new rows last, it can carry on next time",
    );
  }

  #pass(rows: Rows["rows"]): void {
    this.#count += rows.length;
    // The digest must not depend on where the parts are cut.
    if (rows.length > 0) this.#hash?.update(`${toJson(rows).slice(1, -1)},`);
  }

  #digest(): string {
    return this.#hash?.copy().digest("base64") ?? "";
  }
}
