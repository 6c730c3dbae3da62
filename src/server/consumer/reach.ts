import { type Plan, type PlanStep, stepsFrom } from "../../contracts/plan.ts";

export function leadsToReply(id: string, plan: Plan): boolean {
  return stepsFrom(id, plan).some(({ kind, type }) => kind === "sink" && type === "respond");
}

/** Whether a record that fails at the step is invalid, which its caller may be told. */
export function validates({ type }: PlanStep): boolean {
  return type === "assert" || type === "schema";
}
