import type { LogBounds, LogPage } from "../contracts/store.ts";
import type { Range, Reads, Row, Rows } from "./backend.ts";
import { Batcher } from "./batcher.ts";
import { readBounds, readLog } from "./logs.ts";

type Reader<T = unknown> = (rows: Rows) => Promise<T>;

/** Reads from a table that holds entries and logs alike. Those that come together share one turn at it. */
export class TableReads implements Reads {
  readonly #turns: Batcher<Reader, Promise<unknown>>;

  /** `withRows` runs a reader on rows that hold every commit resolved so far. */
  constructor(withRows: <T>(reader: Reader<T>) => Promise<T>) {
    this.#turns = new Batcher((readers) =>
      withRows(async (rows) => {
        const results = readers.map((reader) => reader(rows));
        await Promise.allSettled(results);
        return results;
      })
    );
  }

  get(ids: readonly string[]): Promise<(Uint8Array | undefined)[]> {
    return this.#read((rows) => rows.get(ids));
  }

  scan({ from, to, limit, reverse }: Range): Promise<Row[]> {
    return this.#read(async (rows) => {
      const found: Row[] = [];
      for await (const row of rows.scan(from, to, reverse)) if (found.push(row) >= limit) break;
      return found;
    });
  }

  bounds(logs: readonly string[]): Promise<LogBounds[]> {
    return this.#read((rows) => readBounds(rows, logs));
  }

  page(log: string, from: number, limit: number): Promise<LogPage> {
    return this.#read((rows) => readLog(rows, log, from, limit));
  }

  async #read<T>(reader: Reader<T>): Promise<T> {
    return await this.#turns.add(reader) as T;
  }
}
