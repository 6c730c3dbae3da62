import assert from "node:assert/strict";
import { Topic } from "../../../src/contracts/topic.ts";
import { Flow, RecordError } from "../../../src/mod.ts";
import { callingSink, eventually, holds, linesOf, recordsOf, serving } from "../../server/support.ts";
import { scratch } from "../../support/cli.ts";
import { fakeClock } from "../../support/clock.ts";

const sender = (steps = "{ type: queue, topic: t }") => `triggers: [{ type: manual }]\nsteps: [${steps}]`;
const reader = (name, more = "", type = "queue") =>
  `triggers: [{ type: ${type}, topic: t, ${more} }]\nsteps: [{ type: file, path: ${name}.jsonl }]`;
const numbers = (count) => [...Array(count).keys()];

Deno.test("a topic keeps messages for groups to come, gives each group all, and is trimmed behind the slowest", async () => {
  await using served = await serving({ "in.yaml": sender() });
  await served.send("in", numbers(100));
  for (const name of ["a", "b"]) served.write(`${name}.yaml`, reader(name, "group: shared"));
  served.write("c.yaml", reader("c"));
  served.write("d.yaml", reader("d", "enabled: false"));
  await served.restart();
  await holds(served, "c.jsonl", numbers(100));
  const shared = () => [...recordsOf(served, "a.jsonl"), ...recordsOf(served, "b.jsonl")].sort((a, b) => a - b);
  await eventually(() => assert.deepEqual(shared(), numbers(100)));

  const bounds = () => served.server.services.store.bounds(Topic.named("t").log);
  assert.deepEqual(await bounds(), { start: 0, end: 100 });
  await served.server.controlPlane.switchTrigger("d", "queue", "removed");
  await served.send("in", [100]);
  await eventually(async () => assert.deepEqual(await bounds(), { start: 101, end: 101 }));
});

Deno.test("values pass through a queue as they were written, and decimals stay decimals", async () => {
  await using served = await serving({
    "in.yaml": sender("{ type: schema, columns: [{ name: price, type: decimal }] }, { type: queue, topic: t }"),
    "out.yaml":
      "triggers: [{ type: queue, topic: t }]\nsteps: [{ type: map, expr: { sum: price + price + price } }, { type: file, path: out.jsonl }]",
  });
  await served.send("in", new TextEncoder().encode('{"id":8202522731445525542,"x":1.10,"price":"0.10"}'));
  await eventually(() =>
    assert.deepEqual(linesOf(served, "out.jsonl"), ['{"id":8202522731445525542,"x":1.10,"price":0.10,"sum":0.30}'])
  );
});

Deno.test("order_by holds a key behind its retries and through a restart, while other keys go on", async () => {
  const done = [];
  let isMended = false, widest = 0;
  const call = callingSink(({ key, n }, size) => {
    widest = Math.max(widest, size);
    if (key === "a" && n === 1 && !isMended) throw new RecordError("not yet", { class: "io" });
    done.push(key + n);
  });
  await using served = await serving({
    "in.yaml": sender(),
    "out.yaml": `
triggers: [{ type: queue, topic: t, order_by: key, concurrency: 2, retry: { max: 1000, backoff: 20ms } }]
steps: [{ type: call, concurrency: 50 }]`,
  }, { steps: [call] });
  const messages = (n) => ["a", "b", "c"].map((key) => ({ key, n }));
  await served.send("in", [0, 1, 2].flatMap(messages));
  await served.restart();
  await served.send("in", messages(3));
  await eventually(() => assert.equal(done.length, 9));
  assert.deepEqual(done.filter((name) => name[0] === "a"), ["a0"]);
  isMended = true;
  await eventually(() => assert.equal(done.length, 12));
  await served.send("in", [{ key: "a", n: 4 }]);
  await eventually(() => assert.deepEqual(done.filter((name) => name[0] === "a"), ["a0", "a1", "a2", "a3", "a4"]));
  assert.equal(widest, 2);
});

for (
  const [through, step] of [["its records", ""], [
    "records that a step makes",
    "{ type: aggregate, reduce: { n: count } }, ",
  ]]
) {
  Deno.test(`a flow that feeds itself through ${through} stops at the hop limit`, async () => {
    await using served = await serving({
      "loop.yaml":
        `triggers: [{ type: queue, topic: t }]\nsteps: [${step}{ type: file, path: out.jsonl }, { type: queue, id: again, topic: t }]`,
    });
    await served.send("loop", [{}]);
    await served.hasLogged(/is a dead letter: .*hop limit/);
    assert.equal(linesOf(served, "out.jsonl").length, 33);
  });
}

Deno.test("a broadcast reaches each that listens now, and none that listens later", async () => {
  await using served = await serving({
    "in.yaml": sender("{ type: publish, topic: t }"),
    "a.yaml": reader("a", "", "subscribe"),
    "b.yaml": reader("b", "enabled: false", "subscribe"),
  });
  await served.send("in", [1]);
  await holds(served, "a.jsonl", [1]);
  await served.server.controlPlane.switchTrigger("b", "subscribe", "enabled");
  await served.send("in", [2]);
  await Promise.all([holds(served, "a.jsonl", [1, 2]), holds(served, "b.jsonl", [2])]);
});

Deno.test("under run, a queue source takes what waits, but only if the run succeeds and is not cut by a limit", async () => {
  using folder = scratch();
  const run = async (steps, input, more) =>
    (await (await Flow.from(`steps: [${steps}]`, { folder: folder.cwd, ...more })).run(input)).records;
  const source = "{ kind: source, type: queue, topic: t }";
  await run("{ kind: sink, type: queue, topic: t }", [{ n: 1 }, { n: 2 }]);
  assert.deepEqual(await run(source, undefined, { limit: 1 }), [{ n: 1 }]);
  await assert.rejects(run(`${source}, { type: assert, expect: n < 2 }`), /expected/);
  assert.deepEqual(await run(`${source}, { type: limit, count: 1 }`), [{ n: 1 }]);
  assert.deepEqual(await run(`${source}, { type: sort, by: n }, { type: limit, count: 1 }`), [{ n: 1 }]);
  assert.deepEqual(await run(source), []);
});

const statusOf = (served, flow) => served.server.flow(flow).status();
const boundsOf = (served) => served.server.services.store.bounds(Topic.named("t").log);

Deno.test("a full topic holds the flows that lead to it, which refuse events at their own limit and then catch up", async () => {
  await using served = await serving({
    "in.yaml": `triggers: [{ type: manual, max_backlog: 2 }]\nsteps: [{ type: queue, topic: first }]`,
    "relay.yaml": `triggers: [{ type: queue, topic: first }]\nsteps: [{ type: queue, topic: "\${'t'}" }]`,
    "out.yaml": reader("out", "max_backlog: 3, enabled: false"),
  });
  await served.send("in", [0, 1, 2]);
  await eventually(async () => assert.equal((await boundsOf(served)).end, 3));
  for (const n of [3, 4]) await served.submit("in", [n]);
  await eventually(async () => assert.match((await statusOf(served, "in")).detail, /"t".*max_backlog.*"out:queue"/));
  await assert.rejects(served.submit("in", [5]), /max_backlog/);
  assert.equal((await boundsOf(served)).end, 3);
  await served.server.controlPlane.switchTrigger("out", "queue", "enabled");
  await holds(served, "out.jsonl", numbers(5));
  await eventually(async () => assert.equal((await statusOf(served, "in")).state, "running"));
});

Deno.test("a topic that nothing reads is bounded by its writer, and one that a flow feeds itself through drains", async () => {
  await using served = await serving({
    "in.yaml": `max_backlog: 2\n${sender()}`,
    "loop.yaml": `max_backlog: 1
triggers: [{ type: queue, topic: again }]
steps: [{ type: map, expr: { n: n + 1 } }, { type: file, path: out.jsonl }, { type: queue, topic: again, when: n < 3 }]`,
  });
  await served.send("in", [0, 1]);
  await served.submit("in", [2]);
  await served.hasLogged(/"t".*nothing reads it/);
  for (const _ of [1, 2]) await served.send("loop", [{ n: 0 }, { n: 0 }]);
  await eventually(() => assert.equal(linesOf(served, "out.jsonl").length, 12));
  assert.equal((await boundsOf(served)).end, 2);
});

Deno.test("a deleted flow keeps its place in a topic for ten minutes, and then lets it be trimmed", async () => {
  const clock = fakeClock("2030-01-01T00:00:00Z"), start = clock.now();
  await using served = await serving({ "in.yaml": sender(), "a.yaml": reader("a"), "b.yaml": reader("b") }, { clock });
  Deno.removeSync(`${served.cwd}/b.yaml`);
  await served.restart();
  await served.send("in", [1]);
  await holds(served, "a.jsonl", [1]);
  assert.deepEqual(await boundsOf(served), { start: 0, end: 1 });
  await eventually(async () => {
    clock.set(clock.now() + 60_000);
    assert.deepEqual(await boundsOf(served), { start: 1, end: 1 });
  });
  assert.ok(clock.now() - start >= 600_000);
});

Deno.test("changes of state that a trigger has yet to take hold their writer too", async () => {
  await using served = await serving({
    "in.yaml": sender(`{ type: state, scope: s, key: k }`),
    "out.yaml": `triggers: [{ type: state, max_backlog: 1, enabled: false }]
steps: [{ type: map, expr: { n: new.n }, project: [n] }, { type: file, path: out.jsonl }]`,
  });
  await served.send("in", [{ n: 1 }]);
  await served.submit("in", [{ n: 2 }]);
  await served.hasLogged(/"state-changes".*max_backlog/);
  await served.server.controlPlane.switchTrigger("out", "state", "enabled");
  await holds(served, "out.jsonl", [{ n: 1 }, { n: 2 }]);
});

Deno.test("a backlog of events fills a topic exactly to its limit", async () => {
  await using served = await serving({
    "in.yaml": sender(),
    "out.yaml": reader("out", "max_backlog: 30, enabled: false"),
  });
  await Promise.all(Array.from({ length: 500 }, (_, n) => served.submit("in", [n])));
  await served.hasLogged(/"t".*max_backlog/);
  assert.equal((await boundsOf(served)).end, 30);
});

Deno.test("order_by keeps the order of a key across two sinks, and through a chain that takes whole batches", async () => {
  const trigger = "triggers: [{ type: queue, topic: t, order_by: key }]";
  await using served = await serving({
    "in.yaml": sender(),
    "two.yaml": `${trigger}
steps: [{ id: a, type: state, scope: s, key: k, when: n % 2 == 1 }, { id: b, type: state, scope: s, key: k, when: n % 2 == 0 }]
edges: [[queue, a], [queue, b]]`,
    "one.yaml": `${trigger}\nsteps: [{ type: map, expr: { m: n } }, { type: state, scope: r, key: k }]`,
    ...Object.fromEntries(["s", "r"].map((scope) => [
      `${scope}.yaml`,
      `triggers: [{ type: state, scope: ${scope} }]
steps: [{ type: map, expr: { n: new.n }, project: [n] }, { type: file, path: ${scope}.jsonl }]`,
    ])),
  });
  const sent = Array.from({ length: 100 }, (_, n) => ({ n }));
  await served.send("in", sent.map((record) => ({ key: "k", ...record })));
  for (const file of ["s.jsonl", "r.jsonl"]) await holds(served, file, sent);
});
