import type { Answer } from "../../components/waiting/terms.ts";
import type { Stored } from "../../contracts/envelope.ts";
import { toPlain, type Value } from "../../data/value.ts";
import type { QueuedRequest, Result } from "../request_log.ts";
import { QueuedRequests } from "../queued_requests.ts";
import type { Desk } from "./desk.ts";
import { recallOptions, type RunOptions } from "./run_options.ts";

const DONE = { retry: "retried", drop: "dropped", fail: "dead" } as const;

/**
 * - `counted`: an approval that does not yet meet the quorum.
 * - `retried`: it entered its step again. If it failed again, it is a new dead letter.
 * - `dead`: it was taken out of a backlog, and is a dead letter.
 * - `queued`: the request is stored, and the flow's owner has yet to apply it.
 * - `kept`: a signal that no record waits for yet.
 * - `missing`: it is not there, or no longer.
 */
export type Status = Answer["status"] | typeof DONE[keyof typeof DONE] | "queued" | "kept" | "missing";

/** What came of a request. Its size does not depend on the number of records. */
export interface Tally {
  counts: Partial<Record<Status, number>>;
  /** The first few records that were refused or missing. */
  problems: { id: string; status: "refused" | "missing"; why?: string }[];
  /** How many of the records that ran on have failed, and are dead letters or wait for another try. */
  failed?: number;
  /** How many of the records that ran on are still in a step's backlog, so that it is open whether they get through. */
  backlog?: number;
  /** When a signal that was kept expires, in ISO 8601. */
  kept_until?: string;
}

const PROBLEMS_KEPT = 10;

export interface Order {
  request: { action: "deliver"; message: Value } | { action: keyof typeof DONE };
  /** Reads the records that may be meant, afresh for each call. */
  scan(): AsyncIterable<Stored[]>;
  /** `queued` has the requests for the record that will be applied before this one. */
  isMeant?(stored: Stored, queued: QueuedRequest[]): boolean;
  /** Why the request would not count when its turn comes. It is then refused at once, and is never queued. */
  objection?(stored: Stored, queued: QueuedRequest[]): string | undefined | Promise<string | undefined>;
  /** Those of these ids that `scan` does not give count as missing. */
  ids?: readonly string[];
}

/** Posts a request for each part of the records, has them all applied in one go, and sums up the results. */
export async function carryOut(desk: Desk, order: Order): Promise<Tally> {
  const { store, flow, clock } = desk, { request: { action }, ids } = order, start = clock.now();
  const tally: Tally = { counts: {}, problems: [] }, unseen = new Set(ids);
  const optionsByRun = await recallOptions(store, flow), { requests } = QueuedRequests.of(store, flow);
  // One pass for each set of run options. Iterating a set also visits what is added meanwhile.
  const passes = new Set<RunOptions | undefined>([undefined]);
  for (const options of passes) {
    const offsets: number[] = [];
    let posted = 0;
    for await (const part of order.scan()) {
      // What fails or comes round again while this goes on is stored anew, and must not be taken a second time.
      const own = part.filter((stored) => {
        if (!ids && stored.storedAt > start) return false;
        const its = optionsByRun.get(stored.provenance.run);
        passes.add(its);
        return its === options;
      });
      const { accepted, refused, offsets: more } = await post(desk, order, own, start);
      for (const id of [...accepted, ...refused.map(({ id }) => id)]) unseen.delete(id);
      for (const result of refused) count(tally, result, action);
      offsets.push(...more);
      posted += accepted.length;
    }
    if (posted === 0) continue;
    await desk.apply(offsets, options);
    for (const offset of offsets) {
      const receipt = await requests.collect([offset]);
      if (!receipt) break;
      for (const result of receipt.results) count(tally, result, action);
      if (receipt.failed > 0) tally.failed = (tally.failed ?? 0) + receipt.failed;
      posted -= receipt.results.length;
    }
    if (posted > 0) tally.counts.queued = (tally.counts.queued ?? 0) + posted;
  }
  for (const id of unseen) count(tally, { id, status: "missing" }, action);
  return tally;
}

/** Posts the request for those of the records that it is meant for and can count for. */
async function post({ store, flow, mask }: Desk, order: Order, records: Stored[], now: number) {
  let accepted: string[] = [], refused: Result[] = [];
  const offsets = records.length === 0 ? [] : await QueuedRequests.of(store, flow).post(now, async (queuedFor) => {
    [accepted, refused] = [[], []];
    for (const stored of records) {
      const { id } = stored, queued = queuedFor(id);
      if (order.isMeant?.(stored, queued) === false) continue;
      const why = await order.objection?.(stored, queued);
      if (why === undefined) accepted.push(id);
      else refused.push({ id, status: "refused", answer: mask(why) });
    }
    return { request: { ...order.request, ids: accepted } };
  });
  return { accepted, refused, offsets };
}

function count({ counts, problems }: Tally, result: Result, action: Order["request"]["action"]): void {
  const { status, why } = meaningOf(result, action);
  counts[status] = (counts[status] ?? 0) + 1;
  if ((status === "refused" || status === "missing") && problems.length < PROBLEMS_KEPT) {
    problems.push({ id: result.id, status, why });
  }
}

function meaningOf({ status, answer }: Result, action: Order["request"]["action"]): { status: Status; why?: string } {
  if (status !== "done") return { status, why: answer as string | undefined };
  if (action !== "deliver") return { status: DONE[action] };
  // A step that no longer knows the record gives no answer, and makes a dead letter of it.
  return answer === undefined ? { status: "missing" } : toPlain(answer) as Answer;
}
