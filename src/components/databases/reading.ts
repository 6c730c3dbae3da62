import { createHash, type Hash } from "node:crypto";
import { ByteWriter } from "../../bytes/bytes.ts";
import { SoharaError } from "../../util/errors.ts";
import type { SourceRun } from "../../contracts/source.ts";
import type { Database, Params } from "../../sql/database.ts";
import { type Part, partOf, rowsOf } from "../../sql/rows.ts";

const COMMA = 0x2c;

const spelling = new ByteWriter();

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
  #cursor?: AsyncGenerator<Part, void>;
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

  async *parts(attempt: SourceRun["attempt"]): AsyncGenerator<Part> {
    try {
      for (let part; (part = await attempt((signal) => this.#next(signal)));) {
        this.#pass(part, part.size);
        this.#given = { count: this.#count, digest: this.#digest() };
        yield part;
      }
    } finally {
      await this.#cursor?.return();
    }
  }

  async #next(signal: AbortSignal): Promise<Part | void> {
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
  async #catchUp(cursor: AsyncGenerator<Part, void>, signal: AbortSignal): Promise<Part | void> {
    const { count, digest } = this.#given;
    this.#count = 0;
    this.#hash = this.mayRestart ? createHash("sha256") : undefined;
    for (let part; (part = (await cursor.next()).value);) {
      signal.throwIfAborted();
      if (count === 0) return part;
      const known = count - this.#count;
      this.#pass(part, Math.min(known, part.size));
      if (this.#count < count) continue;
      if (this.#digest() === digest) return partOf({ ...part, rows: rowsOf(part).rows.slice(known) });
      break;
    }
    throw new SoharaError(
      `the query can't carry on after row ${count}, since it now gives other rows before that. Start it afresh; ` +
        "with an ORDER BY that puts new rows last, it can carry on next time",
    );
  }

  #pass({ cells }: Part, count: number): void {
    this.#count += count;
    if (!this.#hash) return;
    // The digest must not depend on where the parts are cut.
    spelling.at = 0;
    for (let row = 0; row < count; row++) {
      for (let i = 0; i < cells.length; i++) {
        cells[i].writeJson(row, spelling, false);
        spelling.byte(COMMA);
      }
    }
    this.#hash.update(spelling.written());
  }

  #digest(): string {
    return this.#hash?.copy().digest("base64") ?? "";
  }
}
