import type { Plan } from "../../contracts/plan.ts";
import type { Batch } from "../../data/batch.ts";
import { eventOf, type Provenance } from "../../data/lineage.ts";
import type { Node } from "../../engine/node.ts";
import { type Job, POSTPONED, untilAnyReady, type Work } from "./job.ts";
import { leadsToReply } from "./reach.ts";

/** How long the pipeline waits for one of these jobs to end. Other callers wait meanwhile, so it is short. */
const PATIENCE = 50;
/** While records wait for room, jobs follow each other for this long and share a checkpoint, up to so many times. */
const BUSY_TIME = 200, MOST_TURNS = 32;

/** What the step's backlog does with the jobs. */
export interface OverlapHost {
  /** Gives nothing if no call may begin. */
  start(part: Batch): Work | undefined;
  finish(work: Work): Promise<void>;
  detach(work: Work): void;
}

/**
 * Lets a step on the way to a reply work on several requests at once, so that a slow one holds up no other caller. Requests
 * without `order_by` have no order between them while they wait for a destination. Jobs begin in the order of their records,
 * and an event is in one job at a time, so its own records keep theirs.
 */
export class Overlap {
  readonly #triggers: Set<string>;
  /** The jobs that have not been finished, with how many of the step's `batchesAtOnce` each takes up. */
  readonly #jobs = new Map<Job, number>();
  readonly #events = new Set<string | undefined>();
  #used = 0;
  /** What the last job took, which tells whether the next is worth waiting for. */
  #milliseconds = 0;

  constructor(readonly node: Node, plan: Plan) {
    const webhooks = plan.steps.filter(({ trigger, type }) => trigger && type === "http").map(({ id }) => id);
    this.#triggers = new Set(leadsToReply(node.id, plan) ? webhooks : []);
  }

  /** How many stored records are worth reading, beside those that are at work. */
  get wanted(): number {
    if (this.#room <= 0 || this.#triggers.size === 0) return 0;
    return this.#room * this.#recordsInBatch * Math.min(Math.ceil(BUSY_TIME / this.#milliseconds), MOST_TURNS);
  }

  /** Whether the record's job could begin now. */
  admits(provenance: Provenance): boolean {
    return this.#room > 0 && provenance.order === undefined && this.#triggers.has(provenance.source) &&
      !this.#events.has(eventOf(provenance));
  }

  has(job: Job): boolean {
    return this.#jobs.has(job);
  }

  /**
   * Begins jobs for the first records, and further ones for as long as they end quickly. No job has more than `most`
   * records. Gives those that it has not begun.
   */
  async run(batch: Batch, most: number, host: OverlapHost): Promise<Batch> {
    const running = new Set<Work>(), deadline = performance.now() + BUSY_TIME;
    let rest = batch;
    for (let goesOn = true; goesOn;) {
      for (let size, work; (size = this.#jobSize(rest, most)) > 0 && (work = host.start(rest.slice(0, size)));) {
        this.#begin(work.job);
        running.add(work);
        rest = rest.slice(size);
      }
      const wait = Math.max(rest.size > 0 ? deadline - performance.now() : 0, PATIENCE);
      if (this.#milliseconds < wait) await untilAnyReady(Array.from(running, ({ job }) => job), wait);
      const ended = [...running].filter(({ job }) => job.isReady);
      for (const work of ended) running.delete(work), await host.finish(work);
      goesOn = ended.length > 0 && performance.now() < deadline && !ended.some(leavesRecords);
    }
    for (const work of running) host.detach(work);
    return rest;
  }

  /** The job makes no more calls. Its results must go on before another begins. */
  end(job: Job): void {
    if (!this.has(job)) return;
    this.#used -= this.#jobs.get(job)!;
    this.#jobs.delete(job);
    for (const event of eventsOf(job)) this.#events.delete(event);
    this.#milliseconds = job.milliseconds;
  }

  #begin(job: Job): void {
    const share = Math.min(Math.ceil(job.batch.size / this.#recordsInBatch), this.#room);
    this.#jobs.set(job, share);
    this.#used += share;
    for (const event of eventsOf(job)) this.#events.add(event);
  }

  /** Events share a job only if there is no room for one each, and the step's calls take several records. */
  #jobSize({ rows, lineage, size }: Batch, most: number): number {
    const room = this.#room, each = this.#recordsInBatch, even = Math.min(Math.ceil(size / room), each);
    const limit = Math.min(size, this.#used === 0 ? most : room * each);
    let count = 0, last: string | undefined;
    for (; count < limit; count++) {
      const provenance = lineage(rows[count]), event = eventOf(provenance);
      if (!this.admits(provenance) || (count >= even && event !== last)) break;
      last = event;
    }
    return count;
  }

  get #room(): number {
    const { batchesAtOnce = 1 } = this.node.can.calls ?? {};
    return batchesAtOnce > 1 ? batchesAtOnce - this.#used : 0;
  }

  get #recordsInBatch(): number {
    const { concurrency = 1, batchesAtOnce = 1 } = this.node.can.calls!;
    return Math.max(Math.floor(concurrency / batchesAtOnce), 1);
  }
}

function eventsOf({ batch: { rows, lineage } }: Job): (string | undefined)[] {
  return Array.from(rows, (row) => eventOf(lineage(row)));
}

/** Whether some of its records may have gone to the backlog, where later ones must wait behind them. */
export function leavesRecords({ job }: Work): boolean {
  return job.failures.some(({ error }) => error === POSTPONED || error.outage);
}
