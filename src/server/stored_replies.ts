import { ConflictError, type Key, type Store } from "../contracts/store.ts";
import type { Transaction } from "../contracts/transaction.ts";
import type { EventResult } from "../contracts/trigger.ts";
import { fromBytes, toBytes } from "../data/codec.ts";
import { type Clock, rest, systemClock } from "../util/clock.ts";
import { RETENTION } from "./idempotency_keys.ts";
import type { ServedKeys } from "./keys.ts";

const LARGEST_REPLY = 2 ** 20;
/** An ending must outlive the idempotency key that leads to it. */
const KEPT_FOR = RETENTION + 3_600_000;
const SHORTEST_POLL = 10, EXPIRED_AT_ONCE = 100;

interface Dated<T> {
  time: number;
  /** Absent for a reply that was too large. */
  value?: T;
}

/**
 * What the store knows of the answers to a flow's callers, by the offset of their events. It gives a repeated request
 * the first one's reply, on any node. It also decides the race between a caller's timeout and the rejection of its event.
 */
export class StoredReplies {
  constructor(readonly store: Store, readonly keys: ServedKeys, readonly clock: Clock) {}

  /** Keeps an event's ending, in the checkpoint that covers it. */
  end(transaction: Transaction, offset: number, ending: EventResult): void {
    const entry = this.#entryOf(ending.is === "replied" ? { ...ending, replies: ending.replies.slice(0, 1) } : ending);
    const isTooLarge = ending.is === "replied" && entry.length > LARGEST_REPLY;
    transaction.write([...this.keys.endings, offset], isTooLarge ? this.#entryOf(undefined) : entry);
  }

  /** Keeps how far an event has come whose records wait in the store, or forgets that. */
  setProgress(transaction: Transaction, offset: number, progress: object | undefined): void {
    transaction.write([...this.keys.unanswered, offset], progress ? this.#entryOf(progress) : null);
  }

  async progressOf<T>(offsets: readonly number[]): Promise<(T | undefined)[]> {
    const { store, keys: { unanswered } } = this;
    // Most flows have no such event, however many records they redeliver.
    if ((await store.list(unanswered, { limit: 1 })).length === 0) return [];
    const entries = await store.getMany(offsets.map((offset) => [...unanswered, offset]));
    return entries.map((entry) => entry && fromBytes<Dated<T>>(entry.value).value);
  }

  /**
   * Gives `undefined` if this is the first word on the event, and otherwise the earlier one. A consumer says that it
   * rejects the event, and the caller's node says `timeout`. So a caller is told 504 only of an event that is kept.
   */
  async settle(offset: number, ending: EventResult): Promise<EventResult | undefined> {
    const key = [...this.keys.endings, offset];
    try {
      await this.store.commit({ checks: [{ key, version: null }], writes: [{ key, value: this.#entryOf(ending) }] });
    } catch (error) {
      if (!(error instanceof ConflictError)) throw error;
      const earlier = await this.store.get(key);
      return (earlier && fromBytes<Dated<EventResult>>(earlier.value).value) ?? { is: "timeout" };
    }
  }

  /** Waits for the ending of an event that another request made. It gives `undefined` if that was not kept. */
  async waitFor(offset: number, milliseconds: number, signal: AbortSignal): Promise<EventResult | undefined> {
    const { store, keys, clock } = this, start = clock.now();
    do {
      const isProcessed = offset < (await store.bounds(keys.events)).start;
      const [ended, unanswered] = await store.getMany([[...keys.endings, offset], [...keys.unanswered, offset]]);
      const ending = ended && fromBytes<Dated<EventResult>>(ended.value).value;
      if (ended && ending?.is !== "timeout") return ending;
      if (isProcessed && !unanswered) return undefined;
      await rest(systemClock, Math.max(SHORTEST_POLL, Math.min((clock.now() - start) / 20, 1000)), signal);
    } while (clock.now() < start + milliseconds && !signal.aborted);
    return { is: "timeout" };
  }

  async expire(): Promise<void> {
    for (const prefix of [this.keys.endings, this.keys.unanswered]) while (await this.#expireSome(prefix));
  }

  /** Entries are written in about the order of their offsets, so a page of young ones ends the search. */
  async #expireSome(prefix: Key): Promise<boolean> {
    const entries = await this.store.list(prefix, { limit: EXPIRED_AT_ONCE }), before = this.clock.now() - KEPT_FOR;
    const old = entries.filter(({ value }) => fromBytes<Dated<unknown>>(value).time < before);
    if (old.length > 0) await this.store.commit({ writes: old.map(({ key }) => ({ key, value: null })) });
    return old.length > 0;
  }

  #entryOf(value: unknown): Uint8Array {
    return toBytes({ time: this.clock.now(), value } satisfies Dated<unknown>);
  }
}
