import type { LogBounds, LogPage } from "../../contracts/store.ts";
import type { Range, Reads, Row } from "../backend.ts";
import { PAGE_BYTES, takeEntries } from "../logs.ts";
import { plainBytes } from "./buffers.ts";
import type { RedisConnection } from "./connection.ts";
import type { Argument, Keyspace } from "./keyspace.ts";
import { BOUNDS, GET, PAGE, SCAN } from "./scripts.ts";

/** Each read asks the server, and nothing is kept. */
export class RedisReads implements Reads {
  constructor(readonly connection: RedisConnection, readonly keyspace: Keyspace) {}

  async get(ids: readonly string[]): Promise<(Uint8Array | undefined)[]> {
    const rows = await this.#run<(Buffer | null)[]>(GET, [], ids as string[]);
    return rows.map((row) => row ? plainBytes(row) : undefined);
  }

  async scan({ from, to, limit, reverse }: Range): Promise<Row[]> {
    const ends = reverse ? [`(${to}`, `[${from}`] : [`[${from}`, `(${to}`];
    const [ids, rows] = await this.#run<Buffer[][]>(SCAN, [], [...ends, countOf(limit), reverse ? "reverse" : ""]);
    return ids.map((id, i) => [id.toString(), plainBytes(rows[i])]);
  }

  async bounds(logs: readonly string[]): Promise<LogBounds[]> {
    return (await this.#run<number[][]>(BOUNDS, [], logs as string[])).map(([start, end]) => ({ start, end }));
  }

  async page(log: string, from: number, limit: number): Promise<LogPage> {
    const keys = [this.keyspace.layout.logKeys + log];
    const [offset, segments] = await this.#run<[number, [end: number, segment: Buffer][]]>(PAGE, keys, [
      log,
      from,
      countOf(limit),
      PAGE_BYTES,
    ]);
    const page = { offset, entries: [] };
    for (const [end, segment] of segments) takeEntries(plainBytes(segment), end, page, limit);
    return page;
  }

  #run<T>(script: string, keys: string[], args: Argument[]): Promise<T> {
    return this.connection.use((client) => this.keyspace.run<T>(client, script, keys, args));
  }
}

/** A limit may be infinite or have a fraction, which Redis would not take. */
function countOf(limit: number): number {
  return Math.min(Math.ceil(limit), 2 ** 31 - 1);
}
