import type { BrokerConsumer, MessageBatch } from "../contracts/broker.ts";
import { unlessAborted } from "../util/abort.ts";

const MOST_MESSAGES = 50_000, MOST_BYTES = 32 * 2 ** 20;

/** Neighbouring messages of one partition that have been read. There may be none, if only the position has moved. */
export interface MessageRun {
  count: number;
  bytes: number;
  /** It is called for one range after another, as they are taken, and with (0, 0) for a run without messages. */
  slice(start: number, end: number): MessageBatch;
}

/** What a consumer has read and not yet handed over. The adapter pushes, and stops fetching while there is no room. */
export class ReadAhead implements Pick<BrokerConsumer, "wait" | "take"> {
  /** The partition that has waited longest comes first. None is empty. */
  readonly #partitions = new Map<string, { run: MessageRun; taken: number }[]>();
  #count = 0;
  #bytes = 0;
  #ending?: { error?: Error };
  #change = Promise.withResolvers<void>();

  get isFull(): boolean {
    return this.#count >= MOST_MESSAGES || this.#bytes >= MOST_BYTES;
  }

  push(partition: string, run: MessageRun): void {
    this.#partitions.getOrInsert(partition, []).push({ run, taken: 0 });
    this.#tally(run, 1);
  }

  /** Forgets what was read of a partition that is no longer ours. */
  drop(partition: string): void {
    for (const { run } of this.#partitions.get(partition) ?? []) this.#tally(run, -1);
    this.#partitions.delete(partition);
  }

  /** Nothing more will be pushed. Once the rest is taken, `wait` gives false, or rejects with the error. */
  end(error?: Error): void {
    this.#ending ??= { error };
    this.#notify();
  }

  /** Also resolves once it has ended, or the signal aborts. */
  untilRoom(signal?: AbortSignal): Promise<void> {
    return this.#until(() => !this.isFull, signal);
  }

  async wait(signal: AbortSignal): Promise<boolean> {
    await this.#until(() => this.#partitions.size > 0, signal);
    if (signal.aborted) return false;
    if (this.#partitions.size === 0 && this.#ending?.error) throw this.#ending.error;
    return this.#partitions.size > 0;
  }

  take(limit: number): MessageBatch[] {
    const batches: MessageBatch[] = [];
    // A partition that has more goes to the end of the map, and so comes up again after the others.
    for (const [partition, queue] of this.#partitions) {
      const [first] = queue, { run, taken } = first, end = Math.min(run.count, taken + limit);
      if (end === taken && run.count > 0) break;
      batches.push(run.slice(taken, first.taken = end));
      limit -= end - taken;
      if (end === run.count) this.#tally(queue.shift()!.run, -1);
      this.#partitions.delete(partition);
      if (queue.length > 0) this.#partitions.set(partition, queue);
    }
    return batches;
  }

  #tally({ count, bytes }: MessageRun, sign: 1 | -1): void {
    this.#count += sign * count;
    this.#bytes += sign * bytes;
    this.#notify();
  }

  #notify(): void {
    this.#change.resolve();
    this.#change = Promise.withResolvers();
  }

  async #until(isReady: () => boolean, signal?: AbortSignal): Promise<void> {
    while (!isReady() && !this.#ending && !signal?.aborted) {
      await unlessAborted(this.#change.promise, [signal]).catch(() => {});
    }
  }
}
