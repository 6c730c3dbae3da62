import { OPERATIONS } from "../../components/messaging/state_operations.ts";
import type { Transaction } from "../../contracts/transaction.ts";
import type { Fields, Value } from "../../data/value.ts";
import {
  applyWrites,
  isSame,
  listState,
  nameOf,
  readState,
  readStateIn,
  type StateAddress,
  type StateWrite,
} from "../../messaging/shared_state.ts";
import { transact } from "../../store/transaction.ts";
import { RecordError, UsageError } from "../../util/errors.ts";
import { CommitQueue, type Queued } from "../commit_queue.ts";
import type { Services } from "../services.ts";
import type { MessageHandler } from "./connection.ts";
import type { ReceivedMessage } from "./message.ts";
import { causeIn, integerIn, keyIn, nameIn, recordsIn, refuseBookmarks, refuseHandlerTopic } from "./request_fields.ts";

const LARGEST_PAGE = 1000, USUAL_PAGE = 100;

interface Write extends StateWrite {
  /** The entry must have its `value`, or be absent if it has none. */
  expect?: Fields;
}

interface Written {
  written: boolean;
  value?: Value;
}

/** Answers workers' requests for shared state and queues. */
export function sharedDataHandlers({ store, clock, topics }: Services): Record<string, MessageHandler> {
  const writes = new CommitQueue(async (group: Queued<Write, Written>[]) => {
    let results: (Written | RecordError)[] = [];
    await transact(store, undefined, async (transaction) => {
      results = await writeAll(transaction, group.map(({ request }) => request));
    });
    results.forEach((each, index) => "written" in each ? group[index].resolve(each) : group[index].reject(each));
  });

  /** Each write is tried first, so that one which fails or finds another value takes no part in the commit. */
  async function writeAll(transaction: Transaction, all: Write[]): Promise<(Written | RecordError)[]> {
    const now = clock.now(), entries = await readStateIn(transaction, all, now), accepted: Write[] = [];
    const values = new Map(all.map((write, index) => [nameOf(write), entries[index]?.value]));
    const results = all.map((write) => {
      const old = values.get(nameOf(write)), { to, expect } = write;
      if (expect && !isSame(old, expect.get("value"))) return { written: false, value: old };
      try {
        const value = typeof to === "function" ? to(old) : to;
        values.set(nameOf(write), value);
        accepted.push(write);
        return { written: true, value };
      } catch (error) {
        if (error instanceof RecordError) return error;
        throw error;
      }
    });
    await applyWrites(transaction, store, accepted, now);
    return results;
  }

  const write = (message: ReceivedMessage, to: StateWrite["to"], ttl?: number) =>
    writes.add({ ...addressIn(message), to, ttl, cause: causeIn(message), expect: expectIn(message) }, message.bytes);

  return {
    async get_state(message) {
      const [entry] = await readState(store, [addressIn(message)], clock.now());
      return { value: entry?.value };
    },
    async list_state(message) {
      const scope = scopeIn(message), key = message.optional.text("after");
      const limit = Math.min(integerIn(message, "limit", 1) ?? USUAL_PAGE, LARGEST_PAGE);
      const after = key === undefined ? undefined : { scope, key };
      const { entries, next } = await listState(store, scope, clock.now(), { after, limit });
      return { entries: entries.map(({ key, value }) => ({ key, value })), next: next?.key };
    },
    set_state(message) {
      const op = message.optional.text("op") ?? "set";
      if (op !== "set" && op !== "merge" && op !== "increment") {
        throw new UsageError(`"op" must be set, merge or increment, not "${op}"`);
      }
      return write(message, OPERATIONS[op](message.value("value")), integerIn(message, "ttl", 1));
    },
    delete_state: (message) => write(message, undefined),
    send(message) {
      const topic = nameIn(message, "topic");
      refuseHandlerTopic(topic);
      return topics.send(topic, recordsIn(message), causeIn(message), keyIn(message));
    },
  };
}

function addressIn(message: ReceivedMessage): StateAddress {
  return { scope: scopeIn(message), key: nameIn(message, "key") };
}

function scopeIn(message: ReceivedMessage): string {
  const scope = nameIn(message, "scope");
  refuseBookmarks(scope);
  return scope;
}

/** A misspelt key would otherwise stand for an absent entry. */
function expectIn(message: ReceivedMessage): Fields | undefined {
  const expect = message.optional.fields("expect");
  if (!expect?.keys().some((key) => key !== "value")) return expect;
  throw new UsageError('"expect" is {"value": …} for an entry with that value, or {} for no entry');
}
