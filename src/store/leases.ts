import { fromBytes, toBytes } from "../data/codec.ts";
import {
  ConflictError,
  type Entry,
  type Key,
  type Lease,
  LeaseLostError,
  pagesOf,
  type Store,
} from "../contracts/store.ts";
import type { Backend, Session } from "./backend.ts";
import { INTERNAL } from "./keys.ts";

// A lease is an entry that names its holder's session. It is free once that session has ended. Its token is the
// entry's version, so fencing is an ordinary check and does not rest on any clock.

interface Holder {
  /** The id of its session. */
  presence: string;
  note: string;
}

export function leaseKey(name: Key): Key {
  return [INTERNAL, "lease", ...name];
}

export class Leases {
  readonly #store: Store;
  readonly #backend: Backend;
  readonly #held = new Set<Lease>();
  readonly #attempts = new Set<Promise<unknown>>();

  constructor(store: Store, backend: Backend) {
    this.#store = store;
    this.#backend = backend;
  }

  acquire(name: Key, note: string): Promise<Lease | undefined> {
    const attempt = this.#acquire(name, note).finally(() => this.#attempts.delete(attempt));
    this.#attempts.add(attempt);
    return attempt;
  }

  async #acquire(name: Key, note: string): Promise<Lease | undefined> {
    const key = leaseKey(name);
    const last = await this.#store.get(key);
    if (last && await this.#liveHolder(last)) return undefined;
    const session = await this.#backend.openSession();
    try {
      const { version } = await this.#store.commit({
        checks: [{ key, version: last?.version ?? null }],
        writes: [{ key, value: toBytes({ presence: session.id, note } satisfies Holder) }],
      });
      return this.#hold(name, version, session);
    } catch (error) {
      await session.end();
      if (error instanceof ConflictError) return this.#acquire(name, note);
      throw error;
    }
  }

  async holders(prefix: Key): Promise<{ name: Key; note: string }[]> {
    const exact = await this.#store.get(leaseKey(prefix));
    const entries = [exact ? [exact] : [], ...await Array.fromAsync(pagesOf(this.#store, leaseKey(prefix)))].flat();
    const holders = await Promise.all(entries.map((entry) => this.#liveHolder(entry)));
    await Promise.all(entries.filter((_, i) => !holders[i]).map(({ key, version }) => this.#remove(key, version)));
    const nameAt = leaseKey([]).length;
    return holders.flatMap((holder, i) => holder ? [{ name: entries[i].key.slice(nameAt), note: holder.note }] : []);
  }

  async releaseAll(): Promise<void> {
    while (this.#attempts.size + this.#held.size > 0) {
      await Promise.allSettled([...this.#attempts, ...[...this.#held].map((lease) => lease.release())]);
    }
  }

  async #liveHolder(entry: Entry): Promise<Holder | undefined> {
    const holder = fromBytes<Holder>(entry.value);
    return await this.#backend.isSessionAlive(holder.presence) ? holder : undefined;
  }

  #hold(name: Key, token: number, session: Session): Lease {
    const lost = new AbortController();
    let released: Promise<void> | undefined;
    const release = async () => {
      await this.#remove(leaseKey(name), token);
      await session.end();
      this.#held.delete(lease);
    };
    const lease: Lease = {
      name,
      token,
      lost: lost.signal,
      release() {
        released ??= release();
        lost.abort(new LeaseLostError(name));
        return released;
      },
    };
    this.#held.add(lease);
    if (session.expired?.aborted) lease.release();
    session.expired?.addEventListener("abort", lease.release);
    return lease;
  }

  /** It may fail: an entry that stays behind names a session that has ended. */
  async #remove(key: Key, version: number): Promise<void> {
    await this.#store.commit({ checks: [{ key, version }], writes: [{ key, value: null }] }).catch(() => {});
  }
}
