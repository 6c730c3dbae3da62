import type { FlowMetrics, Metrics, Where } from "../../api/mod.ts";
import { graphs, readings, sum, total } from "./live.ts";

/** Records a second, as of a time. */
export interface Rate {
  time: number;
  records: number;
  failed: number;
}

/** Each rate is taken over this many readings, which steadies it. */
const SPAN = 3;

/** The rates of a step, or of the triggers of one flow or all. Oldest first; at most `length` of them. */
export function ratesOf(where: Where, length = Infinity): Rate[] {
  const counts = readings.value.slice(-length - SPAN).map((reading) => countsIn(reading, where));
  return counts.slice(1).map((now, i) => {
    const before = counts[Math.max(0, i + 1 - SPAN)], seconds = (now.time - before.time) / 1000 || 1;
    // Counts fall when a flow or a step is removed.
    const rate = (name: keyof Rate) => Math.max(0, now[name] - before[name]) / seconds;
    return { time: now.time, records: rate("records"), failed: rate("failed") };
  }).slice(-length);
}

export function rateOf(where: Where): Rate {
  return ratesOf(where, 1)[0] ?? { time: 0, records: 0, failed: 0 };
}

function countsIn({ time, flows }: Metrics, { flow, step }: Where): Rate {
  const chosen = flows.filter(({ name }) => flow === undefined || name === flow);
  return {
    time: Date.parse(time),
    records: sum(chosen, (each) => sum(step ? [step] : entrancesOf(each), (id) => each.steps[id]?.processed ?? 0)),
    failed: sum(chosen, (each) => step ? each.steps[step]?.failed ?? 0 : total(each, "failed")),
  };
}

function entrancesOf(flow: FlowMetrics): string[] {
  const steps = graphs.value.find(({ name }) => name === flow.name)?.steps ?? [];
  return steps.filter(({ kind }) => kind === "trigger" || kind === "source").map(({ id }) => id);
}
