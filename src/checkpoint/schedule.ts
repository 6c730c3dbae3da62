import { isEndlessSource } from "../contracts/plan.ts";
import type { InputStamp } from "../contracts/source.ts";
import { Barrier, type Intake } from "../engine/chunks.ts";
import type { Node } from "../engine/node.ts";
import type { Pipeline } from "../engine/pipeline.ts";
import { rowsOf, sliceOf } from "../engine/slices.ts";
import type { RunNote } from "./checkpoint_store.ts";
import type { CheckpointCoordinator } from "./coordinator.ts";
import type { DurableCheckpoints } from "./durable_checkpoints.ts";

export interface CheckpointNote extends RunNote {
  fingerprint: string;
  inputs: InputStamp[];
  /** By source: how many rows after its position, or after its start if it has none, are done. */
  rowsPast: [source: string, rows: number][];
}

/** An `every` below this is met to the record. Above, a checkpoint waits for the end of a block, which threads can then take. */
const EXACT_BELOW = 100_000;
const DEFAULT_INTERVAL = 30_000;

/** Asks for the checkpoints of a run, by count and by time, as the flow's `checkpoint` says if it has one. */
export class CheckpointSchedule {
  readonly #every: number;
  readonly #interval?: number;
  readonly #rowsPast: Map<string, number>;
  /** Rows that a resumed source will give again. */
  readonly #rowsToSkip: Map<string, number>;
  /** By source, since the run first began. */
  readonly #rowsDone: Map<string, number>;
  #cancelTimer?: () => void;
  #coordinator!: CheckpointCoordinator;
  #isStopped = false;

  constructor(readonly checkpoints: DurableCheckpoints<CheckpointNote>, readonly inputs: InputStamp[]) {
    const { options: { plan }, restored } = checkpoints, { every, interval } = plan.checkpoint ?? { every: Infinity };
    this.#every = every ?? Infinity;
    this.#interval = interval ?? (every === undefined ? DEFAULT_INTERVAL : undefined);
    this.#rowsPast = new Map(restored?.note?.rowsPast);
    this.#rowsToSkip = new Map(this.#rowsPast);
    this.#rowsDone = new Map(restored?.steps.map(({ id, counts }) => [id, counts.processed]));
  }

  get isResumable(): boolean {
    return !!this.checkpoints.options.plan.checkpoint && this.inputs.every(({ stamp }) => stamp !== null);
  }

  progress(): Omit<CheckpointNote, "phase"> {
    const { options: { plan }, restored } = this.checkpoints;
    const { fingerprint, inputs } = restored?.note ?? { fingerprint: plan.fingerprint, inputs: this.inputs };
    return { fingerprint, inputs, rowsPast: [...this.#rowsPast] };
  }

  start(coordinator: CheckpointCoordinator): void {
    this.#coordinator = coordinator;
    this.#checkpointLater();
  }

  stop(): void {
    this.#isStopped = true;
    this.#cancelTimer?.();
  }

  /** Whether the source's blocks may go through other threads, which can't cut a block at a given row. */
  allowsThreads({ id }: Node): boolean {
    return this.#every >= EXACT_BELOW && !this.#rowsToSkip.get(id);
  }

  /** Sends an intake, with a checkpoint barrier wherever one is due. */
  async admit(intake: Intake): Promise<void> {
    const { source, piece } = intake, rows = rowsOf(intake);
    const skipped = Math.min(this.#rowsToSkip.get(source.id) ?? 0, rows);
    if (skipped > 0) this.#rowsToSkip.set(source.id, this.#rowsToSkip.get(source.id)! - skipped);
    if (skipped > 0 && skipped === rows) return intake.release?.();

    // Cuts depend on the count of rows alone, so a resumed run makes the same batches as an unbroken one.
    const isCut = this.#every < EXACT_BELOW || !("blocks" in source.instance);
    let from = skipped;
    while (isCut && from + this.#rowsUntilDue(source) < rows) {
      if (!source.wantsInput || this.#pipeline.isFailing) return;
      const count = this.#rowsUntilDue(source);
      await this.#send({ is: "intake", source, piece: sliceOf(piece!, from, from += count) }, count);
    }
    await this.#send(from > 0 ? { ...intake, piece: sliceOf(piece!, from, rows) } : intake, rows - from);
  }

  get #pipeline(): Pipeline {
    return this.#coordinator.pipeline;
  }

  #rowsUntilDue({ id }: Node): number {
    return this.#every - (this.#rowsDone.get(id) ?? 0) % this.#every;
  }

  #send(intake: Intake, rows: number): Promise<void> {
    const { id, step } = intake.source;
    // A run that never ends is stopped sooner or later, and its input may be gone by the time that it is resumed.
    const isDue = rows >= this.#rowsUntilDue(intake.source) || this.checkpoints.isPilingUp || isEndlessSource(step);
    this.#rowsDone.set(id, (this.#rowsDone.get(id) ?? 0) + rows);
    const keepsPlace = intake.position !== undefined || intake.piece?.onEntry;
    this.#rowsPast.set(id, keepsPlace ? 0 : (this.#rowsPast.get(id) ?? 0) + rows);
    return this.#pipeline.admit(intake, isDue ? this.#coordinator.barrier() : new Barrier());
  }

  /** The interval runs from the end of one checkpoint, so that slow ones can't crowd out the work. */
  #checkpointLater(): void {
    if (this.#interval === undefined || this.#isStopped) return;
    const { clock } = this.#pipeline.options;
    this.#cancelTimer = clock.at(clock.now() + this.#interval, () => {
      // If the checkpoint fails, so has the pipeline, which reports it.
      this.#coordinator.checkpoint().then(() => this.#checkpointLater(), () => {});
    });
  }
}
