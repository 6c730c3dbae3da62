import { fromBytes, toBytes } from "../data/codec.ts";
import type { LogBounds, LogPage } from "../contracts/store.ts";
import type { Rows, RowWrites } from "./backend.ts";
import { framedSize, packFrames, unpackFrames } from "./frames.ts";
import { sortable, Space } from "./keys.ts";

// A log is one row for its bounds, and segments of packed entries. A segment's id ends in the offset after its last
// entry, so a scan from any offset starts at the segment that holds it.

/** Fits one Deno KV value. */
const SEGMENT_BYTES = 50_000;
/** A page ends with the segment that takes it to this size. */
export const PAGE_BYTES = 4 * 2 ** 20;

export function boundsId(log: string): string {
  return Space.bounds + log;
}

export function toBounds(row: Uint8Array | undefined): LogBounds {
  return row ? fromBytes(row) : { start: 0, end: 0 };
}

export async function readBounds(rows: Rows, logs: readonly string[]): Promise<LogBounds[]> {
  return (await rows.get(logs.map(boundsId))).map(toBounds);
}

export async function readLog(rows: Rows, log: string, from: number, limit: number): Promise<LogPage> {
  const [{ start, end }] = await readBounds(rows, [log]);
  const offset = Math.max(from, start);
  const count = Math.min(limit, end - offset);
  const entries: Uint8Array[] = [];
  if (count < 1) return { offset, entries };
  let size = 0;
  for await (const [id, segment] of rows.scan(segmentId(log, offset + 1), segmentId(log, end + 1))) {
    takeEntries(segment, parseInt(id.slice(id.lastIndexOf("@") + 1), 16), { offset, entries }, count);
    size += segment.length;
    if (entries.length >= count || size >= PAGE_BYTES) break;
  }
  return { offset, entries };
}

/** Adds to the page those entries of a segment that belong on it. `end` is the offset after the segment's last. */
export function takeEntries(segment: Uint8Array, end: number, { offset, entries }: LogPage, limit: number): void {
  const packed = unpackFrames(segment), first = end - packed.length;
  for (let i = Math.max(offset - first, 0); i < packed.length && entries.length < limit; i++) entries.push(packed[i]);
}

/** Packs the entries from `first` on. Each segment comes with the index after its last entry. */
export function* segmentsOf(entries: readonly Uint8Array[], first = 0): Generator<[end: number, segment: Uint8Array]> {
  while (first < entries.length) {
    let next = first + 1;
    let size = framedSize(entries[first]);
    while (next < entries.length && (size += framedSize(entries[next])) <= SEGMENT_BYTES) next++;
    yield [next, packFrames(entries.slice(first, next))];
    first = next;
  }
}

/** What one group of commits does to one log. */
export class LogEdit {
  readonly #log: string;
  readonly #stored: LogBounds;
  readonly #appended: Uint8Array[] = [];
  #start: number;

  constructor(log: string, stored: LogBounds) {
    this.#log = log;
    this.#stored = stored;
    this.#start = stored.start;
  }

  get #end(): number {
    return this.#stored.end + this.#appended.length;
  }

  /** Gives the offset of the first entry. */
  append(entries: readonly Uint8Array[]): number {
    const offset = this.#end;
    for (const entry of entries) this.#appended.push(entry);
    return offset;
  }

  trim(before: number): void {
    this.#start = Math.max(this.#start, Math.min(before, this.#end));
  }

  async addWrites(rows: Rows, writes: RowWrites): Promise<void> {
    if (this.#start > this.#stored.start) {
      const spent = rows.scan(segmentId(this.#log, this.#stored.start + 1), segmentId(this.#log, this.#start + 1));
      for await (const [id] of spent) writes.set(id, null);
    } else if (this.#appended.length === 0) return;
    for (const [end, segment] of segmentsOf(this.#appended, Math.max(this.#start - this.#stored.end, 0))) {
      writes.set(segmentId(this.#log, this.#stored.end + end), segment);
    }
    writes.set(boundsId(this.#log), toBytes({ start: this.#start, end: this.#end }));
  }
}

function segmentId(log: string, end: number): string {
  return `${Space.segment}${log}@${sortable(end)}`;
}
