import { type LogBounds, StoreUnavailableError } from "../contracts/store.ts";
import type { Backend, Watcher } from "./backend.ts";

const RETRY_DELAY = 250;

interface Waiter {
  log: string;
  offset: number;
  resolve(): void;
  reject(error: unknown): void;
}

/** The callers that wait for logs to grow. Other processes are watched only while there are some. */
export class LogWaiters implements Watcher {
  readonly #backend: Backend;
  readonly #boundsOf: (logs: string[]) => Promise<LogBounds[]>;
  readonly #waiters = new Set<Waiter>();
  #unwatch: (() => void) | undefined;
  #retry: ReturnType<typeof setTimeout> | undefined;

  constructor(backend: Backend, boundsOf: (logs: string[]) => Promise<LogBounds[]>) {
    this.#backend = backend;
    this.#boundsOf = boundsOf;
  }

  async wait(log: string, offset: number, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const waiter = { log, offset, resolve, reject };
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort);
    this.#waiters.add(waiter);
    this.#unwatch ??= this.#backend.watch(this);
    this.#backend.follow?.(log);
    this.#poll([log]);
    try {
      await promise;
    } finally {
      signal.removeEventListener("abort", abort);
      this.#waiters.delete(waiter);
      if (this.#waiters.size === 0) this.#stopWatching();
    }
  }

  grew(log: string, end: number): void {
    for (const waiter of this.#waiters) if (waiter.log === log && waiter.offset < end) waiter.resolve();
  }

  failAll(error: unknown): void {
    for (const waiter of this.#waiters) waiter.reject(error);
  }

  changed(): void {
    this.#poll([...new Set([...this.#waiters].map(({ log }) => log))]);
  }

  async #poll(logs: string[]): Promise<void> {
    try {
      (await this.#boundsOf(logs)).forEach(({ end }, i) => this.grew(logs[i], end));
    } catch (error) {
      if (!(error instanceof StoreUnavailableError)) return this.failAll(error);
      clearTimeout(this.#retry);
      if (this.#waiters.size > 0) this.#retry = setTimeout(() => this.changed(), RETRY_DELAY);
    }
  }

  #stopWatching(): void {
    clearTimeout(this.#retry);
    this.#unwatch?.();
    this.#unwatch = undefined;
  }
}
