import { setImmediate } from "node:timers";
import type { Clock } from "../util/clock.ts";
import { EventWriter } from "../messaging/event.ts";
import { traceOf } from "../messaging/trace_context.ts";
import { ConflictError, type LogBounds, type Store, StoreError } from "../contracts/store.ts";
import { type Receipt, Refusal, type Submission } from "../contracts/trigger.ts";
import type { ReplyWaiters } from "./reply_waiters.ts";
import { IdempotencyKeys, type TriggerKey } from "./idempotency_keys.ts";
import { eventId, localId, type ServedKeys } from "./keys.ts";
import { entryOf, type EventLog } from "./event_log.ts";

export const DEFAULT_MAX_BACKLOG = 1_000_000;
/** The usual size of an event without its records. */
const HEAD_BYTES = 256;

export interface Sender {
  trigger: string;
  maxBacklog: number;
}

interface PendingEvent {
  sender: Sender;
  event: Submission;
  resolve(receipt: Receipt): void;
  reject(error: unknown): void;
  /** Later events of the same group that have its idempotency key. */
  repeats?: PendingEvent[];
}

/**
 * Appends events to a flow's log with group commit: those that arrive during one commit share the next. An event is
 * acknowledged once it is stored, without waiting for the flow to process it.
 */
export class Intake {
  readonly store: Store;
  readonly keys: ServedKeys;
  readonly idempotencyKeys: IdempotencyKeys;
  #pending: PendingEvent[] = [];
  #writing?: Promise<void>;
  #isClosed = false;
  /** The bounds as last read. The backlog is no longer than that, unless other processes have appended. */
  #bounds?: LogBounds;

  constructor(readonly log: EventLog, readonly replyWaiters: ReplyWaiters, readonly clock: Clock) {
    ({ store: this.store, keys: this.keys } = log);
    this.idempotencyKeys = new IdempotencyKeys(this.store, this.keys, clock);
  }

  submit(sender: Sender, event: Submission): Promise<Receipt> {
    if (this.#isClosed) return Promise.reject(new Refusal("stopping", "the server is stopping"));
    return this.log.lastAppend = new Promise<Receipt>((resolve, reject) => {
      this.#pending.push({ sender, event, resolve, reject });
      this.#writing ??= this.#writeAll();
    });
  }

  /** Refuses further events, and resolves once the others are stored. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#writing;
  }

  /** Forgets the idempotency keys that are older than a day, and their replies. */
  async expire(): Promise<void> {
    await this.idempotencyKeys.expire();
    await this.replyWaiters.stored.expire();
  }

  async #writeAll(): Promise<void> {
    while (this.#pending.length > 0) {
      // Requests that arrived together are submitted one by one. Yielding lets them share a commit.
      await new Promise(setImmediate);
      // Only events with the very same checks share a commit, so that a conflict fails no other.
      const { checks } = this.#pending[0].event;
      const other = this.#pending.findIndex(({ event }) => event.checks !== checks);
      const group = this.#pending.splice(0, other < 0 ? Infinity : other);
      await this.#write(group).catch((error) => {
        const isRefusal = error instanceof StoreError && !(error instanceof ConflictError);
        const reason = isRefusal ? new Refusal("store", error.message, { cause: error }) : error;
        for (const { reject } of group) reject(reason);
      });
    }
    this.#writing = undefined;
  }

  async #write(group: PendingEvent[]): Promise<void> {
    using _expected = group.some(({ event }) => event.waitFor !== undefined)
      ? await this.replyWaiters.expect()
      : undefined;
    const hasKeys = group.some(({ event }) => event.idempotencyKey !== undefined);
    const fresh = hasKeys ? await this.#withoutRepeats(group) : group;
    const limit = fresh.reduce((least, { sender }) => Math.min(least, sender.maxBacklog), Infinity);
    if (!this.#bounds || this.#bounds.end - this.#bounds.start + fresh.length > limit) {
      this.#bounds = await this.log.backlogBounds(new Set(fresh.map(({ sender }) => sender.trigger)));
    }
    const { taken, entries } = this.#encode(fresh, this.#bounds.end - this.#bounds.start);
    if (taken.length === 0) return;
    const changes = {
      checks: taken[0].event.checks ?? [],
      writes: taken.flatMap(({ event }) => event.writes ?? []),
      appends: [{ log: this.keys.events, entries: entries.map(entryOf) }],
      isIntake: true,
    };
    let first: number;
    try {
      [first] =
        (await this.store.commit(hasKeys ? this.idempotencyKeys.addTo(changes, keysByIndex(taken)) : changes)).offsets;
    } catch (error) {
      // Another process stored one of the idempotency keys first.
      const isRace = error instanceof ConflictError && !changes.checks.some(({ key }) => key === error.key);
      if (isRace) return await this.#write(taken.flatMap((each) => [each, ...each.repeats ?? []]));
      throw error;
    }
    this.log.cache(first, entries);
    this.#bounds.end = first + taken.length;
    taken.forEach((pending, index) => this.#acknowledge(pending, first + index));
  }

  #encode(group: PendingEvent[], backlog: number): { taken: PendingEvent[]; entries: Uint8Array[] } {
    const size = group.reduce((sum, { event: { records } }) => sum + records.length + HEAD_BYTES, 0);
    const writer = new EventWriter(size), time = this.clock.now();
    const taken = group.filter(({ sender: { trigger, maxBacklog }, event, reject, repeats }) => {
      try {
        if (backlog >= maxBacklog) {
          throw new Refusal("backlog", `${backlog} events are waiting for the flow, which is its \`max_backlog\``);
        }
        const { hops, metadata, waitFor, takesRejects, records } = event;
        const keepsReply = waitFor !== undefined && event.idempotencyKey !== undefined;
        writer.add(
          { time, waitFor, keepsReply, takesRejects, trigger, hops, trace: traceOf(event), metadata },
          records,
        );
        return ++backlog;
      } catch (error) {
        reject(error);
        repeats?.forEach((repeat) => repeat.reject(error));
      }
    });
    return { taken, entries: writer.entries() };
  }

  #acknowledge({ sender: { trigger }, event, resolve, repeats }: PendingEvent, offset: number): void {
    const id = eventId(this.keys.flow, trigger, offset), { waitFor } = event;
    const ending = waitFor === undefined ? undefined : this.replyWaiters.wait(localId(trigger, offset), waitFor, event);
    resolve({ id, isRepeat: false, ending });
    repeats?.forEach((repeat) => this.#acknowledgeRepeat(repeat, id));
  }

  #acknowledgeRepeat({ event: { waitFor, signal }, resolve }: PendingEvent, id: string): void {
    if (waitFor === undefined) resolve({ id, isRepeat: true });
    else resolve({ id, isRepeat: true, ending: this.replyWaiters.waitAgain(id, waitFor, signal) });
  }

  /** Answers the events whose keys are stored, and attaches each repeat within the group to its first event. */
  async #withoutRepeats(group: PendingEvent[]): Promise<PendingEvent[]> {
    const keyed = group.filter(({ event }) => event.idempotencyKey !== undefined);
    const ids = await this.idempotencyKeys.find(keyed.map(keyOf));
    const firsts = new Map<string, PendingEvent>(), repeats = new Set<PendingEvent>();
    keyed.forEach((pending, index) => {
      const id = ids[index], name = JSON.stringify(keyOf(pending));
      pending.repeats = [];
      if (id !== undefined) this.#acknowledgeRepeat(pending, id);
      else if (firsts.has(name)) firsts.get(name)!.repeats!.push(pending);
      else return firsts.set(name, pending);
      repeats.add(pending);
    });
    return group.filter((pending) => !repeats.has(pending));
  }
}

function keyOf({ sender, event }: PendingEvent): TriggerKey {
  return [sender.trigger, event.idempotencyKey!];
}

function keysByIndex(events: PendingEvent[]): Map<number, TriggerKey> {
  const keyed = events.entries().filter(([, { event }]) => event.idempotencyKey !== undefined);
  return new Map(keyed.map(([index, pending]) => [index, keyOf(pending)]));
}
