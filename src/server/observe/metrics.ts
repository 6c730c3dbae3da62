import { StoredRecords } from "../../stored/records.ts";
import type { FlowMetrics, Metrics } from "../../api/mod.ts";
import type { Server } from "../mod.ts";
import type { ServedFlow } from "../served_flow.ts";
import { graphOf } from "./graph.ts";

/** It costs a few small reads for each flow, whatever the store holds. */
export async function metricsOf({ flows, services: { clock, telemetry } }: Server): Promise<Metrics> {
  const time = new Date(clock.now()).toISOString(), started = new Date(telemetry.startedAt).toISOString();
  return { time, started, flows: await Promise.all(flows.map(flowMetrics)) };
}

async function flowMetrics(flow: ServedFlow): Promise<FlowMetrics> {
  const storedRecords = new StoredRecords(flow.services.store, flow.name), { steps, revision } = graphOf(flow);
  const [{ name, state, detail, backlog, lag }, parked, incomplete, backlogs, dead] = await Promise.all([
    flow.status(),
    storedRecords.sizes("parked"),
    storedRecords.sizes("incomplete"),
    storedRecords.sizes("backlog"),
    storedRecords.sizes("dead"),
  ]);
  const ids = new Set([
    ...steps.map(({ id }) => id),
    ...[parked, incomplete, backlogs, dead].flatMap((sizes) => [...sizes.keys()]),
  ]);
  return {
    ...{ name, state, detail, backlog, lag, revision },
    approvals: steps.reduce((sum, { id, type }) => type === "approve" ? sum + (parked.get(id) ?? 0) : sum, 0),
    steps: Object.fromEntries(Array.from(ids, (id) => {
      const waiting = (parked.get(id) ?? 0) + (incomplete.get(id) ?? 0);
      return [id, { ...flow.observer.totals.of(id), waiting, backlog: backlogs.get(id) ?? 0, dead: dead.get(id) ?? 0 }];
    })),
  };
}
