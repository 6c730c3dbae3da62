import type { Batch } from "../../data/batch.ts";
import { isTelemetry, type StoredEvent, TELEMETRY_TRACE } from "../../messaging/event.ts";
import { withParent } from "../../messaging/trace_context.ts";
import type { Lineage, Provenance } from "../../data/lineage.ts";
import type { Node } from "../../engine/node.ts";
import { LF } from "../../formats/format.ts";
import { countByte } from "../../kernels/search.ts";
import { eventId } from "../keys.ts";
import { RateLimiter } from "./rate_limiter.ts";
import type { Telemetry } from "./telemetry.ts";
import { idsIn, isSampled, type Span, type SpanFacts, traceparentOf } from "./spans.ts";

/** What the tracer needs of an event. A message of a broker has no `records` yet, and counts as one. */
export type Traceable = Pick<StoredEvent, "trigger" | "position" | "time" | "hops" | "trace"> & {
  records?: Uint8Array;
};

/** An event that is traced in the current round. */
interface TracedEvent {
  root: Span;
  /** Its root span is in the trace store already, since some of its records were parked. */
  isResumed?: boolean;
  isTelemetry?: boolean;
  finish?(facts: SpanFacts): void;
  steps: Map<string, SpanFacts>;
}

/** Makes the spans of one flow, a round at a time. A step's span is the time that it took over the event's batch. */
export class Tracer {
  /** Whether the round has a sampled event, which the steps' batches must be searched for. */
  isTracing = false;
  readonly #traced = new Map<string, TracedEvent>();
  /** For events that come with no `traceparent`, and for those that come with a sampled one. */
  readonly #untracedLimit = new RateLimiter(5, 100);
  readonly #sampledLimit = new RateLimiter(100, 1000);
  /** By step, the spans that its next output ends. */
  readonly #openSpans = new Map<string, SpanFacts[]>();
  /** The event of each row that has been looked at. Neighbouring steps mostly see one lineage. */
  readonly #eventsOfRows = new Map<Lineage, (string | undefined)[]>();
  #epoch = 0;

  /** `eventOf` gives the id of a record's event. */
  constructor(
    readonly flow: string,
    readonly telemetry: Telemetry,
    readonly eventOf: (provenance: Provenance) => string | undefined,
  ) {}

  /** Samples the events to trace, and makes each one's span the parent of whatever it leads to. */
  begin(events: readonly Traceable[], trigger: string | undefined): void {
    this.#setClock();
    this.#untracedLimit.refill();
    this.#sampledLimit.refill();
    for (const event of events) {
      // An outside caller must not be able to hide an event's log entries from `log` triggers.
      if (event.hops === 0 && event.trace === TELEMETRY_TRACE) event.trace = undefined;
      if (!this.#takesSample(event)) continue;
      const id = eventId(this.flow, trigger ?? event.trigger, event.position);
      const { root } = this.#startTrace(id, event.time, event.trace);
      root.recordsIn = event.records ? countByte(event.records, 0, event.records.length, LF) : 1;
      event.trace = withParent(event.trace, traceparentOf(root));
      this.isTracing = true;
    }
  }

  /** Continues the traces of redelivered records. */
  resume(returned: readonly { provenance: Provenance }[]): void {
    this.#setClock();
    for (const { provenance } of returned) if (this.#resumed(provenance)) this.isTracing = true;
  }

  see({ id: step, inputs }: Node, side: "in" | "out", batch: Batch): void {
    const now = this.#now();
    if (side === "out") { for (const span of this.#openSpans.get(step)?.splice(0) ?? []) span.end = now; }
    const { rows, lineage } = batch, known = this.#eventsOfRows.getOrInsert(lineage, []);
    for (const [event, count] of countByEvent(rows, (row) => known[row] ??= this.eventOf(lineage(row)))) {
      const traced = this.#traced.get(event!);
      if (!traced) continue;
      const span = inputs.length === 0 ? traced.root : this.#spanAt(traced, step, now);
      span[side === "in" ? "recordsIn" : "recordsOut"] += count;
      span.end = now;
      if (side === "in") this.#openSpans.getOrInsert(step, []).push(span);
    }
  }

  /** An event that fails gets a trace, sampled or not. Gives its id. */
  failed(step: string, provenance: Provenance, message: string): string | undefined {
    const event = this.eventOf(provenance);
    if (event === undefined) return undefined;
    const parent = isTelemetry(provenance) ? undefined : provenance.trace;
    const traced = this.#resumed(provenance) ?? this.#startTrace(event, provenance.timestamp, parent);
    const span = this.#spanAt(traced, step, this.#now());
    span.error ??= message;
    span.recordsIn ||= 1;
    span.end = this.#now();
    traced.root.error ??= message;
    traced.isTelemetry = isTelemetry(provenance);
    return traced.root.traceId;
  }

  end(): void {
    const { flow, telemetry } = this, now = this.#now();
    for (const { root, steps, finish, isResumed, isTelemetry } of this.#traced.values()) {
      root.end = now;
      finish?.(root);
      const spans = Array.from(steps.values(), (facts): Span => {
        const { traceId, spanId, finish } = telemetry.makeSpan(facts, root);
        finish?.(facts);
        return { ...facts, traceId, spanId, parentId: root.spanId };
      });
      if (!isResumed) spans.unshift(root);
      if (spans.length === 0) continue;
      telemetry.traces.add(root.traceId, spans);
      const status = spans.some(({ error }) => error !== undefined) ? "error" : "ok";
      if (!isTelemetry) telemetry.publish("trace", { flow, traceId: root.traceId, status });
    }
    this.#traced.clear();
    this.#openSpans.clear();
    this.#eventsOfRows.clear();
    this.isTracing = false;
  }

  #takesSample({ trace, hops }: Traceable): boolean {
    return trace === undefined
      ? hops === 0 && this.#untracedLimit.take()
      : isSampled(trace) && this.#sampledLimit.take();
  }

  #startTrace(event: string, start: number, trace: string | undefined): TracedEvent {
    const facts = { flow: this.flow, event, start, end: start, recordsIn: 0, recordsOut: 0 };
    const parent = trace === undefined ? undefined : idsIn(trace);
    const { traceId, spanId, finish } = this.telemetry.makeSpan(facts, parent);
    const traced = { root: { ...facts, traceId, spanId, parentId: parent?.spanId }, finish, steps: new Map() };
    this.#traced.set(event, traced);
    return traced;
  }

  #resumed(provenance: Provenance): TracedEvent | undefined {
    const event = this.eventOf(provenance)!, root = this.telemetry.traces.rootOf(event);
    if (!root) return this.#traced.get(event);
    return this.#traced.getOrInsert(event, {
      root,
      isResumed: true,
      isTelemetry: isTelemetry(provenance),
      steps: new Map(),
    });
  }

  #spanAt({ root: { flow, event }, steps }: TracedEvent, step: string, start: number): SpanFacts {
    return steps.getOrInsert(step, { flow, event, step, start, end: start, recordsIn: 0, recordsOut: 0 });
  }

  /** The server's clock has whole milliseconds, and most steps take less than one. */
  #setClock(): void {
    this.#epoch = this.telemetry.clock.now() - performance.now();
  }

  #now(): number {
    return this.#epoch + performance.now();
  }
}

/** An event's records are adjacent, so bisection can skip any range whose two ends belong to one event. */
function countByEvent<Id>(rows: Int32Array, eventOf: (row: number) => Id): Map<Id, number> {
  const counts = new Map<Id, number>(), at = (index: number) => eventOf(rows[index]);
  const countAfter = (from: number, first: Id, to: number, last: Id): void => {
    if (first === last || to - from === 1) return void counts.set(last, (counts.get(last) ?? 0) + to - from);
    const middle = (from + to) >> 1, between = at(middle);
    countAfter(from, first, middle, between);
    countAfter(middle, between, to, last);
  };
  if (rows.length === 0) return counts;
  const first = at(0);
  counts.set(first, 1);
  countAfter(0, first, rows.length - 1, at(rows.length - 1));
  return counts;
}
