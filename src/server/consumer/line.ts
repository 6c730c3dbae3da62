import { toBytes } from "../../core/codec.ts";
import { batchOf, type Stored } from "../../core/envelope.ts";
import { ECHO_TRACE, isEcho, type StoredEvent } from "../../core/event.ts";
import type { Outgoing } from "../../core/outgoing.ts";
import type { Plan } from "../../core/plan.ts";
import type { Piece } from "../../core/source.ts";
import type { Advance } from "../../core/topic.ts";
import type { Ledger } from "../../durable/ledger.ts";
import { Breather } from "../../engine/breather.ts";
import { Mark } from "../../engine/chunks.ts";
import type { Pipeline } from "../../engine/pipeline.ts";
import { EventReader } from "../../formats/events.ts";
import { localId, type ServedKeys } from "../keys.ts";
import type { Membership } from "../memberships.ts";
import { draftAdvance } from "./cursors.ts";
import type { Endings } from "./endings.ts";
import { Entrance, type Origin } from "./entrance.ts";
import { block, blockedKeys, unblock } from "./key_order.ts";
import type { Share } from "./share.ts";

/** How many commits' worth of guarded events can be looked up. */
const GUARDED_KEPT = 2000, MOST_GUARDED_IN_ONE = 1000;

/** Sends events and returning records through a flow, and commits them. Its caller makes one call at a time. */
export class EventLine {
  /** Something has been through the steps that no commit covers yet. */
  isDirty = false;
  readonly #entrances = new Map<string, Entrance>();
  /** Events that go through one by one wait for no I/O, and would keep requests waiting for a whole round. */
  readonly #breather = new Breather(1);

  constructor(
    readonly ledger: Ledger,
    readonly pipeline: Pipeline,
    readonly keys: ServedKeys,
    readonly endings: Endings,
    readonly share: Share,
  ) {}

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

  async onMark(mark: Mark): Promise<void> {
    for (const { provenance, error } of mark.parked) {
      this.endings.parked(provenance, 1);
      const trigger = this.#entrances.get(provenance.source)?.node;
      const { order } = provenance;
      if (error && trigger && order !== undefined && this.share.ownsKey(trigger.id, order)) block(trigger, order);
    }
    await this.ledger.onMark(mark);
    this.isDirty = !mark.snapshots;
  }

  /** The changes move the cursor past the events. */
  async take(events: StoredEvent[], origin: Origin, advance: Advance): Promise<void> {
    const { trigger } = origin, mark = this.ledger.mark(), ids: string[] = [];
    const isOneByOne = this.pipeline.nodes.some(({ hooks }) => hooks.endEvent && !hooks.ignoresEvents?.());
    const hops = events.reduce((most, { hops }) => Math.max(most, hops), 0);
    this.endings.cause = { hops, trace: events.length > 0 && isEcho(events[0]) ? ECHO_TRACE : undefined };
    for (const [id, run] of trigger === undefined ? runsOf(events) : [[trigger, events] as const]) {
      const entrance = this.#entrances.get(id);
      if (!entrance) mark.deadLetters.push(...orphansOf(id, new EventReader(id).read(run)));
      else if (!isOneByOne) await entrance.admit(entrance.read(run, origin));
      else for (const event of run) await this.#takeAlone(entrance, event, origin);
      if (this.endings.callers.size > 0) { for (const { position } of run) ids.push(localId(id, position)); }
    }
    mark.outgoing.push(...this.#guardedNote(), { draft: (draft) => draftAdvance(draft, advance) });
    await this.pipeline.flush(mark);
    this.endings.committed(ids);
  }

  /** `round` has the records go on from where they were set aside, and commits. */
  async takeBack(returned: Stored[], round: () => Promise<void>): Promise<void> {
    for (const { provenance, wakeAt, error } of returned) {
      if (wakeAt !== undefined || !error) this.endings.parked(provenance, -1);
    }
    for (const [id, envelopes] of Map.groupBy(returned.filter(({ error }) => error), ({ step }) => step)) {
      await this.#entrances.get(id)?.admit({ batch: batchOf(envelopes) });
    }
    await round();
    this.endings.committed([]);
    for (const { provenance: { source, order } } of returned) {
      if (order !== undefined) await this.#release(source, order);
    }
  }

  /** A process may have stopped between a key's last retry and the release of the records behind it. */
  async releaseKeys(): Promise<void> {
    for (const [id, { node }] of this.#entrances) for (const key of blockedKeys(node)) await this.#release(id, key);
  }

  async commit(): Promise<void> {
    await this.ledger.commit();
    this.endings.committed([]);
  }

  async #takeAlone(entrance: Entrance, event: StoredEvent, origin: Origin): Promise<void> {
    this.endings.current = localId(entrance.node.id, event.position);
    this.endings.cause = { hops: event.hops, trace: event.trace };
    await entrance.admit(entrance.read([event], origin));
    await this.pipeline.flush(Object.assign(new Mark(), { endsEvent: true }));
    this.endings.current = undefined;
    await this.#breather.breathe();
  }

  async #release(trigger: string, key: string): Promise<void> {
    const entrance = this.#entrances.get(trigger), { shelves } = this.ledger;
    const held = entrance && this.share.ownsKey(trigger, key) ? await unblock(entrance.node, key, shelves) : [];
    if (held.length === 0) return;
    await entrance!.enter(batchOf(held));
    const mark = Object.assign(this.ledger.mark(), { endsEvent: true });
    mark.outgoing.push({ draft: (draft) => held.forEach((each) => shelves.remove(draft, "parked", each)) });
    await this.pipeline.flush(mark);
  }

  #guardedNote(): Outgoing[] {
    const ids = [...this.#entrances].flatMap(([id, { guarded }]) => {
      const positions = [...guarded];
      guarded.clear();
      return positions.map((position) => localId(id, position));
    });
    if (ids.length === 0) return [];
    const log = this.keys.guarded, entry = toBytes(ids.slice(-MOST_GUARDED_IN_ONE));
    return [{
      draft: async (draft) => {
        draft.append(log, [entry]);
        draft.trim(log, (await this.ledger.options.store.bounds(log)).end - GUARDED_KEPT);
      },
    }];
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
    message: `the event came by the trigger "${step}", which an edit of the flow removed`,
    class: "data" as const,
  };
  return Array.from(
    batch.rows,
    (row) => ({ step, record: batch.record(row), provenance: batch.lineage(row), attempts: 0, error }),
  );
}
