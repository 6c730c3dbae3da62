import type { Batch } from "../core/batch.ts";
import type { Envelope } from "../core/envelope.ts";
import type { Bookmark, Piece } from "../core/source.ts";
import type { StateChanges } from "../core/state.ts";
import type { Value } from "../core/value.ts";
import type { Edge, Node } from "./node.ts";

/** What travels down the line of stages. Nothing overtakes anything. */
export type Chunk = Intake | Delivery | Prepared | Fault | Mark;

/** What a source gave: a piece to send through the first stage, or what became of one on another thread. */
export interface Intake extends Bookmark {
  is: "intake";
  source: Node;
  piece?: Piece;
  prepared?: Prepared[];
  /** Called once the intake has left the line, so that its memory can be used again. */
  release?(): void;
}

/** A batch on its way to the step at the end of `edge`. */
export interface Delivery {
  is: "delivery";
  edge: Edge;
  batch: Batch;
}

/** The result of a split operator's `prepare`, on its way to `accept`. */
export interface Prepared {
  is: "prepared";
  to: Node;
  parcel: unknown;
}

/** The run has failed. It travels behind the records that came before the cause, so those are still seen through. */
export interface Fault {
  is: "fault";
  error: Error;
}

/** Everything that one commit stores, by step id. */
export interface Changes {
  /** Where sources and sinks carry on from. */
  positions: Map<string, Value>;
  state: Map<string, StateChanges>;
}

/** Stays behind the work that it covers, and gathers from each step as it passes. */
export class Mark {
  readonly is = "mark";
  /** Steps that will give nothing more. */
  readonly ended: Set<Node> = new Set();
  /** Steps that were holding records when it passed. */
  readonly held: Set<Node> = new Set();
  readonly deadLetters: Envelope[] = [];
  /** Set on a commit. */
  changes?: Changes;
  /** Under `serve`: it follows the last record of an event. */
  endsEvent = false;
  /** Called when it has passed every step. */
  done?: () => void;
}
