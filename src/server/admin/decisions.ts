import type { Context } from "hono";
import type { Applied, RequestSummary } from "../../api/mod.ts";
import { toText } from "../../data/json_write.ts";
import type { Fields } from "../../data/value.ts";
import type { NewDecision, StoredRecordService } from "../../service/mod.ts";
import { UsageError } from "../../util/errors.ts";
import { textIn } from "./http.ts";

export function decisionIn(body: Fields, verdict: string, by?: string): NewDecision {
  const edits = body.get("edits") ?? undefined;
  if (edits !== undefined && !(edits instanceof Map)) throw new UsageError('"edits" must be an object of new values');
  const given = body.get("version") ?? undefined, version = given === undefined ? undefined : Number(toText(given));
  if (version !== undefined && !(Number.isInteger(version) && version >= 1)) {
    throw new UsageError('"version" must be a whole number from 1 up, as the approval gives it');
  }
  return { verdict: verdict === "approve" ? "approve" : "reject", by, version, reason: textIn(body, "reason"), edits };
}

/** The reply to a request that named one record. */
export function appliedResponse(
  c: Context,
  { context: { mask } }: StoredRecordService,
  id: string,
  { counts, problems: [problem], failed, backlog }: RequestSummary,
): Response {
  if (problem) return c.json({ error: mask(problem.why ?? "it is no longer there") }, 409);
  const status = Object.keys(counts)[0] as Applied["status"];
  return c.json({ id, status, failed, backlog } satisfies Applied, status === "queued" ? 202 : 200);
}
