import type { ReadAhead } from "../read_ahead.ts";
import { type Cluster, EARLIEST, LATEST, leaderOf, type Topic } from "./cluster.ts";
import type { PartitionCursor } from "./cursor.ts";
import { isMissingTopic, KafkaError } from "./errors.ts";
import { fetch } from "./requests.ts";
import type { Retrier } from "./retries.ts";

/** In a row, for a consumer that stops at the end. They take about half a minute. */
const MOST_EMPTY_FETCHES = 120;
/** After so many, which take about five seconds, a partition that can't be read no longer holds up the others. */
const MOST_AWAITED_TRIES = 10;

/** What a fetcher needs of its consumer. */
export interface FetcherHost {
  cluster: Cluster;
  ahead: ReadAhead;
  retries: Retrier;
  /** It ends the read-ahead once every cursor is at its end. */
  stopsAtEnd: boolean;
  /** The topic has another id, or another number of partitions. */
  onChange(): void;
  fail(error: unknown): void;
}

/** Reads the cursors' partitions from their leaders, with one request at a time to each. */
export class Fetcher {
  /** The partition that has gone longest without messages comes first, since a broker fills its response in order. */
  readonly #cursors = new Map<number, PartitionCursor>();
  /** The leaders that are being read. `undefined` stands for the partitions that have none. */
  readonly #following = new Set<string | undefined>();
  #refreshing?: Promise<void>;
  #wasMissing = false;
  #emptyFetches = 0;

  constructor(public topic: Topic, readonly host: FetcherHost) {}

  add(cursors: readonly PartitionCursor[]): void {
    for (const cursor of cursors) this.#cursors.set(cursor.partition, cursor);
    this.#dispatch();
  }

  remove(partitions: readonly number[]): void {
    for (const partition of partitions) {
      const cursor = this.#cursors.get(partition);
      if (cursor) this.host.ahead.drop(cursor.name);
      this.#cursors.delete(partition);
    }
  }

  /** Asks for the topic's partitions and their leaders. */
  refresh(): Promise<void> {
    return this.#refreshing ??= this.#refresh().finally(() => this.#refreshing = undefined);
  }

  async #refresh(): Promise<void> {
    const topic = await this.host.cluster.topic(this.topic.name).catch((error) => {
      if (!isMissingTopic(error)) throw error;
      this.#wasMissing = true;
      throw new KafkaError(error.message, !this.host.stopsAtEnd, error.code);
    });
    const isNew = topic.id !== this.topic.id;
    if (isNew && this.host.stopsAtEnd) throw new KafkaError(`the topic "${topic.name}" was deleted meanwhile`, false);
    const hasChanged = isNew || this.#wasMissing || topic.leaders.length !== this.topic.leaders.length;
    this.topic = topic;
    this.#wasMissing = false;
    this.#dispatch();
    if (hasChanged) this.host.onChange();
  }

  #dispatch(): void {
    for (const cursor of this.#cursors.values()) cursor.checkTopic(this.topic);
    const open = this.#open();
    this.#stopAwaiting([...this.#cursors.values()].filter(({ partition }) => partition >= this.topic.leaders.length));
    // A partition may have moved to a leader that waits for room.
    this.host.ahead.notify();
    if (this.host.stopsAtEnd && this.#cursors.size > 0 && open.length === 0) this.host.ahead.end();
    for (const { partition } of open) {
      const leader = this.topic.leaders[partition];
      if (this.#following.has(leader)) continue;
      this.#following.add(leader);
      this.#follow(leader).catch(this.host.fail);
    }
  }

  #open(): PartitionCursor[] {
    const count = this.topic.leaders.length;
    return [...this.#cursors.values()].filter(({ isDone, partition }) => !isDone && partition < count);
  }

  #ledBy(leader: string | undefined): PartitionCursor[] {
    return this.#open().filter(({ partition }) => this.topic.leaders[partition] === leader);
  }

  async #follow(leader: string | undefined): Promise<void> {
    const { ahead, retries } = this.host;
    do {
      await ahead.until(() => this.#isDue(this.#ledBy(leader)));
      let tries = 0;
      await retries.run(async () => {
        if (tries++ > 0) await this.refresh();
        const cursors = this.#ledBy(leader).filter(({ name }) => ahead.hasRoomFor(name));
        if (tries > MOST_AWAITED_TRIES) this.#stopAwaiting(cursors);
        if (cursors.length === 0) return;
        await (cursors.some(({ position }) => position.offset < 0) ? this.#locate(cursors) : this.#fetch(cursors));
      });
    } while (this.#ledBy(leader).length > 0);
    this.#following.delete(leader);
    this.#dispatch();
  }

  /** A fetch of idle partitions alone is held by the broker, and would delay that of one which is about to run out. */
  #isDue(cursors: PartitionCursor[]): boolean {
    const { ahead } = this.host, withRoom = cursors.filter(({ name }) => ahead.hasRoomFor(name));
    return withRoom.length === cursors.length || withRoom.some(({ name }) => ahead.isLagging(name));
  }

  /** A run keeps the order of time, or fails. A server goes on with the other partitions. */
  #stopAwaiting(cursors: PartitionCursor[]): void {
    if (!this.host.stopsAtEnd) { for (const { name } of cursors) this.host.ahead.setLagging(name, false); }
  }

  /** Notes where cursors stand. The result gives a partition's cursor if it is still ours, and still stands there. */
  #snapshot(cursors: PartitionCursor[]): (partition: number) => PartitionCursor | undefined {
    const asked = new Map(cursors.map(({ partition, position }) => [partition, position]));
    return (partition) => {
      const cursor = this.#cursors.get(partition);
      return cursor?.position === asked.get(partition) ? cursor : undefined;
    };
  }

  async #locate(cursors: PartitionCursor[]): Promise<void> {
    const unmoved = this.#snapshot(cursors);
    await Promise.all([EARLIEST, LATEST].map(async (which) => {
      const partitions = cursors.filter(({ position }) => position.offset === which).map(({ partition }) => partition);
      const offsets = await this.host.cluster.offsets(this.topic, partitions, which);
      for (const [partition, offset] of offsets) unmoved(partition)?.found(offset);
    }));
  }

  async #fetch(cursors: PartitionCursor[]): Promise<void> {
    const unmoved = this.#snapshot(cursors), errors: unknown[] = [];
    const connection = this.host.cluster.connection(leaderOf(this.topic, cursors[0].partition), "fetches");
    const wanted = cursors.map(({ partition, position }) => ({ partition, ...position }));
    for (const fetched of await fetch(connection, this.topic, wanted, this.#cursors.size)) {
      const cursor = unmoved(fetched.partition);
      try {
        cursor?.accept(fetched);
      } catch (error) {
        errors.push(error);
      }
      if (!cursor || unmoved(cursor.partition)) continue;
      this.#cursors.delete(cursor.partition);
      this.#cursors.set(cursor.partition, cursor);
      this.#emptyFetches = 0;
    }
    if (errors.length > 0) throw errors[0];
    if (this.host.stopsAtEnd) this.#expectProgress(cursors[0]);
    if (cursors.every(({ partition }) => unmoved(partition))) this.#stopAwaiting(cursors);
  }

  /** A run would otherwise wait for good on a broker that keeps back messages before the end that it has named. */
  #expectProgress({ name, position, end }: PartitionCursor): void {
    if (this.#emptyFetches++ < MOST_EMPTY_FETCHES) return;
    throw new KafkaError(
      `Kafka gives nothing of ${name} at offset ${position.offset}, though it ends at ${end}`,
      false,
    );
  }
}
