import { SoharaError } from "../util/errors.ts";

/**
 * Names an entry, a log or a lease; each kind has names of its own. A part is any text, or a whole number from 0 up.
 * Keys sort part by part: numbers by size and before texts, texts by code unit. Texts of any length are told apart,
 * but only about their first 100 characters count for the order. Keep to eight parts or fewer.
 * The first part `"\0"` is the store's own.
 */
export type Key = readonly (string | number)[];

export interface Entry {
  key: Key;
  value: Uint8Array;
  /** That of the commit that last wrote it. Versions only grow, so one never comes back after a delete. */
  version: number;
}

export interface ListOptions {
  /** Defaults to 1,000. A shorter page is the last one. */
  limit?: number;
  /** The last key of the page before, in either direction. It need not exist any more. */
  after?: Key;
  reverse?: boolean;
}

/** What one commit does. Its size is not limited, and its cost follows its size and not the store's. */
export interface Changeset {
  /** Commit only while this lease is held, or fail with `LeaseLostError`. */
  lease?: Lease;
  /** It brings new work from outside. A store that runs short of room refuses these first, to finish the work it has. */
  isIntake?: boolean;
  /** Commit only if each key has this version (`null`: is absent), or fail with `ConflictError`. */
  checks?: readonly { key: Key; version: number | null }[];
  /** A `null` value deletes. Of two writes to one key the later counts. */
  writes?: readonly { key: Key; value: Uint8Array | null }[];
  /** The entries of one append get consecutive offsets. */
  appends?: readonly { log: Key; entries: readonly Uint8Array[] }[];
  /** Sets each key to the offset, in JSON, that the first append gives to its entry with this index. */
  offsetWrites?: readonly { key: Key; index: number }[];
  /** Drops the entries before an offset, or all there are if it lies past the end. No offset is used twice. */
  trims?: readonly { log: Key; before: number }[];
}

export interface Committed {
  /** The version of every entry written. */
  version: number;
  /** For each append, the offset of its first entry. */
  offsets: number[];
}

/** A log holds every offset from `start` up to but not including `end`. Both are 0 until the first append. */
export interface LogBounds {
  start: number;
  end: number;
}

export interface LogPage {
  /** Of the first entry. It is past the offset asked for if that has been trimmed. */
  offset: number;
  entries: Uint8Array[];
}

/** The sole right to a name. It needs no renewing, and ends with its process: at once locally, in seconds on a cluster. */
export interface Lease {
  readonly name: Key;
  /** Greater than that of every earlier holder. */
  readonly token: number;
  /** Aborts once the lease is released or may have passed to another. That can come late; `Changeset.lease` cannot. */
  readonly lost: AbortSignal;
  /** Never fails, and may be called again. */
  release(): Promise<void>;
}

/**
 * All that outlives a process, shared by every process that opens the same store. Every adapter keeps one contract:
 *
 * - Commits take effect one after another, each whole or not at all, also across `kill -9`. Those of one handle take
 *   effect in the order of the calls.
 * - A read sees every commit that had resolved anywhere when it was called, and no part of an unfinished one.
 * - Bytes are not copied: change none that were handed over or handed back.
 * - Any call may fail with `StoreUnavailableError` or `StoreDamagedError`.
 */
export interface Store {
  get(key: Key): Promise<Entry | undefined>;
  getMany(keys: readonly Key[]): Promise<(Entry | undefined)[]>;
  /** One page of the entries whose keys are longer than `prefix` and begin with its parts, in key order. */
  list(prefix: Key, options?: ListOptions): Promise<Entry[]>;

  /**
   * Resolves once the changes are durable. Commits made while another is under way share one write and still pass or
   * fail their checks singly, so callers need not gather their own.
   */
  commit(changes: Changeset): Promise<Committed>;

  /** Up to `limit` entries (default 1,000) from `offset` on. A page ends early at a few MiB; only an empty one is the end. */
  read(log: Key, offset: number, limit?: number): Promise<LogPage>;
  bounds(log: Key): Promise<LogBounds>;
  /**
   * Resolves once the log's end is past `offset`, within about 100 ms if another process appends. It sits out an
   * outage, and rejects with the signal's reason on abort.
   */
  wait(log: Key, offset: number, signal: AbortSignal): Promise<void>;

  /** Takes the lease, or gives `undefined` at once if it is held, even by this handle. `note` is for `holders`. */
  acquire(name: Key, note?: string): Promise<Lease | undefined>;
  /** The leases now held at or under `prefix`, in key order. Nodes that each hold one can see each other this way. */
  holders(prefix: Key): Promise<{ name: Key; note: string }[]>;

  /** Sends messages to whoever listens now, in any process. Each gets them in order and at most once. */
  publish(channel: string, messages: readonly Uint8Array[]): Promise<void>;
  /** Listens from when it resolves until `signal` aborts. The listener must not throw. */
  subscribe(channel: string, listener: (messages: Uint8Array[]) => void, signal: AbortSignal): Promise<void>;

  /** Finishes the commits under way and releases this handle's leases. Waits and later calls fail as unavailable. */
  close(): Promise<void>;
}

export class StoreError extends SoharaError {
  override name = "StoreError";
}

/** A check failed and nothing was changed. Read again, then decide again. */
export class ConflictError extends StoreError {
  override name = "ConflictError";

  constructor(readonly key: Key) {
    super(`the stored entry ${JSON.stringify(key)} was changed by someone else; try again`);
  }
}

/** The commit's lease is no longer held and nothing was changed. Trying again cannot help. */
export class LeaseLostError extends StoreError {
  override name = "LeaseLostError";

  constructor(name: Key) {
    super(`this process no longer holds the lease on ${name.join("/")}`);
  }
}

/**
 * The disk is full, the cluster can't be reached, or the like; a later call may succeed. A commit that fails this way
 * may still take effect, whole. Where doing it twice would harm, give it a check on a key that it writes.
 */
export class StoreUnavailableError extends StoreError {
  override name = "StoreUnavailableError";
}

export class StoreDamagedError extends StoreError {
  override name = "StoreDamagedError";
}

/** A newer release wrote the store. */
export class StoreVersionError extends StoreError {
  override name = "StoreVersionError";
}

/** Every entry under a prefix, page by page. Commits may land between pages. */
export async function* pagesOf(store: Store, prefix: Key, options: ListOptions = {}): AsyncGenerator<Entry[]> {
  const { limit = 1000, reverse } = options;
  for (let after = options.after;;) {
    const page = await store.list(prefix, { limit, after, reverse });
    if (page.length > 0) yield page;
    if (page.length === 0 || page.length < limit) return;
    after = page[page.length - 1].key;
  }
}
