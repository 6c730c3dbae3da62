/** A round that takes this much longer than the smallest holds up its checkpoint, and with it replies, readers of files and a shutdown. */
const ROUND_MILLISECONDS = 200;
const MOST_EVENTS = 10_000;

/** How many events a round takes, or records a job: thousands where the flow is quick, a few where it waits on calls. */
export class AdaptiveBatchSize {
  size: number;
  /** What the smallest round takes. On a slow disk that is mostly its checkpoint, which smaller rounds would not shorten. */
  #fixedCost = 0;

  /** Fewer than `least` would leave some of a step's `concurrency` unused. */
  constructor(readonly least: number) {
    this.size = least;
  }

  note(events: number, milliseconds: number): void {
    this.#fixedCost = events <= this.least ? milliseconds : Math.min(this.#fixedCost, milliseconds);
    const budget = this.#fixedCost + ROUND_MILLISECONDS, fitting = Math.floor(events * budget / milliseconds);
    if (milliseconds > budget) this.size = Math.max(Math.min(fitting, this.size), this.least);
    else if (events === this.size) {
      this.size = Math.min(Math.max(fitting, events + 1), 8 * events, Math.max(MOST_EVENTS, this.least));
    }
  }
}
