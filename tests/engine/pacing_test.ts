import assert from "node:assert/strict";
import { defineStep } from "../../src/contracts/step_type.ts";
import { checkFlow } from "../../src/flow/mod.ts";
import { runPlan } from "../../src/runtime/run.ts";
import { chain, runGraph, testRegistry, tryGraph } from "../support/graph.ts";

/** Runs steps of which those of type `probe` are sinks that call `process`. */
async function probed(steps, process) {
  const probe = defineStep({ kind: "sink", type: "probe", options: {}, create: () => ({ process }) });
  const registry = testRegistry().register(probe);
  const { plan } = await checkFlow({ steps }, { registry });
  assert.ifError((await runPlan(plan, { registry, threads: 1 })).error);
}

Deno.test("a sink takes the copies of a large record in portions, unless what is large has been dropped", async () => {
  const records = [{ items: Array.from({ length: 1000 }, (_, n) => n), text: "x".repeat(100_000) }];
  const sizes = async (...between) => {
    const seen = [], steps = [{ type: "rows", records }, { type: "foreach", over: "items" }, ...between];
    await probed([...steps, { type: "probe" }], (batch) => void seen.push(batch.size));
    return seen;
  };
  const portions = await sizes();
  assert.deepEqual([portions.reduce((a, b) => a + b), Math.max(...portions) < 100], [1000, true]);
  assert.deepEqual(await sizes({ type: "map", drop: "text" }), [1000]);
});

Deno.test("`concurrency` bounds how many branches work at once", async () => {
  for (const [concurrency, expected] of [[1, 1], [2, 2], [undefined, 3]]) {
    let working = 0, most = 0;
    await probed([
      { type: "rows", records: [1, 2, 3, 4, 5], per: 1 },
      { type: "parallel", branches: ["a", "b", "c"], concurrency },
      ...["a", "b", "c"].map((id) => ({ id, type: "probe" })),
    ], async () => {
      most = Math.max(most, ++working);
      await new Promise((resolve) => setTimeout(resolve, 5));
      working--;
    });
    assert.equal(most, expected);
  }
});

Deno.test("the failures of several steps reach their sink in input order, also if the run then fails", async () => {
  const refuse = (where, more) => ({ type: "assert", expect: [`not (${where})`], ...more });
  const flow = (...last) => {
    const steps = [refuse("n == 3", { errors_to: "bad" }), { type: "dedup" }, refuse("n == 1", { errors_to: "bad" })];
    return chain([1, 2, 3, 4].map((n) => ({ n })), [...steps, ...last, { id: "bad", type: "collect" }], 4);
  };
  for (const { sinks } of [await runGraph(flow()), await tryGraph(flow(refuse("n == 4")))]) {
    assert.deepEqual(sinks.bad.map(({ line }) => line), [1, 3]);
  }
});
