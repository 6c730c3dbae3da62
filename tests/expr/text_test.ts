import assert from "node:assert/strict";
import fc from "fast-check";
import { ByteWriter } from "../../src/bytes/bytes.ts";
import { fromPlain } from "../../src/data/value.ts";
import { compile } from "../../src/expr/compile.ts";
import { stack } from "../../src/expr/text/stack.ts";
import { decode } from "../support/formats.ts";
import { batchOf, recorder, scope } from "./support.ts";

const padding = (text, width, fill) => [...fill.repeat(20)].slice(0, Math.max(0, width - [...text].length)).join("");

/** Text functions work on bytes. Each is held to the same on JavaScript's strings. */
const MODELS = {
  "lower(a)": ({ a }) => a.toLowerCase(),
  "upper(a)": ({ a }) => a.toUpperCase(),
  "trim(a)": ({ a }) => a.trim(),
  "len(a) + len(upper(b)) + len(a ?? b)": ({ a, b }) => 2 * [...a].length + [...b.toUpperCase()].length,
  "substr(a, n)": ({ a, n }) => [...a].slice(n).join(""),
  "substr(a, 1, abs(n))": ({ a, n }) => [...a].slice(1, 1 + Math.abs(n)).join(""),
  "replace(a, b, lower(a))": ({ a, b }) => b ? a.replaceAll(b, () => a.toLowerCase()) : a,
  "pad(a, n, b)": ({ a, b, n }) => n < 0 ? a + padding(a, -n, b) : padding(a, n, b) + a,
  "[starts_with(a, b), ends_with(a, b)]": ({ a, b }) => [a.startsWith(b), a.endsWith(b)],
  "[contains(a, 'aé'), contains(lower(a), 'a')]": ({ a }) => [a.includes("aé"), a.toLowerCase().includes("a")],
  "lower(b) == 'é'": ({ b }) => b.toLowerCase() === "é",
  "'${a}-${n}${lower(none)}${len(b)}${trim(b)}'": ({ a, b, n }) => `${a}-${n}${[...b].length}${b.trim()}`,
  "replace(a, none, b)": () => null,
};

const unit = fc.oneof(
  fc.constantFrom(...'aaAzZ@[`{ \t\n"\\éÉßΣσİıŉ東Ж😀𐐀\u00a0\u3000\ufeff', "TRUE"),
  fc.string({ unit: "binary", minLength: 1, maxLength: 1 }),
);
const record = fc.record({
  a: fc.string({ unit, maxLength: 14 }),
  b: fc.string({ unit, maxLength: 2 }),
  n: fc.integer({ min: -16, max: 16 }),
});

function written(write) {
  const out = new ByteWriter();
  write(out);
  return new TextDecoder().decode(out.written());
}

Deno.test("text functions give what they would on strings", () => {
  const compiled = Object.keys(MODELS).map((source) => compile({ source }, scope));
  const property = fc.property(fc.array(record, { minLength: 5 }), fc.boolean(), (records, isBytes) => {
    const batch = isBytes
      ? decode("jsonl", records.map((each) => JSON.stringify(each)).join("\n")).batches[0]
      : batchOf(records.map((each) => fromPlain(each)));
    for (const each of compiled) {
      const bound = each.bind(batch, recorder()), { column } = each.column(batch, recorder());
      for (const row of batch.rows) {
        const expected = MODELS[each.source](records[row]);
        assert.deepEqual([bound(row), column.value(row)], [expected, expected], each.source);
        assert.equal(written((out) => column.writeJson(row, out)), JSON.stringify(expected));
      }
      assert.equal(stack.at, 0);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

Deno.test("every character changes its case and is trimmed as in a string", () => {
  const texts = Array.from({ length: 0x20000 }, (_, code) => String.fromCodePoint(code).toWellFormed());
  const batch = batchOf(texts);
  for (const [name, method] of Object.entries({ lower: "toLowerCase", upper: "toUpperCase", trim: "trim" })) {
    const change = compile({ source: `${name}($)` }, scope).bind(batch, recorder());
    assert.deepEqual(texts.filter((text, row) => change(row) !== text[method]()), []);
  }
});

Deno.test("a cell counts as its value, however it is spelt", () => {
  const [batch] = decode("csv", "flag,price\nTRUE,1.10\n").batches;
  assert.equal(compile({ source: "'${flag} ${trim(price)}'" }, scope).bind(batch, recorder())(0), "true 1.10");
});
