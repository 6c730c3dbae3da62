import type { Json } from "./common.ts";

/** All the records of a flow, or only those of a step or with an `id`, which may be repeated. */
export interface Selection {
  flow: string;
  step?: string;
  id?: string;
}

export interface StoredRecord {
  id: string;
  flow: string;
  step: string;
  /** When it was stored. */
  since: string;
  record: Json;
  /** Up to a `/`, and with the flow and a colon before it, that is the id of its event. */
  record_id: string;
  /** `file:line` if it came from a file, or where its message lies in a broker. */
  place: string | null;
}

export interface Approval extends StoredRecord {
  title: string;
  /** With none, anyone may decide. */
  owners: string[];
  excluded: string[];
  quorum: number;
  approvers: string[];
  /** The fields that may be edited, or `true` for all. */
  editable: string[] | true;
  /** It starts at 1, and each edit raises it. */
  version: number;
  /** The fields that were changed, each with who changed it last. */
  edited: { field: string; by: string }[];
  due: string | null;
  /** The decisions that take effect when the flow next applies requests, oldest first. The other fields don't show them yet. */
  queued: Pick<AuditEntry, "by" | "at" | "status" | "reason" | "edits">[];
}

/** A record that waits for a signal, a time, a retry or the rest of its event. */
export interface Waiting extends StoredRecord {
  signal: string | null;
  key: string | null;
  due: string | null;
  /** It waits for the other records of its event. */
  incomplete: boolean;
  /** What was sent to it, and takes effect when the flow next applies requests. */
  queued: "signal" | null;
}

/** A record that waits for the destination of a step that calls out. */
export interface BacklogRecord extends StoredRecord {
  /** Once a call for it has failed with an outage: the latest error, and when the outage began. */
  error: string | null;
  down_since: string | null;
  queued: "fail" | null;
}

export interface DeadLetter extends StoredRecord {
  error: string;
  class: "data" | "io" | "timeout";
  attempts: number;
  /** The text of a row that could not be parsed. */
  raw: string | null;
  /** The exact bytes of a broker's message that is not UTF-8. */
  raw_base64?: string;
  /** The `key` and the `headers` of the broker's message that it came from. */
  meta?: Json;
  /** What will be done with it when the flow next applies requests. */
  queued: "retry" | "drop" | null;
}

export interface Decision {
  /** The version that its maker saw. Without it, an approval of a record that someone else has edited is refused. */
  version?: number;
  reason?: string;
  /** New values by field. Text takes the type that the field has. */
  edits?: Record<string, Json>;
}

/**
 * The result of a request for one record. `dead`: it was moved from a backlog to the dead letters.
 * `counted`: short of the quorum. `retried`: if it failed again, it is a new dead letter. `queued` (with 202): the
 * request is stored, and the flow is paused or held up.
 */
export interface Applied {
  id: string;
  status: "approved" | "rejected" | "counted" | "retried" | "dropped" | "dead" | "queued";
  /** How many of the redelivered records have failed, if any did. They are dead letters, or wait for another try. */
  failed?: number;
  /** How many of them are still in a step's backlog, so that their outcome is not yet known. */
  backlog?: number;
}

/**
 * The result of a request for many records. `kept` counts a signal that no record waits for yet, and `missing` the
 * records that are not in the store.
 */
export interface RequestSummary extends Pick<Applied, "failed" | "backlog"> {
  counts: Partial<Record<Applied["status"] | "woken" | "kept" | "refused" | "missing", number>>;
  /** The first few that were refused or missing. */
  problems: { id: string; status: "refused" | "missing"; why?: string }[];
  /** When a signal that no record waits for yet expires. */
  kept_until?: string;
}

/** One decision on an approval. */
export interface AuditEntry {
  /** The approval's id. */
  id: string;
  step: string;
  title: string;
  /** The record's own id. */
  record: string;
  /** `null` for a timeout. */
  by: string | null;
  at: string;
  status: "approved" | "rejected" | "counted";
  /** The version that was decided on, before the edits. */
  version?: number;
  reason: string | null;
  edits: Record<string, { from: Json; to: Json }>;
}

export interface LinkedApproval {
  owner: string;
  /** `counted`: this owner has approved, and others have yet to. `gone`: it was removed without a decision. */
  state: "pending" | "counted" | "approved" | "rejected" | "gone";
  /** While it waits. */
  approval?: Approval;
  /** Once it is decided. `by` is `null` for a timeout. */
  decision?: { title: string; by: string | null; at: string; reason: string | null };
}
