import { batchOf, type EventOutcome, type Shelf, type Stored } from "../../core/envelope.ts";
import { ECHO_TRACE, isEcho, type StoredEvent } from "../../core/event.ts";
import type { Plan } from "../../core/plan.ts";
import type { Piece } from "../../core/source.ts";
import type { Advance } from "../../core/topic.ts";
import type { Ledger } from "../../durable/ledger.ts";
import { Redelivery, type RoundHooks } from "../../durable/redelivery.ts";
import { Breather } from "../../engine/breather.ts";
import { Mark } from "../../engine/chunks.ts";
import type { EventKind, EventScope } from "../../engine/event_scope.ts";
import type { Pipeline } from "../../engine/pipeline.ts";
import { EventReader } from "../../formats/events.ts";
import { eventId, localId } from "../keys.ts";
import type { Membership } from "../memberships.ts";
import type { FlowObserver } from "../observe/flow_observer.ts";
import { draftAdvance } from "./cursors.ts";
import type { Endings } from "./endings.ts";
import { Entrance, type Origin } from "./entrance.ts";
import { block, blockedKeys, nextBehind, unblock } from "./key_order.ts";
import type { Share } from "./share.ts";
import type { TimeLimits } from "./time_limits.ts";

const DEAD_LETTERS_TOLD = 5;

/** Sends events and returning records through a flow, and commits them. Its caller makes one call at a time. */
export class EventLine implements RoundHooks {
  /** Something has been through the steps that no commit covers yet. */
  isDirty = false;
  readonly redelivery: Redelivery;
  readonly #entrances = new Map<string, Entrance>();
  /** Events that go through one by one wait for no I/O, and would keep requests waiting for a whole round. */
  readonly #breather = new Breather(1);
  readonly #events?: EventScope;
  /** The `order_by` key that was blocked last. */
  #lastBlocked?: string;

  constructor(
    readonly ledger: Ledger,
    readonly pipeline: Pipeline,
    readonly endings: Endings,
    readonly share: Share,
    readonly observer: FlowObserver,
    readonly limits: TimeLimits,
  ) {
    this.redelivery = new Redelivery(ledger, pipeline, this);
    this.#events = pipeline.nodes.find(({ events }) => events)?.events;
  }

  get isShared(): boolean {
    return !this.share.isWhole;
  }

  /** `plan` has the guards, which the pipeline's copy has not. */
  async open(plan: Plan, memberships: readonly Membership[]): Promise<void> {
    for (const node of this.pipeline.nodes.filter(({ step }) => step.trigger)) {
      const { when } = plan.steps.find(({ id }) => id === node.id)!;
      const membership = memberships.find(({ trigger }) => trigger === node.id);
      const entrance = new Entrance(node, when, this.pipeline, this.share, membership);
      this.#entrances.set(node.id, entrance);
      await entrance.open();
    }
    await this.ledger.open(this.pipeline);
  }

  async close(): Promise<void> {
    this.#breather.close();
    for (const entrance of this.#entrances.values()) await entrance.close();
  }

  hasTrigger(id: string): boolean {
    return this.#entrances.has(id);
  }

  async onMark(mark: Mark): Promise<void> {
    for (const { provenance, error, backlog } of mark.parked) {
      this.endings.parked(provenance, 1);
      const trigger = this.#entrances.get(provenance.source)?.node, { order } = provenance;
      if (!(error || backlog) || !trigger || order === undefined || !this.share.ownsKey(trigger.id, order)) continue;
      block(trigger, this.#lastBlocked = order);
    }
    await this.ledger.onMark(mark);
    this.isDirty = !mark.snapshots;
    this.#tellOfDeadLetters(mark);
  }

  /** Says what the records are that are sent from now on. Without an id they belong to no event of a trigger. */
  begin(kind: EventKind, id?: string): void {
    this.#events?.begin(kind, id);
  }

  /** A commit that ends the event at hand. */
  mark(): Mark {
    return Object.assign(this.ledger.mark(), { endsEvent: true });
  }

  /** The changes move the cursor past the events. */
  async take(events: StoredEvent[], origin: Origin, advance: Advance): Promise<void> {
    const { trigger } = origin, mark = this.mark(), ids: string[] = [];
    const isOneByOne = this.pipeline.nodes.some(({ hooks }) => hooks.endEvent && !hooks.ignoresEvents?.());
    const hops = events.reduce((most, { hops }) => Math.max(most, hops), 0);
    this.endings.cause = { hops, trace: events.length > 0 && isEcho(events[0]) ? ECHO_TRACE : undefined };
    this.begin("whole");
    for (const [id, run] of trigger === undefined ? runsOf(events) : [[trigger, events] as const]) {
      const entrance = this.#entrances.get(id);
      if (!entrance) mark.deadLetters.push(...orphansOf(id, new EventReader(id).read(run)));
      else if (!isOneByOne) await entrance.admit(entrance.read(run, origin));
      else for (const event of run) await this.#takeAlone(entrance, event, origin);
      if (this.endings.callers.size > 0) { for (const { position } of run) ids.push(localId(id, position)); }
    }
    this.#noteGuarded(mark.outcomes);
    mark.outgoing.push({ draft: (draft) => draftAdvance(draft, advance) });
    await this.pipeline.flush(mark);
    this.endings.committed(ids);
  }

  async before(shelf: Shelf, envelopes: Stored[], mark: Mark): Promise<void> {
    this.observer.resume(envelopes);
    for (const { provenance } of envelopes) {
      if (shelf === "dead") this.limits.reset(provenance);
      else this.endings.parked(provenance, -1);
    }
    for (const [id, letters] of Map.groupBy(envelopes.filter(({ error }) => error), ({ step }) => step)) {
      await this.#entrances.get(id)?.admit({ batch: batchOf(letters) }, true);
    }
    this.#noteGuarded(mark.outcomes);
  }

  async after(envelopes: Stored[]): Promise<void> {
    this.endings.committed([]);
    const keys = new Map(envelopes.map(({ provenance: { order, source } }) => [order, source]));
    for (const [key, trigger] of keys) if (key !== undefined) await this.#release(trigger, key);
  }

  /** A process may have stopped between a key's last retry and the release of the records behind it. */
  async releaseKeys(): Promise<void> {
    for (const [id, { node }] of this.#entrances) for (const key of blockedKeys(node)) await this.#release(id, key);
  }

  /** What the steps' timers emit meanwhile counts as one event. */
  async commit(): Promise<void> {
    this.begin(this.redelivery.holdsEvents ? "resumed" : "whole");
    await this.pipeline.flush(this.mark());
    this.endings.committed([]);
  }

  async #takeAlone(entrance: Entrance, event: StoredEvent, origin: Origin): Promise<void> {
    this.begin("whole", localId(entrance.node.id, event.position));
    this.endings.cause = { hops: event.hops, trace: event.trace };
    await entrance.admit(entrance.read([event], origin));
    await this.pipeline.flush(Object.assign(new Mark(), { endsEvent: true }));
    this.begin("whole");
    await this.#breather.breathe();
  }

  /** The key stays blocked until the last record behind it has gone, or new ones would overtake those. */
  async #release(trigger: string, key: string): Promise<void> {
    const entrance = this.#entrances.get(trigger), { shelves } = this.ledger;
    if (!entrance || !this.share.ownsKey(trigger, key)) return;
    for (let held; (held = await nextBehind(entrance.node, key, shelves));) {
      if (held.length === 0) return unblock(entrance.node, key), void (this.isDirty = true);
      const entered: Stored[] = [], mark = this.mark();
      this.begin("resumed");
      this.#lastBlocked = undefined;
      for (const each of held) {
        if (this.#lastBlocked === key) break;
        this.endings.parked(each.provenance, -1);
        await entrance.enter(batchOf([each]), true);
        entered.push(each);
      }
      entrance.node.storedCount -= entered.length;
      mark.outgoing.push({ draft: (draft) => entered.forEach((each) => shelves.remove(draft, "parked", each)) });
      await this.pipeline.flush(mark);
      await this.redelivery.releaseEventsOf(entered);
    }
  }

  #tellOfDeadLetters({ deadLetters }: Mark): void {
    const { flow, observatory: { log } } = this.observer, untold = deadLetters.length - DEAD_LETTERS_TOLD;
    for (const { step, provenance: { source, position }, error } of deadLetters.slice(0, DEAD_LETTERS_TOLD)) {
      const message = `${eventId(flow, source, position)} is a dead letter: ${error?.message}`;
      log({ level: "warn", flow, step, message });
    }
    if (untold > 0) log({ level: "warn", flow, message: `so are ${untold} more; \`sohara dead-letters\` lists them` });
  }

  #noteGuarded(outcomes: EventOutcome[]): void {
    for (const [step, { guarded }] of this.#entrances) {
      for (const position of guarded) outcomes.push({ event: localId(step, position), is: "guarded", step });
      guarded.clear();
    }
  }
}

/** Neighbouring events of one trigger. */
function runsOf(events: StoredEvent[]): [trigger: string, events: StoredEvent[]][] {
  const runs: [string, StoredEvent[]][] = [];
  for (const event of events) {
    const { trigger } = event, last = runs.at(-1);
    if (last?.[0] === trigger) last[1].push(event);
    else runs.push([trigger, [event]]);
  }
  return runs;
}

function orphansOf(step: string, { batch }: Piece): Mark["deadLetters"] {
  const error = {
    message: `the event came by the trigger "${step}", which has been removed`,
    class: "data" as const,
  };
  // No step has seen any of the event, so none will have gone on without these records.
  return Array.from(batch.rows, (row) => {
    return { step, record: batch.record(row), provenance: batch.lineage(row), attempts: 0, error, isAwaited: true };
  });
}
