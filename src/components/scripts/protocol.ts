import type { ErrorClass } from "../../util/errors.ts";

// What the main thread and a script's thread say to each other.

/** A turn takes on no further record after this many milliseconds, so its deadline is good for each of its calls. */
export const TURN = 20;

/** A JSON array of records, and one of the long integers in it that `JSON.parse` would round. */
export interface SliceText {
  json: string;
  longs: string;
}

export interface Limits {
  /** Milliseconds a call. */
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
  /** For each call, how many of the records it gave, or -1 for one that stands in the place of the call's own. */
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
