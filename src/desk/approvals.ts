import { type AuditEntry, auditLog, decodeEntry } from "../components/waiting/audit.ts";
import { type Approval, type Decision, findName, termsOf, toStored } from "../components/waiting/terms.ts";
import { UsageError } from "../core/errors.ts";
import type { Page, Paging } from "../core/page.ts";
import { maskValue } from "../core/secrets.ts";
import type { Fields } from "../core/value.ts";
import { DEFAULT_LIMIT, type Desk, dueOf, type Item, itemOf, noPage, pageOf, scan, type Selection } from "./desk.ts";
import { carryOut, type Tally } from "./requests.ts";

export type { AuditEntry };
export { type Grant, LinkSigner } from "../components/waiting/links.ts";

export interface ApprovalItem extends Item, Omit<Approval, "type"> {
  /** When it times out. */
  due: string | null;
}

/** With a `decider`, only those that still need this person. */
export function listApprovals(
  desk: Desk,
  { decider, ...query }: Selection & Paging & { decider?: string } = {},
): Promise<Page<ApprovalItem>> {
  return pageOf(desk, "parked", query, (stored) => {
    const approval = termsOf(stored, "approve");
    if (!approval || (decider !== undefined && !needs(approval, decider))) return undefined;
    const { type: _, ...terms } = approval;
    return { ...itemOf(stored, desk), ...terms, title: desk.mask(terms.title), due: dueOf(stored) };
  });
}

function needs({ owners, excluded, approvers }: Approval, name: string): boolean {
  return (owners.length === 0 || !!findName(owners, name)) && !findName([...excluded, ...approvers], name);
}

/** The caller vouches for `by`. */
export async function decide(desk: Desk, selection: Selection, decision: Omit<Decision, "at">): Promise<Tally> {
  const by = decision.by.trim();
  if (!by) throw new UsageError("a decision needs the name of whoever makes it");
  const tally = await carryOut(desk, {
    request: { action: "deliver", message: toStored({ ...decision, by, at: desk.clock.now() }) },
    scan: () => scan(desk, "parked", selection),
    isMeant: (stored) => termsOf(stored, "approve") !== undefined,
    ids: selection.ids,
  });
  for (const problem of tally.problems) problem.why ??= await whyNotWaiting(desk, problem.id);
  return tally;
}

/** The audit trail, oldest first. */
export async function listDecisions(
  { store, flow, mask }: Desk,
  { ids, step, decider, after = "0", limit = DEFAULT_LIMIT }: Selection & Paging & { decider?: string } = {},
): Promise<Page<AuditEntry>> {
  if (!/^\d{1,15}$/.test(after)) throw noPage(after);
  const items: AuditEntry[] = [];
  for (let offset = Number(after);;) {
    const { entries } = await store.read(auditLog(flow), offset);
    if (entries.length === 0) return { items };
    for (const bytes of entries) {
      const entry = decodeEntry(bytes);
      const isByDecider = decider === undefined || (entry.by !== null && findName([entry.by], decider));
      if (isByDecider && (!ids || ids.includes(entry.id)) && (step === undefined || entry.step === step)) {
        if (items.length === limit) return { items, next: String(offset) };
        const { title, reason, edits } = entry;
        items.push({
          ...entry,
          title: mask(title),
          reason: reason && mask(reason),
          edits: maskValue(edits, mask) as Fields,
        });
      }
      offset++;
    }
  }
}

/** The decision that ended an approval, if one has. */
export async function lastDecision(desk: Desk, id: string): Promise<AuditEntry | undefined> {
  return (await listDecisions(desk, { ids: [id], limit: Infinity })).items.find(({ status }) => status !== "counted");
}

async function whyNotWaiting(desk: Desk, id: string): Promise<string> {
  const last = await lastDecision(desk, id);
  if (!last) return "no such approval waits";
  return `it was already ${last.status} by ${last.by ?? "its timeout"} at ${last.at.replace(/\.\d+Z$/, "Z")}`;
}
