import { SoharaError } from "../../core/errors.ts";
import { show } from "../../core/json_write.ts";
import type { Fields, Value } from "../../core/value.ts";
import type { AuditEntry } from "./audit.ts";
import { applyEdits } from "./edits.ts";
import { type Approval, type Decision, findName } from "./terms.ts";

/** What a decision or a timeout makes of an approval. */
export interface Ruling extends Pick<AuditEntry, "status" | "by" | "reason" | "edits"> {
  at: number;
  record: Value;
  approvers: string[];
}

/** It throws a `SoharaError` that says why the decision does not count. */
export function rule(approval: Approval, asked: Value, decision: Decision): Ruling {
  const { owners, excluded, quorum, editable } = approval, { verdict, at, reason = null } = decision;
  if (findName(excluded, decision.by)) throw new SoharaError(`${show(decision.by)} is excluded from deciding it`);
  const by = owners.length > 0 ? findName(owners, decision.by) : decision.by;
  if (!by) throw new SoharaError(`${show(decision.by)} is not one of its owners (${owners.join(", ")})`);

  const { record, changes: edits } = applyEdits(asked, decision.edits ?? new Map(), editable);
  // Those who approved before an edit have not seen the record as it now is.
  const earlier = edits.size > 0 ? [] : approval.approvers;
  if (verdict === "reject") return { status: "rejected", by, at, reason, edits, record, approvers: earlier };
  if (findName(earlier, by)) throw new SoharaError(`${show(by)} has approved it already; it needs someone else`);
  const approvers = [...earlier, by];
  return { status: approvers.length >= quorum ? "approved" : "counted", by, at, reason, edits, record, approvers };
}

export function ruleOnTimeout(
  { approvers }: Approval,
  record: Value,
  verdict: Decision["verdict"],
  at: number,
): Ruling {
  const status = verdict === "approve" ? "approved" : "rejected", edits: Fields = new Map();
  return { status, by: null, at, reason: "timed out", edits, record, approvers };
}
