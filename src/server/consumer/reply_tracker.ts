import type { RecordError } from "../../util/errors.ts";
import type { Cause } from "../../messaging/event.ts";
import { eventOf, type Provenance } from "../../data/lineage.ts";
import type { Plan } from "../../contracts/plan.ts";
import type { EventResult } from "../../contracts/trigger.ts";
import type { Node } from "../../engine/node.ts";
import type { ReplyWaiters } from "../reply_waiters.ts";
import { triggerOf } from "../keys.ts";
import { leadsToReply } from "./reach.ts";

interface EventProgress {
  replies: unknown[];
  /** A failure on the way to the reply, which takes its place. */
  failure?: EventResult;
  /** One anywhere else, of which the caller hears only if no reply comes. */
  otherFailure?: EventResult;
  parked: number;
}

/** Follows the events that callers wait for through the flow, and answers each caller once a checkpoint covers its event. */
export class ReplyTracker {
  cause: Cause = {};
  readonly #events = new Map<string, EventProgress>();
  readonly #leadsToReply = new Map<string, boolean>();

  constructor(readonly plan: Plan, readonly replyWaiters: ReplyWaiters, readonly mask: (text: string) => string) {}

  /** Whether a caller waits for what the step makes of the record. Without a `respond` sink it waits for every step. */
  awaitsReplyFrom({ id }: Node, provenance: Provenance): boolean {
    if (this.#progressOf(provenance)?.replies.length !== 0) return false;
    const leads = (step: string) => this.#leadsToReply.getOrInsertComputed(step, () => leadsToReply(step, this.plan));
    return leads(id) || !leads(triggerOf(eventOf(provenance)!, this.plan));
  }

  reply(provenance: Provenance, reply: unknown): void {
    this.#progressOf(provenance)?.replies.push(reply);
  }

  failed(provenance: Provenance, node: Node, error: RecordError): void {
    const progress = this.#progressOf(provenance), { id: step, type } = node.step;
    if (!progress) return;
    const kind = type === "assert" || type === "schema" ? "invalid" : "error";
    const ending: EventResult = { is: "failed", kind, step, message: this.mask(error.message) };
    progress[this.awaitsReplyFrom(node, provenance) ? "failure" : "otherFailure"] ??= ending;
  }

  /** `change` is 1 as a record is stored to wait, and -1 as it comes back. */
  parked(provenance: Provenance, change: number): void {
    const progress = this.#progressOf(provenance);
    if (progress) progress.parked += change;
  }

  /** A checkpoint covers these events. A caller whose records wait in the store, and have given no reply, waits on. */
  committed(ids: Iterable<string>): void {
    for (const id of ids) if (this.replyWaiters.has(id)) this.#events.getOrInsert(id, { replies: [], parked: 0 });
    for (const [id, { replies, failure, otherFailure, parked }] of this.#events) {
      if (!failure && replies.length === 0 && parked > 0 && this.replyWaiters.has(id)) continue;
      const ending: EventResult = replies.length > 0 ? { is: "replied", replies } : otherFailure ?? { is: "filtered" };
      this.replyWaiters.end(id, failure ?? ending);
      this.#events.delete(id);
    }
  }

  #progressOf(provenance: Provenance): EventProgress | undefined {
    const id = this.replyWaiters.size > 0 ? eventOf(provenance) : undefined;
    if (id !== undefined && this.replyWaiters.has(id)) return this.#events.getOrInsert(id, { replies: [], parked: 0 });
  }
}
