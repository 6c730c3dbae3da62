import { sleep, systemClock } from "../../util/clock.ts";
import { formatDuration } from "../../util/duration.ts";
import { RecordError } from "../../util/errors.ts";

/** In milliseconds: the first wait, which then doubles, the longest, and the longest `Retry-After` that is obeyed. */
const FIRST_WAIT = 200, LONGEST_WAIT = 10_000, LONGEST_PAUSE = 120_000;

/** Counts the failures in a row of one piece of work, and waits between its tries. */
export class Retries {
  #failures = 0;

  constructor(readonly tries: number, readonly signal: AbortSignal) {}

  /** Does the work until it succeeds or `afterFailure` throws. */
  async run<T>(work: () => Promise<T>): Promise<T> {
    while (true) {
      try {
        return await work();
      } catch (error) {
        await this.afterFailure(error);
      }
    }
  }

  /** Waits for the next try. It throws the error if there is none: only a `RecordError` not of the class `data` passes. */
  async afterFailure(error: unknown): Promise<void> {
    if (!(error instanceof RecordError) || error.class === "data" || this.signal.aborted) throw error;
    if (error.retryAfter > LONGEST_PAUSE) error.message += ` (it asks to wait ${formatDuration(error.retryAfter)})`;
    else if (++this.#failures >= this.tries) error.message += ` (tried ${this.tries} times)`;
    else {
      // Requests that failed together come back apart.
      const backoff = Math.min(FIRST_WAIT * 2 ** (this.#failures - 1), LONGEST_WAIT) * (0.5 + Math.random() / 2);
      return await sleep(systemClock, Math.max(backoff, error.retryAfter), this.signal);
    }
    throw error;
  }

  /** The work has come further, so it has all its tries again. */
  reset(): void {
    this.#failures = 0;
  }
}
