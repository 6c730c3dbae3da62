import { INVALID_SPAN_CONTEXT, type Span, SpanKind, trace, type Tracer } from "@opentelemetry/api";
import { reportEntry } from "./report.ts";

/** For a process that has `OTEL_DENO` set. */
export function prepareTelemetry(): void {
  if (!Deno.build.standalone) {
    withholdRequestSpans();
    return keepTraceHeaders();
  }
  const message = "OTEL_DENO has no effect on the executable; for OpenTelemetry, install Sohara with npm or Deno";
  reportEntry({ level: "warn", flow: "", message });
}

/**
 * With OpenTelemetry on, Deno makes a span for every request that is sent or served, and has no setting against that.
 * Those have the whole URL, with any key or signed link in it. A span that never ends is never exported.
 */
function withholdRequestSpans(): void {
  const prototype: Span = Object.getPrototypeOf(trace.getTracer("sohara").startSpan("")), { setAttribute } = prototype;
  prototype.setAttribute = function (name, value) {
    if (name === "url.full") this.end = () => {};
    return setAttribute.call(this, name, value);
  };
}

/**
 * `fetch` also appends the ids of its span to the `traceparent` that a step sends. That makes the header malformed, and
 * receivers then drop the `tracestate` too. It appends nothing for a span without valid ids.
 */
function keepTraceHeaders(): void {
  const prototype: Tracer = Object.getPrototypeOf(trace.getTracer("sohara")), { startSpan } = prototype;
  prototype.startSpan = function (name, options, context) {
    const span = startSpan.call(this, name, options, context);
    if (options?.kind === SpanKind.CLIENT) span.spanContext = () => INVALID_SPAN_CONTEXT;
    return span;
  };
}
