import type { StepContext } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import { StoredEvent } from "../../messaging/event.ts";
import type { Piece, Source, SourceRun } from "../../contracts/source.ts";
import type { Lease, Store } from "../../contracts/store.ts";
import type { Topic } from "../../contracts/topic.ts";
import { EventReader } from "../../formats/json/events.ts";

const PAGE = 10_000;

/**
 * Under `run`, reads what a topic holds for a group when the run begins. The group moves on only after the sinks have
 * published, so a run that fails or is killed leaves every message for the next.
 */
export class Backlog implements Source {
  #held?: { store: Store; lease: Lease };
  #end?: number;
  #leavesAll: boolean;

  constructor(readonly topic: Topic, readonly group: string, readonly context: StepContext) {
    // `--limit` is for a look, and would otherwise take the messages that it cuts off.
    this.#leavesAll = context.plan.steps.some(({ id }) => id === `${context.step.id}/(limit)`);
  }

  async *read({ position }: SourceRun): AsyncGenerator<Piece> {
    const { topic, group, context } = this, store = await context.store.open(), key = topic.groupKey(group);
    const lease = await store.acquire(key, `a run (process ${Deno.pid})`);
    if (!lease) throw new SoharaError(`another process is reading the topic "${topic.label}" for the group "${group}"`);
    this.#held = { store, lease };
    const [entry, { start, end }] = await Promise.all([store.get(key), store.bounds(topic.log)]);
    const committed = entry ? topic.groupIn(entry.value).offset : start, reader = new EventReader(context.step.id);
    if (!entry && !this.#leavesAll) await this.#advance(start);
    for (let next = this.#end = Math.max(committed, position as number ?? 0); next < end;) {
      const { offset, entries } = await store.read(topic.log, next, Math.min(end - next, PAGE));
      if (entries.length === 0) return;
      next = offset + entries.length;
      yield {
        ...reader.read(entries.map((each, i) => new StoredEvent(each, topic.positionOf(offset + i)))),
        position: next,
      };
      this.#end = next;
    }
  }

  async acknowledge(): Promise<void> {
    if (this.#held && this.#end !== undefined && !this.#leavesAll) await this.#advance(this.#end);
  }

  async close(): Promise<void> {
    await this.#held?.lease.release();
  }

  async #advance(offset: number): Promise<void> {
    const { store, lease } = this.#held!;
    await store.commit({ lease, ...await this.topic.advance(store, { name: this.group, offset }) });
  }
}
