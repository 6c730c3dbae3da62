import assert from "node:assert/strict";
import fc from "fast-check";
import { heap } from "../../../src/bytes/arena.ts";
import { encodeColumn } from "../../../src/components/grouping/encoded_values.ts";
import { decodeValue } from "../../../src/data/codec.ts";
import { toJson } from "../../../src/data/json_write.ts";
import { rank } from "../../../src/data/compare.ts";
import { Decimal } from "../../../src/data/number.ts";
import { drive, spelt } from "./driver.ts";

/** The JSON of one reducer's result over values that are given as JSON. */
async function reduced(reducer, values) {
  const records = spelt(`[${values}]`).map((v) => ({ v }));
  const { lines, errors } = await drive({ type: "aggregate", reduce: { r: `${reducer}(v)` } }, records)
    .catch((error) => ({ errors: [error.message] }));
  return errors[0] ?? lines[0].slice('{"r":'.length, -1);
}

const cases = [
  ["min", '"Alien", "1984", "Heat"', '"1984"'],
  ["max", '"8202522731445525542", "李"', '"李"'],
  ["max", '"$9", "$1,000.00", "19,90"', '"$1,000.00"'],
  ["sum", "0.1, 0.2", "0.3"],
  ["sum", "100.1, -100", "0.1"],
  ["sum", "0.1, 0.2, -0.3", "0"],
  ["sum", "12345678901.23, -12345678901.2", "0.03"],
  ["sum", "0.0000001, 0.0000002", "3e-7"],
  ["sum", "3.141592653589793", "3.141592653589793"],
  ["sum", "1e100, 1, -1e100", "1"],
  ["sum", "1e-300, 1e-300", "2e-300"],
  ["sum", "9007199254740991, 1, 1", "9007199254740993"],
  ["sum", "8202522731445525542, 8202522731445526000, -1", "16405045462891051541"],
  ["sum", "12345678901234567.89, 0.01", "12345678901234567.9"],
  ["sum", "1000000000000, 2000000000000", "3000000000000"],
  ["sum", "0.10d, 0.20d", "0.30"],
  ["sum", "0.10d, -0.10d", "0.00"],
  ["sum", "1.5d, 0.25, 100", "101.75"],
  ["sum", "12345678901234567.89d, 0.00000001d", "12345678901234567.89000001"],
  ["sum", '"1", " 2.5", "", null', "3.5"],
  ["sum", "null", "null"],
  ["avg", "0.1, 0.1, 0.1", "0.1"],
  ["avg", "1, null, 2", "1.5"],
  ["avg", "1.00d, 2.00d", "1.5"],
  ["min", "2, 1.10, 1.1, null", "1.10"],
  ["max", "8202522731445525542, 8202522731445525543, 8202522731445525541", "8202522731445525543"],
  ["max", '"9", "10", 3', '"10"'],
  ["min", '"2026-02-01", "", "2026-01-15"', '"2026-01-15"'],
  ["max", "false, true", "true"],
  ["max", "", "null"],
  ["first", "null, 1.50, 2", "1.50"],
  ["last", '1, {"a":[1.50]}, null', '{"a":[1.50]}'],
  ["collect", '1.10, null, "a", [2.0d]', '[1.10,"a",[2.0]]'],
  ["collect", "null", "[]"],
  ["count", '1, null, ""', "2"],
  ["count_distinct", '1.10, 1.1, null, "a", "a", {"x":1,"y":2}, {"y":2,"x":1}', "3"],
];

for (const [reducer, values, expected] of cases) {
  Deno.test(`${reducer} of ${values} is ${expected}`, async () =>
    assert.equal(await reduced(reducer, values), expected));
}

Deno.test("a value that a reducer can't take is an error that names the field, the value and the fix", async () => {
  assert.match(await reduced("sum", '"1,500"'), /`sum\(v\)`: "1,500" is not a number with one meaning/);
  assert.match(await reduced("sum", '"$1", 2, "€3"'), /`sum\(v\)`: amounts in "\$" and in "€"/);
  assert.match(await reduced("max", '"9", "100", "tbd"'), /"tbd" has no order beside "100"/);
  assert.match(await reduced("avg", "true"), /true is not a number/);
  assert.match(await reduced("sum", "1e308"), /too large/);
  assert.match(await reduced("min", "[1]"), /\[1\] has no order/);
  assert.match(await reduced("max", '1, "N/A"'), /`max\(v\)`: "N\/A" has no order beside 1.*nulls/);
});

Deno.test("amounts times quantities add up to the exact cent", async () => {
  const line = fc.record({ cents: fc.integer({ min: -1e9, max: 1e9 }), qty: fc.integer({ min: 0, max: 99 }) });
  await fc.assert(
    fc.asyncProperty(fc.array(line, { minLength: 1, maxLength: 200, size: "max" }), async (lines) => {
      const orders = lines.map(({ cents, qty }) => ({ price: cents / 100, qty }));
      const { records } = await drive({ type: "aggregate", reduce: { total: "sum(qty * price)" } }, orders);
      const cents = lines.reduce((sum, { cents, qty }) => sum + BigInt(cents * qty), 0n);
      assert.equal(records[0].total, new Decimal(cents, 2).number);
    }),
    { seed: 1 },
  );
});

Deno.test("texts order in max as they do everywhere else", async () => {
  const text = fc.string({ unit: fc.constantFrom(...'019-.e aZ"\\\né😀\uffff\u00a0'), minLength: 1, maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(fc.array(text, { minLength: 1 }), async (texts) => {
      const result = await reduced("max", texts.map((each) => JSON.stringify(each)));
      let best = texts[0];
      for (const each of texts) {
        if (rank(each, best) === undefined && /has no order/.test(result)) return;
        if (rank(each, best, true) > 0) best = each;
      }
      assert.equal(result, JSON.stringify(best));
    }),
    { seed: 1, numRuns: 300 },
  );
});

Deno.test("the cells of results are what writing them one by one gives", async () => {
  const text = fc.string({ unit: fc.constantFrom(...'a1-"\\\né'), maxLength: 40, size: "max" }).map(JSON.stringify);
  const value = fc.oneof(text, fc.integer(), fc.constantFrom("null", "true", "1.10", "1.10d", "-1e3", "[1.0d]", "{}"));
  await fc.assert(
    fc.asyncProperty(fc.array(value, { minLength: 1, maxLength: 30 }), async (values) => {
      const records = spelt(`[${values}]`).map((v) => ({ v }));
      const { lastBatch } = await drive({ type: "aggregate", group_by: ["v"], reduce: { r: "first(v)" } }, records);
      const expected = lastBatch.records().map((record) => toJson(record.get("v")));
      for (const column of [lastBatch.column("v"), lastBatch.column("r")]) {
        const { bytes, bounds } = encodeColumn(column, lastBatch.rows, heap);
        const stored = Array.from(lastBatch.rows, (row) => decodeValue(bytes.subarray(bounds[row], bounds[row + 1])));
        assert.deepEqual(stored.map((each) => toJson(each)), expected);
      }
    }),
    { seed: 1 },
  );
});
