import { constants, zstdCompressSync, zstdDecompressSync } from "node:zlib";
import type { LogBounds, LogPage, Store } from "../contracts/store.ts";
import { StoredRecords } from "../stored/records.ts";
import { joinBytes } from "../store/frames.ts";
import type { ServedKeys } from "./keys.ts";

/** The first byte of an entry whose rest is an event as one zstd frame. No form of event has this number. */
const COMPRESSED = 0x80;
/** From this size on, compressing an event costs less than storing the bytes that it saves. */
const COMPRESS_FROM = 8000;
const FASTEST_LEVEL = { params: { [constants.ZSTD_c_compressionLevel]: 1 } };
const PAGE_BYTES = 4 * 2 ** 20, MOST_CACHED_BYTES = 32 * 2 ** 20;

/** What is stored for an event. */
export function entryOf(event: Uint8Array): Uint8Array {
  return event.length < COMPRESS_FROM
    ? event
    : joinBytes([Uint8Array.of(COMPRESSED), zstdCompressSync(event, FASTEST_LEVEL)]);
}

function eventIn(entry: Uint8Array): Uint8Array {
  if (entry[0] !== COMPRESSED) return entry;
  const { buffer, byteOffset, length } = zstdDecompressSync(entry.subarray(1));
  return new Uint8Array(buffer, byteOffset, length);
}

/** Reads the events that a flow's triggers submitted. A consumer that keeps up is served from a cache in memory. */
export class EventLog {
  /** Settles when the last event that was submitted has been stored or refused. */
  lastAppend?: Promise<unknown>;
  /** The latest events that this process stored, without a gap, and the offset of the first. */
  #events: Uint8Array[] = [];
  #start = 0;
  #bytes = 0;

  constructor(readonly store: Store, readonly keys: ServedKeys) {}

  /**
   * The log's bounds, with the start moved back by the records that are not yet processed: those of the largest step
   * backlog, and those that wait at these triggers for their `order_by` key.
   */
  async backlogBounds(triggers: ReadonlySet<string>): Promise<LogBounds> {
    const { store, keys } = this, records = new StoredRecords(store, keys.flow);
    const [longest, parked] = await Promise.all([records.longestBacklog(), records.sizes("parked")]);
    const queued = triggers.values().reduce((sum, trigger) => sum + (parked.get(trigger) ?? 0), longest);
    const { start, end } = await store.bounds(keys.events);
    return { start: start - queued, end };
  }

  /** Call it once the events have been stored from `offset` on. */
  cache(offset: number, events: readonly Uint8Array[]): void {
    if (offset !== this.#start + this.#events.length || this.#bytes > MOST_CACHED_BYTES) {
      [this.#events, this.#start, this.#bytes] = [[], offset, 0];
    }
    for (const event of events) {
      this.#events.push(event);
      this.#bytes += event.length;
    }
  }

  forget(before: number): void {
    const consumed = this.#events.splice(0, before - this.#start);
    this.#start += consumed.length;
    for (const { length } of consumed) this.#bytes -= length;
  }

  /** A short page first waits for the events that are being stored, since one round for all costs less than two. */
  async read(from: number, limit: number): Promise<LogPage> {
    if (from + limit > this.#start + this.#events.length) await Promise.allSettled([this.lastAppend]);
    const at = from - this.#start, entries: Uint8Array[] = [];
    const page = this.#events[at]
      ? { offset: from, entries: this.#events.slice(at, at + limit) }
      : await this.store.read(this.keys.events, from, limit);
    for (let bytes = 0; entries.length < page.entries.length && bytes < PAGE_BYTES;) {
      entries.push(eventIn(page.entries[entries.length]));
      bytes += entries.at(-1)!.length;
    }
    return { offset: page.offset, entries };
  }
}
