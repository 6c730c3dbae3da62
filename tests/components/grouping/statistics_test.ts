import assert from "node:assert/strict";
import fc from "fast-check";
import { askDuckdb, hasDuckdb, rounded } from "../../support/duckdb.ts";
import { chain, runGraph } from "../../support/graph.ts";
import { drive, Driver } from "./driver.ts";

const aggregate = (reduce, group_by) => ({ type: "aggregate", reduce, ...group_by && { group_by } });
const values = (list) => list.map((v) => ({ v }));

/** Each reducer with its SQL. `n` has no ties, and `u` has one commonest value in each group. */
const PAIRS = Object.entries({
  "median(v)": "median(v)",
  "quantile(v, 0)": "min(v)",
  "quantile(v, 0.95)": "quantile_cont(v, 0.95)",
  "approx_quantile(v, 0.25)": "quantile_cont(v, 0.25)",
  "stddev(v)": "stddev(v)",
  "variance(v)": "variance(v)",
  "min_by(v, n)": "min_by(v, n)",
  "max_by(w, n)": "max_by(w, n)",
  "approx_count_distinct(v)": "count(distinct v)",
  "approx_count_distinct(w)": "count(distinct w)",
});

const orNull = (arbitrary) => fc.option(arbitrary, { freq: 5 });
const tables = fc.array(
  fc.record({
    k: fc.nat(3),
    v: orNull(fc.oneof(fc.nat(4), fc.integer({ min: -50_000, max: 50_000 }).map((cents) => cents / 100))),
    w: orNull(fc.constantFrom("x", "yy", "é", 'q"')),
  }),
  { minLength: 1, maxLength: 300, size: "max" },
).map((rows) => rows.map((row, n) => ({ ...row, n: n * 37 % 301 })));

Deno.test({ name: "the reducers of statistics give what DuckDB gives", ignore: !hasDuckdb }, async () => {
  await fc.assert(
    fc.asyncProperty(tables, fc.integer({ min: 1, max: 100 }), async (records, per) => {
      const query = `select k, ${PAIRS.map(([, sql], i) => `${sql} as c${i}`)} ` +
        "from read_json('in.json', columns = { k: 'int', v: 'double', w: 'text', n: 'int' }) group by k order by k";
      const reduce = Object.fromEntries(PAIRS.map(([call], i) => [`c${i}`, call]));
      const { out } = await runGraph(chain(records, [aggregate(reduce, "k"), { sort: "k" }], per));
      assert.deepEqual(rounded(out), rounded(await askDuckdb(query, { "in.json": JSON.stringify(records) })));
    }),
    { seed: 17, numRuns: 15 },
  );
});

Deno.test("restarts change no statistic", async () => {
  const calls = [...PAIRS.map(([call]) => call), "mode(v)", "mode(w)"];
  const step = aggregate(Object.fromEntries(calls.map((call, i) => [`c${i}`, call])), "k");
  // Enough for both sketches to leave their exact forms.
  const records = Array.from(
    { length: 12_000 },
    (_, n) => ({ k: n % 2, v: n * n % 10_007, w: `w${n % 3 + n % 5}`, n }),
  );
  const driver = await Driver.start(step);
  for (let start = 0; start < records.length; start += 700) {
    await driver.send(records.slice(start, start + 700));
    driver.commit();
    if (start % 2100 === 0) await driver.restart();
  }
  await driver.end();
  assert.deepEqual(driver.lines, (await drive(step, records)).lines);
});

Deno.test("the mode is the commonest value as it was first spelt, and of several the first", async () => {
  const modeOf = async (list) => (await drive(aggregate({ m: "mode(v)" }), values(list))).records[0].m;
  assert.equal(await modeOf(["a", "b", "b", "a", null, null, null]), "a");
  assert.equal(await modeOf([1, 2, 2]), 2);
  assert.equal(await modeOf([]), null);
});

Deno.test("a variance stays accurate for large numbers that lie close together", async () => {
  const { records } = await drive(aggregate({ s: "variance(v)" }), values([4, 7, 13, 16].map((v) => 1e12 + v)));
  assert.deepEqual(records, [{ s: 30 }]);
});

Deno.test("the approximate reducers keep to their stated errors and sizes", async () => {
  const count = 200_000, shuffled = Array.from({ length: count }, (_, i) => i * 7919 % count);
  const driver = await Driver.start(
    aggregate({ d: "approx_count_distinct(v)", a: "approx_quantile(v, 0.5)", z: "approx_quantile(v, 0.999)" }),
  );
  await driver.send(values(shuffled));
  driver.commit();
  assert.ok(driver.storedBytes < 33_000, `${driver.storedBytes} bytes`);
  await driver.end();
  const [{ d, a, z }] = driver.records;
  assert.ok(Math.abs(d / count - 1) < 0.02, `${d}`);
  assert.ok(Math.abs(a / count - 0.5) < 0.005, `${a}`);
  assert.ok(Math.abs(z / count - 0.999) < 0.0002, `${z}`);
});

Deno.test("a statistic refuses words, two units and a quantile that is none", async () => {
  const { errors, records } = await drive(
    { ...aggregate({ m: "median(v)" }), on_error: "continue" },
    values([1, "x", 3]),
  );
  assert.deepEqual([errors, records], [['in `median(v)`: "x" is not a number'], [{ m: 2 }]]);
  await assert.rejects(drive(aggregate({ s: "stddev(v)" }), values(["$1", "2 €"])), /can't be added or compared/);
  await assert.rejects(Driver.start(aggregate({ q: "quantile(v, 95)" })), /as in quantile\(v, 0.95\)/);
  await assert.rejects(Driver.start(aggregate({ q: "p90(v)" })), /Use the reducer quantile\(x, 0.9\)/);
});
