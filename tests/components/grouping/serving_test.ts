// What a process that runs for months needs: timers, small commits, and state that goes away.

import assert from "node:assert/strict";
import { Driver } from "./driver.ts";

const numbered = (count, from = 0) => Array.from({ length: count }, (_, i) => ({ id: from + i }));
const perMinute = { type: "aggregate", reduce: { n: "count" }, window: { size: "1m", time: "t", lateness: "10s" } };
const at = (time) => ({ t: `1970-01-01T${time}Z` });

Deno.test("an aggregate without a window works within one event, and ignores events that never reach it", async () => {
  const driver = await Driver.start({ type: "aggregate", reduce: { n: "count" } }, "serve");
  for (const pages of [[2, 3], [], [0], [1]]) {
    for (const count of pages) await driver.send(numbered(count));
    await driver.endEvent();
  }
  await driver.end();
  assert.deepEqual(driver.records, [{ n: 5 }, { n: 0 }, { n: 1 }]);
  assert.deepEqual(driver.positions, [0, 1, 2]);
});

Deno.test("a batch leaves `within` after its first record, however records keep coming", async () => {
  const driver = await Driver.start({ type: "batch", size: 100, within: "200ms" });
  for (let id = 0; id < 4; id++) {
    assert.deepEqual(driver.records, []);
    await driver.send([{ id }]);
    await driver.wait(50);
  }
  assert.deepEqual(driver.records, [{ items: numbered(4) }]);
  assert.equal(driver.step.nextWake(), undefined);
});

Deno.test("a batch with no size or time ends with its event", async () => {
  const driver = await Driver.start({ type: "batch" }, "serve");
  await driver.send(numbered(2));
  await driver.endEvent();
  assert.deepEqual(driver.records, [{ items: numbered(2) }]);
});

Deno.test("silence closes an event-time window under serve, and only there", async () => {
  for (const [mode, expected] of [["serve", 1], ["run", 0]]) {
    const driver = await Driver.start(perMinute, mode);
    await driver.send([at("00:00:30")]);
    await driver.wait(39_000);
    assert.equal(driver.lines.length, 0);
    await driver.wait(2000);
    assert.equal(driver.lines.length, expected);
    await driver.send([at("00:00:40")]);
    assert.equal(driver.errors.length, expected);
  }
});

Deno.test("a flow that was held up does not take its backlog for late", async () => {
  const driver = await Driver.start(perMinute, "serve");
  await driver.send([at("00:00:30")]);
  driver.now += 3_600_000;
  await driver.wait(0);
  await driver.send([at("00:00:31"), at("00:02:00")]);
  assert.deepEqual([driver.records.map(({ n }) => n), driver.errors], [[2], []]);
});

Deno.test("a record from the far future fails alone under serve", async () => {
  const driver = await Driver.start({ ...perMinute, on_error: "continue" }, "serve");
  await driver.send([{ t: "2970-01-01T00:00:00Z" }, at("00:00:30")]);
  assert.equal(driver.errors.length, 1);
  assert.match(driver.errors[0], /in the future/);
});

for (
  const definition of [
    { type: "dedup", keys: ["id"] },
    { type: "batch", size: 1_000_000 },
    { type: "aggregate", group_by: ["id"], reduce: { n: "count" } },
    { type: "aggregate", reduce: { all: "collect(id)", kinds: "count_distinct(id)" } },
  ]
) {
  Deno.test(`a commit costs what changed: ${JSON.stringify(definition)}`, async () => {
    const driver = await Driver.start(definition);
    await driver.send(numbered(20_000));
    assert.ok(driver.commit() > 100_000);
    await driver.restart();
    await driver.send(numbered(1, 20_000));
    assert.ok(driver.commit() < 200);
    assert.equal(driver.commit(), 0);
  });
}

for (
  const definition of [
    { type: "dedup", keys: ["id"], within: "5s" },
    { type: "batch", group_by: ["id"], within: "5s" },
    { type: "aggregate", group_by: ["id"], reduce: { all: "count_distinct(id)" }, window: { size: "5s" } },
  ]
) {
  Deno.test(`memory and store level off, then empty: ${JSON.stringify(definition)}`, async () => {
    const driver = await Driver.start({ ...definition, max_keys: 200, max_memory: "256KiB" }, "serve");
    for (let second = 0; second < 500; second++) {
      await driver.send(numbered(30, 30 * second));
      await driver.wait(1000);
      driver.commit();
      assert.ok(driver.storedBytes < 50_000);
    }
    await driver.wait(10_000);
    driver.commit();
    assert.ok(driver.storedBytes < 200);
  });
}

Deno.test("one busy key among many idle ones does not fill the memory with batches that have left", async () => {
  const driver = await Driver.start({ type: "batch", group_by: ["id"], size: 100, max_memory: "1MiB" });
  await driver.send(numbered(1000));
  for (let round = 0; round < 200; round++) await driver.send(Array(100).fill({ id: -1, text: "x".repeat(100) }));
  assert.equal(driver.lines.length, 200);
});

Deno.test("a group that keeps changing does not fill the store", async () => {
  const driver = await Driver.start({ type: "aggregate", reduce: { id: "last" }, window: { size: "30d" } }, "serve");
  for (let id = 0; id < 2000; id++) {
    await driver.send([{ id }]);
    driver.commit();
    assert.ok(driver.store.size < 100);
  }
  await driver.restart();
  await driver.end();
  assert.equal(driver.records[0].id, 1999);
});

Deno.test("stored groups are refused by other reducers, and by an older version", async () => {
  const driver = await Driver.start(perMinute, "serve");
  await driver.send([at("00:00:30")]);
  driver.commit();
  await assert.rejects(driver.restart({ ...perMinute, reduce: { n: "sum(x)" } }), /another group_by, reduce.*new id/);
  driver.store.get("bgroups/0")[0]++;
  await assert.rejects(driver.restart(perMinute), /newer version/);
});
