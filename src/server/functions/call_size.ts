/** A call should take about this long, so that a crash repeats little and workers share the load evenly. */
const CALL_MILLISECONDS = 250;
/** A function whose time is mostly a fixed cost gains from larger calls, so one may take this many times the least. */
const TIMES_THE_LEAST = 2.2;
/** The share of its `timeout`, and the bytes of answer, that a call is planned to take at most. */
const TIMEOUT_SHARE = 0.25, ANSWER_BYTES = 2 * 2 ** 20;
const MOST_GROWTH = 8;

/** How many records go into one call of a function: one at first, and then as many as its answers show to fit. */
export class CallSize {
  records = 1;
  /** The last call had several records, and another could have waited behind it and still ended as planned. */
  isQuick = false;
  /** What a call of one record takes. */
  #least = Infinity;

  note(records: number, milliseconds: number, answerBytes: number, timeout: number): void {
    this.#least = records === 1 ? milliseconds : Math.min(this.#least, milliseconds);
    const budget = Math.min(Math.max(CALL_MILLISECONDS, TIMES_THE_LEAST * this.#least), TIMEOUT_SHARE * timeout);
    const fitting = Math.floor(records * Math.min(budget / milliseconds, ANSWER_BYTES / answerBytes));
    this.records = Math.max(Math.min(fitting, Math.max(this.records, MOST_GROWTH * records)), 1);
    this.isQuick = records > 1 && 2 * milliseconds < Math.min(CALL_MILLISECONDS, budget);
  }

  noteTimeout(): void {
    [this.records, this.isQuick] = [1, false];
  }
}
