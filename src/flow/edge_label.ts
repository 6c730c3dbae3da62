import type { Expression } from "../contracts/options.ts";
import type { PlanEdge, PlanStep } from "../contracts/plan.ts";

/** Which records take an edge, for drawings. It is empty if all do, and may hold secrets. */
export function edgeLabel(edge: PlanEdge, steps: Map<string, PlanStep>): string {
  return [roleLabel(edge, steps), edge.when && `if ${edge.when.source}`].filter(Boolean).join(", ");
}

function roleLabel({ from, to, role }: PlanEdge, steps: Map<string, PlanStep>): string {
  if (role === "error") return "on error";
  if (role === "back") return "next round";
  if (role === "routed") return optionNaming(steps.get(from)!, to);
  return role === "side" ? optionNaming(steps.get(to)!, from) : "";
}

/** The option in which a step names another or, where that is a list of cases, their conditions. */
function optionNaming(step: PlanStep, other: string): string {
  return Object.entries(step.options).flatMap(([name, value]) =>
    [value].flat().flatMap((item) => {
      if (item === other) return name;
      const { to, when } = (item ?? {}) as { to?: string; when?: Expression };
      return to === other && when ? `if ${when.source}` : [];
    })
  ).join(" or ");
}
