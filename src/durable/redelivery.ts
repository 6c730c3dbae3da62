import { type Returned, type Shelf, SHELVES, type Stored } from "../core/envelope.ts";
import { SoharaError } from "../core/errors.ts";
import { eventOf } from "../core/lineage.ts";
import type { Draft } from "../core/outgoing.ts";
import type { Mark } from "../engine/chunks.ts";
import type { Node } from "../engine/node.ts";
import type { Pipeline } from "../engine/pipeline.ts";
import { whyOrphaned } from "./edits.ts";
import type { Ledger } from "./ledger.ts";

/** About how many records of complete events one commit hands back. An event is never divided. */
const RELEASED_AT_ONCE = 1000;

/** What the owner of a flow adds to each round of stored records. */
export interface RoundHooks {
  /** Makes the commit that ends a round. */
  mark(): Mark;
  /** Other nodes run the flow too, and may take the same records. */
  readonly isShared?: boolean;
  /** These records are about to run on. Those that stopped at a trigger are the server's to send. */
  before?(shelf: Shelf, envelopes: Stored[], mark: Mark): Promise<void>;
  /** These records have left the shelf, and that is committed. */
  after?(envelopes: Stored[]): Promise<void>;
}

/** Adds to a round's commit, and is told how many records failed in the round. */
export type Addition = (draft: Draft, failed: number) => void;

export function returning(envelopes: readonly Stored[]): Returned[] {
  return envelopes.map((parked) => ({ parked, reply() {} }));
}

/**
 * Takes stored records off their shelves, each time in one commit with all that they cause. Nothing else may be in the
 * pipeline meanwhile, and the records must have been read since the last commit.
 */
export class Redelivery {
  readonly nodes: ReadonlyMap<string, Node>;
  /** While a source is being read, its event is not complete, whatever the store has of it. */
  holdsEvents = false;
  readonly #gated: Node[];

  constructor(readonly ledger: Ledger, readonly pipeline: Pipeline, readonly hooks: RoundHooks) {
    this.nodes = new Map(pipeline.nodes.map((node) => [node.id, node]));
    this.#gated = pipeline.nodes.filter(({ gate }) => gate);
  }

  /** Has the records run on from their steps. */
  async resume(shelf: Shelf, returned: Returned[], more?: Addition): Promise<void> {
    await this.#send(shelf, returned, false, more);
    await this.#follow(returned.map(({ parked }) => parked));
  }

  async drop(letters: Stored[], more?: Addition): Promise<void> {
    await this.#send("dead", returning(letters), true, more);
    await this.#follow(letters);
  }

  /** Makes dead letters of the records. Steps that wait for them wait on. */
  async bury(
    shelf: Shelf,
    envelopes: Stored[],
    reasonOf: (envelope: Stored) => string,
    more?: Addition,
  ): Promise<void> {
    const mark = this.#markRemoving(shelf, envelopes, more);
    for (const envelope of envelopes) {
      const error = envelope.error ?? { message: reasonOf(envelope), class: envelope.backlog ? "io" : "data" };
      const waitsNoMore = { wakeAt: undefined, key: undefined, backlog: undefined, isIncomplete: undefined };
      const letter: Stored = { ...envelope, ...waitsNoMore, error, isAwaited: true };
      mark.outgoing.push({ draft: (draft) => this.ledger.shelves.put(draft, "dead", letter) });
    }
    await this.pipeline.flush(mark);
    await this.#follow(envelopes);
  }

  /** Records become dead letters when an edit leaves no step that could take them back. */
  async buryOrphans(among: Shelf[]): Promise<void> {
    const { shelves } = this.ledger;
    for (const shelf of among) {
      for (const step of await shelves.steps(shelf)) {
        const node = this.nodes.get(step);
        if (shelf === "parked" ? node?.hooks.unpark : shelf === "backlog" ? node?.backlog : node?.gate) continue;
        for await (const page of shelves.pages(shelf, step)) {
          const orphans = page.filter(({ error }) => !error || !node?.inputs.length);
          if (orphans.length > 0) await this.bury(shelf, orphans, () => whyOrphaned(step));
        }
      }
    }
  }

  /** A process may have stopped between the last record of an event and its release, or an edit may have freed it. */
  async releaseAllEvents(): Promise<void> {
    const events = new Set<string>();
    for await (const page of this.#gated.length > 0 ? this.ledger.shelves.pages("incomplete") : []) {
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

  /** Lets the events go on that have become complete, among these and those that gates have stored records of. */
  async #releaseEvents(events: Set<string>): Promise<void> {
    if (this.holdsEvents) return;
    // A gate gives its results to later ones, so one pass in the order of the steps is enough.
    for (const node of this.#gated) {
      const { incomplete } = node.gate!.events;
      for (const event of incomplete) events.add(event);
      incomplete.clear();
      const due: Stored[] = [], release = () => this.#send("incomplete", returning(due.splice(0)), false);
      for (const event of events) {
        if (!await this.#isComplete(node, event)) continue;
        for await (const page of this.ledger.shelves.ofEvent("incomplete", event, node.id)) due.push(...page);
        if (due.length >= RELEASED_AT_ONCE) await release();
      }
      if (due.length > 0) await release();
    }
  }

  /** Whether the event has records in front of the gated step, and none at a step before it. */
  async #isComplete({ id, gate }: Node, event: string): Promise<boolean> {
    const { shelves } = this.ledger;
    if (!(await shelves.stepsOfEvent("incomplete", event)).includes(id)) return false;
    for (const shelf of SHELVES) {
      for (const step of await shelves.stepsOfEvent(shelf, event)) {
        if (shelf === "incomplete" && step === id) continue;
        // The step of a dead letter may only have been renamed.
        const node = this.nodes.get(step);
        if (!node || (gate!.upstream.has(node) && (shelf !== "dead" || node.holdsUpEvents))) return false;
      }
    }
    return true;
  }

  async #follow(envelopes: Stored[]): Promise<void> {
    await this.releaseEventsOf(envelopes);
    await this.hooks.after?.(envelopes);
  }

  async #send(shelf: Shelf, returned: Returned[], isDropped: boolean, more?: Addition): Promise<void> {
    const { pipeline, nodes } = this, envelopes = returned.map(({ parked }) => parked);
    const mark = this.#markRemoving(shelf, envelopes, more);
    if (!isDropped) await this.hooks.before?.(shelf, envelopes, mark);
    for (const { step, provenance } of isDropped ? envelopes : []) {
      const event = eventOf(provenance);
      if (event !== undefined) mark.outcomes.push({ event, is: "dropped", step });
    }
    const sendable = returned.filter(({ parked: { step, error } }) =>
      nodes.has(step) && !(error && nodes.get(step)!.step.trigger)
    );
    const byStep = Map.groupBy(sendable, ({ parked }) => nodes.get(parked.step)!);
    // Sent without a pause, as no other commit may come between the records and the mark that removes them.
    const sent = Array.from(
      byStep,
      ([to, returned]) => pipeline.send({ is: "unparked", to, shelf, returned, isDropped }),
    );
    await Promise.all([...sent, pipeline.flush(mark)]);
  }

  #markRemoving(shelf: Shelf, envelopes: Stored[], more?: Addition): Mark {
    const { ledger: { shelves }, pipeline: { nodes }, hooks } = this, mark = hooks.mark();
    const countDead = () => nodes.reduce((sum, { counts }) => sum + counts.deadLetters, 0), deadBefore = countDead();
    this.#gated[0]?.gate?.events.begin("resumed");
    mark.outgoing.push({
      draft: async (draft) => {
        if (hooks.isShared) {
          const stored = await draft.getMany(envelopes.map(({ id }) => shelves.keys.envelope(shelf, id)!));
          if (stored.includes(undefined)) throw new SoharaError("another node has taken the same stored records");
        }
        for (const envelope of envelopes) shelves.remove(draft, shelf, envelope);
        const waiting = mark.parked.filter(({ error, backlog }) => error ?? backlog?.outage);
        more?.(draft, countDead() - deadBefore + waiting.length);
      },
    });
    return mark;
  }
}
