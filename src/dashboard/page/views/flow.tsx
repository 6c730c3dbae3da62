import type { VNode } from "preact";
import { sentence } from "../format.ts";
import { flows, graphs } from "../live.ts";
import { RecentErrors } from "../parts/errors.tsx";
import { Badge, toneOf } from "../parts/labels.tsx";
import { Empty, View } from "../parts/layout.tsx";
import { PauseButton } from "../parts/pause.tsx";
import { ThroughputCard } from "../parts/plot.tsx";
import { Stats } from "../parts/stats.tsx";
import { route } from "../route.ts";
import { Graph } from "./flow_graph.tsx";
import { StepCard } from "./flow_step.tsx";

export function Flow(): VNode {
  const { flow = "", step: stepId } = route.value.params;
  const graph = graphs.value.find(({ name }) => name === flow), metrics = flows.value.find(({ name }) => name === flow);
  if (!graph || !metrics) {
    return (
      <View title={flow}>
        <div class="card">
          <Empty icon="flow" title="This server has no such flow" />
        </div>
      </View>
    );
  }
  const step = graph.steps.find(({ id }) => id === stepId), where = { flow, step: step?.id };
  return (
    <View
      title={flow}
      badge={<Badge state={metrics.state} />}
      note={graph.description ?? graph.file}
      actions={<PauseButton flow={flow} />}
    >
      {metrics.detail && <p class={`callout ${toneOf(metrics.state)}`}>{sentence(metrics.detail)}</p>}
      <Stats flow={flow} />
      <Graph graph={graph} metrics={metrics} chosen={step?.id} />
      <div class={step && "pair"}>
        {step && <StepCard key={step.id} metrics={metrics} step={step} />}
        <ThroughputCard where={where} note={step?.id ?? "from all triggers"} />
      </div>
      <RecentErrors where={where} />
    </View>
  );
}
