import { fromBytes, toBytes } from "../data/codec.ts";
import type { LogEntry } from "../contracts/context.ts";
import type { Transaction } from "../contracts/transaction.ts";
import type { Key, Store } from "../contracts/store.ts";
import { ownGroup } from "../messaging/topic.ts";
import { Topic } from "../contracts/topic.ts";
import type { Subscription } from "../contracts/trigger.ts";
import { removeAll, transact } from "../store/transaction.ts";
import { MEMBER_FILES, type ServedKeys } from "./keys.ts";

/** A trigger's subscription to a topic, with its consumer group. */
export interface Membership extends Subscription {
  trigger: string;
  group: string;
  /** Other triggers may be in the group. */
  isShared: boolean;
}

type Joined = [log: Key, label: string, group: string];

/** Then a member id: how far the partitions are ahead of the group's offset. */
export function partitionOffsetsKey(topic: Topic, group: string): Key {
  return [...topic.log, "ahead", group];
}

function membersKey(topic: Topic, group: string): Key {
  return [...topic.log, "members", group];
}

/** The consumer groups of one served flow. */
export class ConsumerGroups {
  #joined?: Membership[];

  constructor(readonly store: Store, readonly keys: ServedKeys, readonly log: (entry: LogEntry) => void) {}

  /** Writes only on a change, so that a node with an older file does not undo another's groups at every pause. */
  async update(wanted: Membership[], file: string | undefined): Promise<void> {
    const { store, keys } = this, had = this.#joined;
    const nameOf = (all: Membership[]) =>
      JSON.stringify(all.map((each) => [each.topic.log, each.group, each.interest]));
    if (had && nameOf(had) === nameOf(wanted)) return;
    const leaving = (had ?? []).filter(({ topic }) => !wanted.some((each) => each.topic.label === topic.label));
    const unread = await Promise.all(leaving.map(async (each) => ({ ...each, count: await unreadBy(store, each) })));
    const left = await writeMemberships(store, keys, wanted, { file, had });
    for (const { trigger: step, topic: { label }, count } of unread) {
      if (count === 0 || !left.some((topic) => topic.label === label)) continue;
      const message = `the trigger is gone, and "${label}" no longer keeps the ${count} messages that it had not read`;
      this.log({ level: "warn", flow: keys.flow, step, message });
    }
    this.#joined = wanted;
  }
}

/** How many messages the topic has that the group has yet to read. */
async function unreadBy(store: Store, { topic, group }: Membership): Promise<number> {
  const [entry, { start, end }] = await Promise.all([store.get(topic.groupKey(group)), store.bounds(topic.log)]);
  return entry ? end - Math.max(topic.groupIn(entry.value).offset, start) : 0;
}

/** The flows that are in a group. */
export async function membersOf(store: Store, topic: Topic, group: string): Promise<string[]> {
  const entry = await store.get(membersKey(topic, group));
  return entry ? fromBytes(entry.value) : [];
}

/**
 * Joins the `wanted` groups, so that their topics keep messages for the flow from now on, and leaves the others. A group
 * is deleted with its last member, or its topic would never be trimmed again. Gives the topics that lost a group.
 *
 * `had` lists the groups that this node was in. Another node may have left them first, while this one still committed
 * offsets for them.
 */
export async function writeMemberships(
  store: Store,
  keys: ServedKeys,
  wanted: readonly Membership[],
  { file, had = [] }: { file?: string; had?: readonly Membership[] } = {},
): Promise<Topic[]> {
  const joined = ({ topic, group }: Membership): Joined => [topic.log, topic.label, group], now = wanted.map(joined);
  const left = new Map<string, Topic>();
  await transact(store, undefined, async (transaction) => {
    const editMembers = async (topic: Topic, group: string, edit: (flows: Set<string>) => void) => {
      const [stored] = await transaction.getMany([membersKey(topic, group)]);
      const flows = new Set(stored && fromBytes<string[]>(stored));
      edit(flows);
      transaction.write(membersKey(topic, group), flows.size > 0 ? toBytes([...flows]) : null);
      return flows.size;
    };
    const [stored] = await transaction.getMany([keys.memberships]),
      kept = new Set(now.map((each) => JSON.stringify(each)));
    const before = [...stored ? fromBytes<Joined[]>(stored) : [], ...had.map(joined)];
    const leaving = before.filter((each) => !kept.has(JSON.stringify(each)));
    for (const membership of wanted) {
      const { topic, group, interest, startsAtEnd } = membership;
      await editMembers(topic, group, (flows) => flows.add(keys.flow));
      const [[stored], { start, end }] = await Promise.all([
        transaction.getMany([topic.groupKey(group)]),
        store.bounds(topic.log),
      ]);
      const known = stored
        ? topic.groupIn(stored).offset
        : await offsetBeforeRename(transaction, keys, membership, leaving);
      const { key, value } = topic.writeOf({ name: group, offset: known ?? (startsAtEnd ? end : start), interest });
      transaction.write(key, value);
    }
    for (const [log, label, group] of leaving) {
      const topic = new Topic(log, label);
      if (await editMembers(topic, group, (flows) => flows.delete(keys.flow)) === 0) {
        transaction.write(topic.groupKey(group), null);
        await removeAll(store, partitionOffsetsKey(topic, group), transaction);
        left.set(JSON.stringify(log), topic);
      }
    }
    transaction.write(keys.memberships, toBytes(now));
    transaction.write([...MEMBER_FILES, keys.flow], file !== undefined && now.length > 0 ? toBytes(file) : null);
  });
  return [...left.values()];
}

/**
 * A trigger's own group is named after its id. If the flow leaves such a group as it joins one like it, the trigger was
 * renamed, and must neither miss what it had yet to read nor read anything again.
 */
async function offsetBeforeRename(
  transaction: Transaction,
  { flow }: ServedKeys,
  { topic, interest, isShared }: Membership,
  leaving: readonly Joined[],
): Promise<number | undefined> {
  const own = leaving.filter(([log, , group]) =>
    !isShared && group.startsWith(ownGroup(flow, "")) && JSON.stringify(log) === JSON.stringify(topic.log)
  );
  const stored = await transaction.getMany(own.map(([, , group]) => topic.groupKey(group)));
  const alike = stored.flatMap((entry) => entry ? topic.groupIn(entry) : []).filter((old) => old.interest === interest);
  return alike.length > 0 ? Math.min(...alike.map(({ offset }) => offset)) : undefined;
}
