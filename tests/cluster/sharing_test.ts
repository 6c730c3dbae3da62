import assert from "node:assert/strict";
import { readState } from "../../src/messaging/shared_state.ts";
import { fromPlain, RecordError } from "../../src/mod.ts";
import { callingSink, eventually, recordsOf } from "../server/support.ts";
import { clusterTest, numbersIn, upTo } from "./support.ts";

const OUT = "{ kind: sink, type: file, path: out.jsonl }";
const flow = (trigger, ...steps) => `triggers: [${trigger}]\nsteps: [${steps.join(", ")}]`;
const MANUAL = "{ type: manual }";

clusterTest("nodes share a stateless flow's events, each once, as nodes come and go", async (cluster) => {
  await using all = await cluster({ "a.yaml": flow(MANUAL, OUT) });
  const [first, second, third] = all.nodes;
  await all.sharing("a");
  assert.deepEqual((await second.server.status()).nodes.map(({ self }) => self), [false, true, false]);
  let sent = 0, isSending = true;
  const sending = (async () => {
    while (isSending) await Promise.all(upTo(5).map(() => third.submit("a", { n: sent++ })));
  })();
  const works = (node) => eventually(() => assert.ok(recordsOf(node.folder, "out.jsonl").length > 20));
  for (const node of all.nodes) await works(node);
  await works(await all.join());
  await first.server.flow("a").halt();
  await second.server.flow("a").halt();
  isSending = false;
  await sending;
  await eventually(async () => assert.equal((await third.server.flow("a").status()).backlog, 0));
  assert.deepEqual(numbersIn(all.written("out.jsonl")), upTo(sent));
});

clusterTest(
  "the messages of a key stay in order across nodes, through retries and a node's leaving",
  async (cluster) => {
    const seen = [], failed = new Set(), workers = new Set();
    const sinkOf = (number) => ({
      ...callingSink(({ n }) => {
        if (n % 37 === 0 && !failed.has(n)) throw (failed.add(n), new RecordError("not now", { class: "io" }));
        workers.add(number);
        seen.push(n);
      }),
      isStateless: true,
    });
    const queue = "{ type: queue, topic: t, group: g, order_by: n % 20, retry: { max: 2, backoff: 300ms } }";
    await using all = await cluster({
      "in.yaml": flow(MANUAL, "{ kind: sink, type: queue, topic: t }"),
      "work.yaml": flow(queue, "{ kind: sink, type: call }"),
    }, { optionsOf: (number) => ({ steps: [sinkOf(number)] }) });
    await all.sharing("work");
    await all.nodes[0].submit("in", null, { records: upTo(200).map((n) => fromPlain({ n })) });
    await eventually(() => assert.equal(workers.size, 3));
    await all.nodes[1].server.flow("work").halt();
    await eventually(() => assert.equal(seen.length, 200));
    assert.equal(failed.size, 6);
    for (const key of upTo(20)) assert.deepEqual(seen.filter((n) => n % 20 === key), upTo(10).map((i) => key + 20 * i));
  },
);

clusterTest("a stateful flow has one owner, and moves with its state", async (cluster) => {
  await using all = await cluster({ "a.yaml": flow(MANUAL, "{ type: dedup, keys: n }", OUT) }, { size: 2 });
  const [owner, spare] = all.nodes;
  await Promise.all(upTo(50).map((n) => spare.submit("a", { n })));
  await eventually(() => assert.equal(recordsOf(owner.folder, "out.jsonl").length, 50));
  assert.match((await spare.server.flow("a").status()).detail, /step "dedup" lets only one run it/);
  await owner.stop();
  await Promise.all(upTo(60).map((n) => spare.submit("a", { n })));
  await eventually(() => assert.deepEqual(numbersIn(recordsOf(spare.folder, "out.jsonl")), upTo(60, 50)));
});

clusterTest("the last value that is sent for a key is the one that stays", async (cluster) => {
  await using all = await cluster({ "a.yaml": flow(MANUAL, "{ kind: sink, type: state, scope: s, key: k }") });
  const { store } = all.nodes[2].server.services;
  await Promise.all(upTo(100).map((n) => all.nodes[2].submit("a", n)));
  await eventually(async () => assert.equal((await all.nodes[2].server.flow("a").status()).backlog, 0));
  assert.equal((await readState(store, [{ scope: "s", key: "k" }], 0))[0].value, 99);
  assert.match((await all.nodes[1].server.flow("a").status()).detail, /step "state" lets only one run it/);
});

clusterTest("a reply reaches the node that holds the connection", async (cluster) => {
  const steps = ['{ type: assert, expect: "n >= 0" }', "{ kind: sink, type: respond, body: { twice: n * 2 } }"];
  await using all = await cluster({ "a.yaml": flow("{ type: http, path: /a }", ...steps) }, { size: 2 });
  await all.sharing("a");
  const replies = await Promise.all(upTo(30).map((n) => all.nodes[1].post({ n })));
  assert.deepEqual(replies, upTo(30).map((n) => ({ status: 200, body: { twice: n * 2 } })));
  for (const _ of upTo(2)) assert.equal((await all.nodes[0].post({ n: -1 })).status, 422);
});

clusterTest("a tick and a broadcast each make one event for all nodes", async (cluster) => {
  await using all = await cluster({
    "tick.yaml": flow("{ type: cron, every: 1s }", "{ kind: sink, type: publish, topic: t }"),
    "hear.yaml": flow("{ type: subscribe, topic: t }", OUT),
  });
  const times = () => all.written("out.jsonl").map(({ scheduled_at }) => scheduled_at);
  await eventually(() => assert.ok(times().length >= 2));
  await all.nodes[0].stop();
  const before = times().length;
  await eventually(() => assert.ok(times().length >= before + 2));
  assert.equal(new Set(times()).size, times().length);
});

clusterTest("nodes on one disk leave a file to the one that has it, and roll files side by side", async (cluster) => {
  await using all = await cluster({
    "a.yaml": flow(MANUAL, OUT),
    "b.yaml": flow(MANUAL, "{ kind: sink, type: file, path: rolled/b.json, roll: 200B }"),
  }, { size: 2, sharesDisk: true });
  const [first, second] = all.nodes, { folder } = first;
  await all.sharing("b");
  for (const n of upTo(60)) await Promise.all([second.submit("a", { n }), second.submit("b", { n })]);
  assert.match((await second.server.flow("a").status()).detail, /another sink is writing .*out\.jsonl/);
  await first.stop();
  for (const n of upTo(80, 60)) await second.submit("a", { n });
  await eventually(() => assert.deepEqual(numbersIn(all.written("out.jsonl")), upTo(80)));
  await second.stop();
  const rolled = [...Deno.readDirSync(folder.path("rolled"))].map(({ name }) => folder.read(`rolled/${name}`));
  assert.deepEqual(numbersIn(rolled.flatMap((text) => JSON.parse(text))), upTo(60));
});
