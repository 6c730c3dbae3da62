import type { Batch } from "../../data/batch.ts";
import { isTelemetry, type StoredEvent, TELEMETRY_TRACE } from "../../messaging/event.ts";
import type { Lineage, Provenance } from "../../data/lineage.ts";
import type { Node } from "../../engine/node.ts";
import { LF } from "../../formats/format.ts";
import { countByte } from "../../kernels/search.ts";
import { eventId } from "../keys.ts";
import { RateLimiter } from "./rate_limiter.ts";
import type { Telemetry } from "./telemetry.ts";
import { idsIn, isSampled, type Span, type SpanFacts, traceparentOf } from "./spans.ts";

/** An event that is traced in the round at hand. */
interface Followed {
  root: Span;
  /** Its root is in the book already, as some of its records were parked. */
  isResumed?: boolean;
  isTelemetry?: boolean;
  finish?(facts: SpanFacts): void;
  steps: Map<string, SpanFacts>;
}

/** Makes the spans of one flow, a round at a time. A step's span is the time that it took over the event's batch. */
export class Tracer {
  /** Whether the round has a sampled event, which the steps' batches must be searched for. */
  isFollowing = false;
  readonly #followed = new Map<string, Followed>();
  /** For events that come with no `traceparent`, and for those that come with a sampled one. */
  readonly #own = new RateLimiter(5, 100);
  readonly #asked = new RateLimiter(100, 1000);
  /** By step, the spans that its next output ends. */
  readonly #inside = new Map<string, SpanFacts[]>();
  /** The event of each row that has been looked at. Neighbouring steps mostly see one lineage. */
  readonly #eventsOfRows = new Map<Lineage, (string | undefined)[]>();
  #epoch = 0;

  /** `eventOf` gives the id of a record's event. */
  constructor(
    readonly flow: string,
    readonly telemetry: Telemetry,
    readonly eventOf: (provenance: Provenance) => string | undefined,
  ) {}

  /** Picks the events to follow, and makes each one's span the parent of whatever it leads to. */
  begin(events: readonly StoredEvent[], trigger: string | undefined): void {
    this.#setClock();
    this.#own.refill();
    this.#asked.refill();
    for (const event of events) {
      // From outside, it would keep the event's log entries from the triggers.
      if (event.hops === 0 && event.trace === TELEMETRY_TRACE) event.trace = undefined;
      const { trace } = event;
      if (!(trace === undefined ? event.hops === 0 && this.#own.take() : isSampled(trace) && this.#asked.take())) {
        continue;
      }
      const { root } = this.#follow(eventId(this.flow, trigger ?? event.trigger, event.position), event.time, trace);
      root.recordsIn = countByte(event.records, 0, event.records.length, LF);
      event.trace = traceparentOf(root);
      this.isFollowing = true;
    }
  }

  /** Follows stored records on, if their events have a trace. */
  resume(returned: readonly { provenance: Provenance }[]): void {
    this.#setClock();
    for (const { provenance } of returned) if (this.#resumed(provenance)) this.isFollowing = true;
  }

  see({ id: step, inputs }: Node, side: "in" | "out", batch: Batch): void {
    const now = this.#now();
    if (side === "out") { for (const span of this.#inside.get(step)?.splice(0) ?? []) span.end = now; }
    const { rows, lineage } = batch, known = this.#eventsOfRows.getOrInsert(lineage, []);
    for (const [event, count] of countByEvent(rows, (row) => known[row] ??= this.eventOf(lineage(row)))) {
      const followed = this.#followed.get(event!);
      if (!followed) continue;
      const span = inputs.length === 0 ? followed.root : this.#spanAt(followed, step, now);
      span[side === "in" ? "recordsIn" : "recordsOut"] += count;
      span.end = now;
      if (side === "in") this.#inside.getOrInsert(step, []).push(span);
    }
  }

  /** An event that fails gets a trace, sampled or not. Gives its id. */
  failed(step: string, provenance: Provenance, message: string): string | undefined {
    const event = this.eventOf(provenance);
    if (event === undefined) return undefined;
    const parent = isTelemetry(provenance) ? undefined : provenance.trace;
    const followed = this.#resumed(provenance) ?? this.#follow(event, provenance.timestamp, parent);
    const span = this.#spanAt(followed, step, this.#now());
    span.error ??= message;
    span.recordsIn ||= 1;
    span.end = this.#now();
    followed.root.error ??= message;
    followed.isTelemetry = isTelemetry(provenance);
    return followed.root.traceId;
  }

  end(): void {
    const { flow, telemetry } = this, now = this.#now();
    for (const { root, steps, finish, isResumed, isTelemetry } of this.#followed.values()) {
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
      if (!isTelemetry) telemetry.tell("trace", { flow, traceId: root.traceId, status });
    }
    this.#followed.clear();
    this.#inside.clear();
    this.#eventsOfRows.clear();
    this.isFollowing = false;
  }

  #follow(event: string, start: number, traceparent: string | undefined): Followed {
    const facts = { flow: this.flow, event, start, end: start, recordsIn: 0, recordsOut: 0 };
    const parent = traceparent === undefined ? undefined : idsIn(traceparent);
    const { traceId, spanId, finish } = this.telemetry.makeSpan(facts, parent);
    const followed = { root: { ...facts, traceId, spanId, parentId: parent?.spanId }, finish, steps: new Map() };
    this.#followed.set(event, followed);
    return followed;
  }

  #resumed(provenance: Provenance): Followed | undefined {
    const event = this.eventOf(provenance)!, root = this.telemetry.traces.rootOf(event);
    if (!root) return this.#followed.get(event);
    return this.#followed.getOrInsert(event, {
      root,
      isResumed: true,
      isTelemetry: isTelemetry(provenance),
      steps: new Map(),
    });
  }

  #spanAt({ root: { flow, event }, steps }: Followed, step: string, start: number): SpanFacts {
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

/** The records of an event lie together, so a stretch whose ends are of one event needs no closer look. */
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
