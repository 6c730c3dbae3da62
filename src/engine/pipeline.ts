import type { Clock } from "../core/clock.ts";
import type { Plan } from "../core/plan.ts";
import type { Value } from "../core/value.ts";
import { attempt } from "./attempt.ts";
import { BlockFeed, type Threads } from "./block_feed.ts";
import { type Chunk, type Fault, type Intake, Mark } from "./chunks.ts";
import type { Line } from "./line.ts";
import type { Node } from "./node.ts";
import type { Pace } from "./pace.ts";
import { faultOf } from "./policy.ts";
import { Stage } from "./stage.ts";

export interface PipelineOptions {
  clock: Clock;
  /** The pipeline aborts this when it fails, and stops when someone else does. Steps have its signal. */
  controller: AbortController;
  plan: Plan;
  /** Sends a mark when a step's timer is due. By default it goes out at once. */
  onTimer?(): Promise<void>;
  /** Without it, all that operators emit stays on this thread. */
  threads?: Threads;
  /** Gets each mark that has passed every step. The line waits for it, and fails if it throws. */
  onMark(mark: Mark): void | Promise<void>;
}

/**
 * A graph laid out as one line of streams in topological order. Each stage is a function of the sequence that it
 * reads, so output does not depend on timing, no join can wait on a tee, and a mark cuts the whole graph consistently.
 */
export class Pipeline implements Line {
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

  /** `positionOf` gives what each step's `sync` returned at the commit that is being resumed. */
  async open(positionOf: (id: string) => Value | undefined = () => undefined): Promise<void> {
    this.signal.throwIfAborted();
    for (const node of this.nodes) {
      this.#opened.push(node);
      await this.#named(node, () => node.hooks.open?.(positionOf(node.id)));
      // If the pipeline was closed meanwhile, what the step has opened since would stay open, and locked, for good.
      if (this.#isClosed) await this.#closeStep(node, false);
      this.signal.throwIfAborted();
    }
  }

  /** Until this is called no step is woken, so what an overdue timer emits can't reach a step that is not ready. */
  startTimers(): void {
    this.hasTimers = true;
    for (const node of this.nodes) this.wakeAt(node, node.hooks.nextWake?.());
  }

  /** Resolves when the first stage has dealt with the chunks, which it does only as later stages make room. */
  send(...chunks: Chunk[]): Promise<void> {
    return this.#entry.write(chunks);
  }

  /** Sends an intake and the mark that covers it. */
  async admit(intake: Intake, mark: Mark = new Mark()): Promise<void> {
    const { done } = mark;
    mark.done = () => {
      intake.release?.();
      done?.();
    };
    await this.send(intake, mark);
  }

  /** Resolves once everything sent so far, and the mark, have been through every step. It rejects if the run fails. */
  flush(mark: Mark = new Mark()): Promise<void> {
    return this.passed(mark, () => this.send(mark));
  }

  async passed(mark: Mark, send: (mark: Mark) => Promise<void>): Promise<void> {
    this.signal.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      const abort = () => reject(this.signal.reason);
      this.signal.addEventListener("abort", abort, { once: true });
      mark.done = () => {
        this.signal.removeEventListener("abort", abort);
        resolve();
      };
      send(mark).catch(reject);
    });
  }

  /** Tells the steps behind a source that it will give no more. */
  end(source: Node): Promise<void> {
    const mark = new Mark();
    mark.ended.add(source);
    return this.flush(mark);
  }

  /** Publishes what the sinks wrote. */
  async finish(): Promise<void> {
    for (const node of this.nodes) await this.#named(node, () => node.hooks.finish?.());
  }

  /** Lets go of everything. Unless the run `succeeded`, the steps discard their work first. */
  async close(succeeded: boolean): Promise<void> {
    for (const { cancel } of this.#timers.values()) cancel();
    this.#isClosed = true;
    this.options.controller.abort();
    // A commit that is under way decides what the steps may discard.
    await Promise.allSettled([this.#arriving]);
    for (const node of this.#opened) await this.#closeStep(node, succeeded);
  }

  async #closeStep(node: Node, succeeded: boolean): Promise<void> {
    for (const hook of succeeded ? ["close"] as const : ["abort", "close"] as const) {
      await this.#named(node, () => node.hooks[hook]?.()).catch((error) => node.context.log("warn", error.message));
    }
  }

  isMoot({ node }: Fault): boolean {
    const sources = this.nodes.filter((node) => node.step.kind === "source");
    return !node.wantsInput && sources.length > 0 && !sources.some((source) => source.wantsInput);
  }

  blocksOf(node: Node, pace: Pace): BlockFeed {
    const { plan, threads } = this.options;
    return new BlockFeed(plan, node, { attempt: (work) => attempt(node, work) }, threads && pace.limit(threads));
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
      (this.options.onTimer?.() ?? this.send(new Mark())).catch((error) => this.options.controller.abort(error));
    });
    this.#timers.set(node, { time, cancel });
  }

  async #arrive(chunk: Chunk): Promise<void> {
    if (this.signal.aborted) return;
    if (chunk.is === "fault" && !this.isMoot(chunk)) this.options.controller.abort(chunk.error);
    if (chunk.is !== "mark") return;
    await (this.#arriving = this.options.onMark(chunk));
    chunk.done?.();
  }

  async #named(node: Node, work: () => void | Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      throw faultOf(node, error).error;
    }
  }
}
