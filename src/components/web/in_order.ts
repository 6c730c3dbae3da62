/** How long a result waits for others to share its batch. */
const PATIENCE = 20;
/** The most that results may take while they wait for their turn, and again while they wait for room. */
const MAX_BYTES = 4 * 2 ** 20;
/** Each counts for at least this, which also bounds how far calls run ahead of the flow. */
const RESULT_BYTES = 4096;

export interface Numbered {
  /** Of the task, counted from 0. */
  index: number;
  size: number;
  /** The task has more results to come. */
  isPartial?: boolean;
}

/** Takes results as their tasks finish, and delivers them in the order of the tasks, soon and many at a time. */
export class InOrder<T extends Numbered> {
  #turn = 0;
  readonly #early = new Map<number, T>();
  #earlyBytes = 0;
  readonly #onTurn = new Map<number, () => void>();
  #ready: T[] = [];
  #readyBytes = 0;
  #timer?: ReturnType<typeof setTimeout>;
  #delivering = Promise.resolve();
  #failure?: { cause: unknown };

  /** It is never called while an earlier call is under way. */
  constructor(readonly deliver: (results: T[]) => Promise<void>) {}

  /** Resolves when the task may go on, and rejects once a delivery has failed. */
  async add(result: T): Promise<void> {
    const { index, isPartial } = result;
    if (index !== this.#turn && (isPartial || this.#earlyBytes > MAX_BYTES)) {
      await new Promise<void>((resolve) => this.#onTurn.set(index, resolve));
      this.#onTurn.delete(index);
    }
    if (this.#failure) throw this.#failure.cause;
    if (index !== this.#turn) {
      this.#early.set(index, result);
      this.#earlyBytes += weightOf(result);
      return;
    }
    for (let due: T | undefined = result; due; due = due.isPartial ? undefined : this.#takeEarly(++this.#turn)) {
      this.#ready.push(due);
      this.#readyBytes += weightOf(due);
    }
    this.#onTurn.get(this.#turn)?.();
    if (isPartial || this.#readyBytes > MAX_BYTES) await this.flush();
    else this.#timer ??= setTimeout(() => this.flush().catch(() => {}), PATIENCE);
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
