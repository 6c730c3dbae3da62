import type { VNode } from "preact";
import type { Span, Trace } from "../../../api/mod.ts";
import { call } from "../client.ts";
import { dateAndTime, duration, whole } from "../format.ts";
import { EventLink } from "../parts/labels.tsx";
import { Card, Pending } from "../parts/layout.tsx";
import { usePolled } from "../polling.ts";
import { href } from "../route.ts";

export function TraceCard({ id }: { id: string }): VNode {
  const polled = usePolled([id], (signal) => call("GET /admin/traces/:id", { params: { id }, signal })),
    trace = polled.data;
  return (
    <Card
      title="Trace"
      note={trace && `${dateAndTime(trace.started)} · ${duration(trace.milliseconds)}`}
      actions={<code class="muted">{id}</code>}
    >
      {trace ? <Waterfall trace={trace} /> : <Pending of={polled} />}
    </Card>
  );
}

function Waterfall({ trace }: { trace: Trace }): VNode {
  const startOf = (span: Span) => Date.parse(span.started) - Date.parse(trace.started);
  const length = Math.max(...trace.spans.map((span) => startOf(span) + span.milliseconds)) || 1;
  const percent = (milliseconds: number) => `${milliseconds / length * 100}%`;
  // Each event's own span comes before those of its steps.
  const spans = [...Map.groupBy(trace.spans, ({ event }) => event).values()]
    .flatMap((group) => group.sort((a, b) => Number(!!a.step) - Number(!!b.step)));
  return (
    <ol class="waterfall">
      {spans.map((span) => (
        <li key={span.span_id} class={span.step ? "" : "is-event"}>
          <span class="clipped">
            {span.step
              ? <a href={href("flow", { flow: span.flow, step: span.step })}>{span.step}</a>
              : <EventLink id={span.event} />}
          </span>
          <span class="muted">{whole(span.records_in)} in, {whole(span.records_out)} out</span>
          <span class="track">
            <span
              class={span.error ? "bad" : "info"}
              style={{ left: percent(startOf(span)), width: percent(span.milliseconds) }}
            />
          </span>
          <span class="number">{duration(span.milliseconds)}</span>
          {span.error && span.step && <code class="toned bad">{span.error}</code>}
        </li>
      ))}
    </ol>
  );
}
