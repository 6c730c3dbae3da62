import { type Span, trace } from "@opentelemetry/api";

/**
 * With OpenTelemetry on, Deno makes a span for every request that is sent or served, and has no setting against that.
 * Those have the whole URL, with any key or signed link in it. A span that never ends is never exported.
 */
export function withholdRequestSpans(): void {
  const prototype: Span = Object.getPrototypeOf(trace.getTracer("sohara").startSpan("")), { setAttribute } = prototype;
  prototype.setAttribute = function (name, value) {
    if (name === "url.full") this.end = () => {};
    return setAttribute.call(this, name, value);
  };
}
