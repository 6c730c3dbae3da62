import { ConflictError, type Store } from "../contracts/store.ts";
import { Topic } from "../contracts/topic.ts";
import { Refusal } from "../contracts/trigger.ts";
import type { Value } from "../data/value.ts";
import { type Cause, EventWriter } from "../messaging/event.ts";
import type { Clock } from "../util/clock.ts";
import { CommitQueue, type Queued } from "./commit_queue.ts";
import { IdempotencyKeys, type TriggerKey } from "./idempotency_keys.ts";
import { SENT_KEYS } from "./keys.ts";
import type { TopicBackpressure } from "./topic_backpressure.ts";

interface Sending {
  topic: string;
  entries: Uint8Array[];
  key?: string;
}

type Pending = Queued<Sending, { repeat: boolean }>;

/** Adds messages from outside the flows to topics, for the admin API and for workers. */
export class TopicIntake {
  readonly idempotencyKeys: IdempotencyKeys;
  readonly #queue = new CommitQueue(async (group: Pending[]) => {
    for (const [topic, own] of Map.groupBy(group, ({ request }) => request.topic)) await this.#append(topic, own);
  });

  constructor(readonly store: Store, readonly clock: Clock, readonly backpressure: TopicBackpressure) {
    this.idempotencyKeys = new IdempotencyKeys(store, SENT_KEYS, clock);
  }

  /** Resolves once the messages are durable. It adds all or none, and none if the topic has had the key within a day. */
  send(topic: string, records: readonly Value[], cause: Cause, key?: string): Promise<{ repeat: boolean }> {
    const writer = new EventWriter(), head = { ...cause, time: this.clock.now() };
    for (const record of records) writer.add(head, [record]);
    const entries = writer.entries();
    return this.#queue.add({ topic, entries, key }, entries.reduce((sum, { length }) => sum + length, 0));
  }

  async #append(topic: string, group: Pending[]): Promise<void> {
    const { log } = Topic.named(topic), keys = group.flatMap(({ request }) => request.key ?? []);
    const [room, ids] = await Promise.all([
      this.backpressure.roomIn(log),
      keys.length > 0 ? this.idempotencyKeys.find(keys.map((key) => [topic, key])) : [],
    ]);
    const known = new Set(keys.filter((_, index) => ids[index] !== undefined));
    const entries: Uint8Array[] = [], fresh = new Map<number, TriggerKey>(), taken = new Map<Pending, boolean>();
    for (const pending of group) {
      const { key, entries: own } = pending.request, left = room.messages - entries.length;
      if (key !== undefined && known.has(key)) taken.set(pending, true);
      else if (own.length > left) {
        const reason = room.obstacle ?? `\`max_backlog\` leaves the topic room for ${left} more messages`;
        pending.reject(new Refusal("backlog", reason));
      } else {
        if (key !== undefined) known.add(key), fresh.set(entries.length, [topic, key]);
        for (const entry of own) entries.push(entry);
        taken.set(pending, false);
      }
    }
    const changes = { isIntake: true, checks: [], appends: [{ log, entries }] };
    try {
      if (entries.length > 0) {
        await this.store.commit(fresh.size > 0 ? this.idempotencyKeys.addTo(changes, fresh) : changes);
      }
    } catch (error) {
      // Another node stored one of the keys first.
      if (error instanceof ConflictError) return await this.#append(topic, [...taken.keys()]);
      throw error;
    }
    for (const [{ resolve }, repeat] of taken) resolve({ repeat });
  }
}
