import type { StoredEvent } from "../../messaging/event.ts";
import type { Awaitable } from "../../contracts/step.ts";
import type { Key, LogPage, Store } from "../../contracts/store.ts";
import type { Advance } from "../../contracts/topic.ts";
import { type Membership, membersOf, partitionOffsetsKey } from "../memberships.ts";
import type { EventLog } from "../event_log.ts";
import { PARTITIONS, type Spread } from "./assignment.ts";

/** A log that a flow reads, and how far it has come. */
export interface Feed {
  log: Key;
  /** The trigger of every event, where they don't each name theirs. */
  trigger?: string;
  /** The entry that has the cursor, unless that is the log's start. */
  cursorKey?: Key;
  /** Other flows and runs may read from the same cursor, as competing consumers. Each round is done under this lease. */
  competition?: { lease: Key; hasCompetitors(): Promise<boolean> };
  /** The prefix of the keys under which members store how far their partitions are past the cursor. See `Cursors`. */
  ahead: Key;
  /** Feeds with the same rule partition the log in the same way. */
  rule: string;
  /** Absent where each record goes by its key. */
  partitionOf?(event: StoredEvent, offset: number): number;
  positionOf(offset: number): number | string;
  /** The offset of the first event that no checkpoint covers. */
  cursor(): Promise<number>;
  read(from: number, limit: number): Promise<LogPage>;
  advance(offset: number): Awaitable<Advance>;
}

/** The flow's own log, then the topics that it follows. */
export function feedsOf(
  own: EventLog,
  memberships: readonly Membership[],
  spreads: ReadonlyMap<string, Spread>,
): Feed[] {
  const topics = memberships.map((each) => {
    const alike = memberships.filter(({ topic, group }) => group === each.group && topic.label === each.topic.label);
    return topicFeed(own.store, each, spreads.get(each.trigger)!, alike.length > 1);
  });
  return [ownFeed(own, spreads), ...topics];
}

/** The flow is this log's only reader, so the log's start is the cursor. */
function ownFeed(own: EventLog, spreads: ReadonlyMap<string, Spread>): Feed {
  const { store, keys: { events: log, partitionOffsets: ahead } } = own;
  const inOrder = [...spreads.keys().filter((trigger) => spreads.get(trigger) !== "offset")].sort();
  return {
    log,
    ahead,
    rule: JSON.stringify(inOrder),
    partitionOf: (event, offset) => inOrder.length > 0 && inOrder.includes(event.trigger) ? 0 : offset % PARTITIONS,
    positionOf: (offset) => offset,
    cursor: async () => (await store.bounds(log)).start,
    read: (from, limit) => own.read(from, limit),
    advance(before) {
      own.forget(before);
      return { writes: [], trims: [{ log, before }] };
    },
  };
}

function topicFeed(store: Store, membership: Membership, spread: Spread, sharesGroupInFlow: boolean): Feed {
  const { topic, trigger, group, interest, isShared, orderBy } = membership, cursorKey = topic.groupKey(group);
  const hasCompetitors = async () => sharesGroupInFlow || (await membersOf(store, topic, group)).length > 1;
  return {
    log: topic.log,
    trigger,
    cursorKey,
    competition: isShared ? { lease: cursorKey, hasCompetitors } : undefined,
    ahead: partitionOffsetsKey(topic, group),
    rule: spread === "key" ? `${trigger} by ${orderBy!.source}` : spread,
    partitionOf: spread === "key" ? undefined : (_, offset) => spread === "none" ? 0 : offset % PARTITIONS,
    positionOf: (offset) => topic.positionOf(offset),
    async cursor() {
      const [entry, { start }] = await Promise.all([store.get(cursorKey), store.bounds(topic.log)]);
      return Math.max(entry ? topic.groupIn(entry.value).offset : 0, start);
    },
    read: (from, limit) => store.read(topic.log, from, limit),
    advance: (offset) => topic.advance(store, { name: group, offset, interest }),
  };
}

export async function backlogOf(store: Store, feed: Feed): Promise<number> {
  const cursor = await feed.cursor();
  return (await store.bounds(feed.log)).end - cursor;
}
