import type { Batch } from "../data/batch.ts";
import { awaitsEndings } from "../contracts/plan.ts";
import { batchOf, type Envelope, type Stored } from "../contracts/envelope.ts";
import { eventOf, type Provenance, recordId } from "../data/lineage.ts";
import type { Operator } from "../contracts/step.ts";
import type { Output } from "../contracts/output.ts";
import { EventScope } from "./event_scope.ts";
import { bodyOf, type Edge, type Node, provenanceOf, readsTablesOnly, syncsOf } from "./node.ts";
import { portionSize, portionsOf } from "./portions.ts";
import { SyncQueue } from "./sync_queue.ts";

interface Arrival {
  edge: Edge;
  batch: Batch;
}

/**
 * Has the steps of a served flow tie their records to events, if anything needs that. Each step that works within an event
 * gets a gate, and the flow's own steps count their records if it has handlers.
 */
export function trackEvents(nodes: Node[]): void {
  const isCounted = nodes.some(({ step }) => step.handler);
  if (!nodes.some(({ can, step }) => can.eventScope || awaitsEndings(step))) return;
  // A loop needs the results of its body at once.
  const inLoops = new Set(nodes.flatMap((node) => [...bodyOf(node)]));
  const gated = nodes.filter((node) => node.can.eventScope && !inLoops.has(node) && !readsTablesOnly(node));
  const events = new EventScope();
  for (const node of nodes) if (!readsTablesOnly(node)) node.events = events;
  for (const node of nodes) if (isCounted && node.events && !node.step.handler) node.eventCounts = [];
  for (const node of gated) node.gate = new EventGate(node, events);
}

/**
 * Gives a step such as `sort` or `aggregate` an event whole, or not at all. While some record of the event is stored at
 * an earlier step, be it for a retry, a decision, a destination or as a dead letter, the others are stored here. The
 * redelivery scheduler releases them once nothing is left before them.
 */
export class EventGate {
  /** The steps whose stored records may yet come here, and this one. */
  readonly upstream: Set<Node>;
  /** Behind a step with `incremental`. */
  readonly queue?: SyncQueue;
  /** Records that are stored again after a release keep their ids, and so their place. */
  readonly #released = new WeakMap<Provenance, Stored>();
  readonly #tableEdges: Set<Edge>;
  readonly #followsSlowStep: boolean;
  #arrivals: Arrival[] = [];

  constructor(readonly node: Node, readonly events: EventScope) {
    this.upstream = upstreamOf(node);
    this.#tableEdges = new Set(node.inputs.filter(({ from }) => readsTablesOnly(from)));
    this.#followsSlowStep = [...this.upstream].some(({ can, inputs }) =>
      inputs.length > 0 && (can.calls?.concurrency || can.parking)
    );
    const syncs = syncsOf(node);
    if (syncs.length > 0) this.queue = new SyncQueue(node, syncs);
    // With `on_error: continue` the flow says that it can do without a record. What a sync failed to fetch, the next one gets.
    for (const each of this.isActive ? this.upstream : []) {
      each.holdsUpEvents ||= each.step.onError !== "continue" && !each.can.changes;
    }
  }

  get isActive(): boolean {
    return !this.node.can.eventScope?.ignoresEvents?.();
  }

  get isHolding(): boolean {
    return this.#arrivals.length > 0;
  }

  /** A source may give more than fits in memory, so its records stream into the step unless some may lag behind. */
  takes(edge: Edge): boolean {
    return this.isActive && !this.#tableEdges.has(edge) && (this.events.kind !== "long" || this.#followsSlowStep);
  }

  add(edge: Edge, batch: Batch): void {
    if (this.events.kind === "whole") this.#arrivals.push({ edge, batch });
    else this.#store([{ edge, batch }]);
  }

  async endEvent(out: Output): Promise<void> {
    const arrivals = this.#arrivals.splice(0);
    if (this.events.kind === "resumed") return;
    if (this.events.kind === "whole" && this.events.hasStoredAt(this.upstream)) this.#store(arrivals);
    else if (this.#followsEarlierSync(arrivals)) {
      this.node.context.log("info", "the rows of this sync wait behind those of an earlier sync");
      this.#store(arrivals);
    } else await this.#pass(arrivals, out);
  }

  /** These are all the records of their events. */
  async release(envelopes: readonly Stored[], out: Output): Promise<void> {
    const { node } = this;
    for (const envelope of this.queue ? envelopes : []) this.#released.set(envelope.provenance, envelope);
    for (const event of Map.groupBy(envelopes, ({ provenance }) => eventOf(provenance)).values()) {
      const byEdge = Map.groupBy(event.sort(inFirstOrder), ({ from }) => node.edgeFrom(from));
      const arrivals = node.inputs.filter((edge) => byEdge.has(edge))
        .map((edge) => ({ edge, batch: batchOf(byEdge.get(edge)!) }));
      await this.events.releasing(node, event[0], () => this.#pass(arrivals, out));
    }
  }

  #followsEarlierSync(arrivals: Arrival[]): boolean {
    if (!this.queue || this.queue.isEmpty) return false;
    const mustWait = this.queue.holdsUp();
    return arrivals.some(({ batch }) => batch.rows.some((row) => mustWait(batch.lineage(row))));
  }

  async #pass(arrivals: Arrival[], out: Output): Promise<void> {
    const { node } = this, { splitOperator, counts, failures } = node;
    const [emitted, failed] = [counts.emitted, failures.length];
    for (const { edge, batch: whole } of arrivals) {
      node.arrivedBy = edge;
      for (const batch of portionsOf(whole, portionSize(node, whole))) {
        if (splitOperator) await splitOperator.accept(splitOperator.prepare(batch, out), out);
        else await (node.instance as Operator).process(batch, out, edge.from.id, { isSide: edge.role === "side" });
      }
    }
    const lacksSome = failures.length > failed && node.holdsUpEvents && node.step.errorsTo === undefined;
    if (!lacksSome || counts.emitted > emitted) return await node.can.eventScope!.endEvent(out);
    // The step itself failed on a record. Its result is thrown away, and the others wait for that record.
    await node.can.eventScope!.endEvent({ ...out, filtered() {}, async emit() {}, async emitBlocks() {} });
    const lost = new Set(failures.slice(failed).map((failure) => recordId(provenanceOf(failure))));
    const rest = ({ edge, batch }: Arrival) => ({
      edge,
      batch: batch.where((row) => !lost.has(recordId(batch.lineage(row)))),
    });
    this.#store(arrivals.map(rest));
  }

  #store(arrivals: Arrival[]): void {
    const { node } = this;
    for (const { edge, batch } of arrivals) {
      for (const row of batch.rows) {
        const envelope = node.envelopeOf(batch, row, edge.from.id), { provenance } = envelope;
        // Records that an earlier release stored may name no event.
        if (eventOf(provenance) === undefined) envelope.provenance = { ...provenance, event: this.events.id };
        const known = this.#released.get(provenance);
        if (known) node.repark(known);
        else node.park({ ...envelope, isIncomplete: true });
        this.queue?.add(envelope.provenance);
      }
    }
  }
}

function upstreamOf(node: Node): Set<Node> {
  const found = new Set([node]), seen = new Set([node]);
  for (const each of seen) {
    for (const { from } of each.inputs) {
      seen.add(from);
      if (from.can.parking?.notifies !== each.id) found.add(from);
    }
  }
  return found;
}

/** The order in which the records of one event would have come, had none been held up. */
function inFirstOrder({ provenance: a }: Envelope, { provenance: b }: Envelope): number {
  const left = [a.rank ?? 0, a.position, ...a.path ?? []], right = [b.rank ?? 0, b.position, ...b.path ?? []];
  const at = left.findIndex((part, index) => part !== right[index]);
  return at < 0 || at >= right.length ? left.length - right.length : left[at] < right[at] ? -1 : 1;
}
