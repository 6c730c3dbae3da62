import { CATEGORIES, type Category, type Returned, type Stored } from "../contracts/envelope.ts";
import { SoharaError } from "../util/errors.ts";
import { eventOf } from "../data/lineage.ts";
import type { Transaction } from "../contracts/transaction.ts";
import type { Barrier } from "../engine/chunks.ts";
import type { Node } from "../engine/node.ts";
import type { Pipeline } from "../engine/pipeline.ts";
import { whyOrphaned } from "./edits.ts";
import type { StoredRecords } from "./records.ts";

/** About how many records of complete events one round redelivers. An event is never divided. */
const RELEASED_AT_ONCE = 1000;

/** What the owner of a flow adds to each round of stored records. */
export interface RoundHooks {
  /** Makes the checkpoint barrier that ends a round. */
  barrier(): Barrier;
  /** Other nodes run the flow too, and may take the same records. */
  readonly isShared?: boolean;
  /** Whether it can have the trigger read the `raw` input of a dead letter again. */
  rereads?(trigger: string): boolean;
  /** These records are about to be redelivered. Those that stopped at a trigger are the server's to send. */
  before?(category: Category, envelopes: Stored[], barrier: Barrier): Promise<void>;
  /** These records have been removed from the store. */
  after?(envelopes: Stored[]): Promise<void>;
}

/** Adds to a round's transaction, and is told how many records failed in the round. */
export type Addition = (transaction: Transaction, failed: number) => void;

export function returning(envelopes: readonly Stored[]): Returned[] {
  return envelopes.map((parked) => ({ parked, reply() {} }));
}

/**
 * Sends stored records back into their steps. A record leaves the store in the checkpoint that stores all that it causes, so
 * it is always in one place. Nothing else may be in the pipeline, and the records must have been read since the last checkpoint.
 */
export class Redelivery {
  readonly nodes: ReadonlyMap<string, Node>;
  /** While a source is being read, its event is not complete, whatever the store has of it. */
  holdsEvents = false;
  readonly #gated: Node[];
  readonly #events: Node["events"];

  constructor(readonly storedRecords: StoredRecords, readonly pipeline: Pipeline, readonly hooks: RoundHooks) {
    this.nodes = new Map(pipeline.nodes.map((node) => [node.id, node]));
    this.#gated = pipeline.nodes.filter(({ gate }) => gate);
    this.#events = pipeline.nodes.find(({ events }) => events)?.events;
  }

  /** Has the records continue from their steps. */
  async resume(category: Category, returned: Returned[], more?: Addition): Promise<void> {
    await this.#send(category, returned, false, more);
    await this.#follow(returned.map(({ parked }) => parked));
  }

  async drop(letters: Stored[], more?: Addition): Promise<void> {
    await this.#discardFailedFiles(letters);
    await this.#send("dead", returning(letters), true, more);
    await this.#follow(letters);
  }

  /** Makes dead letters of the records. Steps that wait for them wait on. */
  async deadLetter(
    category: Category,
    envelopes: Stored[],
    reasonOf: (envelope: Stored) => string,
    more?: Addition,
  ): Promise<void> {
    const barrier = this.#barrierRemoving(category, envelopes, more);
    for (const removal of barrier.removed) {
      const { envelope } = removal;
      const error = envelope.error ?? { message: reasonOf(envelope), class: envelope.backlog ? "io" : "data" };
      const waitsNoMore = { wakeAt: undefined, key: undefined, backlog: undefined, isIncomplete: undefined };
      removal.letter = { ...envelope, ...waitsNoMore, error, isAwaited: true };
    }
    await this.pipeline.flush(barrier);
    await this.#follow(envelopes);
  }

  /** Records become dead letters when an edit leaves no step that could take them back. */
  async deadLetterOrphans(among: Category[]): Promise<void> {
    const { storedRecords } = this;
    for (const category of among) {
      for (const step of await storedRecords.steps(category)) {
        const node = this.nodes.get(step);
        if (category === "parked" ? node?.can.parking : category === "backlog" ? node?.backlog : node?.gate) continue;
        for await (const page of storedRecords.pages(category, step)) {
          const orphans = page.filter(({ error }) => !error || !node?.inputs.length);
          if (orphans.length > 0) await this.deadLetter(category, orphans, () => whyOrphaned(step));
        }
      }
    }
  }

  /** A process may have stopped between the last record of an event and its release, or an edit may have freed it. */
  async releaseAllEvents(): Promise<void> {
    const events = new Set<string>();
    for await (const page of this.#gated.length > 0 ? this.storedRecords.pages("incomplete") : []) {
      for (const { provenance } of page) events.add(eventOf(provenance)!);
    }
    await this.#releaseEvents(events);
    await this.hooks.after?.([]);
  }

  /** These records have left the store, which may have made their events complete. */
  async releaseEventsOf(envelopes: Stored[]): Promise<void> {
    if (this.#gated.length === 0) return;
    const events = envelopes.map(({ provenance }) => eventOf(provenance)).filter((event) => event !== undefined);
    await this.#releaseEvents(new Set(events));
  }

  /** Rows that a sync has just left at a gate may free those of earlier syncs. */
  async releaseSyncs(): Promise<void> {
    if (this.#gated.some(({ gate }) => gate!.queue?.isEmpty === false)) await this.#releaseEvents(new Set());
  }

  /** Lets the events go on that have become complete, among these and those that gates have stored records of. */
  async #releaseEvents(events: Set<string>): Promise<void> {
    if (this.holdsEvents) return;
    // A gate gives its results to later ones, so one pass in the order of the steps is enough.
    for (const node of this.#gated) {
      const { incomplete } = node.gate!.events;
      for (const event of incomplete) events.add(event);
      incomplete.clear();
      if (node.gate!.queue) {
        await this.#releaseInOrder(node, events);
        continue;
      }
      const due: Stored[] = [], release = () => this.#send("incomplete", returning(due.splice(0)), false);
      for (const event of events) {
        if (!await this.#isComplete(node, event)) continue;
        for await (const page of this.storedRecords.ofEvent("incomplete", event, node.id)) {
          due.push(...page);
        }
        if (due.length >= RELEASED_AT_ONCE) await release();
      }
      if (due.length > 0) await release();
    }
  }

  /**
   * Behind a sync, an event goes on only after the earlier ones that share a bookmark with it. Only the `changed`
   * events and those that share one with them need a look, and each that goes on joins those.
   */
  async #releaseInOrder(node: Node, changed: Set<string>): Promise<void> {
    const { storedRecords } = this, { id: step, gate } = node, queue = gate!.queue!, held = new Set<string>();
    if (!queue.isLoaded) {
      queue.events.clear();
      for await (const page of storedRecords.pages("incomplete", step)) {
        for (const { provenance } of page) queue.add(provenance);
      }
      queue.isLoaded = true;
    }
    const touched = new Set(changed.values().flatMap((event) => queue.events.get(event) ?? []));
    for (const [event, bookmarks] of queue.events) {
      if (held.isDisjointFrom(bookmarks) && (changed.has(event) || !touched.isDisjointFrom(bookmarks))) {
        // What a sync has yet to fetch will be newer than all that is here, so it can't hold up a later sync.
        const among = queue.hasFollower(event) ? gate!.upstream.difference(queue.fetching) : gate!.upstream;
        if (await this.#isComplete(node, event, among)) {
          const due = (await Array.fromAsync(storedRecords.ofEvent("incomplete", event, step))).flat();
          await this.#send("incomplete", returning(due), false);
          changed.add(event);
          bookmarks.forEach((bookmark) => touched.add(bookmark));
        }
        if (!(await storedRecords.stepsOfEvent("incomplete", event)).includes(step)) queue.events.delete(event);
      }
      if (queue.events.has(event)) bookmarks.forEach((bookmark) => held.add(bookmark));
    }
  }

  /** Whether the event has records in front of the gated step, and none at these steps before it. */
  async #isComplete({ id, gate }: Node, event: string, among = gate!.upstream): Promise<boolean> {
    const { storedRecords } = this;
    if (!(await storedRecords.stepsOfEvent("incomplete", event)).includes(id)) return false;
    for (const category of CATEGORIES) {
      for (const step of await storedRecords.stepsOfEvent(category, event)) {
        if (category === "incomplete" && step === id) continue;
        // The step of a dead letter may only have been renamed.
        const node = this.nodes.get(step);
        if (!node || (among.has(node) && (category !== "dead" || node.holdsUpEvents))) return false;
      }
    }
    return true;
  }

  /**
   * A row of a triggered file that can't be read can't be retried either. The file is mended and comes again with all its
   * rows, so those that waited for that row must not give a result of their own.
   */
  async #discardFailedFiles(letters: Stored[]): Promise<void> {
    const unread = letters.filter(({ step, raw }) =>
      raw !== undefined && this.nodes.get(step)?.step.trigger?.namesRecords
    );
    for (const [event, [{ step, provenance }]] of Map.groupBy(unread, ({ provenance }) => eventOf(provenance)!)) {
      const held: Stored[] = [];
      for (const { id } of this.#gated) {
        for await (const page of this.storedRecords.ofEvent("incomplete", event, id)) held.push(...page);
      }
      if (held.length === 0) continue;
      await this.pipeline.flush(this.#barrierRemoving("incomplete", held));
      const message = `the rows of ${provenance.file} that waited for a dropped one are dropped too (${held.length})`;
      this.nodes.get(step)!.context.log("warn", `${message}; they count when the mended file comes`);
    }
  }

  async #follow(envelopes: Stored[]): Promise<void> {
    await this.releaseEventsOf(envelopes);
    await this.hooks.after?.(envelopes);
  }

  async #send(category: Category, returned: Returned[], isDropped: boolean, more?: Addition): Promise<void> {
    const { pipeline, nodes } = this, envelopes = returned.map(({ parked }) => parked);
    const barrier = this.#barrierRemoving(category, envelopes, more);
    if (!isDropped) await this.hooks.before?.(category, envelopes, barrier);
    for (const { step, provenance } of isDropped ? envelopes : []) {
      const event = eventOf(provenance);
      if (event !== undefined) barrier.outcomes.push({ event, is: "dropped", step });
    }
    const sendable = returned.filter(({ parked: { step, error } }) =>
      nodes.has(step) && !(error && nodes.get(step)!.step.trigger)
    );
    const byStep = Map.groupBy(sendable, ({ parked }) => nodes.get(parked.step)!);
    // Sent without a pause, as no other checkpoint may come between the records and the barrier that removes them.
    const sent = Array.from(
      byStep,
      ([to, returned]) => pipeline.send({ is: "unparked", to, category, returned, isDropped }),
    );
    await Promise.all([...sent, pipeline.flush(barrier)]);
  }

  #barrierRemoving(category: Category, envelopes: Stored[], more?: Addition): Barrier {
    const { storedRecords, pipeline: { nodes }, hooks } = this, barrier = hooks.barrier();
    const countDead = () => nodes.reduce((sum, { counts }) => sum + counts.deadLetters, 0), deadBefore = countDead();
    this.#events?.begin("resumed");
    for (const envelope of envelopes) barrier.removed.push({ category, envelope });
    barrier.pendingWrites.push({
      write: async (transaction) => {
        if (hooks.isShared) {
          const stored = await transaction.getMany(
            envelopes.map(({ id }) => storedRecords.keys.envelope(category, id)!),
          );
          if (stored.includes(undefined)) throw new SoharaError("another node has taken the same stored records");
        }
        const waiting = barrier.parked.filter(({ error, backlog }) => error ?? backlog?.outage);
        more?.(transaction, countDead() - deadBefore + waiting.length);
      },
    });
    return barrier;
  }
}
