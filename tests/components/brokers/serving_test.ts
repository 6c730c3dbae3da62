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
