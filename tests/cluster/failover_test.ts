import assert from "node:assert/strict";
import { eventually, recordsOf, spawnServer } from "../server/support.ts";
import { scratch } from "../support/cli.ts";
import { clusterTest, upTo } from "./support.ts";

const COUNTER = `
triggers: [{ type: manual }]
steps:
  - { type: map, state: { count: 0 }, expr: { state.count: state.count + 1, count: state.count } }
  - { type: file, path: counts.jsonl }`;
const SHARED = "triggers: [{ type: manual }]\nsteps: [{ type: file, path: shared.jsonl }]";

clusterTest("work moves away from a node that is frozen, and back when the other is killed", async (_, startStore) => {
  await using storeServer = await startStore();
  const settings = JSON.stringify({ adapter: storeServer.adapter({ lease: "2s" }) });
  const files = { "counter.yaml": COUNTER, "shared.yaml": SHARED, "sohara.yaml": settings };
  using firstFolder = scratch(files), secondFolder = scratch(files);
  await using first = await spawnServer(firstFolder);
  await using second = await spawnServer(secondFolder);
  const written = (name) => [firstFolder, secondFolder].flatMap((folder) => recordsOf(folder, name));
  const passes = async (node, from, to) => {
    for (const n of upTo(to, from)) {
      for (const flow of ["counter", "shared"]) assert.equal((await node.fire(`${flow}/manual`, { n })).status, 202);
    }
    await eventually(async () => {
      for (const flow of ["counter", "shared"]) assert.equal((await node.flow(flow)).backlog, 0);
    });
  };
  await eventually(async () => assert.equal((await second.flow("shared")).state, "running"));
  await passes(second, 0, 4);
  first.signal("SIGSTOP");
  await passes(second, 4, 8);
  first.signal("SIGCONT");
  await eventually(async () => assert.equal((await first.flow("counter")).state, "standby"));
  await passes(first, 8, 12);
  await second.kill();
  await passes(first, 12, 16);
  const distinct = (name) => [...new Map(written(name).map((each) => [JSON.stringify(each), each])).values()];
  const sorted = (name) => distinct(name).sort((a, b) => a.n - b.n);
  assert.deepEqual(sorted("counts.jsonl"), upTo(16).map((n) => ({ n, count: n + 1 })));
  assert.deepEqual(sorted("shared.jsonl"), upTo(16).map((n) => ({ n })));
});
