import { BatchBuilder } from "./plain.ts";

/** The most records in a batch, and so the most that wait before the producer is held. */
const BATCH_SIZE = 2048;

/** Gathers records that come one at a time into batches: whatever came within one turn of the event loop. */
export class InputBatcher {
  #waiting = new BatchBuilder();
  #isClosed = false;
  #failure?: { reason: unknown };
  #wakeReader = () => {};
  #wakeWriter = () => {};

  /** If it returns a promise, the producer must wait for that. */
  push(record: unknown): Promise<void> | undefined {
    if (this.#isClosed) return undefined;
    try {
      this.#waiting.add(record);
    } catch (reason) {
      return void this.#fail(reason);
    }
    const { size } = this.#waiting;
    if (size === 1) setImmediate(() => this.#wakeReader());
    if (size < BATCH_SIZE) return undefined;
    this.#wakeReader();
    return new Promise((resolve) => this.#wakeWriter = resolve);
  }

  /** Pushes all the records, or as many as are wanted, and closes. */
  async fill(records: Iterable<unknown> | AsyncIterable<unknown>): Promise<void> {
    try {
      if (Symbol.asyncIterator in records) {
        for await (const record of records) {
          const room = this.push(record);
          if (room) await room;
          if (this.#isClosed) break;
        }
      } else {
        // `for await` would cost more than the flow does.
        for (const record of records) {
          const room = this.push(record);
          if (room) await room;
          if (this.#isClosed) break;
        }
      }
      this.close();
    } catch (reason) {
      this.#fail(reason);
    }
  }

  #fail(reason: unknown): void {
    this.#failure = { reason };
    this.close();
  }

  /** Either side may close it. */
  close(): void {
    this.#isClosed = true;
    this.#wakeReader();
    this.#wakeWriter();
  }

  async *batches(): AsyncGenerator<BatchBuilder> {
    while (this.#waiting.size > 0 || !this.#isClosed) {
      if (this.#waiting.size === 0) {
        await new Promise<void>((resolve) => this.#wakeReader = resolve);
        continue;
      }
      const batch = this.#waiting;
      this.#waiting = new BatchBuilder();
      this.#wakeWriter();
      yield batch;
    }
    if (this.#failure) throw this.#failure.reason;
  }
}
