import { toJson } from "../../data/json_write.ts";
import type { Fields } from "../../data/value.ts";
import { wrapperToJson } from "../../data/wrapper.ts";
import type { AuditEntry } from "../../service/mod.ts";
import type { Input } from "../command.ts";
import { printStored } from "./list.ts";
import type { APPROVALS } from "./declarations.ts";
import { fromNow, timestamp } from "../listing.ts";
import { selectionOf } from "./selection.ts";

export default function approvals(input: Input<typeof APPROVALS>): Promise<number> {
  const query = { ...selectionOf(input), decider: input.as };
  return input.decided
    ? printStored("decisions", query, {
      columns: {
        at: ({ at }) => timestamp(at),
        id: ({ id }) => id,
        title: ({ title }) => title,
        status: ({ status }) => status,
        by: ({ by }) => by ?? "",
        reason: ({ reason }) => reason ?? "",
        edits: editsOf,
      },
    }, input)
    : printStored("approvals", query, {
      columns: {
        id: ({ id }) => id,
        title: ({ title }) => title,
        version: ({ version, edited }) =>
          version > 1 ? `${version} (${edited.map(({ field, by }) => `${field} by ${by}`).join(", ")})` : "",
        approved: ({ approvers, quorum }) => `${approvers.length}/${quorum} ${approvers.join(", ")}`.trim(),
        "waits for": ({ owners, approvers }) => owners.filter((name) => !approvers.includes(name)).join(", "),
        queued: ({ queued }) => queued.map((each) => `${each.status} by ${each.by} ${editsOf(each)}`.trim()).join("; "),
        asked: ({ since }) => fromNow(since),
        "times out": ({ due }) => fromNow(due),
      },
      details: ({ record }) => wrapperToJson(record),
    }, input);
}

function editsOf({ edits }: Pick<AuditEntry, "edits">): string {
  return Array.from(edits as Map<string, Fields>, ([field, change]) => {
    return `${field}: ${toJson(change.get("from")!)} → ${toJson(change.get("to")!)}`;
  }).join(", ");
}
