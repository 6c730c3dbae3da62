import { unlessAborted } from "../util/abort.ts";
import { rest } from "../util/clock.ts";
import { messageOf } from "../util/errors.ts";
import type { ConsumerHost } from "../contracts/broker.ts";

const FIRST_WAIT = 100, LONGEST_WAIT = 2000;

/**
 * Reads over one connection, and closes it before it settles. It resolves at the end of the input, and rejects when it can't
 * go on. It calls `opened` once it knows that the options fit the broker.
 */
export type ReadSession = (opened: () => void, signal: AbortSignal) => Promise<void>;

/** Runs one session after another for a consumer with one partition, and has the consumer's `wait` and `trouble`. */
export class ReadLoop {
  readonly #host: ConsumerHost;
  readonly #partition: string;
  readonly #closing = new AbortController();
  readonly #waiters = new Set<() => void>();
  #running?: Promise<void>;
  #hasOpened = false;
  #waitsForCaller = false;
  #end?: { error?: unknown };
  #trouble?: string;
  #callers = 0;

  constructor(host: ConsumerHost, partition: string) {
    this.#host = host;
    this.#partition = partition;
  }

  /** Rejects if the first session fails before it has opened. */
  start(session: ReadSession): Promise<void> {
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const opened = () => resolve(void (this.#hasOpened = true));
    this.#running = this.#run(session, opened).then(() => void (this.#end = {}), (error) => {
      this.#end = { error };
      reject(error);
    }).finally(() => this.wake());
    return unlessAborted(promise, [this.#host.signal]).catch(async (error) => {
      await this.close();
      throw error;
    });
  }

  async #run(session: ReadSession, opened: () => void): Promise<void> {
    const { signal } = this.#closing, { clock, stopsAtEnd } = this.#host;
    await unlessAborted(this.#host.assigned([this.#partition]), [signal]);
    for (let wait = FIRST_WAIT;; wait = Math.min(wait * 2, LONGEST_WAIT)) {
      try {
        return await session(opened, signal);
      } catch (error) {
        if (signal.aborted) return;
        if (!this.#hasOpened || stopsAtEnd) throw error;
        if (!this.#trouble) wait = FIRST_WAIT;
        this.setTrouble(messageOf(error));
      }
      if (!await rest(clock, wait, signal)) return;
      if (!await this.until(() => !this.#waitsForCaller || this.#callers > 0, signal)) return;
      this.#waitsForCaller = false;
    }
  }

  /** The next session begins only once someone waits for messages. */
  waitForCaller(): void {
    this.#waitsForCaller = true;
  }

  get trouble(): string | undefined {
    return this.#trouble;
  }

  setTrouble(trouble: string | undefined): void {
    if (trouble === this.#trouble) return;
    this.#trouble = trouble;
    if (trouble) this.#host.log("warn", trouble);
    else this.#host.log("info", `reading ${this.#partition} again`);
  }

  /** Has everyone in `until` look again. */
  wake(): void {
    for (const look of this.#waiters) look();
  }

  /** Tells whether the condition came true before the signal aborted or `timeout` ran out. */
  until(condition: () => boolean, signal: AbortSignal, timeout?: number): Promise<boolean> {
    if (signal.aborted || condition()) return Promise.resolve(!signal.aborted);
    const { clock } = this.#host;
    return new Promise((resolve) => {
      const settle = (isTrue: boolean) => {
        this.#waiters.delete(look);
        signal.removeEventListener("abort", giveUp);
        cancel?.();
        resolve(isTrue);
      };
      const look = () => condition() && settle(true), giveUp = () => settle(false);
      const cancel = timeout === undefined ? undefined : clock.at(clock.now() + timeout, giveUp);
      this.#waiters.add(look);
      signal.addEventListener("abort", giveUp);
    });
  }

  async wait(hasSomething: () => boolean, signal: AbortSignal): Promise<boolean> {
    this.#callers++;
    this.wake();
    const isAwake = await this.until(() => hasSomething() || !!this.#end, signal);
    this.#callers--;
    if (isAwake && this.#end?.error) throw this.#end.error;
    return isAwake && hasSomething();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#running;
  }
}
