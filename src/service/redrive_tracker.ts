import type { RequestSummary } from "../api/mod.ts";
import type { Category, Stored } from "../contracts/envelope.ts";
import { eventOf } from "../data/lineage.ts";
import { StoredRecords } from "../stored/records.ts";
import type { ServiceContext } from "./context.ts";
import { pollUntil } from "./requests.ts";

/** Longer than the default `timeout` of a call, so that the outcome of one call is always known. */
const CALL_TIMEOUT = 35_000;
/** With more events than this, reading a whole category costs less than looking each one up. */
const MOST_LOOKED_UP = 100;

/**
 * Finds out how the dead letters of one redrive end. A slow step of a served flow puts them in its backlog and makes its
 * calls later, so the request's receipt can't tell. The records that their events have in the store afterwards can.
 */
export class RedriveTracker {
  readonly #storedRecords: StoredRecords;
  readonly #start: number;
  readonly #events = new Set<string>();
  readonly #ids = new Set<string>();

  constructor(readonly context: ServiceContext) {
    this.#storedRecords = new StoredRecords(context.store, context.flow);
    this.#start = context.clock.now();
  }

  add({ id, provenance }: Stored): void {
    const event = eventOf(provenance);
    if (event === undefined) return;
    this.#events.add(event);
    this.#ids.add(id);
  }

  /** Waits for their calls, and adds the outcomes to the summary. */
  async complete(summary: RequestSummary): Promise<RequestSummary> {
    if (this.#events.size === 0 || !summary.counts.retried) return summary;
    await pollUntil(async () => !await this.#isBeingCalled(), () => this.context.isDrainingBacklogs(), CALL_TIMEOUT);
    // Records move from a backlog to the other categories, so counting the backlog first misses none.
    const backlog = await this.#count("backlog"), held = await this.#count("backlog", ({ backlog }) => backlog!.outage);
    const stored = await this.#count("parked", ({ error }) => error) + await this.#count("dead");
    // The receipt counts a record that met an outage as failed, though the backlog still has it.
    const failed = Math.max(stored, (summary.failed ?? 0) - held);
    return {
      counts: summary.counts,
      problems: summary.problems,
      ...failed > 0 && { failed },
      ...backlog > 0 && { backlog },
    };
  }

  /** It is no use waiting for a record whose step's destination is down. */
  async #isBeingCalled(): Promise<boolean> {
    for await (const { step, backlog } of this.#newRecords("backlog")) {
      const [oldest] = await this.#storedRecords.page("backlog", { step, limit: 1 });
      return !backlog!.outage && !oldest?.backlog?.outage;
    }
    return false;
  }

  async #count(category: Category, test: (stored: Stored) => unknown = () => true): Promise<number> {
    let count = 0;
    for await (const stored of this.#newRecords(category)) if (test(stored)) count++;
    return count;
  }

  /** The records that the events have stored since the redrive began. */
  async *#newRecords(category: Category): AsyncGenerator<Stored> {
    const storedRecords = this.#storedRecords, events = this.#events;
    const isNew = ({ id, storedAt, provenance }: Stored) =>
      storedAt >= this.#start && !this.#ids.has(id) && events.has(eventOf(provenance)!);
    const sources = events.size > MOST_LOOKED_UP
      ? [storedRecords.pages(category)]
      : Array.from(events, (event) => storedRecords.ofEvent(category, event));
    for (const pages of sources) for await (const page of pages) yield* page.filter(isNew);
  }
}
