import type { Awaitable } from "../../core/step.ts";
import type { Key, Store } from "../../core/store.ts";
import type { Advance } from "../../core/topic.ts";
import type { ServedKeys } from "../keys.ts";
import type { Membership } from "../memberships.ts";

/** A log that a flow reads, and how far it has come. */
export interface Feed {
  log: Key;
  /** The trigger of every event, where they don't each name theirs. */
  trigger?: string;
  /** Others read from the same cursor, so a round needs this lease. */
  lease?: Key;
  positionOf(offset: number): number | string;
  /** The first event that is not through, as committed. */
  cursor(): Promise<number>;
  advance(offset: number): Awaitable<Advance>;
}

/** The flow is this log's only reader, so the log's start is the cursor. */
export function ownFeed(store: Store, { events: log }: ServedKeys): Feed {
  return {
    log,
    positionOf: (offset) => offset,
    cursor: async () => (await store.bounds(log)).start,
    advance: (before) => ({ writes: [], trims: [{ log, before }] }),
  };
}

export function topicFeed(store: Store, { topic, trigger, group, interest, isShared }: Membership): Feed {
  return {
    log: topic.log,
    trigger,
    lease: isShared ? topic.groupKey(group) : undefined,
    positionOf: (offset) => topic.positionOf(offset),
    async cursor() {
      const [entry, { start }] = await Promise.all([store.get(topic.groupKey(group)), store.bounds(topic.log)]);
      return Math.max(entry ? topic.groupIn(entry.value).offset : 0, start);
    },
    advance: (offset) => topic.advance(store, { name: group, offset, interest }),
  };
}

/** Groups that move on at the same time each see the others where they were, and so trim too little. */
export async function trimAgain(store: Store, feed: Feed, cursor: number, { trims: [done] }: Advance): Promise<void> {
  if (done.before === cursor) return;
  const { trims } = await feed.advance(cursor);
  if (trims[0].before > done.before) await store.commit({ trims });
}

export async function backlogOf(store: Store, feed: Feed): Promise<number> {
  const cursor = await feed.cursor();
  return (await store.bounds(feed.log)).end - cursor;
}
