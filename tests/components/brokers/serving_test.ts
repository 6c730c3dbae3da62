import assert from "node:assert/strict";
import { flowOf, nodesOn, numbered, OUT, upTo } from "../../server/brokers/support.ts";
import { eventually } from "../../server/support.ts";

const SINK = { id: "send", kind: "sink", type: "memory", topic: "u", key: "k" };
const prepare = (broker) => broker.createTopic("u", 3);
const sentBy = (broker) => broker.read("u").map(({ body }) => JSON.parse(body));

Deno.test("records wait out an outage of the sink's broker, in the order of each key", async () => {
  await using cluster = await nodesOn(flowOf([SINK]), { prepare, partitions: 1 });
  const { broker, node } = cluster, { produce } = broker.adapter;
  let isDown = true;
  const down = Object.assign(new broker.constructor(), { isDown }).adapter.produce();
  await node.restart(() => {
    broker.adapter.produce = () => ({ ...down, send: (messages) => (isDown ? down : produce()).send(messages) });
  });
  cluster.send(numbered(upTo(40)));
  await node.hasLogged(/the step's records wait until that is over/);
  cluster.send(numbered(upTo(80, 40)));
  await cluster.settled();
  isDown = false;
  cluster.send(numbered(upTo(120, 80)));
  await eventually(() => assert.equal(sentBy(broker).length, 120));
  const byKey = (records) => Object.groupBy(records, ({ k }) => k);
  assert.deepEqual(byKey(sentBy(broker)), byKey(numbered(upTo(120))));
  assert.deepEqual(await node.deadLetters(), []);
});

Deno.test("a message that is too large for the sink is a dead letter, and holds up nothing", async () => {
  await using cluster = await nodesOn(flowOf([SINK]), { prepare, partitions: 1 });
  const { broker, node } = cluster;
  broker.maxBytes = 50;
  cluster.send([{ k: "a", text: "x".repeat(50) }, { k: "a", n: 1 }]);
  await cluster.settled();
  assert.deepEqual(sentBy(broker), [{ k: "a", n: 1 }]);
  assert.deepEqual((await node.deadLetters()).map(({ error }) => error.message), ["the message is too large"]);
});

Deno.test("a dead letter shows bytes that are no UTF-8, and is read again once the trigger is mended", async () => {
  await using cluster = await nodesOn(flowOf([OUT]), { partitions: 1 });
  const { broker, node } = cluster, bytes = Uint8Array.from('{"n":0,"town":"Orléans"}', (each) => each.charCodeAt(0));
  broker.append("t", [bytes, '{"n":1}']);
  await cluster.wrote([1]);
  await cluster.settled();
  const { items: [letter] } = await node.call("GET /admin/dead-letters");
  assert.deepEqual([letter.raw_base64, letter.place], [bytes.toBase64(), "t, partition 0, offset 0"]);
  await node.restart(() => node.folder.write("a.yaml", flowOf([OUT], { encoding: "windows-1252" })));
  await node.call(`POST /admin/dead-letters/${letter.id}/retry`);
  await eventually(() => assert.deepEqual(cluster.written(), [{ n: 1 }, { n: 0, town: "Orléans" }]));
});

Deno.test("a flow that feeds its own topic stops at the hop limit", async () => {
  await using cluster = await nodesOn(flowOf([{ ...SINK, topic: "t" }]));
  cluster.send([{ k: "a" }]);
  await cluster.node.hasLogged(/the hop limit/);
  assert.equal(cluster.broker.read("t").length, 33);
});

Deno.test("records without fields settle no header of a served file", async () => {
  const files = ["out.csv", "out.md", "by-${meta('topic')}.csv"].map((file, at) => ({
    id: `f${at}`,
    file,
    inputs: "in",
  }));
  await using cluster = await nodesOn(flowOf(files), { partitions: 1 });
  const { broker, node } = cluster;
  for (const message of [{ body: null }, "5", '{"x":1,"y":2}', { body: null }]) {
    broker.append("t", [message]);
    await cluster.settled();
    if (message === "5") await node.restart();
  }
  for (const name of ["out.csv", "by-t.csv"]) assert.equal(node.folder.read(name), 'x,y\n1,2\n"",\n');
  assert.match(node.folder.read("out.md"), /^\| x \| y \|\n.*\n\| 1 \| 2 \|\n/);
  assert.deepEqual((await node.deadLetters()).map(({ record }) => record), [5, 5, 5]);
});

Deno.test("dead letters show a message's place, key and headers, and nothing shows a header's credential", async () => {
  const header = 'meta("headers.Authorization")', headers = { Authorization: "Bearer SEKRETSEKRET123", v: "2" };
  await using cluster = await nodesOn(
    flowOf([
      { id: "copy", map: { copy: header } },
      { id: "whole", type: "log", inputs: "copy" },
      { id: "text", type: "log", format: `got \${${header}}`, inputs: "copy" },
      { id: "double", map: { x: `${header} * 2` }, inputs: "copy" },
      OUT,
    ]),
    { partitions: 1 },
  );
  const { broker, node } = cluster;
  broker.append("t", ["{}", "{"].map((body) => ({ body, key: "a", headers })));
  await cluster.settled();
  const letters = await node.call("GET /admin/dead-letters"),
    meta = { key: "a", headers: { Authorization: "***", v: "2" } };
  assert.deepEqual(
    letters.items.map(({ place, meta }) => [place, meta]),
    [0, 1].map((at) => [`t, partition 0, offset ${at}`, meta]),
  );
  assert.match(letters.items[0].error, /\*\*\*/);
  assert.match(node.logged(), /got \*\*\*/);
  assert.doesNotMatch(JSON.stringify([letters, await node.call("GET /admin/errors"), node.logged()]), /SEKRET/);
});

Deno.test("a topic serves as a table through shared state, and a server refuses to join it", async () => {
  const key = '${meta("key")}', state = { kind: "sink", type: "state", scope: "c", key };
  const triggers = [
    { id: "table", type: "memory", topic: "u", to: ["keep", "forget"] },
    { id: "in", type: "memory", topic: "t", to: "find" },
  ];
  const steps = [
    { id: "keep", ...state, when: 'meta("tombstone") != true' },
    { id: "forget", ...state, op: "delete", when: 'meta("tombstone")' },
    { id: "find", type: "lookup", scope: "c", key: "${k}" },
    OUT,
  ];
  await using cluster = await nodesOn(flowOf(steps, {}, { triggers }), { prepare, partitions: 1 });
  const { broker, node } = cluster;
  broker.append(
    "u",
    [{ key: "b", body: "2" }, { key: "b", body: null }, { key: "a", body: "1" }].map((each) => ({
      ...each,
      partition: 0,
    })),
  );
  await eventually(() => assert.ok(broker.groups.values().some(({ offsets }) => offsets.get("u/0") === 3)));
  cluster.send([{ k: "a" }, { k: "b" }]);
  await eventually(() => assert.deepEqual(cluster.written(), [{ k: "a", value: 1 }, { k: "b", value: null }]));

  const sources = ["u", "t"].map((topic) => ({ id: topic, kind: "source", type: "memory", topic }));
  const joined = JSON.stringify({ steps: [...sources, { type: "join", with: "u", on: "k" }, OUT] });
  node.folder.write("a.yaml", joined);
  await node.hasLogged(/served, it would match nothing: "u"/);
});
