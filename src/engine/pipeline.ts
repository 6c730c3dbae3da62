import type { SourceRun } from "../contracts/source.ts";
import type { Clock } from "../util/clock.ts";
import type { Plan } from "../contracts/plan.ts";
import { attempt } from "./attempt.ts";
import { BlockFeed } from "./threads/block_feed.ts";
import type { Threads } from "./threads/pool.ts";
import { Barrier, type Chunk, type Fault, type Intake } from "./chunks.ts";
import type { PipelineContext } from "./contexts.ts";
import type { Node } from "./node.ts";
import type { FailureThrottle } from "./failure_throttle.ts";
import { inStep } from "./policy.ts";
import { Stage } from "./stage.ts";

export interface PipelineOptions {
  clock: Clock;
  /** The pipeline aborts this when it fails, and stops when someone else does. Steps have its signal. */
  controller: AbortController;
  plan: Plan;
  /** Sends a barrier when a step's timer is due. By default it goes out at once. */
  onTimer?(): Promise<void>;
  /** Without it, all that operators emit stays on this thread. */
  threads?: Threads;
  /** Gets each barrier that has passed every step. The pipeline waits for it, and fails if it throws. */
  onBarrier(barrier: Barrier): void | Promise<void>;
}

/**
 * A graph laid out as one chain of streams in topological order. Each stage is a function of the sequence that it
 * reads, so output does not depend on timing, no join can wait on a tee, and a barrier cuts the whole graph consistently.
 */
export class Pipeline implements PipelineContext {
  readonly signal: AbortSignal;
  /** A fault has been raised, which may still turn out to concern no wanted record. */
  isFailing = false;
  hasTimers = false;
  readonly #entry: WritableStreamDefaultWriter<Chunk[]>;
  readonly #timers = new Map<Node, { time: number; cancel(): void }>();
  readonly #opened: Node[] = [];
  #isClosed = false;
  #arriving: void | Promise<void> = undefined;

  constructor(readonly nodes: Node[], readonly options: PipelineOptions) {
    this.signal = options.controller.signal;
    const stageCount = Math.max(0, ...nodes.map((node) => node.stage)) + 1;
    const [first, ...rest] = Array.from(
      { length: stageCount },
      (_, index) => new Stage(index, nodes.filter((node) => node.stage === index), this),
    );
    this.#entry = first.writable.getWriter();
    rest.reduce((readable, stage) => readable.pipeThrough(stage), first.readable)
      .pipeTo(
        new WritableStream({
          write: async (chunks) => {
            for (const chunk of chunks) await this.#arrive(chunk);
          },
        }),
      )
      .catch((error) => options.controller.abort(error));
  }

  /** Opens the steps, and has each two-phase sink recover to its restored position. */
  async open(): Promise<void> {
    this.signal.throwIfAborted();
    for (const node of this.nodes) {
      this.#opened.push(node);
      await inStep(node, () => node.lifecycle.open?.());
      await inStep(node, () => node.can.twoPhase?.recover(node.position));
      // If the pipeline was closed meanwhile, what the step has opened since would stay open, and locked, for good.
      if (this.#isClosed) await this.#closeStep(node, false);
      this.signal.throwIfAborted();
    }
  }

  /** Until this is called no step is woken, so what an overdue timer emits can't reach a step that is not ready. */
  startTimers(): void {
    this.hasTimers = true;
    for (const node of this.nodes) this.wakeAt(node, node.can.timers?.nextWake());
  }

  /** Resolves when the first stage has dealt with the chunks, which it does only as later stages make room. */
  send(...chunks: Chunk[]): Promise<void> {
    return this.#entry.write(chunks);
  }

  /** Sends an intake and the barrier that covers it. */
  async admit(intake: Intake, barrier: Barrier = new Barrier()): Promise<void> {
    const { done } = barrier;
    barrier.done = () => {
      intake.release?.();
      done?.();
    };
    await this.send(intake, barrier);
  }

  /** Resolves once everything sent so far, and the barrier, have been through every step. It rejects if the run fails. */
  flush(barrier: Barrier = new Barrier()): Promise<void> {
    return this.passed(barrier, () => this.send(barrier));
  }

  async passed(barrier: Barrier, send: (barrier: Barrier) => Promise<void>): Promise<void> {
    this.signal.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      const abort = () => reject(this.signal.reason);
      this.signal.addEventListener("abort", abort, { once: true });
      barrier.done = () => {
        this.signal.removeEventListener("abort", abort);
        resolve();
      };
      send(barrier).catch(reject);
    });
  }

  /** Tells the steps behind a source that it will give no more. */
  end(source: Node): Promise<void> {
    const barrier = new Barrier();
    barrier.ended.add(source);
    return this.flush(barrier);
  }

  /** Closes the steps. Unless the run `succeeded`, the two-phase sinks abort first. */
  async close(succeeded: boolean): Promise<void> {
    for (const { cancel } of this.#timers.values()) cancel();
    this.#isClosed = true;
    this.options.controller.abort();
    // A checkpoint that is under way decides what the steps may discard.
    await Promise.allSettled([this.#arriving]);
    for (const node of this.#opened) await this.#closeStep(node, succeeded);
  }

  async #closeStep(node: Node, succeeded: boolean): Promise<void> {
    const warn = (error: Error) => node.context.log("warn", error.message);
    if (!succeeded) await inStep(node, () => node.can.twoPhase?.abort()).catch(warn);
    await inStep(node, () => node.lifecycle.close?.()).catch(warn);
  }

  isMoot({ node }: Fault): boolean {
    const sources = this.nodes.filter((node) => node.step.kind === "source");
    return !node.wantsInput && sources.length > 0 && !sources.some((source) => source.wantsInput);
  }

  blocksOf(node: Node, throttle: FailureThrottle): BlockFeed {
    const { plan, threads } = this.options;
    const run: SourceRun = { attempt: (work) => attempt(node, work), needsValues: () => true };
    return new BlockFeed(plan, node, run, threads && throttle.limit(threads));
  }

  failing(): void {
    this.isFailing = true;
  }

  wakeAt(node: Node, time: number | undefined): void {
    const timer = this.#timers.get(node);
    if (timer?.time === time || !this.hasTimers || this.signal.aborted) return;
    timer?.cancel();
    this.#timers.delete(node);
    if (time === undefined) return;
    const cancel = this.options.clock.at(time, () => {
      this.#timers.delete(node);
      (this.options.onTimer?.() ?? this.send(new Barrier())).catch((error) => this.options.controller.abort(error));
    });
    this.#timers.set(node, { time, cancel });
  }

  async #arrive(chunk: Chunk): Promise<void> {
    if (this.signal.aborted) return;
    if (chunk.is === "fault" && !this.isMoot(chunk)) this.options.controller.abort(chunk.error);
    if (chunk.is !== "barrier") return;
    await (this.#arriving = this.options.onBarrier(chunk));
    chunk.done?.();
  }
}
