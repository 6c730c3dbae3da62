import type { Committed, LogBounds, LogPage } from "../contracts/store.ts";

// What an adapter supplies. Keys, group commit, leases, waiting and broadcast are built on it once, for all of them.
// An adapter that has a sorted table at hand gets its reads from `TableReads`, and its commits from `planCommit`.

export type Row = [id: string, bytes: Uint8Array];

/** Rows to set, or with `null` to remove. */
export type RowWrites = Map<string, Uint8Array | null>;

/** A sorted table that does not change while it is being read. */
export interface Rows {
  get(ids: readonly string[]): Promise<(Uint8Array | undefined)[]>;
  /** The rows from `from` up to but not including `to`. */
  scan(from: string, to: string, reverse?: boolean): AsyncIterable<Row> | Iterable<Row>;
}

/** A changeset with its keys and entries encoded. */
export interface Change {
  checks: [id: string, version: number | null][];
  writes: [id: string, row: Uint8Array | null][];
  appends: [log: string, entries: readonly Uint8Array[]][];
  /** The rows still lack their value. */
  offsetWrites: [id: string, row: Uint8Array, index: number][];
  trims: [log: string, before: number][];
  isIntake?: boolean;
}

/** A `refusal` is for a change that the backend left out of its group. */
export type CommitResult = Committed | { failedCheck: number } | { refusal: Error };

/** Shows other processes that this one is alive. It ends with the process at the latest, and its leases with it. */
export interface Session {
  id: string;
  /** Aborts if others may have seen it expire. */
  expired?: AbortSignal;
  /** Never fails. */
  end(): void | Promise<void>;
}

/** The ids from `from` up to but not including `to`, of which at most `limit` are wanted. */
export interface Range {
  from: string;
  to: string;
  limit: number;
  reverse: boolean;
}

/** Each call sees every commit resolved so far, and no part of an unfinished one. */
export interface Reads {
  get(ids: readonly string[]): Promise<(Uint8Array | undefined)[]>;
  scan(range: Range): Promise<Row[]>;
  bounds(logs: readonly string[]): Promise<LogBounds[]>;
  page(log: string, from: number, limit: number): Promise<LogPage>;
}

export interface Watcher {
  /** Any log may have grown. */
  changed(): void;
  grew(log: string, end: number): void;
}

/** A server's publish and subscribe, which stores nothing. A sender's packets arrive in order, and any may be missed. */
export interface PubSub {
  /** The size of the largest packet. */
  readonly maxBytes: number;
  /** Resolves once the server has passed it on. A topic consists of letters, digits, `_` and `-`. */
  send(topic: string, packet: Uint8Array): Promise<void>;
  /** Listens from when it resolves until the function that it gives is called. A topic has one listener at a time. */
  listen(topic: string, listener: (packet: Uint8Array) => void): Promise<() => void>;
}

export interface Backend {
  readonly reads: Reads;
  /** Without it, broadcasts go through a log. */
  readonly pubSub?: PubSub;
  /** Durably and atomically does what `planCommit` would make of the group. */
  commit(group: Change[]): Promise<CommitResult[]>;
  /** Tells the watcher soon after another process has committed, until the function returned is called. */
  watch(watcher: Watcher): () => void;
  /** Names a log that is about to be waited for, to a backend that hears of each log separately. */
  follow?(log: string): void;
  openSession(): Session | Promise<Session>;
  isSessionAlive(id: string): boolean | Promise<boolean>;
  close(): void | Promise<void>;
}
