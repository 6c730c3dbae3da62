import { NoCheckpoints } from "../checkpoint/no_checkpoints.ts";
import type { Outcome } from "../contracts/outcome.ts";
import { partOf, type Plan } from "../contracts/plan.ts";
import { handlerOf, type Summary, summaryRecord } from "../messaging/summary.ts";
import { execute } from "./execute.ts";
import { newRunId, type Session } from "./session.ts";

/** Runs the flow's `on_success` or `on_failure` for a run that is over. Nothing in it changes the run's outcome. */
export async function runHandler(plan: Plan, { data, settings }: Session, outcome: Outcome): Promise<void> {
  const { runId: id, read, written, failed, parked: waiting, milliseconds } = outcome, endedAt = settings.clock.now();
  const summary: Summary = {
    ...{ flow: plan.name, id, trigger: null, startedAt: endedAt - milliseconds, endedAt },
    ...{ read, written, failed, waiting, error: outcome.error?.message, isDryRun: plan.isDryRun },
  };
  const handler = handlerOf(summary), own = partOf(plan, handler);
  if (own.steps.length === 0) return;
  const source = { type: "inline", options: { records: [summaryRecord(summary)] }, trigger: undefined };
  const steps = own.steps.map((step) => step.id === handler ? { ...step, ...source } : step);
  // A run that fails again after a resume has the same id, and its calls must not be taken for repeats.
  const checkpoints = new NoCheckpoints(plan, newRunId(settings.clock), settings.clock, () => data.open());
  const execution = { ...settings, onProgress: undefined, mode: "run", checkpoints } as const;
  const { error } = await execute({ ...own, steps, maxErrors: undefined }, execution);
  if (error) settings.log({ level: "error", flow: plan.name, step: handler, message: error.message });
}
