import { setImmediate } from "node:timers";
import type { Clock } from "../util/clock.ts";
import { fromBytes, toBytes } from "../data/codec.ts";
import { EventWriter } from "../messaging/event.ts";
import { type Changeset, ConflictError, type LogBounds, type Store, StoreError } from "../contracts/store.ts";
import { type Receipt, Refusal, type Submission } from "../contracts/trigger.ts";
import type { ReplyWaiters } from "./reply_waiters.ts";
import { eventId, localId, type ServedKeys } from "./keys.ts";
import { entryOf, type OwnLog } from "./own_log.ts";

export const DEFAULT_MAX_BACKLOG = 1_000_000;
const KEYS_KEPT_FOR = 24 * 3_600_000;
/** About what an event takes besides its records. */
const HEAD_BYTES = 256;
const TRACEPARENT = /^00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}$/;

export function validTraceparent(text: string | undefined): string | undefined {
  return text !== undefined && TRACEPARENT.test(text) ? text : undefined;
}

export interface Sender {
  trigger: string;
  maxBacklog: number;
}

interface Waiting {
  sender: Sender;
  event: Submission;
  resolve(receipt: Receipt): void;
  reject(error: unknown): void;
  /** Later ones of the same group with its idempotency key. */
  repeats?: Waiting[];
}

interface KeysByAge {
  time: number;
  keys: [trigger: string, key: string][];
}

/** Appends events to a flow's log. While one commit is under way the next gathers, and it never waits for the flow. */
export class Intake {
  readonly store: Store;
  readonly keys: ServedKeys;
  #waiting: Waiting[] = [];
  #writing?: Promise<void>;
  #isClosed = false;
  /** As last seen, so the backlog is at most this long but for what other processes have added. */
  #bounds?: LogBounds;

  constructor(readonly log: OwnLog, readonly replyWaiters: ReplyWaiters, readonly clock: Clock) {
    ({ store: this.store, keys: this.keys } = log);
  }

  submit(sender: Sender, event: Submission): Promise<Receipt> {
    if (this.#isClosed) return Promise.reject(new Refusal("stopping", "the server is stopping"));
    return new Promise((resolve, reject) => {
      this.#waiting.push({ sender, event, resolve, reject });
      this.#writing ??= this.#writeAll();
    });
  }

  /** Refuses further events, and resolves once the others are stored. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#writing;
  }

  /** Forgets the idempotency keys that have had their day. */
  async forgetOldKeys(): Promise<void> {
    const { store, keys } = this, log = keys.idempotencyAges;
    while (true) {
      const { offset, entries } = await store.read(log, 0, 100);
      const ages = entries.map((entry) => fromBytes<KeysByAge>(entry));
      const young = ages.findIndex(({ time }) => time > this.clock.now() - KEYS_KEPT_FOR);
      const old = young < 0 ? ages : ages.slice(0, young);
      if (old.length === 0) return;
      const writes = old.flatMap((age) => age.keys.map((key) => ({ key: keys.idempotency(...key), value: null })));
      await store.commit({ writes, trims: [{ log, before: offset + old.length }] });
    }
  }

  async #writeAll(): Promise<void> {
    while (this.#waiting.length > 0) {
      // Requests that have arrived together are handed in one by one, and should share a commit.
      await new Promise(setImmediate);
      // An event with checks goes alone, so that it alone fails them.
      const checked = this.#waiting.findIndex(({ event }) => event.checks);
      const group = this.#waiting.splice(0, checked < 0 ? Infinity : Math.max(checked, 1));
      await this.#write(group).catch((error) => {
        const isRefusal = error instanceof StoreError && !(error instanceof ConflictError);
        const reason = isRefusal ? new Refusal("store", error.message, { cause: error }) : error;
        for (const { reject } of group) reject(reason);
      });
    }
    this.#writing = undefined;
  }

  async #write(group: Waiting[]): Promise<void> {
    using _expected = group.some(({ event }) => event.waitFor !== undefined)
      ? await this.replyWaiters.expect()
      : undefined;
    const hasKeys = group.some(({ event }) => event.idempotencyKey !== undefined);
    const fresh = hasKeys ? await this.#withoutRepeats(group) : group;
    const limit = fresh.reduce((least, { sender }) => Math.min(least, sender.maxBacklog), Infinity);
    if (!this.#bounds || this.#bounds.end - this.#bounds.start + fresh.length > limit) {
      this.#bounds = await this.log.waiting();
    }
    const { taken, entries } = this.#encode(fresh, this.#bounds.end - this.#bounds.start);
    if (taken.length === 0) return;
    const changes = {
      checks: taken.flatMap(({ event }) => event.checks ?? []),
      writes: taken.flatMap(({ event }) => event.writes ?? []),
      appends: [{ log: this.keys.events, entries: entries.map(entryOf) }],
    };
    let first: number;
    try {
      [first] = (await this.store.commit(hasKeys ? this.#withKeys(changes, taken) : changes)).offsets;
    } catch (error) {
      // Another process stored one of the idempotency keys first.
      const isRace = error instanceof ConflictError && !changes.checks.some(({ key }) => key === error.key);
      if (isRace) return await this.#write(taken.flatMap((each) => [each, ...each.repeats ?? []]));
      throw error;
    }
    this.log.remember(first, entries);
    this.#bounds.end = first + taken.length;
    taken.forEach((waiting, index) => this.#acknowledge(waiting, first + index));
  }

  #encode(group: Waiting[], backlog: number): { taken: Waiting[]; entries: Uint8Array[] } {
    const size = group.reduce((sum, { event: { records } }) => sum + records.length + HEAD_BYTES, 0);
    const writer = new EventWriter(size), time = this.clock.now();
    const taken = group.filter(({ sender: { trigger, maxBacklog }, event, reject, repeats }) => {
      try {
        if (backlog >= maxBacklog) {
          throw new Refusal("backlog", `${backlog} events are waiting for the flow, which is its \`max_backlog\``);
        }
        const { hops, metadata, traceparent, waitFor } = event;
        writer.add({ time, waitFor, trigger, hops, trace: validTraceparent(traceparent), metadata }, event.records);
        return ++backlog;
      } catch (error) {
        reject(error);
        repeats?.forEach((repeat) => repeat.reject(error));
      }
    });
    return { taken, entries: writer.entries() };
  }

  #acknowledge({ sender: { trigger }, event: { waitFor }, resolve, repeats }: Waiting, offset: number): void {
    const id = eventId(this.keys.flow, trigger, offset);
    const ending = waitFor === undefined ? undefined : this.replyWaiters.wait(localId(trigger, offset), waitFor);
    resolve({ id, isRepeat: false, ending });
    repeats?.forEach((repeat) => repeat.resolve({ id, isRepeat: true }));
  }

  /** Answers the events whose keys are stored, and hangs those that repeat one of the group on the first. */
  async #withoutRepeats(group: Waiting[]): Promise<Waiting[]> {
    const keyed = group.filter(({ event }) => event.idempotencyKey !== undefined);
    const stored = await this.store.getMany(keyed.map((waiting) => this.#keyOf(waiting)));
    const firsts = new Map<string, Waiting>(), repeats = new Set<Waiting>();
    keyed.forEach((waiting, index) => {
      const entry = stored[index], name = JSON.stringify([waiting.sender.trigger, waiting.event.idempotencyKey]);
      waiting.repeats = [];
      if (entry) waiting.resolve({ id: this.#idOf(waiting, fromBytes(entry.value)), isRepeat: true });
      else if (firsts.has(name)) firsts.get(name)!.repeats!.push(waiting);
      else return firsts.set(name, waiting);
      repeats.add(waiting);
    });
    return group.filter((waiting) => !repeats.has(waiting));
  }

  #withKeys(changes: Required<Pick<Changeset, "checks" | "writes" | "appends">>, taken: Waiting[]): Changeset {
    const keyed = [...taken.entries()].filter(([, { event }]) => event.idempotencyKey !== undefined);
    const offsetWrites = keyed.map(([index, waiting]) => ({ key: this.#keyOf(waiting), index }));
    const keys: KeysByAge["keys"] = keyed.map(([, { sender, event }]) => [sender.trigger, event.idempotencyKey!]);
    const age = toBytes({ time: this.clock.now(), keys } satisfies KeysByAge);
    return {
      checks: [...changes.checks, ...offsetWrites.map(({ key }) => ({ key, version: null }))],
      writes: changes.writes,
      appends: [...changes.appends, { log: this.keys.idempotencyAges, entries: [age] }],
      offsetWrites,
    };
  }

  /** A key that release 0.1.0 stored holds the id itself. */
  #idOf({ sender }: Waiting, stored: number | string): string {
    return typeof stored === "string" ? stored : eventId(this.keys.flow, sender.trigger, stored);
  }

  #keyOf({ sender, event }: Waiting) {
    return this.keys.idempotency(sender.trigger, event.idempotencyKey!);
  }
}
