import { type Category, categoryOf, type Stored } from "../contracts/envelope.ts";
import type { Handler, Plan, PlanStep } from "../contracts/plan.ts";
import type { Key } from "../contracts/store.ts";
import { Topic } from "../contracts/topic.ts";
import type { Transaction } from "../contracts/transaction.ts";
import type { Fate } from "../contracts/trigger.ts";
import { fromBytes, toBytes } from "../data/codec.ts";
import { eventOf, placeOf, type Provenance } from "../data/lineage.ts";
import { type Cause, EventWriter } from "../messaging/event.ts";
import { handlerOf, summaryRecord } from "../messaging/summary.ts";
import { FlowKeys } from "../stored/keys.ts";
import type { Pending } from "./pending.ts";

/** An event as it enters the flow. */
export interface Arrival extends Cause {
  trigger: string;
  time: number;
  /** For an event that comes over several checkpoints or nodes: how much of it this completes, out of 1. */
  share?: number;
  /** The entry in which its trigger wants its `Fate`. */
  fateKey?: Key;
  /** The file that it stands for. */
  file?: string;
  /** It came without records, unlike one whose records a guard has kept out. */
  isEmpty?: boolean;
  /** Why it has failed, whatever becomes of its records. */
  error?: string;
}

/** What has become of an event so far. It is stored as JSON while the event is not over. */
interface Tally extends Partial<Arrival> {
  read: number;
  written: number;
  failed: number;
  /** Its records that are parked or in a backlog. */
  waiting: number;
  /** Its records that wait at a gate for the others. */
  gated: number;
  /** That of its first dead letter at a step without `on_error: continue`. */
  error?: string;
  /** Its caller was told what is wrong with it, so it is no success and no failure of the flow. */
  isRejected?: boolean;
}

const SUMS = ["read", "written", "failed", "waiting", "gated"] as const;
/** Shares are fractions, whose sum may fall just short of 1. */
const WHOLE = 0.9999;

/**
 * Follows each event of a served flow until none of its records can move by themselves, and then sends a summary to
 * `on_success` or `on_failure`, and tells a trigger that asks. That and the last change of the event are one
 * transaction, so it is done once. An event that begins and ends in one checkpoint is never stored.
 */
export class EventTallies {
  readonly #prefix: Key;
  readonly #steps: Map<string, PlanStep>;
  /** The events that have begun since the last checkpoint. */
  readonly #arrivals = new Map<string, Arrival>();

  constructor(readonly plan: Plan) {
    this.#prefix = new FlowKeys(plan.name).tallies;
    this.#steps = new Map(plan.steps.map((step) => [step.id, step]));
  }

  /** The next checkpoint covers the start of this event, or a further share of it. */
  begin(event: string, arrival: Arrival): void {
    this.#arrivals.set(event, arrival);
  }

  committed(): void {
    this.#arrivals.clear();
  }

  async write(transaction: Transaction, pending: Pending, now: number): Promise<void> {
    const changes = this.#changesIn(pending), messages = new Map<Handler, EventWriter>();
    const isNew = (event: string) => this.#arrivals.has(event) && changes.get(event)!.share === undefined;
    const older = [...changes.keys().filter((event) => !isNew(event))];
    const entries = await transaction.getMany(older.map((event) => [...this.#prefix, event]));
    const stored = new Map(older.map((event, at) => [event, entries[at] && fromBytes<Tally>(entries[at])]));
    const redelivered = new Set(pending.removed.map(({ envelope }) => eventOf(envelope.provenance)));
    for (const [event, change] of changes) {
      const before = stored.get(event), key = [...this.#prefix, event];
      // It was reported before its dead letter came back.
      if (!before && redelivered.has(event)) continue;
      const tally = before ? sum(before, change) : change;
      if (!isOver(tally)) transaction.write(key, toBytes(tally));
      else {
        if (before) transaction.write(key, null);
        if (tally.fateKey) transaction.write(tally.fateKey, toBytes({ is: "over", error: tally.error } satisfies Fate));
        if (this.#isReported(tally)) {
          this.#report(event, tally, now, messages.getOrInsertComputed(handlerOf(tally), () => new EventWriter()));
        }
      }
    }
    for (const [handler, writer] of messages) {
      transaction.append(Topic.named(this.#steps.get(handler)!.options.topic as string).log, writer.entries());
    }
  }

  #changesIn({ eventCounts, parked, deadLetters, removed, outcomes }: Pending): Map<string, Tally> {
    const changes = new Map<string, Tally>();
    const ofEvent = (event: string) =>
      changes.getOrInsertComputed(event, () => {
        return { read: 0, written: 0, failed: 0, waiting: 0, gated: 0, ...this.#arrivals.get(event) };
      });
    // What a source can't read has no event yet, and a source has one event at a time.
    const bySource = new Map(this.#arrivals.entries().map(([event, { trigger }]) => [trigger, event]));
    const of = (provenance: Provenance) =>
      ofEvent(eventOf(provenance) ?? bySource.get(provenance.source) ?? `:${provenance.source}`);
    const isOwn = ({ step }: { step: string }) => !this.#steps.get(step)?.handler;
    const wait = (category: Category, { provenance }: Stored, change: number) => {
      if (category !== "dead") of(provenance)[category === "incomplete" ? "gated" : "waiting"] += change;
    };
    for (const event of this.#arrivals.keys()) ofEvent(event);
    for (const { provenance, as, count } of eventCounts) of(provenance)[as] += count;
    for (const envelope of parked.filter(isOwn)) wait(categoryOf(envelope), envelope, 1);
    for (const { category, envelope } of removed) if (isOwn(envelope)) wait(category, envelope, -1);
    for (const { step, provenance, error } of [...deadLetters, ...removed.flatMap(({ letter }) => letter ?? [])]) {
      if (!isOwn({ step })) continue;
      const tally = of(provenance), { kind, onError } = this.#steps.get(step) ?? {};
      tally.failed++;
      if (kind === "source") tally.read++;
      const place = placeOf(provenance);
      if (onError !== "continue") {
        tally.error ??= `step "${step}" failed${place ? ` at ${place}` : ""}: ${error?.message}`;
      }
    }
    for (const { event, is } of outcomes) if (is === "rejected") ofEvent(event).isRejected = true;
    return changes;
  }

  /** Records that a `batch` or a window made of many events never arrived, and only their failure is news. */
  #isReported(tally: Tally): boolean {
    const hasRun = tally.trigger !== undefined && (tally.read + tally.failed > 0 || !!tally.isEmpty) &&
      !tally.isRejected;
    return (hasRun || tally.error !== undefined) && this.#steps.get(handlerOf(tally))?.handler !== undefined;
  }

  #report(event: string, tally: Tally, now: number, writer: EventWriter): void {
    const { name: flow } = this.plan, { trigger = null, time: startedAt = now, hops = 0, trace } = tally;
    const id = event.startsWith(":") ? null : `${flow}:${event}`;
    const record = summaryRecord({ ...tally, flow, id, trigger, startedAt, endedAt: now });
    writer.add({ time: now, hops: hops + 1, trace }, [record]);
  }
}

function sum(before: Tally, change: Tally): Tally {
  const tally = { ...change, ...before, error: before.error ?? change.error };
  for (const name of SUMS) tally[name] += change[name];
  if (tally.share !== undefined) tally.share = (before.share ?? 0) + (change.share ?? 0);
  return tally;
}

/** The records at a gate wait for a dead letter until somebody retries or drops it, and somebody must be told to. */
function isOver({ share = 1, waiting, gated, error }: Tally): boolean {
  return share >= WHOLE && waiting <= 0 && (gated <= 0 || error !== undefined);
}
