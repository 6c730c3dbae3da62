import type { Batch } from "../../data/batch.ts";
import { systemClock } from "../../util/clock.ts";
import type { Stored } from "../../contracts/envelope.ts";
import { RecordError } from "../../util/errors.ts";
import { type Provenance, recordId } from "../../data/lineage.ts";
import type { Output } from "../../contracts/output.ts";
import { attempt, withinTimeout } from "../../engine/attempt.ts";
import type { Node } from "../../engine/node.ts";
import { operate } from "../../engine/operate.ts";

/** Fails a record that was not tried, or whose call was cut off. It waits in the backlog, and no failure is counted. */
export const POSTPONED: RecordError = new RecordError("the record was left for later", { class: "io" });

/** With more results than this, a job waits until it is attached, and then holds the pipeline to its end. */
const MOST_KEPT_ROWS = 20_000;

export interface JobFailure {
  batch: Batch;
  row: number;
  error: RecordError;
}

/** A job, and the envelopes of those of its rows that the store has or is about to have. */
export interface Work {
  job: Job;
  stored: Map<number, Stored>;
  /** It began during an outage, to find out whether that is over. */
  isProbe: boolean;
}

/** Resolves once one of the jobs is ready, or the time is up. */
export async function untilAnyReady(jobs: readonly Job[], milliseconds: number): Promise<void> {
  if (jobs.length === 0 || jobs.some(({ isReady }) => isReady)) return;
  const { promise: timeUp, resolve } = Promise.withResolvers<void>();
  const cancel = systemClock.at(Date.now() + milliseconds, resolve);
  await Promise.race([...jobs.map(({ ready }) => ready), timeUp]);
  cancel();
}

/**
 * A step at work on one batch. It keeps what the step emits and fails until it is attached to the pipeline, so the
 * pipeline can go on and take checkpoints meanwhile as if the step had not begun.
 */
export class Job {
  readonly failures: JobFailure[] = [];
  /** Resolves once the step has ended or needs the pipeline. */
  readonly ready: Promise<void>;
  isReady = false;
  /** Resolves once the step has ended, however it went. */
  readonly ended: Promise<unknown>;
  milliseconds = 0;
  readonly #result: Promise<Batch>;
  readonly #emitted: Batch[] = [];
  #keptRows = 0;
  #filtered = 0;
  readonly #interrupted = new AbortController();
  readonly #cutoff = new AbortController();
  readonly #onReady = Promise.withResolvers<void>();
  readonly #attached = Promise.withResolvers<Output>();
  #isStreaming: boolean;

  /** A step that can't work apart from the pipeline streams its results from the start. */
  constructor(
    readonly node: Node,
    readonly batch: Batch,
    readonly from: string,
    out: Output,
    interruption?: RecordError,
  ) {
    if (interruption) this.interrupt(interruption);
    this.ready = this.#onReady.promise;
    this.#isStreaming = !node.can.calls?.concurrency;
    const started = performance.now(), own = this.#outputOver(out);
    const work = async () =>
      await operate(node, node.idempotency?.admit(batch, own) ?? batch, own, from, { isSide: false });
    this.#result = work().finally(() => {
      this.milliseconds = performance.now() - started;
      this.#becomeReady();
    });
    // Whoever attaches it gets the error.
    this.ended = this.#result.catch(() => {});
    if (this.#isStreaming) this.#becomeReady();
  }

  /** No further call is begun. */
  interrupt(error: RecordError = POSTPONED): void {
    this.#interrupted.abort(error);
  }

  /** The calls that are under way fail too. */
  cutOff(error: RecordError = POSTPONED): void {
    this.interrupt(error);
    this.#cutoff.abort(error);
  }

  /** Waits for the step to end. `settle` deals with the failures before the rest of the results go on. */
  async attach(out: Output, settle: () => void): Promise<void> {
    const { node } = this;
    this.#attached.resolve(out);
    const done = await this.#result;
    out.filtered(this.#filtered);
    settle();
    if (node.step.kind === "sink") {
      node.idempotency?.remember(done);
      this.#emitted.push(done);
    }
    await this.#emitKept(out);
  }

  /** A record may fail after it has given some pages of its result, which it gives again when it is next tried. */
  async #emitKept(out: Output): Promise<void> {
    const { batch, failures } = this, idOf = (row: number) => recordId(batch.lineage(row));
    // Copies of one record have one id, and their results can't be told apart.
    const rowsById = Map.groupBy(failures.length > 0 ? batch.rows : [], idOf);
    const unfinished = new Set(failures.map(({ row }) => idOf(row)).filter((id) => rowsById.get(id)?.length === 1));
    const isPartial = ({ path, ...rest }: Provenance) =>
      !!path && unfinished.has(recordId({ ...rest, path: path.slice(0, -1) }));
    for (const kept of this.#emitted.splice(0)) {
      await out.emit(unfinished.size > 0 ? kept.where((row) => !isPartial(kept.lineage(row))) : kept);
    }
  }

  #becomeReady(): void {
    this.isReady = true;
    this.#onReady.resolve();
  }

  #outputOver(out: Output): Output {
    return {
      ...out,
      fail: (batch, row, error) => this.failures.push({ batch, row, error }),
      filtered: (count) => this.#filtered += count,
      interruption: () => this.#interrupted.signal.reason,
      attempt: (work) => this.#attempt(work),
      emit: (batch, target) => this.#emit(batch, target),
    };
  }

  async #attempt<T>(work: (signal: AbortSignal, interrupted?: AbortSignal) => Promise<T>): Promise<T> {
    // What has left can't be taken back, so the step must carry on where it is.
    if (this.#isStreaming && this.node.can.calls?.concurrency) return await attempt(this.node, work);
    const interrupted = this.#interrupted.signal;
    interrupted.throwIfAborted();
    try {
      return await withinTimeout(this.node, (signal) => work(signal, interrupted), this.#cutoff.signal);
    } catch (error) {
      this.node.context.signal.throwIfAborted();
      if (error instanceof RecordError && error.outage) this.interrupt();
      throw error;
    }
  }

  async #emit(batch: Batch, target?: string): Promise<void> {
    const isKept = !this.#isStreaming;
    if (isKept) this.#emitted.push(batch);
    if (isKept && (this.#keptRows += batch.size) <= MOST_KEPT_ROWS) return;
    this.#isStreaming = true;
    this.#becomeReady();
    const out = await this.#attached.promise;
    await this.#emitKept(out);
    if (!isKept) await out.emit(batch, target);
  }
}
