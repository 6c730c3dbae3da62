import type { InputStamp } from "../contracts/source.ts";
import { Barrier, type Intake } from "../engine/chunks.ts";
import type { Node } from "../engine/node.ts";
import type { Pipeline } from "../engine/pipeline.ts";
import { rowsOf, sliceOf } from "../engine/slices.ts";
import type { CheckpointCoordinator } from "./coordinator.ts";
import { LedgerKeeper, type RunNote } from "./run_keeper.ts";

export interface CheckpointNote extends RunNote {
  fingerprint: string;
  inputs: InputStamp[];
  /** By source: how many rows after its position, or after its start if it has none, are done. */
  rowsPast: [source: string, rows: number][];
}

/** An `every` below this is met to the record. Above, a commit waits for the end of a block, which threads can then take. */
const EXACT_BELOW = 100_000;
const DEFAULT_INTERVAL = 30_000;

/** Commits a run by count and by time. */
export class Checkpointer extends LedgerKeeper<CheckpointNote> {
  /** A run that has ended reads nothing more, even if the flow has gained a source since. */
  readonly feed = this.hasEnded ? () => Promise.resolve() : undefined;
  readonly #every: number;
  readonly #interval?: number;
  readonly #rowsPast: Map<string, number>;
  /** Rows that a resumed source will give again. */
  readonly #rowsToSkip: Map<string, number>;
  /** By source, since the run first began. */
  readonly #rowsDone: Map<string, number>;
  #cancelTimer?: () => void;
  #isClosed = false;

  constructor(coordinator: CheckpointCoordinator<CheckpointNote>, readonly inputs: InputStamp[]) {
    super(coordinator);
    const { every, interval } = coordinator.options.plan.checkpoint!;
    this.#every = every ?? Infinity;
    this.#interval = interval ?? (every === undefined ? DEFAULT_INTERVAL : undefined);
    this.#rowsPast = new Map(coordinator.checkpoint?.note?.rowsPast);
    this.#rowsToSkip = new Map(this.#rowsPast);
    this.#rowsDone = new Map(coordinator.checkpoint?.steps.map(({ id, counts }) => [id, counts.processed]));
  }

  protected note(phase: RunNote["phase"]): CheckpointNote {
    const { fingerprint, inputs } = this.coordinator.checkpoint?.note ??
      { ...this.coordinator.options.plan, inputs: this.inputs };
    return { phase, fingerprint, inputs, rowsPast: [...this.#rowsPast] };
  }

  override async open(pipeline: Pipeline): Promise<void> {
    await super.open(pipeline);
    if (!this.hasEnded) this.#commitLater();
  }

  allowsThreads({ id }: Node): boolean {
    return this.#every >= EXACT_BELOW && !this.#rowsToSkip.get(id);
  }

  override async admit(intake: Intake): Promise<void> {
    const { source, piece } = intake, rows = rowsOf(intake);
    const skipped = Math.min(this.#rowsToSkip.get(source.id) ?? 0, rows);
    if (skipped > 0) this.#rowsToSkip.set(source.id, this.#rowsToSkip.get(source.id)! - skipped);
    if (skipped > 0 && skipped === rows) return intake.release?.();

    // Cuts depend on the count of rows alone, so a resumed run makes the same batches as an unbroken one.
    const isCut = this.#every < EXACT_BELOW || !("blocks" in source.instance);
    let from = skipped;
    while (isCut && from + this.#rowsToCommit(source) < rows) {
      if (!source.wantsInput || this.pipeline.isFailing) return;
      const count = this.#rowsToCommit(source);
      await this.#send({ is: "intake", source, piece: sliceOf(piece!, from, from += count) }, count);
    }
    await this.#send(from > 0 ? { ...intake, piece: sliceOf(piece!, from, rows) } : intake, rows - from);
  }

  override finish(): Promise<void> {
    this.close();
    return super.finish();
  }

  override close(): void {
    this.#isClosed = true;
    this.#cancelTimer?.();
  }

  #rowsToCommit({ id }: Node): number {
    return this.#every - (this.#rowsDone.get(id) ?? 0) % this.#every;
  }

  #send(intake: Intake, rows: number): Promise<void> {
    const { id } = intake.source, isDue = rows >= this.#rowsToCommit(intake.source) || this.coordinator.isPilingUp;
    this.#rowsDone.set(id, (this.#rowsDone.get(id) ?? 0) + rows);
    this.#rowsPast.set(id, intake.position === undefined ? (this.#rowsPast.get(id) ?? 0) + rows : 0);
    return this.pipeline.admit(intake, isDue ? this.#checkpointBarrier() : new Barrier());
  }

  #checkpointBarrier(): Barrier {
    return this.coordinator.barrier(this.note("reading"));
  }

  /** The interval runs from the end of one commit, so that slow commits can't crowd out the work. */
  #commitLater(): void {
    if (this.#interval === undefined || this.#isClosed) return;
    const { clock } = this.pipeline.options;
    this.#cancelTimer = clock.at(clock.now() + this.#interval, () => {
      // If the commit fails, so has the pipeline, which reports it.
      this.pipeline.flush(this.#checkpointBarrier()).then(() => this.#commitLater(), () => {});
    });
  }
}
