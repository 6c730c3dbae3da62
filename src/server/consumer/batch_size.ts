import type { Plan } from "../../contracts/plan.ts";

/** A round that takes this much longer than the smallest holds up its checkpoint, and with it replies, readers of files and a shutdown. */
const ROUND_MILLISECONDS = 200;
const MOST_EVENTS = 10_000;
/** Under load, rounds that are smaller than this start this far apart, so that each checkpoint is worth its cost. */
const ROUND_BYTES = 2 ** 20, ROUND_INTERVAL = 50;
/** The most that a round may take beyond the smallest where commits are uneven, and the share of that which outlasts a round. */
const MOST_JITTER = 2000, JITTER_KEPT = 0.99;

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

  /** A round may take `allowance` milliseconds longer than the smallest. */
  note(events: number, milliseconds: number, allowance = ROUND_MILLISECONDS): void {
    this.#fixedCost = events <= this.least ? milliseconds : Math.min(this.#fixedCost, milliseconds);
    const budget = this.#fixedCost + allowance, fitting = Math.floor(events * budget / milliseconds);
    if (milliseconds > budget) this.size = Math.max(Math.min(fitting, this.size), this.least);
    else if (events === this.size) {
      this.size = Math.min(Math.max(fitting, events + 1), 8 * events, Math.max(this.most, this.least));
    }
  }
}

/** The size of a reader's rounds, and the pauses between them. */
export class RoundPace extends AdaptiveBatchSize {
  /**
   * How much longer one round may take than another of its size. On a busy disk or store that is more than a round is allowed,
   * and if each slow commit were blamed on its events, rounds would shrink to one event and stay there. Only the smallest rounds
   * tell, since uneven events would have larger ones justify their own growth.
   */
  #jitter = 0;
  #lastSmallest = Infinity;

  constructor({ steps }: Plan, most?: number) {
    super(Math.max(1, ...steps.map(({ options }) => Number(options.concurrency) || 1)), most);
  }

  /** Notes what a round has taken of the `size` events that it asked for, and gives the time to wait before the next. */
  pauseAfter({ count, bytes }: { count: number; bytes: number }, size: number, milliseconds: number): number {
    this.#noteJitter(count, milliseconds);
    this.note(count, milliseconds, Math.max(this.#jitter, ROUND_MILLISECONDS));
    return count > 1 && count < size && bytes < ROUND_BYTES ? ROUND_INTERVAL - milliseconds : 0;
  }

  #noteJitter(count: number, milliseconds: number): void {
    this.#jitter *= JITTER_KEPT;
    if (count === 0 || count > this.least) return;
    // One rise shows only a part of the range.
    this.#jitter = Math.max(this.#jitter, Math.min(2 * (milliseconds - this.#lastSmallest), MOST_JITTER));
    this.#lastSmallest = milliseconds;
  }
}
