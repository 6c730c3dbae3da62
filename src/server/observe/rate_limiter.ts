/** A token bucket. */
export class RateLimiter {
  #left: number;
  #filledAt = performance.now();

  constructor(readonly perSecond: number, readonly burst: number) {
    this.#left = burst;
  }

  /** Adds the tokens that are due. `take` does not, so that it need not read the clock. */
  refill(): void {
    const now = performance.now();
    this.#left = Math.min(this.#left + (now - this.#filledAt) * this.perSecond / 1000, this.burst);
    this.#filledAt = now;
  }

  take(): boolean {
    if (this.#left < 1) return false;
    this.#left--;
    return true;
  }
}
