// The admin API as it is on the wire. This file has only types, so that code for a browser can use it.
//
// Signing in: `serve` prints `<url>/admin/ui#token=<token>`. A fragment is never sent, so the page takes the token from
// it, clears it from the address, and sends `Authorization: Bearer <token>` with each call. There is no cookie, which
// is why another site can't act through the browser. A navigation can't carry that header, so `/admin/ui` is one
// document with no data in it, whose status is 401 without the token. Taps are read with `fetch` for the same reason.
//
// Times are ISO 8601. Secrets read `***`. Numbers in records keep their digits, which a double may not hold.

import type { AuditEntry as StoredAuditEntry } from "../../components/waiting/audit.ts";
import type { StepCounts } from "../../contracts/outcome.ts";
import type { Page, Paging } from "../../util/page.ts";

export type { Page, Paging, StepCounts };
export type Json = null | boolean | number | string | Json[] | { [name: string]: Json };
export type JsonSchema = Record<string, unknown>;

/** The body of every reply with a status of 400 or more. */
export interface Problem {
  error: string;
}

/** With neither, every step of every flow is meant. */
export interface Where {
  flow?: string;
  step?: string;
}

/** All the records of a flow, or only those of a step or with an `id`, which may be repeated. */
export interface Selection {
  flow: string;
  step?: string;
  id?: string;
}

/** By method and path. A route with no `reply` answers 204. */
export interface Routes {
  "GET /admin/health": { reply: { status: "ok" } };
  /** This and the metrics are cheap enough to ask for every second. */
  "GET /admin/status": { reply: Status };
  "GET /admin/metrics": { reply: Metrics };
  "GET /admin/flows": { reply: Page<FlowGraph> };
  "POST /admin/pause": { query: { flow?: string }; reply: Status };
  "POST /admin/resume": { query: { flow?: string }; reply: Status };

  /** These three lists are newest first. */
  "GET /admin/history": { query: Paging & { flow?: string; id?: string }; reply: Page<Run> };
  "GET /admin/errors": { query: Paging & Where; reply: Page<RecentError> };
  "GET /admin/traces": { query: Paging & { flow?: string; status?: Trace["status"] }; reply: Page<TraceSummary> };
  /** By the id of the trace, or of an event in it. */
  "GET /admin/traces/:id": { reply: Trace };
  "GET /admin/events/:id": { reply: EventStatus };
  /** Server-sent events, named as in `TapEvents`. */
  "GET /admin/tap/:flow/:step": { query: { side?: "in" | "out" }; reply: TapEvents };

  "GET /admin/triggers": { query: { flow?: string; removed?: "true" }; reply: Page<Trigger> };
  /** The body is a trigger as a flow would spell it, with the `flow`. It replaces a trigger with its id. */
  "POST /admin/triggers": { body: { flow: string; type: string; [key: string]: Json }; reply: Trigger };
  "DELETE /admin/triggers/:flow/:id": Record<never, never>;
  "POST /admin/triggers/:flow/:id/enable": { reply: Trigger };
  "POST /admin/triggers/:flow/:id/disable": { reply: Trigger };
  /** The body is a record or a list of them. `wait` is a duration such as `30s`. */
  "POST /admin/triggers/:flow/:id/fire": { query: { wait?: string }; body: Json; reply: Fired };
  "GET /admin/trigger-types": { reply: Page<TriggerType> };
  "GET /admin/workers": { reply: Page<Worker> };
  "POST /admin/workers/:name": { reply: Worker };
  "DELETE /admin/workers/:name": { reply: Worker };

  /** These four lists are by flow, then by step, then oldest first. The metrics have their sizes. */
  "GET /admin/approvals": { query: Paging & Where & { decider?: string }; reply: Page<Approval> };
  "GET /admin/waiting": { query: Paging & Where & { signal?: string }; reply: Page<Waiting> };
  "GET /admin/dead-letters": { query: Paging & Where; reply: Page<DeadLetter> };
  "GET /admin/backlog": { query: Paging & Where; reply: Page<BacklogRecord> };
  /** For one record: 404 if it is not there, and 409 with the reason if the request is refused. */
  "POST /admin/approvals/:id/approve": { body: Decision & { by?: string }; reply: Applied };
  "POST /admin/approvals/:id/reject": { body: Decision & { by?: string }; reply: Applied };
  "POST /admin/dead-letters/:id/retry": { reply: Applied };
  "DELETE /admin/dead-letters/:id": { reply: Applied };
  "POST /admin/backlog/:id/fail": { reply: Applied };
  /** For many at once. */
  "POST /admin/approvals/approve": { query: Selection; body: Decision & { by?: string }; reply: Tally };
  "POST /admin/approvals/reject": { query: Selection; body: Decision & { by?: string }; reply: Tally };
  "POST /admin/dead-letters/retry": { query: Selection; reply: Tally };
  "DELETE /admin/dead-letters": { query: Selection; reply: Tally };
  "POST /admin/backlog/fail": { query: Selection; reply: Tally };
  /** The audit trail, oldest first. */
  "GET /admin/decisions": { query: Paging & Selection & { decider?: string }; reply: Page<AuditEntry> };
  "POST /admin/signals/:name": {
    query: { flow: string };
    body: { key?: string; all?: boolean; payload?: Json };
    reply: Tally;
  };

  "GET /admin/state/:scope?": { query: Paging; reply: { entries: StateEntry[]; next?: string } };
  "GET /admin/state/:scope/:key": { reply: Json };
  "PUT /admin/state/:scope/:key": { query: { ttl?: string }; body: Json };
  "DELETE /admin/state/:scope/:key": Record<never, never>;
  /** The topics that the served flows name. */
  "GET /admin/queues": { reply: Page<Queue> };
  /** Reading takes no message off the queue. */
  "GET /admin/queues/:topic": { query: Paging; reply: Queue & Page<Message> };
  /** Each record of the body is one message. */
  "POST /admin/queues/:topic": { body: Json; reply: { topic: string; count: number } };
  "GET /admin/vars/:flow?": { reply: Page<Var> };
  "GET /admin/vars/:flow/:key": { reply: Json };
  "PUT /admin/vars/:flow/:key": { body: Json; reply: Var };
  /** Goes back to the value that the server was started with. */
  "DELETE /admin/vars/:flow/:key": { reply: Var };

  /**
   * An owner's signed link is `/approve/:token`, which is a page. These are its routes, and need no admin token.
   * A link that is not genuine gets 401, and a decision on what is already decided gets 409.
   */
  "GET /approve/:token/approval": { reply: LinkedApproval };
  "POST /approve/:token/approve": { body: Decision; reply: Applied };
  "POST /approve/:token/reject": { body: Decision; reply: Applied };
}

export interface Status {
  flows: FlowStatus[];
  workers: Worker[];
  triggers: Trigger[];
  /** The servers that share the store. */
  nodes: ServerNode[];
}

export interface FlowStatus {
  name: string;
  file?: string;
  /** `degraded`: a destination is down or full, or the flow fails and starts again. `standby`: another process runs it. */
  state: "starting" | "running" | "degraded" | "standby" | "paused" | "stopped";
  /** Why it is degraded or on standby. */
  detail?: string;
  /** Events that are stored and not yet through. */
  backlog: number;
  /** Of this process, since it started. They only grow, so two readings give a rate. */
  steps: Record<string, StepCounts>;
}

export interface ServerNode {
  id: string;
  host: string;
  pid: number;
  started: string;
  /** It is the one that answers. */
  self: boolean;
}

export interface Metrics {
  time: string;
  /** Of the process. When it changes, the counts have begun again. */
  started: string;
  flows: FlowMetrics[];
}

export interface FlowMetrics extends Pick<FlowStatus, "name" | "state" | "detail" | "backlog"> {
  /** Changes whenever its graph does. */
  revision: string;
  /** The size of the inbox: the records that wait at `approve` steps. */
  approvals: number;
  /** Also has the steps that an edit removed, while they have dead letters. */
  steps: Record<string, StepMetrics>;
}

export interface StepMetrics extends StepCounts {
  /** In the store now: the records that wait at the step, those in its backlog, and its dead letters. */
  waiting: number;
  backlog: number;
  dead: number;
}

export interface FlowGraph {
  name: string;
  description?: string;
  file?: string;
  revision: string;
  /** Each comes after those that feed it, back edges aside. */
  steps: {
    id: string;
    kind: "trigger" | "source" | "transform" | "control" | "sink";
    type: string;
    name?: string;
    description?: string;
    when?: string;
  }[];
  /**
   * `side` leads into a second input, `routed` carries what the step addresses to that target, `error` its failures,
   * and `back` closes a loop. `label` says in words which records take the edge, unless all do.
   */
  edges: {
    from: string;
    to: string;
    role: "main" | "side" | "routed" | "error" | "back";
    when?: string;
    label?: string;
  }[];
}

export interface Run {
  id: string;
  flow: string;
  kind: "run" | "resume" | "run-on" | "serve";
  status: "succeeded" | "failed" | "interrupted" | "running" | "killed";
  started: string;
  milliseconds: number;
  read: number;
  written: number;
  failed: number;
  deadLetters: number;
  parked: number;
  error?: string;
  steps: ({ id: string } & StepCounts)[];
}

/** A record that failed, or something that went wrong with a flow or the server. */
export interface RecentError {
  id: string;
  time: string;
  flow?: string;
  step?: string;
  message: string;
  /** For a record: its event, and whether it is tried again, went to `errors_to` or is a dead letter. */
  event?: string;
  outcome?: "retrying" | "routed" | "dead";
  trace_id?: string;
}

export interface EventStatus {
  /** `flow:trigger:position`. */
  id: string;
  flow: string;
  trigger: string;
  /**
   * - `accepted`: its flow has not got to it.
   * - `guarded`: its trigger's `when` or `condition` kept all its records out.
   * - `failed`: a record went to `errors_to`.
   * - `dropped`: an operator dropped a dead letter of it.
   * - `unknown`: it has left the store, too long ago to say how.
   */
  state: "accepted" | "guarded" | "waiting" | "retrying" | "dead" | "failed" | "dropped" | "done" | "unknown";
  /** The same in a sentence, with what holds it up. */
  detail: string;
  /** Those of its records that are stored. */
  records: { id: string; backlog?: true; step: string; attempts: number; due: string | null; error?: string }[];
  /** If it was sampled or failed, and the trace is still kept. */
  trace_id?: string;
}

export interface TraceSummary {
  trace_id: string;
  status: "ok" | "error";
  started: string;
  milliseconds: number;
  /** Its first event. */
  event: string;
  flows: string[];
}

export interface Trace extends TraceSummary {
  /** By start. Each event has one, and under that one for each step that it reached. */
  spans: Span[];
}

export interface Span {
  span_id: string;
  /** Of an event's span: that of the event which led to it, or the caller's. */
  parent_id?: string;
  flow: string;
  event: string;
  /** Absent on the span of the event itself. */
  step?: string;
  started: string;
  milliseconds: number;
  /** How many of the event's records came in and went on. */
  records_in: number;
  records_out: number;
  error?: string;
}

/** The data of each kind of server-sent event, as JSON. */
export interface TapEvents {
  /** Comes first. */
  open: { flow: string; step: string; side: "in" | "out" };
  /** `skipped` records have passed unsampled since the last one. A very large one is the start of its text, and `cut`. */
  record: { time: string; id: string; record: Json; skipped: number; cut?: true };
  /** Comes last, unless the connection breaks. */
  end: { reason: string };
}

export interface Trigger {
  flow: string;
  id: string;
  type: string;
  worker: string;
  description?: string;
  /**
   * `pending`: its worker is off. `failed`: it could not be bound and is tried again, or it was added and does not fit
   * the flow. Those that are `removed` are listed only with `?removed=true`.
   */
  state: "active" | "pending" | "disabled" | "failed" | "removed";
  /** Where it listens or when it fires next; otherwise the cause and the fix. */
  detail?: string;
  /** The next few times of an active schedule. */
  next?: string[];
  /** It was added over the API, and is not in the flow's file. */
  added: boolean;
}

export interface Fired {
  id: string;
  /** Its `Idempotency-Key` was known, so nothing was stored. */
  repeat?: true;
  /** With `wait`. */
  ending?:
    | { is: "replied"; replies: Json[] }
    | { is: "done" | "timeout" }
    | { is: "failed"; kind: "invalid" | "error"; step: string; message: string };
}

export interface TriggerType {
  type: string;
  worker: string;
  summary: string;
  /** Markdown. */
  details?: string;
  /** YAML. */
  example: string;
  /**
   * An object with the type's own options. Each property has a `description`, maybe a `default`, and a `type`, an
   * `enum` or an `anyOf`. Text may have the `format` `duration`, `size`, `expression` or `template`. Every trigger also
   * takes `id`, `to` (a list of steps), `when`, `enabled` and `description`.
   */
  options: JsonSchema;
  payload: JsonSchema;
  reply?: JsonSchema;
}

export interface Worker {
  name: string;
  summary: string;
  /** `idle`: it is on, and starts when a trigger needs it. */
  state: "running" | "idle" | "off";
  types: string[];
  /** It can't be turned off. */
  essential: boolean;
}

export interface StoredRecord {
  id: string;
  flow: string;
  step: string;
  /** When it was set aside. */
  since: string;
  record: Json;
  /** Up to a `/`, and with the flow and a colon before it, that is the id of its event. */
  record_id: string;
  /** `file:line`, if it came from a file. */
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
  /** The decisions that take effect once the flow runs on, oldest first. The other fields don't show them yet. */
  queued: Pick<AuditEntry, "by" | "at" | "status" | "reason" | "edits">[];
}

/** A record that waits for a signal, a time, a retry or the rest of its event. */
export interface Waiting extends StoredRecord {
  signal: string | null;
  key: string | null;
  due: string | null;
  /** It waits for the other records of its event. */
  incomplete: boolean;
  /** What has come for it, and takes effect once the flow runs on. */
  queued: "signal" | null;
}

/** A record that waits for the destination of a step that calls out. */
export interface BacklogRecord extends StoredRecord {
  /** Once a call for it has met an outage: the latest error, and when the outage began. */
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
  /** What will be done with it once the flow runs on. */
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
 * `counted`: short of the quorum. `retried`: if it failed again, it is a new dead letter. `queued` (with 202): the
 * request is stored, and the flow is paused or held up.
 */
export interface Applied {
  id: string;
  status: "approved" | "rejected" | "counted" | "retried" | "dropped" | "dead" | "queued";
  /** How many of the records that ran on have failed, if any did. They are dead letters, or wait for another try. */
  failed?: number;
  /** How many of them are still in a step's backlog, so that it is open whether they get through. */
  backlog?: number;
}

export interface Tally extends Pick<Applied, "failed" | "backlog"> {
  counts: Partial<Record<Applied["status"] | "woken" | "kept" | "refused" | "missing", number>>;
  /** The first few that were refused or missing. */
  problems: { id: string; status: "refused" | "missing"; why?: string }[];
  /** When a signal that no record waits for yet expires. */
  kept_until?: string;
}

export interface AuditEntry extends Omit<StoredAuditEntry, "edits"> {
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

export interface StateEntry {
  scope: string;
  key: string;
  value: Json;
  expires_at?: string;
}

export interface Queue {
  topic: string;
  /** The messages that are kept: those that the slowest group has yet to take. */
  depth: number;
  groups: { name: string; backlog: number }[];
}

export interface Message {
  offset: number;
  time: string;
  records: Json[];
}

export interface Var {
  flow: string;
  key: string;
  value: Json;
  /** It was set over the API. */
  changed: boolean;
}
