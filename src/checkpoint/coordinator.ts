// The one way in which work becomes durable, for `run`, a redrive and `serve` alike.
//
// 1. Checkpoint. A barrier passes through the pipeline behind the records that it covers. Each step saves its state, and
//    each two-phase sink makes its output durable (`prepareCommit`). When the barrier leaves the pipeline, one transaction
//    stores all that it gathered, so the store always describes one consistent cut through the flow.
// 2. Commit. The sinks publish what they prepared, and then the sources acknowledge what they read.
//
// After a crash, `open` restores the last checkpoint, and the sinks `recover` to it. If either phase fails, so does the
// pipeline, and the way on is a new coordinator.
//
// A run commits once, at its end. If its input has none, the sinks are told, and those that can then write in place.
//
// Its callers differ only in where records come from, and in when they ask for a checkpoint.

import { isEndlessSource, type Plan } from "../contracts/plan.ts";
import type { Source } from "../contracts/source.ts";
import type { Value } from "../data/value.ts";
import { Barrier } from "../engine/chunks.ts";
import { buildGraph, type GraphOptions } from "../engine/graph.ts";
import { feedsOnlySides, type Node } from "../engine/node.ts";
import { Pipeline, type PipelineOptions } from "../engine/pipeline.ts";
import { inStep } from "../engine/policy.ts";
import { messageOf } from "../util/errors.ts";
import type { CheckpointStore, RunNote } from "./checkpoint_store.ts";

export interface CoordinatorOptions
  extends Omit<GraphOptions, "signal" | "backend">, Pick<PipelineOptions, "controller" | "threads" | "onTimer"> {
  checkpoints: CheckpointStore;
  /** A run can be resumed from its checkpoints. */
  isResumable?: boolean;
  /** What else a resumed run must know. It is stored in each checkpoint's note. */
  progress?(): object;
  /** Gets each barrier before what it gathered is stored, and may change that. */
  beforeWrite?(barrier: Barrier): Promise<void>;
  /** Gets each barrier once it has passed every step, and what it gathered is stored. Throwing fails the pipeline. */
  onBarrier?(barrier: Barrier): void;
}

export class CheckpointCoordinator {
  readonly pipeline: Pipeline;
  readonly #acknowledged = new Map<Node, Value>();
  #phase: RunNote["phase"];

  private constructor(plan: Plan, nodes: Node[], readonly options: CoordinatorOptions) {
    const { host: { clock }, checkpoints, controller, threads, onTimer } = options;
    const onBarrier = (barrier: Barrier) => this.#onBarrier(barrier);
    this.pipeline = new Pipeline(nodes, { plan, clock, controller, threads, onTimer, onBarrier });
    this.#phase = checkpoints.restored?.note?.phase === "ended" ? "ended" : "reading";
  }

  /** Makes the steps with their restored state. Nothing has a side effect before `open`. */
  static async create(plan: Plan, options: CoordinatorOptions): Promise<CheckpointCoordinator> {
    const { checkpoints: backend, controller: { signal } } = options;
    return new CheckpointCoordinator(plan, await buildGraph(plan, { ...options, backend, signal }), options);
  }

  /** Every record is through, and only the commit is left. */
  get hasEnded(): boolean {
    return this.#phase === "ended";
  }

  /** Opens the steps where the last checkpoint left them, and takes a checkpoint before any record is sent. */
  async open(): Promise<void> {
    const { pipeline: { nodes }, options: { checkpoints, mode, isResumable = false } } = this;
    await checkpoints.restore(nodes);
    if (mode === "run" && nodes.some(({ step }) => isEndlessSource(step))) {
      const input = { isResumable, hasEnded: () => false };
      for (const node of nodes) await inStep(node, () => node.can.twoPhase?.expectNoEnd?.(input));
    }
    await this.pipeline.open();
    await this.checkpoint();
  }

  /** A checkpoint barrier, for the caller to send. What is added to its `pendingWrites` is stored with the checkpoint. */
  barrier(): Barrier {
    const barrier = new Barrier();
    barrier.snapshots = new Map();
    if (!this.#isStreaming) barrier.note = { phase: this.#phase, ...this.options.progress?.() } satisfies RunNote;
    return barrier;
  }

  /** Resolves once a checkpoint covers all that was sent so far. */
  checkpoint(): Promise<void> {
    return this.pipeline.flush(this.barrier());
  }

  /** The source of a run has turned out to be endless. Such input can't be read again. */
  expectNoEnd(source: Node): void {
    if (this.#isStreaming || feedsOnlySides(source)) return;
    const endlessInput = { isResumable: false, hasEnded: () => source.hasEnded };
    // If this fails, so has the pipeline, which reports it.
    this.pipeline.flush(Object.assign(new Barrier(), { endlessInput })).catch(() => {});
  }

  /** No more records will come. The last checkpoint says so, and a run that is resumed from it only repeats the commit. */
  async finish(): Promise<void> {
    if (!this.hasEnded && this.pipeline.nodes.some(acknowledges)) await this.#noteLostReaders();
    this.#phase = "ended";
    await this.checkpoint();
    await this.#commit();
    await this.options.checkpoints.finish(this.pipeline.nodes);
  }

  /** Closes the steps. Unless the work `succeeded`, the sinks abort first. It never rejects. */
  async close(succeeded: boolean): Promise<void> {
    const { pipeline, options: { checkpoints, host } } = this;
    await pipeline.close(succeeded);
    try {
      await checkpoints.close?.(succeeded);
    } catch (cause) {
      host.log({ level: "warn", flow: pipeline.options.plan.name, message: messageOf(cause) });
    }
  }

  /** Output that fits a pipe's buffer is written without an error, even if its reader wants only a part of it. */
  async #noteLostReaders(): Promise<void> {
    await this.pipeline.flush();
    for (const node of this.pipeline.nodes) {
      if (node.isSatisfied || !node.counts.processed || !await node.can.twoPhase?.hasLostReader?.()) continue;
      node.isSatisfied = true;
      node.context.log("warn", "the output's reader left early, so all that the flow read is left for the next run");
    }
  }

  /** A server's input never ends, so it commits with each checkpoint. A run commits once, and so publishes all or nothing. */
  get #isStreaming(): boolean {
    return this.options.mode === "serve";
  }

  async #onBarrier(barrier: Barrier): Promise<void> {
    await this.options.beforeWrite?.(barrier);
    await this.options.checkpoints.write(barrier);
    if (barrier.snapshots && this.#isStreaming) await this.#commit();
    this.options.onBarrier?.(barrier);
  }

  /** No record is in the pipeline meanwhile, so the last checkpoint covers all that is published and acknowledged. */
  async #commit(): Promise<void> {
    const { nodes } = this.pipeline;
    for (const node of nodes) if (node.can.twoPhase) await inStep(node, () => node.can.twoPhase!.commit());
    // The reader of a run's output has gone, as `head` does, and has not seen every record.
    if (!this.#isStreaming && nodes.some(({ step, isSatisfied }) => step.kind === "sink" && isSatisfied)) return;
    for (const node of nodes) {
      const { position = null, operator } = node, source = node.instance as Source;
      if (operator?.acknowledge) await inStep(node, () => operator.acknowledge!());
      if (operator || !source.acknowledge || position === null || position === this.#acknowledged.get(node)) continue;
      // A server reads its lookup tables again at every start.
      if (this.#isStreaming && feedsOnlySides(node)) continue;
      await inStep(node, () => source.acknowledge!(position));
      this.#acknowledged.set(node, position);
    }
  }
}

function acknowledges({ operator, instance, position = null }: Node): boolean {
  return operator ? !!operator.acknowledge : position !== null && !!(instance as Source).acknowledge;
}
