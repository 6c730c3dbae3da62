import type { Answer } from "../components/waiting/terms.ts";
import type { Stored } from "../core/envelope.ts";
import { toPlain, type Value } from "../core/value.ts";
import { Inbox, type Result } from "../durable/inbox.ts";
import type { Desk } from "./desk.ts";
import { recallOptions, type RunOptions } from "./run_options.ts";

/**
 * - `counted`: an approval that does not yet meet the quorum.
 * - `retried`: it entered its step again. If it failed again, it is a new dead letter.
 * - `queued`: the request is stored, and the flow's owner has yet to apply it.
 * - `missing`: it is not there, or no longer.
 */
export type Status = Answer["status"] | "retried" | "dropped" | "queued" | "missing";

/** What came of a request. Its size does not depend on the number of records. */
export interface Tally {
  counts: Partial<Record<Status, number>>;
  /** The first few records that were refused or missing. */
  problems: { id: string; status: "refused" | "missing"; why?: string }[];
}

const PROBLEMS_KEPT = 10;

export interface Order {
  request: { action: "deliver"; message: Value } | { action: "retry" | "drop" };
  /** Reads the records that may be meant, afresh for each call. */
  scan(): AsyncIterable<Stored[]>;
  isMeant?(stored: Stored): boolean;
  /** Those of these ids that `scan` does not give count as missing. */
  ids?: readonly string[];
}

/** Posts a request for each part of the records, has them all applied in one go, and sums up the results. */
export async function carryOut(desk: Desk, { request, scan, isMeant = () => true, ids }: Order): Promise<Tally> {
  const { store, flow, clock } = desk, inbox = new Inbox(store, flow), start = clock.now();
  const tally: Tally = { counts: {}, problems: [] }, unseen = new Set(ids);
  const optionsByRun = await recallOptions(store, flow);
  // One pass for each set of run options. Iterating a set also visits what is added meanwhile.
  const passes = new Set<RunOptions | undefined>([undefined]);
  for (const options of passes) {
    const tickets: number[] = [];
    let posted = 0;
    for await (const part of scan()) {
      // What fails or comes round again while this goes on is stored anew, and must not be taken a second time.
      const own = part.filter((stored) => {
        if (!isMeant(stored) || (!ids && stored.storedAt > start)) return false;
        const its = optionsByRun.get(stored.provenance.run);
        unseen.delete(stored.id);
        passes.add(its);
        return its === options;
      });
      tickets.push(...await inbox.post({ ...request, ids: own.map(({ id }) => id) }, start));
      posted += own.length;
    }
    if (posted === 0) continue;
    await desk.apply(tickets, options);
    for (const ticket of tickets) {
      const results = await inbox.collect([ticket]);
      if (!results) break;
      for (const result of results) count(tally, result, request.action);
      posted -= results.length;
    }
    if (posted > 0) tally.counts.queued = (tally.counts.queued ?? 0) + posted;
  }
  for (const id of unseen) count(tally, { id, status: "missing" }, request.action);
  return tally;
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
  if (action !== "deliver") return { status: action === "retry" ? "retried" : "dropped" };
  // A step that no longer knows the record gives no answer, and makes a dead letter of it.
  return answer === undefined ? { status: "missing" } : toPlain(answer) as Answer;
}
