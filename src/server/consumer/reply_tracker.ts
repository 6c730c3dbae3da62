import type { RecordError } from "../../util/errors.ts";
import type { Cause, StoredEvent } from "../../messaging/event.ts";
import { eventOf, type Provenance } from "../../data/lineage.ts";
import type { Envelope, Stored } from "../../contracts/envelope.ts";
import type { Plan } from "../../contracts/plan.ts";
import type { EventResult } from "../../contracts/trigger.ts";
import type { Barrier } from "../../engine/chunks.ts";
import { ancestorsOf, type Node } from "../../engine/node.ts";
import type { ReplyWaiters } from "../reply_waiters.ts";
import { localId, offsetOf, triggerOf } from "../keys.ts";
import { endingOf, type EventProgress, noteFailure } from "./event_progress.ts";
import { leadsToReply, validates } from "./reach.ts";
import { leavesTrace, UndoLog } from "./undo_log.ts";

interface Tracked {
  progress: EventProgress;
  /** Its ending is stored for repeats of its request, whether or not a caller still waits. */
  keepsReply: boolean;
  /** Its caller can mend invalid records, and nothing else has gone wrong with it. */
  mayBeRejected: boolean;
  /** The store has an earlier `progress`, and has yet to get this one. */
  isStored?: boolean;
  hasChanged: boolean;
  /** Taken off the barriers until the checkpoint: its invalid records, and those that wait for them at a gate. */
  withheld?: { letters: Envelope[]; incomplete: Stored[] };
  undoLog?: UndoLog;
}

/** Follows the events that callers wait for through the flow, and answers each caller once a checkpoint covers its event. */
export class ReplyTracker {
  cause: Cause = {};
  readonly #events = new Map<string, Tracked>();
  readonly #leadsToReply = new Map<string, boolean>();
  /** Those of the checkpoint that is being stored. */
  #endings: [id: string, ending: EventResult][] = [];
  #canUndo = false;

  constructor(readonly plan: Plan, readonly replyWaiters: ReplyWaiters, readonly mask: (text: string) => string) {}

  /** The events at hand must go through one by one, or a step would drop a record as the repeat of a refused one. */
  get needsEventsApart(): boolean {
    return this.#canUndo && this.#events.values().some(({ mayBeRejected }) => mayBeRejected);
  }

  /** Follows what the steps before a check remember of the records that it may refuse. */
  watch(nodes: readonly Node[]): void {
    const checks = nodes.filter(({ step }) => validates(step));
    for (const node of new Set(checks.flatMap((check) => [...ancestorsOf(check)]))) {
      if (!node.can.undo || !this.plan.steps.some(({ type }) => type === "respond")) continue;
      this.#canUndo = true;
      node.can.undo.onRemembered = (record, undo) => {
        const event = this.#events.get(eventOf(record) ?? "");
        if (event?.mayBeRejected) (event.undoLog ??= new UndoLog()).add(node, record, undo);
      };
    }
  }

  /** These events are about to enter the flow. */
  async begin(events: readonly StoredEvent[]): Promise<void> {
    await this.replyWaiters.adopt(events);
    for (const event of events) {
      if (event.awaitedUntil === 0) continue;
      const { trigger, position, keepsReply, takesRejects } = event;
      this.#events.set(localId(trigger, position), tracked(keepsReply, takesRejects));
    }
  }

  /** These records are about to come back from the store. Their events may have begun in another process. */
  async resume(envelopes: readonly Envelope[]): Promise<void> {
    const events = new Set(envelopes.map(({ provenance }) => eventOf(provenance) ?? ""));
    const unknown = [...events].filter((id) => offsetOf(id) >= 0 && !this.#events.has(id));
    if (unknown.length === 0) return;
    (await this.replyWaiters.stored.progressOf<EventProgress>(unknown.map(offsetOf))).forEach((progress, index) => {
      if (progress) this.#events.set(unknown[index], { ...tracked(true, false), progress, isStored: true });
    });
  }

  /** Whether a caller waits for what the step makes of the record. */
  awaitsReplyFrom(node: Node, provenance: Provenance): boolean {
    return this.#isOnTheWay(node, provenance) && this.replyWaiters.has(eventOf(provenance)!);
  }

  reply(provenance: Provenance, reply: unknown): void {
    this.#eventOf(provenance)?.progress.replies.push(reply);
  }

  /** Says whether the record is now expected to go back to its caller, and not to become a dead letter. */
  failed(provenance: Provenance, node: Node, error: RecordError): boolean {
    const event = this.#eventOf(provenance), step = node.id;
    if (!event) return false;
    const kind = validates(node.step) ? "invalid" : "error", item = provenance.path?.[0];
    const record = item === undefined ? undefined : item + 1, { mask } = this;
    const reasons = kind === "error" ? [] : error.reasons ?? [error.message];
    const failure = { is: "failed", kind, step, message: mask(error.message) } as const;
    const listed = reasons.map((reason) => ({ step, record, message: mask(reason) }));
    noteFailure(event.progress, failure, this.#isOnTheWay(node, provenance), listed);
    // A join of branches has been told to keep the record's other copies for its dead letter.
    if (kind === "error" || node.watchers.length > 0) event.mayBeRejected = false;
    if (event.mayBeRejected) event.withheld ??= { letters: [], incomplete: [] };
    return event.mayBeRejected && this.awaitsReplyFrom(node, provenance) && !leavesTrace(node);
  }

  /** `change` is 1 as a record is stored to wait, and -1 as it comes back. */
  parked(provenance: Provenance, change: number): void {
    const event = this.#eventOf(provenance);
    if (event) event.progress.parked += change;
  }

  /** Sees each barrier before it is stored. At a checkpoint, an event has ended unless records of it wait in the store. */
  async gather(barrier: Barrier, nodes: ReadonlyMap<string, Node>): Promise<void> {
    if (this.#events.size + this.replyWaiters.size === 0) return;
    for (const { provenance } of barrier.parked) this.parked(provenance, 1);
    const withheldOf = ({ provenance }: Envelope) => this.#events.get(eventOf(provenance) ?? "")?.withheld;
    removeWhere(barrier.deadLetters, (letter) => withheldOf(letter)?.letters.push(letter));
    removeWhere(barrier.parked, (record) => record.isIncomplete && withheldOf(record)?.incomplete.push(record));
    if (barrier.endsEvent) this.#undoRefused(barrier, nodes);
    if (!barrier.snapshots) return;
    const rejections: Promise<void>[] = [];
    for (const [id, event] of this.#events) {
      const ending = endingOf(event.progress);
      if (event.withheld) rejections.push(this.#rejectOrStore(id, event, ending, barrier, nodes));
      if (event.keepsReply && event.hasChanged) this.#keep(offsetOf(id), event, ending, barrier);
      if (ending) this.#endings.push([id, ending]);
      if (ending || !this.replyWaiters.has(id)) this.#events.delete(id);
    }
    await Promise.all(rejections);
  }

  /** What `gather` saw is stored, and the sinks have committed it. */
  committed(): void {
    for (const [id, ending] of this.#endings.splice(0)) this.replyWaiters.end(id, ending);
  }

  /** A checkpoint barrier has the steps' state already. A crash would bring back what is undone then, so those records are kept. */
  #undoRefused({ snapshots }: Barrier, nodes: ReadonlyMap<string, Node>): void {
    for (const [id, event] of this.#events) {
      const { withheld, undoLog, mayBeRejected, progress } = event;
      if (!withheld || !undoLog || !mayBeRejected || !this.replyWaiters.has(id)) continue;
      if (endingOf(progress)?.is !== "failed") continue;
      if (undoLog.undo([...withheld.letters, ...withheld.incomplete], nodes) && snapshots) event.mayBeRejected = false;
    }
  }

  /** The withheld records are dropped only if the caller is sure to be told why, and nothing else waits for them. */
  async #rejectOrStore(
    id: string,
    event: Tracked,
    ending: EventResult | undefined,
    barrier: Barrier,
    nodes: ReadonlyMap<string, Node>,
  ): Promise<void> {
    const { replyWaiters } = this, { letters, incomplete } = event.withheld!;
    event.withheld = undefined;
    const isAwaited = event.progress.parked > incomplete.length && letters.some(({ isAwaited }) => isAwaited);
    const steps = new Set([...letters, ...incomplete].map(({ step }) => nodes.get(step)!));
    const isNeeded = isAwaited || steps.values().some(leavesTrace);
    const isTold = ending?.is === "failed" && event.mayBeRejected && !isNeeded && replyWaiters.has(id);
    if (isTold && !await replyWaiters.stored.settle(offsetOf(id), ending)) {
      for (const { step } of letters) nodes.get(step)!.counts.deadLetters--;
      for (const { step } of [...letters, ...incomplete]) nodes.get(step)!.storedCount--;
      barrier.outcomes.push({ event: id, is: "rejected", step: ending.step });
    } else {
      for (const letter of letters) barrier.deadLetters.push(letter);
      for (const record of incomplete) barrier.parked.push(record);
    }
  }

  #keep(offset: number, event: Tracked, ending: EventResult | undefined, barrier: Barrier): void {
    const { stored } = this.replyWaiters, { progress, isStored } = event;
    barrier.pendingWrites.push({
      write(transaction) {
        if (ending) stored.end(transaction, offset, ending);
        if (!ending || isStored) stored.setProgress(transaction, offset, ending ? undefined : progress);
      },
    });
    Object.assign(event, { isStored: true, hasChanged: false });
  }

  /** Whether the reply depends on what the step makes of the record. Without a `respond` sink that goes for every step. */
  #isOnTheWay({ id }: Node, provenance: Provenance): boolean {
    if (this.#eventOf(provenance)?.progress.replies.length !== 0) return false;
    const leads = (step: string) => this.#leadsToReply.getOrInsertComputed(step, () => leadsToReply(step, this.plan));
    return leads(id) || !leads(triggerOf(eventOf(provenance)!, this.plan));
  }

  #eventOf(provenance: Provenance): Tracked | undefined {
    const id = this.#events.size + this.replyWaiters.size > 0 ? eventOf(provenance) : undefined;
    if (id === undefined) return undefined;
    // The event began in another consumer, before a reload or on another node. This one knows neither how many of its
    // records wait nor whether it has replied, so only a reply or a failure on the way to one can end it.
    if (!this.#events.has(id) && this.replyWaiters.has(id)) {
      this.#events.set(id, { ...tracked(false, false), progress: { replies: [], parked: Infinity } });
    }
    const event = this.#events.get(id);
    if (event) event.hasChanged = true;
    return event;
  }
}

function tracked(keepsReply: boolean, mayBeRejected: boolean): Tracked {
  return { progress: { replies: [], parked: 0 }, keepsReply, mayBeRejected, hasChanged: true };
}

function removeWhere<T>(items: T[], isRemoved: (item: T) => unknown): void {
  for (const item of items.splice(0)) if (!isRemoved(item)) items.push(item);
}
