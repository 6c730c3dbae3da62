import type { Outcome } from "../contracts/outcome.ts";
import type { Value } from "../data/value.ts";
import type { Barrier, Intake } from "./chunks.ts";
import type { Storage } from "./graph.ts";
import type { Node } from "./node.ts";
import type { Pipeline } from "./pipeline.ts";

/** Decides when a run commits, and stores what it sets aside. The engine knows no more of durability than this. */
export interface Keeper extends Storage {
  /** Recovers what an earlier run left, and opens the steps. */
  open(pipeline: Pipeline): Promise<void>;
  /** Where a source carries on from. */
  positionOf?(id: string): Value | undefined;
  /** Whether the source's blocks may go through other threads. By default they may. */
  allowsThreads?(source: Node): boolean;
  /** Puts an intake on the line, with the barriers that belong to it. */
  admit(intake: Intake): Promise<void>;
  /** Gets each barrier that has passed every step, in order. */
  onBarrier(barrier: Barrier): void | Promise<void>;
  /** Feeds the line in place of the sources, which are then told to end unread. Lookup tables are read before. */
  feed?(): Promise<void>;
  /** Every step has ended: commits the rest, and publishes. */
  finish(): Promise<void>;
  /** The run is over, however it went, and its steps are closed. */
  close(status: Outcome["status"]): void | Promise<void>;
}
