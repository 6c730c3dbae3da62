import assert from "node:assert/strict";
import fc from "fast-check";
import { scratch, sohara } from "../../support/cli.ts";
import { askDuckdb, hasDuckdb, rounded } from "../../support/duckdb.ts";
import { chain, runGraph } from "../../support/graph.ts";
import { drive, Driver } from "./driver.ts";

const pivot = (options) => ({ type: "pivot", group_by: "k", on: "m", ...options });
const rows = (...lists) => lists.map(([k, m, v]) => ({ k, m, v }));

Deno.test({ name: "a pivot gives what DuckDB gives", ignore: !hasDuckdb }, async () => {
  const row = fc.record({ k: fc.option(fc.nat(5)), m: fc.constantFrom("a", "b", "cé", "d"), v: fc.option(fc.nat(99)) });
  await fc.assert(
    fc.asyncProperty(
      fc.array(row, { minLength: 1, maxLength: 60 }),
      fc.integer({ min: 1, max: 9 }),
      async (records, per) => {
        const query = "pivot (from read_json('in.json', columns = { k: 'int', m: 'text', v: 'double' })) on m " +
          "using sum(v) as total, count(*) as n, max(v) as most group by k order by k";
        const value = { total: "sum(v)", n: "count", most: "max(v)" };
        const { out } = await runGraph(chain(records, [pivot({ value }), { sort: "k" }], per));
        const answer = await askDuckdb(query, { "in.json": JSON.stringify(records) });
        assert.equal(JSON.stringify(rounded(out)), JSON.stringify(rounded(answer)));
      },
    ),
    { seed: 17, numRuns: 12 },
  );
});

Deno.test("columns are sorted by value, and blanks have names", async () => {
  const { lines } = await drive(pivot(), rows([1, 10], [1, 9], [2, ""], [2, null], [2, 9]));
  assert.deepEqual(lines, ['{"k":1,"9":1,"10":1,"blank":0,"null":0}', '{"k":2,"9":1,"10":0,"blank":1,"null":1}']);
});

Deno.test("a bare field is a cell's only value", async () => {
  const records = rows([1, "a", "x"], [1, "a", "x"], [2, "b", [5]]);
  assert.deepEqual((await drive(pivot({ value: "v" }), records)).records, [{ k: 1, a: "x", b: null }, {
    k: 2,
    a: null,
    b: [5],
  }]);
  await assert.rejects(
    drive(pivot({ value: "v" }), [...records, ...rows([2, "b", 6])]),
    /`v` has 2 values where m is "b" and k is 2. Say which to take/,
  );
});

Deno.test("names that clash, that are no names or that are too many stop the run", async () => {
  await assert.rejects(drive(pivot(), rows([1, "k"])), /two fields named "k"/);
  await assert.rejects(drive(pivot(), rows([1, true], [1, "true"])), /two fields named "true"/);
  await assert.rejects(drive(pivot(), rows([1, "a"], [1, ["a", "b"]])), /\["a","b"\] can't name a column/);
  await assert.rejects(
    drive(pivot(), Array.from({ length: 10_001 }, (_, m) => ({ k: 1, m }))),
    /has 10,001 different values/,
  );
  await assert.rejects(Driver.start(pivot({ group_by: ["k", "m"] })), /in both group_by and on/);
});

Deno.test("a pivot outlives a restart, and takes each event by itself", async () => {
  const driver = await Driver.start(pivot({ group_by: [], value: "collect(v)" }), "serve");
  await driver.send(rows([1, "b", 1]));
  driver.commit();
  await driver.restart();
  await driver.send(rows([1, "a", 2], [2, "b", 3]));
  await driver.endEvent();
  await driver.send(rows([1, "c", 4]));
  await driver.endEvent();
  assert.deepEqual(driver.lines, ['{"a":[2],"b":[1,3]}', '{"c":[4]}']);
});

Deno.test("a pivot of many blocks is the same on any number of threads", async () => {
  const lines = Array.from({ length: 120_000 }, (_, n) => `k${n % 30_011},m${n % 41},${n}\n`);
  using folder = scratch({ "in.csv": `k,m,v\n${lines.join("")}` });
  const [one, three] = await Promise.all(
    ["1", "3"].map((threads) =>
      sohara([
        "run",
        "-e",
        "pivot: group_by: k, on: m, value: {s: sum(v), f: first(k)}",
        "in.csv",
        "--to",
        "csv",
        "--threads",
        threads,
      ], folder)
    ),
  );
  assert.equal(one.stdout, three.stdout);
  const cells = one.stdout.trim().split("\n").slice(1).flatMap((line) => line.split(",").filter((_, i) => i % 2 === 1));
  assert.equal(cells.reduce((sum, cell) => sum + Number(cell), 0), 120_000 * 119_999 / 2);
});
