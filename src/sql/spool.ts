// An open cursor holds locks on its tables, and behind a pooler a session. If a later step of its flow needs one of these,
// each waits for the other. So a step that is kept waiting has the idle cursors read to their ends, into temporary files.

import type { Chunk, ResultColumn } from "../contracts/database.ts";
import { decodeValue, encodeValue } from "../data/codec.ts";
import type { Value } from "../data/value.ts";
import { messageOf, SoharaError } from "../util/errors.ts";
import { openTemporaryFile, readAt, writeAll } from "../util/file_bytes.ts";
import { chunkOf, rowsOf } from "./rows.ts";

/** A statement that has had no answer for so long may be waiting for a cursor's session. */
const STALL = 2000;

/** The cursors whose readers are busy with a chunk. */
const idle = new Set<Spool>();

/** `place` names the server and the database. `release` gives up what is still held once all has been spooled. */
export async function* spoolable(
  place: string,
  chunks: AsyncGenerator<Chunk, void>,
  release?: () => void,
): AsyncGenerator<Chunk, void> {
  const spool = new Spool(place, chunks, release);
  try {
    for await (const chunk of chunks) {
      idle.add(spool);
      yield chunk;
      idle.delete(spool);
      if (spool.filled) return yield* spool.read();
    }
  } finally {
    idle.delete(spool);
    await spool.close();
  }
}

/** Spools the cursors whose `place` starts with this, and tells whether there were any. */
export async function spoolCursors(place: string): Promise<boolean> {
  const spools = [...idle].filter((spool) => spool.place.startsWith(place) && !spool.isFull);
  await Promise.all(spools.map((spool) => spool.fill()));
  return spools.length > 0;
}

/** Waits for something that needs a session at this place. */
export function spoolingIfStalled<T>(place: string, work: Promise<T>): Promise<T> {
  const timer = setInterval(() => spoolCursors(place), STALL);
  return work.finally(() => clearInterval(timer));
}

class Spool {
  /** It is set once filling has begun, and never rejects. */
  filled?: Promise<void>;
  isFull = false;
  #file?: Deno.FsFile;
  #columns: readonly ResultColumn[] = [];
  readonly #sizes: number[] = [];
  /** The reader gets it behind the rows that came before it. */
  #error?: unknown;
  #isClosed = false;

  constructor(readonly place: string, readonly chunks: AsyncGenerator<Chunk, void>, readonly release?: () => void) {}

  fill(): Promise<void> {
    return this.filled ??= this.#fill().catch((error) => void (this.#error = error)).finally(() => this.isFull = true);
  }

  async *read(): AsyncGenerator<Chunk, void> {
    await this.filled;
    let offset = 0;
    for (const size of this.#sizes) {
      const rows = decodeValue(readAt(this.#file!, offset, new Uint8Array(size))) as Value[][];
      offset += size;
      yield chunkOf({ columns: this.#columns, rows });
    }
    if (this.#error) throw this.#error;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.filled;
    this.#file?.close();
  }

  async #fill(): Promise<void> {
    for await (const chunk of this.chunks) {
      if (this.#isClosed) return;
      this.#columns = chunk.columns;
      this.#append(encodeValue(rowsOf(chunk).rows));
    }
    this.release?.();
  }

  #append(bytes: Uint8Array): void {
    try {
      writeAll(this.#file ??= openTemporaryFile(), bytes);
    } catch (cause) {
      const problem = `cannot keep the rest of the query's result on disk: ${messageOf(cause)}`;
      throw new SoharaError(`${problem}. Make room in the temporary folder, or name another in TMPDIR`, { cause });
    }
    this.#sizes.push(bytes.length);
  }
}
