import assert from "node:assert/strict";
import { Batch } from "../../../src/data/batch.ts";
import { systemClock } from "../../../src/util/clock.ts";
import { countedLineage } from "../../../src/data/lineage.ts";
import { fromPlain, toPlain } from "../../../src/data/value.ts";
import { Barrier } from "../../../src/engine/chunks.ts";
import { buildGraph } from "../../../src/engine/graph.ts";
import { defaultHost } from "../../../src/engine/host.ts";
import { Pipeline } from "../../../src/engine/pipeline.ts";
import { checkFlow } from "../../../src/flow/mod.ts";
import { testRegistry } from "../../support/graph.ts";

/** What comes of each event, given to the source `in` as a server would. The source `side` is read first, once. */
async function serve(steps, events, side) {
  const registry = testRegistry(), source = (id) => ({ id, type: "rows", records: [] });
  const flow = {
    steps: [source("in"), ...side ? [source("side")] : [], ...steps, { type: "collect", inputs: ["last"] }],
  };
  const { plan } = await checkFlow(flow, { registry });
  const controller = new AbortController(), results = [];
  const host = {
    ...defaultHost(plan),
    clock: systemClock,
    collect: (_, records) => results.at(-1)?.push(...records.map(toPlain)),
  };
  const nodes = await buildGraph(plan, {
    registry,
    mode: "serve",
    host,
    backend: { runId: "run" },
    signal: controller.signal,
  });
  const pipeline = new Pipeline(nodes, { plan, clock: systemClock, controller, onBarrier() {} });
  const give = (id, records) => {
    const batch = Batch.of(fromPlain(records), countedLineage(id, 0, 0));
    return pipeline.admit({ is: "intake", source: nodes.find((node) => node.id === id), piece: { batch } });
  };
  await pipeline.open();
  if (side) {
    await give("side", side);
    await pipeline.end(nodes.find(({ id }) => id === "side"));
  }
  for (const event of events) {
    results.push([]);
    nodes[0].events.begin("whole");
    for (const record of event) await give("in", [record]);
    await pipeline.flush(Object.assign(new Barrier(), { endsEvent: true }));
  }
  await pipeline.close(true);
  return results;
}

const last = (step) => ({ id: "last", kind: "transform", inputs: ["in"], ...step });

Deno.test("a server sorts each event by itself", async () => {
  assert.deepEqual(await serve([last({ type: "sort", by: "$" })], [[3, 1], [], [2, 0]]), [[1, 3], [], [0, 2]]);
});

Deno.test("a side that has ended serves every event", async () => {
  const events = [[{ k: 1 }], [], [{ k: 2 }]], side = [{ k: 1, v: "a" }];
  const served = (step) => serve([last({ with: "side", ...step })], events, side);
  assert.deepEqual(await served({ type: "join", on: "k" }), [side, [], [{ k: 2, v: null }]]);
  assert.deepEqual(await served({ type: "join", on: "k", how: "right" }), [side, [], side]);
  assert.deepEqual(await served({ type: "merge" }), [[{ k: 1 }, ...side], [], [{ k: 2 }, ...side]]);
});

Deno.test("a side that is a branch belongs to its event", async () => {
  const steps = [
    { id: "totals", type: "aggregate", group_by: "k", reduce: { total: "sum(v)" }, inputs: ["in"] },
    last({ type: "join", with: "totals", on: "k" }),
  ];
  const results = await serve(steps, [[{ k: 1, v: 1 }, { k: 1, v: 2 }], [{ k: 1, v: 5 }]]);
  assert.deepEqual(results.map((records) => records.map(({ total }) => total)), [[3, 3], [5]]);
});
