import type { Stored } from "../../contracts/envelope.ts";
import type { Output } from "../../contracts/output.ts";
import type { Batch } from "../../data/batch.ts";
import type { Node } from "../../engine/node.ts";
import { Job, POSTPONED, type Work } from "./job.ts";
import type { TimeLimits } from "./time_limits.ts";

/** Starts the jobs of one step under their events' time limits, and stops them. */
export class StepJobs {
  /** Those that work on while the pipeline does. All their records are stored. Only with `Overlap` are there several. */
  readonly detached: Set<Work> = new Set();
  isStopping = false;
  readonly #running = new Set<Job>();

  constructor(readonly node: Node, readonly limits: TimeLimits) {}

  /** An event with a time limit has a job to itself, so that the time which that takes is its own. */
  sizeOf({ rows, lineage, size }: Batch, most: number): number {
    const count = Math.min(size, most), eventAt = (index: number) => this.limits.limitedEventOf(lineage(rows[index]));
    if (this.limits.isEmpty) return count;
    let same = 1;
    for (const event = eventAt(0); same < count && eventAt(same) === event;) same++;
    return same;
  }

  start(batch: Batch, from: string, out: Output): Job {
    const { node, limits } = this, { clock } = node.context.host, started = clock.now();
    const event = limits.isEmpty ? undefined : limits.limitedEventOf(batch.lineage(batch.rows[0]));
    const timeLeft = event === undefined ? Infinity : limits.timeLeft(event);
    const job = new Job(
      node,
      batch,
      from,
      out,
      timeLeft <= 0 ? limits.errorOf(event!) : this.isStopping ? POSTPONED : undefined,
    );
    const cancel = timeLeft < Infinity
      ? clock.at(started + timeLeft, () => job.cutOff(limits.errorOf(event!)))
      : undefined;
    this.#running.add(job);
    job.ended.then(() => {
      cancel?.();
      this.#running.delete(job);
      if (event !== undefined) limits.spend(event, clock.now() - started);
    });
    return job;
  }

  /** Resolves once all the detached jobs can be handed back. */
  async untilReady(): Promise<void> {
    await Promise.all(Array.from(this.detached, ({ job }) => job.ready));
  }

  /** Begins no further call. The records that come from now on are to be stored. */
  stop(): void {
    this.isStopping = true;
    for (const job of this.#running) job.interrupt();
  }

  /** Gives up the calls that are under way. */
  cutOff(): void {
    for (const job of this.#running) job.cutOff();
  }

  /** Interrupts the detached jobs that have any of these records, and tells whether there are such. */
  interruptFor(envelopes: readonly Stored[]): boolean {
    const ids = new Set(envelopes.map(({ id }) => id));
    const atWork = [...this.detached].filter(({ stored }) => stored.values().some(({ id }) => ids.has(id)));
    for (const { job } of atWork) job.interrupt();
    return atWork.length > 0;
  }
}
