import type { ApproveOptions } from "../../components/waiting/approve.ts";
import { type AuditEntry, readTrail } from "../../components/waiting/audit.ts";
import { findName, isBlankName } from "../../components/waiting/names.ts";
import { rule, ruleOnTimeout, type Ruling } from "../../components/waiting/ruling.ts";
import { type Approval, type Decision, decisionOf, termsOf, toStored } from "../../components/waiting/terms.ts";
import { Revisions } from "../../components/waiting/versions.ts";
import type { Stored } from "../../contracts/envelope.ts";
import { SoharaError, UsageError } from "../../util/errors.ts";
import type { Page, Paging } from "../../util/page.ts";
import { maskValue } from "../../data/secrets.ts";
import type { Fields, Value } from "../../data/value.ts";
import type { QueuedRequest } from "../request_log.ts";
import { DEFAULT_LIMIT, type Desk, dueOf, type Item, itemOf, noPage, pageOf, scan, type Selection } from "./desk.ts";
import { carryOut, type Tally } from "./requests.ts";

export type { AuditEntry };
export { type Grant, LinkSigner } from "../../components/waiting/links.ts";

/** A decision that is stored, with the status that it will have once its flow runs on. */
export type QueuedDecision = Pick<AuditEntry, "by" | "at" | "status" | "reason" | "edits">;

export interface ApprovalItem extends Item, Omit<Approval, "type"> {
  /** When it times out. */
  due: string | null;
  /** Oldest first. The other fields don't show their effect yet. */
  queued: QueuedDecision[];
}

/** With a `decider`, only those that still need this person. */
export function listApprovals(
  desk: Desk,
  { decider, ...query }: Selection & Paging & { decider?: string } = {},
): Promise<Page<ApprovalItem>> {
  const revisions = new Revisions(desk.store, desk.flow);
  return pageOf(desk, ["parked"], query, async (stored, requests) => {
    const found = termsOf(stored, "approve");
    if (!found) return undefined;
    const approval = await revisions.complete(stored.id, found), { type: _, ...terms } = approval;
    const rulings = foresee(approval, stored.record, requests), last = rulings.at(-1);
    if (decider !== undefined && (isFinal(last) || !needs(last?.approval ?? approval, decider))) return undefined;
    const queued = rulings.map(({ by, at, status, reason, edits }) =>
      masked({ by, at: new Date(at).toISOString(), status, reason, edits }, desk)
    );
    return { ...itemOf(stored, desk), ...terms, title: desk.mask(terms.title), due: dueOf(stored), queued };
  });
}

function needs({ owners, excluded, approvers }: Approval, name: string): boolean {
  return (owners.length === 0 || !!findName(owners, name)) && !findName([...excluded, ...approvers], name);
}

/** The caller vouches for `by`. */
export async function decide(desk: Desk, selection: Selection, given: Omit<Decision, "at">): Promise<Tally> {
  const decision = { ...given, by: given.by?.trim(), at: desk.clock.now() };
  if (decision.by !== undefined && isBlankName(decision.by)) {
    throw new UsageError("a decision needs the name of whoever makes it");
  }
  const revisions = new Revisions(desk.store, desk.flow), { steps } = await desk.plan();
  const tally = await carryOut(desk, {
    request: { action: "deliver", message: toStored(decision) },
    scan: () => scan(desk, ["parked"], selection),
    isMeant: (stored) => termsOf(stored, "approve") !== undefined,
    async objection(stored, queued) {
      const approval = await revisions.complete(stored.id, termsOf(stored, "approve")!);
      const options = steps.find(({ id }) => id === stored.step)?.options as Partial<ApproveOptions> | undefined;
      return objectionTo(decision, stored, approval, queued, options?.on_timeout);
    },
    ids: selection.ids,
  });
  for (const problem of tally.problems) problem.why ??= await whyNotWaiting(desk, problem.id);
  return tally;
}

/** Judges a decision as the step will, after all that is queued ahead of it. */
function objectionTo(
  decision: Decision,
  { record, wakeAt = Infinity }: Stored,
  approval: Approval,
  queued: QueuedRequest[],
  onTimeout: ApproveOptions["on_timeout"] = "remind",
): string | undefined {
  let last = foresee(approval, record, queued).at(-1);
  if (!isFinal(last) && wakeAt <= decision.at && onTimeout !== "remind") {
    last = ruleOnTimeout(approval, record, onTimeout, wakeAt);
  }
  if (last && isFinal(last)) {
    return `${
      decidedAlready({ ...last, at: new Date(last.at).toISOString() })
    }, which takes effect when the flow runs on`;
  }
  const ruling = tryRule(last ?? { approval, record }, decision);
  return ruling instanceof SoharaError ? ruling.message : undefined;
}

/** What the step will make of the queued decisions, without those that it will refuse. */
function foresee(approval: Approval, record: Value, queued: QueuedRequest[]): Ruling[] {
  const rulings: Ruling[] = [];
  for (const { request } of queued) {
    const last = rulings.at(-1);
    if (request.action !== "deliver" || isFinal(last)) continue;
    const ruling = tryRule(last ?? { approval, record }, decisionOf(request.message));
    if (!(ruling instanceof SoharaError)) rulings.push(ruling);
  }
  return rulings;
}

function tryRule({ approval, record }: Pick<Ruling, "approval" | "record">, decision: Decision): Ruling | SoharaError {
  try {
    return rule(approval, record, decision);
  } catch (error) {
    if (error instanceof SoharaError) return error;
    throw error;
  }
}

function isFinal(decision: Pick<AuditEntry, "status"> | undefined): boolean {
  return decision !== undefined && decision.status !== "counted";
}

/** The audit trail, oldest first. */
export async function listDecisions(
  desk: Desk,
  { ids, step, decider, after = "0", limit = DEFAULT_LIMIT }: Selection & Paging & { decider?: string } = {},
): Promise<Page<AuditEntry>> {
  if (!/^\d{1,15}$/.test(after)) throw noPage(after);
  const items: AuditEntry[] = [];
  for await (const [offset, entry] of readTrail(desk.store, desk.flow, Number(after))) {
    const isByDecider = decider === undefined || (entry.by !== null && findName([entry.by], decider));
    if (!isByDecider || (ids && !ids.includes(entry.id)) || (step !== undefined && entry.step !== step)) continue;
    if (items.length === limit) return { items, next: String(offset) };
    items.push({ ...masked(entry, desk), title: desk.mask(entry.title) });
  }
  return { items };
}

function masked<T extends Pick<AuditEntry, "reason" | "edits">>(decision: T, { mask }: Desk): T {
  const { reason, edits } = decision;
  return { ...decision, reason: reason && mask(reason), edits: maskValue(edits, mask) as Fields };
}

/** The decision that ended an approval, if one has. */
export async function lastDecision(desk: Desk, id: string): Promise<AuditEntry | undefined> {
  return (await listDecisions(desk, { ids: [id], limit: Infinity })).items.find(isFinal);
}

async function whyNotWaiting(desk: Desk, id: string): Promise<string> {
  const last = await lastDecision(desk, id);
  return last ? decidedAlready(last) : "no such approval waits";
}

function decidedAlready({ status, by, at }: Pick<AuditEntry, "status" | "by" | "at">): string {
  return `it was already ${status} by ${by ?? "its timeout"} at ${at.replace(/\.\d+Z$/, "Z")}`;
}
