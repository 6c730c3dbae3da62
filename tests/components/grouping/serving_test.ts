// What a process that runs for months needs: timers, small commits, and state that goes away.

import fc from "fast-check";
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

const byDevice = { ...perMinute, group_by: "device", on_error: "continue" };
const reading = (device, seconds) => ({ device, t: new Date(1000 * seconds).toISOString() });
const results = ({ records }) =>
  records.map(({ device, window_start, n }) => `${device} ${window_start.slice(14, 16)} ${n}`);

Deno.test("a reading that is ahead closes only its own device's windows, also across a restart", async () => {
  const driver = await Driver.start(byDevice, "serve");
  driver.now = 3_600_000;
  await driver.send([reading("a", 1), reading("b", 2), reading("a", 3000), reading("b", 3)]);
  driver.commit();
  await driver.restart();
  await driver.send([reading("b", 4), reading("new", 5), reading("a", 6)]);
  assert.deepEqual([results(driver), driver.errors.length], [["a 00 1"], 1]);
  await driver.wait(72_000);
  assert.deepEqual(results(driver).sort(), ["a 00 1", "a 50 1", "b 00 3", "new 00 1"]);
});

Deno.test("a reading that is well ahead of the clock waits for its window, and makes none late", async () => {
  const driver = await Driver.start(byDevice, "serve");
  await driver.send([reading("a", 1), reading("a", 3000), reading("a", 2)]);
  await driver.wait(72_000);
  assert.deepEqual([results(driver), driver.errors], [["a 00 2"], []]);
  await driver.wait(3_000_000);
  assert.deepEqual(results(driver), ["a 00 2", "a 50 1"]);
});

Deno.test("a silent device's window closes while others keep sending, and reloads don't put that off", async () => {
  const driver = await Driver.start(byDevice, "serve");
  await driver.send([reading("quiet", 0)]);
  for (let tick = 1; tick <= 144; tick++) {
    await driver.wait(500);
    await driver.send([reading("busy", tick / 2)]);
    assert.ok(tick >= 140 || driver.lines.length === 0);
    driver.commit();
    if (tick % 10 === 0) await driver.restart();
  }
  assert.deepEqual(results(driver).sort(), ["busy 00 119", "quiet 00 1"]);
});

Deno.test("a device is not silent while its next reading waits in the backlog", async () => {
  const driver = await Driver.start(byDevice, "serve");
  await driver.send([reading("rare", 0)]);
  for (let tick = 1; tick <= 400; tick++) {
    await driver.wait(500);
    await driver.send([reading("busy", tick / 10)], 100 * tick);
  }
  await driver.send([reading("rare", 41)], 41_000);
  assert.deepEqual([driver.lines, driver.errors], [[], []]);
});

Deno.test("idle devices are forgotten, and their windows still don't open again", async () => {
  const driver = await Driver.start(byDevice, "serve");
  await driver.send(numbered(1000).map(({ id }) => reading(id, id ? 1 : 3000)));
  await driver.wait(3 * 3_600_000);
  driver.commit();
  assert.ok(driver.storedBytes < 300);
  await driver.restart();
  await driver.send([reading(7, 1), reading(0, 3000), reading(8, 3 * 3600)]);
  assert.deepEqual([driver.lines.length, driver.errors.length], [1000, 2]);

  const crowded = await Driver.start({ ...byDevice, max_keys: 400 }, "serve");
  for (let second = 0; second < 2000; second++) {
    await crowded.send([reading(second, second)]);
    await crowded.wait(1000);
  }
  assert.deepEqual(crowded.errors, []);
});

Deno.test("windows that were stored with one watermark for all groups carry on", async () => {
  const driver = await Driver.start(byDevice, "run");
  await driver.send([reading("a", 1), reading("a", 75), reading("b", 76)]);
  driver.commit();
  Object.assign(driver, { mode: "serve", now: 3_600_000 });
  await driver.restart();
  await driver.send([reading("b", 2), reading("a", 3000), reading("b", 77)]);
  await driver.wait(60_000);
  assert.deepEqual([results(driver), driver.errors.length], [["a 00 1", "a 01 1", "b 01 2"], 1]);
});

Deno.test("under serve, a group gets the windows that it would get alone, each once", async () => {
  const sent = fc.array(fc.tuple(fc.nat(3), fc.nat(400), fc.boolean()), { maxLength: 40 });
  const sliding = { ...byDevice, window: { ...byDevice.window, every: "20s" } };
  const linesOf = async (mode, readings) => {
    const driver = await Driver.start(sliding, mode);
    driver.now = 400_000;
    for (const [device, seconds, restarts] of readings) {
      await driver.send([reading(device, seconds)]);
      driver.commit();
      if (restarts) await driver.restart();
    }
    await (mode === "run" ? driver.end() : driver.wait(600_000));
    return driver.lines;
  };
  await fc.assert(
    fc.asyncProperty(sent, async (readings) => {
      const alone = [...Map.groupBy(readings, ([device]) => device).values()].map((own) => linesOf("run", own));
      assert.deepEqual((await linesOf("serve", readings)).sort(), (await Promise.all(alone)).flat().sort());
    }),
    { seed: 1, numRuns: 60 },
  );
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
