/** How many records a backlog delivers for each that joins it, so that it ends however fast they come. */
const DELIVERED_FOR_EACH = 4;

/**
 * Storing a record may cost many times more than a quick destination's call. If new records could join such a backlog as
 * fast as it drains, it would never end, and the flow would stay as slow as the store. So the flow's input waits until
 * the backlog has made up for them. It never waits for a destination that is down, or that is slower than the store.
 */
export class CatchUp {
  /** The records to deliver before more are read. */
  #owed = 0;
  #isQuick = false;
  /** Of the calls for the stored records at hand. */
  #callTime = Infinity;

  get holdsInput(): boolean {
    return this.#owed > 0;
  }

  /** New records have been stored behind others. */
  noteJoined(records: number): void {
    if (this.#isQuick) this.#owed += DELIVERED_FOR_EACH * records;
  }

  /** A job has ended, and none of its records has to wait. */
  noteCalls(milliseconds: number): void {
    this.#callTime = milliseconds;
  }

  /** It took this long to read some stored records, to make their calls and to commit. */
  noteRound(records: number, milliseconds: number, isEmpty: boolean): void {
    this.#isQuick = !isEmpty && this.#callTime < milliseconds / 2;
    this.#owed = this.#isQuick ? Math.max(this.#owed - records, 0) : 0;
    this.#callTime = Infinity;
  }
}
