import type { Context } from "hono";
import { sleep, systemClock } from "../../util/clock.ts";
import { UsageError } from "../../util/errors.ts";
import { toText } from "../../data/json_write.ts";
import type { Fields } from "../../data/value.ts";
import { decide } from "../../stored/service/approvals.ts";
import type { Desk } from "../../stored/service/desk.ts";
import type { Tally } from "../../stored/service/requests.ts";
import type { Decision } from "../../components/waiting/terms.ts";
import { RequestLog } from "../../stored/request_log.ts";
import type { ServedFlow } from "../served_flow.ts";
import type { Applied } from "./api.ts";
import { textIn } from "./values.ts";

/** How long a flow may take over one request before the sender is told that it is queued. */
const PATIENCE = 5000, POLL_INTERVAL = 10;

/** Unlike a command, it never runs the records on itself: that would get round a pause. */
export function deskOf(flow: ServedFlow): Desk {
  const { store, clock, telemetry } = flow.services, requests = new RequestLog(store, flow.name);
  async function waitUntil(test: () => Promise<boolean>, patience: number): Promise<boolean> {
    for (const start = performance.now(); !await test();) {
      const waited = performance.now() - start;
      if (!flow.isAtWork || waited > patience) return false;
      await sleep(systemClock, Math.max(POLL_INTERVAL, waited / 20));
    }
    return true;
  }
  return {
    store,
    clock,
    flow: flow.name,
    plan: () => flow.plan,
    mask: telemetry.secrets.mask,
    waitUntil,
    async apply(offsets) {
      for (const offset of offsets) if (!await waitUntil(() => requests.isApplied(offset), PATIENCE)) return;
    },
  };
}

export function decisionIn(body: Fields, verdict: string, by?: string): Omit<Decision, "at"> {
  const edits = body.get("edits") ?? undefined;
  if (edits !== undefined && !(edits instanceof Map)) throw new UsageError('"edits" must be an object of new values');
  const given = body.get("version") ?? undefined, version = given === undefined ? undefined : Number(toText(given));
  if (version !== undefined && !(Number.isInteger(version) && version >= 1)) {
    throw new UsageError('"version" must be a whole number from 1 up, as the approval gives it');
  }
  return { verdict: verdict === "approve" ? "approve" : "reject", by, version, reason: textIn(body, "reason"), edits };
}

export async function decideOne(c: Context, desk: Desk, id: string, decision: Omit<Decision, "at">): Promise<Response> {
  return appliedResponse(c, desk, id, await decide(desk, { ids: [id] }, decision));
}

/** For a request that named one record. */
export function appliedResponse(
  c: Context,
  { mask }: Desk,
  id: string,
  { counts, problems: [problem], failed, backlog }: Tally,
): Response {
  if (problem) return c.json({ error: mask(problem.why ?? "it is no longer there") }, 409);
  const status = Object.keys(counts)[0] as Applied["status"];
  return c.json({ id, status, failed, backlog } satisfies Applied, status === "queued" ? 202 : 200);
}
