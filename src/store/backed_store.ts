import {
  type Changeset,
  type Committed,
  ConflictError,
  type Entry,
  type Key,
  type Lease,
  LeaseLostError,
  type ListOptions,
  type LogBounds,
  type LogPage,
  type Store,
  StoreUnavailableError,
} from "../contracts/store.ts";
import type { Backend, Change, CommitResult, Reads } from "./backend.ts";
import { entryId, entryRow, rangeOf, toEntry } from "./entries.ts";
import { framedSize } from "./frames.ts";
import { checkWhole, encodeKey } from "./keys.ts";
import { leaseKey, Leases } from "./leases.ts";
import { LogBroadcast } from "./log_broadcast.ts";
import { ServerBroadcast } from "./server_broadcast.ts";
import { Batcher } from "./batcher.ts";
import { LogWaiters } from "./waiters.ts";

/** A group of this size is still one write to Deno KV or NATS. */
const GROUP_BYTES = 600_000;
/** Deno KV takes 1,000 rows in one write, however small they are. */
const LEAST_ROW_WEIGHT = GROUP_BYTES / 900;

/** The whole `Store` contract, on any backend. */
export class BackedStore implements Store {
  readonly #backend: Backend;
  readonly #commits: Batcher<Change, CommitResult>;
  readonly #reading = new Set<Promise<unknown>>();
  readonly #waiters: LogWaiters;
  readonly #leases: Leases;
  readonly #broadcast: LogBroadcast | ServerBroadcast;
  #closing: Promise<void> | undefined;
  #isClosed = false;

  constructor(backend: Backend) {
    this.#backend = backend;
    this.#commits = new Batcher((group) => backend.commit(group), GROUP_BYTES);
    this.#waiters = new LogWaiters(backend, (logs) => this.#read((reads) => reads.bounds(logs)));
    this.#broadcast = backend.pubSub ? new ServerBroadcast(backend.pubSub) : new LogBroadcast(this);
    this.#leases = new Leases(this, backend);
  }

  async get(key: Key): Promise<Entry | undefined> {
    return (await this.getMany([key]))[0];
  }

  getMany(keys: readonly Key[]): Promise<(Entry | undefined)[]> {
    return this.#read(async (reads) => {
      const ids = keys.map(entryId);
      return (await reads.get(ids)).map((row, i) => row && toEntry(ids[i], row));
    });
  }

  list(prefix: Key, options: ListOptions = {}): Promise<Entry[]> {
    return this.#read(async (reads) => {
      const range = rangeOf(prefix, options);
      return range ? (await reads.scan(range)).map(([id, row]) => toEntry(id, row)) : [];
    });
  }

  async commit(changes: Changeset): Promise<Committed> {
    this.#assertOpen();
    const { lease, checks = [] } = changes;
    lease?.lost.throwIfAborted();
    const change = encodeChange(changes);
    const result = await this.#commits.add(change, weightOf(change));
    if ("refusal" in result) throw result.refusal;
    if ("failedCheck" in result) {
      if (!lease) throw new ConflictError(checks[result.failedCheck].key);
      if (result.failedCheck > 0) throw new ConflictError(checks[result.failedCheck - 1].key);
      await lease.release();
      throw new LeaseLostError(lease.name);
    }
    change.appends.forEach(([log, entries], i) => this.#waiters.grew(log, result.offsets[i] + entries.length));
    return result;
  }

  read(log: Key, offset: number, limit = 1000): Promise<LogPage> {
    return this.#read((reads) => reads.page(encodeKey(log), offset, limit));
  }

  bounds(log: Key): Promise<LogBounds> {
    return this.#read(async (reads) => (await reads.bounds([encodeKey(log)]))[0]);
  }

  async wait(log: Key, offset: number, signal: AbortSignal): Promise<void> {
    this.#assertOpen();
    await this.#waiters.wait(encodeKey(log), offset, signal);
  }

  async acquire(name: Key, note = ""): Promise<Lease | undefined> {
    if (this.#closing) throw closedError();
    return await this.#leases.acquire(name, note);
  }

  holders(prefix: Key): Promise<{ name: Key; note: string }[]> {
    return this.#leases.holders(prefix);
  }

  async publish(channel: string, messages: readonly Uint8Array[]): Promise<void> {
    this.#assertOpen();
    await this.#broadcast.publish(channel, messages);
  }

  async subscribe(channel: string, listener: (messages: Uint8Array[]) => void, signal: AbortSignal): Promise<void> {
    this.#assertOpen();
    await this.#broadcast.subscribe(channel, listener, signal);
  }

  close(): Promise<void> {
    return this.#closing ??= this.#close();
  }

  async #close(): Promise<void> {
    await this.#leases.releaseAll();
    this.#isClosed = true;
    this.#waiters.failAll(closedError());
    await Promise.allSettled([this.#broadcast.close(), this.#commits.idle(), ...this.#reading]);
    await this.#backend.close();
  }

  async #read<T>(reader: (reads: Reads) => Promise<T>): Promise<T> {
    this.#assertOpen();
    const result = reader(this.#backend.reads);
    this.#reading.add(result);
    try {
      return await result;
    } finally {
      this.#reading.delete(result);
    }
  }

  #assertOpen(): void {
    if (this.#isClosed) throw closedError();
  }
}

function closedError(): Error {
  return new StoreUnavailableError("the store has been closed");
}

/** An invalid changeset throws here, so that it can't fail a whole group. A lease becomes the first check. */
function encodeChange(changes: Changeset): Change {
  const { lease, checks = [], writes = [], appends = [], offsetWrites = [], trims = [] } = changes;
  const allChecks = lease ? [{ key: leaseKey(lease.name), version: lease.token }, ...checks] : checks;
  return {
    checks: allChecks.map(({ key, version }) => [entryId(key), version]),
    writes: writes.map(({ key, value }) => {
      const id = entryId(key);
      return [id, value && entryRow(id, key, value)];
    }),
    appends: appends.map(({ log, entries }) => [encodeKey(log), entries]),
    offsetWrites: offsetWrites.map(({ key, index }) => {
      if (!appends[0]?.entries[index]) throw new RangeError(`the first append has no entry ${index}`);
      const id = entryId(key);
      return [id, entryRow(id, key, new Uint8Array()), index];
    }),
    trims: trims.map(({ log, before }) => [encodeKey(log), checkWhole(Math.max(before, 0))]),
    isIntake: changes.isIntake,
  };
}

function weightOf({ writes, appends, offsetWrites }: Change): number {
  let weight = 0;
  for (const [id, row] of [...writes, ...offsetWrites]) {
    weight += Math.max(id.length + (row?.length ?? 0), LEAST_ROW_WEIGHT);
  }
  for (const [, entries] of appends) for (const entry of entries) weight += framedSize(entry);
  return weight;
}
