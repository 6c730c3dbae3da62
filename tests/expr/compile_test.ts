import assert from "node:assert/strict";
import fc from "fast-check";
import { toJson } from "../../src/data/json_write.ts";
import { fromPlain } from "../../src/data/value.ts";
import { compile } from "../../src/expr/compile.ts";
import { compileTemplate } from "../../src/expr/template.ts";
import { decode } from "../support/formats.ts";
import { batchOf, evaluate, recorder, scope } from "./support.ts";

function assertResults(record, results) {
  for (const [source, result] of Object.entries(results)) assert.equal(evaluate(source, record), result, source);
}

Deno.test("numbers keep their digits", () => {
  assertResults('{"id":8202522731445525542,"p":1.10,"big":12345678901234568000,"long":12345678901234567.89}', {
    "id == 8202522731445525543": "false",
    "id in [8202522731445525542]": "true",
    "id % 1000": "542",
    "id / 2": "4101261365722762771",
    "-id": "-8202522731445525542",
    "int(str(id))": "8202522731445525542",
    "big - 12345678901234567000": "1000",
    "9007199254740991 + 2": "9007199254740993",
    "94906267 * 94906267": "9007199515875289",
    "round(long, 1)": "12345678901234567.9",
    "floor(-long)": "-12345678901234568",
    "missing ?? p": "1.10",
    "max(p, 1)": "1.10",
    "p + 0": "1.1",
    "decimal(p) - 0.1": "1.00",
    "decimal(0.3) / 3": "0.1",
    "round(decimal(2.5), 2)": "2.50",
    "sum(decimal(p), 2.2)": "3.30",
    "sum([0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1])": "1",
    "round(-2.5)": "-3",
    "round(1250, -2)": "1300",
    "1e300 * 10": "1e+301",
  });
});

Deno.test("round agrees with rounding the printed digits", () => {
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 1e13 }), fc.nat(6), fc.boolean(), (units, digits, isMidpoint) => {
      const last = isMidpoint ? 5 : units % 10;
      const expected = Number(`${units + (last >= 5 ? 1 : 0)}e-${digits}`);
      assert.equal(Number(evaluate(`round(${Number(`${units}${last}e-${digits + 1}`)}, ${digits})`)), expected);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

Deno.test("an expression reaches only the record, and its text stays text", () => {
  assertResults('{"__proto__":{"a":1},"年龄":3,"state":"CA","n":[[1,2],[3]]}', {
    "constructor": "null",
    "__proto__.a + 年龄": "4",
    "n.length": "null",
    "{__proto__: 1}": '{"__proto__":1}',
    "state": '"CA"',
    "n[*][*]": "[1,2,3]",
    "$['\"); throw 1; //']": "null",
    "'`); throw 1; //\u2028' + ${env:TOKEN}": '"`); throw 1; //\u2028a\\"b"',
    "replace('a', 'a', '$&$&')": '"$&$&"',
  });
});

Deno.test("text is measured and cut by character", () => {
  assertResults("{}", {
    "substr('a😀b', 1, 1)": '"😀"',
    "pad('😀', -3, '.')": '"😀.."',
    "split('a😀', '')": '["a","😀"]',
    "extract('k=v', '(?<key>.)=(.)', 'key')": '"k"',
    "extract('abc', '\\d')": "null",
    "'é' matches '^\\p{L}$' and 'a-b' matches 'a\\-b'": "true",
  });
});

Deno.test("times in UTC are ordered whatever digits they have", () => {
  assertResults("{}", {
    "'2026-03-04T10:00:00Z' < '2026-03-04T10:00:00.500Z'": "true",
    "'2026-03-04T10:00:00.500001Z' > '2026-03-04T10:00:00.500Z'": "true",
  });
});

Deno.test("a failure shows the field, the value and the fix", () => {
  for (
    const [source, record, message] of [
      ["qty * price", { qty: 2, price: "abc" }, /^in `qty \* price`, where price is "abc": "abc" is not a number$/],
      ["a.b > 1", { a: { b: "1,500" } }, /a\.b is "1,500".*thousands.*replace\(\)/],
      ["a - b", { a: "$2", b: "1 €" }, /amounts in "\$" and in "€"/],
      ["a > 10", { a: "12%" }, /"12%" is a percentage.*"10%"/],
      ["a > '2026-01-01'", { a: "03/04/2026" }, /day or the month first.*date\(\): "%d\/%m\/%Y"/],
      ["a > '2026-01-01'", { a: "soon" }, /"soon" and "2026-01-01" have no order/],
      ["a + b", { a: "1", b: "2" }, /float\(a\).*"\$\{a\}\$\{b\}"/],
      ["'no. ' + a", { a: 1 }, /use str\(\)/],
      ["a / b", { a: 1, b: 0 }, /b is 0: division by zero/],
      ["a * a", { a: 1e200 }, /too large/],
      ["pad('', a)", { a: 1e9 }, /limit of 64 MiB/],
      ["replace(pad('', a), ' ', pad('', a))", { a: 1e5 }, /limit of 64 MiB/],
      ["join(split(pad('', a), ''), pad('', a))", { a: 1e5 }, /limit of 64 MiB/],
      ["upper(a)", { a: [1] }, /\[1\] is not text/],
    ]
  ) {
    assert.throws(() => evaluate(source, JSON.stringify(record)), { name: "RecordError", message }, source);
  }
});

Deno.test("a template escapes only what it reads, and a lone placeholder keeps its type", () => {
  const batch = batchOf([fromPlain({ q: "a b", limit: 1 })]);
  const url = compileTemplate({ parts: ["/x y?", { source: "q" }, { source: "none" }] }, scope, encodeURIComponent);
  assert.equal(url.bind(batch, recorder())(0), "/x y?a%20b");
  assert.equal(compileTemplate({ parts: [{ source: "limit + 1" }] }, scope).typed.bind(batch, recorder())(0), 101);
});

Deno.test("an item is the same whether its array is bytes or a value", () => {
  const property = fc.property(fc.jsonValue(), fc.integer({ min: -3, max: 3 }), fc.nat(1), (a, position, indent) => {
    const line = JSON.stringify({ a }, null, indent).replaceAll("\n", " "),
      source = `[a[${position}], a[0][${position}]]`;
    const [batch] = decode("jsonl", line).batches;
    assert.equal(toJson(compile({ source }, scope).bind(batch, recorder())(0)), evaluate(source, line));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
