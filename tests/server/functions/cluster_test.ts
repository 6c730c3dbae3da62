import assert from "node:assert/strict";
import { cluster, clusterTest, numbersIn, upTo } from "../../cluster/support.ts";
import { eventually } from "../support.ts";
import { rawWorker, triggerIs } from "../workers/raw_worker.ts";

const TWO = { size: 2, optionsOf: () => ({ admin: "0" }) };
const FILES = {
  "a.yaml": `
triggers: [{ type: manual }]
steps:
  - { id: call, type: call, function: f, errors_to: failed }
  - { id: out, kind: sink, file: out.jsonl }
  - { id: failed, kind: sink, file: failed.jsonl }
`,
};

const submit = (node, numbers) => Promise.all(numbers.map((n) => node.submit("a", { n })));
const hasWritten = (both, numbers) => eventually(() => assert.deepEqual(numbersIn(both.written("out.jsonl")), numbers));

clusterTest("a worker on one node serves the flows of all, also once it has moved", async (cluster) => {
  await using both = await cluster(FILES, TWO);
  const [one, two] = both.nodes, functions = { f: (record) => record.n < 0 ? { $error: "too low" } : record };
  await submit(one, upTo(50));
  await using first = await rawWorker(two.worker, { functions });
  await hasWritten(both, upTo(50));
  await both.sharing("a");
  assert.deepEqual(one.server.functions().map(({ workers }) => workers), [["acme#1 on another node"]]);

  await first.close();
  for (const node of both.nodes) await eventually(() => assert.equal(node.server.functions()[0].state, "pending"));
  await submit(two, upTo(200, 50));
  await using _second = await rawWorker(one.worker, { functions });
  await submit(two, upTo(0, -60));
  await hasWritten(both, upTo(200));
  await eventually(() => assert.equal(both.written("failed.jsonl").length, 60));
  for (const failed of both.written("failed.jsonl")) assert.match(JSON.stringify(failed), /failed: too low/);
});

Deno.test("a relayed call whose answer is lost is made again under its key, and is written once", async () => {
  await using both = await cluster(FILES, TWO);
  const [one, two] = both.nodes, { store } = two.server.services, publish = store.publish.bind(store), keys = new Map();
  let lost = 0, sent = 0;
  store.publish = (channel, messages) =>
    channel.startsWith("calls ") && lost++ === 0 ? Promise.resolve() : publish(channel, messages);
  const f = (record, call) => (keys.getOrInsert(record.n, []).push(call.keys[call.records.indexOf(record)]), record);
  await using _worker = await rawWorker(two.worker, { functions: { f } });
  await both.sharing("a");
  await eventually(async () => (await submit(one, upTo(sent += 10, sent - 10)), assert.ok(lost > 0)));
  await hasWritten(both, upTo(sent));
  assert.ok(keys.values().some((all) => all.length === 2));
  assert.ok(keys.values().every((all) => new Set(all).size === 1));
});

Deno.test("a worker's path answers on every node, and asks callers to come back once the worker has left", async () => {
  await using both = await cluster({}, TWO);
  await using worker = await rawWorker(both.nodes[0].worker, { functions: { echo: (record) => record } });
  await worker.ok("register_trigger", { function: "echo", trigger: { type: "http", path: "/echo" } });
  for (const node of both.nodes) await triggerIs(node.server, "http", "active");
  await both.sharing("worker.echo.http");
  for (const node of both.nodes) {
    const replies = await Promise.all(upTo(60).map((n) => node.post({ n })));
    assert.deepEqual(replies, upTo(60).map((n) => ({ status: 200, body: { n } })));
  }
  await worker.close();
  for (const node of both.nodes) await triggerIs(node.server, "http", "pending");
});
