import fc from "fast-check";
import assert from "node:assert/strict";
import { patternSchedule } from "../../../src/components/schedules/schedule.ts";
import { checkFlow } from "../../../src/flow/mod.ts";
import { builtInRegistry } from "../../../src/runtime/registry.ts";
import { Server } from "../../../src/server/mod.ts";
import { openStore } from "../../../src/store/mod.ts";
import { eventually, recordsOf } from "../../server/support.ts";
import { scratch } from "../../support/cli.ts";
import { fakeClock } from "../../support/clock.ts";
import { assertFailsCheck } from "../webhooks/support.ts";

/** Servers on one store and one fake clock. */
async function cluster(start) {
  const folder = scratch(), store = await openStore({ name: "memory" }), clock = fakeClock(start);
  const registry = builtInRegistry(), servers = [], logs = [];
  const nextTimes = async () =>
    (await Promise.all(servers.map((server) => server.status()))).map(({ triggers }) =>
      triggers[0].detail.split("next at ")[1]
    );
  const settle = () =>
    eventually(async () => {
      for (const next of await nextTimes()) assert.ok(Date.parse(next) > clock.now());
      const [{ state, backlog }] = (await servers[0].status()).flows;
      assert.ok(state === "paused" || state === "stopped" || backlog === 0);
    });
  const stop = () => Promise.all(servers.splice(0).map((server) => server.stop()));
  return {
    clock,
    logs,
    settle,
    stop,
    async start(options, workers, after = "") {
      const flow =
        `triggers: [{ id: job, type: cron, ${options} }]\nsteps: [{ kind: sink, type: file, path: out.jsonl }${after}]`;
      const { plan } = await checkFlow(flow, { registry, folder: folder.cwd });
      const server = await Server.create({ registry, store, clock, workers, log: ({ message }) => logs.push(message) });
      await server.deploy({ plan });
      await server.start();
      if (!workers) servers.push(server);
      await settle();
      return { server, flow: plan.name };
    },
    async tick(count = 1) {
      while (count-- > 0) {
        clock.set((await nextTimes())[0]);
        await settle();
      }
    },
    records: () => recordsOf(folder, "out.jsonl"),
    times: () => recordsOf(folder, "out.jsonl").map(({ scheduled_at }) => scheduled_at.slice(11, 16)),
    async [Symbol.asyncDispose]() {
      await stop();
      await store.close();
      folder[Symbol.dispose]();
    },
  };
}

const MINUTELY = 'expression: "* * * * *"', NEW_YORK = "timezone: America/New_York";

for (
  const [options, start, times] of [
    ['expression: "*/15 * * * *", timezone: Europe/London', "2025-10-26T00:45Z", "01:00 01:15 01:30 01:45 02:00"],
    [`expression: "30 2 * * *", ${NEW_YORK}`, "2026-03-08T00:00Z", "07:00 06:30"],
    [`expression: "30 1 * * *", ${NEW_YORK}`, "2026-11-01T00:00Z", "05:30 06:30"],
    [`expression: "30 1,14 * * *", ${NEW_YORK}`, "2026-11-01T00:00Z", "05:30 19:30"],
    ['expression: "0 9 * * MON-FRI", timezone: "+05:30"', "2026-01-01", "03:30"],
    ['expression: "0 0/20 * * * ?"', "2026-01-01", "00:20 00:40"],
    ['expression: "0 5 4 1 1 * 2027-2030"', "2026-01-01", "04:05"],
    ["every: 13h", "2026-01-01", "13:00 02:00 15:00"],
  ]
) {
  Deno.test(`${options} after ${start} fires at ${times}`, async () => {
    await using nodes = await cluster(start);
    await nodes.start(options);
    await nodes.tick(times.split(" ").length);
    assert.equal(nodes.times().join(" "), times);
  });
}

Deno.test("a firing tells its job and both its times, and a restart does not repeat it", async () => {
  await using nodes = await cluster("2026-01-01");
  await nodes.start(MINUTELY);
  nodes.clock.set("2026-01-01T00:01:00.250Z");
  await nodes.settle();
  await nodes.stop();
  await nodes.start(MINUTELY);
  assert.deepEqual(nodes.records(), [
    { job_id: "job", scheduled_at: "2026-01-01T00:01:00.000Z", fired_at: "2026-01-01T00:01:00.250Z" },
  ]);
});

const TEN = Array.from({ length: 10 }, (_, index) => `00:${String(index + 1).padStart(2, "0")}`);

for (const [policy, missed] of [["catch_up: none", []], ["", ["00:10"]], ["catch_up: all", TEN]]) {
  Deno.test(`ten missed times give ${missed.length} with ${policy || "the default"}`, async () => {
    for (const [schedule, isStopped] of [[MINUTELY, true], ["every: 1m", true], [MINUTELY, false]]) {
      await using nodes = await cluster("2026-01-01");
      await nodes.start(`${schedule}, ${policy}`);
      // A machine that sleeps misses times as one that is off does.
      if (isStopped) await nodes.stop();
      nodes.clock.set("2026-01-01T00:10:30Z");
      await (isStopped ? nodes.start(`${schedule}, ${policy}`) : nodes.settle());
      await nodes.tick();
      assert.deepEqual(nodes.times(), [...missed, "00:11"]);
    }
  });
}

Deno.test("neither time spent disabled nor that under another schedule is caught up", async () => {
  await using nodes = await cluster("2026-01-01");
  const { server, flow } = await nodes.start(`${MINUTELY}, catch_up: all`);
  await server.controlPlane.switchTrigger(flow, "job", "disabled");
  nodes.clock.set("2026-01-01T00:10:30Z");
  await server.controlPlane.switchTrigger(flow, "job", "enabled");
  await nodes.tick();
  await nodes.stop();
  nodes.clock.set("2026-01-01T00:20:00Z");
  await nodes.start("every: 2m, catch_up: all");
  await nodes.tick();
  assert.deepEqual(nodes.times(), ["00:11", "00:22"]);
});

for (const [policy, missed] of [["catch_up: none", []], ["", ["00:10"]], ["catch_up: all", TEN]]) {
  Deno.test(`ten times during a pause give ${missed.length} with ${policy || "the default"}`, async () => {
    for (const [overlap, restarts] of [["skip", false], ["queue", false], ["skip", true]]) {
      await using nodes = await cluster("2026-01-01");
      const options = `${MINUTELY}, overlap: ${overlap}, ${policy}`;
      let { server } = await nodes.start(options);
      await server.controlPlane.setPaused(true);
      for (const time of TEN) {
        nodes.clock.set(`2026-01-01T${time}Z`);
        if (restarts && time === "00:05") ({ server } = await nodes.stop().then(() => nodes.start(options)));
        await nodes.settle();
      }
      nodes.clock.set("2026-01-01T00:10:30Z");
      await server.controlPlane.setPaused(false);
      await nodes.settle();
      await nodes.tick();
      assert.deepEqual(nodes.times(), [...missed, "00:11"]);
    }
  });
}

for (const [overlap, times] of [["skip", ["00:01", "00:04"]], ["queue", TEN.slice(0, 4)]]) {
  Deno.test(`overlap: ${overlap} leaves ${times.length} of four times when the flow is held for three`, async () => {
    await using nodes = await cluster("2026-01-01");
    const { server, flow } = await nodes.start(`${MINUTELY}, overlap: ${overlap}`);
    await server.flow(flow).halt();
    await nodes.tick(3);
    server.flow(flow).start();
    await nodes.settle();
    await nodes.tick();
    assert.deepEqual(nodes.times(), times);
    assert.equal(nodes.logs.filter((message) => message.includes("skips")).length, overlap === "skip" ? 1 : 0);
  });
}

Deno.test("overlap: skip passes over the times at which the last firing waits for a retry", async () => {
  await using nodes = await cluster("2026-01-01");
  const retried = ", { assert: 'false', retry: { max: 1, backoff: 150s, on: data } }, noop";
  const { server, flow } = await nodes.start(MINUTELY, undefined, retried);
  await nodes.tick(3);
  nodes.clock.set("2026-01-01T00:03:31Z");
  await eventually(async () => assert.deepEqual(await server.flow(flow).storedRecords.steps("dead"), ["assert"]));
  await nodes.tick();
  assert.deepEqual(nodes.times(), ["00:01", "00:04"]);
});

Deno.test("a time that meets a full backlog fires once there is room", async () => {
  await using nodes = await cluster("2026-01-01");
  const { server, flow } = await nodes.start(`${MINUTELY}, overlap: queue, max_backlog: 1`);
  await server.flow(flow).halt();
  await nodes.tick();
  nodes.clock.set("2026-01-01T00:02Z");
  await eventually(() => assert.match(nodes.logs.join(), /can't fire.*max_backlog/));
  server.flow(flow).start();
  await eventually(() => {
    if (nodes.times().length === 1) nodes.clock.set(nodes.clock.now() + 100);
    assert.deepEqual(nodes.times(), TEN.slice(0, 2));
  });
});

Deno.test("a node whose cron worker is off leaves the schedule of the others be", async () => {
  await using nodes = await cluster("2026-01-01");
  await nodes.start("every: 10m");
  nodes.clock.set("2026-01-01T00:05Z");
  await (await nodes.start("every: 10m", new Map([["cron", false]]))).server.stop();
  await nodes.tick();
  assert.deepEqual(nodes.times(), ["00:10"]);
});

Deno.test("three nodes on one store fire each time once", async () => {
  await using nodes = await cluster("2026-01-01");
  for (let node = 0; node < 3; node++) await nodes.start(`${MINUTELY}, overlap: queue`);
  await nodes.tick(10);
  assert.deepEqual(nodes.times(), TEN);
});

Deno.test("the latest time is the one that stepping forward ends at, also around a clock change", () => {
  const patterns = ["30 2 * * *", "30 1 * * *", "30 1,2,14 * * *", "*/20 * * * *", "0 * * * *", "15 */2 * * *"];
  const days = [["America/New_York", "2026-03-08"], ["America/New_York", "2026-11-01"], [
    "Europe/London",
    "2025-10-26",
  ]];
  const minutes = fc.integer({ min: 0, max: 60 }).map((count) => 10 * count);
  fc.assert(
    fc.property(fc.constantFrom(...patterns), fc.constantFrom(...days), minutes, (pattern, [zone, day], minute) => {
      const schedule = patternSchedule(pattern, zone),
        now = Date.parse(day) + 60_000 * minute,
        last = now - 25 * 3_600_000;
      let latest = last;
      while (schedule.next(latest) <= now) latest = schedule.next(latest);
      assert.equal(schedule.latest(last, now), latest);
    }),
    { seed: 1, numRuns: 300 },
  );
});

Deno.test("a bad schedule fails the check with its cause", async () => {
  const cases = [
    ['expression: "0 0 30 2 *"', /would never fire/],
    ['expression: "61 * * * *"', /is no cron pattern: .*minute/],
    ['expression: "* * *"', /has 3 fields, but a cron pattern has 5/],
    ['expression: "2030-01-01T00:00:00"', /has 1 field/],
    ['expression: "@every 5m"', /write `every: 5m`/],
    ['expression: "@daily", timezone: Europe/Berlim', /Europe\/Berlin/],
    ['expression: "@daily", every: 1h', /either "expression"/],
    ["", /either "expression"/],
    ["every: 1h, timezone: Europe/Berlin", /"timezone" would do nothing/],
    ["every: 0s", /at least 1ms/],
  ];
  for (const [options, pattern] of cases) await assertFailsCheck(`type: cron, ${options}`, pattern);
});
