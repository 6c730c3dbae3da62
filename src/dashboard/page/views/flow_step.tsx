import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../util/errors.ts";
import type { FlowMetrics, TapEvents } from "../../../api/mod.ts";
import { type Held, tap } from "../client.ts";
import { clock, duration, sentence, whole } from "../format.ts";
import { Button } from "../parts/actions.tsx";
import { Data, DataLine } from "../parts/data.tsx";
import { Count } from "../parts/labels.tsx";
import { Card, Empty, Facts } from "../parts/layout.tsx";
import { poll } from "../polling.ts";
import { href } from "../route.ts";
import type { Step } from "./flow_graph.tsx";

type Side = TapEvents["open"]["side"];
type Sample = Held<TapEvents["record"]> & { serial: number };

const KEPT_SAMPLES = 50, SHOWN_PARTITIONS = 12;
let serial = 0;

export function StepCard({ metrics, step }: { metrics: FlowMetrics; step: Step }): VNode {
  const flow = metrics.name,
    counts = metrics.steps[step.id],
    lag = metrics.lag?.find(({ trigger }) => trigger === step.id);
  const behind = Object.entries(lag?.partitions ?? {}).filter(([, count]) => count > 0).sort(([, a], [, b]) => b - a);
  const sides: Side[] = step.kind === "sink"
    ? ["in"]
    : step.kind === "trigger" || step.kind === "source"
    ? ["out"]
    : ["in", "out"];
  const [side, setSide] = useState(sides[0]), [isHeld, setHeld] = useState(false), top = useRef<HTMLDivElement>(null);
  const { processed = 0, emitted = 0, filtered = 0, failed = 0, dead = 0, waiting = 0, backlog = 0, milliseconds = 0 } =
    counts ??
      {};
  const where = { flow, step: step.id };
  useEffect(() => top.current!.parentElement!.scrollIntoView({ block: "nearest" }), []);
  const actions = (
    <>
      <span class="segments">
        {sides.map((each) => (
          <button
            key={each}
            type="button"
            aria-pressed={each === side}
            onClick={() => setSide(each)}
          >
            {each === "in" ? "Input" : "Output"}
          </button>
        ))}
      </span>
      <Button label={isHeld ? "Follow" : "Hold"} icon={isHeld ? "play" : "pause"} onClick={() => setHeld(!isHeld)} />
    </>
  );
  return (
    <Card title={step.id} note={step.description ?? step.name ?? step.type} actions={actions}>
      <div class="step-facts" ref={top}>
        <Facts
          facts={{
            "In": whole(processed),
            "Out": whole(emitted),
            "Filtered": filtered > 0 && whole(filtered),
            "Failed": <Count of={failed} tone="bad" />,
            "Waiting": waiting > 0 && (
              <a href={href(step.type === "approve" ? "approvals" : "waiting", where)}>{whole(waiting)}</a>
            ),
            "Backlog": backlog > 0 && <a href={href("backlog", where)}>{whole(backlog)}</a>,
            "Lag": lag && (lag.error ?? whole(lag.messages!)),
            "Most behind": behind.length > 0 &&
              behind.slice(0, SHOWN_PARTITIONS).map(([name, count]) => `${name}: ${whole(count)}`).join(" · "),
            "Dead letters": dead > 0 && <a href={href("dead-letters", where)}>{whole(dead)}</a>,
            "Per record": processed > 0 && duration(milliseconds / processed),
            "Only when": step.when && <code>{step.when}</code>,
          }}
        />
      </div>
      <Samples key={side} {...where} side={side} isHeld={isHeld} onInspect={() => setHeld(true)} />
    </Card>
  );
}

interface SamplesProps {
  flow: string;
  step: string;
  side: Side;
  isHeld: boolean;
  onInspect(): void;
}

function Samples({ flow, step, side, isHeld, onInspect }: SamplesProps): VNode {
  const [samples, setSamples] = useState<Sample[]>([]), [state, setState] = useState("Connecting…");
  const [opened, open] = useState<Sample>();
  useEffect(() => {
    if (isHeld) return;
    // A tap ends when the flow reloads or the server goes, and is then opened again.
    return poll(1000, (signal) =>
      tap(
        { params: { flow, step }, query: { side }, signal },
        () => setState("Watching for records"),
        (sample) => setSamples((old) => [{ ...sample, serial: serial++ }, ...old.slice(0, KEPT_SAMPLES - 1)]),
      ).catch((error) => signal.aborted || setState(sentence(messageOf(error)))));
  }, [isHeld]);

  if (samples.length === 0) {
    return (
      <div class="samples">
        <Empty icon="overview" title={isHeld ? "Held" : state}>A sample of what passes appears here.</Empty>
      </div>
    );
  }
  return (
    <ol class="samples" aria-label="Records">
      {samples.map((sample) => (
        <li key={sample.serial}>
          <button
            type="button"
            aria-expanded={sample === opened}
            onClick={() => (onInspect(), open(sample === opened ? undefined : sample))}
          >
            <time class="muted">{clock(sample.time)}</time>
            <DataLine value={sample.record} />
            {sample.skipped > 0 && (
              <span class="muted" title="Records that passed unsampled">+{whole(sample.skipped)}</span>
            )}
          </button>
          {sample === opened && <Data value={sample.record} />}
        </li>
      ))}
    </ol>
  );
}
