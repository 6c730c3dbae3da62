import assert from "node:assert/strict";
import { administered } from "../admin/support.ts";
import { eventually, holds, linesOf } from "../support.ts";
import { rawWorker } from "./raw_worker.ts";

const LONG = "12345678901234567891", at = (key, more) => ({ scope: "s", key, ...more });
const QUEUE = "triggers: [{ queue: jobs, max_backlog: 3 }]\nsteps: [{ kind: sink, file: out.jsonl }]";

Deno.test("a worker's writes take effect in order, and fire state triggers", async () => {
  await using served = await administered({
    "a.yaml": "triggers: [{ type: state }]\nsteps: [{ select: new }, { kind: sink, file: out.jsonl }]",
  });
  await using worker = await rawWorker(served.worker);
  assert.deepEqual(await worker.ok("get_state", at("k")), {});
  const answers = await Promise.all([
    worker.request("set_state", at("k", { value: { a: 1 } })),
    worker.request("set_state", at("k", { op: "merge", value: { b: 2 } })),
    worker.request("set_state", at("k", { op: "increment", value: 1, ttl: 1 })),
    worker.request("set_state", at("k", { op: "increment", value: { a: 4 } })),
    worker.request("delete_state", at("k")),
    worker.request("set_state", at("k", { value: JSON.rawJSON(LONG) })),
  ]);
  assert.match(answers[2].message, /can't add 1/);
  assert.deepEqual(answers[3].value, { a: 5, b: 2 });
  const values = ['{"a":1}', '{"a":1,"b":2}', '{"a":5,"b":2}', "null", LONG];
  await eventually(() => assert.deepEqual(linesOf(served, "out.jsonl"), values.map((value) => `{"new":${value}}`)));
  await worker.ok("get_state", at("k"));
  assert.match(worker.texts.at(-1), new RegExp(`"value":${LONG}`));
  await worker.ok("set_state", at("k", { value: null, ttl: 1 }));
  await eventually(async () => assert.deepEqual(await worker.ok("get_state", at("k")), {}));
});

Deno.test("of writes that expect the same value, one is made", async () => {
  await using served = await administered({});
  await using one = await rawWorker(served.worker), two = await rawWorker(served.worker);
  const count = async (worker) => {
    for (let { value } = await worker.ok("get_state", at("n")), written; !written;) {
      ({ written, value } = await worker.ok("set_state", at("n", { expect: { value }, value: (value ?? 0) + 1 })));
    }
  };
  await Promise.all(Array.from({ length: 20 }, (_, index) => count(index % 2 ? one : two)));
  assert.deepEqual(await one.ok("delete_state", at("n", { expect: { value: "20" } })), { written: false, value: 20 });
  await one.refused("delete_state", at("n", { expect: { valeu: 20 } }), /"expect" is/);
  assert.deepEqual(await one.ok("delete_state", at("n", { expect: { value: 20 } })), { written: true });
});

Deno.test("a worker lists a scope by pages, and is kept from what belongs to flows", async () => {
  await using served = await administered({});
  await using worker = await rawWorker(served.worker);
  for (const key of "abc") await worker.ok("set_state", at(key, { value: key }));
  const { entries, next: after } = await worker.ok("list_state", { scope: "s", limit: 2 });
  assert.deepEqual(entries.map(({ key }) => key), ["a", "b"]);
  assert.deepEqual(await worker.ok("list_state", { scope: "s", after }), { entries: [{ key: "c", value: "c" }] });
  await worker.refused("set_state", { scope: "bookmarks", key: "a", value: 1 }, /not for workers/);
  await worker.refused("send", { topic: "a.on_failure", records: [1] }, /not for workers/);
  await worker.refused("set_state", at("a", { value: 1, op: "add" }), /"op" must be/);
  await worker.refused("set_state", at("a", { value: 1, ttl: 0 }), /at least 1/);
});

Deno.test("a send is durable, is refused whole by a full topic, and is not doubled by its repeat", async () => {
  await using served = await administered({ "a.yaml": QUEUE });
  await served.ok("POST /admin/pause");
  const send = (key, ...records) => ({ topic: "jobs", key, records });
  await using first = await rawWorker(served.worker);
  const sends = [send("0", 1), send("a", 2), send("a", 2), send("b", 3, 4)];
  const answers = await Promise.all(sends.map((each) => first.request("send", each)));
  assert.deepEqual(answers.map(({ repeat, retry }) => repeat ?? `retry ${retry}`), [false, false, true, "retry true"]);
  await served.restart();
  await using worker = await rawWorker(served.worker);
  assert.deepEqual(await worker.ok("send", send("a", 2)), { repeat: true });
  await served.ok("POST /admin/resume");
  await eventually(() => worker.ok("send", send("b", 3, 4)));
  await holds(served, "out.jsonl", [1, 2, 3, 4]);
});

Deno.test("a send goes on with its cause's trace, up to the hop limit", async () => {
  await using served = await administered({ "a.yaml": QUEUE });
  await using worker = await rawWorker(served.worker);
  const trace = "4bf92f3577b34da6a3ce929d0e0e4736", traceparent = `00-${trace}-00f067aa0ba902b7-01`;
  await worker.ok("send", { topic: "jobs", records: [1], hops: 31, traceparent });
  await eventually(() => served.ok(`GET /admin/traces/${trace}`));
  await worker.refused("send", { topic: "jobs", records: [1], hops: 32 }, /hop limit/);
  await worker.refused("set_state", at("k", { value: 1, hops: 32 }), /hop limit/);
});
