import { ROOT_CONTEXT, SpanKind, SpanStatusCode, trace, TraceFlags } from "@opentelemetry/api";
import { localSpans, type SpanMaker } from "./spans.ts";

const tracer = trace.getTracer("sohara");

/** Deno makes these spans and their ids, and exports them as its `OTEL_` variables say. */
export const exportedSpans: SpanMaker = (facts, parent) => {
  const { flow, event, step, start } = facts;
  const remote = parent && { traceId: parent.traceId, spanId: parent.spanId, traceFlags: TraceFlags.SAMPLED };
  const span = tracer.startSpan(
    step === undefined ? flow : `${flow}/${step}`,
    {
      kind: step === undefined ? SpanKind.CONSUMER : SpanKind.INTERNAL,
      startTime: new Date(start),
      attributes: { "sohara.flow": flow, "sohara.event": event, ...step && { "sohara.step": step } },
    },
    remote ? trace.setSpanContext(ROOT_CONTEXT, remote) : ROOT_CONTEXT,
  );
  if (!span.isRecording()) return localSpans(facts, parent);
  const { traceId, spanId } = span.spanContext();
  return {
    traceId,
    spanId,
    finish({ end, recordsIn, recordsOut, error }) {
      span.setAttributes({ "sohara.records_in": recordsIn, "sohara.records_out": recordsOut });
      if (error !== undefined) span.setStatus({ code: SpanStatusCode.ERROR, message: error });
      span.end(new Date(end));
    },
  };
};
