import assert from "node:assert/strict";
import { BacklogProgress } from "../../../src/server/consumer/backlog_progress.ts";
import { reply, server } from "../../components/web/support.ts";
import { fakeClock } from "../../support/clock.ts";
import { eventually } from "../support.ts";
import { flowOf, message, nodesOn, OUT, upTo } from "./support.ts";

const START = Date.UTC(2030, 0, 1), MINUTE = 60_000;
const count = (group_by) => ({
  type: "aggregate",
  group_by,
  window: { size: "1m", time: "at" },
  reduce: { n: "count" },
});
const at = (offset, k, partition) =>
  message({ k, at: new Date(START + offset).toISOString() }, { time: START + offset, partition });

/** Lets time pass until the windows have given these counts, and no record was late. */
async function closesWith(all, clock, counts) {
  await eventually(() => {
    clock.set(clock.now() + 2000);
    assert.deepEqual(all.written().map(({ n }) => n), counts);
  }, 30_000).finally(async () => assert.deepEqual(await all.node.deadLetters(), []));
}

/** Lets ten minutes pass, in which the flow looks for idle windows several times. */
async function idle(all, clock) {
  for (const _ of upTo(5)) {
    clock.set(clock.now() + 2 * MINUTE);
    await all.node.call("POST /admin/triggers/a/hand/fire?wait=1m", "{}");
  }
}

const withHand = (step, trigger) =>
  flowOf([step, OUT, { id: "nothing", kind: "sink", type: "noop" }], {}, {
    triggers: [{ id: "in", type: "memory", topic: "t", start: "earliest", ...trigger }, { id: "hand", type: "manual" }],
    edges: [["in", "aggregate"], ["aggregate", "out"], ["hand", "nothing"]].map(([from, to]) => ({ from, to })),
  });

Deno.test("no window closes as idle while its broker is down or its trigger off", async () => {
  const outages = [
    (all, isDown) => all.broker.setDown(isDown),
    (all, isDown) => all.node.call(`POST /admin/triggers/a/in/${isDown ? "disable" : "enable"}`),
  ];
  for (
    const [trigger, setDown] of [[{ key_field: "k" }, outages[0]], [{}, outages[0]], [{ key_field: "k" }, outages[1]]]
  ) {
    const clock = fakeClock(new Date(START).toISOString());
    await using all = await nodesOn(withHand(count("k"), trigger), { clock });
    all.broker.append("t", [at(0, "a")]);
    await all.settled();
    await setDown(all, true);
    all.broker.append("t", [at(1000, "a")]);
    await idle(all, clock);
    assert.deepEqual(all.written(), []);
    await setDown(all, false);
    await closesWith(all, clock, [2]);
  }
});

for (
  const [name, trigger, group] of [
    ["a broker, by its key", { key_field: "k" }, "k"],
    ["a broker, across partitions", {}, undefined],
    ["a manual trigger", undefined, "k"],
  ]
) {
  Deno.test(`no window closes while its records wait in an earlier step's backlog: ${name}`, async () => {
    let isDown = false;
    await using api = server(({ body }) => isDown ? reply("", 503) : JSON.parse(body));
    const clock = fakeClock(new Date(START).toISOString());
    const flow = JSON.parse(withHand(count(group), trigger));
    flow.steps.unshift({ id: "ask", kind: "transform", type: "http", method: "POST", url: api.url });
    flow.edges.splice(0, 1, { from: "in", to: "ask" }, { from: "ask", to: "aggregate" });
    if (!trigger) flow.triggers[0] = { id: "in", type: "manual" };
    await using all = await nodesOn(JSON.stringify(flow), { clock });
    const send = async (offset) => {
      if (!trigger) return await all.node.call("POST /admin/triggers/a/in/fire", at(offset, "a").body);
      all.broker.append("t", [at(offset, "a")]);
      await all.settled();
    };
    await send(0);
    await all.node.call("POST /admin/triggers/a/hand/fire?wait=1m", "{}");
    isDown = true;
    await send(1000);
    await all.node.is("degraded");
    await idle(all, clock);
    await all.node.restart();
    await idle(all, clock);
    assert.deepEqual(all.written(), []);
    isDown = false;
    await closesWith(all, clock, [2]);
  });
}

Deno.test("time moves on behind backlogs that are never empty, as far as each has been worked off", () => {
  const first = { waitingSince: 5 }, second = { waitingSince: 5 }, clock = { now: () => 0 };
  const progress = new BacklogProgress([first, second], clock);
  const storedUntilAt = (now) => (clock.now = () => now, progress.behind(undefined)?.storedUntil);
  assert.equal(storedUntilAt(10), -Infinity);
  first.waitingSince = 11;
  assert.equal(storedUntilAt(20), -Infinity);
  // What left the first backlog may have joined the second as late as 20.
  second.waitingSince = 20;
  assert.equal(storedUntilAt(30), -Infinity);
  second.waitingSince = 21;
  assert.deepEqual([storedUntilAt(40), storedUntilAt(50)], [10, 10]);
  first.waitingSince = second.waitingSince = Infinity;
  assert.equal(storedUntilAt(60), undefined);
});

Deno.test("a partition that is read ahead of another makes none of that one's records late", async () => {
  const clock = fakeClock(new Date(START + 10 * MINUTE).toISOString());
  // Messages with one timestamp come partition after partition.
  const loaded = (messages) => messages.map((each) => ({ ...each, time: START + 10 * MINUTE }));
  const prepare = (broker) => {
    broker.append("t", loaded(upTo(10).map((minute) => at(minute * MINUTE, "a", 0))));
    broker.append("t", loaded(upTo(1000).map((step) => at(step * MINUTE / 100, "b", 1))));
  };
  await using all = await nodesOn(flowOf([count(), OUT]), { clock, prepare, partitions: 2 });
  await all.settled();
  await all.node.restart();
  await closesWith(all, clock, Array(10).fill(101));
});

Deno.test("old messages that come after the topic was read to its end still wait for the other partitions", async () => {
  const clock = fakeClock(new Date(START + 60 * MINUTE).toISOString());
  await using all = await nodesOn(flowOf([count(), OUT]), { clock, partitions: 2 });
  all.broker.append("t", [at(0, "a", 0)]);
  await closesWith(all, clock, [1]);
  all.broker.append(
    "t",
    [at(2 * MINUTE, "a", 0), at(5 * MINUTE, "a", 0), at(2 * MINUTE, "b", 1)].map(
      (each) => ({ ...each, time: START + 10 * MINUTE }),
    ),
  );
  await closesWith(all, clock, [1, 2, 1]);
});
