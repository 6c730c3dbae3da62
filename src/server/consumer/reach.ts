import type { Plan, PlanStep } from "../../contracts/plan.ts";

/** The steps that a step leads to, and itself. */
export function stepsFrom(id: string, { steps, edges }: Pick<Plan, "steps" | "edges">): PlanStep[] {
  const reached = new Set([id]);
  for (const each of reached) for (const { from, to } of edges) if (from === each) reached.add(to);
  return steps.filter(({ id }) => reached.has(id));
}

export function leadsToReply(id: string, plan: Plan): boolean {
  return stepsFrom(id, plan).some(({ kind, type }) => kind === "sink" && type === "respond");
}

/** Whether a record that fails at the step is invalid, which its caller may be told. */
export function validates({ type }: PlanStep): boolean {
  return type === "assert" || type === "schema";
}
