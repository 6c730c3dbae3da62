import assert from "node:assert/strict";
import fc from "fast-check";
import { run } from "./support.ts";

const linesOf = (records) => records.map((record) => JSON.stringify(record));
const apply = async (steps, records) => (await run([steps].flat(), linesOf(records).join("\n") + "\n")).out;
const csv = async (step, input) => (await run([step], input, { to: "csv" })).out.join(" ");

Deno.test("unpivot turns the fields that are listed, or those that are not kept", async () => {
  const table = "id,q1,q2\n1,1.50,\n2,,\n";
  assert.equal(await csv({ unpivot: "q*" }, table), "id,name,value 1,q1,1.50 1,q2, 2,q1, 2,q2,");
  const { out, counts } = await run([{ unpivot: { keep: "id", name: "q", value: "q1", drop_nulls: true } }], table);
  assert.deepEqual(out, ['{"id":1,"q":"q1","q1":1.50}']);
  assert.equal(counts.get("unpivot").filtered, 1);
  assert.equal(await csv({ unpivot: "q*" }, "id,q1\n"), "id,name,value");
});

Deno.test("unpivot takes each record's own fields, and overwrites none", async () => {
  assert.deepEqual(
    await apply({ unpivot: "v*" }, [{ k: 1, v1: [1], v2: "a" }, { j: 2 }, { v3: null, j: 3 }]),
    linesOf([{ k: 1, name: "v1", value: [1] }, { k: 1, name: "v2", value: "a" }, { j: 3, name: "v3", value: null }]),
  );
  await assert.rejects(csv({ unpivot: "q" }, "name,q\na,1\n"), /already has a field "name". Give `name` another/);
});

const { record } = fc.letrec((tie) => ({
  record: fc.dictionary(fc.constantFrom("a", "b", "é", 'q"'), tie("value"), { maxKeys: 3, noNullPrototype: true }),
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, 1, "", "{x}", true),
    fc.array(tie("value"), { maxLength: 2 }),
    tie("record"),
  ),
}));

function flat(value, arrays, prefix) {
  return Object.entries(value).flatMap(([key, member]) => {
    const name = prefix === undefined ? key : `${prefix}.${key}`;
    const isNested = member && typeof member === "object" && Object.keys(member).length > 0;
    return isNested && (arrays || !Array.isArray(member)) ? flat(member, arrays, name) : [[name, member]];
  });
}

Deno.test("flatten agrees with a plain model on any column and any number of shapes, and unflatten undoes it", async () => {
  for (const [seed, numRuns] of [1, 2, 3, 5, 8, 20, 60, 100, 2000].entries()) {
    const records = fc.sample(record, { seed, numRuns });
    for (const arrays of [false, true]) {
      const expected = linesOf(records.map((record) => Object.fromEntries(flat(record, arrays))));
      assert.deepEqual(await apply({ flatten: { arrays } }, records), expected);
      assert.deepEqual(await apply([{ sort: "none" }, { flatten: { arrays } }], records), expected);
      assert.deepEqual(await apply([{ flatten: { arrays } }, { unflatten: { arrays } }], records), linesOf(records));
    }
  }
});

Deno.test("a field that is an object in some records is empty in those, and is restored from a table", async () => {
  const table = await csv({ flatten: { separator: "_" } }, '{"a":1}\n{"a":{"b":2}}\n');
  assert.equal(table, "a,a_b 1, ,2");
  const { out } = await run([{ unflatten: { separator: "_" } }], table.replaceAll(" ", "\n"));
  assert.deepEqual(out, ['{"a":1}', '{"a":{"b":2}}']);
});

Deno.test("flatten and unflatten touch only the fields given, and pass records that are no objects", async () => {
  assert.deepEqual(await apply({ flatten: "a*" }, [{ a: { x: 1 }, b: { y: 2 } }, 7]), ['{"a.x":1,"b":{"y":2}}', "7"]);
  assert.deepEqual(await apply({ unflatten: ["a*"] }, [{ "a.x": 1, "b.y": 2, "a.": 3 }, 7]), [
    '{"a":{"x":1},"b.y":2,"a.":3}',
    "7",
  ]);
});

Deno.test("flatten and unflatten fail a record sooner than lose a value", async () => {
  await assert.rejects(apply("flatten", [{ "a.b": 1, a: { b: 2 } }]), /two values would be named "a.b"/);
  await assert.rejects(apply("unflatten", [{ a: 1, "a.b": 2 }]), /both "a" and "a.b" have a value/);
});
