import assert from "node:assert/strict";
import { fromPlain } from "../../../src/mod.ts";
import { compileWorkerSchema } from "../../../src/server/workers/schemas.ts";

async function problemsOf(schema, ...values) {
  return (await compileWorkerSchema(fromPlain(schema))).problemsOf(values.map((value) => fromPlain(value)));
}

Deno.test("schemas of each dialect, with local references, name the place of a problem", async () => {
  const item = { type: "object", properties: { n: { type: "integer" } }, additionalProperties: false };
  const dialects = [
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2019-09/schema",
    undefined,
  ];
  for (const $schema of dialects) {
    const schema = { $schema, $id: "https://example.com/same", $defs: { item }, items: { $ref: "#/$defs/item" } };
    assert.deepEqual(await problemsOf(schema, [{ n: 10n ** 30n }], [{}, { n: 1.5 }], [{ m: 1 }]), [
      undefined,
      '"1.n" must be integer',
      '"0" must NOT have additional properties ("m")',
    ]);
  }
  assert.deepEqual(await problemsOf({ required: ["constructor"] }, {}), [
    "it must have required property 'constructor'",
  ]);
  assert.deepEqual(await problemsOf({ $async: true, type: "string" }, 1), ["it must be string"]);
});

Deno.test("no schema makes a check hang", async () => {
  const [slowPattern] = await problemsOf({ pattern: "^(a+)+$" }, `${"a".repeat(100)}!`);
  assert.match(slowPattern, /must match pattern/);
  assert.deepEqual(await problemsOf({ allOf: [{ $ref: "#" }] }, 1), ["the schema refers to itself without end"]);
  const twice = (level) => ({ allOf: Array(2).fill({ $ref: `#/$defs/${level + 1}` }) });
  const $defs = { ...Array.from({ length: 60 }, (_, level) => twice(level)), 60: { type: "number" } };
  assert.deepEqual(
    await problemsOf({ $defs, $ref: "#/$defs/0" }, 1, 2),
    Array(2).fill("checking it takes too long; simplify the schema"),
  );
});
