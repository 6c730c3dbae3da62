import { Batch } from "../data/batch.ts";
import type { ErrorClass } from "../util/errors.ts";
import type { Provenance } from "../data/lineage.ts";
import type { Value } from "../data/value.ts";

/** What a step says about a record that it parks. With none of these, only a message to its id brings it back. */
export interface Parking {
  /** When to hand the record back, in milliseconds since the epoch. */
  wakeAt?: number;
  /** Lets a command find it without reading the others, such as a signal's name and key. Many may share one. */
  key?: string;
  /** The step's own, such as a title and the votes so far. */
  data?: Value;
}

/** A record that is set aside at a step: a dead letter, or one that waits for a retry, a time or a decision. */
export interface Envelope extends Parking {
  step: string;
  /** The step that a failed record came from. */
  from?: string;
  /** For an unparsable row, `null` with its text in `raw`. */
  record: Value;
  raw?: string;
  /** It came from a table, where a column's name may be spelt in any letter case. */
  hasFixedColumns?: true;
  provenance: Provenance;
  attempts: number;
  /** With `wakeAt` it waits for a retry, and without it is a dead letter. A record that a step parked has none. */
  error?: { message: string; class: ErrorClass };
  /** It has failed as in an outage while other records got through, so such a failure is its own from now on. */
  isAtFault?: true;
  /** On a dead letter: a later step keeps other records waiting for it. */
  isAwaited?: true;
  /** It waits in its step's backlog for the destination. */
  backlog?: {
    /** The node that has this partition of the flow makes the call. */
    partition: number;
    /** The record moves with the broker's partition in its provenance instead, so that later ones can't overtake it. */
    followsPartition?: true;
    /** Once it has met an outage: when that began, and the latest error. */
    outage?: { since: number; message: string };
  };
  /** It waits in front of a step that works within an event, for the rest of that event. */
  isIncomplete?: true;
}

/**
 * Where the store keeps an envelope:
 * - `parked`: it waits for a decision, a signal, a time or a retry.
 * - `backlog` and `incomplete`: see the fields of those names.
 * - `dead`: it is a dead letter.
 */
export const CATEGORIES = ["parked", "backlog", "incomplete", "dead"] as const;
export type Category = typeof CATEGORIES[number];

/** Of an envelope that is no dead letter. */
export function categoryOf({ backlog, isIncomplete }: Envelope): Category {
  return backlog ? "backlog" : isIncomplete ? "incomplete" : "parked";
}

/** What became of some records of an event, where the store has no envelope to show for it. */
export interface EventOutcome {
  event: string;
  /**
   * `guarded`: its trigger kept all of them out. `failed`: they went to `errors_to`. `dropped`: an operator did that.
   * `rejected`: they were invalid, and its caller was told why. `thinned` comes in pairs, the first and the last of many
   * messages of a partition that its trigger kept out, and says nothing sure of those between.
   */
  is: "guarded" | "thinned" | "failed" | "dropped" | "rejected";
  step: string;
}

/** An envelope as the store has it. */
export interface Stored extends Envelope {
  /** Such as `review-myk3x9a1f2q-17`: the step, then what orders the step's envelopes by age. */
  id: string;
  /** When it was first set aside, in milliseconds since the epoch. */
  storedAt: number;
}

/** A parked record on its way back to its step. */
export interface Returned {
  parked: Stored;
  /** What someone sent it, such as a decision or a signal. Without one, its `wakeAt` has come. */
  message?: Value;
  /** Tells the sender what came of the message, once that is committed. */
  reply(answer: Value): void;
}

/** Ids sort by their series, so those that different processes give are in the order of their times to within this. */
const SERIES_MILLISECONDS = 100;

let series = "", seriesStart = -Infinity, count = 0;

/** Ids are never given twice, not even on a replay, so an old link to an approval can't decide another record. */
export function stamped(envelope: Envelope, now: number): Stored {
  if (Date.now() >= seriesStart + SERIES_MILLISECONDS) {
    series = (seriesStart = Date.now()).toString(36) + Math.random().toString(36).slice(2, 6);
  }
  return { ...envelope, id: `${envelope.step}-${series}-${++count}`, storedAt: now };
}

/** The records, under the ids and metadata that they had. */
export function batchOf(envelopes: readonly Pick<Envelope, "record" | "provenance" | "hasFixedColumns">[]): Batch {
  const { backing } = Batch.of(envelopes.map(({ record }) => record), (row) => envelopes[row].provenance);
  const hasFixedColumns = backing.shapes.length === 1 && envelopes.every((envelope) => envelope.hasFixedColumns);
  return new Batch({ ...backing, hasFixedColumns });
}
