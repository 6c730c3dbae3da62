import assert from "node:assert/strict";
import { RecordError } from "../../../src/mod.ts";
import { callingSink, eventually } from "../support.ts";
import { flowOf, message, nodesOn, numbered, OUT, upTo } from "./support.ts";

const CALL = { id: "call", kind: "sink", type: "call" };
const stateless = (call) => ({ ...callingSink(call), isStateless: true });

Deno.test("the stored position counts where the broker's is behind, and no message enters the flow's log", async () => {
  await using all = await nodesOn(flowOf([OUT]));
  const { node, broker } = all;
  all.send(numbered(upTo(50)));
  await all.settled();
  broker.losesAcknowledgements = true;
  all.send(numbered(upTo(100, 50)));
  await all.wrote(upTo(100));
  await node.restart(() =>
    node.folder.write("a.yaml", flowOf([OUT], { id: "renamed", group: [...broker.groups.keys()][0] }))
  );
  all.send(numbered(upTo(110, 100)));
  await all.wrote(upTo(110));
  assert.deepEqual(await node.server.services.store.bounds(node.server.flow("a").keys.events), { start: 0, end: 0 });
});

Deno.test("the store's writes grow with the commits, and not with the messages", async () => {
  await using all = await nodesOn(flowOf([OUT], { when: "n < 2000 or n % 16 < 8" }));
  await all.settled();
  const { store } = all.node.server.services, commit = store.commit.bind(store), sizes = [];
  store.commit = (changes) => {
    const values = [
      ...changes.writes?.map(({ value }) => value) ?? [],
      ...changes.appends?.flatMap(({ entries }) => entries) ?? [],
    ];
    sizes.push(values.reduce((sum, value) => sum + (value?.length ?? 0), 0));
    return commit(changes);
  };
  all.send(numbered(upTo(20_000)));
  await all.settled();
  assert.equal(all.written().length, 11_000);
  assert.ok(Math.max(...sizes) < 2500, String(sizes));
  assert.match(
    (await all.node.call("GET /admin/events/a:in:t-0-3000")).detail,
    /one of many that the trigger "in" kept out/,
  );
});

Deno.test("a failed checkpoint is not acknowledged, and its messages come again", async () => {
  await using all = await nodesOn(flowOf([OUT]));
  await all.settled();
  const { store } = all.node.server.services, commit = store.commit.bind(store);
  store.commit = (changes) => {
    if (!changes.writes?.some(({ key }) => key.includes("position"))) return commit(changes);
    store.commit = commit;
    return Promise.reject(new Error("the disk is on fire"));
  };
  all.send(numbered(upTo(20)));
  await all.node.hasLogged(/the disk is on fire/);
  await all.settled();
  await all.wrote(upTo(20));
  await all.node.is("running");
});

Deno.test("a broker that is down at the start or later degrades the flow, whose other triggers go on", async () => {
  const triggers = [{ id: "in", type: "memory", topic: "t", start: "earliest" }, { id: "hand", type: "manual" }];
  await using all = await nodesOn(flowOf([OUT], {}, { triggers }), { prepare: (broker) => broker.setDown(true) });
  const { node, broker } = all;
  for (const from of [0, 2]) {
    broker.setDown(true);
    all.send([{ n: from + 1 }]);
    await node.is("degraded");
    assert.equal((await node.status()).detail, `trigger "in": the broker can't be reached`);
    await node.call("POST /admin/triggers/a/hand/fire", JSON.stringify({ n: from }));
    await all.wrote(upTo(from + 1));
    broker.setDown(false);
    await all.wrote(upTo(from + 2));
    await node.is("running");
  }
});

Deno.test("messages wait in the broker while the flow is paused or the trigger off, and show as lag", async () => {
  await using all = await nodesOn(flowOf([OUT]), { partitions: 2 });
  const { node, broker } = all;
  await all.settled();
  const switches = [
    (isOff) => node.server.controlPlane.setPaused(isOff),
    (isOff) => node.call(`POST /admin/triggers/a/in/${isOff ? "disable" : "enable"}`),
  ];
  for (const [at, turnOff] of switches.entries()) {
    await turnOff(true);
    assert.equal(broker.consumers.size, 0);
    broker.append("t", upTo(3 * at + 3, 3 * at).map((n) => message({ n }, { partition: 1 })));
    await eventually(async () => {
      const { lag: [{ trigger, messages, partitions }] } = await node.status();
      assert.deepEqual([trigger, messages, partitions], ["in", 3, { "t/0": 0, "t/1": 3 }]);
    });
    assert.match(
      await node.call("GET /metrics"),
      /^sohara_trigger_lag_messages\{flow="a",trigger="in",partition="t\/1"\} 3$/m,
    );
    await turnOff(false);
    await all.wrote(upTo(3 * at + 3));
  }
});

Deno.test("messages that retention has removed are a dead letter, and a new partition is read whole", async () => {
  await using all = await nodesOn(flowOf([OUT], { start: "latest" }), { partitions: 1 });
  const { node, broker } = all;
  await all.settled();
  await node.restart(() => {
    all.send(numbered(upTo(5)));
    broker.removeBefore("t", 0, 3);
  });
  await all.wrote([3, 4]);
  await all.settled();
  assert.deepEqual((await node.deadLetters()).map(({ error }) => error.message), [
    "offsets 0 to 2 of t/0 were removed unread",
  ]);
  broker.createTopic("t", 2);
  broker.append("t", [message({ n: 5 }, { partition: 1 })]);
  await all.wrote([3, 4, 5]);
});

Deno.test("each message is an event, with a status, handlers and a dead letter that can be retried", async () => {
  const check = (expect) => ({ id: "check", type: "assert", expect });
  const handlers = { on_failure: [{ kind: "sink", type: "file", path: "failed.jsonl" }] };
  await using all = await nodesOn(flowOf([check("n != 2"), OUT], { when: "n != 1" }, handlers), { partitions: 1 });
  const { node, broker } = all;
  broker.append("t", [...numbered(upTo(3)).map((each) => message(each)), "<r><n>3</n></r>"]);
  await all.settled();
  const states = () =>
    Promise.all(upTo(5).map(async (at) => (await node.call(`GET /admin/events/a:in:t-0-${at}`)).state));
  assert.deepEqual(await states(), ["done", "guarded", "dead", "dead", "accepted"]);
  await eventually(() => assert.equal(all.written("failed.jsonl").length, 2));
  const lines = { format: "text", group: [...broker.groups.keys()][0] };
  await node.restart(() => node.folder.write("a.yaml", flowOf([check("true"), OUT], lines)));
  await node.is("running");
  await node.call("POST /admin/dead-letters/retry?flow=a");
  assert.deepEqual(await node.deadLetters(), []);
  assert.match(node.folder.read("out.jsonl"), /<n>3<\/n>/);
  assert.equal(all.written().length, 3);
});

Deno.test("a step that works within an event gets each message apart", async () => {
  await using all = await nodesOn(flowOf([{ type: "sort", by: "n" }, { type: "limit", count: 1 }, OUT]), {
    partitions: 1,
  });
  all.broker.append("t", ['{"n":2}\n{"n":1}', '{"n":4}\n{"n":3}']);
  await all.wrote([1, 3]);
});

Deno.test("reading stops at the max_backlog, and a backlog moves to the next owner of its partition", async () => {
  let isDown = true;
  const seen = [],
    call = stateless(({ n, k }) => {
      if (isDown) throw new RecordError("no answer", { class: "io", outage: true, affectsAll: true });
      seen.push({ n, k });
    });
  await using all = await nodesOn(flowOf([CALL], { max_backlog: 10 }), { steps: [call] });
  await all.settled();
  all.send(numbered(upTo(100)));
  await all.node.hasLogged(/max_backlog/);
  assert.equal(await all.node.server.flow("a").storedRecords.longestBacklog(), 10);
  await all.join();
  await eventually(() => assert.deepEqual(Array.from(all.broker.consumers, ({ owned }) => owned.size), [2, 2]));
  isDown = false;
  await eventually(() => assert.equal(seen.length, 100));
  assertInOrder(seen, 100);
});

Deno.test("order_by holds a key behind its retry, on whichever node has its partition by then", async () => {
  const seen = [], failing = new Set([0, 1, 2, 3]);
  const call = stateless(({ n, k }) => {
    if (failing.has(n)) throw new RecordError("not now", { class: "io" });
    seen.push({ n, k });
  });
  const trigger = { order_by: "k", retry: { max: 20, backoff: "100ms" } };
  await using all = await nodesOn(flowOf([CALL], trigger), { steps: [call], size: 2 });
  await all.settled();
  all.send(numbered(upTo(40)));
  await all.settled();
  assert.equal(seen.length, 20);
  await all.broker.rebalance([...all.broker.groups.values()][0], 1);
  all.send(numbered(upTo(80, 40)));
  await all.settled();
  assert.equal(seen.length, 40);
  failing.clear();
  await eventually(() => assert.equal(seen.length, 80));
  assertInOrder(seen, 80);
});

Deno.test("a flow that can't be spread reads all partitions on one node, and another takes over", async () => {
  await using all = await nodesOn(flowOf([{ type: "dedup", keys: "n" }, OUT]), { size: 2 });
  const [first, second] = all.nodes;
  all.send(numbered(upTo(20)));
  await all.settled(1);
  await second.is("standby");
  await first.stop();
  all.send(numbered(upTo(30)));
  await all.settled(1);
  await all.wrote(upTo(30));
});

function assertInOrder(seen, count) {
  assert.deepEqual(Map.groupBy(seen, ({ k }) => k), Map.groupBy(numbered(upTo(count)), ({ k }) => k));
}
