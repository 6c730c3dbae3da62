import fc from "fast-check";
import assert from "node:assert/strict";
import { run, transform } from "./support.ts";

const through = async (body, ...input) => (await run([transform(body)], { input })).out;

Deno.test("any record that a script hands back is written as it was read", async () => {
  const number = fc.oneof(
    fc.stringMatching(/^-?(0|[1-9]\d{0,24})(\.\d{1,22})?([eE][+-]?\d{1,3})?$/),
    fc.constantFrom("-0", "0.0000001", "0.000001", "1e999", "9007199254740993", "1.10", "100000000000000000000000"),
  );
  const name = fc.constantFrom("a", "b", "2024", "7", "0", "01", "1x", "__proto__", "toJSON", "id", "get", "é");
  const { object } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      number,
      fc.string({ unit: "binary", maxLength: 5 }).map((text) => JSON.stringify(text)),
      fc.constantFrom("null", "true"),
      fc.array(tie("value"), { maxLength: 3 }).map((items) => `[${items}]`),
      tie("object"),
    ),
    object: fc.uniqueArray(fc.tuple(name, tie("value")), { selector: ([name]) => name, maxLength: 5 })
      .map((fields) => `{${fields.map(([name, value]) => `"${name}":${value}`)}}`),
  }));
  const input = fc.sample(object, { seed: 6, numRuns: 3000 });
  assert.deepEqual(await through("return record", ...input), input);
  assert.deepEqual(await through("return { ...record }", ...input), input);
});

Deno.test("what a script changes is new, and the rest keeps its spelling and order", async () => {
  const body = "record.a *= 2; record.b2 = 1.5; record[2025] = 1; delete record.gone; return record";
  assert.deepEqual(
    await through(body, '{"name":"x","gone":0,"2024":1.0,"2023":2,"a":1.10,"b":1.50}'),
    ['{"name":"x","2024":1.0,"2023":2,"a":2.2,"b":1.50,"b2":1.5,"2025":1}'],
  );
});

Deno.test("values keep their spelling when they move", async () => {
  const line = '{"items":[{"x":1,"9":0,"price":1.10},{"price":2.50}],"sum":12345678901234567.89}';
  assert.deepEqual(await through("return [...record.items.reverse(), { total: record.sum }]", line), [
    '{"price":2.50}',
    '{"x":1,"9":0,"price":1.10}',
    '{"total":12345678901234567.89}',
  ]);
});

Deno.test("a long integer is a BigInt with all its digits", async () => {
  const body = `const { id, ids } = record;
    return { type: typeof id, text: String(id), next: ids[0] + 1n, json: JSON.stringify({ id }), small: typeof ids[1],
      parsed: sohara.json.parse("[9007199254740993]")[0] }`;
  assert.deepEqual(await through(body, '{"id":8202522731445525542,"ids":[-9007199254740993,9007199254740991]}'), [
    '{"type":"bigint","text":"8202522731445525542","next":-9007199254740992,' +
    '"json":"{\\"id\\":8202522731445525542}","small":"number","parsed":9007199254740993}',
  ]);
});

Deno.test("a decimal is still a decimal afterwards", async () => {
  const typed = { type: "schema", columns: [{ name: "a", type: "decimal" }, { name: "b", type: "decimal" }] };
  const steps = [typed, transform("return { ...record, type: typeof record.a }"), {
    type: "map",
    expr: { sum: "a + b" },
  }];
  const { out } = await run(steps, { input: ['{"a":0.1,"b":0.2}'] });
  assert.deepEqual(out, ['{"a":0.1,"b":0.2,"type":"number","sum":0.3}']);
});
