import type { Plan } from "../../core/plan.ts";

/** A round that takes this much longer than the smallest holds up its commit, and with it replies, readers of files and a shutdown. */
const ROUND_MILLISECONDS = 200;
const MOST_EVENTS = 10_000;

/** How many events a round takes: thousands where the flow is quick, a few where it waits on calls. */
export class Pace {
  size: number;
  /** Fewer would leave some of a step's `concurrency` unused. */
  readonly #least: number;
  /** What the smallest round takes. On a slow disk that is mostly its commit, which smaller rounds would not shorten. */
  #fixedCost = 0;

  constructor({ steps }: Plan) {
    this.size = this.#least = Math.max(1, ...steps.map(({ options }) => Number(options.concurrency) || 1));
  }

  note(events: number, milliseconds: number): void {
    this.#fixedCost = events <= this.#least ? milliseconds : Math.min(this.#fixedCost, milliseconds);
    const budget = this.#fixedCost + ROUND_MILLISECONDS, fitting = Math.floor(events * budget / milliseconds);
    if (milliseconds > budget) this.size = Math.max(Math.min(fitting, this.size), this.#least);
    else if (events === this.size) this.size = Math.min(Math.max(fitting, events + 1), 8 * events, MOST_EVENTS);
  }
}
