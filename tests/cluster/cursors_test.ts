import assert from "node:assert/strict";
import fc from "fast-check";
import { transact } from "../../src/store/transaction.ts";
import { Cursors, writeAdvance } from "../../src/server/consumer/cursors.ts";
import { feedsOf } from "../../src/server/consumer/feeds.ts";
import { ALL_PARTITIONS, PARTITIONS } from "../../src/server/consumer/assignment.ts";
import { EventLog } from "../../src/server/event_log.ts";
import { ServedKeys } from "../../src/server/keys.ts";
import { openStore } from "../../src/store/mod.ts";
import { upTo } from "./support.ts";

const EVENTS = 300;
const round = fc.record({
  members: fc.integer({ min: 1, max: 5 }),
  member: fc.nat(4),
  size: fc.integer({ min: 1, max: 90 }),
  crashes: fc.constantFrom("never", "before the commit", "after the commit"),
});

Deno.test("however partitions change hands and nodes crash, each event is committed once", async () => {
  const property = fc.asyncProperty(fc.array(round, { maxLength: 30 }), async (rounds) => {
    const store = await openStore({ name: "memory" }),
      [feed] = feedsOf(new EventLog(store, new ServedKeys("a")), [], new Map());
    await store.commit({ appends: [{ log: feed.log, entries: upTo(EVENTS).map(() => new Uint8Array()) }] });
    const committed = [], crash = new Error();
    const take = async ({ members, member, size, crashes }) => {
      const cursors = new Cursors(store, feed, member % members);
      await cursors.refresh();
      const range = cursors.next(new Set([...ALL_PARTITIONS].filter((each) => each % members === member % members)));
      const { from, until, partitions } = range, end = Math.min(from + size, until, EVENTS);
      await cursors.move(range, end, async (advance) => {
        if (crashes === "before the commit") throw crash;
        await transact(store, undefined, (transaction) => writeAdvance(transaction, advance));
        committed.push(...upTo(end, from).filter((offset) => partitions.has(offset % PARTITIONS)));
        if (crashes === "after the commit") throw crash;
      }).catch((error) => assert.equal(error, crash));
    };
    for (const each of rounds) await take(each);
    while (await feed.cursor() < EVENTS) await take({ members: 1, member: 0, size: EVENTS, crashes: "never" });
    assert.deepEqual(committed.sort((a, b) => a - b), upTo(EVENTS));
    await store.close();
  });
  await fc.assert(property, { seed: 8, numRuns: 40 });
});
