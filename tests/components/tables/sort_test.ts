import assert from "node:assert/strict";
import fc from "fast-check";
import { RowStore } from "../../../src/components/tables/row_store.ts";
import { arrange } from "../../../src/components/tables/sort_keys.ts";
import { Batch } from "../../../src/data/batch.ts";
import { compare } from "../../../src/data/compare.ts";
import { asNumeric } from "../../../src/data/meaning.ts";
import { Exact } from "../../../src/data/number.ts";
import { StepState } from "../../../src/contracts/state.ts";
import { KernelArena } from "../../../src/kernels/memory.ts";
import { pack } from "../../../src/formats/packed/pack.ts";
import { chain, convertFile, runGraph, tryGraph } from "../../support/graph.ts";

const sorted = async (records, by) => (await runGraph(chain(records, [{ type: "sort", by }]))).out;

Deno.test("sort orders by several keys, either way, and keeps ties in input order", async () => {
  const records = [["b", 1], ["a", 1], ["b", 10], ["a", 1], ["b", 9]].map(([k, v], n) => ({ k, v, n }));
  assert.deepEqual((await sorted(records, ["k", "-v"])).map(({ n }) => n), [1, 3, 2, 4, 0]);
  assert.deepEqual((await sorted(records, "-k")).map(({ n }) => n), [0, 2, 4, 1, 3]);
});

Deno.test("before a limit, a sort gives the first records of its whole order", async () => {
  const keys = fc.array(fc.integer({ min: 0, max: 40 }), { maxLength: 300, size: "max" });
  await fc.assert(
    fc.asyncProperty(keys, fc.nat(60), fc.constantFrom(undefined, "k > 20"), async (keys, count, when) => {
      const records = keys.map((k, n) => ({ k, n }));
      const steps = [{ type: "sort", by: "k" }, { type: "limit", count, ...when && { when } }];
      const expected = records.toSorted((a, b) => a.k - b.k).filter(({ k }) => !when || k > 20).slice(0, count);
      assert.deepEqual((await runGraph(chain(records, steps))).out ?? [], expected);
    }),
    { seed: 5, numRuns: 40 },
  );
});

Deno.test("mixed types have one order, with nulls and empty text last in both directions", async () => {
  const ascending = [-1, "2", 9, "010", "1a", "B", "a", false, true, [1], [1, 2], [2], { a: 1 }];
  const records = [null, "", ...ascending.toReversed()].map((v) => ({ v }));
  assert.deepEqual((await sorted(records, "v")).map(({ v }) => v), [...ascending, null, ""]);
  assert.deepEqual((await sorted(records, "-v")).map(({ v }) => v), [...ascending.toReversed(), null, ""]);
});

Deno.test("a key may be an awkward name, a path, an expression or the record", async () => {
  const records = [{ "unit price": 1, u: { n: "B" } }, { "unit price": 2, u: { n: "a" } }];
  assert.deepEqual(await sorted(records, "-unit price"), records.toReversed());
  assert.deepEqual(await sorted(records, "u.n"), records);
  assert.deepEqual(await sorted(records, "lower(u.n)"), records.toReversed());
  assert.deepEqual(await sorted([3, "x", 1], "$"), [1, 3, "x"]);
});

Deno.test("a file keeps its spellings, its decimals and, with no rows, its header", async () => {
  const files = { "in.csv": "id,p,ok\n8202522731445525543,0.10,TRUE\n8202522731445525542,0.20,FALSE\n" };
  const sort = { type: "sort", by: "ID" };
  assert.equal(
    await convertFile(files, [sort]),
    "id,p,ok\n8202522731445525542,0.20,FALSE\n8202522731445525543,0.10,TRUE\n",
  );
  const triple = { type: "map", expr: { p: "p * 3" }, project: ["p"] };
  assert.equal(await convertFile(files, [sort, triple], { source: { types: { p: "decimal" } } }), "p\n0.60\n0.30\n");
  assert.equal(await convertFile(files, [{ type: "filter", where: "p > 1" }, sort]), "id,p,ok\n");
});

Deno.test("files of different dialects and formats sort into one another", async () => {
  const files = { "a.csv": "n,t\n4,d\n1,a\n", "b.csv": "t;n\nb;2\ne;5\n", "c.jsonl": '{"n":3,"t":"c"}\n' };
  const steps = [{ type: "sort", by: "n" }, { type: "map", expr: { line: "meta('line')" } }];
  assert.equal(
    await convertFile(files, steps, { from: Object.keys(files) }),
    "n,t,line\n1,a,3\n2,b,2\n3,c,1\n4,d,2\n5,e,3\n",
  );
});

Deno.test("an error after a sort names the line of the input, and a bad key fails only its record", async () => {
  const records = [{ n: 3 }, { n: 0 }, { n: 1 }];
  const { error } = await tryGraph(chain(records, [{ type: "sort", by: "n" }, { type: "map", expr: { x: "1 / n" } }]));
  assert.match(error.message, /at in:2: .*zero/);
  const { out, failed } = await runGraph(chain(records, [{ type: "sort", by: "1 / n", on_error: "continue" }]));
  assert.deepEqual([out, failed], [[{ n: 3 }, { n: 1 }], 1]);
});

Deno.test("a sort in the body of a loop is an error, and not a loss", async () => {
  const { error } = await tryGraph(chain([{ n: 0 }], [
    { type: "loop", while: "n < 3", step: "up" },
    { id: "up", type: "map", expr: { n: "n + 1" } },
    { type: "sort", by: "n", inputs: ["up"] },
  ]));
  assert.match(error.message, /can't be in the body of a loop/);
});

const key = fc.oneof(
  fc.constantFrom(
    null,
    true,
    false,
    0,
    -0,
    "",
    " 7",
    "\u00a07",
    "7 ",
    "1e3",
    "-",
    "2026-01-02",
    "1e-2",
    "\n",
    "é",
    "😀",
    "\uffff",
  ),
  fc.constantFrom("1e999", "-1e999", "2e999", "1e-999", "-1e-999", "1.10", "0.1000000000000000000001").map((text) =>
    new Exact(text)
  ),
  fc.bigInt(-3n, 3n).chain((n) => fc.constantFrom(2n ** 62n + n, n - 2n ** 62n)).map((n) => new Exact(String(n))),
  fc.integer({ min: -3, max: 3 }),
  fc.double({ noNaN: true, noDefaultInfinity: true }),
  fc.stringMatching(/^(a long common prefix )?[ab01.\0]{0,4}$/),
);

function modelOrder(a, b, isDescending) {
  const [isABlank, isBBlank] = [a, b].map((value) => value === null || value === "");
  if (isABlank || isBBlank) return isABlank - isBBlank;
  const rank = (value) => asNumeric(value) !== undefined ? 0 : typeof value === "string" ? 1 : 2;
  // A day has no order beside a word in `compare`, and is sorted as its text.
  return (rank(a) - rank(b) || (compare(a, b) ?? (a < b ? -1 : 1))) * (isDescending ? -1 : 1);
}

Deno.test("runs of any size, spilled and merged in any number of passes, give the order of `compare`", async () => {
  const limits = fc.record({
    memory: fc.nat(9000),
    leastRun: fc.integer({ min: 1, max: 3000 }),
    fanIn: fc.constantFrom(2, 5, 99),
  });
  const batches = fc.array(fc.array(fc.tuple(key, key), { maxLength: 60, size: "max" }), { maxLength: 8 });
  const context = { state: new StepState(), signal: new AbortController().signal };
  await fc.assert(
    fc.asyncProperty(batches, fc.tuple(fc.boolean(), fc.boolean()), limits, async (given, directions, limits) => {
      const store = new RowStore(context, "rows", limits), all = given.flat(), positions = [];
      let first = 0;
      for (const pairs of given) {
        const start = first, lineage = (row) => ({ source: "in", position: start + row, timestamp: 0 });
        const batch = Batch.of(pairs.map(([a, b]) => new Map([["0", a], ["1", b]])), lineage);
        store.add(
          pack(
            batch,
            arrange(
              batch,
              directions.map((isDescending, part) => ({ column: batch.column(String(part)), isDescending })),
              new KernelArena(),
            ),
          ),
        );
        first += pairs.length;
      }
      for await (const { rows, lineage } of store.batches()) {
        for (const row of rows) positions.push(lineage(row).position);
      }
      store.close();
      const order = (i, j) =>
        modelOrder(all[i][0], all[j][0], directions[0]) || modelOrder(all[i][1], all[j][1], directions[1]);
      assert.deepEqual(positions, [...all.keys()].sort(order));
    }),
    { seed: 2, numRuns: 80 },
  );
});

Deno.test("input larger than memory sorts alike on one thread and two, a huge record included", async () => {
  const lines = Array.from({ length: 250_000 }, (_, n) => `${n},${n * 7919 % 1000},${"x".repeat(n === 9 ? 3e6 : 70)}`);
  const files = { "in.csv": `n,k,pad\n${lines.join("\n")}\n` };
  const expected = [...lines.keys()].sort((a, b) => b * 7919 % 1000 - a * 7919 % 1000).map((n) => `${n},${n + 2}\n`)
    .join("");
  const steps = [{ type: "sort", by: "-k" }, { type: "map", expr: { line: "meta('line')" }, project: ["n", "line"] }];
  for (const threads of [1, 2]) assert.ok(await convertFile(files, steps, { threads }) === `n,line\n${expected}`);
});

Deno.test("sort, min, max and < agree on times with and without a fraction", async () => {
  const times = ["00Z", "00.5Z", "00.55Z", "01Z"].map((end) => ({ t: `2026-03-04T10:00:${end}` }));
  assert.deepEqual(await sorted(times.toReversed(), "t"), times);
  const steps = [
    { type: "aggregate", reduce: { low: "min(t)", high: "max(t)" } },
    { type: "filter", where: "low < high" },
  ];
  assert.deepEqual((await runGraph(chain(times.slice(0, 3), steps))).out, [{ low: times[0].t, high: times[2].t }]);
});
