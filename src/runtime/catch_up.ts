import { messageOf } from "../util/errors.ts";
import type { Outcome, StepCounts } from "../contracts/outcome.ts";
import type { Plan } from "../contracts/plan.ts";
import { StoredRecords } from "../stored/records.ts";
import { redeliverInSession } from "./redrive.ts";
import type { Session } from "./session.ts";

/**
 * Applies the decisions, signals and timeouts that had to wait for a run's files to appear. It gives the run's outcome
 * with their results added, so that a record which has been written is not said to wait.
 */
export async function catchUp(plan: Plan, session: Session, run: Outcome): Promise<Outcome> {
  try {
    const { outcome: later } = await redeliverInSession(plan, session, { leavesServed: true });
    if (later?.error) throw later.error;
    return later
      ? combined(run, later, await new StoredRecords(await session.data.open(), plan.name).sizes("parked"))
      : run;
  } catch (error) {
    const message = `waiting records can't be redelivered: ${messageOf(error)}`;
    session.settings.log({ level: "warn", flow: plan.name, message });
    return run;
  }
}

/** `waiting` has how many records each step has in the store now. */
function combined(run: Outcome, later: Outcome, waiting: Map<string, number>): Outcome {
  const steps = new Map(Array.from(run.steps, ([id, first]) => {
    const counts = { ...first };
    for (const key of Object.keys(counts) as (keyof StepCounts)[]) counts[key] += later.steps.get(id)?.[key] ?? 0;
    counts.parked = Math.min(counts.parked, waiting.get(id) ?? 0);
    return [id, counts];
  }));
  const collected = new Map(run.collected);
  for (const [id, records] of later.collected) collected.set(id, [...collected.get(id) ?? [], ...records]);
  const outcome = { ...run, steps, collected, parked: steps.values().reduce((sum, { parked }) => sum + parked, 0) };
  for (const key of ["written", "failed", "deadLetters", "milliseconds"] as const) outcome[key] += later[key];
  return outcome;
}
