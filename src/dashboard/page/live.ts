import { batch, computed, signal } from "@preact/signals";
import type { FlowGraph, FlowMetrics, Metrics, Status, StepMetrics } from "../../api/mod.ts";
import { call, token } from "./client.ts";
import { impatient, poll } from "./polling.ts";

// The data that all views share: the server's status, its graphs, and the last minutes of its counts.

export const status = signal<Status>({ flows: [], workers: [], triggers: [], nodes: [] });
export const graphs = signal<FlowGraph[]>([]);
/** Oldest first, and all of one process. */
export const readings = signal<Metrics[]>([]);
export const flows = computed(() => readings.value.at(-1)?.flows ?? []);
/** When the server stopped answering. */
export const lostAt = signal<Date | undefined>(undefined);

/** How far back the readings go, in milliseconds. */
export const MEMORY = 300_000;

export function followServer(): () => void {
  return poll(1000, (signal) =>
    read(impatient(signal)).catch(() => {
      if (!signal.aborted && token.peek()) lostAt.value ??= new Date();
    }));
}

export function forgetServer(): void {
  readings.value = [];
  lostAt.value = undefined;
}

async function read(signal: AbortSignal): Promise<void> {
  const [newStatus, metrics] = await Promise.all([
    call("GET /admin/status", { signal }),
    call("GET /admin/metrics", { signal }),
  ]);
  const revisions = (list: (FlowGraph | FlowMetrics)[]) => list.map(({ name, revision }) => name + revision).join();
  const isStale = revisions(metrics.flows) !== revisions(graphs.peek());
  const newGraphs = isStale ? (await call("GET /admin/flows", { signal })).items : graphs.peek();
  const isKept = ({ started, time }: Metrics) =>
    started === metrics.started && Date.parse(metrics.time) - Date.parse(time) <= MEMORY;
  batch(() => {
    status.value = newStatus;
    graphs.value = newGraphs;
    readings.value = [...readings.peek().filter(isKept), metrics];
    lostAt.value = undefined;
  });
}

export function sum<Item>(items: readonly Item[], amount: (item: Item) => number): number {
  return items.reduce((total, item) => total + amount(item), 0);
}

export function total(flow: FlowMetrics, count: keyof StepMetrics): number {
  return sum(Object.values(flow.steps), (step) => step[count]);
}

/** The parked records of a flow that wait for something other than a decision. */
export function waitingIn(flow: FlowMetrics): number {
  return total(flow, "waiting") - flow.approvals;
}

export function isApproveStep(flow: string, step: string): boolean {
  return graphs.value.find(({ name }) => name === flow)?.steps.find(({ id }) => id === step)?.type === "approve";
}
