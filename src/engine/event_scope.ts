import type { Batch } from "../data/batch.ts";
import type { Envelope } from "../contracts/envelope.ts";
import { eventOf } from "../data/lineage.ts";
import type { Node } from "./node.ts";

/**
 * - `whole`: all records of one event are on their way, and a barrier that `endsEvent` follows them.
 * - `long`: so are those of a source, but with checkpoints in between.
 * - `resumed`: records are back from the store. They may be of many events, of which more may be stored.
 */
export type EventKind = "whole" | "long" | "resumed";

/** The event that is going through a served flow. The pipeline must be empty when the next one begins. */
export class EventScope {
  kind: EventKind = "resumed";
  /** The events of which a gate has stored records, until someone looks whether they are complete. */
  readonly incomplete: Set<string> = new Set();
  #id?: string;
  /** The steps that have stored a record of the event. */
  readonly #storing = new Set<Node>();
  /** While a gate gives its step one of the events that it had stored. */
  readonly #released = new Map<Node, Envelope["provenance"]>();
  #nextRank = 0;

  /** Without an id, as for what a timer emits, the event gets a new one. */
  begin(kind: EventKind, id?: string): void {
    [this.kind, this.#id] = [kind, id];
    this.#storing.clear();
  }

  get id(): string {
    return this.#id ??= `:${crypto.randomUUID()}`;
  }

  noteStored(node: Node, { isIncomplete, provenance }: Envelope): void {
    this.#storing.add(node);
    if (isIncomplete) this.incomplete.add(eventOf(provenance)!);
  }

  /** Whether one of these steps has stored a record since the event began. */
  hasStoredAt(nodes: ReadonlySet<Node>): boolean {
    return !this.#storing.isDisjointFrom(nodes);
  }

  /** What the node emits during `work` counts to the event of this record. */
  async releasing(node: Node, { provenance }: Envelope, work: () => Promise<void>): Promise<void> {
    this.#released.set(node, provenance);
    await work().finally(() => this.#released.delete(node));
  }

  /**
   * Ties the records that a step has made to their event, so that it is known whom they belong to if they are stored.
   * The results of a step that works within the event also get ranks, by which a later one restores their order.
   */
  stamp(node: Node, batch: Batch): Batch {
    const isRanked = node.gate?.isActive;
    if (batch.size === 0 || (!isRanked && eventOf(batch.lineage(batch.rows[0])) !== undefined)) return batch;
    const released = this.#released.get(node), event = released ? eventOf(released) : this.id;
    const { hops, trace } = released ?? node.context.host.cause, first = this.#nextRank;
    if (isRanked) this.#nextRank += batch.backing.rowCount;
    return batch.withLineage((row) => {
      return { ...batch.lineage(row), event, hops, trace, rank: isRanked ? first + row : undefined };
    });
  }
}
