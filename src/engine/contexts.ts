import type { BlockFeed } from "./threads/block_feed.ts";
import type { Barrier, Chunk, Fault } from "./chunks.ts";
import type { Node } from "./node.ts";
import type { Outlet } from "./outlet.ts";
import type { FailureThrottle } from "./failure_throttle.ts";
import type { Router } from "./router.ts";

/** What a stage needs of its pipeline. */
export interface PipelineContext {
  signal: AbortSignal;
  nodes: Node[];
  /** The steps' timers have been started. */
  hasTimers: boolean;
  /** Resolves once the barrier, which `send` puts into the pipeline, has been through every step. */
  passed(barrier: Barrier, send: (barrier: Barrier) => Promise<void>): Promise<void>;
  /** Whether the fault concerns only records that were read after every source could have stopped. */
  isMoot(fault: Fault): boolean;
  /** What the node's `blockSource` gives. */
  blocksOf(node: Node, throttle: FailureThrottle): BlockFeed;
  /** A fault is on its way. */
  failing(): void;
  /** Asks for a barrier at this time, in place of the one last asked for on behalf of this node. */
  wakeAt(node: Node, time: number | undefined): void;
}

/** What a call to a step needs of the stage that the step runs in. */
export interface StageContext {
  readonly pipeline: PipelineContext;
  readonly nodes: Node[];
  readonly router: Router;
  /** Leads to the next stage. */
  readonly next: Outlet<Chunk>;
  /** The stage has failed, or the run is over. */
  readonly hasStopped: boolean;
  /** Handles what the router has left in its outbox. */
  drain(): Promise<void>;
}
