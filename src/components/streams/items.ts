import { fromBytes, toBytes } from "../../data/codec.ts";
import { toJson } from "../../data/json_write.ts";
import type { Transaction } from "../../contracts/transaction.ts";
import {
  applyWrites,
  listState,
  type Space,
  type StateAddress,
  type StateWrite,
} from "../../messaging/shared_state.ts";
import type { Key, Store } from "../../contracts/store.ts";
import { Topic } from "../../contracts/topic.ts";

// The stored form of streams. Items are entries like those of shared state, with `stream/group` for a scope. Each
// commit that changes some also adds to the stream's journal, from which every server tells its own clients.

/** How long the journal keeps a change, at least. */
const JOURNAL_TIME = 10_000;

export const ITEMS: Space = {
  root: ["stream-items"],
  changes: new Topic(["stream-changes"], "stream"),
  interestIn: (scope) => partsOf(scope)[0],
  fieldsOf({ scope, key }) {
    const [stream, group] = partsOf(scope);
    return [["stream", stream], ["group", group], ["item", key]];
  },
};

/** An entry of a journal. `item` and `value` are JSON, and a deletion has an empty `value`. */
export interface Change {
  group: string;
  item: string;
  value: string;
}

const encoder = new TextEncoder(), decoder = new TextDecoder();

export function scopeOf(stream: string, group: string): string {
  return `${stream}/${group}`;
}

/** The name of a stream has no slash. */
function partsOf(scope: string): [stream: string, group: string] {
  const slash = scope.indexOf("/");
  return [scope.slice(0, slash), scope.slice(slash + 1)];
}

export function journalOf(stream: string): Key {
  return ["stream-journal", stream];
}

export async function writeItems(
  transaction: Transaction,
  store: Store,
  stream: string,
  writes: StateWrite[],
  now: number,
) {
  const changes = await applyWrites(transaction, store, writes, now, ITEMS);
  if (changes.length === 0) return;
  const entries = changes.map(({ scope, key, new: value }) =>
    encoder.encode(`${toJson(partsOf(scope)[1])}\n${toJson(key)}\n${value === undefined ? "" : toJson(value)}`)
  );
  transaction.append(journalOf(stream), entries);
  await writeTrim(transaction, store, journalOf(stream), now);
}

/** The entry under the journal's key records its end at some time. `JOURNAL_TIME` later it is trimmed up to there. */
async function writeTrim(transaction: Transaction, store: Store, journal: Key, now: number): Promise<void> {
  const noted = await store.get(journal);
  const { time, end } = noted ? fromBytes<{ time: number; end: number }>(noted.value) : { time: 0, end: 0 };
  if (Math.abs(now - time) < JOURNAL_TIME) return;
  transaction.trim(journal, end);
  transaction.write(journal, toBytes({ time: now, end: (await store.bounds(journal)).end }));
}

export function changeIn(entry: Uint8Array): Change {
  const [group, item, value] = decoder.decode(entry).split("\n");
  return { group: JSON.parse(group), item, value };
}

/** The items of a group, as the changes that would set them. Commits may land while they are read. */
export async function* itemsOf(store: Store, stream: string, group: string): AsyncGenerator<Change[]> {
  let after: StateAddress | undefined;
  do {
    const { entries, next } = await listState(store, scopeOf(stream, group), 0, { after }, ITEMS);
    yield entries.map(({ key, value }) => ({ group, item: toJson(key), value: toJson(value) }));
    after = next;
  } while (after);
}
