import type { Trace, TraceSummary } from "../../api/mod.ts";
import type { Span } from "./spans.ts";

/** For each status, so that good traces never evict a failed one. */
const TRACES_KEPT = 1000;
/** A caller may send every request under one trace id. */
const SPANS_KEPT = 200;

/** The latest traces. */
export class TraceStore {
  readonly #traces = { ok: new Map<string, Span[]>(), error: new Map<string, Span[]>() };
  readonly #roots = new Map<string, Span>();

  /** The span of the event itself. */
  rootOf(event: string): Span | undefined {
    return this.#roots.get(event);
  }

  /** `added` are of one event, whose own span is among them unless it was added before. */
  add(traceId: string, added: Span[]): void {
    const { ok, error } = this.#traces, spans = ok.get(traceId) ?? error.get(traceId) ?? [];
    const hasFailed = added.some((span) => span.error !== undefined);
    // A full trace still takes a failure, in place of its oldest spans.
    if (spans.length < SPANS_KEPT || hasFailed) {
      for (const span of added) if (span.step === undefined) this.#roots.set(span.event, span);
      spans.push(...added);
      if (hasFailed) this.#forget(spans.splice(0, spans.length - SPANS_KEPT));
    }
    const traces = hasFailed || error.has(traceId) ? error : ok;
    if (!ok.delete(traceId)) error.delete(traceId);
    traces.set(traceId, spans);
    if (traces.size <= TRACES_KEPT) return;
    const [[oldest, dropped]] = traces;
    traces.delete(oldest);
    this.#forget(dropped);
  }

  /** Newest first. */
  list(): TraceSummary[] {
    const all = [...this.#traces.ok, ...this.#traces.error].map(([id, spans]) => summaryOf(id, spans));
    return all.reverse().sort((a, b) => a.started === b.started ? 0 : a.started < b.started ? 1 : -1);
  }

  /** By its own id, or that of one of its events. */
  find(id: string): Trace | undefined {
    const traceId = this.#roots.get(id)?.traceId ?? id;
    const spans = this.#traces.ok.get(traceId) ?? this.#traces.error.get(traceId);
    return spans && {
      ...summaryOf(traceId, spans),
      spans: spans.toSorted((a, b) => a.start - b.start).map((span) => {
        const { spanId: span_id, parentId: parent_id, flow, event, step, start, end, error } = span;
        const counts = { records_in: span.recordsIn, records_out: span.recordsOut };
        return { span_id, parent_id, flow, event, step, ...timing(start, end), ...counts, error };
      }),
    };
  }

  #forget(spans: Span[]): void {
    for (const span of spans) if (this.#roots.get(span.event) === span) this.#roots.delete(span.event);
  }
}

function summaryOf(trace_id: string, spans: Span[]): TraceSummary {
  const first = spans.reduce((a, b) => b.start < a.start ? b : a);
  return {
    trace_id,
    status: spans.some(({ error }) => error !== undefined) ? "error" : "ok",
    ...timing(first.start, Math.max(...spans.map(({ end }) => end))),
    event: first.event,
    flows: [...new Set(spans.map(({ flow }) => flow))],
  };
}

function timing(start: number, end: number) {
  return { started: new Date(start).toISOString(), milliseconds: Math.max(Math.round((end - start) * 1000) / 1000, 0) };
}
