import type { Stored } from "../../contracts/envelope.ts";
import type { Provenance } from "../../data/lineage.ts";
import type { StoredRecords } from "../../stored/records.ts";
import type { Assignment } from "./assignment.ts";

const MOST_AT_ONCE = 10_000, PAGE_SIZE = 100;

/** Reads this node's part of one step's backlog, oldest first. */
export class BacklogReader {
  /** One of this node's partitions, under which it stores its records. */
  readonly #partition: number;
  /** Up to this id there are only records of other nodes. */
  #foreignUntil?: string;
  /** The last record that `another` gave. */
  #lastOther?: string;

  constructor(readonly storedRecords: StoredRecords, readonly step: string, readonly assignment: Assignment) {
    this.#partition = assignment.partitions.size > 0 ? Math.min(...assignment.partitions) : 0;
  }

  /** Where a record that this node stores belongs. Only this node knows that it waits, so it must be this node's. */
  placeOf({ partition }: Provenance): NonNullable<Stored["backlog"]> {
    const isOwn = partition !== undefined && this.assignment.claims.has(partition);
    return { partition: this.#partition, followsPartition: isOwn || undefined };
  }

  async first(count: number): Promise<Stored[]> {
    const { own, skippedUntil } = await this.#read(this.#foreignUntil, Math.min(count, MOST_AT_ONCE));
    // Another node's clock may be ahead, so that a new record sorts before those that were passed over.
    const mayHaveMissed = own.length === 0 && this.#foreignUntil !== undefined;
    this.#foreignUntil = own.length > 0 ? skippedUntil : undefined;
    return mayHaveMissed ? await this.first(count) : own;
  }

  /** Gives each of the records behind the first in turn. */
  async another(first: Stored): Promise<Stored | undefined> {
    const later = this.#lastOther === undefined ? [] : (await this.#read(this.#lastOther, 1)).own;
    const [other] = later.some(({ id }) => id !== first.id) ? later : (await this.#read(first.id, 1)).own;
    this.#lastOther = other?.id;
    return other;
  }

  async #read(from: string | undefined, count: number): Promise<{ own: Stored[]; skippedUntil?: string }> {
    const { storedRecords, step, assignment } = this, own: Stored[] = [];
    const limit = assignment.isWhole ? count : Math.max(count, PAGE_SIZE);
    for (let after = from, skippedUntil = from;;) {
      const page = await storedRecords.page("backlog", { step, after, limit });
      for (const stored of page) {
        if (this.#owns(stored)) own.push(stored);
        else if (own.length === 0) skippedUntil = stored.id;
      }
      if (own.length >= count || page.length < limit) return { own: own.slice(0, count), skippedUntil };
      after = page.at(-1)!.id;
    }
  }

  #owns({ provenance: { source, order, partition }, backlog }: Stored): boolean {
    if (backlog!.followsPartition) return this.assignment.ownsPartition(partition!);
    return order === undefined || partition !== undefined
      ? this.assignment.partitions.has(backlog!.partition)
      : this.assignment.ownsKey(source, order);
  }
}
