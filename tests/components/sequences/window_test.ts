import assert from "node:assert/strict";
import fc from "fast-check";
import { REDUCER_NAMES } from "../../../src/components/grouping/reduction.ts";
import { checkFlow } from "../../../src/flow/mod.ts";
import { chain, convertFile, runGraph, testRegistry, tryGraph } from "../../support/graph.ts";

const values = (list) => list.map((v) => ({ v }));

/** The field `x` that a window sets to the expression. */
async function results(records, x, options = {}, per = 2) {
  const { out } = await runGraph(chain(records, [{ type: "window", expr: { x }, ...options }], per));
  return out.map(({ x }) => x);
}

/** A variance is rounded, and its last digits depend on the order of the work. */
function assertClose(actual, expected) {
  assert.ok(actual === expected || Math.abs(actual - expected) <= 1e-9 * expected, `${actual} is not ${expected}`);
}

/** The arguments of the reducers that take more than a value. */
const ARGUMENTS = { quantile: "v, 0.3", approx_quantile: "v, 0.3", min_by: "n, v", max_by: "n, v" };

Deno.test("every reducer gives for a frame just what aggregate gives for those records", async () => {
  const numbers = [
    fc.integer({ min: -3, max: 3 }),
    fc.integer({ min: -1e13, max: 1e13 }).map((cents) => cents / 100),
    fc.oneof(fc.nat(9), fc.integer().map((n) => n / 7), fc.constant(2 ** 52)),
    fc.oneof(fc.nat(9), fc.constantFrom("1.50", "12345678901234567890")),
  ];
  const rows = fc.constantFrom(...numbers).chain((number) =>
    fc.array(fc.record({ k: fc.nat(1), v: fc.option(number, { freq: 4 }) }), { minLength: 1, maxLength: 14 })
  );
  const calls = REDUCER_NAMES.map((name) => [name, `${name}(${ARGUMENTS[name] ?? "v"})`]);
  const frames = {
    "CALL": (earlier) => earlier,
    "moving(CALL, 3)": (earlier) => earlier.slice(-3),
    "total(CALL)": (_, all) => all,
  };
  await fc.assert(
    fc.asyncProperty(rows, fc.integer({ min: 1, max: 6 }), async (rows, per) => {
      const records = rows.map((row, n) => ({ ...row, n }));
      for (const [form, frameOf] of Object.entries(frames)) {
        const members = records.flatMap(({ k, n }) => {
          const all = records.filter((other) => other.k === k);
          return frameOf(all.filter((other) => other.n <= n), all).map((member) => ({ ...member, frame: n }));
        });
        const expr = Object.fromEntries(calls.map(([name, call]) => [name, form.replace("CALL", call)]));
        const aggregate = { type: "aggregate", group_by: "frame", reduce: Object.fromEntries(calls) };
        const [windowed, aggregated] = await Promise.all([
          runGraph(chain(records, [{ type: "window", partition_by: "k", expr }, { select: REDUCER_NAMES }], per)),
          runGraph(chain(members, [aggregate, { drop: "frame" }], 100)),
        ]);
        for (const [index, { stddev, variance, ...exact }] of aggregated.out.entries()) {
          const { stddev: ownStddev, variance: ownVariance, ...own } = windowed.out[index];
          assert.deepEqual(own, exact, form);
          assertClose(ownStddev, stddev);
          assertClose(ownVariance, variance);
        }
        assert.equal(windowed.out.length, aggregated.out.length);
      }
    }),
    { seed: 17, numRuns: 25 },
  );
});

Deno.test("records leave in the order of order_by, with ties as they came and nulls last", async () => {
  const records = [["a", 2], ["b", null], ["b", 1], ["a", 2], ["a", 3], ["b", null]].map(([k, t], n) => ({ k, t, n }));
  const window = { partition_by: "k", order_by: "-t" };
  assert.deepEqual(await results(records, "[n, rank(), dense_rank(), sum(t)]", window), [
    [4, 1, 1, 3],
    [0, 2, 2, 5],
    [3, 2, 2, 7],
    [2, 1, 1, 1],
    [1, 2, 2, 1],
    [5, 2, 2, 1],
  ]);
  assert.deepEqual(await results(records, "[n, lead(n)]", { partition_by: "k" }), [
    [0, 3],
    [1, 2],
    [2, 5],
    [3, 4],
    [4, null],
    [5, null],
  ]);
});

Deno.test("a default stands in for a missing record, and not for a null", async () => {
  const records = values([1, null, 3]);
  assert.deepEqual(await results(records, "lag(v, 1, -v)"), [-1, 1, null]);
  assert.deepEqual(await results(records, "lead(v, 1, 'end')"), [null, 3, "end"]);
});

Deno.test("calls nest, and see the fields that are set before them", async () => {
  const records = values([1, 1, 4, 2]);
  assert.deepEqual(await results(records, "sum(v != lag(v) ? 1 : 0)"), [1, 1, 2, 3]);
  assert.deepEqual(await results(records, "total(max(v - total(avg(v))))"), [2, 2, 2, 2]);
  assert.deepEqual(await results(records, "lead(lag(lead(v)))"), [1, 4, 2, null]);
  assert.deepEqual(await results(records, "'${v} of ${total(count(*))}'"), ["1 of 4", "1 of 4", "4 of 4", "2 of 4"]);
  assert.deepEqual((await results(records, "[$, lag($)]"))[2], [{ v: 4 }, { v: 1 }]);
  const expr = { before: "sum(v)", v: "v * 10", "sums.after": "sum(v)" };
  const { out } = await runGraph(chain(records, [{ type: "window", expr }]));
  assert.deepEqual(out[2], { v: 40, before: 6, sums: { after: 60 } });
});

Deno.test("functions of one record keep their meaning", async () => {
  const records = [{ a: 1, items: [{ q: 2 }, { q: 3 }] }, { a: 9, items: [{ q: 1 }] }];
  const x = "[max(a, 5), sum(items[*].q), sum(sum(map(items, i => i.q))), map(items, i => i.q + count())]";
  assert.deepEqual(await results(records, x), [[5, 5, 5, [3, 4]], [9, 1, 6, [3]]]);
});

Deno.test("values keep their spelling, amounts their marks, and an empty table its columns", async () => {
  const expr = { prev: "lag(p)", most: "max(p)", run: "sum(p)", twice: "lead(p) * 2", n: "moving(count(note), 2)" };
  const files = { "in.csv": "p;note\n19,90;a\n1.000,10;\n0,20;b\n" }, window = { type: "window", expr };
  assert.equal(
    await convertFile(files, [window, { drop: ["p", "note"] }]),
    "prev,most,run,twice,n\n,19.90,19.9,2000.2,1\n19.90,1000.10,1020,0.4,1\n1000.10,1000.10,1020.2,,1\n",
  );
  for (const order_by of [null, "p"]) {
    const step = { type: "window", order_by, expr: { n: "row_number()" } };
    assert.equal(await convertFile(files, [{ filter: "p < 0" }, step]), "p,note,n\n");
  }
  const decimals = { source: { types: { p: "decimal" } } },
    sums = { a: "sum(p)", b: "moving(sum(p), 2)", c: "total(p)" };
  assert.equal(
    await convertFile({ "in.csv": "p\n0.10\n0.20\n0.70\n" }, [{ window: sums }], decimals),
    "p,a,b,c\n0.10,0.10,0.10,1.00\n0.20,0.30,0.30,1.00\n0.70,1.00,0.90,1.00\n",
  );
});

Deno.test("a record that one function refuses counts in none, and is kept as it came", async () => {
  const cases = [
    ["sum(v)", "n/a", /in `sum\(v\)`: "n\/a" is not a number/],
    ["max(v)", true, /in `max\(v\)`: true has no order beside 1/],
    ["moving(min(v), 2)", true, /has no order/],
    ["total(max(v))", true, /has no order/],
  ];
  for (const [call, bad, message] of cases) {
    for (const order_by of [null, "1 + 1"]) {
      const expr = { n: "row_number()", prev: "lag(v)", x: call };
      const { steps } = chain(values([1, bad, 2]), [{ id: "w", type: "window", order_by, expr, errors_to: "bad" }], 3);
      const { out, sinks } = await runGraph({ steps: [...steps, { id: "bad", type: "collect" }] });
      assert.deepEqual(out.map(({ n, prev }) => [n, prev]), [[1, null], [2, 1]], call);
      assert.equal(sinks.bad.length, 1);
      assert.deepEqual(sinks.bad[0].record, { v: bad });
      assert.match(sinks.bad[0].error, message);
    }
  }
});

Deno.test("a failure names the record, and the calls with their results", async () => {
  for (const order_by of [null, "v"]) {
    const { error } = await tryGraph(chain(values([0, 3]), [{ type: "window", order_by, expr: { x: "v / lag(v)" } }]));
    assert.match(error.message, /in `v \/ lag\(v\)`, where v is 3 and lag\(v\) is 0/);
    assert.match(error.message, /in:2/);
  }
  const units = await tryGraph(chain(values(["5 €", "$3"]), [{ window: { x: "moving(sum(v), 2)" } }]));
  assert.match(units.error.message, /in:2.*moving\(sum\(v\), 2\)/s);
});

Deno.test("a span of time leaves out what lies a whole span back, and refuses a time that goes back", async () => {
  const days = (list) => list.map((day) => ({ t: day && `2026-01-0${day}`, v: day }));
  const x = "moving(collect(v), '2d', t)";
  assert.deepEqual(await results(days([1, 2, 2, 3, 7]), x), [[1], [1, 2], [1, 2, 2], [2, 2, 3], [7]]);
  await assert.rejects(results(days([2, 1]), x), /1d behind that of an earlier record/);
  await assert.rejects(results(days([2, null]), x), /has no time/);
});

Deno.test("memory limits stop a run, and name their option", async () => {
  const records = values(Array.from({ length: 300 }, (_, n) => n));
  await assert.rejects(results(records, "count()", { partition_by: "v", max_keys: 10 }), /Raise max_keys/);
  for (const x of ["lead(v)", "collect(v)", "moving(sum(v), 500)", "total(collect(v))"]) {
    await assert.rejects(results(records, x, { max_memory: "1KiB" }, 300), /Raise max_memory/, x);
  }
});

Deno.test("the checker refuses a wrong call, and says what to write", async () => {
  const cases = {
    "rank()": /needs order_by/,
    "row_number(v)": /takes no argument/,
    "lag()": /write lag\(x\)/,
    "lag(v, n)": /offset must be a fixed whole number/,
    "1 + sum(lead(v, 0))": /: in `lead\(v, 0\)`: the offset/,
    "avg()": /avg takes one value/,
    "avg(a, b)": /avg takes one value/,
    "moving(v, 3)": /write moving\(avg\(x\), 7\)/,
    "moving(sum(v), '7d')": /"7d", time\)/,
    "total()": /write total\(x\)/,
    "map(items, i => lag(i))": /not on items/,
    "lagg(v)": /Did you mean "lag"/,
    "mean(v)": /avg/,
  };
  for (const [x, message] of Object.entries(cases)) {
    await assert.rejects(checkFlow({ steps: [{ window: { x } }] }, { registry: testRegistry() }), message, x);
  }
});

Deno.test("behind a trigger, what needs the end of the input is refused unless it is per event", async () => {
  const check = (window) =>
    checkFlow({ triggers: [{ type: "http", path: "/in" }], steps: [{ window }, { type: "noop" }] }, {
      registry: testRegistry(),
    });
  await check({ expr: { x: "moving(sum(v), 3) - lag(v)" } });
  for (
    const window of [{ order_by: "t", expr: { x: "lag(v)" } }, { expr: { x: "lead(v)" } }, { expr: { x: "total(v)" } }]
  ) {
    await assert.rejects(check(window), /needs all records, and those of a trigger never end.*per_event: true/);
    await check({ ...window, per_event: true });
  }
});
