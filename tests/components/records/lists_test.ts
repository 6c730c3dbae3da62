import assert from "node:assert/strict";
import { run } from "./support.ts";

const ORDER = '{"k":"a","rate":10,"items":[{"q":1,"tags":[{"n":1}]},{"q":3,"tags":[]}]}';
const itemsAfter = async (expr) => JSON.parse((await run([{ type: "map", expr }], ORDER)).out[0]).items;
const totals = async (source) => (await itemsAfter({ "items[*].t": source })).map(({ t }) => t);

Deno.test("under a target with [*], the same [*] is the item that is being set", async () => {
  assert.deepEqual(await totals("items[*].q"), [1, 3]);
  assert.deepEqual(await totals("items[*].q * rate / sum(items[*].q)"), [2.5, 7.5]);
  assert.deepEqual(await totals("items[*].q == 3"), [false, true]);
  await assert.rejects(totals("others[*].q == 3"), /gives a list/);
  assert.deepEqual(await totals('"${k}${items[*].q}"'), ["a1", "a3"]);
  assert.deepEqual(await totals("items[*].tags[*].n"), [[1], []]);
  assert.deepEqual(await totals("sum(items[*].tags[*].n)"), [1, 0]);
  assert.deepEqual(await totals("sum(items[*].q)"), [4, 4]);
  assert.deepEqual(await totals("[rate]"), [[10], [10]]);
  assert.deepEqual((await run([{ type: "map", expr: { "no[*].t": "no[*].q" } }], '{"no":[]}')).out, ['{"no":[]}']);
  await assert.rejects(itemsAfter({ "items[*].tags[*].m": "items[*].tags[*].n" }), /two \[\*\]/);
  await assert.rejects(run([{ type: "add_field", field: "items[*].t", value: "${items[*].q}" }], ORDER), /use a `map`/);
});

Deno.test("a list is refused where one value belongs", async () => {
  const filtered = async (where) => (await run([{ type: "filter", where }], ORDER)).out.length;
  for (const test of ["== 1", "!= 1", "== rate", "> 1", "in [1]", 'matches "1"', "* 2", "and true"]) {
    await assert.rejects(filtered(`items[*].q ${test}`), /\[\*\] gives a list/, test);
  }
  for (const where of ["3 in items[*].q", "items[*].q == [1, 3]", "items[*].q != null"]) {
    assert.equal(await filtered(where), 1, where);
  }
});

Deno.test("a rule on [*] holds for every item", async () => {
  const passes = async (rule) => (await run([{ type: "assert", expect: [rule], on_fail: "filter" }], ORDER)).out.length;
  const rules = [
    [{ field: "items[*].q", op: "gt", value: 0 }, 1],
    [{ field: "items[*].q", op: "neq", value: 3 }, 0],
    [{ field: "items[*].q", op: "contains", value: 3 }, 1],
    [{ field: "items[*].q", op: "exists" }, 1],
    [{ field: "items[*].z", op: "exists" }, 0],
    [{ field: "items[*].z", op: "not_null" }, 0],
    [{ field: "none[*].z", op: "not_null" }, 0],
  ];
  for (const [rule, count] of rules) assert.equal(await passes(rule), count, JSON.stringify(rule));
});

Deno.test("a target with a computed key is refused, and a name with brackets is not", async () => {
  for (const target of ["state.t[k]", "t[k]", "t[lower(k)]", "t[k].n", "a.b[k]", "$[k]", "items[*].tags[k]", "${k}"]) {
    await assert.rejects(run([{ type: "map", state: { t: {} }, expr: { [target]: "1" } }], ORDER), /are fixed/, target);
  }
  await assert.rejects(run([{ type: "state", state: { t: {} }, expr: { "t[k]": "1" } }], ORDER), /are fixed/);
  const expr = { "weight[kg]": "1", "Net wt. [k]": "2", '$["t[k]"]': "3" };
  assert.deepEqual((await run([{ type: "map", expr }], '{"k":0}')).out, [
    '{"k":0,"weight[kg]":1,"Net wt. [k]":2,"t[k]":3}',
  ]);
});
