import { hash } from "node:crypto";
import { edgeLabel } from "../../flow/edge_label.ts";
import type { FlowGraph } from "../../api/mod.ts";
import type { ServedFlow } from "../served_flow.ts";

/** Leaves out the steps' options. Its revision is not the plan's fingerprint, which would let a guessed secret be tested. */
export function graphOf({ plan, triggers, services }: ServedFlow): FlowGraph {
  const masked = (text: string | undefined) => text && services.telemetry.secrets.mask(text);
  const removed = new Set(plan.steps.filter((step) => step.trigger && !triggers.includes(step)).map(({ id }) => id));
  const steps = new Map(plan.steps.map((step) => [step.id, step]));
  const graph = {
    name: plan.name,
    description: masked(plan.description),
    file: plan.file,
    steps: plan.steps.filter(({ id }) => !removed.has(id)).map((step) => ({
      id: step.id,
      kind: step.trigger ? "trigger" as const : step.kind,
      type: step.type,
      name: masked(step.name),
      description: masked(step.description),
      when: masked(step.when?.source),
    })),
    edges: plan.edges.filter(({ from }) => !removed.has(from)).map((edge) => {
      return { ...edge, when: masked(edge.when?.source), label: masked(edgeLabel(edge, steps)) || undefined };
    }),
  };
  return { ...graph, revision: hash("sha256", JSON.stringify(graph)).slice(0, 12) };
}
