// `limit` with `by`, `tail`, `sample` and `fill`.

import assert from "node:assert/strict";
import fc from "fast-check";
import { checkFlow } from "../../../src/flow/mod.ts";
import { chain, convertFile, runGraph, testRegistry } from "../../support/graph.ts";

const through = async (records, step, per) => (await runGraph(chain(records, [step], per))).out;
const numbered = (count) => Array.from({ length: count }, (_, n) => ({ n, k: n % 3 }));

const tables = fc.array(fc.record({ k: fc.option(fc.nat(2)), v: fc.constantFrom(null, "", 0, "a", false, [1]) }), {
  maxLength: 40,
  size: "max",
}).map((rows) => rows.map((row, n) => ({ ...row, n })));
const sizes = fc.integer({ min: 1, max: 9 });

Deno.test("limit, tail and fill do what plain code does, wherever batches are cut", async () => {
  await fc.assert(
    fc.asyncProperty(tables, sizes, sizes, fc.boolean(), async (records, count, per, isKeyed) => {
      const by = isKeyed ? "k" : null, isBlank = ({ v }) => v === null || v === "";
      const groupOf = ({ k }) => records.filter((other) => !isKeyed || other.k === k);
      const keeping = (part) => records.filter((record) => part(groupOf(record)).includes(record));
      const filling = (fill) => records.map((record) => isBlank(record) ? { ...record, v: fill(record) } : record);
      const above = (record) => groupOf(record).findLast((other) => other.n < record.n && !isBlank(other))?.v;
      const cases = [
        [{ limit: { count, by } }, keeping((group) => group.slice(0, count))],
        [{ tail: { count, by } }, keeping((group) => group.slice(-count))],
        [{ fill: { fields: "v", by } }, filling((record) => above(record) ?? record.v)],
        [{ fill: { fields: "v", by, down: true, value: 7 } }, filling((record) => above(record) ?? 7)],
        [{ fill: { fields: "v*", value: 7 } }, filling(() => 7)],
      ];
      for (const [step, expected] of cases) assert.deepEqual(await through(records, step, per), expected);
    }),
    { seed: 3, numRuns: 30 },
  );
});

Deno.test("a limit by key after a sort sees all records", async () => {
  const { out } = await runGraph(chain(numbered(9), [{ sort: "-n" }, { limit: { count: 1, by: "k" } }], 9));
  assert.deepEqual(out.map(({ n }) => n), [8, 7, 6]);
});

Deno.test("a seed picks the same records wherever batches are cut, and another seed picks others", async () => {
  for (const size of [{ count: 12 }, { count: 4, by: "k" }, { fraction: 0.1 }]) {
    const picked = async (seed, per) =>
      (await through(numbered(200), { sample: { ...size, seed } }, per)).map(({ n }) => n);
    const first = await picked(1, 200);
    assert.deepEqual(await picked(1, 7), first);
    assert.notDeepEqual(await picked(2, 200), first);
    assert.notDeepEqual(await picked(null, 200), await picked(null, 200));
    assert.deepEqual(first, first.toSorted((a, b) => a - b));
    if (size.count) assert.equal(new Set(first).size, 12);
    if (size.by) assert.equal(first.filter((n) => n % 3 === 0).length, 4);
  }
  assert.deepEqual(await through(numbered(3), { sample: 5 }), numbered(3));
});

Deno.test("every place has the same chance in a sample", async () => {
  // Each of 2,000 groups is a sample of its own, so a place is picked 600 times, with a deviation of about 20.
  const records = Array.from({ length: 20_000 }, (_, n) => ({ k: Math.floor(n / 10), place: n % 10 }));
  for (const size of [{ count: 3, by: "k" }, { fraction: 0.3 }]) {
    const picked = await through(records, { sample: { ...size, seed: 0 } }, 5000);
    const counts = Array.from(Map.groupBy(picked, ({ place }) => place).values(), ({ length }) => length);
    assert.ok(counts.length === 10 && counts.every((count) => Math.abs(count - 600) < 80), `${counts}`);
  }
});

Deno.test("held and filled values keep their spelling, and an empty table its header", async () => {
  const files = { "in.csv": "n,p,ok\n1,1.50,TRUE\n2,,\n3,007.0,FALSE\n" };
  assert.equal(await convertFile(files, [{ tail: 2 }]), "n,p,ok\n2,,\n3,007.0,FALSE\n");
  assert.equal(await convertFile(files, ["fill"]), "n,p,ok\n1,1.50,TRUE\n2,1.50,TRUE\n3,007.0,FALSE\n");
  for (const step of [{ tail: 1 }, { sample: 1 }, { limit: { count: 1, by: "p" } }, "fill"]) {
    assert.equal(await convertFile(files, [{ filter: "false" }, step]), "n,p,ok\n");
  }
});

Deno.test("fill adds a named field that a record lacks, and a pattern adds none", async () => {
  const records = [{ a: 1, b: 2 }, { b: null }, 5, { a: null }];
  for (const per of [1, 4]) {
    assert.deepEqual(await through(records, { fill: "a" }, per), [records[0], { b: null, a: 1 }, 5, { a: 1 }]);
    assert.deepEqual(await through(records, "fill", per), [records[0], { b: 2 }, 5, { a: 1 }]);
  }
});

Deno.test("what is held counts towards max_memory, and dropped records as filtered", async () => {
  await assert.rejects(through(numbered(99), { tail: { count: 99, max_memory: "1KiB" } }), /Raise max_memory/);
  await assert.rejects(through(numbered(99), { limit: { count: 1, by: "n", max_keys: 9 } }), /Raise max_keys/);
  const { steps } = await runGraph(chain(numbered(20), [{ id: "last", tail: 3 }]));
  assert.equal(steps.get("last").filtered, 17);
});

Deno.test("the checker refuses options that don't go together", async () => {
  const cases = [
    [{ sample: 0.1 }, /write \{ fraction: 0.1 \}/],
    [{ sample: { seed: 1 } }, /either "count"/],
    [{ sample: { fraction: 0.1, by: "k" } }, /"by" needs "count"/],
    [{ fill: { down: false } }, /Add "value"/],
    [{ fill: { value: 0, by: "k" } }, /add "down: true"/],
  ];
  for (const [step, message] of cases) {
    await assert.rejects(checkFlow({ steps: [step] }, { registry: testRegistry() }), message);
  }
});

Deno.test("dedup with keep: last passes the last record of each key, in their order", async () => {
  const records = ["a", "b", "a", "c", "b"].map((k, n) => ({ k, n }));
  const { out } = await runGraph(chain(records, [{ dedup: "k", keep: "last" }], 2));
  assert.deepEqual(out, records.slice(2));
  await assert.rejects(runGraph(chain(records, [{ type: "dedup", keep: "last" }])), /needs keys/);
});
