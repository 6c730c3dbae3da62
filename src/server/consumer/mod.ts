import { type Clock, rest, systemClock } from "../../util/clock.ts";
import type { Host, LogEntry } from "../../contracts/context.ts";
import type { Plan } from "../../contracts/plan.ts";
import type { Registry } from "../../contracts/registry.ts";
import type { Key, Lease, Store } from "../../contracts/store.ts";
import { CheckpointCoordinator } from "../../checkpoint/coordinator.ts";
import { RedeliveryScheduler } from "../../stored/scheduler.ts";
import { DurableCheckpoints } from "../../checkpoint/durable_checkpoints.ts";
import { newRunId } from "../../runtime/session.ts";
import { Mutex } from "../../util/mutex.ts";
import type { ReplyWaiters } from "../reply_waiters.ts";
import type { Admission } from "../../contracts/trigger.ts";
import { DEFAULT_MAX_BACKLOG } from "../intake.ts";
import type { ServedKeys } from "../keys.ts";
import type { Membership } from "../memberships.ts";
import type { FlowObserver } from "../observe/flow_observer.ts";
import { leastOf, type Room } from "../topic_backpressure.ts";
import { followBacklogs } from "./backlog_progress.ts";
import { Backlogs } from "./backlogs.ts";
import type { BrokerConnection } from "./brokers/connection.ts";
import type { BrokerFeed } from "./brokers/feed.ts";
import { openBrokerReaders } from "./brokers/mod.ts";
import { ReplyTracker } from "./reply_tracker.ts";
import { backlogOf, type Feed } from "./feeds.ts";
import { FeedReader, type ReaderHost } from "./feed_reader.ts";
import { EventProcessor } from "./event_processor.ts";
import type { Assignment } from "./assignment.ts";
import { Sources } from "./sources.ts";
import { ServedRetryPolicy } from "./retry_policy.ts";
import { TimeLimits } from "./time_limits.ts";

export interface ConsumerOptions {
  plan: Plan;
  keys: ServedKeys;
  /** Those of the triggers that are on. */
  memberships: readonly Membership[];
  admissions: ReadonlyMap<string, Admission | undefined>;
  feeds: readonly Feed[];
  /** Those of the triggers that are off are among them. */
  brokers: readonly BrokerFeed[];
  replyWaiters: ReplyWaiters;
  observer: FlowObserver;
  /** See `TopicBackpressure`. */
  onAppended(logs: Key[]): void;
  room(): Promise<Room>;
  /** Whether the store has added triggers that the plan has not met yet. */
  isOutdated(): Promise<boolean>;
  registry: Registry;
  store: Store;
  /** The data folder. */
  folder?: string;
  baseUrl?: string;
  functions: Host["functions"];
  clock: Clock;
  log(entry: LogEntry): void;
}

const ROOM_WAIT = 200;
/** How long the calls under way may take once the flow is to stop, and the last checkpoint after that. */
export const GRACE = 4000;
const LAST_CHECKPOINT = 750;

/**
 * Runs a flow on its assigned partitions, while this process holds a member lease. It works in rounds: read some events,
 * send them through the steps, and take a checkpoint that moves the cursor past them. Whenever it stops, and however, the
 * store describes the end of a round, and the next consumer starts from there.
 */
export class Consumer {
  /** It has recovered, and is taking events. */
  isReady = false;
  readonly #retryPolicy: ServedRetryPolicy;
  readonly #replies: ReplyTracker;
  readonly #mutex = new Mutex();
  /** Held for a whole event, whereas retries, timers and backlogs may come between the rounds of a long one. */
  readonly #turns = new Mutex();
  /** Gives up the round at hand. */
  readonly #failure = new AbortController();
  /** Starts no further round. */
  readonly #halt = new AbortController();
  readonly #stopTimers: (() => void)[] = [];
  /** By the trigger of a topic or a broker, or else for the flow's own log: why it is not being read. */
  readonly #holds = new Map<string | undefined, string>();
  #processor!: EventProcessor;
  #backlogs?: Backlogs;
  #lastLogged?: string;

  /** `onProgress` is called after each round, and at the start if there is nothing to do. */
  constructor(
    readonly options: ConsumerOptions,
    readonly lease: Lease,
    readonly assignment: Assignment,
    readonly connections: readonly BrokerConnection[],
    readonly onProgress: () => void,
  ) {
    this.#replies = new ReplyTracker(options.plan, options.replyWaiters, options.observer.telemetry.secrets.mask);
    this.#retryPolicy = new ServedRetryPolicy(options.plan.steps, this.#replies, options.observer);
    this.#failure.signal.addEventListener("abort", () => {
      this.#halt.abort();
      for (const cancel of this.#stopTimers) cancel();
    });
    lease.lost.addEventListener("abort", () => this.#failure.abort(lease.lost.reason));
  }

  /** The first step whose destination is down, and what is wrong. */
  get outage(): [step: string, message: string] | undefined {
    return this.#retryPolicy.outages.entries().next().value ?? this.#backlogs?.outage;
  }

  /** The full topic or backlog that keeps it from reading events. */
  get heldBy(): string | undefined {
    return this.#holds.values().next().value;
  }

  /** Whether it can apply requests. It can't while a step waits for its destination in the middle of a round. */
  get isAnswering(): boolean {
    return this.#retryPolicy.outages.size === 0;
  }

  /** Whether some step's destination is down or slow. */
  get hasBacklog(): boolean {
    return this.#backlogs?.areEmpty === false;
  }

  /**
   * Has `run` resolve after the round at hand. No further call begins, and those under way are cut off after `grace`;
   * their records stay in the backlogs. A round that is stuck in any other way is left for the next start.
   */
  stop(grace = GRACE): void {
    if (this.#failure.signal.aborted) return;
    const leave = () => this.#failure.abort(LEFT_FOR_LATER), backlogs = () => this.#backlogs?.all ?? [];
    this.#halt.abort();
    for (const { jobs } of backlogs()) jobs.stop();
    this.#stopTimers.push(
      systemClock.at(Date.now() + grace, () => backlogs().forEach(({ jobs }) => jobs.cutOff())),
      systemClock.at(Date.now() + grace + LAST_CHECKPOINT, leave),
    );
    this.#retryPolicy.onHold = leave;
    if (!this.isAnswering) leave();
  }

  /** Rejects if a step or a checkpoint fails, or the lease is lost. */
  async run(): Promise<void> {
    const { signal } = this.#failure, processor = this.#processor = await this.#build();
    using _watched = this.options.observer.attach(processor.pipeline.nodes);
    const failed = new Promise((resolve) => signal.addEventListener("abort", resolve));
    try {
      // A step may be stuck in a call, and a failure must not wait for it.
      if (!signal.aborted) await Promise.race([this.#work(processor), failed]);
    } catch (error) {
      this.#failure.abort(error);
    }
    const { aborted, reason } = signal;
    await processor.close(!aborted);
    if (aborted && reason !== LEFT_FOR_LATER) throw reason;
  }

  async #build(): Promise<EventProcessor> {
    const { registry, folder, clock, log, observer } = this.options, { lease } = this;
    const limits = new TimeLimits(this.options.plan);
    const steps = this.options.plan.steps.map((step) =>
      step.trigger ? { ...step, when: undefined } : { ...step, timeout: step.timeout ?? limits.longestCallOf(step) }
    );
    const plan = { ...this.options.plan, steps };
    const runId = newRunId(clock), replies = this.#replies;
    const { claims, isLeader } = this.assignment, held = { lease, claims, isFollower: !isLeader };
    const checkpoints = await DurableCheckpoints.recover({ ...this.options, ...held, plan, scope: "serve", runId });
    checkpoints.onAppended = this.options.onAppended;
    const host: Host = {
      clock,
      log,
      dataFolder: folder,
      baseUrl: this.options.baseUrl,
      functions: this.options.functions,
      get cause() {
        return replies.cause;
      },
      reply: (provenance, reply) => replies.reply(provenance, reply),
      mask: replies.mask,
      collect() {},
    };
    const coordinator = await CheckpointCoordinator.create(plan, {
      registry,
      mode: "serve",
      host,
      checkpoints,
      retryPolicy: this.#retryPolicy,
      controller: this.#failure,
      beforeWrite: (barrier) => replies.gather(barrier, this.#processor.redelivery.nodes),
      onBarrier: (barrier) => (this.#processor.onBarrier(barrier), replies.committed()),
      onTimer: () => this.#exclusively(() => this.#processor.checkpoint()),
    });
    return new EventProcessor(coordinator, checkpoints, replies, this.assignment, observer, limits);
  }

  async #work(processor: EventProcessor): Promise<void> {
    const { plan, store, feeds, admissions } = this.options,
      { pipeline, redelivery } = processor,
      { assignment } = this;
    const { signal } = this.#halt, exclusively = (work: () => Promise<void>) => this.#exclusively(work);
    const halted = new Promise((resolve) => signal.addEventListener("abort", resolve));
    const unlessHalted = async (work: () => Promise<void>) => signal.aborted || await Promise.race([work(), halted]);
    const sources = new Sources(processor, async (work) => {
      // Until it is ready it reads no topic, and so might wait for itself.
      await this.#untilRoom(undefined, this.isReady);
      await this.#turns.run(() => exclusively(work));
    });
    const reader: ReaderHost = {
      ...{ options: this.options, processor, signal, exclusively, onProgress: this.onProgress },
      inTurn: (work) => this.#turns.run(work),
      untilRoom: (trigger, heedsTopics) => this.#untilRoom(trigger, heedsTopics),
    };
    const readers = (assignment.partitions.size > 0 ? feeds : []).map((feed) => new FeedReader(feed, reader));
    const backlogs = this.#backlogs = await Backlogs.open(redelivery, assignment, processor.limits);
    await processor.open(plan, admissions);
    const brokerReaders = await openBrokerReaders(this.connections, reader);
    followBacklogs(pipeline.nodes, backlogs.all, this.options.clock);
    redelivery.holdsEvents = true;
    await unlessHalted(() => sources.readTables());
    const draining = backlogs.run(signal, exclusively);
    if (plan.steps.some(({ trigger }) => trigger?.namesRecords)) await readers[0]?.completePartialEvent();
    await unlessHalted(() => sources.readOthers());
    redelivery.holdsEvents = signal.aborted;
    await exclusively(() => processor.releaseKeys());
    this.isReady = true;
    pipeline.startTimers();
    sources.startEndless();
    const ownership = assignment.isWhole ? undefined : assignment;
    const scheduler = new RedeliveryScheduler(redelivery, {
      exclusively,
      cutOff: (envelopes) => backlogs.cutOff(envelopes, GRACE),
      ownership,
    });
    processor.checkpoints.onParked = (parked) => scheduler.noteParked(parked);
    const waiting = await Promise.all(readers.map(({ feed }) => backlogOf(store, feed)));
    if (readers.length > 0 && brokerReaders.length === 0 && waiting.every((count) => count === 0)) this.onProgress();
    const all = [...readers, ...brokerReaders];
    if (!signal.aborted) await Promise.all([scheduler.run(signal), ...all.map((each) => each.run())]);
    await draining;
    await this.#mutex.run(() => this.#withCheckpoint(() => backlogs.finish()));
  }

  /**
   * Gives the number of events that then fit in the steps' backlogs and, if it `heedsTopics`, in the topics that the
   * flow writes. `trigger` is that of a topic or a broker which is to be read.
   */
  async #untilRoom(trigger: string | undefined, heedsTopics: boolean): Promise<number> {
    const { room, log, plan } = this.options, { signal } = this.#halt;
    const limit = plan.steps.find(({ id }) => id === trigger)?.trigger?.maxBacklog ?? plan.maxBacklog;
    await this.#backlogs!.catchUp(signal, (work) => this.#exclusively(work));
    while (!signal.aborted) {
      const rooms = [
        await this.#backlogs!.room(limit ?? DEFAULT_MAX_BACKLOG, trigger),
        ...heedsTopics ? [await room()] : [],
      ];
      const { messages, obstacle } = leastOf(rooms);
      if (obstacle === undefined) return this.#holds.delete(trigger), messages;
      this.#holds.set(trigger, obstacle);
      const message = `${obstacle}; the flow holds until there is room`;
      // Behind a slow reader it holds again and again.
      if (message !== this.#lastLogged) log({ level: "warn", flow: plan.name, message: this.#lastLogged = message });
      await rest(systemClock, ROOM_WAIT, signal);
    }
    return 0;
  }

  /** Does the work between two rounds, or not at all once the flow is stopping. */
  #exclusively(work: () => Promise<void>): Promise<void> {
    return this.#mutex.run(() => this.#halt.signal.aborted ? undefined : this.#withCheckpoint(work));
  }

  async #withCheckpoint(work: () => Promise<void>): Promise<void> {
    try {
      await work();
      while (this.#processor.isDirty) await this.#processor.checkpoint();
    } catch (error) {
      // No later checkpoint may cover half a round.
      this.#failure.abort(error);
    } finally {
      this.options.observer.end();
    }
  }
}

const LEFT_FOR_LATER = new Error("the flow was stopped in the middle of a round");
