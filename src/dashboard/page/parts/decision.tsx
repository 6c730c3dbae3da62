import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { toText } from "../../../data/json_write.ts";
import type { Applied, Approval, Decision } from "../../../api/mod.ts";
import type { Held } from "../client.ts";
import { Button, useAction } from "./actions.tsx";
import { Data } from "./data.tsx";
import { Field } from "./dialog.tsx";
import { Time } from "./labels.tsx";
import { Failure } from "./layout.tsx";

const OUTCOMES: Record<Applied["status"], string> = {
  approved: "Approved",
  rejected: "Rejected",
  counted: "Counted; it needs more approvals",
  retried: "Replayed",
  dead: "It is a dead letter now",
  dropped: "Dropped",
  queued: "Queued; it takes effect when the flow resumes",
};

export function outcomeOf({ status, failed, backlog }: Applied): string {
  return OUTCOMES[status] +
    (failed ? ", but the record then failed" : backlog ? "; the record waits in a backlog" : "");
}

export function approvalFacts(
  { owners, quorum, approvers, due, version, edited, queued }: Held<Approval>,
): Record<string, VNode | string | null> {
  return {
    Owners: owners.join(", "),
    Approvals: `${approvers.length} of ${quorum}${approvers.length > 0 ? ` (${approvers.join(", ")})` : ""}`,
    Edited: version > 1 ? `${editsIn(edited)}; this is version ${version}` : null,
    Queued: queued.map(({ by, status, edits }) => {
      const fields = Object.keys(edits).join(", ");
      return `${status === "rejected" ? "Rejection" : "Approval"} by ${by}${fields && `, who changes ${fields}`}`;
    }).join("; "),
    Due: due && <Time at={due} />,
  };
}

function editsIn(edited: Approval["edited"]): string {
  return edited.map(({ field, by }) => `${by} changed ${field}`).join(", ");
}

interface DecisionProps {
  approval: Held<Approval>;
  /** Asks who decides, where the link does not say. */
  children?: VNode;
  decide(verb: "approve" | "reject", decision: Decision): Promise<Applied>;
}

/**
 * The record, the fields that may be edited, and the two buttons. Enter in a field decides nothing. The page refreshes
 * the record by itself, so a decision names the version that its maker opened or has since acknowledged.
 */
export function DecisionForm({ approval, children, decide }: DecisionProps): VNode {
  const { record, editable, approvers, version, edited } = approval, [seen, setSeen] = useState(version);
  const isOutdated = seen < version;
  const [edits, setEdits] = useState<Map<string, string>>(), [reason, setReason] = useState("");
  const [failure, setFailure] = useState<string>(), { isBusy, run } = useAction(setFailure);
  const fields = record instanceof Map
    ? [...record].filter(([name]) => editable === true || editable.includes(name))
    : [];
  const changed = fields.flatMap(([name, value]) => {
    const text = edits?.get(name);
    return text === undefined || text === toText(value) ? [] : [[name, text]];
  });
  const send = (verb: "approve" | "reject") =>
    run(async () => {
      setFailure(undefined);
      const isEdited = verb === "approve" && changed.length > 0;
      const applied = await decide(verb, {
        version: seen,
        reason: reason || undefined,
        edits: isEdited ? Object.fromEntries(changed) : undefined,
      });
      setEdits(undefined);
      if (isEdited && applied.status === "counted") setSeen(seen + 1);
      return outcomeOf(applied);
    });
  return (
    <>
      <Data value={record} />
      {edits && (
        <div class="fields">
          {fields.map(([name, value]) => (
            <Field key={name} label={name}>
              <textarea
                class="mono"
                rows={1}
                value={edits.get(name) ?? toText(value)}
                onInput={(event) => setEdits(new Map(edits).set(name, event.currentTarget.value))}
              />
            </Field>
          ))}
        </div>
      )}
      {changed.length > 0 && approvers.length > 0 && <p class="callout warn">An edit voids the approvals before it.</p>}
      <div class="fields">
        {children}
        <Field label="Reason">
          <input placeholder="Optional" value={reason} onInput={(event) => setReason(event.currentTarget.value)} />
        </Field>
      </div>
      <Failure message={failure} />
      {isOutdated && (
        <p class="callout warn" role="alert">The record changed while this page was open: {editsIn(edited)}.</p>
      )}
      <div class="row">
        <Button
          label={changed.length > 0 ? "Approve with edits" : "Approve"}
          icon="check"
          look="primary"
          isBusy={isBusy}
          disabled={isOutdated}
          onClick={() => send("approve")}
        />
        <Button
          label="Reject"
          icon="close"
          look="danger"
          isBusy={isBusy}
          disabled={isOutdated}
          onClick={() => send("reject")}
        />
        {isOutdated && <Button label="I have read the change" onClick={() => setSeen(version)} />}
        {fields.length > 0 && (
          <Button
            label={edits ? "Discard edits" : "Edit"}
            icon="edit"
            onClick={() => setEdits(edits ? undefined : new Map())}
          />
        )}
      </div>
    </>
  );
}
