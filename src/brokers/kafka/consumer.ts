import type { BrokerConsumer, ConsumerHost, MessageBatch } from "../../contracts/broker.ts";
import { unlessAborted } from "../../util/abort.ts";
import { rest } from "../../util/clock.ts";
import { Mutex } from "../../util/mutex.ts";
import { ReadAhead } from "../read_ahead.ts";
import { Cluster, LATEST, partitionsOf } from "./cluster.ts";
import { PartitionCursor } from "./cursor.ts";
import { isMissingTopic, KafkaError } from "./errors.ts";
import { Fetcher } from "./fetcher.ts";
import { GroupOffsets, OUTSIDER } from "./group_offsets.ts";
import { Membership } from "./membership.ts";
import { DEFAULT_SESSION_TIMEOUT, type Reading } from "./options.ts";
import { decodePosition, isOfOtherTopic, partitionName, partitionNumber, startingPositions } from "./positions.ts";
import { Retrier } from "./retries.ts";

/** How often it looks for new partitions. */
const REFRESH_INTERVAL = 2000;
/** How long it tries to leave its group. */
const CLOSING_TIME = 1000;

/**
 * It joins its group, unless it `stopsAtEnd`. Then it reads every partition and commits as an outsider, because a
 * rebalance would hand on partitions whose messages it has given but not yet acknowledged.
 */
export class KafkaConsumer implements BrokerConsumer {
  readonly #cluster: Cluster;
  readonly #ahead = new ReadAhead();
  readonly #stopped = new AbortController();
  readonly #retries: Retrier;
  readonly #group?: GroupOffsets;
  #fetcher!: Fetcher;
  #membership?: Membership;
  /** By partition, for a consumer that `stopsAtEnd`. */
  #ends?: Map<number, number>;
  #firstCount = 0;
  /** How many partitions it reads without a membership. */
  #count = 0;
  readonly #gains = new Mutex();

  private constructor(readonly options: Reading, readonly host: ConsumerHost) {
    this.#cluster = new Cluster(options);
    this.#retries = new Retrier({ ...host, signal: this.#stopped.signal }, host.stopsAtEnd ? "briefly" : "forever");
    if (host.group !== undefined) this.#group = new GroupOffsets(this.#cluster, host.group, options.topic);
  }

  static async open(options: Reading, host: ConsumerHost): Promise<KafkaConsumer> {
    const consumer = new KafkaConsumer(options, host);
    try {
      await unlessAborted(consumer.#start(), [host.signal]);
      return consumer;
    } catch (error) {
      await consumer.close();
      throw error;
    }
  }

  async #start(): Promise<void> {
    const { stopsAtEnd = false } = this.host, cluster = this.#cluster, group = this.#group;
    const retries = new Retrier(this.#retries.context, "briefly");
    const topic = await retries.run(() =>
      cluster.topic(this.options.topic).catch((error) => {
        throw isMissingTopic(error) ? new KafkaError(error.message, false) : error;
      })
    );
    this.#firstCount = topic.leaders.length;
    const fetcher = this.#fetcher = new Fetcher(topic, {
      cluster,
      ahead: this.#ahead,
      retries: this.#retries,
      stopsAtEnd,
      onChange: () => this.#membership ? this.#membership.rejoin() : this.#background(this.#gainAll()),
      fail: (error) => this.#fail(error),
    });
    if (stopsAtEnd) {
      let tries = 0;
      this.#ends = await retries.run(async () => {
        if (tries++ > 0) await fetcher.refresh();
        await group?.expectNoMembers();
        return cluster.offsets(fetcher.topic, partitionsOf(topic), LATEST);
      });
    } else this.#background(this.#watch());
    if (!group || stopsAtEnd) return this.#background(this.#gainAll());
    const membership = this.#membership = this.#newMembership(group);
    this.#background(membership.run(await retries.run(() => membership.enter())));
  }

  #newMembership(group: GroupOffsets): Membership {
    return new Membership(group, {
      retries: this.#retries,
      name: this.host.member,
      sessionTimeout: this.options.session_timeout ?? DEFAULT_SESSION_TIMEOUT,
      countPartitions: (name) =>
        this.#countPartitions(name).catch((error) => isMissingTopic(error) ? 0 : Promise.reject(error)),
      gain: (partitions) => this.#gain(partitions),
      giveUp: async (partitions, how) => {
        this.#fetcher.remove(partitions);
        if (!this.#stopped.signal.aborted) await this.host.revoked(this.#namesOf(partitions), how);
      },
    });
  }

  /** The fetcher must see what the group's shares were made from, so that it notices the next change. */
  async #countPartitions(name: string): Promise<number> {
    if (name !== this.options.topic) return (await this.#cluster.topic(name)).leaders.length;
    await this.#fetcher.refresh();
    return this.#fetcher.topic.leaders.length;
  }

  async #watch(): Promise<void> {
    while (await rest(this.host.clock, REFRESH_INTERVAL, this.#stopped.signal)) {
      await this.#retries.run(() => this.#fetcher.refresh());
    }
  }

  #gainAll(): Promise<void> {
    return this.#gains.run(async () => {
      const all = this.host.stopsAtEnd ? [...this.#ends?.keys() ?? []] : partitionsOf(this.#fetcher.topic);
      const added = all.filter((partition) => partition >= this.#count);
      this.#count += added.length;
      if (added.length > 0) await this.#gain(added);
    });
  }

  async #gain(partitions: number[]): Promise<void> {
    const { host } = this, fetcher = this.#fetcher;
    this.#stopped.signal.throwIfAborted();
    await host.assigned(this.#namesOf(partitions));
    const sources = {
      stored: await host.positions(),
      group: this.#group,
      start: host.start,
      firstCount: this.#firstCount,
    };
    const starts = await this.#retries.run(async () => {
      // A stored position may be of a newer topic than the one that we know.
      await fetcher.refresh();
      return startingPositions(fetcher.topic, partitions, sources);
    });
    const cursorAt = (start: typeof starts[number]) =>
      new PartitionCursor(this.options.topic, start.partition, start, this.#ahead, this.#ends?.get(start.partition));
    fetcher.add(starts.map(cursorAt));
    // A crash may have come between a checkpoint and its acknowledgement.
    const stored = starts.filter(({ isStored, position }) => isStored && !isOfOtherTopic(position, fetcher.topic));
    this.#membership?.commit(new Map(stored.map((at) => [at.partition, at.position.offset]))).catch(() => {});
  }

  #namesOf(partitions: readonly number[]): string[] {
    return partitions.map((partition) => partitionName(this.options.topic, partition));
  }

  #background(work: Promise<void>): void {
    work.catch((error) => this.#fail(error));
  }

  #fail(error: unknown): void {
    this.#ahead.end(error as Error);
    this.#stopped.abort();
  }

  wait(signal: AbortSignal): Promise<boolean> {
    return this.#ahead.wait(signal);
  }

  take(limit: number): MessageBatch[] {
    return this.#ahead.take(limit);
  }

  async acknowledge(batches: readonly Pick<MessageBatch, "partition" | "position">[]): Promise<void> {
    const offsets = new Map(batches.map((at) => [partitionNumber(at.partition), decodePosition(at.position)!.offset]));
    if (this.#membership) await this.#membership.commit(offsets);
    else if (this.#group && offsets.size > 0) await this.#retries.run(() => this.#group!.commit(offsets, OUTSIDER));
  }

  trouble(): string | undefined {
    return this.#retries.trouble;
  }

  async close(): Promise<void> {
    this.#ahead.end();
    this.#stopped.abort();
    const left = new AbortController();
    Promise.resolve(this.#membership?.close()).catch(() => {}).then(() => left.abort());
    await rest(this.host.clock, CLOSING_TIME, left.signal);
    this.#cluster.close();
  }
}
