import type { BrokerConsumer, ConsumerHost, MessageBatch } from "../../../contracts/broker.ts";
import { unlessAborted } from "../../../util/abort.ts";
import { rest, systemClock } from "../../../util/clock.ts";
import { messageOf } from "../../../util/errors.ts";
import type { BrokerFeed } from "./feed.ts";

const FIRST_WAIT = 250, LONGEST_WAIT = 5000;
/** The stored positions count, so a broker that does not answer must not hold up a stop. */
const ACKNOWLEDGE_TIMEOUT = 2000;

/** What a connection tells its node of the partitions that the broker's group gives it. */
export type GroupListener = Pick<ConsumerHost, "assigned" | "revoked">;

/** One attempt to connect, and the consumer that came of it. */
interface Session {
  ended: AbortController;
  opening: Promise<BrokerConsumer>;
  consumer?: BrokerConsumer;
}

/**
 * A node's place in a broker's group. It outlasts the consumers that a rebalance restarts, as to leave and join would cause
 * another. It connects when it is first read, and again after each failure, which stops nothing else of the flow.
 */
export class BrokerConnection {
  /** The partitions that the group has given it, by the broker's names. */
  readonly assigned = new Set<string>();
  /** Messages were taken that no checkpoint covers. Only a new connection would give them again. */
  hasUncommitted = false;
  #session?: Session;
  #problem?: string;
  #failures = 0;
  /** The last committed batch of each partition that the broker has not been told of. */
  readonly #unacknowledged = new Map<string, MessageBatch>();
  #acknowledging: Promise<void> = Promise.resolve();

  constructor(readonly feed: BrokerFeed, readonly member: string, readonly listener: GroupListener) {}

  get trouble(): string | undefined {
    return this.#problem ?? this.#session?.consumer?.trouble();
  }

  /** Resolves once `take` may have something, or the signal aborts. */
  async wait(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        const consumer = await unlessAborted((this.#session ??= this.#connect()).opening, [signal]);
        this.#problem = undefined;
        await consumer.wait(signal);
        this.#failures = 0;
        return;
      } catch (error) {
        if (signal.aborted) return;
        await this.#fail(messageOf(error));
        await rest(systemClock, Math.min(FIRST_WAIT * 2 ** this.#failures++, LONGEST_WAIT), signal);
      }
    }
  }

  take(limit: number): MessageBatch[] {
    const batches = this.#session?.consumer?.take(limit) ?? [];
    this.hasUncommitted = batches.length > 0;
    return batches;
  }

  /** The broker is told while the next round runs. */
  committed(batches: readonly MessageBatch[]): void {
    const consumer = this.#session?.consumer, due = this.#unacknowledged;
    this.hasUncommitted = false;
    for (const batch of batches) due.set(batch.partition, batch);
    this.#acknowledging = this.#acknowledging.then(async () => {
      const last = [...due.values()];
      due.clear();
      if (last.length > 0) await consumer?.acknowledge(last);
    }).catch((error) => this.feed.log("debug", `the broker was not told of a commit: ${messageOf(error)}`));
  }

  /** Leaves the group. */
  close(): Promise<void> {
    this.#problem = undefined;
    return this.#disconnect();
  }

  async #disconnect(): Promise<void> {
    const session = this.#session;
    this.#session = undefined;
    await this.#untilAcknowledged();
    session?.ended.abort();
    await session?.opening.then((consumer) => consumer.close(), () => {});
    this.#unacknowledged.clear();
    this.#acknowledging = Promise.resolve();
    this.assigned.clear();
    this.hasUncommitted = false;
  }

  #connect(): Session {
    const { feed, member, listener, assigned } = this, ended = new AbortController(), { signal } = ended;
    const opening = feed.subscription.consume({
      ...{ member, signal, clock: feed.clock, log: feed.log },
      positions: () => feed.positions.read(),
      assigned: async (partitions) => {
        signal.throwIfAborted();
        for (const partition of partitions) assigned.add(partition);
        await listener.assigned(partitions);
      },
      revoked: async (partitions, how) => {
        if (signal.aborted) return;
        for (const partition of partitions) assigned.delete(partition);
        await listener.revoked(partitions, how);
        if (how === "handed over") await this.#untilAcknowledged();
      },
    }).then((consumer) => session.consumer = consumer);
    const session: Session = { ended, opening };
    return session;
  }

  async #fail(problem: string): Promise<void> {
    const lost = [...this.assigned];
    if (problem !== this.#problem) this.feed.log("warn", `${problem}; it tries again`);
    this.#problem = problem;
    await this.#disconnect();
    await this.listener.revoked(lost, "lost");
  }

  async #untilAcknowledged(): Promise<void> {
    const done = new AbortController();
    this.#acknowledging.then(() => done.abort());
    await rest(systemClock, ACKNOWLEDGE_TIMEOUT, done.signal);
  }
}
