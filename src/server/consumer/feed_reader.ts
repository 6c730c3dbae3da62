import { rest, systemClock } from "../../util/clock.ts";
import type { Advance } from "../../contracts/topic.ts";
import { StoredEvent } from "../../messaging/event.ts";
import { localId } from "../keys.ts";
import { Cursors, type OffsetRange, writeAdvance } from "./cursors.ts";
import type { Feed } from "./feeds.ts";
import type { EventProcessor } from "./event_processor.ts";
import type { ConsumerOptions } from "./mod.ts";
import { NamedRecords, namesRecords, progressOf } from "./named_records.ts";
import { arrivalsInLog } from "./arrivals.ts";
import { RoundPace } from "./batch_size.ts";
import { ALL_PARTITIONS, PARTITIONS } from "./assignment.ts";

const GROUP_BUSY_WAIT = 20, COMPETITORS_WAIT = 1000, OUTDATED_WAIT = 100;

/** What a reader needs of its consumer. */
export interface ReaderHost {
  options: ConsumerOptions;
  processor: EventProcessor;
  /** Aborts once no further round is to start. */
  signal: AbortSignal;
  exclusively(work: () => Promise<void>): Promise<void>;
  /** No other event begins during the work, which may take several rounds. */
  inTurn(work: () => Promise<void>): Promise<void>;
  /** Gives the number of events that then fit in the steps' backlogs and, if it `heedsTopics`, in the flow's topics. */
  untilRoom(trigger: string | undefined, heedsTopics: boolean): Promise<number>;
  onProgress(): void;
}

/** How much a round took. `undefined` stands for one that must wait for a newer plan. */
type Taken = { count: number; bytes: number } | undefined;

/** Reads a consumer's partitions of one log, round by round. */
export class FeedReader {
  readonly #cursors: Cursors;
  readonly #pace: RoundPace;
  /** The event that the last round has stopped at. */
  #named?: NamedRecords;

  constructor(readonly feed: Feed, readonly host: ReaderHost) {
    const { store, plan } = host.options;
    this.#cursors = new Cursors(store, feed, host.processor.assignment.memberId);
    this.#pace = new RoundPace(plan);
  }

  async run(): Promise<void> {
    const { feed, host } = this, { options: { store, replyWaiters }, processor: { assignment }, signal } = host;
    await this.#cursors.refresh();
    while (!signal.aborted) {
      const { from } = this.#cursors.next(assignment.partitions);
      await store.wait(feed.log, from, signal).catch((error) => signal.aborted || Promise.reject(error));
      const room = await host.untilRoom(feed.trigger, feed.trigger === undefined);
      const pause = await this.#turn(room);
      if (pause > 0 && (replyWaiters.size === 0 || pause >= OUTDATED_WAIT)) await rest(systemClock, pause, signal);
    }
  }

  /** Completes an event that is partly through. The steps hold its records, and would take any other for more of them. */
  async completePartialEvent(): Promise<void> {
    const progress = await progressOf(this.host);
    if (!progress || progress.event !== await this.feed.cursor()) return;
    await this.#cursors.refresh();
    await this.#turn(1);
  }

  /** Gives the time to wait before the next. */
  async #turn(room: number): Promise<number> {
    let pause = 0;
    await this.host.inTurn(async () => {
      await this.host.exclusively(async () => void (pause = await this.#poll(room)));
      const named = this.#named;
      this.#named = undefined;
      await named?.send();
    });
    return pause;
  }

  /** Does a round unless a competing consumer has the feed, and gives the time to wait before the next. */
  async #poll(room: number): Promise<number> {
    const { options: { store, plan, replyWaiters }, processor: { assignment } } = this.host,
      { competition } = this.feed;
    const started = performance.now(), size = Math.min(this.#pace.size, room), isAwaited = replyWaiters.size > 0;
    // Competing consumers know nothing of this flow's partitions, so one node competes and reads them all.
    const competes = competition && (assignment.isWhole || await competition.hasCompetitors());
    if (competes && !assignment.partitions.has(0)) return COMPETITORS_WAIT;
    const lease = competes ? await store.acquire(competition.lease, `the flow "${plan.name}"`) : undefined;
    if (competes && !lease) return GROUP_BUSY_WAIT;
    try {
      if (competition) await this.#cursors.refresh();
      const taken = await this.#round(this.#cursors.next(lease ? ALL_PARTITIONS : assignment.partitions), size);
      if (!taken) return OUTDATED_WAIT;
      const pause = this.#pace.pauseAfter(taken, size, performance.now() - started);
      return isAwaited || replyWaiters.hasAdopted ? 0 : pause;
    } finally {
      await lease?.release();
    }
  }

  /** Takes about `size` events of the range's partitions. */
  async #round(range: OffsetRange, size: number): Promise<Taken> {
    const { feed, host: { options, processor } } = this,
      { observer } = options,
      { trigger, partitionOf } = feed;
    const { from, until, partitions } = range, isWhole = partitions.size === PARTITIONS;
    const limit = Math.min(Math.ceil(size * PARTITIONS / partitions.size), until - from);
    const { offset, entries } = await feed.read(from, limit);
    // A node with another partitioning has processed these events and trimmed the log, so the cursors are out of date.
    if (offset > from) return this.#cursors.refresh().then(() => ({ count: 0, bytes: 0 }));
    const read = entries.map((entry, index) => new StoredEvent(entry, feed.positionOf(from + index)));
    const triggers = read.map((event) => trigger ?? event.trigger);
    // A trigger that was added through another node has events before this one has its plan.
    if (!triggers.every((id) => processor.hasTrigger(id)) && await options.isOutdated()) return undefined;
    const own = isWhole || !partitionOf
      ? read
      : read.filter((event, index) => partitions.has(partitionOf(event, from + index)));
    const take = async (wanted: StoredEvent[], round: (events: StoredEvent[], advance: Advance) => Promise<void>) => {
      const events = observer.begin(wanted, trigger);
      const length = events.length < own.length ? read.indexOf(own[events.length]) : read.length;
      if (length > 0) {
        const idAt = (offset: number) => localId(triggers[offset - from], feed.positionOf(offset));
        processor.checkpoints.outcomes.take(trigger ?? "", from, triggers.slice(0, length), idAt);
        await processor.replies.begin(events);
        await this.#cursors.move(range, from + length, (advance) => round(events, advance));
      }
      this.host.onProgress();
      return length;
    };
    const namedAt = trigger === undefined ? own.findIndex((event) => namesRecords(event, this.host)) : -1;
    if (namedAt === 0) {
      this.#named = new NamedRecords(own[0], (round) => take([own[0]], (_, advance) => round(advance)), this.host);
      return { count: 1, bytes: entries[0].length };
    }
    const origin = { trigger, keysIn: isWhole || partitionOf ? undefined : partitions };
    const length = await take(
      namedAt < 0 ? own : own.slice(0, namedAt),
      (events, advance) => {
        const arrivals = arrivalsInLog(events, origin, (id) => processor.inputOf(id));
        return processor.processRound(arrivals, events, (transaction) => writeAdvance(transaction, advance));
      },
    );
    const count = Math.min(Math.ceil(length * partitions.size / PARTITIONS), size);
    return { count, bytes: entries.reduce((sum, entry) => sum + entry.length, 0) };
  }
}
