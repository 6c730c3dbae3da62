import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { FlowGraph, FlowMetrics } from "../../../api/mod.ts";
import { compact, counted } from "../format.ts";
import { status } from "../live.ts";
import { type IconName, Tile } from "../parts/icon.tsx";
import { toneOf } from "../parts/labels.tsx";
import { Card } from "../parts/layout.tsx";
import { rateOf } from "../rates.ts";
import { href } from "../route.ts";
import { layOut, NODE } from "./flow_layout.ts";

export type Step = FlowGraph["steps"][number];

const ICONS: Record<Step["kind"], IconName> = {
  trigger: "bolt",
  source: "database",
  transform: "shuffle",
  control: "fork",
  sink: "download",
};

/** Below this, text is too small to read, and the graph scrolls instead. */
const SMALLEST_ZOOM = 0.75;
/** On a screen narrower than this, the graph runs from top to bottom. */
const UPRIGHT_BELOW = 640;

export function Graph({ graph, metrics, chosen }: { graph: FlowGraph; metrics: FlowMetrics; chosen?: string }): VNode {
  const frame = useRef<HTMLDivElement>(null), [room, setRoom] = useState(innerWidth);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => setRoom(contentRect.width));
    observer.observe(frame.current!);
    return () => observer.disconnect();
  }, []);
  const direction = room < UPRIGHT_BELOW ? "TB" : "LR";
  const { width, height, corners, edges } = useMemo(() => layOut(graph, direction), [graph, direction]);
  const zoom = Math.max(SMALLEST_ZOOM, Math.min(1, Math.floor(room) / width));
  const rates = new Map(graph.steps.map(({ id }) => [id, rateOf({ flow: graph.name, step: id }).records]));
  // A healthy flow always has a few events in flight.
  const isHeldUp = metrics.backlog > rateOf({ flow: graph.name }).records;

  return (
    <Card
      title="Graph"
      note="Choose a step to watch its records"
      actions={isHeldUp && <span class="pill warn">{counted(metrics.backlog, "event")} yet to go through</span>}
    >
      <div class="graph" ref={frame}>
        <div style={{ width: `${width}px`, height: `${height}px`, zoom: String(zoom) }}>
          <svg width={width} height={height} aria-hidden="true">
            <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5" markerHeight="5" orient="auto">
              <path d="M0 0l8 4-8 4z" />
            </marker>
            {graph.edges.map(({ from, to, role, label }, i) => (
              <g key={i} class={`edge ${role} ${rates.get(from) && rates.get(to) ? "is-busy" : ""}`}>
                {label && <title>{label}</title>}
                <path d={edges[i].path} marker-end="url(#arrow)" />
                <text x={edges[i].labelAt.x} y={edges[i].labelAt.y}>{edges[i].label}</text>
              </g>
            ))}
          </svg>
          {graph.steps.map((step, i) => (
            <a
              key={step.id}
              class={`node ${step.kind}`}
              data-row
              href={href("flow", { flow: graph.name, step: step.id === chosen ? undefined : step.id })}
              title={step.name ?? step.id}
              aria-current={step.id === chosen}
              style={{
                left: `${corners[i].x}px`,
                top: `${corners[i].y}px`,
                width: `${NODE.width}px`,
                height: `${NODE.height}px`,
              }}
            >
              <Tile icon={ICONS[step.kind]} />
              <strong class="clipped">{step.id}</strong>
              <span class="muted clipped">{step.type}</span>
              <span class="node-figures">
                <span class={rates.get(step.id) ? "grow" : "grow muted"}>{compact(rates.get(step.id)!)}/s</span>
                <Flags step={step} flow={metrics} />
              </span>
            </a>
          ))}
        </div>
      </div>
    </Card>
  );
}

/** The counts at a step that need attention. */
function Flags({ step, flow }: { step: Step; flow: FlowMetrics }): VNode {
  const { failed = 0, dead = 0, waiting = 0, backlog = 0 } = flow.steps[step.id] ?? {};
  const trigger = status.value.triggers.find((each) => each.flow === flow.name && each.id === step.id);
  const lag = flow.lag?.find((each) => each.trigger === step.id)?.messages ?? 0;
  // A flow that keeps up is always a moment behind.
  const isBehind = lag > rateOf({ flow: flow.name, step: step.id }).records;
  return (
    <>
      {isBehind && <span class="pill warn">{compact(lag)} behind</span>}
      {trigger && trigger.state !== "active" && <span class={`pill ${toneOf(trigger.state)}`}>{trigger.state}</span>}
      {waiting > 0 && <span class="pill info">{compact(waiting)} waiting</span>}
      {backlog > 0 && <span class="pill warn">{compact(backlog)} in backlog</span>}
      {dead + failed > 0 && (
        <span class="pill bad">{dead > 0 ? `${compact(dead)} dead` : `${compact(failed)} failed`}</span>
      )}
    </>
  );
}
