import { SoharaError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import type { Fields, Value } from "../../data/value.ts";
import type { AuditEntry } from "./audit.ts";
import { applyEdits } from "./edits.ts";
import { findName } from "./names.ts";
import type { Approval, Decision } from "./terms.ts";
import { revised } from "./versions.ts";

/** What a decision or a timeout makes of an approval. */
export interface Ruling extends Pick<AuditEntry, "status" | "by" | "reason" | "edits"> {
  at: number;
  record: Value;
  /** As the ruling leaves it, but for its title. */
  approval: Approval;
}

/** Who decides when a request to the admin API names nobody. */
const NAMELESS = "admin";

/** It throws a `SoharaError` that says why the decision does not count. */
export function rule(asked: Approval, original: Value, decision: Decision): Ruling {
  const { verdict, at, reason = null } = decision, by = deciderOf(asked, decision);
  checkVersion(asked, decision, by);
  const { record, changes: edits } = applyEdits(original, decision.edits ?? new Map(), asked.editable);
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

export function ruleOnTimeout(approval: Approval, record: Value, verdict: Decision["verdict"], at: number): Ruling {
  const status = verdict === "approve" ? "approved" : "rejected", edits: Fields = new Map();
  return { status, by: null, at, reason: "timed out", edits, record, approval };
}

function deciderOf({ owners, excluded, quorum }: Approval, { verdict, by: given }: Decision): string {
  // Someone without a name may be the one who is excluded, or one who has approved already.
  if (given === undefined && (excluded.length > 0 || (quorum > 1 && verdict === "approve"))) {
    throw new SoharaError(`it matters who decides this, so the decision needs a name in "by"`);
  }
  const name = given ?? NAMELESS;
  if (findName(excluded, name)) throw new SoharaError(`${show(name)} is excluded from deciding it`);
  const by = owners.length > 0 ? findName(owners, name) : name;
  if (!by) throw new SoharaError(`${show(name)} is not one of its owners (${owners.join(", ")})`);
  return by;
}

/**
 * A decision that names a version is for that one alone. An approval that names none may have been made on the record as
 * it first was, so it counts only if its maker wrote every edit that would stand.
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
