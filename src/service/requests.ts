import type { RequestSummary } from "../api/mod.ts";
import type { Answer } from "../components/waiting/parked_data.ts";
import type { Stored } from "../contracts/envelope.ts";
import type { Awaitable } from "../contracts/step.ts";
import { toPlain, type Value } from "../data/value.ts";
import { QueuedRequests } from "../stored/queued_requests.ts";
import { type QueuedRequest, RequestLog, type Result } from "../stored/request_log.ts";
import { sleep, systemClock } from "../util/clock.ts";
import type { ServiceContext } from "./context.ts";
import { overridesByRun, type RunOverrides } from "./run_overrides.ts";

/** The status of a record for which the action was applied. */
const DONE = { retry: "retried", drop: "dropped", fail: "dead" } as const;
const PROBLEMS_KEPT = 10;
/** How long the owner may take over one request before the sender reports it as queued. */
const APPLY_TIMEOUT = 5000;
const MIN_POLL_INTERVAL = 10;

type Status = keyof RequestSummary["counts"];

/** A request, and the records that it is for. */
interface BulkRequest {
  request: { action: "deliver"; message: Value } | { action: keyof typeof DONE };
  /** Reads the candidate records. It may be called more than once. */
  scan(): AsyncIterable<Stored[]>;
  /** Filters the candidates. `queued` has the requests for the record that will be applied before this one. */
  matches?(stored: Stored, queued: QueuedRequest[]): boolean;
  /** Why the owner would refuse the request for this record. It is then refused at once, and never queued. */
  whyRefused?(stored: Stored, queued: QueuedRequest[]): Awaitable<string | undefined>;
  /** Those of these ids that `scan` does not give count as missing. */
  ids?: readonly string[];
}

/** Posts the request for each batch of records, waits for the flow's owner to apply it, and sums up the results. */
export async function submit(context: ServiceContext, bulk: BulkRequest): Promise<RequestSummary> {
  const { store, flow, clock } = context, { request: { action }, ids } = bulk, start = clock.now();
  const summary: RequestSummary = { counts: {}, problems: [] }, unseen = new Set(ids);
  const byRun = await overridesByRun(store, flow), log = new RequestLog(store, flow);
  // One pass for each set of overrides. Iterating a set also reaches what is added meanwhile.
  const passes = new Set<RunOverrides | undefined>([undefined]);
  for (const overrides of passes) {
    const offsets: number[] = [];
    let pending = 0;
    for await (const batch of bulk.scan()) {
      const records = batch.filter((stored) => {
        // A record that fails or is parked again meanwhile is stored anew, and must not be taken a second time.
        if (!ids && stored.storedAt > start) return false;
        const own = byRun.get(stored.provenance.run);
        passes.add(own);
        return own === overrides;
      });
      const { accepted, refused, offsets: posted } = await post(context, bulk, records, start);
      for (const id of [...accepted, ...refused.map(({ id }) => id)]) unseen.delete(id);
      for (const result of refused) count(summary, result, action);
      offsets.push(...posted);
      pending += accepted.length;
    }
    await waitUntilApplied(context, offsets, overrides);
    for (const offset of offsets) {
      const receipt = await log.collect([offset]);
      if (!receipt) break;
      for (const result of receipt.results) count(summary, result, action);
      if (receipt.failed > 0) summary.failed = (summary.failed ?? 0) + receipt.failed;
      pending -= receipt.results.length;
    }
    if (pending > 0) summary.counts.queued = (summary.counts.queued ?? 0) + pending;
  }
  for (const id of unseen) count(summary, { id, status: "missing" }, action);
  return summary;
}

/** Gives up if the flow has no working owner, or the owner is too slow. The requests then stay in the log for later. */
export async function waitUntilApplied(
  context: ServiceContext,
  offsets: readonly number[],
  overrides: RunOverrides | undefined,
): Promise<void> {
  const log = new RequestLog(context.store, context.flow);
  for (const offset of offsets) {
    if (!await pollUntil(() => log.isApplied(offset), () => context.ensureOwner(overrides), APPLY_TIMEOUT)) return;
  }
}

/** Gives `false` after `timeout` milliseconds, or as soon as `canProgress` does. */
export async function pollUntil(
  isDone: () => Promise<boolean>,
  canProgress: () => Awaitable<boolean>,
  timeout: number,
): Promise<boolean> {
  for (const start = performance.now(); !await isDone();) {
    const waited = performance.now() - start;
    if (!await canProgress() || waited > timeout) return false;
    await sleep(systemClock, Math.max(MIN_POLL_INTERVAL, waited / 20));
  }
  return true;
}

/** Posts the request for those of the records that match and are not refused. */
async function post({ store, flow, mask }: ServiceContext, bulk: BulkRequest, records: Stored[], now: number) {
  let accepted: string[] = [], refused: Result[] = [];
  const offsets = records.length === 0 ? [] : await QueuedRequests.of(store, flow).post(now, async (queuedFor) => {
    [accepted, refused] = [[], []];
    for (const stored of records) {
      const { id } = stored, queued = queuedFor(id);
      if (bulk.matches?.(stored, queued) === false) continue;
      const why = await bulk.whyRefused?.(stored, queued);
      if (why === undefined) accepted.push(id);
      else refused.push({ id, status: "refused", answer: mask(why) });
    }
    return { request: { ...bulk.request, ids: accepted } };
  });
  return { accepted, refused, offsets };
}

function count({ counts, problems }: RequestSummary, result: Result, action: BulkRequest["request"]["action"]): void {
  const { status, why } = statusOf(result, action);
  counts[status] = (counts[status] ?? 0) + 1;
  if ((status === "refused" || status === "missing") && problems.length < PROBLEMS_KEPT) {
    problems.push({ id: result.id, status, why });
  }
}

function statusOf(
  { status, answer }: Result,
  action: BulkRequest["request"]["action"],
): { status: Status; why?: string } {
  if (status !== "done") return { status, why: answer as string | undefined };
  if (action !== "deliver") return { status: DONE[action] };
  // A step that no longer knows the record gives no answer, and makes a dead letter of it.
  return answer === undefined ? { status: "missing" } : toPlain(answer) as Answer;
}
