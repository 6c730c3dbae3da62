// What an operator can do besides processing batches. It has a capability by implementing the interface.

import type { Batch } from "../data/batch.ts";
import type { Provenance } from "../data/lineage.ts";
import type { Returned } from "./envelope.ts";
import type { Output } from "./output.ts";
import type { BlockSource } from "./source.ts";
import type { Awaitable, Mapper } from "./step.ts";

/** Acts at a time of its own choice, as a window does when it closes. */
export interface Timers {
  /** When `wake` is next due. The engine asks after every call to the step. */
  nextWake(): number | undefined;
  wake(out: Output): Awaitable<void>;
}

/** Does slow work, such as calls to the outside. A server gives it a durable backlog. */
export interface CallsOut {
  readonly calls: {
    /**
     * How many records it works on at once. By giving this, the step promises that it keeps nothing which must be
     * stored together with its records. A server then goes on without it while a call is slow.
     */
    concurrency?: number;
    /**
     * How many calls of `process` may be under way at once. They share the `concurrency`. A server uses this for
     * requests whose callers wait.
     */
    batchesAtOnce?: number;
    /** It holds its own work to the step's `timeout`, so `attempt` only retries. */
    hasOwnTimeout?: boolean;
    /**
     * Names the destination of a sink that applies each batch in order, and that has records which are `isInSequence`
     * wait only in its backlog, and never for a retry.
     */
    inSequenceAt?: string;
  };
}

/** Leaves records in the store with `out.park`, until a time comes or someone decides. */
export interface ParksRecords {
  /**
   * Parked records are back, each at most once in a call. The step may emit them (see `batchOf`), fail them or `repark`
   * them; the rest are dropped. All of that commits together with the receipt of the message, so each applies once.
   */
  unpark(returned: readonly Returned[], out: Output): Awaitable<void>;
  /** The target that it tells of the records that it parks. Steps behind that one must not wait for those records. */
  readonly notifies?: string;
}

/** Keeps records in memory, to emit them later under their own ids. A branch join behind it waits for them. */
export interface HoldsRecords {
  isHolding(): boolean;
  /** It holds every record that it is given, and emits them all at once, so the engine can name them to the join. */
  readonly keepsAll?: boolean;
}

/** Takes each of a server's events for a whole input, as `sort` does. */
export interface EventScoped {
  /** Emits what is left, and starts afresh. */
  endEvent(out: Output): Awaitable<void>;
  /** Whether `endEvent` has nothing to do from now on, so that many events can share a batch. */
  ignoresEvents?(): boolean;
}

/** Remembers something of each record, as `dedup` does, and can take that back if the record is refused further on. */
export interface Undoes {
  /** While this is set, it is given a way to undo each thing that the step remembers. The pipeline must be idle for that. */
  onRemembered: ((record: Provenance, undo: () => void) => void) | undefined;
}

/** Closes what has had no records for a while, and so must know an input that is idle from one that is behind. */
export interface FollowsInput {
  /** A server sets this before the first record, on a step behind a broker or behind a step that has a backlog. */
  inputProgress: (() => InputProgress | undefined) | undefined;
}

/** How far the messages of brokers, or other events, have come. Times are in milliseconds since the epoch. */
export interface InputProgress {
  /** Every message whose own time is before this has come as far as the step. */
  storedUntil: number;
  /** So has every message that the brokers had at this time. */
  caughtUpAt: number;
  /** They come from several partitions, of which one may be read ahead of another. */
  isInterleaved: boolean;
}

/** Gives each row once, and a row again when it has changed. So nothing of it can be had by running the flow again. */
export interface GivesChanges {
  readonly givesChanges: true;
  /** It keeps several bookmarks, and each row names its own in its provenance. */
  readonly hasKeys: boolean;
}

/** Tells its inputs apart. */
export interface MultipleInputs {
  /** Nothing more will come from the step `from`. A resumed run says so again. */
  inputEnded(from: string, out: Output): Awaitable<void>;
}

/** Brings the copies of a record together again after a fork. Its type has `dataflow: "join"`. */
export interface JoinsBranches {
  /** All that the sources gave before this barrier has arrived, unless a step holds it. One follows each batch. */
  onBarrier(out: Output, barrier: BarrierView): Awaitable<void>;
  /** A step on the branch `input` has put these records into the store (1), or they have left it (-1). */
  noteStored(input: string, records: readonly Provenance[], change: 1 | -1): void;
  /** A step on the branch `input` that `keepsAll` has taken this batch. */
  noteKept(input: string, batch: Batch): void;
}

/** The `from` of the batches that a branch join gets from the fork, ahead of their copies. No step can have this id. */
export const ORIGIN = "";

/**
 * Which records may yet come from some steps: none, those named to `noteStored`, those and the ones given to `noteKept`,
 * or any. `releasing` says that a step which `keepsAll` is emitting, and that a barrier follows when it is done.
 */
export type Holding = "none" | "stored" | "kept" | "any" | "releasing";

export interface BarrierView {
  /** What `input` and the steps before it on the same branch hold or have parked. */
  heldBefore(input: string): Holding;
}

/** Emits much at once and can give it as bytes, so that other threads can take it through the steps behind. */
export interface EmitsBlocks {
  readonly blockSource: BlockSource;
}

/** Becomes a pure function at some point, as a lookup does once its table is whole, and then runs on any thread. */
export interface Replicable {
  /** All that a copy on another thread needs, or `undefined` until then. */
  snapshot(): unknown;
  asMapper(snapshot: unknown): Mapper;
}
