import type { Key, Store } from "../core/store.ts";
import { Topic } from "../core/topic.ts";
import { DEFAULT_MAX_BACKLOG } from "./intake.ts";
import type { ServedFlow } from "./served_flow.ts";

/**
 * Bounds the topics that flows write. While one is full, the flows that lead to it leave the events of their own logs
 * waiting, where `max_backlog` refuses more. They go on reading topics, so flows that feed each other can't deadlock.
 */
export class Outlets {
  /** Learnt from commits, as a template or a script may name any topic. One that is neither read nor full is forgotten. */
  readonly #logs = new WeakMap<ServedFlow["plan"], Map<string, Key>>();

  constructor(readonly store: Store, readonly flows: () => readonly ServedFlow[]) {}

  note(writer: ServedFlow, logs: readonly Key[]): void {
    for (const log of logs) this.#logsOf(writer).set(JSON.stringify(log), log);
  }

  /** Says which topic is full, of those that the flow's events lead to. */
  async obstacleOf(flow: ServedFlow): Promise<string | undefined> {
    const reached = new Set([flow]);
    for (const writer of reached) {
      const logs = this.#logsOf(writer);
      const obstacles = await Promise.all(Array.from(logs, async ([name, log]) => {
        const readers = this.#readersOf(log), obstacle = await this.whyFull(log, writer.plan.maxBacklog);
        for (const { flow } of readers) reached.add(flow);
        if (!obstacle && readers.length === 0) logs.delete(name);
        return obstacle;
      }));
      if (obstacles.some(Boolean)) return obstacles.find(Boolean);
    }
  }

  /** A group may fall behind by the lower `max_backlog` of its trigger and the writer. */
  async whyFull(log: Key, writersLimit?: number): Promise<string | undefined> {
    const readers = this.#readersOf(log), { start, end } = await this.store.bounds(log);
    const limitOf = (group?: string) => {
      const limits = [writersLimit, ...readers.filter((each) => each.group === group).map(({ limit }) => limit)];
      const given = limits.filter((limit) => limit !== undefined);
      return given.length > 0 ? Math.min(...given) : DEFAULT_MAX_BACKLOG;
    };
    if (end - start < Math.min(limitOf(), ...readers.map(({ group }) => limitOf(group)))) return undefined;
    const topic = new Topic(log, String(log.at(-1))), groups = await topic.groups(this.store);
    const isFull = `the topic "${topic.label}" is at its \`max_backlog\``;
    if (groups.length === 0) return topic.isNamed ? `${isFull}, and nothing reads it` : undefined;
    const behind = groups.find(({ name, offset }) => end - Math.max(offset, start) >= limitOf(name));
    return behind && `${isFull} for the group "${behind.name}"`;
  }

  #logsOf({ plan }: ServedFlow): Map<string, Key> {
    return this.#logs.getOrInsertComputed(plan, () => new Map());
  }

  #readersOf(log: Key): { flow: ServedFlow; group: string; limit?: number }[] {
    const name = JSON.stringify(log);
    return this.flows().flatMap((flow) =>
      flow.memberships().filter(({ topic }) => JSON.stringify(topic.log) === name).map(({ trigger, group }) => {
        return { flow, group, limit: flow.maxBacklogOf(flow.trigger(trigger)) };
      })
    );
  }
}
