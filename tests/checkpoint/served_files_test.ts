import assert from "node:assert/strict";
import { gunzipSync } from "node:zlib";
import { parquetReadObjects } from "hyparquet";
import { Batch } from "../../src/data/batch.ts";
import { countedLineage } from "../../src/data/lineage.ts";
import { CheckpointCoordinator } from "../../src/checkpoint/coordinator.ts";
import { DurableCheckpoints } from "../../src/checkpoint/durable_checkpoints.ts";
import { defaultHost } from "../../src/engine/host.ts";
import { openStore } from "../../src/store/mod.ts";
import { numbers, Project } from "./support.ts";

/** Drives a flow as a server does. `crash` leaves the files and the store as a kill would. */
async function served(project, store, clock = { now: () => 0, at: () => () => {} }) {
  const plan = await project.plan(), controller = new AbortController(), { registry } = project;
  const checkpoints = await DurableCheckpoints.recover({
    registry,
    store,
    plan,
    clock,
    scope: "serve",
    runId: "served",
  });
  const host = { ...defaultHost(plan), clock, log: ({ message }) => assert.fail(message) };
  const coordinator = await CheckpointCoordinator.create(plan, {
    registry,
    mode: "serve",
    host,
    checkpoints,
    controller,
  });
  const { pipeline } = coordinator, { nodes } = pipeline;
  await coordinator.open().catch((error) => coordinator.close(false).then(() => Promise.reject(error)));
  return {
    async send(...ns) {
      const batch = Batch.of(ns.map((n) => new Map([["n", n]])), countedLineage("in", 0, 0));
      await pipeline.admit({ is: "intake", source: nodes[0], piece: { batch } });
      await pipeline.flush();
    },
    commit: () => coordinator.checkpoint(),
    crash: () => pipeline.close(false),
    stop: () => pipeline.close(true),
  };
}

function test(name, sink, work) {
  Deno.test(name, async () => {
    using project = new Project(`steps: [{ type: inline, records: [] }, { kind: sink, type: file, ${sink} }]`);
    const store = await openStore({ name: "memory" });
    await work(project, (clock) => served(project, store, clock));
    assert.deepEqual(await store.list(["file"]), []);
  });
}

test(
  "records are readable at once, and a crash cuts off those of no commit",
  "path: out.csv",
  async (project, start) => {
    project.write("out.csv", "n\n1");
    let flow = await start();
    await flow.send(2);
    await flow.commit();
    await flow.send(3);
    assert.equal(project.read("out.csv"), numbers(3));
    await flow.crash();
    flow = await start();
    assert.equal(project.read("out.csv"), numbers(2));
    await flow.stop();
  },
);

test(
  "a sink whose unlocked file another process has cut back can't commit",
  'path: "${n}.jsonl"',
  async (project, start) => {
    const stale = await start();
    await stale.send(...Array.from({ length: 140 }, (_, n) => n));
    const other = await start();
    assert.equal(project.read("0.jsonl"), "");
    await assert.rejects(stale.commit(), /another process has taken over .*0\.jsonl/);
    await stale.crash();
    await other.stop();
    await (await start()).stop();
  },
);

test("more files than handles, each begun after the last commit", 'path: "${n}.jsonl.gz"', async (project, start) => {
  const all = Array.from({ length: 140 }, (_, n) => n);
  let flow = await start();
  await flow.send(...all);
  await flow.crash();
  flow = await start();
  for (let round = 0; round < 2; round++) {
    await flow.send(...all);
    await flow.commit();
  }
  await flow.send(...all);
  await flow.crash();
  await (await start()).stop();
  for (const n of all) {
    assert.equal(String(gunzipSync(Deno.readFileSync(project.path(`${n}.jsonl.gz`)))), `{"n":${n}}\n`.repeat(2));
  }
});

for (
  const [how, rotate] of [["renamed", (path) => Deno.renameSync(path, `${path}.1`)], ["deleted", Deno.removeSync], [
    "emptied",
    (path) => Deno.truncateSync(path),
  ]]
) {
  test(`a file that was ${how} is begun again`, "path: out.csv", async (project, start) => {
    const flow = await start();
    await flow.send(77, 88, 99);
    await flow.commit();
    rotate(project.path("out.csv"));
    await flow.send(1);
    await flow.commit();
    await flow.send(2);
    await flow.crash();
    await (await start()).stop();
    assert.equal(project.read("out.csv"), numbers(1));
  });
}

test("a file that took the place of the claimed one is not cut", "path: out.csv", async (project, start) => {
  await (await start()).crash();
  project.write("new.csv", numbers(5));
  Deno.renameSync(project.path("new.csv"), project.path("out.csv"));
  await (await start()).stop();
  assert.equal(project.read("out.csv"), numbers(5));
});

test("a file has one sink", "path: out.csv", async (project, start) => {
  const flow = await start();
  await flow.send(1);
  await assert.rejects(start(), /another sink is writing .*out\.csv/);
  await flow.commit();
  await flow.stop();
  assert.equal(project.read("out.csv"), numbers(1));
});

test("a JSON array needs `roll`", "path: out.json", (_, start) => assert.rejects(start(), /add `roll: 1h`/));

test("`roll` by size closes whole arrays, also after a crash", "path: out.json, roll: 15B", async (project, start) => {
  const flow = await start();
  for (const n of [1, 2, 3]) await flow.send(n);
  await flow.commit();
  for (const n of [4, 5]) await flow.send(n);
  await flow.crash();
  await (await start()).stop();
  assert.deepEqual(project.outputs(), {
    "out-19700101T000000.001Z.json": '[\n{"n":1},\n{"n":2}\n]\n',
    "out-19700101T000000.002Z.json": '[\n{"n":3}\n]\n',
  });
});

test("`roll` by time gives each file its header", "path: out.csv, roll: 1h", async (project, start) => {
  let now = 1000;
  const flow = await start({ now: () => now, at: () => () => {} });
  for (const n of [1, 2, 3]) {
    await flow.send(n);
    await flow.commit();
    now += 1_800_000;
  }
  await flow.stop();
  assert.deepEqual(project.outputs(), {
    "out-19700101T000001.000Z.csv": numbers(2),
    "out-19700101T010001.000Z.csv": "n\n3\n",
  });
});

test("Parquet needs `roll`", "path: out.parquet", (_, start) => assert.rejects(start(), /add `roll: 1h`/));

test("`roll` closes a Parquet file after a crash", "path: out.parquet, roll: 1h", async (project, start) => {
  const flow = await start();
  for (const n of [1, 2.5]) await flow.send(n);
  await flow.commit();
  await flow.send(3);
  await flow.crash();
  await (await start()).stop();
  const [name, ...others] = Object.keys(project.outputs());
  assert.deepEqual([name, others], ["out-19700101T000000.001Z.parquet", []]);
  assert.deepEqual(await parquetReadObjects({ file: Deno.readFileSync(project.path(name)).buffer }), [{ n: 1 }, {
    n: 2.5,
  }]);
});
