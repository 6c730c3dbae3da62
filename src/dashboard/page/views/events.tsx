import type { ComponentChildren, VNode } from "preact";
import type { EventStatus } from "../../../api/mod.ts";
import { ApiError, call } from "../client.ts";
import { counted, duration, sentence } from "../format.ts";
import { isApproveStep } from "../live.ts";
import { type IconName, Tile } from "../parts/icon.tsx";
import { Badge, EventLink, StepLink, Time, type Tone, toneOf } from "../parts/labels.tsx";
import { Card, Empty, Pending, View } from "../parts/layout.tsx";
import { PagedTable, usePages } from "../parts/paging.tsx";
import { usePolled } from "../polling.ts";
import { href, route } from "../route.ts";
import { TraceCard } from "./trace.tsx";

const ICONS: Record<EventStatus["state"], IconName> = {
  accepted: "clock",
  guarded: "close",
  waiting: "hourglass",
  retrying: "replay",
  dead: "alert",
  failed: "alert",
  dropped: "close",
  rejected: "close",
  unknown: "clock",
  done: "check",
};

const SHOWN_RECORDS = 5;

export function Events(): VNode {
  const { id } = route.value.params;
  if (!id) return <RecentTraces />;
  return /^[0-9a-f]{32}$/.test(id)
    ? (
      <View title="Trace">
        <TraceCard id={id} />
      </View>
    )
    : <EventTimeline id={id} />;
}

function RecentTraces(): VNode {
  const page = usePages([], (query, signal) => call("GET /admin/traces", { query, signal }));
  return (
    <View
      title="Events"
      note={
        <>
          To learn what became of any event, press <kbd>/</kbd> and paste the id that its sender was given.
        </>
      }
    >
      <Card title="Recent traces" note="Events that were sampled or failed">
        <PagedTable
          page={page}
          empty={<Empty icon="search" title="No traces yet" />}
          keyOf={({ trace_id }) => trace_id}
          columns={[
            { name: "Event", class: "main", cell: ({ event }) => <EventLink id={event} /> },
            { name: "Status", cell: ({ status }) => <Badge state={status} /> },
            { name: "Flows", cell: ({ flows }) => flows.join(" → ") },
            { name: "Took", class: "number", cell: ({ milliseconds }) => duration(milliseconds) },
            { name: "When", class: "number", cell: ({ started }) => <Time at={started} /> },
          ]}
        />
      </Card>
    </View>
  );
}

function EventTimeline({ id }: { id: string }): VNode {
  const polled = usePolled([id], (signal) => call("GET /admin/events/:id", { params: { id }, signal }));
  const { data: eventStatus, error } = polled;
  if (!eventStatus) {
    const isUnknown = error instanceof ApiError && error.status === 404;
    return (
      <View title={id}>
        <div class="card">
          {isUnknown
            ? <Empty icon="search" title="No such event">{sentence(error.message)}</Empty>
            : <Pending of={polled} />}
        </div>
      </View>
    );
  }
  const { flow, trigger, state, detail, records, trace_id } = eventStatus;
  return (
    <View title={id} badge={<Badge state={state} />}>
      <Card title="What happened">
        <ol class="story">
          <TimelineEntry icon="bolt" tone="good">
            It arrived at <StepLink flow={flow} step={trigger} /> and was stored.
          </TimelineEntry>
          <TimelineEntry icon={ICONS[state]} tone={toneOf(state)}>
            <strong>{sentence(detail)}</strong>
            {records.slice(0, SHOWN_RECORDS).map(({ id, step, attempts, due, error, backlog }) => (
              <p key={id} class={`callout ${error ? toneOf(state) : "plain"}`}>
                {error && !detail.includes(error) && <code>{error}</code>}
                <a
                  href={href(
                    backlog
                      ? "backlog"
                      : error && !due
                      ? "dead-letters"
                      : !error && isApproveStep(flow, step)
                      ? "approvals"
                      : "waiting",
                    { flow, step },
                  )}
                >
                  A record at {step}
                </a>
                {error && !backlog && `, after ${counted(attempts, "attempt")}`}
                {due && (
                  <>
                    , due <Time at={due} />
                  </>
                )}
              </p>
            ))}
            {records.length > SHOWN_RECORDS && <p class="muted">It has more such records.</p>}
          </TimelineEntry>
        </ol>
      </Card>
      {trace_id
        ? <TraceCard id={trace_id} />
        : <p class="muted">It has no trace. Those are kept for a while, of sampled and failed events.</p>}
    </View>
  );
}

function TimelineEntry({ icon, tone, children }: { icon: IconName; tone: Tone; children: ComponentChildren }): VNode {
  return (
    <li>
      <Tile icon={icon} tone={tone} />
      <div class="grow">{children}</div>
    </li>
  );
}
