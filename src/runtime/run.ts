import { UsageError } from "../util/errors.ts";
import type { Outcome } from "../contracts/outcome.ts";
import { hasHandlers, partOf, type Plan } from "../contracts/plan.ts";
import { movesBookmarks } from "./bookmarks.ts";
import { emptyOutcome, execute } from "./execute.ts";
import { NoCheckpoints } from "../checkpoint/no_checkpoints.ts";
import { inHistory, type Session, type SessionOptions, withSession } from "./session.ts";

export interface RunOptions extends SessionOptions {
  /** Carries on from the last checkpoint, if a run left one. */
  resume?: boolean;
}

/** Runs a plan until its sources end. A failure is part of the outcome, and is not thrown. */
export async function runPlan(plan: Plan, options: RunOptions): Promise<Outcome> {
  if (options.resume && !plan.checkpoint) {
    throw new UsageError(
      "there is nothing to resume, as the flow keeps no checkpoints; add `checkpoint: { interval: 30s }`",
    );
  }
  return await withSession(plan, options, async (session) => {
    const { resume = false } = options;
    let outcome = await inHistory(plan, session, resume ? "resume" : "run", () => start(plan, session, resume));
    // A resume of a run that had finished calls no step.
    const isNews = outcome.status === "failed" || (outcome.status === "succeeded" && outcome.steps.size > 0);
    if (outcome.status === "succeeded" && session.data.wasOpened) {
      outcome = await (await import("./catch_up.ts")).catchUp(plan, session, outcome);
    }
    if (isNews && hasHandlers(plan)) await (await import("./handlers.ts")).runHandler(plan, session, outcome);
    return outcome;
  });
}

async function start(plan: Plan, session: Session, resume: boolean): Promise<Outcome> {
  const { runId, data, settings } = session;
  if (!plan.checkpoint && !await movesBookmarks(partOf(plan), settings.registry)) {
    const checkpoints = new NoCheckpoints(plan, runId, settings.clock, () => data.open());
    return await execute(partOf(plan), { ...settings, mode: "run", checkpoints });
  }
  try {
    return await (await import("./checkpointed.ts")).runCheckpointed(plan, session, resume);
  } catch (error) {
    if (settings.signal?.aborted) return { ...emptyOutcome(runId), status: "interrupted" };
    return { ...emptyOutcome(runId), status: "failed", error: error as Error };
  }
}
