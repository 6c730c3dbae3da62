/** A token bucket: all of a trickle gets through, and a steady sample of a flood. */
export class RateLimiter {
  #left: number;
  #filledAt = performance.now();

  constructor(readonly perSecond: number, readonly burst: number) {
    this.#left = burst;
  }

  /** Adds what has come due. `take` does not, so that it needs no clock. */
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
