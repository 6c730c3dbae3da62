import assert from "node:assert/strict";
import { ByteWriter } from "../../../src/bytes/bytes.ts";
import { loadFlowSource } from "../../../src/server/flow_source.ts";
import { murmur2 } from "../../../src/util/hash.ts";
import { eventually, recordsOf } from "../support.ts";
import { flowOf, message, nodesOn, numbered, OUT, upTo } from "./support.ts";

const KEYED = { key_field: "k" };
/** Numbers the records of each key from 1, so any state that is lost, split or applied twice shows. */
const NUMBER = { id: "number", type: "window", partition_by: "k", expr: { place: "row_number()" } };

const groupOf = ({ broker }) => [...broker.groups.values()][0];

/** The records `numbered(upTo(count), keys)` have each been written once, and counted in their order. */
async function assertNumbered(all, count, keys = 8) {
  await all.wrote(upTo(count));
  for (const { n, place } of all.written()) assert.equal(place, Math.floor(n / keys) + 1, `record ${n}`);
}

/** Holds the node's next commit of a position just before it reaches the store. */
function frozen({ server: { services: { store } } }) {
  const commit = store.commit.bind(store), thawed = Promise.withResolvers(), reached = Promise.withResolvers();
  store.commit = async (changes) => {
    if (changes.writes?.some(({ key }) => key.includes("position"))) await (reached.resolve(), thawed.promise);
    return commit(changes);
  };
  return { reached: reached.promise, thaw: thawed.resolve, [Symbol.dispose]: thawed.resolve };
}

function javaPartitionOf(key, count) {
  const out = new ByteWriter();
  out.text(key);
  return (murmur2(out.view, out.at) & 0x7fffffff) % count;
}

Deno.test("state moves with its partitions as nodes come and go, and each node loads only its own", async () => {
  await using all = await nodesOn(flowOf([NUMBER, OUT], KEYED));
  let sent = 0;
  const send = async (members) => {
    all.send(numbered(upTo(sent + 16, sent)));
    await all.settled(members);
    await assertNumbered(all, sent += 16);
  };
  await send(1);
  const second = await all.join(),
    { store } = second.server.services,
    list = store.list.bind(store),
    loaded = new Set();
  store.list = (prefix, options) => {
    if (prefix.includes("keyed") && prefix.at(-2) === "state") loaded.add(prefix.at(-1).replace(/^.*?\//, ""));
    return list(prefix, options);
  };
  await all.settled(2);
  await send(2);
  assert.deepEqual(loaded, [...groupOf(all).members][1].owned);
  assert.equal(recordsOf(second.folder, "out.jsonl").length, 8);
  await all.broker.rebalance(groupOf(all), 1);
  await send(2);
  await all.node.stop();
  await send(1);
  assert.doesNotMatch(all.nodes.map((node) => node.logged()).join("\n"), /starts again|tries again|through the store/);
});

Deno.test("a frozen owner's checkpoint is refused, and what it wrote to its file is undone", async () => {
  await using all = await nodesOn(flowOf([NUMBER, OUT], KEYED), { size: 2 });
  const second = all.nodes[1];
  all.send(numbered(upTo(16)));
  await all.settled();
  using freeze = frozen(second);
  all.send(numbered(upTo(32, 16)));
  await freeze.reached;
  await all.broker.expel([...all.broker.consumers].find(({ host }) => host.member === "a-in-1"), true);
  await all.settled(1);
  assert.ok(all.written().length > 32);
  freeze.thaw();
  await second.hasLogged(/another node has taken over the partition t\/\d/);
  await all.settled(2);
  all.send(numbered(upTo(48, 32)));
  await assertNumbered(all, 48);
});

Deno.test("a partition that is lost in the middle of a round and comes back gives no message twice", async () => {
  await using all = await nodesOn(flowOf([NUMBER, OUT], KEYED));
  await all.settled();
  using freeze = frozen(all.node);
  all.send(numbered(upTo(16)));
  await freeze.reached;
  const [consumer] = all.broker.consumers, expelled = all.broker.expel(consumer);
  await eventually(() => assert.equal(consumer.owned.size, 4));
  freeze.thaw();
  await expelled;
  await all.settled();
  await assertNumbered(all, 16);
});

Deno.test("a key keeps one state when partitions are added, whether or not its partitioner is known", async () => {
  for (
    const [keys, partitionOf] of [[100, javaPartitionOf], [100, (key, count) => key.slice(1) % count], [
      8,
      javaPartitionOf,
    ]]
  ) {
    await using all = await nodesOn(flowOf([NUMBER, OUT], KEYED), { size: 2 });
    const send = (numbers, count) =>
      all.broker.append(
        "t",
        numbered(numbers, keys).map((each) => message(each, { partition: partitionOf(each.k, count) })),
      );
    await all.settled();
    send(upTo(keys), 4);
    await assertNumbered(all, keys, keys);
    const entries = await all.node.server.services.store.list(["flow", "a", "keyed"]);
    const homes = entries.filter(({ key }) => key.includes("homes"));
    assert.equal(homes.length, partitionOf === javaPartitionOf ? 1 : 1 + keys - 64);
    all.broker.createTopic("t", 7);
    send(upTo(3 * keys, keys), 7);
    await assertNumbered(all, 3 * keys, keys);
    assert.match(all.nodes.map((node) => node.logged()).join("\n"), /go there through the store/);
  }
});

Deno.test("messages without a key, with the wrong one, and fired events all reach the state of their own key", async () => {
  await using all = await nodesOn(flowOf([NUMBER, OUT], KEYED), { size: 2 });
  await all.settled();
  const bodies = ["1.5", "1.50", "15e-1", "null", "null", "null", '"a"', '"a"', '"a"'].map((k) => `{"k":${k}}`);
  all.broker.append("t", bodies.map((body, at) => ({ body, key: at % 2 ? undefined : "other", partition: at % 4 })));
  await all.settled();
  await all.node.call("POST /admin/triggers/a/in/fire", '{"k":"a"}');
  await eventually(() =>
    assert.deepEqual(
      all.written().map(({ k, place }) => `${k} ${place}`).sort(),
      ["1.5 1", "1.5 2", "1.5 3", "a 1", "a 2", "a 3", "a 4", "null 1", "null 2", "null 3"],
    )
  );
});

Deno.test("chained steps follow the key, and the records that they make have ids of their own", async () => {
  const steps = [
    { type: "map", expr: { user: 'meta("key")' } },
    { type: "dedup", keys: ["user", "n"] },
    { id: "pairs", type: "aggregate", group_by: { who: "user" }, window: { size: 2 }, reduce: { n: "count" } },
    { id: "gather", type: "batch", group_by: "who", size: 2 },
    { type: "map", expr: { id: 'meta("id")' } },
    OUT,
  ];
  await using all = await nodesOn(flowOf(steps), { size: 2 });
  for (const numbers of [upTo(24), upTo(64)]) {
    await all.settled();
    await all.broker.rebalance(groupOf(all), 1);
    all.send(numbered(numbers));
  }
  await all.settled();
  const written = all.written();
  assert.equal(new Set(written.map(({ id }) => id)).size, 16);
  assert.deepEqual(
    written.map(({ items }) => items.map(({ who }) => who).join()).sort(),
    upTo(16).map((n) => `k${n >> 1},k${n >> 1}`),
  );
});

Deno.test("an aggregate within each message is spread, and its results have ids of their own", async () => {
  const steps = [{ type: "aggregate", reduce: { n: "sum(n)" } }, { type: "map", expr: { id: 'meta("id")' } }, OUT];
  await using all = await nodesOn(flowOf(steps), { size: 2 });
  await all.settled();
  all.send(numbered(upTo(8)));
  await all.wrote(upTo(8));
  assert.equal(new Set(all.written().map(({ id }) => id)).size, 8);
});

Deno.test("a dead letter that the leader retries reaches its key's state on another node", async () => {
  const check = { id: "check", type: "assert", expect: "n >= ${least}" };
  await using all = await nodesOn(flowOf([check, NUMBER, OUT], KEYED, { vars: { least: 8 } }), { size: 2 });
  await all.settled();
  all.send(numbered(upTo(16)));
  await all.settled();
  for (const { folder } of all.nodes) {
    folder.write("a.yaml", flowOf([check, NUMBER, OUT], KEYED, { vars: { least: 0 } }));
  }
  for (const node of all.nodes) await node.restart();
  await all.settled();
  await all.node.call("POST /admin/dead-letters/retry?flow=a");
  await all.wrote(upTo(16));
  for (const { n, place } of all.written()) assert.equal(place, n < 8 ? 2 : 1);
});

const edit = async ({ folder, server, registry }, flow) => {
  folder.write("a.yaml", flow);
  await server.deploy(await loadFlowSource(folder.path("a.yaml"), { registry }));
};

Deno.test("an edit that stops a flow from being spread, or lets it again, keeps the state of its keyed steps", async () => {
  const spread = flowOf([NUMBER, OUT], KEYED), single = flowOf([{ type: "dedup", keys: "n" }, NUMBER, OUT], KEYED);
  await using all = await nodesOn(spread, { size: 2 });
  for (const [at, flow] of [spread, single, spread].entries()) {
    for (const node of all.nodes) await edit(node, flow);
    await all.settled(flow === spread ? 2 : 1);
    all.send(numbered(upTo(16 * at + 16, 16 * at)));
    await assertNumbered(all, 16 * at + 16);
  }
});

Deno.test("an edit that would keep a step's state in another way is refused, on a reload and at a start", async () => {
  for (const [before, after, problem] of [[KEYED, {}, /kept by partition/], [{}, KEYED, /for all keys together/]]) {
    await using all = await nodesOn(flowOf([NUMBER, OUT], before));
    const { node } = all;
    all.send(numbered(upTo(8)));
    await all.settled();
    await assert.rejects(edit(node, flowOf([NUMBER, OUT], after)), problem);
    await node.restart();
    await node.is("degraded");
    assert.match((await node.status()).detail, /step "number" has state .* give the step a new id/);
    all.send(numbered(upTo(16, 8)));
    await edit(node, flowOf([NUMBER, OUT], before));
    await assertNumbered(all, 16);
  }
});

Deno.test("an edit that would give a keyed step's default id to another is refused", async () => {
  const once = { type: "dedup", keys: ["k", "n"] };
  await using all = await nodesOn(flowOf([once, OUT], KEYED));
  all.send(numbered(upTo(8)));
  await all.settled();
  await assert.rejects(
    edit(all.node, flowOf([{ type: "dedup", keys: "k" }, once, OUT], KEYED)),
    /shifts the default ids/,
  );
});

Deno.test("the records that a removed step held in its partitions become dead letters", async () => {
  await using all = await nodesOn(flowOf([{ id: "gather", type: "batch", group_by: "k", size: 9 }, OUT], KEYED), {
    size: 2,
  });
  await all.settled();
  all.send(numbered(upTo(16)));
  await all.settled();
  for (const node of all.nodes) await edit(node, flowOf([OUT]));
  await eventually(async () => assert.equal((await all.node.deadLetters()).length, 16));
  assert.deepEqual(await all.node.server.services.store.list(["flow", "a", "keyed"]), []);
});

Deno.test("records of keys whose partition is gone wait, and go on once the topic has it again", async () => {
  await using all = await nodesOn(flowOf([NUMBER, OUT], KEYED), { size: 2 });
  await all.settled();
  all.send(numbered(upTo(8)));
  await assertNumbered(all, 8);
  let gone;
  await all.nodes[0].restart(() => all.nodes[1].restart(() => gone = all.broker.topics.get("t").splice(2)));
  await all.settled();
  all.send(numbered(upTo(16, 8)));
  await all.settled();
  await eventually(() => assert.equal(all.written().length, 12));
  assert.equal((await all.node.call("GET /admin/waiting")).items.length, 4);
  all.broker.topics.get("t").push(...gone);
  all.broker.createTopic("t", 4);
  await assertNumbered(all, 16);
});
