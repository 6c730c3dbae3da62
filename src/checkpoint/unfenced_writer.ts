import { fromBytes, toBytes } from "../data/codec.ts";
import type { Transaction } from "../contracts/transaction.ts";
import type { RunNote } from "./checkpoint_store.ts";
import type { Plan } from "../contracts/plan.ts";
import type { Lease, Store } from "../contracts/store.ts";
import type { Barrier } from "../engine/chunks.ts";
import { transact } from "../store/transaction.ts";
import { adoptEdit } from "../stored/edits.ts";
import { Pending, RECORDS_PER_WRITE } from "./pending.ts";
import { StoredRecords } from "../stored/records.ts";

const MOST_IN_MEMORY = 10_000;

/** Stores the dead letters, parked records and pending writes of a run without checkpoints. Such runs may overlap. */
export class UnfencedWriter {
  readonly #storedRecords: StoredRecords;
  #pending: Pending;
  #hasParked = false;
  #isNoted = false;
  /** Taken if it is free, to keep a redrive from adding to a file that this run is about to replace. It fences nothing. */
  #lease?: Promise<Lease | undefined>;

  constructor(readonly store: Store, readonly plan: Plan, readonly runId: string) {
    this.#storedRecords = new StoredRecords(store, plan.name);
    this.#pending = new Pending(runId);
  }

  async write(barrier: Barrier, now: number): Promise<void> {
    this.#pending.add(barrier, now);
    if ((barrier.note as RunNote | undefined)?.phase === "ended") return await this.#finish(barrier);
    // Parked records wait for the end if they can, so that nobody is asked to approve those of a run that fails.
    const { deadLetters, pendingWrites, recordCount } = this.#pending;
    if (deadLetters.length + pendingWrites.length > 0 || recordCount >= MOST_IN_MEMORY) await this.#commit();
  }

  /** Stores the rest, with the state of the joins that wait for a stored record. */
  async #finish({ snapshots }: Barrier): Promise<void> {
    const pending = this.#pending, prefix = this.#storedRecords.keys.state("held");
    for (const [{ id }, { state }] of snapshots!) {
      const write = (transaction: Transaction) =>
        state.forEach((bytes, name) => transaction.write([...prefix, id, name], bytes));
      pending.pendingWrites.push({ write });
    }
    if (pending.recordCount + pending.pendingWrites.length > 0) await this.#commit();
    await this.#noteUnfinished(false);
  }

  /** A failed run is run again, which would park its records twice. Its dead letters stay, as its error sinks do. */
  async close(succeeded: boolean): Promise<void> {
    try {
      if (!succeeded && this.#hasParked) await this.#storedRecords.discardRun("parked", this.runId);
      await this.#noteUnfinished(false);
    } finally {
      await this.#lease?.then((lease) => lease?.release(), () => {});
    }
  }

  /** A run that held the lease and is still noted as unfinished was killed before it could remove its parked records. */
  async #takeOver(): Promise<Lease | undefined> {
    const { keys } = this.#storedRecords, lease = await this.store.acquire(keys.lease, `a run (process ${Deno.pid})`);
    await adoptEdit(this.store, undefined, this.plan).catch(async (error) => {
      await lease?.release();
      throw error;
    });
    const killed = lease && await this.store.get(keys.unfinishedRun);
    if (killed) {
      await this.#storedRecords.discardRun("parked", fromBytes<string>(killed.value));
      await this.store.commit({ lease, writes: [{ key: keys.unfinishedRun, value: null }] });
    }
    return lease;
  }

  async #noteUnfinished(isUnfinished: boolean): Promise<void> {
    const lease = isUnfinished !== this.#isNoted && await this.#lease;
    if (!lease) return;
    const value = isUnfinished ? toBytes(this.runId) : null;
    await this.store.commit({ lease, writes: [{ key: this.#storedRecords.keys.unfinishedRun, value }] });
    this.#isNoted = isUnfinished;
  }

  async #commit(): Promise<void> {
    const pending = this.#pending;
    if (pending.parked.length + pending.deadLetters.length > 0) {
      await (this.#lease ??= this.#takeOver());
    }
    this.#hasParked ||= pending.parked.length > 0;
    if (this.#hasParked) await this.#noteUnfinished(true);
    for (const [category, envelopes] of [["parked", pending.parked], ["dead", pending.deadLetters]] as const) {
      while (envelopes.length > RECORDS_PER_WRITE) {
        const part = envelopes.splice(0, RECORDS_PER_WRITE);
        await transact(
          this.store,
          undefined,
          (transaction) => part.forEach((each) => this.#storedRecords.put(transaction, category, each)),
        );
      }
    }
    await transact(this.store, undefined, (transaction) => pending.write(transaction, this.#storedRecords));
    this.#pending = new Pending(this.runId);
    pending.committed();
  }
}
