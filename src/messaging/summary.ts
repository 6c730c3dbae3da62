import { LONGEST_ERROR } from "../contracts/outcome.ts";
import type { Handler } from "../contracts/plan.ts";
import { fromPlain, type Value } from "../data/value.ts";

/** How a run or a served event ended. */
export interface Summary {
  flow: string;
  /** Of the run or the event. */
  id: string | null;
  /** The trigger or the source that an event came by. */
  trigger: string | null;
  /** For an event of a `file` trigger. */
  file?: string;
  /** Milliseconds since the epoch. */
  startedAt: number;
  endedAt: number;
  read: number;
  written: number;
  failed: number;
  /** Records that a run has left in the store for a decision, a signal or a time. */
  waiting: number;
  isDryRun?: boolean;
  /** Present if it failed. */
  error?: string;
}

export function handlerOf({ error }: Pick<Summary, "error">): Handler {
  return error === undefined ? "on_success" : "on_failure";
}

/** The record that `on_success` or `on_failure` gets. */
export function summaryRecord(summary: Summary): Value {
  const { flow, id, trigger, startedAt, endedAt, read, written, failed, waiting, error, isDryRun = false } = summary;
  return fromPlain({
    flow,
    id,
    trigger,
    ...summary.file !== undefined && { file: summary.file },
    status: error === undefined ? "succeeded" : "failed",
    started_at: new Date(startedAt).toISOString(),
    ended_at: new Date(endedAt).toISOString(),
    ...{ read, written, failed, waiting },
    error: error?.slice(0, LONGEST_ERROR) ?? null,
    dry_run: isDryRun,
  });
}
