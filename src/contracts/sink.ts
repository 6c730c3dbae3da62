import type { Value } from "../data/value.ts";
import type { Awaitable } from "./step.ts";

/**
 * A sink whose output takes part in checkpoints, and so holds each record exactly once however the process ends.
 *
 *     recover ─▶ records ─▶ prepareCommit ─▶ (the checkpoint is stored) ─▶ commit ─▶ close
 *
 * The coordinator decides how often each phase comes. A server prepares and commits after each round of events. A run
 * prepares at each checkpoint, and commits once, after `end`. A run without checkpoints only commits: nothing will be
 * recovered, so nothing has to be synced.
 */
export interface TwoPhaseSink {
  /**
   * Comes before any record, with what `prepareCommit` gave for the last stored checkpoint. The sink keeps what that
   * checkpoint covers, and undoes all that it wrote later.
   */
  recover(position: Value | undefined): Awaitable<void>;
  /**
   * Makes all that was written durable, and gives the position that `recover` needs. If this is ever called, the first
   * call comes before any record.
   */
  prepareCommit(): Awaitable<Value>;
  /** Publishes all that was written. After a crash it is called again, so doing it twice must do no harm. */
  commit(): Awaitable<void>;
  /** The run failed or was stopped. What a checkpoint covers stays for `recover`, and the rest may be discarded. */
  abort(): Awaitable<void>;
  /**
   * The run may never come to its `commit`. A sink that can then publishes what it has, and shows further records as
   * they come. It is told before `recover` where that is known from the start.
   */
  expectNoEnd?(input: EndlessInput): Awaitable<void>;
  /** Asked after `end`, if a run is about to acknowledge its input: whether the reader of the output has left early. */
  hasLostReader?(): Promise<boolean>;
}

export interface EndlessInput {
  /** It can be read again from a checkpoint, so what no checkpoint covers is to be undone after a crash. */
  isResumable: boolean;
  /** It has ended after all. */
  hasEnded(): boolean;
}
