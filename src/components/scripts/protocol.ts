import type { ErrorClass } from "../../util/errors.ts";

// The messages between the main thread and a script's thread.

/**
 * The sandbox runs a script in quanta. A quantum starts no new record after this many milliseconds, so one deadline
 * serves for all its calls.
 */
export const QUANTUM = 20;

/** Two JSON arrays: the records, and the long integers in them that `JSON.parse` would round. */
export interface SliceText {
  json: string;
  longs: string;
}

export interface Limits {
  /** Milliseconds for each call. */
  timeout: number;
  /** Bytes. */
  memory: number;
}

export type Command =
  | { is: "open"; limits: Limits; mailbox: SharedArrayBuffer }
  /** It stops at the first failure, and may stop sooner. Without a `slice`, it goes on with the last one. */
  | { is: "run"; slice?: SliceText; from: number; to: number }
  | { is: "generate" | "list" };

/** What some calls gave, or what a source has emitted. */
export interface Delivery {
  is: "delivery";
  /** JSON Lines. */
  records: Uint8Array;
  /** For each call, how many records it gave, or -1 for a single one that replaces the call's input record. */
  counts: Int32Array;
  /** JSON: the writes to `ctx.state`. */
  changes: string;
  /** JSON: `null`, or how many of the records came before a source's last checkpoint, and its state then. */
  checkpoint: string;
}

export interface Failure {
  message: string;
  class: ErrorClass;
  outage?: boolean;
  retryAfter?: number;
  /** The script could not be loaded, so no record is to blame. */
  isFatal?: boolean;
  /** How many calls before the failed one were lost with the sandbox. They had no effect, and must be made again. */
  lost: number;
}

export type Message =
  | Delivery
  /** The thread is blocked until the answer is in its mailbox. `values` is a JSON array. */
  | { is: "question"; id: number; service: string; values: string }
  | { is: "done"; failure?: Failure };
