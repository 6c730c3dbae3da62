import type { VNode } from "preact";
import type { FlowMetrics } from "../../../api/mod.ts";
import { compact, counted, sentence } from "../format.ts";
import { flows, status, sum, total } from "../live.ts";
import { RecentErrors } from "../parts/errors.tsx";
import { Icon, type IconName, Tile } from "../parts/icon.tsx";
import { Badge, Count, StepLink, type Tone, toneOf } from "../parts/labels.tsx";
import { Card, Table, View } from "../parts/layout.tsx";
import { PauseButton } from "../parts/pause.tsx";
import { Sparkline, ThroughputCard } from "../parts/plot.tsx";
import { Stats } from "../parts/stats.tsx";
import { rateOf } from "../rates.ts";
import { href } from "../route.ts";

interface Concern {
  tone: Tone;
  icon: IconName;
  title: string;
  detail?: string;
  link: string;
}

const LAG = {
  name: "Lag",
  class: "number",
  cell: ({ lag = [] }: FlowMetrics) => <Count of={sum(lag, ({ messages = 0 }) => messages)} />,
};

export function Overview(): VNode {
  const { triggers, nodes } = status.value, active = triggers.filter(({ state }) => state === "active");
  const note = [
    counted(flows.value.length, "flow"),
    counted(active.length, "active trigger"),
    counted(nodes.length, "node"),
  ];
  return (
    <View title="Overview" note={note.join(" · ")} actions={flows.value.length > 0 && <PauseButton />}>
      <Attention concerns={concerns()} />
      <Stats />
      <div class="pair">
        <Card title="Flows">
          <Table
            items={flows.value}
            keyOf={({ name }) => name}
            columns={[
              {
                name: "Flow",
                class: "main",
                cell: ({ name }) => (
                  <strong>
                    <StepLink flow={name} />
                  </strong>
                ),
              },
              { name: "State", cell: ({ state }) => <Badge state={state} /> },
              {
                name: "Records in",
                class: "number",
                cell: ({ name: flow }) => (
                  <span class="trend">
                    <Sparkline where={{ flow }} />
                    <span>{compact(rateOf({ flow }).records)}/s</span>
                  </span>
                ),
              },
              { name: "Backlog", class: "number", cell: ({ backlog }) => <Count of={backlog} /> },
              ...flows.value.some(({ lag }) => lag) ? [LAG] : [],
              { name: "Failed", class: "number", cell: (flow) => <Count of={total(flow, "failed")} tone="bad" /> },
            ]}
          />
        </Card>
        <ThroughputCard where={{}} note="all flows" />
      </div>
      <RecentErrors where={{}} />
    </View>
  );
}

function Attention({ concerns }: { concerns: Concern[] }): VNode {
  return (
    <Card title="Needs attention">
      <ul class="concerns">
        {concerns.map(({ tone, icon, title, detail, link }) => (
          <li key={title.replace(/^[\d,]+/, "")}>
            <a href={link} data-row>
              <Tile icon={icon} tone={tone} />
              <span class="grow">
                <strong>{title}</strong> <span class="muted">{detail && sentence(detail)}</span>
              </span>
              <Icon name="next" />
            </a>
          </li>
        ))}
        {concerns.length === 0 && (
          <li>
            <p>
              <Tile icon="check" tone="good" />
              <span class="grow">
                <strong>Nothing does</strong>{" "}
                <span class="muted">No flow is held up, no trigger is unbound, and no record needs you.</span>
              </span>
            </p>
          </li>
        )}
      </ul>
    </Card>
  );
}

/** The most severe come first. */
function concerns(): Concern[] {
  const found: Concern[] = [];
  for (const each of flows.value) {
    const { name: flow, state, backlog, approvals } = each, dead = total(each, "dead");
    if (state === "degraded" || state === "pending" || state === "paused" || state === "stopped") {
      const detail = [each.detail, `${counted(backlog, "event")} in its backlog`].filter(Boolean).join(" · ");
      const tone = state === "pending" || state === "paused" ? "warn" : "bad";
      found.push({ tone, icon: "flow", title: `${flow} is ${state}`, detail, link: href("flow", { flow }) });
    }
    if (dead > 0) {
      const detail = `Failed at ${Object.keys(each.steps).filter((id) => each.steps[id].dead > 0).join(", ")}`;
      const title = `${counted(dead, "dead letter")} in ${flow}`;
      found.push({ tone: "bad", icon: "alert", title, detail, link: href("dead-letters", { flow }) });
    }
    if (approvals > 0) {
      const title = `${counted(approvals, "approval")} to decide in ${flow}`;
      found.push({ tone: "info", icon: "inbox", title, link: href("approvals", { flow }) });
    }
  }
  for (const { flow, id, state, detail } of status.value.triggers) {
    if (state !== "pending" && state !== "failed") continue;
    const title = `Trigger ${flow} / ${id} ${state === "failed" ? "could not be bound" : "is pending"}`;
    found.push({ tone: toneOf(state), icon: "bolt", title, detail, link: href("triggers") });
  }
  return ["bad", "warn", "info"].flatMap((tone) => found.filter((concern) => concern.tone === tone));
}
