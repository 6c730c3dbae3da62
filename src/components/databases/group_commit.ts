import type { Database, Params, Rows } from "../../contracts/database.ts";
import type { Batch } from "../../data/batch.ts";
import { RecordError } from "../../util/errors.ts";
import type { Output } from "../../contracts/output.ts";

/** How long one transaction may keep other writers out, in milliseconds. */
const LOCK_TIME = 50;

/**
 * Runs a statement that writes, for many records in one transaction, since a commit costs far more than a
 * small change. A result is given only once it has committed. If anything fails the transaction is rolled back and its
 * records run one by one, so that each has the outcome that it would have had alone.
 */
export class GroupCommit {
  /** For the records from `#first` on, by their index in the batch. Those before `#end` without one go alone. */
  #results: Rows[] = [];
  #first = 0;
  #end = 0;

  constructor(
    readonly database: Database,
    readonly begin: string,
    readonly query: string,
    readonly batch: Batch,
    readonly paramsOf: (row: number) => Params,
    readonly out: Output,
  ) {}

  /** Is called for each index in order. It gives nothing for a record that the caller must run by itself. */
  async resultAt(index: number): Promise<Rows | undefined> {
    if (index >= this.#end) {
      this.#first = index;
      this.#results = index === this.batch.size - 1 ? [] : await this.out.attempt((signal) => this.#commit(signal));
    }
    return this.#results[index - this.#first];
  }

  async #commit(signal: AbortSignal): Promise<Rows[]> {
    const { database, batch: { rows } } = this, results: Rows[] = [];
    this.#end = this.#first;
    try {
      await database.query(this.begin, [], signal);
      const deadline = performance.now() + LOCK_TIME;
      do results.push(await database.query(this.query, this.paramsOf(rows[this.#end++]), signal)); while (
        this.#end < rows.length && performance.now() < deadline
      );
      await database.query("COMMIT", [], signal);
      return results;
    } catch (error) {
      // Some failures end the transaction themselves.
      await database.query("ROLLBACK").catch(() => {});
      // If the file stayed locked, running the record alone would only repeat the wait.
      if (!(error instanceof RecordError) || (error.outage && this.#end === this.#first)) throw error;
      return [];
    }
  }
}
