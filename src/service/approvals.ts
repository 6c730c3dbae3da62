import type * as Api from "../api/mod.ts";
import type { ApproveOptions } from "../components/waiting/approve.ts";
import { type AuditEntry, readTrail } from "../components/waiting/audit.ts";
import { findName, isBlankName } from "../components/waiting/names.ts";
import { applyDecision, applyTimeout, type DecisionResult } from "../components/waiting/decisions.ts";
import { type Approval, type Decision, decisionOf, parkedDataOf, toStored } from "../components/waiting/parked_data.ts";
import { Revisions } from "../components/waiting/versions.ts";
import type { Stored } from "../contracts/envelope.ts";
import { SoharaError, UsageError } from "../util/errors.ts";
import { DEFAULT_LIMIT, invalidCursor, type Page } from "../util/page.ts";
import type { Provenance } from "../data/lineage.ts";
import { maskCredentials, maskValue } from "../data/masking.ts";
import type { Mask } from "../data/secrets.ts";
import type { Fields } from "../data/value.ts";
import type { QueuedRequest } from "../stored/request_log.ts";
import type { ServiceContext } from "./context.ts";
import { commonFields, dueOf, type Item, listPage, type Query, scan, type Selection } from "./listing.ts";
import { submit } from "./requests.ts";

export type { AuditEntry };
export type NewDecision = Omit<Decision, "at">;
export type ApprovalQuery = Query & { decider?: string };

export interface ApprovalItem extends Omit<Item<Api.Approval>, "queued"> {
  queued: Pick<AuditEntry, "by" | "at" | "status" | "reason" | "edits">[];
}

export function listApprovals(
  context: ServiceContext,
  { decider, ...query }: ApprovalQuery,
): Promise<Page<ApprovalItem>> {
  const revisions = new Revisions(context.store, context.flow);
  return listPage(context, query, {
    categories: ["parked"],
    isAt: (type = "approve") => type === "approve",
    async itemOf(stored, requests) {
      const found = parkedDataOf(stored, "approve");
      if (!found) return undefined;
      const approval = await revisions.complete(stored.id, found), { type: _, ...data } = approval;
      const rulings = predictRulings(approval, stored, requests, context.mask), last = rulings.at(-1);
      if (decider !== undefined && (isFinal(last) || !needs(last?.approval ?? approval, decider))) return undefined;
      const queued = rulings.map(({ by, at, status, reason, edits }) =>
        masked({ by, at: new Date(at).toISOString(), status, reason, edits }, context)
      );
      return {
        ...commonFields(stored, context),
        ...data,
        title: context.mask(maskCredentials(data.title, stored.record, stored.provenance)),
        due: dueOf(stored),
        queued,
      };
    },
  });
}

function needs({ owners, excluded, approvers }: Approval, name: string): boolean {
  return (owners.length === 0 || !!findName(owners, name)) && !findName([...excluded, ...approvers], name);
}

export async function decide(
  context: ServiceContext,
  selection: Selection,
  given: NewDecision,
): Promise<Api.RequestSummary> {
  const decision = { ...given, by: given.by?.trim(), at: context.clock.now() };
  if (decision.by !== undefined && isBlankName(decision.by)) {
    throw new UsageError("a decision needs the name of whoever makes it");
  }
  const revisions = new Revisions(context.store, context.flow), { steps } = await context.plan();
  const summary = await submit(context, {
    request: { action: "deliver", message: toStored(decision) },
    scan: () => scan(context, ["parked"], selection),
    matches: (stored) => parkedDataOf(stored, "approve") !== undefined,
    async whyRefused(stored, queued) {
      const approval = await revisions.complete(stored.id, parkedDataOf(stored, "approve")!);
      const options = steps.find(({ id }) => id === stored.step)?.options as Partial<ApproveOptions> | undefined;
      return whyInvalid(decision, stored, approval, queued, context.mask, options?.on_timeout);
    },
    ids: selection.ids,
  });
  for (const problem of summary.problems) problem.why ??= await whyNotWaiting(context, problem.id);
  return summary;
}

/** Validates a decision as the step will, after the requests that are queued ahead of it. */
function whyInvalid(
  decision: Decision,
  stored: Stored,
  approval: Approval,
  queued: QueuedRequest[],
  mask: Mask,
  onTimeout: ApproveOptions["on_timeout"] = "remind",
): string | undefined {
  const { record, provenance, wakeAt = Infinity } = stored;
  let last = predictRulings(approval, stored, queued, mask).at(-1);
  if (!isFinal(last) && wakeAt <= decision.at && onTimeout !== "remind") {
    last = applyTimeout(approval, record, onTimeout, wakeAt);
  }
  if (last && isFinal(last)) {
    return `${
      decidedAlready({ ...last, at: new Date(last.at).toISOString() })
    }, which takes effect when the flow resumes`;
  }
  const result = tryRule(last ?? { approval, record }, provenance, decision, mask);
  return result instanceof SoharaError ? result.message : undefined;
}

/** The rulings that the step will make on the queued decisions. Those that it will refuse are left out. */
function predictRulings(
  approval: Approval,
  { record, provenance }: Stored,
  queued: QueuedRequest[],
  mask: Mask,
): DecisionResult[] {
  const rulings: DecisionResult[] = [];
  for (const { request } of queued) {
    const last = rulings.at(-1);
    if (request.action !== "deliver" || isFinal(last)) continue;
    const result = tryRule(last ?? { approval, record }, provenance, decisionOf(request.message), mask);
    if (!(result instanceof SoharaError)) rulings.push(result);
  }
  return rulings;
}

function tryRule(
  { approval, record }: Pick<DecisionResult, "approval" | "record">,
  provenance: Provenance,
  decision: Decision,
  mask: Mask,
): DecisionResult | SoharaError {
  try {
    return applyDecision(approval, { record, provenance }, decision, mask);
  } catch (error) {
    if (error instanceof SoharaError) return error;
    throw error;
  }
}

function isFinal(decision: Pick<AuditEntry, "status"> | undefined): boolean {
  return decision !== undefined && decision.status !== "counted";
}

export async function listDecisions(
  context: ServiceContext,
  { ids, step, decider, after = "0", limit = DEFAULT_LIMIT }: ApprovalQuery,
): Promise<Page<AuditEntry>> {
  if (!/^\d{1,15}$/.test(after)) throw invalidCursor(after);
  const items: AuditEntry[] = [];
  for await (const [offset, entry] of readTrail(context.store, context.flow, Number(after))) {
    const isByDecider = decider === undefined || (entry.by !== null && findName([entry.by], decider));
    if (!isByDecider || (ids && !ids.includes(entry.id)) || (step !== undefined && entry.step !== step)) continue;
    if (items.length === limit) return { items, next: String(offset) };
    items.push({ ...masked(entry, context), title: context.mask(entry.title) });
  }
  return { items };
}

function masked<T extends Pick<AuditEntry, "reason" | "edits">>(decision: T, { mask }: ServiceContext): T {
  const { reason, edits } = decision;
  return { ...decision, reason: reason && mask(reason), edits: maskValue(edits, mask) as Fields };
}

export async function finalDecision(context: ServiceContext, id: string): Promise<AuditEntry | undefined> {
  return (await listDecisions(context, { ids: [id], limit: Infinity })).items.find(isFinal);
}

async function whyNotWaiting(context: ServiceContext, id: string): Promise<string> {
  const last = await finalDecision(context, id);
  return last ? decidedAlready(last) : "no such approval waits";
}

function decidedAlready({ status, by, at }: Pick<AuditEntry, "status" | "by" | "at">): string {
  return `it was already ${status} by ${by ?? "its timeout"} at ${at.replace(/\.\d+Z$/, "Z")}`;
}
