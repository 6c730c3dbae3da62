import assert from "node:assert/strict";
import { run } from "./support.ts";

Deno.test("filter counts what it drops, and a record that fails is in neither part", async () => {
  for (const [invert, kept, filtered] of [[false, ["3"], 2], [true, ["1", "null"], 1]]) {
    const { out, counts } = await run(
      [{ type: "filter", where: "$ > 2", invert, on_error: "continue" }],
      '1\n"x"\n3\nnull',
    );
    assert.deepEqual([out, counts.get("filter").filtered, counts.get("filter").failed], [kept, filtered, 1]);
  }
});

Deno.test("each op of assert passes one record and stops another", async () => {
  for (
    const [op, value, good, bad] of [
      ["eq", 1, "1", 2],
      ["neq", 1, 2, 1],
      ["gt", 1, 2, 1],
      ["gte", 1, 1, null],
      ["lt", 1, 0, 1],
      ["lte", 1, 1, 2],
      ["in", ["a", "b"], "b", "c"],
      ["contains", "@", "a@b", "ab"],
      ["matches", "^\\d+$", 12, "1a"],
      ["is_null", undefined, null, 0],
      ["not_null", undefined, 0, ""],
      ["exists", undefined, null, undefined],
    ]
  ) {
    for (const [field, wrap] of [["a b", (x) => ({ "a b": x })], ["a.b", (b) => ({ a: { b } })]]) {
      const lines = [bad, good].map((x) => JSON.stringify(wrap(x)));
      const { out } = await run(
        [{ type: "assert", expect: [{ field, op, value }], on_fail: "filter" }],
        lines.join("\n"),
      );
      assert.deepEqual(out, [lines[1]], op);
    }
  }
});

Deno.test("assert says what it expected, or routes records in their order", async () => {
  const expect = ["a > 0", { field: "b", op: "lt", value: 5, message: "too many" }];
  await assert.rejects(run([{ type: "assert", expect }], "a,b\n0,1\n"), /in\.csv:2: expected `a > 0`, where a is 0/);
  await assert.rejects(
    run([{ type: "assert", expect }], "a,b\n1,9\n"),
    /too many \(expected b to be below 5, but it is 9\)/,
  );
  const step = { type: "assert", expect, on_fail: "route", to: "bad" };
  const { out, bad } = await run([step], "a,b\n1,9\n0,1\n1,1\n0,9\n", { to: "csv", also: ["bad"] });
  assert.deepEqual([out, bad], [["a,b", "1,1"], ["a,b", "1,9", "0,1", "0,9"]]);
});

Deno.test("switch takes the first case that matches, and keeps the order for a target of two cases", async () => {
  const cases = [{ when: "$ > 8", to: "ends" }, { when: "$ > 3", to: "middle" }, { when: "$ == 1", to: "ends" }];
  const step = { kind: "control", type: "switch", cases }, input = "1\n9\n2\n5\n1";
  const { ends, middle, counts } = await run([step], input, { also: ["ends", "middle"] });
  assert.deepEqual([ends, middle, counts.get("switch").filtered], [["1", "9", "1"], ["5"], 1]);
  assert.deepEqual((await run([{ ...step, default: "middle" }], input, { also: ["ends", "middle"] })).middle, [
    "2",
    "5",
  ]);
});

Deno.test("parallel gives every branch every record", async () => {
  const { a, b } = await run([{ kind: "control", type: "parallel", branches: ["a", "b"] }], "1\n2", {
    also: ["a", "b"],
  });
  assert.deepEqual([a, b], [["1", "2"], ["1", "2"]]);
});

Deno.test("split makes a record of each item, with an id of its own", async () => {
  const input = '{"k":1.10,"v":[[1,2],[3]]}\n{"v":[]}\n{}';
  const { out, counts } = await run([{ type: "split", by: "v" }], input);
  assert.deepEqual([out, counts.get("split").filtered], [["[1,2]", "[3]"], 2]);
  const twice = [{ type: "split", by: "v", as: "v" }, { type: "foreach", over: "v" }];
  const copies = await run([...twice, { type: "map", expr: { v: 'extract(meta("id"), "/.*")' } }], input);
  assert.deepEqual(copies.out, [
    '{"k":1.10,"v":"/0/0","item":1}',
    '{"k":1.10,"v":"/0/1","item":2}',
    '{"k":1.10,"v":"/1/0","item":3}',
  ]);
});

Deno.test("foreach fails a record whole when it has too many items or no array", async () => {
  const step = { type: "foreach", over: "v", max_iterations: 2 };
  await assert.rejects(run([step], '{"v":[1,2,3]}'), /`v` has 3 items, and max_iterations is 2/);
  await assert.rejects(run([step], '{"v":"a,b"}'), /"a,b" is not an array. Make one with split\(\)/);
});

const typed = (columns, input, ...more) => run([{ type: "schema", columns }, ...more], input);

Deno.test("schema converts each type, and leaves other fields alone", async () => {
  for (
    const [column, given, expected] of [
      [{ type: "string" }, "1.10", '"1.10"'],
      [{ type: "int" }, '"0010"', "10"],
      [{ type: "int" }, '"8202522731445525542.0"', "8202522731445525542"],
      [{ type: "int" }, '""', "null"],
      [{ type: "float" }, '" 1.50"', "1.5"],
      [{ type: "decimal" }, '"12345678901234567.80"', "12345678901234567.80"],
      [{ type: "bool" }, '"Yes"', "true"],
      [{ type: "date" }, '"2026-03-04T00:30:00+01:00"', '"2026-03-04"'],
      [{ type: "date", format: "%d/%m/%Y" }, '"03/04/2026"', '"2026-04-03"'],
      [{ type: "timestamp", zone: "Asia/Tokyo" }, '"2026-03-04 09:00:00.123456"', '"2026-03-04T00:00:00.123456Z"'],
      [{ type: "json" }, '"[1.10]"', "[1.10]"],
    ]
  ) {
    const { out } = await typed([{ name: "x", ...column }], `{"x":${given},"y":1.0}`);
    assert.deepEqual(out, [`{"x":${expected},"y":1.0}`]);
  }
});

Deno.test("decimals from a schema add up to the cent", async () => {
  const { out } = await typed([{ name: "a", type: "decimal" }], "a\n0.10\n", {
    type: "map",
    expr: { a: "a * 3 + 0.2" },
  });
  assert.deepEqual(out, ['{"a":0.50}']);
});

Deno.test("schema names the field and the value that does not fit", async () => {
  await assert.rejects(
    typed([{ name: "a", type: "int" }], "a\n1\n1.5\n"),
    /:3: a must be of type int: 1.5 is not a whole/,
  );
  await assert.rejects(typed([{ name: "a", type: "string", nullable: false }], "a,b\nx,1\n,2\n"), /:3: a is empty/);
});
