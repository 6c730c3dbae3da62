import { type EventOutcome, shelfOf, stamped, type Stored } from "../core/envelope.ts";
import type { Draft, Outgoing } from "../core/outgoing.ts";
import type { Mark } from "../engine/chunks.ts";
import type { Shelves } from "./shelves.ts";

/** So many fit one write of the local store, which then needs no journal. */
export const RECORDS_PER_WRITE = 800;

/** What marks have gathered from the steps since the last commit. */
export class Pending {
  readonly parked: Stored[] = [];
  readonly deadLetters: Stored[] = [];
  readonly outgoing: Outgoing[] = [];
  readonly outcomes: EventOutcome[] = [];

  constructor(readonly runId: string) {}

  get recordCount(): number {
    return this.parked.length + this.deadLetters.length;
  }

  add(mark: Mark, now: number): void {
    for (const envelope of mark.parked) this.parked.push(this.#ofThisRun(envelope));
    for (const envelope of mark.deadLetters) this.deadLetters.push(this.#ofThisRun(stamped(envelope, now)));
    for (const work of mark.outgoing) this.outgoing.push(work);
    for (const outcome of mark.outcomes) this.outcomes.push(outcome);
  }

  /** Outgoing work comes first, as it removes the records that were handed back, and some may be parked again. */
  async draft(draft: Draft, shelves: Shelves): Promise<void> {
    for (const work of this.outgoing) await work.draft?.(draft);
    for (const envelope of this.parked) shelves.put(draft, shelfOf(envelope), envelope);
    for (const envelope of this.deadLetters) shelves.put(draft, "dead", envelope);
  }

  committed(): void {
    for (const work of this.outgoing) work.committed?.();
  }

  #ofThisRun(envelope: Stored): Stored {
    const { provenance } = envelope;
    return provenance.run === undefined ? { ...envelope, provenance: { ...provenance, run: this.runId } } : envelope;
  }
}
