import type { Batch } from "../data/batch.ts";
import type { Category, Envelope, EventOutcome, Returned, Stored } from "../contracts/envelope.ts";
import type { StepCounts } from "../contracts/outcome.ts";
import type { PendingWrite } from "../contracts/transaction.ts";
import type { EndlessInput } from "../contracts/sink.ts";
import type { Bookmark, Piece } from "../contracts/source.ts";
import type { StateChanges } from "../contracts/state.ts";
import type { Holding, JoinsBranches } from "../contracts/capabilities.ts";
import type { Value } from "../data/value.ts";
import type { EventCount } from "./event_counts.ts";
import type { Edge, Failure, Node } from "./node.ts";

/** What travels through the stages of a pipeline. Nothing overtakes anything. */
export type Chunk = Intake | Delivery | Prepared | Tallied | Unparked | Held | Fault | Barrier;

/** What a source gave: a piece to send through the first stage, or what became of one on another thread. */
export interface Intake extends Bookmark {
  is: "intake";
  source: Node;
  piece?: Piece;
  /** Records that failed before they could enter, as at a trigger's guard. */
  failures?: Failure[];
  prepared?: (Prepared | Tallied)[];
  /** Called once the intake has left the pipeline, so that its memory can be used again. */
  release?(): void;
}

/** A batch on its way to the step at the end of `edge`. */
export interface Delivery {
  is: "delivery";
  edge: Edge;
  batch: Batch;
  /** On the way to a step that `readsAhead`. */
  sentAt?: number;
  /** For stored records, the step that they first came from. An edit may have put another in its place. */
  firstFrom?: string;
  /** It comes from a `FailureOrder`. */
  isInOrder?: boolean;
}

/** The result of a split operator's `prepare`, on its way to `accept`. */
export interface Prepared {
  is: "prepared";
  to: Node;
  partial: unknown;
}

/** What a step counted and set aside on another thread. It travels so that a checkpoint has just what its barrier covers. */
export interface Tallied {
  is: "tallied";
  to: Node;
  counts: StepCounts;
  deadLetters: Envelope[];
}

/** Stored records on their way back. One that failed enters the step again, and any other goes to what stored it. */
export interface Unparked {
  is: "unparked";
  to: Node;
  category: Category;
  /** They are not redelivered, and the steps that wait for them are only told that they are gone. */
  isDropped?: boolean;
  returned: Returned[];
}

/** Tells a join which records a step on one of its branches holds. */
export interface Held {
  is: "held";
  to: Node;
  tell(join: JoinsBranches): void;
}

/** The run has failed. It travels behind the records that came before the cause, so those are still seen through. */
export interface Fault {
  is: "fault";
  node: Node;
  error: Error;
}

/** One step as a checkpoint barrier found it. */
export interface Snapshot {
  /** Where a source or a sink carries on from. */
  position?: Value;
  state: StateChanges;
  counts: StepCounts;
  hasEnded: boolean;
  isSatisfied: boolean;
}

/** A record that leaves the store. */
export interface Removal {
  category: Category;
  envelope: Stored;
  /** The dead letter that takes its place, under the same id. */
  letter?: Stored;
}

/** Stays behind the work that it covers, and gathers from each step as it passes. */
export class Barrier {
  readonly is = "barrier";
  /** Steps that will give nothing more. */
  readonly ended: Set<Node> = new Set();
  /** Steps that were holding records when it passed. */
  readonly held: Map<Node, Holding> = new Map();
  readonly deadLetters: Envelope[] = [];
  readonly parked: Stored[] = [];
  readonly removed: Removal[] = [];
  readonly pendingWrites: PendingWrite[] = [];
  readonly eventCounts: EventCount[] = [];
  readonly outcomes: EventOutcome[] = [];
  /** Setting it makes this a checkpoint barrier, which has steps `save` and sinks `prepareCommit`. */
  snapshots?: Map<Node, Snapshot>;
  /** What the coordinator stores beside the snapshots. */
  note?: object;
  /** Under `serve`: it follows the last record of an event. */
  endsEvent = false;
  /** Under `run`: it tells the sinks that the input has turned out to be endless. */
  endlessInput?: EndlessInput;
  /** Called when it has passed every step. */
  done?: () => void;
}
