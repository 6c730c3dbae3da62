import type { EventResult, Reason } from "../../contracts/trigger.ts";

const MOST_REASONS = 1000;

type Failed = Extract<EventResult, { is: "failed" }>;

/** What has become of an awaited event so far. It is plain data, as the store may have to keep it. */
export interface EventProgress {
  replies: unknown[];
  /** How many of its records wait in the store, or `Infinity` if that is not known. */
  parked: number;
  /** A failure on the way to the reply, which takes its place. */
  failure?: Failed;
  /** One anywhere else, of which the caller hears only if no reply comes. */
  otherFailure?: Failed;
  /** Why its records are invalid, and how many reasons there are beyond those. */
  reasons?: Reason[];
  unlisted?: number;
}

export function noteFailure(progress: EventProgress, failure: Failed, isOnTheWay: boolean, reasons: Reason[]): void {
  const which = isOnTheWay ? "failure" : "otherFailure";
  // A 422 would have the caller think that mending its records is enough.
  if (!progress[which] || (progress[which].kind === "invalid" && failure.kind === "error")) progress[which] = failure;
  for (const reason of reasons) {
    if ((progress.reasons ??= []).length < MOST_REASONS) progress.reasons.push(reason);
    else progress.unlisted = (progress.unlisted ?? 0) + 1;
  }
}

/** There is none while records wait in the store that may yet reply. */
export function endingOf(progress: EventProgress): EventResult | undefined {
  const { replies, parked, failure, otherFailure, reasons, unlisted } = progress;
  if (!failure && replies.length > 0) return { is: "replied", replies };
  if (!failure && parked > 0) return undefined;
  const failed = failure ?? otherFailure;
  if (failed?.kind !== "invalid") return failed ?? { is: "filtered" };
  return { ...failed, reasons: reasons?.toSorted((a, b) => (a.record ?? 0) - (b.record ?? 0)), unlisted };
}
