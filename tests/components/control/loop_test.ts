import assert from "node:assert/strict";
import { chain, convertFile, runGraph, tryGraph } from "../../support/graph.ts";

/** The first step of the body is `body`; the others name their inputs. */
function looped(records, loop, body, per = 100) {
  const steps = [
    { id: "in", type: "rows", records, per },
    { id: "loop", type: "loop", step: "body", inputs: ["in"], ...loop },
    ...body,
    { id: "out", type: "collect", inputs: ["loop"] },
  ];
  return { steps };
}

const double = { id: "body", type: "map", expr: { n: "n * 2", round: "meta('rounds.loop')" } };

Deno.test("records go round while the condition holds, and leave in input order", async () => {
  const { out } = await runGraph(looped([{ n: 1 }, { n: 50 }, { n: 6 }], { while: "n < 10" }, [double]));
  assert.deepEqual(out, [{ n: 16, round: 4 }, { n: 50 }, { n: 12, round: 1 }]);
});

Deno.test("a record that would need more rounds than the cap fails alone, at its line", async () => {
  const records = [{ n: 2 }, { n: 1 }, { n: 4 }], loop = { while: "n < 10", max_iterations: 3 };
  assert.match(
    (await tryGraph(looped(records, loop, [double]))).error.message,
    /at in:2: `n < 10` still holds after 3 rounds/,
  );
  const { out, failed } = await runGraph(looped(records, { ...loop, on_error: "continue" }, [double]));
  assert.deepEqual([out.map(({ n }) => n), failed], [[16, 16], 1]);
});

Deno.test("a body may branch, and run for thousands of rounds", async () => {
  const starts = Array.from({ length: 60 }, (_, n) => n + 1);
  const stepsFrom = (n) => n === 1 ? 0 : 1 + stepsFrom(n % 2 ? 3 * n + 1 : n / 2);
  const { out } = await runGraph(looped(starts.map((n) => ({ n, steps: 0 })), { while: "n != 1" }, [
    { id: "body", type: "switch", cases: [{ when: "n % 2 == 0", to: "even" }], default: "odd" },
    { id: "even", type: "map", expr: { n: "n / 2", steps: "steps + 1" } },
    { id: "odd", type: "map", expr: { n: "3 * n + 1", steps: "steps + 1" } },
  ]));
  assert.deepEqual(out.map(({ steps }) => steps), starts.map(stepsFrom));
  const count = [{ id: "body", type: "map", expr: { n: "n + 1" } }];
  const long = await runGraph(looped([{ n: 0, id: "a" }], { while: "n < 10000", max_iterations: 10_000 }, count));
  assert.deepEqual(long.out, [{ n: 10_000, id: "a" }]);
});

Deno.test("a body may split records, or tee and join them", async () => {
  const split = await runGraph(looped([{ t: "a" }, { t: "bbb" }, { t: "cc" }], { while: "len(t) < 3" }, [
    { id: "body", type: "foreach", over: "['x', 'y']" },
    { type: "map", expr: { t: "t + item" }, inputs: ["body"] },
  ]));
  assert.deepEqual(split.out.map(({ t }) => t), ["axx", "axy", "ayx", "ayy", "bbb", "ccx", "ccy"]);
  const joined = await runGraph(looped([{ a: 0, b: 1 }, { a: 2, b: 1 }], { while: "a < 3" }, [
    { id: "body", type: "parallel", branches: ["up", "twice"] },
    { id: "up", type: "map", expr: { a: "a + 1" } },
    { id: "twice", type: "map", expr: { b: "b * 2" } },
    { kind: "control", type: "join", inputs: ["up", "twice"] },
  ]));
  assert.deepEqual(joined.out, [{ a: 3, b: 8 }, { a: 3, b: 2 }]);
});

Deno.test("a record that the body holds still knows its round when it comes back", async () => {
  const body = [double, { type: "lag", by: 2, rebuild: true, inputs: ["body"] }];
  const { out, failed } = await runGraph(
    looped([{ n: 1 }, { n: 0 }, { n: 3 }], { while: "n < 10", max_iterations: 4, on_error: "continue" }, body, 1),
  );
  assert.deepEqual([out.sort((a, b) => a.n - b.n), failed], [[{ n: 12, round: 2 }, { n: 16, round: 4 }], 1]);
});

Deno.test("loops nest, each with its own count", async () => {
  const { out } = await runGraph(looped([{ i: 0, sum: 0 }], { while: "i < 3", max_iterations: 3 }, [
    { id: "body", type: "map", expr: { i: "i + 1", j: "0" } },
    { id: "inner", type: "loop", while: "j < i", max_iterations: 3, step: "add", inputs: ["body"] },
    { id: "add", type: "map", expr: { j: "j + 1", sum: "sum + meta('rounds.loop') * meta('rounds.inner')" } },
  ]));
  assert.equal(out[0].sum, 1 + 2 * 3 + 3 * 6);
});

Deno.test("without a body, a record is emitted once for each round", async () => {
  const steps = [{ type: "loop", while: "meta('rounds.loop') <= n", max_iterations: 3 }, {
    type: "map",
    expr: { $: "meta('id')" },
  }];
  const { out, steps: counts } = await runGraph(chain([{ n: 2 }, { n: 0 }, { n: 9 }], steps));
  assert.deepEqual([out, counts.get("loop").filtered], [["in:0/0", "in:0/1", "in:2/0", "in:2/1", "in:2/2"], 1]);
  assert.equal(await convertFile({ "in.csv": "n\n" }, [{ type: "loop", max_iterations: 2 }]), "n\n");
});

Deno.test("a record that the body nests past the limit fails alone, as it went into that round", async () => {
  const records = [255, 256, 900, 2].map((most) => ({ n: 0, a: 1, most })), loop = { while: "n < most" };
  const nest = [{ id: "body", type: "map", expr: { n: "n + 1", a: "[a]" } }];
  assert.match((await tryGraph(looped(records, loop, nest))).error.message, /"loop" failed at in:2: .* 256 levels/);
  const { out, failed } = await runGraph(looped(records, { ...loop, on_error: "continue" }, nest));
  assert.deepEqual([out.map(({ n }) => n), failed], [[255, 2], 2]);
  const routed = looped(records, { ...loop, errors_to: "note" }, [
    ...nest,
    { id: "note", type: "map", expr: { n: "record.n" }, project: ["n"], inputs: [] },
    { id: "bad", type: "collect", inputs: ["note"] },
  ]);
  assert.deepEqual((await runGraph(routed)).sinks.bad, [{ n: 255 }, { n: 255 }]);
});
