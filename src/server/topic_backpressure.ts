import type { Plan, PlanStep } from "../contracts/plan.ts";
import type { Key, Store } from "../contracts/store.ts";
import { Topic } from "../contracts/topic.ts";
import { DEFAULT_MAX_BACKLOG } from "./intake.ts";
import type { Membership } from "./memberships.ts";

/** A served flow, as a writer and reader of topics. */
interface TopicClient {
  readonly plan: Plan;
  memberships(): Membership[];
  trigger(id: string): PlanStep;
  maxBacklogOf(trigger: PlanStep): number | undefined;
}

/** How many more messages fit and, if none do, why. */
export interface Room {
  messages: number;
  obstacle?: string;
}

export function leastOf(rooms: Room[]): Room {
  return rooms.reduce((least, room) => room.messages < least.messages ? room : least, { messages: Infinity });
}

/**
 * Bounds the topics that flows write. While one is full, the flows upstream of it stop consuming their event logs,
 * where `max_backlog` then refuses more. They keep reading topics, so flows that feed each other can't deadlock.
 */
export class TopicBackpressure {
  /** The topics that each flow writes, as seen in its commits: a template or a script may name any topic. */
  readonly #logs = new WeakMap<Plan, Map<string, Key>>();

  constructor(readonly store: Store, readonly flows: () => readonly TopicClient[]) {}

  note(writer: TopicClient, logs: readonly Key[]): void {
    for (const log of logs) this.#logsOf(writer).set(JSON.stringify(log), log);
  }

  /** The least room among the topics that the flow's events lead to. */
  async roomFor(flow: TopicClient): Promise<Room> {
    const reached = new Set([flow]), rooms: Room[] = [];
    for (const writer of reached) {
      const logs = this.#logsOf(writer);
      await Promise.all(Array.from(logs, async ([name, log]) => {
        const readers = this.#readersOf(log), room = await this.roomIn(log, writer.plan.maxBacklog);
        for (const { flow } of readers) reached.add(flow);
        // Forgetting those that are neither read nor full keeps the map small.
        if (!room.obstacle && readers.length === 0) logs.delete(name);
        rooms.push(room);
      }));
    }
    return leastOf(rooms);
  }

  /** A group may fall behind by the lower `max_backlog` of its trigger and the writer. */
  async roomIn(log: Key, writersLimit?: number): Promise<Room> {
    const readers = this.#readersOf(log), { start, end } = await this.store.bounds(log);
    const limitOf = (group?: string) => {
      const limits = [writersLimit, ...readers.filter((each) => each.group === group).map(({ limit }) => limit)];
      const given = limits.filter((limit) => limit !== undefined);
      return given.length > 0 ? Math.min(...given) : DEFAULT_MAX_BACKLOG;
    };
    const atLeast = Math.min(limitOf(), ...readers.map(({ group }) => limitOf(group))) - (end - start);
    if (atLeast > 0) return { messages: atLeast };
    const topic = new Topic(log, String(log.at(-1))), groups = await topic.groups(this.store);
    const full = (how: string) => ({
      messages: 0,
      obstacle: `the topic "${topic.label}" is at its \`max_backlog\`${how}`,
    });
    if (groups.length === 0 && topic.isNamed) return full(", and nothing reads it");
    return leastOf(groups.map(({ name, offset }) => {
      const messages = limitOf(name) - (end - Math.max(offset, start));
      return messages > 0 ? { messages } : full(` for the group "${name}"`);
    }));
  }

  #logsOf({ plan }: TopicClient): Map<string, Key> {
    return this.#logs.getOrInsertComputed(plan, () => new Map());
  }

  #readersOf(log: Key): { flow: TopicClient; group: string; limit?: number }[] {
    const name = JSON.stringify(log);
    return this.flows().flatMap((flow) =>
      flow.memberships().filter(({ topic }) => JSON.stringify(topic.log) === name).map(({ trigger, group }) => {
        return { flow, group, limit: flow.maxBacklogOf(flow.trigger(trigger)) };
      })
    );
  }
}
