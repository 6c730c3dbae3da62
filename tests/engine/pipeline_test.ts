import assert from "node:assert/strict";
import { Batch } from "../../src/data/batch.ts";
import { ConstantColumn } from "../../src/data/column.ts";
import { RecordError } from "../../src/util/errors.ts";
import { countedLineage } from "../../src/data/lineage.ts";
import { defineStep } from "../../src/contracts/step_type.ts";
import { checkFlow } from "../../src/flow/mod.ts";
import { builtInRegistry } from "../../src/runtime/registry.ts";
import { runPlan } from "../../src/runtime/run.ts";
import { scratch } from "../support/cli.ts";
import { tryGraph } from "../support/graph.ts";

const numbers = (...values) => ({ id: "in", type: "rows", records: values.map((n) => ({ n })), per: 100 });
const out = { id: "out", type: "collect" };

/** Runs a flow with steps of the test's own, given as `{ "kind type": instance }`. */
async function runWith(instances, flow, options) {
  using folder = scratch();
  const registry = builtInRegistry();
  for (const [name, instance] of Object.entries(instances)) {
    const [kind, type] = name.split(" ");
    registry.register(defineStep({ kind, type, summary: "", example: "", options: {}, create: () => instance }));
  }
  const { plan } = await checkFlow(flow, { registry, folder: folder.cwd });
  return await runPlan(plan, { registry, log() {}, ...options });
}

Deno.test("a tee goes at the pace of its slowest branch, and the source waits", async () => {
  let given = 0, taken = 0, lead = 0;
  const { status } = await runWith({
    "source counter": {
      *read() {
        while (given < 60) yield { batch: Batch.of([given], countedLineage("in", given++, 0)) };
      },
    },
    "sink slow": {
      async process() {
        await new Promise((resolve) => setTimeout(resolve, 2));
        lead = Math.max(lead, given - ++taken);
      },
    },
  }, {
    steps: [{ type: "counter" }, { type: "noop" }, { type: "slow" }],
    edges: [["counter", "noop"], ["counter", "slow"]],
  });
  assert.deepEqual([status, taken], ["succeeded", 60]);
  assert.ok(lead < 10, `the source ran ${lead} batches ahead`);
});

Deno.test("no branch sees another's changes", async () => {
  const { sinks } = await tryGraph({
    steps: [{ id: "in", type: "inline", records: [{ u: { n: 1 } }] }, { type: "map", expr: { "u.n": 2 } }, {
      id: "a",
      type: "collect",
    }, { id: "b", type: "collect" }],
    edges: [["in", "map"], ["map", "a"], ["in", "b"]],
  });
  assert.deepEqual(sinks, { a: [{ u: { n: 2 } }], b: [{ u: { n: 1 } }] });
});

Deno.test("each step counts what it processed, filtered and failed", async () => {
  const { steps, read, failed } = await tryGraph({
    steps: [numbers(0, 1, 2, 3, 4), { type: "filter", where: "n < 4" }, {
      type: "map",
      when: "n != 1",
      expr: { m: "6 / n" },
      on_error: "continue",
    }, out],
  });
  const counts = (id) => ["processed", "emitted", "filtered", "failed"].map((key) => steps.get(id)[key]);
  assert.deepEqual([counts("filter"), counts("map"), [read, failed]], [[5, 4, 1, 0], [4, 2, 1, 1], [5, 1]]);
});

Deno.test("the run stops at the first record to fail in any step, after those before it", async () => {
  const divide = (id, by) => ({ id, type: "map", expr: { [id]: `1 / (n - ${by})` } });
  const { error, sinks } = await tryGraph({ steps: [numbers(1, 2, 3, 4), divide("early", 4), divide("late", 2), out] });
  assert.match(error.message, /^step "late" failed at in:2: .*n is 2/);
  assert.deepEqual(sinks.out.map(({ n }) => n), [1]);
});

Deno.test("a bad record behind a limit fails nothing", async () => {
  const steps = (count) => [numbers(1, 2, 0), { type: "map", expr: { m: "2 / n" } }, { type: "limit", count }, out];
  assert.equal((await tryGraph({ steps: steps(2) })).status, "succeeded");
  assert.equal((await tryGraph({ steps: steps(3) })).status, "failed");
});

Deno.test("max_errors is a count or a share", async () => {
  const statusAt = async (max_errors) =>
    (await tryGraph({
      max_errors,
      steps: [numbers(0, 0, 1, 2), { type: "map", expr: { m: "2 / n" }, on_error: "continue" }, out],
    })).status;
  assert.deepEqual(await Promise.all([1, 2, "49%", "50%"].map(statusAt)), [
    "failed",
    "succeeded",
    "failed",
    "succeeded",
  ]);
});

Deno.test("work is tried again for the listed classes of error, and a hang is a timeout", async () => {
  for (
    const [outcomes, calls, failure] of [[["io", "hang", "ok"], 3], [["data", "ok"], 1, /data/], [
      ["hang", "hang", "hang", "ok"],
      3,
      /`timeout` of 5ms/,
    ]]
  ) {
    let count = 0;
    const work = () => {
      const outcome = outcomes[count++];
      if (outcome === "hang") return new Promise(() => {});
      return outcome === "ok" ? Promise.resolve() : Promise.reject(new RecordError(outcome, { class: outcome }));
    };
    const process = (batch, output) => output.attempt(work).catch((error) => output.fail(batch, 0, error));
    const { error } = await runWith({ "sink call": { process } }, {
      steps: [{ type: "inline", records: [1] }, { type: "call", timeout: "5ms", retry: { max: 2, backoff: "1ms" } }],
    });
    assert.equal(count, calls);
    assert.match(error?.message ?? "none", failure ?? /none/);
  }
});

Deno.test("an interrupt ends a run whose source never waits", async () => {
  const endless = {
    *read() {
      for (let n = 0;; n++) yield { batch: Batch.of([n], countedLineage("in", n, 0)) };
    },
  };
  const flow = { steps: [{ type: "endless" }, { type: "noop" }] };
  assert.equal(
    (await runWith({ "source endless": endless }, flow, { signal: AbortSignal.timeout(30) })).status,
    "interrupted",
  );
});

Deno.test("a field that no record had is a warning, and a column that is not there an error", async () => {
  const filter = { type: "filter", where: "agee > 1" };
  assert.deepEqual((await tryGraph({ steps: [numbers(1), filter, out] })).logged, [
    'no record had the field "agee"; check its spelling',
  ]);
  const source = { kind: "source", type: "file", path: "in.csv" };
  const { error } = await tryGraph({ steps: [source, { ...filter, on_error: "continue" }, out] }, {
    files: { "in.csv": "name,Age\n" },
  });
  assert.match(error.message, /no column "agee"\. Did you mean "Age"/);
});

Deno.test("empty batches don't multiply where branches part and meet again", async () => {
  let batches = 0;
  const table = Batch.table(new Map([["n", new ConstantColumn(1)]]), 1, countedLineage("in", 0, 0));
  const diamond = (_, n) => [
    { type: "switch", cases: [{ when: "n > 0", to: `yes${n}` }], default: `no${n}` },
    { id: `yes${n}`, type: "add_field", field: `yes${n}`, value: 1 },
    { id: `no${n}`, type: "add_field", field: `no${n}`, value: 1 },
    { type: "filter", where: true },
  ];
  const { written } = await runWith({
    "source table": { read: () => [{ batch: table }] },
    "sink counter": { process: () => void batches++ },
  }, { steps: [{ type: "table" }, ...Array.from({ length: 10 }, diamond).flat(), { type: "counter" }] });
  assert.deepEqual([written, batches], [1, 2]);
});
