import { fromBytes, toBytes } from "../data/codec.ts";
import type { Stored } from "../contracts/envelope.ts";
import type { Transaction } from "../contracts/transaction.ts";
import type { Key, Lease } from "../contracts/store.ts";
import { transact } from "../store/transaction.ts";
import { RECORDS_PER_WRITE } from "./pending.ts";
import type { StoredRecords } from "../stored/records.ts";

/**
 * Dead letters that a checkpointed run stores ahead of the checkpoint which covers them. No barrier can pass while a step
 * such as `sort` emits its records, and those that fail behind it would otherwise all wait in memory.
 *
 * A log lists their ids. The next checkpoint clears it. If the run stops before that, it will fail the same records again,
 * so recovery removes the letters that the log lists.
 */
export class UncommittedLetters {
  readonly #log: Key;
  #isEmpty = true;

  constructor(readonly storedRecords: StoredRecords, readonly lease: Lease | undefined) {
    this.#log = [...storedRecords.keys.checkpoint("run"), "dead"];
  }

  async add(letters: Stored[]): Promise<void> {
    for (let at = 0; at < letters.length; at += RECORDS_PER_WRITE) {
      const part = letters.slice(at, at + RECORDS_PER_WRITE);
      this.#isEmpty = false;
      await transact(this.storedRecords.store, this.lease, (transaction) => {
        for (const letter of part) this.storedRecords.put(transaction, "dead", letter);
        transaction.append(this.#log, [toBytes(part.map(({ id }) => id))]);
      });
    }
  }

  /** Has the letters stay if this transaction is committed. */
  confirm(transaction: Transaction): void {
    if (!this.#isEmpty) transaction.trim(this.#log, Number.MAX_SAFE_INTEGER);
  }

  async rollBack(): Promise<void> {
    const { storedRecords, lease } = this;
    while (true) {
      const { offset, entries: [ids] } = await storedRecords.store.read(this.#log, 0, 1);
      if (!ids) return;
      const letters = await storedRecords.find("dead", fromBytes<string[]>(ids));
      await transact(storedRecords.store, lease, (transaction) => {
        for (const letter of letters) storedRecords.remove(transaction, "dead", letter);
        transaction.trim(this.#log, offset + 1);
      });
    }
  }
}
