import assert from "node:assert/strict";
import { defineStep } from "../../../src/contracts/step_type.ts";
import { openStore } from "../../../src/store/mod.ts";
import { StoredRecords } from "../../../src/stored/records.ts";
import { readAll, setUp, SINK, SOURCE } from "./support.ts";

const numbered = (count, first = 0) => Array.from({ length: count }, (_, index) => `{"n":${first + index}}`);
const OUT = { id: "out", type: "collect" }, GROUPED = { ...SOURCE, group: "g" };
const numbersIn = ({ out = [] }) => out.map(({ n }) => n).sort((a, b) => a - b);
const offsetsOf = (broker) => Object.fromEntries(broker.groups.get("g")?.offsets ?? []);

Deno.test("a run without a group reads every partition, and leaves no trace", async () => {
  using world = setUp(numbered(7), { partitions: 3 });
  for (const _ of [1, 2]) assert.deepEqual(numbersIn(await world.run([SOURCE, OUT])), [0, 1, 2, 3, 4, 5, 6]);
  assert.deepEqual([world.broker.groups.size, world.broker.consumers.size], [0, 0]);
});

Deno.test("a group moves only when its run succeeds", async () => {
  using world = setUp(numbered(3));
  const failed = await world.tryRun([GROUPED, { type: "assert", expect: "n < 2" }, OUT]);
  assert.equal(failed.status, "failed");
  assert.deepEqual(numbersIn(await world.run([GROUPED, OUT])), [0, 1, 2]);
  world.broker.append("in", numbered(2, 3));
  assert.deepEqual(numbersIn(await world.run([GROUPED, OUT])), [3, 4]);
  assert.deepEqual(numbersIn(await world.run([GROUPED, OUT])), []);
});

Deno.test("a file that each run of a group would replace must say so", async () => {
  using world = setUp();
  const flow = [GROUPED, { kind: "sink", type: "file", path: "out.jsonl" }];
  await assert.rejects(world.tryRun(flow), /the broker does not give the old rows again. Add "append: true"/);
});

Deno.test("a group that starts at the latest gets what comes after its first run", async () => {
  using world = setUp(numbered(3));
  const flow = [{ ...GROUPED, start: "latest" }, OUT];
  assert.deepEqual(numbersIn(await world.run(flow)), []);
  world.broker.append("in", numbered(1, 3));
  assert.deepEqual(numbersIn(await world.run(flow)), [3]);
});

Deno.test("a `limit` that cuts a run short leaves every message to the group", async () => {
  using world = setUp(numbered(5));
  const outcome = await world.run([GROUPED, { type: "limit", count: 2 }, OUT]);
  assert.deepEqual([numbersIn(outcome), offsetsOf(world.broker), world.broker.consumers.size], [[0, 1], {}, 0]);
});

Deno.test("a message that can't be read ends a run, and the error says where it lies", async () => {
  using world = setUp(["1", "{oops"]);
  const { error } = await world.tryRun([GROUPED, OUT]);
  assert.match(error.message, /^step "in" failed at in, partition 0, offset 1: invalid JSON.* name their `format`/);
  assert.deepEqual(offsetsOf(world.broker), {});
});

Deno.test("removed offsets end a run, unless it is to go on after errors", async () => {
  using world = setUp(numbered(1));
  await world.run([GROUPED, OUT]);
  world.broker.append("in", numbered(4, 1));
  world.broker.removeBefore("in", 0, 3);
  assert.match(
    (await world.tryRun([GROUPED, OUT])).error.message,
    /offsets 1 to 2 of in\/0 were removed unread.*`on_error: continue`/,
  );
  const outcome = await world.run([{ ...GROUPED, on_error: "continue" }, OUT]);
  assert.deepEqual([numbersIn(outcome), outcome.failed], [[3, 4], 1]);
});

/** Calls `act` for each batch, and passes it on. */
function meddler(act) {
  const create = () => ({ process: async (batch, out) => (await act(batch), out.emit(batch)) });
  return defineStep({ kind: "control", type: "meddle", summary: "", example: "", options: {}, create });
}

Deno.test("a resumed run gives each message once, in whatever order its partitions come", async () => {
  using world = setUp(numbered(9), { partitions: 3 });
  let batches = 0;
  world.registry.register(meddler(({ size }) => assert.ok(size === 0 || ![2, 4].includes(++batches), "a crash")));
  const steps = [GROUPED, { type: "meddle" }, { kind: "sink", type: "file", path: "out.jsonl", append: true }];
  const flow = { checkpoint: { every: 1 }, steps };
  const { adapter } = world.broker, { consume } = adapter;
  for (const resume of [false, true]) {
    assert.match((await world.tryRun(flow, { resume })).error.message, /a crash/);
    assert.deepEqual(offsetsOf(world.broker), {});
    adapter.consume = async (...given) => {
      const consumer = await consume(...given), take = consumer.take.bind(consumer);
      const lastFirst = (limit) => take(limit).sort((a, b) => b.partition.localeCompare(a.partition));
      return Object.assign(consumer, { take: resume ? take : lastFirst });
    };
  }
  await world.run(flow, { resume: true });
  assert.equal(batches, 9 + 2);
  assert.deepEqual(world.folder.read("out.jsonl").trim().split("\n").sort(), numbered(9));
  assert.deepEqual(offsetsOf(world.broker), { "in/0": 3, "in/1": 3, "in/2": 3 });
});

Deno.test("a run that could not move its group says so, and the next one makes up for it", async () => {
  using world = setUp(numbered(2));
  const flow = [GROUPED, SINK];
  world.broker.losesAcknowledgements = true;
  assert.match((await world.tryRun(flow)).error.message, /results are written, but the broker was not told/);
  world.broker.losesAcknowledgements = false;
  world.broker.append("in", numbered(1, 2));
  await world.run(flow);
  assert.deepEqual([world.broker.read("out").length, offsetsOf(world.broker)], [3, { "in/0": 3 }]);
});

Deno.test("a run that loses a partition to another reader takes nothing", async () => {
  using world = setUp(numbered(2));
  const { broker } = world;
  world.registry.register(meddler(({ size }) => size > 0 && broker.expel([...broker.consumers][0])));
  const { error } = await world.tryRun([GROUPED, { type: "meddle" }, OUT]);
  assert.match(error.message, /in\/0 went to another reader of the group "g"/);
  assert.deepEqual(offsetsOf(broker), {});
});

Deno.test("a topic can be dumped to Parquet, and that file loaded into another", async () => {
  using world = setUp(numbered(3));
  await world.run([SOURCE, { kind: "sink", type: "file", path: "dump.parquet" }]);
  await world.run([{ kind: "source", type: "file", path: "dump.parquet" }, SINK]);
  assert.deepEqual(world.broker.read("out").map(({ body }) => body), numbered(3));
});

Deno.test("a dry run joins no group and sends nothing", async () => {
  using world = setUp(numbered(2), { files: { "events.jsonl": '{"n":9}\n' } });
  const flow = {
    triggers: [{ type: "memory", topic: "in", to: "out" }],
    steps: [GROUPED, SINK],
    edges: [["in", "out"]],
  };
  const { logged } = await world.run(flow, { loading: { files: [world.folder.path("events.jsonl")] } });
  assert.deepEqual([world.broker.groups.size, world.broker.read("out")], [0, []]);
  assert.ok(logged.includes("a dry run sends no message; there would be 3"), logged.join("\n"));
});

Deno.test("JSON is read behind a schema registry's prefix, and anything else there is named", async () => {
  const framed = (...bytes) => Uint8Array.of(0, 0, 1, 0x86, 0xa1, ...bytes), json = new TextEncoder().encode('{"a":1}');
  const { out, bad } = await readAll([
    framed(...json),
    framed(2, 0x61),
    framed(0, 8, 0x96, 1),
    framed(0x32),
    '{"a":2}',
  ]);
  assert.deepEqual(out, [{ a: 1 }, { a: 2 }]);
  assert.deepEqual(bad.map(({ error }) => /Avro or Protobuf, behind the id 100001 /.test(error)), [true, true, true]);
});

Deno.test("a failed run names the message at fault, and counts only the dead letters that it has stored", async () => {
  for (const checkpoint of [undefined, { every: 2 }]) {
    using world = setUp(["{", '{"a":1}', '{"a":2}', "{", "null"]);
    const steps = [{ ...SOURCE, on_error: "continue" }, { map: { b: 1 } }, { type: "noop" }];
    const { error, deadLetters } = await world.tryRun({ steps, ...checkpoint && { checkpoint } });
    assert.match(error.message, /failed at in, partition 0, offset 4: /);
    const store = await openStore({ folder: world.folder.path("data") });
    const stored = await new StoredRecords(store, "f").page("dead", { limit: 10 }).finally(() => store.close());
    assert.equal(deadLetters, stored.length);
    if (checkpoint) assert.equal(deadLetters, 2);
  }
});
