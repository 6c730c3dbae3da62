import type { Clock } from "../util/clock.ts";

/**
 * Calls back when a timeout expires. All timeouts share one timer, since a timer for each would cost a tenth of a call.
 */
export class Watchdog {
  /** All timeouts are equally long, so insertion order is deadline order. */
  readonly #deadlines = new Map<() => void, number>();
  #cancelTimer?: () => void;

  constructor(readonly limit: number, readonly clock: Clock) {}

  /** Watching something again starts its time afresh. */
  watch(expire: () => void): void {
    const deadline = this.clock.now() + this.limit;
    this.#deadlines.delete(expire);
    this.#deadlines.set(expire, deadline);
    this.#cancelTimer ??= this.clock.at(deadline, () => this.#check());
  }

  release(expire: () => void): void {
    this.#deadlines.delete(expire);
  }

  close(): void {
    this.#cancelTimer?.();
  }

  #check(): void {
    this.#cancelTimer = undefined;
    for (const [expire, deadline] of this.#deadlines) {
      if (deadline > this.clock.now()) return void (this.#cancelTimer = this.clock.at(deadline, () => this.#check()));
      this.release(expire);
      expire();
    }
  }
}
