import { categoryOf, type EventOutcome, stamped, type Stored } from "../contracts/envelope.ts";
import type { PendingWrite, Transaction } from "../contracts/transaction.ts";
import type { Barrier, Removal } from "../engine/chunks.ts";
import type { EventCount } from "../engine/event_counts.ts";
import type { StoredRecords } from "../stored/records.ts";

/** So many fit one write of the local store, which then needs no journal. */
export const RECORDS_PER_WRITE = 800;

/** What barriers have gathered from the steps since the last checkpoint. */
export class Pending {
  readonly parked: Stored[] = [];
  readonly deadLetters: Stored[] = [];
  readonly removed: Removal[] = [];
  readonly pendingWrites: PendingWrite[] = [];
  readonly eventCounts: EventCount[] = [];
  readonly outcomes: EventOutcome[] = [];

  constructor(readonly runId: string) {}

  get recordCount(): number {
    return this.parked.length + this.deadLetters.length;
  }

  add(barrier: Barrier, now: number): void {
    for (const envelope of barrier.parked) this.parked.push(this.#ofThisRun(envelope));
    for (const envelope of barrier.deadLetters) this.deadLetters.push(this.#ofThisRun(stamped(envelope, now)));
    for (const removal of barrier.removed) this.removed.push(removal);
    for (const work of barrier.pendingWrites) this.pendingWrites.push(work);
    for (const count of barrier.eventCounts) this.eventCounts.push(count);
    for (const outcome of barrier.outcomes) this.outcomes.push(outcome);
  }

  /** Redelivered records are removed before any is stored, as some may be parked again under their ids. */
  async write(transaction: Transaction, storedRecords: StoredRecords): Promise<void> {
    for (const work of this.pendingWrites) await work.write?.(transaction);
    for (const { category, envelope, letter } of this.removed) {
      storedRecords.remove(transaction, category, envelope);
      if (letter) storedRecords.put(transaction, "dead", letter);
    }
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
