import { opt } from "../../contracts/options.ts";
import { defineTrigger } from "../../contracts/trigger.ts";
import { TelemetryBuffer, worker } from "./telemetry_buffer.ts";

export default defineTrigger({
  type: "trace",
  worker,
  summary: "Fires with the ids of the traces that have lately grown, at most five times a second.",
  details: "The [admin API](admin.md#traces) has their spans. Its own events, and those that they lead to, " +
    "fire no `trace` trigger.",
  example: "{ type: trace, status: error }",
  options: {
    flow: opt.text("Only where an event went through this flow.").optional(),
    status: opt.choice(["ok", "error"], "Only where the event fared so.").optional(),
  },
  payload: {
    type: "object",
    properties: { trace_ids: { type: "array", items: { type: "string" } } },
    required: ["trace_ids"],
  },
  bind({ flow, status }, context) {
    const buffer = new TelemetryBuffer<string>(context, (ids) => [{ trace_ids: [...new Set(ids)] }]);
    context.worker.onTelemetry("trace", (trace) => {
      if ((flow ?? trace.flow) === trace.flow && (status ?? trace.status) === trace.status) buffer.add(trace.traceId);
    }, context.signal);
    return { unbind: () => buffer.flush(), describe: () => `${status ?? "all"} traces of ${flow ?? "every flow"}` };
  },
});
