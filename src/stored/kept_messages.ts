import { fromBytes, toBytes } from "../data/codec.ts";
import { SoharaError } from "../util/errors.ts";
import { type Entry, type Key, pagesOf, type Store } from "../contracts/store.ts";
import type { Value } from "../data/value.ts";
import { QueuedRequests } from "./queued_requests.ts";
import { StoredRecords } from "./records.ts";
import { pack, unpack } from "./stored_form.ts";

/** The stored form of one message. Times are milliseconds since the epoch. */
interface Kept {
  /** See `pack`. */
  message: string;
  sentAt: number;
  until: number;
}

/** The messages for one key share an entry, which is rewritten for each. */
const MOST_PER_KEY = 100;

/**
 * Messages, such as signals, that came before any record was parked with their key. Each goes once, oldest first, to
 * the records that are parked with that key before it expires.
 *
 * A sender keeps its message and then looks for records. An owner parks its records and then looks for messages. So at
 * least one of them finds the other, and the commit that posts a message also removes it, in case both do.
 */
export class KeptMessages {
  readonly #storedRecords: StoredRecords;
  readonly #queue: QueuedRequests;
  /** Then the key that the records are parked with. */
  readonly #prefix: Key;

  constructor(readonly store: Store, flow: string) {
    this.#storedRecords = new StoredRecords(store, flow);
    this.#queue = QueuedRequests.of(store, flow);
    this.#prefix = [...this.#storedRecords.keys.requests, "kept"];
  }

  /** A message that equals a kept one is a repeat, and only prolongs it. Call `deliver` next. */
  async keep(key: string, value: Value, now: number, until: number): Promise<void> {
    const message = pack(value)!;
    await this.#queue.post(now, async () => {
      const kept = await this.#read(key), repeated = kept.find((each) => each.message === message);
      if (repeated) repeated.until = until;
      else if (kept.push({ message, sentAt: now, until }) > MOST_PER_KEY) {
        throw new SoharaError(`${MOST_PER_KEY} signals with this name and key are kept already, and no more can be`);
      }
      return { writes: [this.#write(key, kept)] };
    });
  }

  /** Posts the messages for these keys whose records are now parked, drops the expired ones, and gives the offsets. */
  async deliver(keys: readonly string[], now: number): Promise<number[]> {
    if (keys.length === 0 || (await this.store.list(this.#prefix, { limit: 1 })).length === 0) return [];
    const entries = await this.store.getMany(keys.map((key) => [...this.#prefix, key]));
    return await this.#deliverAmong(entries.filter((entry) => entry !== undefined), now);
  }

  /** Like `deliver`, for every key. It covers records that another process parked, or this one before a crash. */
  async deliverAll(now: number): Promise<void> {
    for await (const page of pagesOf(this.store, this.#prefix)) await this.#deliverAmong(page, now);
  }

  async #deliverAmong(entries: Entry[], now: number): Promise<number[]> {
    const offsets: number[] = [];
    for (const entry of entries) {
      const key = entry.key.at(-1) as string, [{ sentAt, until }] = fromBytes<Kept[]>(entry.value);
      if (until >= now && (await this.#storedRecords.idsByKey(key).next()).done) continue;
      // It is posted as of the time that it was sent, so that it comes before the timeout of its records.
      offsets.push(
        ...await this.#queue.post(sentAt, async (queuedFor) => {
          const ids = (await Array.fromAsync(this.#storedRecords.idsByKey(key))).flat();
          const free = await this.#storedRecords.find("parked", ids.filter((id) => queuedFor(id).length === 0));
          const eligible = ({ until }: Kept) => free.filter(({ storedAt }) => storedAt <= until).map(({ id }) => id);
          const kept = await this.#read(key), next = kept.find((each) => eligible(each).length > 0);
          const rest = kept.filter((each) => each !== next && each.until >= now);
          return {
            request: next && { action: "deliver", ids: eligible(next), message: unpack(next.message)! },
            writes: rest.length < kept.length ? [this.#write(key, rest)] : [],
          };
        }),
      );
    }
    return offsets;
  }

  async #read(key: string): Promise<Kept[]> {
    const entry = await this.store.get([...this.#prefix, key]);
    return entry ? fromBytes(entry.value) : [];
  }

  #write(key: string, kept: Kept[]): { key: Key; value: Uint8Array | null } {
    return { key: [...this.#prefix, key], value: kept.length > 0 ? toBytes(kept) : null };
  }
}
