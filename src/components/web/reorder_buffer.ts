/** How many milliseconds a result waits for others to join its batch. */
const LINGER = 20;
/** Bounds both the results that wait for earlier ones, and those that wait to be delivered. */
const MAX_BYTES = 4 * 2 ** 20;
/** Each result counts for at least this many bytes, which also bounds how far calls run ahead of the flow. */
const RESULT_BYTES = 4096;

export interface Numbered {
  /** The number of the task, counted from 0. */
  index: number;
  size: number;
  /** The task has more results to come. */
  isPartial?: boolean;
}

/** Takes results as their tasks finish, and delivers them in batches, in the order of the tasks. */
export class ReorderBuffer<T extends Numbered> {
  #nextIndex = 0;
  readonly #early = new Map<number, T>();
  #earlyBytes = 0;
  readonly #waiting = new Map<number, () => void>();
  #ready: T[] = [];
  #readyBytes = 0;
  #timer?: ReturnType<typeof setTimeout>;
  #delivering = Promise.resolve();
  #failure?: { cause: unknown };

  /** `deliver` is never called while an earlier call is in progress. */
  constructor(readonly deliver: (results: T[]) => Promise<void>) {}

  /** Resolves when the task may go on, and rejects once a delivery has failed. */
  async add(result: T): Promise<void> {
    const { index, isPartial } = result;
    if (index !== this.#nextIndex && (isPartial || this.#earlyBytes > MAX_BYTES)) {
      await new Promise<void>((resolve) => this.#waiting.set(index, resolve));
      this.#waiting.delete(index);
    }
    if (this.#failure) throw this.#failure.cause;
    if (index !== this.#nextIndex) {
      this.#early.set(index, result);
      this.#earlyBytes += weightOf(result);
      return;
    }
    for (let due: T | undefined = result; due; due = due.isPartial ? undefined : this.#takeEarly(++this.#nextIndex)) {
      this.#ready.push(due);
      this.#readyBytes += weightOf(due);
    }
    this.#waiting.get(this.#nextIndex)?.();
    if (isPartial || this.#readyBytes > MAX_BYTES) await this.flush();
    else this.#timer ??= setTimeout(() => this.flush().catch(() => {}), LINGER);
  }

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return this.#delivering = this.#delivering.then(async () => {
      this.#readyBytes = 0;
      try {
        if (this.#ready.length > 0) await this.deliver(this.#ready.splice(0));
      } catch (cause) {
        this.#failure = { cause };
        throw cause;
      }
    });
  }

  /** Delivers what is in order by now, and nothing after it. */
  close(): Promise<void> {
    this.#failure ??= { cause: new Error("the results are no longer wanted") };
    return this.flush();
  }

  #takeEarly(index: number): T | undefined {
    const result = this.#early.get(index);
    if (result && this.#early.delete(index)) this.#earlyBytes -= weightOf(result);
    return result;
  }
}

function weightOf({ size }: Numbered): number {
  return size + RESULT_BYTES;
}
