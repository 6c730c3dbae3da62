import { sleep, systemClock } from "../util/clock.ts";
import { fromBytes, toBytes } from "../data/codec.ts";
import { type Store, StoreUnavailableError } from "../contracts/store.ts";
import { packFrames, unpackFrames } from "./frames.ts";
import { INTERNAL } from "./keys.ts";

// All channels share one log. Each entry is a channel's name and some messages. Listeners follow it from its end,
// and publishers trim what listeners have had time to read.

const LOG = [INTERNAL, "broadcast"];
/** Holds a `TrimPoint`. */
const TRIM_POINT = [INTERNAL, "broadcast"];
const KEEP_FOR = 5000;
const RETRY_DELAY = 250;

/** Where the log ended at some time. */
interface TrimPoint {
  time: number;
  end: number;
}

interface Subscription {
  channel: string;
  from: number;
  listener(messages: Uint8Array[]): void;
}

/** Broadcast for a backend that has no server to pass messages on. */
export class LogBroadcast {
  readonly #store: Store;
  readonly #subscriptions = new Set<Subscription>();
  #following: AbortController | undefined;
  #nextTrim = 0;

  constructor(store: Store) {
    this.#store = store;
  }

  async publish(channel: string, messages: readonly Uint8Array[]): Promise<void> {
    const entries = [packFrames([toBytes(channel), ...messages])];
    const { offsets } = await this.#store.commit({ appends: [{ log: LOG, entries }] });
    // The messages are out, so a failure to trim is left to the next publisher.
    if (Date.now() >= this.#nextTrim) await this.#trim(offsets[0] + 1).catch(() => {});
  }

  async subscribe(channel: string, listener: Subscription["listener"], signal: AbortSignal): Promise<void> {
    const { end } = await this.#store.bounds(LOG);
    if (signal.aborted) return;
    const subscription = { channel, from: end, listener };
    this.#subscriptions.add(subscription);
    signal.addEventListener("abort", () => {
      this.#subscriptions.delete(subscription);
      if (this.#subscriptions.size === 0) this.close();
    });
    if (!this.#following) this.#follow(end, (this.#following = new AbortController()).signal);
  }

  close(): void {
    this.#following?.abort();
    this.#following = undefined;
  }

  async #follow(next: number, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      let page;
      try {
        await this.#store.wait(LOG, next, signal);
        page = await this.#store.read(LOG, next);
      } catch (error) {
        // A damaged store is reported by every other call.
        if (signal.aborted || !(error instanceof StoreUnavailableError)) return;
        await sleep(systemClock, RETRY_DELAY);
        continue;
      }
      next = page.offset;
      for (const entry of page.entries) if (!signal.aborted) this.#deliver(entry, next++);
    }
  }

  #deliver(entry: Uint8Array, offset: number): void {
    const [name, ...messages] = unpackFrames(entry);
    const channel = fromBytes<string>(name);
    for (const subscription of this.#subscriptions) {
      if (subscription.channel === channel && offset >= subscription.from) subscription.listener(messages);
    }
  }

  async #trim(end: number): Promise<void> {
    const time = Date.now();
    this.#nextTrim = time + KEEP_FOR;
    const stored = await this.#store.get(TRIM_POINT);
    const point = stored && fromBytes<TrimPoint>(stored.value);
    if (point && Math.abs(time - point.time) < KEEP_FOR) return;
    await this.#store.commit({
      writes: [{ key: TRIM_POINT, value: toBytes({ time, end } satisfies TrimPoint) }],
      trims: [{ log: LOG, before: point?.end ?? 0 }],
    });
  }
}
