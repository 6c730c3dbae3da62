import type { Batch } from "../../data/batch.ts";
import { formatDuration } from "../../util/duration.ts";
import { batchOf, type Envelope, type Returned, stamped, type Stored } from "../../contracts/envelope.ts";
import { RecordError } from "../../util/errors.ts";
import { maskError } from "../../engine/policy.ts";
import { masker } from "../../data/secrets.ts";
import type { Output } from "../../contracts/output.ts";
import { returning } from "../../stored/redelivery.ts";
import { type Backlog, type Node, readsTablesOnly } from "../../engine/node.ts";
import type { BacklogReader } from "./backlog_reader.ts";
import { CatchUp } from "./catch_up.ts";
import { CircuitBreaker, type Outage, recoveryOf } from "./circuit_breaker.ts";
import { type JobFailure, POSTPONED, untilAnyReady, type Work } from "./job.ts";
import { leavesRecords, Overlap } from "./overlap.ts";
import { AdaptiveBatchSize } from "./batch_size.ts";
import { StepJobs } from "./step_jobs.ts";
import type { TimeLimits } from "./time_limits.ts";

/** How long the pipeline waits for a step's calls before it stores their records and goes on. */
const DETACH_AFTER = 1000;
/** About the milliseconds that storing a record takes. Calls that are quicker than that are worth waiting for. */
const STORING_TIME = 0.1;
/** Records that have waited for `max_outage` fail together, so that each does not cost a checkpoint. */
const EXPIRED_AT_ONCE = 1000, EXPIRY_INTERVAL = 100;

/** Whether the step may call out. A lookup table is read again at every start, so nothing of it is stored. */
export function needsBacklog(node: Node): boolean {
  return !!node.operator && (!node.isBuiltIn || !!node.can.calls) && !node.gate && !readsTablesOnly(node);
}

/**
 * The durable backlog of a served step that calls out. While the destination keeps up, records go straight through.
 * Once it is down or slow, or the flow is stopping, they are stored in order, and the rest of the flow goes on and takes
 * checkpoints. The consumer redelivers them when `untilDue` resolves, and each leaves the store together with its results.
 */
export class StepBacklog implements Backlog {
  readonly breaker: CircuitBreaker = new CircuitBreaker();
  readonly catchUp: CatchUp = new CatchUp();
  readonly jobs: StepJobs;
  readonly #batchSize: AdaptiveBatchSize;
  readonly #sources: Set<string>;
  readonly #mask: (text: string) => string;
  /** No record of this node's is stored, so a new one overtakes none. */
  #isEmpty: boolean;
  #waitingSince: number;
  /** The records that `next` gave are the last ones. */
  #isLastPage = false;
  /** The detached jobs whose records `next` gave. */
  #handedBack: Work[] = [];
  readonly #overlap: Overlap;
  /** Since `next` last looked, a record may have come that can begin beside the detached jobs. */
  #mayHaveMore = false;
  #wasSlow = false;
  /** When to look at the oldest record again, as it may have waited for `max_outage` by then. */
  #expiry = Infinity;
  #onChange?: () => void;

  constructor(readonly node: Node, readonly reader: BacklogReader, limits: TimeLimits, isEmpty: boolean) {
    this.jobs = new StepJobs(node, limits);
    this.#batchSize = new AdaptiveBatchSize(node.can.calls?.concurrency ?? 1);
    this.#sources = new Set(node.context.plan.steps.filter(({ kind }) => kind === "source").map(({ id }) => id));
    this.#mask = masker(node.context.plan.env.values());
    this.#overlap = new Overlap(node, limits.plan);
    this.#isEmpty = isEmpty;
    this.#waitingSince = isEmpty ? Infinity : -Infinity;
  }

  get isEmpty(): boolean {
    return this.#isEmpty;
  }

  /** No record that was stored before this time is still here, or on its way from here through the flow. */
  get waitingSince(): number {
    return this.#waitingSince;
  }

  /** The records that `next` gave have been through the flow. */
  noteRoundEnded(): void {
    if (this.#isEmpty) this.#waitingSince = Infinity;
  }

  async process(batch: Batch, from: string, out: Output): Promise<void> {
    const recordsAtOnce = this.node.can.calls?.concurrency;
    let deadline = performance.now() + DETACH_AFTER;
    const mayCall = () => this.#isEmpty && !this.jobs.isStopping && (!recordsAtOnce || performance.now() < deadline);
    let rest = batch;
    const isStoredFirst = recordsAtOnce && this.#hasMadeRecords(batch);
    while (!isStoredFirst && rest.size > 0 && mayCall()) {
      if (this.#overlaps(rest)) {
        rest = await this.#runOverlapping(rest, from, new Map(), out);
        continue;
      }
      const part = rest.slice(0, this.jobs.sizeOf(rest, recordsAtOnce ? this.#nextSize() : Infinity));
      rest = rest.slice(part.size);
      await this.#run(part, from, new Map(), out, deadline);
      deadline += part.size * STORING_TIME;
    }
    for (const row of rest.rows) this.#store(this.node.envelopeOf(rest, row, from));
    this.catchUp.noteJoined(rest.size);
  }

  /** Resolves when `next` may have records to give, or the signal aborts. */
  async untilDue(signal: AbortSignal): Promise<void> {
    const { clock } = this.node.context.host;
    while (!signal.aborted && this.#dueAt > clock.now()) {
      const { promise, resolve } = Promise.withResolvers<void>(), wake = this.#onChange = () => resolve();
      const cancel = this.#dueAt < Infinity ? clock.at(this.#dueAt, wake) : undefined;
      signal.addEventListener("abort", wake);
      await promise;
      cancel?.();
      signal.removeEventListener("abort", wake);
    }
  }

  /** The records for `resume`. Those with a message have waited too long. Call it between two rounds. */
  async next(): Promise<Returned[]> {
    const { breaker, node } = this, { outage } = breaker, now = node.context.host.clock.now();
    this.#isLastPage = false;
    if (this.jobs.detached.size > 0) return returning(await this.#nextWhileDetached());
    const size = !outage ? this.#nextSize() : now < this.#expiry ? 1 : EXPIRED_AT_ONCE;
    const asked = outage ? size : Math.max(size, this.#overlap.wanted), page = await this.#oldest(asked);
    this.#expiry = Infinity;
    if (page.length === 0) {
      [this.#isEmpty, breaker.outage] = [true, undefined];
      return [];
    }
    if (outage) return await this.#nextInOutage(outage, page, now);
    const most = Math.min(firstOfOneInput(page).length, this.#overlap.admits(page[0].provenance) ? asked : size);
    const due = page.slice(0, this.jobs.sizeOf(batchOf(page), most));
    this.#isLastPage = page.length < asked && due.length === page.length;
    return returning(due);
  }

  /** As `next`, with only the records of detached jobs that are ready. */
  ended(): Stored[] {
    const ready = [...this.jobs.detached].filter(({ job }) => job.isReady);
    this.#handedBack = ready.filter(({ job }) => job.from === ready[0].job.from);
    return this.#handedBack.flatMap(({ stored }) => [...stored.values()]);
  }

  async resume(returned: readonly Returned[], out: Output): Promise<void> {
    const { node } = this, envelopes = returned.map(({ parked }) => parked), ended = this.#handedBack.splice(0);
    for (const envelope of envelopes) node.earlier.set(envelope.provenance, envelope);
    node.arrivedBy = node.edgeFrom(envelopes[0].from);
    for (const work of ended) {
      this.jobs.detached.delete(work);
      envelopes.splice(0, work.stored.size);
      node.counts.milliseconds += work.job.milliseconds;
      await this.#finish(work, out);
    }
    if (envelopes.length === 0) return;
    const batch = batchOf(envelopes), { message } = returned[0];
    if (message !== undefined) {
      const problem = `${message}; that has lasted for the \`max_outage\` of ${formatDuration(node.step.maxOutage!)}`;
      for (const row of batch.rows) out.fail(batch, row, new RecordError(problem, { class: "io", isFinal: true }));
      return;
    }
    this.#isEmpty = this.#isLastPage;
    const from = envelopes[0].from!, stored = new Map(envelopes.entries());
    if (this.jobs.detached.size + ended.length === 0 && !this.#overlaps(batch)) {
      return await this.#run(batch, from, stored, out, performance.now() + DETACH_AFTER);
    }
    const rest = await this.#runOverlapping(batch, from, stored, out);
    for (const row of rest.rows) this.#store(envelopes[row]);
  }

  /** These records are about to be taken out. If calls for them are under way, no more are begun, and it says so. */
  interruptFor(envelopes: readonly Stored[]): boolean {
    this.#mayHaveMore = true;
    // The backlog may be empty afterwards, which ends the outage.
    this.#expiry = -Infinity;
    this.#onChange?.();
    return this.jobs.interruptFor(envelopes);
  }

  /** The records of the jobs that have ended, and behind them those that can begin beside the others. */
  async #nextWhileDetached(): Promise<Stored[]> {
    const ended = this.ended(), overlap = this.#overlap;
    const mayBegin = this.jobs.detached.values().every((work) => overlap.has(work.job) && !leavesRecords(work));
    for (const { job } of this.#handedBack) overlap.end(job);
    this.#mayHaveMore = false;
    if (!mayBegin || this.breaker.outage || overlap.wanted === 0) return ended;
    const atWork = new Set(this.jobs.detached.values().flatMap(({ stored }) => stored.values().map(({ id }) => id)));
    const waiting = (await this.#oldest(atWork.size + overlap.wanted)).filter(({ id }) => !atWork.has(id));
    return waiting.length > 0 && overlap.admits(waiting[0].provenance)
      ? firstOfOneInput([...ended, ...waiting])
      : ended;
  }

  async #nextInOutage(outage: Outage, page: Stored[], now: number): Promise<Returned[]> {
    const { maxOutage = Infinity } = this.node.step;
    const expiryOf = ({ storedAt }: Stored) => Math.max(storedAt, outage.since) + maxOutage;
    const expired = page.filter((stored) => expiryOf(stored) <= now), due = firstOfOneInput(expired);
    const waiting = due.length === expired.length ? page[expired.length] : undefined;
    this.#expiry = waiting ? Math.max(expiryOf(waiting), now + EXPIRY_INTERVAL) : now;
    if (due.length > 0) return returning(due).map((each) => ({ ...each, message: outage.message }));
    if (now < outage.nextTry) return [];
    const probe = outage.triesOther ? await this.reader.another(page[0]) : page[0];
    if (!probe) this.breaker.passOverOther(now);
    return returning(probe ? [probe] : []);
  }

  async #oldest(count: number): Promise<Stored[]> {
    const page = await this.reader.first(count);
    if (page.length > 0) this.#waitingSince = page[0].storedAt;
    return page;
  }

  #nextSize(): number {
    return this.#batchSize.atLeast(this.node.can.calls?.concurrency ?? 1);
  }

  readonly #tryNow = (): void => {
    if (this.breaker.outage) this.breaker.outage.nextTry = -Infinity;
    this.#onChange?.();
  };

  get #dueAt(): number {
    if (this.jobs.detached.size > 0) {
      return this.#mayHaveMore || this.jobs.detached.values().some(({ job }) => job.isReady) ? -Infinity : Infinity;
    }
    return this.#isEmpty ? Infinity : Math.min(this.breaker.outage?.nextTry ?? -Infinity, this.#expiry);
  }

  /**
   * What a step such as `batch` makes, and under which id, depends on timing. After a crash the same id could stand for
   * other contents, so such a record is stored before it leaves the flow.
   */
  #hasMadeRecords({ rows, lineage }: Batch): boolean {
    return rows.some((row) => !this.#sources.has(lineage.source ?? lineage(row).source));
  }

  async #run(batch: Batch, from: string, stored: Work["stored"], out: Output, deadline: number): Promise<void> {
    const work = this.#start(batch, from, stored, out), { job } = work;
    if (!this.#wasSlow) await untilAnyReady([job], deadline - performance.now());
    if (job.isReady) return await this.#finish(work, out);
    this.#detach(work);
    // The destination has slowed down, and a job of this size would go uncommitted for long.
    if (batch.size > this.#batchSize.least) job.interrupt();
    this.#batchSize.size = this.#batchSize.least;
  }

  #overlaps({ rows, lineage }: Batch): boolean {
    return !this.breaker.outage && this.#overlap.wanted > 0 && this.#overlap.admits(lineage(rows[0]));
  }

  #runOverlapping(batch: Batch, from: string, stored: Work["stored"], out: Output): Promise<Batch> {
    const storedOf = ({ rows }: Batch) =>
      new Map(stored.size > 0 ? Array.from(rows, (at) => [at, stored.get(at)!]) : []);
    return this.#overlap.run(batch, this.#nextSize(), {
      start: (part) =>
        this.jobs.isStopping || this.breaker.outage ? undefined : this.#start(part, from, storedOf(part), out),
      finish: (work) => this.#finish(work, out),
      detach: (work) => this.#detach(work),
    });
  }

  #detach(work: Work): void {
    for (const row of work.job.batch.rows) work.stored.set(row, this.#keep(work, row));
    this.jobs.detached.add(work);
    work.job.ready.then(() => this.#onChange?.());
  }

  #start(batch: Batch, from: string, stored: Work["stored"], out: Output): Work {
    return { job: this.jobs.start(batch, from, out), stored, isProbe: !!this.breaker.outage };
  }

  #finish(work: Work, out: Output): Promise<void> {
    const { job } = work;
    return job.attach(out, () => {
      this.#overlap.end(job);
      this.#mayHaveMore = true;
      this.#wasSlow = job.milliseconds > DETACH_AFTER;
      if (this.#wasSlow) this.#batchSize.size = this.#batchSize.least;
      if (job.failures.length === 0 && !this.#wasSlow) this.#batchSize.note(job.batch.size, job.milliseconds);
      this.#settle(work, out);
    });
  }

  /** Stores the records that are to wait for the destination, and fails the others. */
  #settle(work: Work, out: Output): void {
    const { node, breaker } = this, { job: { batch, failures }, stored } = work, { clock } = node.context.host;
    const isTheirOwn = ({ row, error }: JobFailure) => {
      const wasAtFault = !!node.earlier.get(batch.lineage(row))?.isAtFault;
      return error !== POSTPONED && (!error.outage || breaker.isAtFault(stored.get(row)?.id, wasAtFault, error));
    };
    const own = new Set(failures.filter(isTheirOwn)), waiting = failures.filter((failure) => !own.has(failure));
    const down = waiting.filter(({ error }) => error.outage), wasDown = !!breaker.outage;
    for (const { id } of stored.values()) breaker.forget(id);
    for (const { batch, row, error } of own) out.fail(batch, row, error);
    down.forEach(maskError);
    // A job that began before the outage tells nothing about how that goes on.
    const isCurrent = work.isProbe || !wasDown;
    if (isCurrent && down.length > 0) {
      const since = stored.get(down[0].row)?.backlog?.outage?.since ?? clock.now();
      breaker.open(down[0].error, since, clock.now());
      const { recovered } = down[0].error;
      if (recovered?.aborted) this.#tryNow();
      else recovered?.addEventListener("abort", this.#tryNow);
      this.#expiry = breaker.outage!.since + (node.step.maxOutage ?? Infinity);
      if (!wasDown) node.context.log("warn", `${down[0].error.message}; the step's records wait until that is over`);
    } else if (isCurrent && waiting.length < batch.size) {
      breaker.close(failures.length < batch.size || failures.some(({ error }) => error.class === "data"));
      this.#expiry = Infinity;
      if (stored.size > 0 && waiting.length === 0) this.catchUp.noteCalls(work.job.milliseconds);
      if (wasDown) node.context.log("info", recoveryOf(node.step));
    }
    for (const { row, error } of waiting.sort((a, b) => a.row - b.row)) {
      const { id } = this.#keep(work, row, error.outage ? error : undefined);
      if (error.outage) breaker.suspect(id);
    }
  }

  /** A record that is stored already keeps its id, and so its place. */
  #keep({ job: { batch, from }, stored }: Work, row: number, error?: RecordError): Stored {
    const outage = error && { since: this.breaker.outage!.since, message: this.#mask(error.message) };
    return this.#store(stored.get(row) ?? this.node.envelopeOf(batch, row, from), outage);
  }

  #store(envelope: Envelope | Stored, outage = envelope.backlog?.outage): Stored {
    const { node } = this, known = "id" in envelope ? envelope : stamped(envelope, node.context.host.clock.now());
    const { provenance } = known;
    const stored = { ...known, key: provenance.order, backlog: { ...this.reader.placeOf(provenance), outage } };
    node.repark(stored);
    this.#waitingSince = Math.min(this.#waitingSince, stored.storedAt);
    [this.#isEmpty, this.#mayHaveMore] = [false, true];
    this.#onChange?.();
    return stored;
  }
}

/** Records that are handed back together must have come by one edge, which is part of their key for the receiver. */
function firstOfOneInput(envelopes: Stored[]): Stored[] {
  const other = envelopes.findIndex(({ from }) => from !== envelopes[0].from);
  return other < 0 ? envelopes : envelopes.slice(0, other);
}
