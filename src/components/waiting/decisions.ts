import type { Envelope } from "../../contracts/envelope.ts";
import { SoharaError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import type { Mask } from "../../data/secrets.ts";
import type { Fields, Value } from "../../data/value.ts";
import type { AuditEntry } from "./audit.ts";
import { applyEdits } from "./edits.ts";
import { findName } from "./names.ts";
import type { Approval, Decision } from "./parked_data.ts";
import { revised } from "./versions.ts";

/** The effect of a decision or a timeout on an approval. */
export interface DecisionResult extends Pick<AuditEntry, "status" | "by" | "reason" | "edits"> {
  at: number;
  record: Value;
  /** The approval after the decision, except that its title is not yet updated. */
  approval: Approval;
}

/** The name that is recorded when a request to the admin API gives none. */
const ANONYMOUS = "admin";

/** Applies a decision to an approval. It throws a `SoharaError` that says why, if the decision is refused. */
export function applyDecision(
  asked: Approval,
  original: Pick<Envelope, "record" | "provenance">,
  decision: Decision,
  mask: Mask,
): DecisionResult {
  const { verdict, at, reason = null } = decision, by = deciderOf(asked, decision);
  checkVersion(asked, decision, by);
  const { record, changes: edits } = applyEdits(original, decision.edits ?? new Map(), asked.editable, mask);
  // Those who approved before an edit have not seen the record as it now is.
  const approval = { ...asked, ...revised(asked, by, edits), approvers: edits.size > 0 ? [] : asked.approvers };
  if (verdict === "reject") return { status: "rejected", by, at, reason, edits, record, approval };
  if (findName(approval.approvers, by)) {
    throw new SoharaError(`${show(by)} has approved it already; it needs someone else`);
  }
  approval.approvers = [...approval.approvers, by];
  const status = approval.approvers.length >= approval.quorum ? "approved" : "counted";
  return { status, by, at, reason, edits, record, approval };
}

export function applyTimeout(
  approval: Approval,
  record: Value,
  verdict: Decision["verdict"],
  at: number,
): DecisionResult {
  const status = verdict === "approve" ? "approved" : "rejected", edits: Fields = new Map();
  return { status, by: null, at, reason: "timed out", edits, record, approval };
}

function deciderOf({ owners, excluded, quorum }: Approval, { verdict, by: given }: Decision): string {
  // An anonymous decision could come from an excluded person, or from one who has already approved.
  if (given === undefined && (excluded.length > 0 || (quorum > 1 && verdict === "approve"))) {
    throw new SoharaError(`it matters who decides this, so the decision needs a name in "by"`);
  }
  const name = given ?? ANONYMOUS;
  if (findName(excluded, name)) throw new SoharaError(`${show(name)} is excluded from deciding it`);
  const by = owners.length > 0 ? findName(owners, name) : name;
  if (!by) throw new SoharaError(`${show(name)} is not one of its owners (${owners.join(", ")})`);
  return by;
}

/**
 * A decision that names a version applies only to that version. An approval that names none may be based on the
 * original record, so it is accepted only if the same person made all the edits that would remain.
 */
function checkVersion({ version, edited }: Approval, decision: Decision, by: string): void {
  const unseen = edited.filter((edit) => !findName([edit.by], by) && !decision.edits?.has(edit.field));
  const seen = decision.version;
  if (seen === undefined ? decision.verdict === "reject" || unseen.length === 0 : seen === version) return;
  if (seen !== undefined && seen > version) throw new SoharaError(`it has no version ${seen}; it is at ${version}`);
  const changes = edited.map((edit) => `${edit.by} changed ${show(edit.field)}`).join(", ");
  const named = seen === undefined ? "names no version" : `is for version ${seen}`;
  throw new SoharaError(
    `it was edited (${changes}) and is at version ${version}, but the decision ${named}. ` +
      "Look at it again, and name the version that you saw",
  );
}
