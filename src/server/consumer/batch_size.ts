import type { Plan } from "../../contracts/plan.ts";

/** A round that takes this much longer than the smallest holds up its checkpoint, and with it replies, readers of files and a shutdown. */
const ROUND_MILLISECONDS = 200;
const MOST_EVENTS = 10_000;
/** Under load, rounds that are smaller than this start this far apart, so that each checkpoint is worth its cost. */
const ROUND_BYTES = 2 ** 20, ROUND_INTERVAL = 50;

/** How many events a round takes, or records a job: thousands where the flow is quick, a few where it waits on calls. */
export class AdaptiveBatchSize {
  size: number;
  /** What the smallest round takes. On a slow disk that is mostly its checkpoint, which smaller rounds would not shorten. */
  #fixedCost = 0;

  /** Fewer than `least` would leave some of a step's `concurrency` unused. */
  constructor(public least: number, readonly most = MOST_EVENTS) {
    this.size = least;
  }

  /** Gives the size, for a step whose `concurrency` may have changed. */
  atLeast(least: number): number {
    this.size = this.size === this.least ? least : Math.max(this.size, least);
    this.least = least;
    return this.size;
  }

  note(events: number, milliseconds: number): void {
    this.#fixedCost = events <= this.least ? milliseconds : Math.min(this.#fixedCost, milliseconds);
    const budget = this.#fixedCost + ROUND_MILLISECONDS, fitting = Math.floor(events * budget / milliseconds);
    if (milliseconds > budget) this.size = Math.max(Math.min(fitting, this.size), this.least);
    else if (events === this.size) {
      this.size = Math.min(Math.max(fitting, events + 1), 8 * events, Math.max(this.most, this.least));
    }
  }
}

/** The size of a reader's rounds, and the pauses between them. */
export class RoundPace extends AdaptiveBatchSize {
  constructor({ steps }: Plan, most?: number) {
    super(Math.max(1, ...steps.map(({ options }) => Number(options.concurrency) || 1)), most);
  }

  /** Notes what a round has taken of the `size` events that it asked for, and gives the time to wait before the next. */
  pauseAfter({ count, bytes }: { count: number; bytes: number }, size: number, milliseconds: number): number {
    this.note(count, milliseconds);
    return count > 1 && count < size && bytes < ROUND_BYTES ? ROUND_INTERVAL - milliseconds : 0;
  }
}
