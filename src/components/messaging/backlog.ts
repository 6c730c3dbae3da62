import type { StepContext } from "../../contracts/context.ts";
import { isCutByLimitFlag } from "../../contracts/plan.ts";
import { SoharaError } from "../../util/errors.ts";
import { StoredEvent } from "../../messaging/event.ts";
import type { Piece, Source, SourceRun } from "../../contracts/source.ts";
import type { Lease, Store } from "../../contracts/store.ts";
import type { Topic } from "../../contracts/topic.ts";
import type { Value } from "../../data/value.ts";
import { EventReader } from "../../formats/json/events.ts";

const PAGE = 10_000;

/**
 * Under `run`, reads what a topic holds for a group when the run begins. The group moves on only after the sinks have
 * published, so a run that fails or is killed leaves every message for the next.
 */
export class Backlog implements Source {
  #lease?: Lease;

  constructor(readonly topic: Topic, readonly group: string, readonly context: StepContext) {}

  async *read({ position }: SourceRun): AsyncGenerator<Piece> {
    const { topic, context } = this, store = await context.store.open(), reader = new EventReader(context.step.id);
    const committed = await this.#committedOffset(store), { start, end } = await store.bounds(topic.log);
    if (committed === undefined && !isCutByLimitFlag(context.plan, context.step)) await this.acknowledge(start);
    for (let next = Math.max(committed ?? start, position as number ?? 0); next < end;) {
      const { offset, entries } = await store.read(topic.log, next, Math.min(end - next, PAGE));
      if (entries.length === 0) return;
      next = offset + entries.length;
      yield {
        ...reader.read(entries.map((each, i) => new StoredEvent(each, topic.positionOf(offset + i)))),
        position: next,
      };
    }
  }

  async acknowledge(position: Value): Promise<void> {
    const store = await this.context.store.open(), offset = position as number;
    // Before a run is resumed, another process may have moved the group further.
    if (offset <= (await this.#committedOffset(store) ?? -1)) return;
    await store.commit({ lease: this.#lease, ...await this.topic.advance(store, { name: this.group, offset }) });
  }

  async close(): Promise<void> {
    await this.#lease?.release();
  }

  /** Takes the group's lease first, so that nobody else moves the offset. */
  async #committedOffset(store: Store): Promise<number | undefined> {
    const { topic, group } = this, key = topic.groupKey(group);
    this.#lease ??= await store.acquire(key, `a run (process ${Deno.pid})`);
    if (!this.#lease) {
      throw new SoharaError(`another process is reading the topic "${topic.label}" for the group "${group}"`);
    }
    const entry = await store.get(key);
    return entry && topic.groupIn(entry.value).offset;
  }
}
