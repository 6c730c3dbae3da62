import type { StepCounts } from "../contracts/outcome.ts";
import type { Barrier } from "../engine/chunks.ts";
import type { StateBackend } from "../engine/graph.ts";
import type { Node } from "../engine/node.ts";

/** Where the coordinator puts what barriers gather: `DurableCheckpoints`, or `NoCheckpoints` for a plain run. */
export interface CheckpointStore extends StateBackend {
  /** The checkpoint that this process starts from. */
  readonly restored?: Checkpoint;
  /** It stores the dead letters of every barrier at once, and not with the next checkpoint. */
  readonly storesAtOnce?: boolean;
  /** Gives the steps their positions and counts as of that checkpoint. */
  restore(nodes: Node[]): void | Promise<void>;
  /** Gets every barrier, in order. For a checkpoint barrier, it resolves once all that was gathered so far is durable. */
  write(barrier: Barrier): Promise<void>;
  /** The last commit is done, so what only a resumed run would need can go. */
  finish(nodes: Node[]): void | Promise<void>;
  close?(succeeded: boolean): Promise<void>;
}

/** How far a flow had come, stored as JSON. The steps' state is stored entry by entry beside it. */
export interface Checkpoint<Note extends RunNote = RunNote> {
  runId: string;
  steps: StepCheckpoint[];
  /** A server's checkpoint has none. */
  note?: Note;
}

export interface StepCheckpoint {
  id: string;
  /** `kind type`. A step that an edit gave another type starts afresh. */
  type: string;
  /** Of a source or a two-phase sink, in the form that `pack` gives. */
  position?: string;
  counts: StepCounts;
  hasEnded: boolean;
  isSatisfied: boolean;
}

export interface RunNote {
  /**
   * - `ended`: every record is through, and only the commit is left.
   * - `done`: that is over too.
   * - `abandoned`: what the run stored is being removed, so it can't be resumed.
   */
  phase: "reading" | "ended" | "done" | "abandoned";
}
