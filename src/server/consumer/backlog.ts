import type { Batch } from "../../data/batch.ts";
import { systemClock } from "../../util/clock.ts";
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
import { Job, type JobFailure, POSTPONED } from "./job.ts";
import { AdaptiveBatchSize } from "./batch_size.ts";
import type { TimeLimits } from "./time_limits.ts";

/** How long the pipeline waits for a step's calls before it stores their records and goes on. */
const DETACH_AFTER = 1000;
/** About the milliseconds that storing a record takes. Calls that are quicker than that are worth waiting for. */
const STORING_TIME = 0.1;
/** Records that have waited for `max_outage` fail together, so that each does not cost a checkpoint. */
const EXPIRED_AT_ONCE = 1000, EXPIRY_INTERVAL = 100;

/** A job, and the envelopes of those of its rows that the store has or is about to have. */
interface Work {
  job: Job;
  stored: Map<number, Stored>;
}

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
  readonly #batchSize: AdaptiveBatchSize;
  readonly #sources: Set<string>;
  readonly #mask: (text: string) => string;
  /** No record of this node's is stored, so a new one overtakes none. */
  #isEmpty: boolean;
  /** The records that `next` gave are the last ones. */
  #isLastPage = false;
  /** A job that works on while the pipeline does. All its records are stored. */
  #detached?: Work;
  readonly #running = new Set<Job>();
  #wasSlow = false;
  #isStopping = false;
  /** When to look at the oldest record again, as it may have waited for `max_outage` by then. */
  #expiry = Infinity;
  #onChange?: () => void;

  constructor(readonly node: Node, readonly reader: BacklogReader, readonly limits: TimeLimits, isEmpty: boolean) {
    this.#batchSize = new AdaptiveBatchSize(node.can.calls?.concurrency ?? 1);
    this.#sources = new Set(node.context.plan.steps.filter(({ kind }) => kind === "source").map(({ id }) => id));
    this.#mask = masker(node.context.plan.env.values());
    this.#isEmpty = isEmpty;
  }

  get isEmpty(): boolean {
    return this.#isEmpty;
  }

  /** Resolves once the job that works apart from the pipeline can be handed back. */
  get detached(): Promise<void> | undefined {
    return this.#detached?.job.ready;
  }

  async process(batch: Batch, from: string, out: Output): Promise<void> {
    const recordsAtOnce = this.node.can.calls?.concurrency;
    let deadline = performance.now() + DETACH_AFTER;
    const mayCall = () => this.#isEmpty && !this.#isStopping && (!recordsAtOnce || performance.now() < deadline);
    let rest = batch;
    const isStoredFirst = recordsAtOnce && this.#hasMadeRecords(batch);
    while (!isStoredFirst && rest.size > 0 && mayCall()) {
      const part = rest.slice(0, this.#jobSize(rest, recordsAtOnce ? this.#nextSize() : Infinity));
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
    const { breaker, reader, node } = this, { outage } = breaker, now = node.context.host.clock.now();
    this.#isLastPage = false;
    if (this.#detached) return this.#detached.job.isReady ? returning([...this.#detached.stored.values()]) : [];
    const size = !outage ? this.#nextSize() : now < this.#expiry ? 1 : EXPIRED_AT_ONCE,
      page = await reader.first(size);
    this.#expiry = Infinity;
    if (page.length === 0) {
      [this.#isEmpty, breaker.outage] = [true, undefined];
      return [];
    }
    if (outage) return await this.#nextInOutage(outage, page, now);
    const due = page.slice(0, this.#jobSize(batchOf(page), firstOfOneInput(page).length));
    this.#isLastPage = page.length < size && due.length === page.length;
    return returning(due);
  }

  async resume(returned: readonly Returned[], out: Output): Promise<void> {
    const { node } = this, envelopes = returned.map(({ parked }) => parked), detached = this.#detached;
    for (const envelope of envelopes) node.earlier.set(envelope.provenance, envelope);
    node.arrivedBy = node.edgeFrom(envelopes[0].from);
    this.#detached = undefined;
    if (detached) {
      node.counts.milliseconds += detached.job.milliseconds;
      return await this.#finish(detached, out);
    }
    const batch = batchOf(envelopes), { message } = returned[0];
    if (message !== undefined) {
      const problem = `${message}; that has lasted for the \`max_outage\` of ${formatDuration(node.step.maxOutage!)}`;
      for (const row of batch.rows) out.fail(batch, row, new RecordError(problem, { class: "io", isFinal: true }));
      return;
    }
    this.#isEmpty = this.#isLastPage;
    await this.#run(batch, envelopes[0].from!, new Map(envelopes.entries()), out, performance.now() + DETACH_AFTER);
  }

  /** Begins no further call. Records that come from now on are stored. */
  stop(): void {
    this.#isStopping = true;
    for (const job of this.#running) job.interrupt();
  }

  /** Gives up the calls that are under way. */
  cutOff(): void {
    for (const job of this.#running) job.cutOff();
  }

  /** These records are about to be taken out. If calls for them are under way, no more are begun, and it says so. */
  interruptFor(envelopes: readonly Stored[]): boolean {
    const ids = new Set(envelopes.map(({ id }) => id));
    const isAtWork = !!this.#detached?.stored.values().some(({ id }) => ids.has(id));
    if (isAtWork) this.#detached!.job.interrupt();
    // The backlog may be empty afterwards, which ends the outage.
    this.#expiry = -Infinity;
    this.#onChange?.();
    return isAtWork;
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

  #nextSize(): number {
    return this.#batchSize.atLeast(this.node.can.calls?.concurrency ?? 1);
  }

  readonly #tryNow = (): void => {
    if (this.breaker.outage) this.breaker.outage.nextTry = -Infinity;
    this.#onChange?.();
  };

  get #dueAt(): number {
    if (this.#detached) return this.#detached.job.isReady ? -Infinity : Infinity;
    return this.#isEmpty ? Infinity : Math.min(this.breaker.outage?.nextTry ?? -Infinity, this.#expiry);
  }

  /**
   * What a step such as `batch` makes, and under which id, depends on timing. After a crash the same id could stand for
   * other contents, so such a record is stored before it leaves the flow.
   */
  #hasMadeRecords({ rows, lineage }: Batch): boolean {
    return rows.some((row) => !this.#sources.has(lineage.source ?? lineage(row).source));
  }

  /** An event with a time limit has a job to itself, so that the time which that takes is its own. */
  #jobSize({ rows, lineage, size }: Batch, most: number): number {
    const count = Math.min(size, most), eventAt = (index: number) => this.limits.limitedEventOf(lineage(rows[index]));
    if (this.limits.isEmpty) return count;
    let same = 1;
    for (const event = eventAt(0); same < count && eventAt(same) === event;) same++;
    return same;
  }

  async #run(batch: Batch, from: string, stored: Work["stored"], out: Output, deadline: number): Promise<void> {
    const work = { job: this.#start(batch, from, out), stored }, { job } = work;
    if (!job.isReady && !this.#wasSlow) {
      const { promise: timeUp, resolve } = Promise.withResolvers<void>();
      const cancel = systemClock.at(Date.now() + deadline - performance.now(), resolve);
      await Promise.race([job.ready, timeUp]);
      cancel();
    }
    if (job.isReady) return await this.#finish(work, out);
    for (const row of batch.rows) stored.set(row, this.#keep(work, row));
    this.#detached = work;
    // The destination has slowed down, and a job of this size would go uncommitted for long.
    if (batch.size > this.#batchSize.least) job.interrupt();
    this.#batchSize.size = this.#batchSize.least;
    job.ready.then(() => this.#onChange?.());
  }

  #start(batch: Batch, from: string, out: Output): Job {
    const { node, limits } = this, { clock } = node.context.host, started = clock.now();
    const event = limits.isEmpty ? undefined : limits.limitedEventOf(batch.lineage(batch.rows[0]));
    const timeLeft = event === undefined ? Infinity : limits.timeLeft(event);
    const job = new Job(
      node,
      batch,
      from,
      out,
      timeLeft <= 0 ? limits.errorOf(event!) : this.#isStopping ? POSTPONED : undefined,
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

  #finish(work: Work, out: Output): Promise<void> {
    const { job } = work;
    return job.attach(out, () => {
      this.#wasSlow = job.milliseconds > DETACH_AFTER;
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
    if (down.length > 0) {
      down.forEach(maskError);
      const since = stored.get(down[0].row)?.backlog?.outage?.since ?? clock.now();
      breaker.open(down[0].error, since, clock.now());
      const { recovered } = down[0].error;
      if (recovered?.aborted) this.#tryNow();
      else recovered?.addEventListener("abort", this.#tryNow);
      this.#expiry = breaker.outage!.since + (node.step.maxOutage ?? Infinity);
      if (!wasDown) node.context.log("warn", `${down[0].error.message}; the step's records wait until that is over`);
    } else if (waiting.length < batch.size) {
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
    this.#isEmpty = false;
    this.#onChange?.();
    return stored;
  }
}

/** Records that are handed back together must have come by one edge, which is part of their key for the receiver. */
function firstOfOneInput(envelopes: Stored[]): Stored[] {
  const other = envelopes.findIndex(({ from }) => from !== envelopes[0].from);
  return other < 0 ? envelopes : envelopes.slice(0, other);
}
