import assert from "node:assert/strict";
import { checkFlow } from "../../../src/flow/mod.ts";
import { builtInRegistry } from "../../../src/runtime/registry.ts";
import { run } from "./support.ts";

const mapped = async (options, input, to?) => (await run([{ type: "map", ...options }], input, { to })).out;

Deno.test("map sets fields in order and in place, then renames, drops and projects", async () => {
  const expr = { b: "a + 1", c: "b * 2" };
  assert.deepEqual(await mapped({ expr }, '{"b":0,"a":1,"p":1.10}'), ['{"b":2,"a":1,"p":1.10,"c":4}']);
  assert.deepEqual(
    await mapped({ expr, rename: { c: "d" }, drop: "a", project: ["d", "a", "p"] }, '{"a":1,"p":1.10}'),
    [
      '{"d":4,"a":null,"p":1.10}',
    ],
  );
});

Deno.test("names with dots and spaces reach the columns that have them", async () => {
  const csv = "a.b,unit price,x.y,No.\n1,2,3,4\n";
  const options = { expr: { "a.b": '$["a.b"] + 1', '$["n.m"]': "0" }, rename: { "unit price": "Price (excl. VAT)" } };
  assert.deepEqual(await mapped({ ...options, drop: ["x.y"] }, csv, "csv"), [
    "a.b,Price (excl. VAT),No.,n.m",
    "2,2,4,0",
  ]);
  assert.deepEqual(await mapped({ project: ["No.", "x.y"] }, csv), ['{"No.":4,"x.y":3}']);
  assert.deepEqual(await mapped({ drop: "a.b" }, '{"a.b":1}\n{"a":{"b":2,"c":3}}'), ["{}", '{"a":{"c":3}}']);
  assert.deepEqual(await mapped({ rename: { "a.b": "n" }, project: "n" }, '{"a.b":1}\n{"a":{"b":2}}'), [
    '{"n":1}',
    '{"n":2}',
  ]);
});

Deno.test("paths set, move, drop and keep nested fields", async () => {
  const input = '{"u":{"n":1.10,"m":2},"i":[{"a":1,"b":2},{"a":3}]}';
  const cases = [
    [{ expr: { "u.x.y": "1", "i[-1].a": "4" } }, '{"u":{"n":1.10,"m":2,"x":{"y":1}},"i":[{"a":1,"b":2},{"a":4}]}'],
    [{ drop: ["u.n", "i[*].a", "no.such"] }, '{"u":{"m":2},"i":[{"b":2},{}]}'],
    [{ project: ["u.m", "i[*].a", "u.n", "v.w"] }, '{"u":{"m":2,"n":1.10},"i[*].a":[1,3],"v":{"w":null}}'],
    [{ rename: { u: "v", "u.n": "n" }, drop: "i" }, '{"v":{"m":2},"n":1.10}'],
    [{ expr: { $: "u", k: "m" } }, '{"n":1.10,"m":2,"k":2}'],
  ];
  for (const [options, expected] of cases) assert.deepEqual(await mapped(options, input), [expected]);
});

Deno.test("renames happen at once, and leave alone the records that lack the field", async () => {
  assert.deepEqual(await mapped({ rename: { a: "b", b: "a" } }, '{"a":1,"b":2}\n{"c":3}'), [
    '{"b":1,"a":2}',
    '{"c":3}',
  ]);
  assert.deepEqual(await mapped({ rename: { a: "b" } }, '{"a":1,"b":2}\n{"b":3}'), ['{"b":1}', '{"b":3}']);
});

Deno.test("a column is found whatever its letter case, and a misspelt one ends the run", async () => {
  assert.deepEqual(await mapped({ expr: { name: "upper(name)" }, drop: "age" }, "Name,AGE\nx,1\n"), ['{"Name":"X"}']);
  for (const options of [{ drop: "nmae" }, { project: "nmae" }, { rename: { nmae: "x" } }, { expr: { x: "nmae" } }]) {
    await assert.rejects(mapped(options, "name,age\n"), /no column "nmae". Did you mean "name"/);
  }
});

Deno.test("an empty result keeps its columns", async () => {
  const steps = [{ type: "filter", where: "a > 5" }, { type: "map", expr: { c: "a * 2" }, rename: { b: "z" } }];
  assert.deepEqual((await run(steps, "a,b\n1,2\n", { to: "csv" })).out, ["a,z,c"]);
});

Deno.test("a failed record is kept as it came, and its neighbours go on", async () => {
  const step = { type: "map", expr: { a: "0", "u.x": "1 / b" }, errors_to: "bad" };
  const { out, bad } = await run([step], '{"a":1,"b":0}\n7\n{"b":1,"u":"x"}\n{"b":2}', { also: ["bad"] });
  assert.deepEqual(out, ['{"b":2,"a":0,"u":{"x":0.5}}']);
  const failures = bad.map((line) => JSON.parse(line));
  assert.deepEqual(failures.map(({ record }) => record), [{ a: 1, b: 0 }, 7, { b: 1, u: "x" }]);
  assert.match(failures[1].error, /7 is not an object/);
  assert.match(failures[2].error, /u\.x cannot be set/);
});

Deno.test("add_field sets a constant or a template", async () => {
  const values = ["007", 5, { k: [1] }, "${a}", "${a}-${none}"];
  const { out } = await run(values.map((value, i) => ({ type: "add_field", field: `f${i}`, value })), '{"a":1.10}');
  assert.deepEqual(out, ['{"a":1.10,"f0":"007","f1":5,"f2":{"k":[1]},"f3":1.10,"f4":"1.10-"}']);
});

Deno.test("records see the state one after another, and one that fails leaves it unchanged", async () => {
  const expr = { before: "state.sum", "state.sum": "state.sum + n", "state.last.n": "n", share: "state.sum / n" };
  const step = { type: "map", state: { sum: 0 }, expr, on_error: "continue", drop: "n" };
  const { out } = await run([{ ...step, expr: { ...expr, n: "1 / (n - 5)", last: "state.last.n" } }], "n\n1\n5\n3\n");
  assert.deepEqual(out, ['{"before":0,"share":1,"last":1}', '{"before":1,"share":1.3333333333333333,"last":3}']);
});

Deno.test("a step's condition reads the state that the record before left", async () => {
  const step = { kind: "transform", type: "state", state: { top: 0 }, when: "n > state.top", expr: { top: "n" } };
  const { out, counts } = await run([step], "n\n2\n1\n3\n3\n", { to: "csv" });
  assert.deepEqual(out, ["n", "2", "3"]);
  assert.equal(counts.get("state").filtered, 2);
});

Deno.test("state is a field like any other in a step that declares none, and its keys are checked in one that does", async () => {
  assert.deepEqual(await mapped({ expr: { state: "lower(state)" } }, "state\nCA\n"), ['{"state":"ca"}']);
  const counting = (expr) => mapped({ state: { count: 0 }, expr }, "state\nCA\n");
  assert.deepEqual(await counting({ "state.count": "1", "$.state": '"${$.state}${state.count}"' }), [
    '{"state":"CA1"}',
  ]);
  await assert.rejects(counting({ "state.count": "state.cuont + 1" }), /Did you mean "count"/);
});

Deno.test("a record that fails in a rename leaves the state unchanged too", async () => {
  const expr = { "state.n": "state.n + 1", n: "state.n" };
  const step = { type: "map", state: { n: 0 }, expr, rename: { a: "b.c" }, on_error: "continue" };
  const { out, counts } = await run([step], '{"a":1}\n{"a":2,"b":5}\n{"a":3}\n');
  assert.deepEqual([out, counts.get("map").failed], [['{"n":1,"b":{"c":1}}', '{"n":2,"b":{"c":3}}'], 1]);
});

Deno.test("the checker finds a misspelt state key, and a state step without first values", async () => {
  const check = (step) => checkFlow({ steps: [{ kind: "transform", ...step }] }, { registry: builtInRegistry() });
  await assert.rejects(check({ type: "map", state: { count: 0 }, expr: { n: "state.cuont" } }), /Did you mean "count"/);
  await assert.rejects(check({ type: "state", state: { a: 0 }, when: "state.b", expr: { a: "1" } }), /state\.b is/);
  await assert.rejects(check({ type: "state", expr: { n: "1" } }), /needs first values/);
});
