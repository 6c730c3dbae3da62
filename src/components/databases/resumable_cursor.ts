import { createHash, type Hash } from "node:crypto";
import type { Chunk, Database, Params } from "../../contracts/database.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { SoharaError } from "../../util/errors.ts";
import type { SourceRun } from "../../contracts/source.ts";
import { chunkOf, rowsOf } from "../../sql/rows.ts";

const COMMA = 0x2c;

const digestInput = new ByteWriter();

/** How far a result has been read. */
export interface Progress {
  count: number;
  /** Of the rows so far. */
  digest: string;
}

/**
 * Reads a result by cursor. After a lost connection, or in a resumed run, it runs the query again and skips the
 * rows that it has already given. Unless those are the same as before it fails, since rows would be lost or repeated.
 */
export class ResumableCursor {
  #count = 0;
  #hash?: Hash;
  #cursor?: AsyncGenerator<Chunk, void>;
  #given: Progress;

  /** The digest costs time, so it is kept only if the query `mayRestart`. */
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

  async *chunks(attempt: SourceRun["attempt"]): AsyncGenerator<Chunk> {
    try {
      for (let chunk; (chunk = await attempt((signal) => this.#next(signal)));) {
        this.#advance(chunk, chunk.size);
        this.#given = { count: this.#count, digest: this.#digest() };
        yield chunk;
      }
    } finally {
      await this.#cursor?.return();
    }
  }

  async #next(signal: AbortSignal): Promise<Chunk | void> {
    // Until this try succeeds there is no cursor to go on with, so one that fails or times out is followed by a new one.
    const isNew = !this.#cursor, cursor = this.#cursor ?? this.database.cursor(this.query, this.params, signal);
    this.#cursor = undefined;
    try {
      const chunk = isNew ? await this.#catchUp(cursor, signal) : (await cursor.next()).value;
      signal.throwIfAborted();
      this.#cursor = cursor;
      return chunk;
    } catch (error) {
      await cursor.return();
      throw error;
    }
  }

  /** Gives the first chunk that is new. */
  async #catchUp(cursor: AsyncGenerator<Chunk, void>, signal: AbortSignal): Promise<Chunk | void> {
    const { count, digest } = this.#given;
    this.#count = 0;
    this.#hash = this.mayRestart ? createHash("sha256") : undefined;
    for (let chunk; (chunk = (await cursor.next()).value);) {
      signal.throwIfAborted();
      if (count === 0) return chunk;
      const known = count - this.#count;
      this.#advance(chunk, Math.min(known, chunk.size));
      if (this.#count < count) continue;
      if (this.#digest() === digest) return chunkOf({ ...chunk, rows: rowsOf(chunk).rows.slice(known) });
      break;
    }
    throw new SoharaError(
      `the query can't carry on after row ${count}, since it now gives other rows before that. Start it afresh; ` +
        "with an ORDER BY that puts new rows last, it can carry on next time",
    );
  }

  #advance({ cells }: Chunk, count: number): void {
    this.#count += count;
    if (!this.#hash) return;
    // The digest must not depend on where the chunks are cut.
    digestInput.at = 0;
    for (let row = 0; row < count; row++) {
      for (let i = 0; i < cells.length; i++) {
        cells[i].writeJson(row, digestInput, false);
        digestInput.byte(COMMA);
      }
    }
    this.#hash.update(digestInput.written());
  }

  #digest(): string {
    return this.#hash?.copy().digest("base64") ?? "";
  }
}
