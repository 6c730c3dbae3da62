import { categoryOf, type EventOutcome, stamped, type Stored } from "../contracts/envelope.ts";
import type { PendingWrite, Transaction } from "../contracts/transaction.ts";
import type { Barrier } from "../engine/chunks.ts";
import type { StoredRecords } from "../stored/records.ts";

/** So many fit one write of the local store, which then needs no journal. */
export const RECORDS_PER_WRITE = 800;

/** What barriers have gathered from the steps since the last checkpoint. */
export class Pending {
  readonly parked: Stored[] = [];
  readonly deadLetters: Stored[] = [];
  readonly pendingWrites: PendingWrite[] = [];
  readonly outcomes: EventOutcome[] = [];

  constructor(readonly runId: string) {}

  get recordCount(): number {
    return this.parked.length + this.deadLetters.length;
  }

  add(barrier: Barrier, now: number): void {
    for (const envelope of barrier.parked) this.parked.push(this.#ofThisRun(envelope));
    for (const envelope of barrier.deadLetters) this.deadLetters.push(this.#ofThisRun(stamped(envelope, now)));
    for (const work of barrier.pendingWrites) this.pendingWrites.push(work);
    for (const outcome of barrier.outcomes) this.outcomes.push(outcome);
  }

  /** Pending writes come first, as they remove the records that were redelivered, and some may be parked again. */
  async write(transaction: Transaction, storedRecords: StoredRecords): Promise<void> {
    for (const work of this.pendingWrites) await work.write?.(transaction);
    for (const envelope of this.parked) storedRecords.put(transaction, categoryOf(envelope), envelope);
    for (const envelope of this.deadLetters) storedRecords.put(transaction, "dead", envelope);
  }

  committed(): void {
    for (const work of this.pendingWrites) work.committed?.();
  }

  #ofThisRun(envelope: Stored): Stored {
    const { provenance } = envelope;
    return provenance.run === undefined ? { ...envelope, provenance: { ...provenance, run: this.runId } } : envelope;
  }
}
