import type { Key, Store } from "./store.ts";

/** The changeset of one commit, while it is being put together. */
export interface Transaction {
  /**
   * Reads entries as this commit has left them so far. If someone else changes one of them first, the transaction is thrown
   * away and made again, so reading and then writing is safe between flows and machines.
   */
  getMany(keys: readonly Key[]): Promise<(Uint8Array | undefined)[]>;
  /** `null` deletes. */
  write(key: Key, value: Uint8Array | null): void;
  /** Changes the count that the entry holds, as JSON. A count of 0 has no entry. */
  add(key: Key, amount: number): void;
  append(log: Key, entries: readonly Uint8Array[]): void;
  trim(log: Key, before: number): void;
}

/** Work that belongs to the checkpoint which covers the records at hand. */
export interface PendingWrite {
  /** Adds to the commit, in the order of the calls to `withCommit`. It may run again, so it changes nothing else. */
  write?(transaction: Transaction): void | Promise<unknown>;
  /** Runs once the commit is durable, and never if it fails. It must not throw. */
  committed?(): void;
}

/** A step's way to the store. A run in which no step uses it does not open the store. */
export interface StepStore {
  /** For reading and broadcasting. Writes go through `withCommit`, or they would be made again on a replay. */
  open(): Promise<Store>;
  /** Call it once per batch. A run without `checkpoint` writes it as soon as the batch has been through every step. */
  withCommit(work: PendingWrite): void;
}
