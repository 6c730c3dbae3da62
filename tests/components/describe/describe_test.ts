import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { scratch, sohara } from "../../support/cli.ts";
import { rounded } from "../../support/duckdb.ts";
import { chain, runGraph } from "../../support/graph.ts";
import { drive, Driver, spelt } from "../grouping/driver.ts";

const DESCRIBE = { type: "describe" };
const describe = async (list, per = 1000) => (await runGraph(chain(list.map((v) => ({ v })), [DESCRIBE], per))).out[0];

Deno.test("the figures of numbers are exact, wherever batches are cut", async () => {
  const numbers = fc.constantFrom(
    fc.integer({ min: -5, max: 30 }),
    fc.integer({ min: -1e4, max: 1e6 }).map((cents) => cents / 100),
    fc.integer({ min: 0, max: 99 }).map((n) => n / 1e5),
    fc.nat(2000).map((n) => 1.7e12 + n),
  ).chain((number) => fc.array(fc.option(number), { minLength: 1, maxLength: 120 }));
  await fc.assert(
    fc.asyncProperty(numbers, fc.integer({ min: 1, max: 40 }), async (list, per) => {
      const found = await describe(list, per),
        present = list.filter((v) => v !== null),
        groups = Map.groupBy(present, (v) => v);
      assert.deepEqual([found.count, found.blanks, found.distinct], [
        present.length,
        list.length - present.length,
        groups.size,
      ]);
      if (present.length === 0) return assert.equal(found.type, "blank");
      assert.deepEqual([found.min, found.max], [Math.min(...present), Math.max(...present)]);
      const mean = present.reduce((sum, v) => sum + v, 0) / present.length;
      assert.ok(Math.abs(found.mean - mean) <= 1e-9 * (1 + Math.abs(mean)));
      const commonest = Array.from(groups, ([value, { length }]) => ({ value, count: length, is_exact: true }));
      assert.deepEqual(found.commonest, commonest.sort((a, b) => b.count - a.count).slice(0, 5));
      const bins = found.histogram ?? [];
      assert.equal(bins.reduce((sum, { count }) => sum + count, 0), groups.size > 1 ? present.length : 0);
      assert.ok(bins.length <= 12);
      for (const { from, to, count } of bins) assert.equal(count, present.filter((v) => v >= from && v < to).length);
    }),
    { seed: 17, numRuns: 150 },
  );
});

Deno.test("each type is told apart, and a missing field is a blank", async () => {
  const records = [
    { n: 1, t: "2026-03-01", mixed: 1, o: { a: 1 }, s: "b" },
    { n: 1.5, t: "2026-03-03T00:00:00+01:00", mixed: "1", o: [1], s: "", late: true },
    { s: "a" },
  ];
  const { out } = await runGraph(
    chain([...records, 7], [DESCRIBE, { select: ["column", "type", "types", "blanks", "min"] }], 2),
  );
  assert.deepEqual(out.map(Object.values), [
    ["n", "number", { integer: 1, number: 1 }, 2, 1],
    ["t", "timestamp", { date: 1, timestamp: 1 }, 2, "2026-03-01"],
    ["mixed", "mixed", { integer: 1, text: 1 }, 2, 1],
    ["o", "mixed", { array: 1, object: 1 }, 2, null],
    ["s", "text", { text: 2 }, 2, "a"],
    ["late", "boolean", { boolean: 1 }, 3, null],
    ["$", "integer", { integer: 1 }, 3, 7],
  ]);
});

Deno.test("extreme numbers and times have a range", async () => {
  const { lines } = await drive(
    DESCRIBE,
    ["12345678901234567892", "12345678901234567891", "12345678901234567893"].map((v) => new Map([["v", spelt(v)]])),
  );
  assert.match(lines[0], /"min":12345678901234567891,"max":12345678901234567893/);
  const huge = await describe([1.7e308, -1.7e308, 1.7e308, 5e-324], 1);
  assert.deepEqual([huge.min, huge.mean], [-1.7e308, 4.25e307]);
  const days = await describe(["0001-01-01", "9999-12-31"]);
  assert.deepEqual([days.max, days.histogram.at(-1).to], ["9999-12-31", "9999-12-31"]);
});

Deno.test("memory stays bounded over many values, and a count is never too high", async () => {
  const driver = await Driver.start(DESCRIBE);
  for (let batch = 0; batch < 40; batch++) {
    // Each batch has one value of all batches, and more of its own than are kept.
    await driver.send(
      Array.from({ length: 3000 }, (_, i) => ({ v: i < 300 ? "usual" : `${batch}-${i < 2100 ? i >> 1 : i}` })),
    );
    driver.commit();
    if (batch % 9 === 0) await driver.restart();
  }
  await driver.restart();
  await driver.end();
  const [{ distinct, distinct_is_exact, commonest }] = driver.records;
  assert.deepEqual(commonest, [{ value: "usual", count: 12_000, is_exact: true }]);
  assert.ok(!distinct_is_exact && Math.abs(distinct / 72_001 - 1) < 0.02, `${distinct}`);
  assert.ok(driver.storedBytes < 1_000_000, `${driver.storedBytes} bytes`);
});

Deno.test("the command says how each file was read, and threads change no figure", async () => {
  const rows = Array.from({ length: 200_000 }, (_, n) => `${13 + n % 9}.01.2026;${n % 1000},50;k${n % 7}\n`).join("");
  using folder = scratch({ "b.csv.gz": gzipSync(`day;amount;key\n${rows}`) });
  Deno.writeFileSync(folder.path("a.csv"), Buffer.from("\ufeffday\tamount\tkey\n2026-01-01\t1\tk\n", "utf16le"));
  const [one, three] = await Promise.all(["1", "3"].map(async (threads) => {
    return JSON.parse((await sohara(["describe", "a.csv", "b.csv.gz", "--json", "--threads", threads], folder)).stdout);
  }));
  assert.deepEqual(rounded(one), rounded(three));
  assert.deepEqual(one.inputs, [
    { file: "a.csv", format: "csv", compression: "none", encoding: "utf-16le", delimiter: "\t" },
    {
      file: "b.csv.gz",
      format: "csv",
      compression: "gzip",
      encoding: "utf-8",
      delimiter: ";",
      decimal: ",",
      date_order: "dmy",
    },
  ]);
  assert.deepEqual([one.records, ...one.columns.map(({ type, max }) => `${type} ${max}`)], [
    200_001,
    "date 21.01.2026",
    "number 999.5",
    "text k6",
  ]);
});

Deno.test("the command shows a file without records, keeps data off the terminal's controls, and fails on bad input", async () => {
  assert.match((await sohara(["describe"], { stdin: "a,b\n" })).stdout, /0 records, 2 columns\n[^]*\nb +blank/);
  assert.ok(!(await sohara(["describe"], { stdin: '{"a\\u001b":"\\u001b[2J"}' })).stdout.includes("\x1b"));
  const { code, stdout } = await sohara(["describe"], { stdin: '{"a":1}\n{"a":\n{"a":2}\n' });
  assert.deepEqual([code, stdout], [1, ""]);
});
