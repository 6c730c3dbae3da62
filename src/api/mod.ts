// The admin API as it is on the wire. This folder has only types, which the server, the commands and the dashboard share.
//
// Signing in: `serve` prints `<url>/admin/ui#token=<token>`. A fragment is never sent, so the page takes the token from
// it, clears it from the address, and sends `Authorization: Bearer <token>` with each call. There is no cookie, which
// is why another site can't act through the browser. A navigation can't carry that header, so `/admin/ui` is one
// document with no data in it, whose status is 401 without the token. Taps are read with `fetch` for the same reason.
//
// Times are ISO 8601. Secrets read `***`. Numbers in records keep their digits, which a double may not hold.

import type { Json, Page, Paging, Where } from "./common.ts";
import type { EventStatus, RecentError, TapEvents, Trace, TraceSummary } from "./events.ts";
import type { FlowGraph, Metrics, Run, Status } from "./flows.ts";
import type { Called, CalledMany, FunctionStatus } from "./functions.ts";
import type { Message, Queue, StateEntry, Var } from "./state.ts";
import type {
  Applied,
  Approval,
  AuditEntry,
  BacklogRecord,
  DeadLetter,
  Decision,
  LinkedApproval,
  RequestSummary,
  Selection,
  Waiting,
} from "./stored.ts";
import type { Fired, Trigger, TriggerType, Worker } from "./triggers.ts";

export type * from "./common.ts";
export type * from "./events.ts";
export type * from "./flows.ts";
export type * from "./functions.ts";
export type * from "./state.ts";
export type * from "./stored.ts";
export type * from "./triggers.ts";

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
  "GET /admin/functions": { reply: Page<FunctionStatus> };
  /** The body is one record, and `timeout` a duration. It answers 404 if nothing offers the function. */
  "POST /admin/functions/:name/call": { query: { timeout?: string }; body: Json; reply: Called };
  /** What `sohara run` uses. `keys` has an idempotency key for each record. */
  "POST /admin/functions/:name/calls": {
    query: { timeout?: string };
    body: { records: Json[]; keys: string[] };
    reply: CalledMany;
  };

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
  "POST /admin/approvals/approve": { query: Selection; body: Decision & { by?: string }; reply: RequestSummary };
  "POST /admin/approvals/reject": { query: Selection; body: Decision & { by?: string }; reply: RequestSummary };
  "POST /admin/dead-letters/retry": { query: Selection; reply: RequestSummary };
  "DELETE /admin/dead-letters": { query: Selection; reply: RequestSummary };
  "POST /admin/backlog/fail": { query: Selection; reply: RequestSummary };
  /** The audit trail, oldest first. */
  "GET /admin/decisions": { query: Paging & Selection & { decider?: string }; reply: Page<AuditEntry> };
  /** A name that a path can't hold, such as `..`, goes in the body. */
  "POST /admin/signals/:name?": {
    query: { flow: string };
    body: { name?: string; key?: string; all?: boolean; payload?: Json };
    reply: RequestSummary;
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
