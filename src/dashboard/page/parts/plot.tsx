import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Where } from "../../../api/mod.ts";
import { clock, compact, duration } from "../format.ts";
import { type Rate, ratesOf } from "../rates.ts";
import { Card } from "./layout.tsx";

/** The plot begins with this many milliseconds, and widens as readings come. */
const SHORTEST_SPAN = 30_000;

export function ThroughputCard({ where, note }: { where: Where; note: string }): VNode {
  const rates = ratesOf(where), [pointed, setPointed] = useState<number>();
  const { span, top, x, line, area } = scale(rates), end = rates.at(-1);
  const shown = pointed === undefined ? end : rates.find((rate) => x(rate) >= pointed) ?? end;
  function onPointerMove({ currentTarget, clientX }: PointerEvent) {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    setPointed((clientX - left) / width * 100);
  }
  const legend = (
    <span class="legend">
      <span class="info">{compact(shown?.records ?? 0)} records/s</span>
      <span class="bad">{compact(shown?.failed ?? 0)} failed/s</span>
    </span>
  );
  return (
    <Card title="Throughput" note={pointed !== undefined && shown ? `at ${clock(shown.time)}` : note} actions={legend}>
      <div class="plot">
        <div class="plot-scale">{[top, top / 2, 0].map((tick) => <span key={tick}>{compact(tick)}</span>)}</div>
        <svg
          viewBox="0 0 100 100"
          preserveAspectRatio="none"
          role="img"
          aria-label="Records a second over time"
          onPointerMove={onPointerMove}
          onPointerLeave={() =>
            setPointed(undefined)}
        >
          <path class="grid" d="M0 0h100M0 50h100M0 100h100" />
          <path class="area info" d={area} />
          <path class="line info" d={line("records")} />
          {rates.some(({ failed }) =>
            failed > 0
          ) && <path class="line bad" d={line("failed")} />}
          {pointed !== undefined && shown && <path class="line plain" d={`M${x(shown)} 0v100`} />}
        </svg>
        <div class="plot-times">
          <span>{duration(Math.round(span / 1000) * 1000)} ago</span>
          <span>now</span>
        </div>
      </div>
    </Card>
  );
}

export function Sparkline({ where }: { where: Where }): VNode {
  const { line, area } = scale(ratesOf(where, 60));
  return (
    <svg class="sparkline" viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
      <path class="area info" d={area} />
      <path class="line info" d={line("records")} />
    </svg>
  );
}

/** Fits rates into a square of 100, with a round number at the top. */
function scale(rates: Rate[]) {
  const end = rates.at(-1)?.time ?? 0, span = Math.max(SHORTEST_SPAN, end - (rates[0]?.time ?? end));
  const highest = Math.max(1, ...rates.flatMap(({ records, failed }) => [records, failed]));
  const power = 10 ** Math.floor(Math.log10(highest));
  const top = power * [1, 2, 3, 4, 6, 8, 10].find((factor) => factor * power >= highest)!;
  const x = ({ time }: Rate) => 100 - (end - time) / span * 100;
  const line = (series: "records" | "failed") =>
    rates.map((rate, i) => `${i ? "L" : "M"}${x(rate).toFixed(2)} ${(100 - rate[series] / top * 100).toFixed(2)}`).join(
      "",
    );
  return { span, top, x, line, area: rates.length > 0 ? `${line("records")}V100H${x(rates[0])}z` : "" };
}
