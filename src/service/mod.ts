// Every operation on a flow's stored records, for the admin API and the commands alike.
//
// A listing reads the store directly. A change is never made here, since only the flow's owner may commit for it. It is
// validated, posted to the flow's `RequestLog`, and applied by the owner's `RedeliveryScheduler`. See `submit`.

import type { RequestSummary } from "../api/mod.ts";
import type { Category } from "../contracts/envelope.ts";
import { StoredRecords } from "../stored/records.ts";
import type { Page } from "../util/page.ts";
import * as approvals from "./approvals.ts";
import type { ApprovalItem, ApprovalQuery, AuditEntry, NewDecision } from "./approvals.ts";
import { type BacklogItem, failBacklog, listBacklog } from "./backlog.ts";
import type { ServiceContext } from "./context.ts";
import { type DeadLetterItem, listDeadLetters, resolveDeadLetters } from "./dead_letters.ts";
import type { Query, Selection } from "./listing.ts";
import { listWaiting, sendSignal, type Signal, type WaitingItem, type WaitingQuery } from "./signals.ts";

export type { ApprovalItem, ApprovalQuery, AuditEntry, BacklogItem, DeadLetterItem, NewDecision };
export type { Selection, Signal, WaitingItem, WaitingQuery };

export class StoredRecordService {
  constructor(readonly context: ServiceContext) {}

  async has(category: Category, id: string): Promise<boolean> {
    return (await new StoredRecords(this.context.store, this.context.flow).find(category, [id])).length > 0;
  }

  listDeadLetters(query: Query = {}): Promise<Page<DeadLetterItem>> {
    return listDeadLetters(this.context, query);
  }

  /** `retry` redrives each into the step that it failed at, in the flow as it is now. */
  resolveDeadLetters(selection: Selection, action: "retry" | "drop"): Promise<RequestSummary> {
    return resolveDeadLetters(this.context, selection, action);
  }

  /** With a `decider`, only those that still need this person. */
  listApprovals(query: ApprovalQuery = {}): Promise<Page<ApprovalItem>> {
    return approvals.listApprovals(this.context, query);
  }

  /** The caller must have authenticated `decision.by`. */
  decide(selection: Selection, decision: NewDecision): Promise<RequestSummary> {
    return approvals.decide(this.context, selection, decision);
  }

  /** The audit trail, oldest first. */
  listDecisions(query: ApprovalQuery = {}): Promise<Page<AuditEntry>> {
    return approvals.listDecisions(this.context, query);
  }

  /** The decision that ended an approval, if one has. */
  finalDecision(id: string): Promise<AuditEntry | undefined> {
    return approvals.finalDecision(this.context, id);
  }

  /** Every waiting record but approvals and those in a backlog. With a `signal`, only those that wait for it. */
  listWaiting(query: WaitingQuery = {}): Promise<Page<WaitingItem>> {
    return listWaiting(this.context, query);
  }

  /** Wakes the records that wait for the signal. If there are none, it is kept for the steps' `keep_signals`. */
  sendSignal(signal: Signal): Promise<RequestSummary> {
    return sendSignal(this.context, signal);
  }

  listBacklog(query: Query = {}): Promise<Page<BacklogItem>> {
    return listBacklog(this.context, query);
  }

  /** Makes dead letters of the records, which unblocks those behind them. */
  failBacklog(selection: Selection): Promise<RequestSummary> {
    return failBacklog(this.context, selection);
  }
}
