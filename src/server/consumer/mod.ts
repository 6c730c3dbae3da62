import { type Clock, rest, systemClock } from "../../core/clock.ts";
import type { Host, LogEntry } from "../../core/context.ts";
import { StoredEvent } from "../../core/event.ts";
import type { Plan } from "../../core/plan.ts";
import type { Registry } from "../../core/registry.ts";
import type { Key, Lease, Store } from "../../core/store.ts";
import { Ledger } from "../../durable/ledger.ts";
import { Waker } from "../../durable/waker.ts";
import type { Mark } from "../../engine/chunks.ts";
import { buildGraph } from "../../engine/graph.ts";
import type { Node } from "../../engine/node.ts";
import { Pipeline } from "../../engine/pipeline.ts";
import { newRunId } from "../../runtime/session.ts";
import { Turns } from "../../core/turns.ts";
import type { Callers } from "../callers.ts";
import { eventId, type ServedKeys } from "../keys.ts";
import type { Membership } from "../memberships.ts";
import type { FlowObserver } from "../observe/flow_observer.ts";
import type { Room } from "../outlets.ts";
import { Cursors, type Stretch } from "./cursors.ts";
import { Endings } from "./endings.ts";
import { backlogOf, type Feed } from "./feeds.ts";
import { EventLine } from "./line.ts";
import { Pace } from "./pace.ts";
import { ALL_PARTITIONS, PARTITIONS, type Share } from "./share.ts";
import { Sources } from "./sources.ts";
import { ServeSupervisor } from "./supervisor.ts";

export interface ConsumerOptions {
  plan: Plan;
  keys: ServedKeys;
  /** Those of the triggers that are on. */
  memberships: readonly Membership[];
  feeds: readonly Feed[];
  callers: Callers;
  observer: FlowObserver;
  /** See `Outlets`. */
  onAppended(logs: Key[]): void;
  room(): Promise<Room>;
  registry: Registry;
  store: Store;
  /** The data folder. */
  folder?: string;
  baseUrl?: string;
  clock: Clock;
  log(entry: LogEntry): void;
}

/** Under load, rounds that are smaller than this start this far apart, so that each commit is worth its cost. */
const ROUND_BYTES = 2 ** 20, ROUND_INTERVAL = 50;
const GROUP_BUSY_WAIT = 20, RIVALS_WAIT = 1000, ROOM_WAIT = 200;
const DEAD_LETTERS_TOLD = 5;

/**
 * A flow at work on a share of its logs, while this process holds a seat. It works in rounds: read some events, send
 * them through the steps, and commit the cursor with all that they caused. Whenever it stops, and however, the store
 * describes the end of a round, and the next consumer starts from there.
 */
export class Consumer {
  #nodes: Node[] = [];
  /** It has recovered, and is taking events. */
  isReady = false;
  /** The full topic for whose sake it takes in no events from outside. */
  heldBy?: string;
  readonly supervisor: ServeSupervisor;
  readonly #endings: Endings;
  readonly #turns = new Turns();
  /** Gives up the round at hand. */
  readonly #failure = new AbortController();
  /** Starts no further round. */
  readonly #halt = new AbortController();
  #line!: EventLine;
  #lastTold?: string;

  /** `onProgress` is called after each round, and at the start if there is nothing to do. */
  constructor(
    readonly options: ConsumerOptions,
    readonly lease: Lease,
    readonly share: Share,
    readonly onProgress: () => void,
  ) {
    this.#endings = new Endings(options.callers, options.observer.observatory.secrets.mask);
    this.supervisor = new ServeSupervisor(options.plan.steps, this.#endings, options.observer);
    this.#failure.signal.addEventListener("abort", () => this.#halt.abort());
    lease.lost.addEventListener("abort", () => this.#failure.abort(lease.lost.reason));
  }

  /** Has `run` resolve after the round at hand. A round that waits for a destination is left for the next start. */
  stop(): void {
    this.#halt.abort();
    this.supervisor.onHold = () => this.#failure.abort(LEFT_FOR_LATER);
    if (this.supervisor.outages.size > 0) this.#failure.abort(LEFT_FOR_LATER);
  }

  /** Rejects if a step or a commit fails, or the lease is lost. */
  async run(): Promise<void> {
    const { signal } = this.#failure, line = this.#line = await this.#build();
    using _watched = this.options.observer.attach(this.#nodes, this.#endings);
    const failed = new Promise((resolve) => signal.addEventListener("abort", resolve));
    try {
      // A step may be stuck in a call, and a failure must not wait for it.
      if (!signal.aborted) await Promise.race([this.#work(line), failed]);
    } catch (error) {
      this.#failure.abort(error);
    }
    const { aborted, reason } = signal;
    await line.pipeline.close(!aborted);
    await line.close();
    if (aborted && reason !== LEFT_FOR_LATER) throw reason;
  }

  async #build(): Promise<EventLine> {
    const { plan: guarded, registry, store, folder, clock, log, keys } = this.options, { lease, supervisor } = this;
    const plan = { ...guarded, steps: guarded.steps.map((step) => step.trigger ? { ...step, when: undefined } : step) };
    const ledger = await Ledger.recover({ store, lease, plan, scope: "serve", runId: newRunId(clock), folder });
    ledger.onAppended = this.options.onAppended;
    const host: Host = {
      mode: "serve",
      clock,
      log,
      dataFolder: folder,
      baseUrl: this.options.baseUrl,
      serving: this.#endings,
      collect() {},
    };
    const controller = this.#failure;
    this.#nodes = await buildGraph(plan, { registry, host, supervisor, storage: ledger, signal: controller.signal });
    const pipeline = new Pipeline(this.#nodes, {
      plan,
      clock,
      controller,
      onMark: (mark) => this.#onMark(mark),
      onTimer: () => this.#inTurn(() => this.#line.commit()),
    });
    return new EventLine(ledger, pipeline, keys, this.#endings, this.share);
  }

  async #work(line: EventLine): Promise<void> {
    const { plan, store, feeds, memberships } = this.options, { ledger, pipeline } = line, { share } = this;
    const halted = new Promise((resolve) => this.#halt.signal.addEventListener("abort", resolve));
    const sources = new Sources(ledger, pipeline, async (work) => {
      // Until it is ready it reads no topic, and so might wait for itself.
      if (this.isReady) await this.#untilRoom();
      await this.#inTurn(work);
    });
    await line.open(plan, memberships);
    if (!this.#halt.signal.aborted) await Promise.race([sources.readFinite(), halted]);
    await this.#inTurn(() => line.releaseKeys());
    this.isReady = true;
    pipeline.startTimers();
    sources.startEndless();
    const waker = new Waker(
      ledger,
      pipeline,
      () => Object.assign(ledger.mark(), { endsEvent: true }),
      (returned, round) => {
        return this.#inTurn(() => {
          this.options.observer.resume(returned);
          return line.takeBack(returned, round);
        });
      },
      share.isWhole ? undefined : share,
    );
    const followed = share.partitions.size > 0 ? feeds : [];
    const backlogs = await Promise.all(followed.map((feed) => backlogOf(store, feed)));
    if (followed.length > 0 && backlogs.every((count) => count === 0)) this.onProgress();
    if (!this.#halt.signal.aborted) {
      await Promise.all([waker.run(this.#halt.signal), ...followed.map((feed) => this.#follow(feed))]);
    }
    await this.#turns.take(async () => line.isDirty && await line.commit());
  }

  async #follow(feed: Feed): Promise<void> {
    const { store, plan, callers } = this.options, { signal } = this.#halt, pace = new Pace(plan);
    const cursors = new Cursors(store, feed, this.share.seat);
    await cursors.refresh();
    while (!signal.aborted) {
      const { from } = cursors.next(this.share.partitions);
      await store.wait(feed.log, from, signal).catch((error) => signal.aborted || Promise.reject(error));
      const room = feed.trigger === undefined ? await this.#untilRoom() : Infinity;
      let pause = 0;
      await this.#inTurn(async () => void (pause = await this.#turnAt(cursors, pace, room)));
      if (pause > 0 && callers.size === 0) await rest(systemClock, pause, signal);
    }
  }

  /** Does a round unless a rival has the feed, and gives the time to wait before the next. */
  async #turnAt(cursors: Cursors, pace: Pace, room: number): Promise<number> {
    const { store, plan, callers } = this.options, { share } = this, { turns } = cursors.feed;
    const started = performance.now(), size = Math.min(pace.size, room), isAwaited = callers.size > 0;
    // Rivals know nothing of partitions, so one node takes the flow's turns, for all of them.
    const takesTurns = turns && (share.isWhole || await turns.hasRivals());
    if (takesTurns && !share.partitions.has(0)) return RIVALS_WAIT;
    const lease = takesTurns ? await store.acquire(turns.lease, `the flow "${plan.name}"`) : undefined;
    if (takesTurns && !lease) return GROUP_BUSY_WAIT;
    try {
      if (turns) await cursors.refresh();
      const { count, bytes } = await this.#round(
        cursors,
        cursors.next(lease ? ALL_PARTITIONS : share.partitions),
        size,
      );
      const milliseconds = performance.now() - started, isSlight = count > 1 && count < size && bytes < ROUND_BYTES;
      pace.note(count, milliseconds);
      return isSlight && !isAwaited && !callers.hasAdopted ? ROUND_INTERVAL - milliseconds : 0;
    } finally {
      await lease?.release();
    }
  }

  /** Gives the number of messages that then fit. */
  async #untilRoom(): Promise<number> {
    const { room, log, plan } = this.options, { signal } = this.#halt;
    while (!signal.aborted) {
      const { messages, obstacle } = await room();
      if (!(this.heldBy = obstacle)) return messages;
      const message = `${this.heldBy}; the flow holds until there is room`;
      // Behind a slow reader it holds again and again.
      if (message !== this.#lastTold) log({ level: "warn", flow: plan.name, message: this.#lastTold = message });
      await rest(systemClock, ROOM_WAIT, signal);
    }
    return 0;
  }

  /** Takes about `size` events of the stretch's partitions, and gives how much that came to. */
  async #round(cursors: Cursors, stretch: Stretch, size: number): Promise<{ count: number; bytes: number }> {
    const { observer, callers } = this.options, { feed } = cursors, { trigger, partitionOf } = feed;
    const { from, until, partitions } = stretch, isWhole = partitions.size === PARTITIONS;
    const limit = Math.min(Math.ceil(size * PARTITIONS / partitions.size), until - from);
    const { offset, entries } = await feed.read(from, limit);
    // The log was trimmed by a node that cuts it otherwise.
    if (offset > from) return cursors.refresh().then(() => ({ count: 0, bytes: 0 }));
    const read = entries.map((entry, index) => new StoredEvent(entry, feed.positionOf(from + index)));
    const own = isWhole || !partitionOf
      ? read
      : read.filter((event, index) => partitions.has(partitionOf(event, from + index)));
    const events = observer.begin(own, trigger);
    const length = events.length < own.length ? read.indexOf(own[events.length]) : read.length;
    if (length > 0) {
      const origin = { trigger, keysIn: isWhole || partitionOf ? undefined : partitions };
      await callers.adopt(events);
      await cursors.move(stretch, from + length, (advance) => this.#line.take(events, origin, advance));
    }
    this.onProgress();
    const count = Math.min(Math.ceil(length * partitions.size / PARTITIONS), size);
    return { count, bytes: entries.reduce((sum, entry) => sum + entry.length, 0) };
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    return this.#turns.take(async () => {
      if (this.#halt.signal.aborted) return;
      try {
        await work();
        while (this.#line.isDirty) await this.#line.commit();
      } catch (error) {
        // No later commit may cover half a round.
        this.#failure.abort(error);
      } finally {
        this.options.observer.end();
      }
    });
  }

  async #onMark(mark: Mark): Promise<void> {
    await this.#line.onMark(mark);
    this.#tellOfDeadLetters(mark);
  }

  #tellOfDeadLetters({ deadLetters }: Mark): void {
    const { log, plan: { name: flow } } = this.options, untold = deadLetters.length - DEAD_LETTERS_TOLD;
    for (const { step, provenance: { source, position }, error } of deadLetters.slice(0, DEAD_LETTERS_TOLD)) {
      const message = `${eventId(flow, source, position)} is a dead letter: ${error?.message}`;
      log({ level: "warn", flow, step, message });
    }
    if (untold > 0) log({ level: "warn", flow, message: `so are ${untold} more; \`sohara dead-letters\` lists them` });
  }
}

const LEFT_FOR_LATER = new Error("the flow was stopped while it waited for a destination");
