import type { Category, Stored } from "../../contracts/envelope.ts";
import { eventOf } from "../../data/lineage.ts";
import { StoredRecords } from "../records.ts";
import type { Desk } from "./desk.ts";
import type { Tally } from "./requests.ts";

/** Longer than the default `timeout` of a call, so that the outcome of one call is always known. */
const PATIENCE = 35_000;
/** With more events than this, reading a whole shelf costs less than looking each one up. */
const MOST_LOOKED_UP = 100;

/**
 * Follows the dead letters of one retry. A served step that is slow puts its records in its backlog and calls later, so
 * the retry's receipt can't say how they end. What their events have in the store afterwards does.
 */
export class Redriven {
  readonly #storedRecords: StoredRecords;
  readonly #start: number;
  readonly #events = new Set<string>();
  readonly #ids = new Set<string>();

  constructor(readonly desk: Desk) {
    this.#storedRecords = new StoredRecords(desk.store, desk.flow);
    this.#start = desk.clock.now();
  }

  add({ id, provenance }: Stored): void {
    const event = eventOf(provenance);
    if (event === undefined) return;
    this.#events.add(event);
    this.#ids.add(id);
  }

  /** Waits for their calls, and gives the tally with what came of those. */
  async settle(tally: Tally): Promise<Tally> {
    if (this.#events.size === 0 || !tally.counts.retried) return tally;
    await this.desk.waitUntil?.(async () => !await this.#isBeingCalled(), PATIENCE);
    // A record leaves a backlog for the other shelves, so in this order none is missed.
    const backlog = await this.#count("backlog"), held = await this.#count("backlog", ({ backlog }) => backlog!.outage);
    const stored = await this.#count("parked", ({ error }) => error) + await this.#count("dead");
    // The receipt counts a record that met an outage as failed, though the backlog still has it.
    const failed = Math.max(stored, (tally.failed ?? 0) - held);
    return {
      counts: tally.counts,
      problems: tally.problems,
      ...failed > 0 && { failed },
      ...backlog > 0 && { backlog },
    };
  }

  /** It is no use waiting for a record whose step's destination is down. */
  async #isBeingCalled(): Promise<boolean> {
    for await (const { step, backlog } of this.#recordsOn("backlog")) {
      const [oldest] = await this.#storedRecords.page("backlog", { step, limit: 1 });
      return !backlog!.outage && !oldest?.backlog?.outage;
    }
    return false;
  }

  async #count(category: Category, test: (stored: Stored) => unknown = () => true): Promise<number> {
    let count = 0;
    for await (const stored of this.#recordsOn(category)) if (test(stored)) count++;
    return count;
  }

  /** What the events have put on the shelf since the retry began. */
  async *#recordsOn(category: Category): AsyncGenerator<Stored> {
    const storedRecords = this.#storedRecords, events = this.#events;
    const isNew = ({ id, storedAt, provenance }: Stored) =>
      storedAt >= this.#start && !this.#ids.has(id) && events.has(eventOf(provenance)!);
    const sources = events.size > MOST_LOOKED_UP
      ? [storedRecords.pages(category)]
      : Array.from(events, (event) => storedRecords.ofEvent(category, event));
    for (const pages of sources) for await (const page of pages) yield* page.filter(isNew);
  }
}
