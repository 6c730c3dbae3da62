import type { BrokerConsumer, MessageBatch } from "../contracts/broker.ts";
import { unlessAborted } from "../util/abort.ts";
import { OldestFirst } from "./time_order.ts";

const MOST_MESSAGES = 50_000, MOST_BYTES = 32 * 2 ** 20;
/** However full it is, a partition may have so many runs, so that its next is fetched while one is being taken. */
const RUNS_EACH = 2;

/** Neighbouring messages of one partition that have been read. There may be none, if only the position has moved. */
export interface MessageRun {
  count: number;
  bytes: number;
  timeOf(index: number): number;
  /** It is called for one range after another, as they are taken, and with (0, 0) for a run without messages. */
  slice(start: number, end: number): MessageBatch;
}

/** A partition's runs, of which it has at least one. */
interface Queue {
  readonly partition: string;
  readonly runs: MessageRun[];
  /** How many messages of the first run have been handed over, and how many have been chosen for that. */
  taken: number;
  chosen: number;
  time: number;
}

/** What a consumer has read and not yet handed over. The adapter pushes, and stops fetching while there is no room. */
export class ReadAhead implements Pick<BrokerConsumer, "wait" | "take"> {
  readonly #queues = new Map<string, Queue>();
  /** The partitions of which the broker has more than was read. While one has nothing here, the others wait for it. */
  readonly #lagging = new Set<string>();
  #count = 0;
  #bytes = 0;
  #ending?: { error?: Error };
  #change = Promise.withResolvers<void>();

  get isFull(): boolean {
    return this.#count >= MOST_MESSAGES || this.#bytes >= MOST_BYTES;
  }

  hasRoomFor(partition: string): boolean {
    return !this.isFull || (this.#queues.get(partition)?.runs.length ?? 0) < RUNS_EACH;
  }

  isLagging(partition: string): boolean {
    return this.#lagging.has(partition);
  }

  setLagging(partition: string, isLagging: boolean): void {
    if (isLagging) this.#lagging.add(partition);
    else this.#lagging.delete(partition);
    this.notify();
  }

  push(partition: string, run: MessageRun): void {
    this.#queues.getOrInsert(partition, { partition, runs: [], taken: 0, chosen: 0, time: 0 }).runs.push(run);
    this.#tally(run, 1);
  }

  /** Forgets what was read of a partition that is no longer ours. */
  drop(partition: string): void {
    for (const run of this.#queues.get(partition)?.runs ?? []) this.#tally(run, -1);
    this.#queues.delete(partition);
    this.setLagging(partition, false);
  }

  /** Nothing more will be pushed. Once the rest is taken, `wait` gives false, or rejects with the error. */
  end(error?: Error): void {
    this.#ending ??= { error };
    this.notify();
  }

  async wait(signal: AbortSignal): Promise<boolean> {
    const hasAny = () => this.#canMerge || this.#queues.values().some(({ runs }) => runs[0].count === 0);
    await this.until(hasAny, signal);
    if (signal.aborted) return false;
    if (!hasAny() && this.#ending?.error) throw this.#ending.error;
    return hasAny();
  }

  take(limit: number): MessageBatch[] {
    const batches: MessageBatch[] = [];
    for (const queue of this.#queues.values()) while (queue.runs[0]?.count === 0) batches.push(this.#cut(queue));
    if (!this.#canMerge) return batches;
    const queues = [...this.#queues.values()];
    for (const queue of queues) queue.time = queue.runs[0].timeOf(queue.taken);
    for (const heads = new OldestFirst(queues); limit > 0 && heads.size > 0; limit--) {
      const queue = heads.first, { runs } = queue;
      if (++queue.chosen === runs[0].count) batches.push(this.#cut(queue));
      if (runs[0]?.count) heads.advance(runs[0].timeOf(queue.chosen));
      else if (runs.length > 0 || this.isLagging(queue.partition)) break;
      else heads.removeFirst();
    }
    for (const queue of queues) if (queue.chosen > queue.taken) batches.push(this.#cut(queue));
    return batches;
  }

  /** Resolves once the condition holds, it has ended, or the signal aborts. Each change, and `notify`, has it look again. */
  async until(isReady: () => boolean, signal?: AbortSignal): Promise<void> {
    while (!isReady() && !this.#ending && !signal?.aborted) {
      await unlessAborted(this.#change.promise, [signal]).catch(() => {});
    }
  }

  notify(): void {
    this.#change.resolve();
    this.#change = Promise.withResolvers();
  }

  get #canMerge(): boolean {
    return this.#queues.size > 0 && this.#lagging.values().every((partition) => this.#queues.has(partition));
  }

  /** Hands over what has been chosen. */
  #cut(queue: Queue): MessageBatch {
    const { partition, runs, taken, chosen } = queue, batch = runs[0].slice(taken, chosen);
    const isThrough = chosen === runs[0].count;
    queue.taken = queue.chosen = isThrough ? 0 : chosen;
    if (isThrough) this.#tally(runs.shift()!, -1);
    if (runs.length === 0) this.#queues.delete(partition);
    return batch;
  }

  #tally({ count, bytes }: MessageRun, sign: 1 | -1): void {
    this.#count += sign * count;
    this.#bytes += sign * bytes;
    this.notify();
  }
}
