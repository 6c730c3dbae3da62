export interface SpanIds {
  traceId: string;
  spanId: string;
}

/** An event's time in one flow or, with a `step`, in one step of it. Times are milliseconds since the epoch. */
export interface SpanFacts {
  flow: string;
  event: string;
  step?: string;
  start: number;
  end: number;
  recordsIn: number;
  recordsOut: number;
  error?: string;
}

export interface Span extends SpanIds, SpanFacts {
  parentId?: string;
}

/** Gives a span its ids, under its parent or in a new trace. `finish` is called once its facts are complete. */
export type SpanMaker = (facts: SpanFacts, parent?: SpanIds) => SpanIds & { finish?(facts: SpanFacts): void };

export const localSpans: SpanMaker = (_, parent) => ({
  traceId: parent?.traceId ?? randomHex(16),
  spanId: randomHex(8),
});

function randomHex(bytes: number): string {
  return crypto.getRandomValues(new Uint8Array(bytes)).toHex();
}

// A stored trace context begins with a `traceparent` that is well-formed: `00-<trace>-<span>-<flags>`.

export function idsIn(trace: string): SpanIds {
  return { traceId: trace.slice(3, 35), spanId: trace.slice(36, 52) };
}

export function isSampled(trace: string): boolean {
  return parseInt(trace.slice(53, 55), 16) % 2 === 1;
}

export function traceparentOf({ traceId, spanId }: SpanIds): string {
  return `00-${traceId}-${spanId}-01`;
}
