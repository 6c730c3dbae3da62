import type { Committed } from "../contracts/store.ts";

// What an adapter supplies. Versions, logs, group commit, leases and broadcast are built on it once, for all of them.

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

export interface Backend {
  /** Runs `reader` on rows that hold every commit resolved so far. */
  read<T>(reader: (rows: Rows) => Promise<T>): Promise<T>;
  /** Durably and atomically applies what `planCommit` makes of the group. */
  commit(group: Change[]): Promise<CommitResult[]>;
  /** Calls back soon after another process may have committed, until the function returned is called. */
  watch(onChange: () => void): () => void;
  openSession(): Session | Promise<Session>;
  isSessionAlive(id: string): boolean | Promise<boolean>;
  close(): void | Promise<void>;
}
