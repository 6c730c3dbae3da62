import type { MessageBatch } from "../../../contracts/broker.ts";
import type { InputProgress } from "../../../contracts/capabilities.ts";
import { messageOf } from "../../../util/errors.ts";
import type { BrokerConnection } from "./connection.ts";
import { sumOf } from "./feed.ts";

const PROBE_INTERVAL = 250;
/** Stands for all partitions of a broker whose messages keep one order, or none. */
const ALL = "";

/** That of a broker which is not being read, or whose partitions are not known yet. */
export const NO_PROGRESS: InputProgress = { storedUntil: -Infinity, caughtUpAt: -Infinity, isInterleaved: true };

class PartitionProgress {
  /** How many messages this consumer has taken, and how many of those are through the flow. */
  taken = 0;
  through = 0;
  /** The time of the newest message that is through. */
  newest = -Infinity;
  /** All that the partition had at this measurement is through. */
  caughtUp?: Measurement;
  /** Once so many are through, so is all that the partition had at that measurement. */
  target?: { through: number; measurement: Measurement };
}

interface Measurement {
  readonly time: number;
  /**
   * The messages that were stored since are taken to have no earlier time than this. It goes back as older ones come, such as
   * those of a backlog that another flow passes on.
   */
  laterFrom: number;
}

/**
 * Knows how far each partition has been read, in time. A partition that gives nothing may be empty, or behind, or its broker
 * down, and only the broker can say which. So its lag is measured whenever a step asks.
 */
export class ReadProgress {
  readonly #partitions = new Map<string, PartitionProgress>();
  readonly #isPartitioned: boolean;
  /** Those that the last measurement found. */
  #names?: string[];
  #nextProbe = -Infinity;
  #measuring?: Measurement;
  #problem?: string;

  /** A consumer that `isWhole` must also wait for the partitions that it has not been given yet. */
  constructor(readonly connection: BrokerConnection, readonly isWhole: boolean) {
    this.#isPartitioned = connection.feed.subscription.sharing === "partitions";
  }

  taken(batches: readonly MessageBatch[]): void {
    let oldest = Infinity;
    for (const batch of batches.filter(({ size }) => size > 0)) {
      this.#of(batch.partition).taken += batch.size;
      // Kafka gives -1 for a message without a time.
      if (this.#isPartitioned && batch.timeOf(0) > 0) oldest = Math.min(oldest, batch.timeOf(0));
    }
    const known = this.#partitions.values().flatMap(({ caughtUp, target }) => [caughtUp, target?.measurement]);
    for (const each of [this.#measuring, ...known]) if (each && oldest < each.laterFrom) each.laterFrom = oldest;
  }

  committed(batches: readonly MessageBatch[]): void {
    const now = this.connection.feed.clock.now();
    for (const batch of batches.filter(({ size }) => size > 0)) {
      const own = this.#of(batch.partition);
      own.through += batch.size;
      own.newest = Math.max(own.newest, Math.min(batch.timeOf(batch.size - 1), now));
      if (own.target && own.through >= own.target.through) {
        [own.caughtUp, own.target] = [own.target.measurement, undefined];
      }
    }
  }

  /** As of the last measurement. It also starts the next one. */
  get(): InputProgress {
    if (performance.now() >= this.#nextProbe) this.#probe();
    const names = this.#isPartitioned && !this.isWhole ? [...this.connection.assigned] : this.#names;
    if (!names?.length) return NO_PROGRESS;
    const all = names.map((name) => this.#of(name));
    return {
      storedUntil: Math.min(...all.map(({ newest, caughtUp }) => Math.max(newest, caughtUp?.laterFrom ?? -Infinity))),
      caughtUpAt: Math.min(...all.map(({ caughtUp }) => caughtUp?.time ?? -Infinity)),
      isInterleaved: all.length > 1,
    };
  }

  async #probe(): Promise<void> {
    const { feed, trouble } = this.connection, time = feed.clock.now();
    if (trouble !== undefined) return;
    const measurement = this.#measuring = { time, laterFrom: time };
    this.#nextProbe = Infinity;
    try {
      const measured = await feed.measureLag();
      const lags = this.#isPartitioned ? measured : new Map([[ALL, sumOf(measured.values())]]);
      this.#names = [...lags.keys()];
      for (const [name, lag] of lags) {
        const own = this.#of(name);
        if (lag === 0) [own.caughtUp, own.target] = [measurement, undefined];
        // A round may have committed meanwhile, so this counts from the most that can have been stored.
        else own.target ??= { through: own.taken + lag, measurement };
      }
      this.#problem = undefined;
    } catch (error) {
      const problem = messageOf(error);
      if (problem !== this.#problem) feed.log("warn", `${problem}; idle windows stay open until the lag is known`);
      this.#problem = problem;
    }
    this.#nextProbe = performance.now() + PROBE_INTERVAL;
  }

  #of(partition: string): PartitionProgress {
    return this.#partitions.getOrInsertComputed(this.#isPartitioned ? partition : ALL, () => new PartitionProgress());
  }
}
