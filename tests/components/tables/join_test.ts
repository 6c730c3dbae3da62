import assert from "node:assert/strict";
import fc from "fast-check";
import { equals } from "../../../src/data/compare.ts";
import { Exact } from "../../../src/data/number.ts";
import { fromPlain } from "../../../src/data/value.ts";
import { convertFile, runGraph, tryGraph } from "../../support/graph.ts";

const files = { "in.csv": "order,customer\n1,7\n2,8\n3,\n4,7\n", "people.csv": "id,name\n7,Ada\n9,Bo\n,Nobody\n" };
const join = (options) => ({ kind: "transform", type: "join", with: "people.csv", on: { customer: "id" }, ...options });

function twoSources(left, right, step) {
  return {
    steps: [
      { id: "left", type: "rows", records: fromPlain(left) },
      { id: "right", type: "rows", records: fromPlain(right) },
      { id: "both", kind: "transform", with: "right", inputs: ["left"], ...step },
      { id: "out", type: "collect", inputs: ["both"] },
    ],
  };
}

Deno.test("each `how` keeps its unmatched side, and a null key matches nothing", async () => {
  const rows = async (how) => (await convertFile(files, [join({ how })])).trimEnd().split("\n");
  assert.deepEqual(await rows("inner"), ["order,customer,name", "1,7,Ada", "4,7,Ada"]);
  assert.equal(
    await convertFile(files, [join({ config: { type: "inner" } })]),
    "order,customer,name\n1,7,Ada\n4,7,Ada\n",
  );
  assert.deepEqual((await rows("left")).slice(1), ["1,7,Ada", "2,8,", "3,,", "4,7,Ada"]);
  assert.deepEqual((await rows("right")).slice(1), ["1,7,Ada", "4,7,Ada", ",9,Bo", ",,Nobody"]);
  assert.deepEqual((await rows("outer")).slice(1), ["1,7,Ada", "2,8,", "3,,", "4,7,Ada", ",9,Bo", ",,Nobody"]);
});

Deno.test("`as` nests the right row or null, and without it a shared field is an error", async () => {
  const [first, second] = (await convertFile(files, [join({ as: "customer" })], { to: "out.jsonl" })).split("\n");
  assert.deepEqual([first, second], ['{"order":1,"customer":{"id":7,"name":"Ada"}}', '{"order":2,"customer":null}']);
  await assert.rejects(
    convertFile({ ...files, "people.csv": "id,order\n7,1\n" }, [join()]),
    /both sides.*"order".*`as`/,
  );
  const step = { type: "join", on: "k", on_error: "continue" };
  const { out, failed } = await runGraph(twoSources([{ k: 1, v: 0 }, { k: 1 }, 5], [{ k: 1, v: 2 }], step));
  assert.deepEqual([out, failed], [[{ k: 1, v: 2 }], 2]);
});

Deno.test("an empty side still gives its columns, and a wrong key names its side", async () => {
  assert.equal(await convertFile({ ...files, "in.csv": "order,customer\n" }, [join()]), "order,customer,name\n");
  assert.match(await convertFile({ ...files, "people.csv": "id,name\n" }, [join()]), /^order,customer,name\n1,7,\n/);
  await assert.rejects(convertFile(files, [join({ on: "customer" })]), /in `with`, there is no column "customer"/);
});

Deno.test("keys may be nested, and an unmatched right row puts its key there", async () => {
  const step = { type: "join", on: { "user.id": "id" }, how: "outer" };
  const { out } = await runGraph(twoSources([{ user: { id: 1 }, n: 5 }], [{ id: 1, x: "a" }, { id: 2, x: "b" }], step));
  assert.deepEqual(out, [{ user: { id: 1 }, n: 5, x: "a" }, { user: { id: 2 }, n: null, x: "b" }]);
});

Deno.test("the results of one record have ids of their own, however many they are", async () => {
  const flow = twoSources([{ k: 1 }, { k: 2 }], [...Array(20_000).fill({ k: 1 }), { k: 2 }], { type: "join", on: "k" });
  flow.steps[1].per = 10_000;
  flow.steps.splice(3, 1, { id: "ids", type: "map", expr: { id: "meta('id')" }, inputs: ["both"] }, {
    id: "out",
    type: "collect",
    inputs: ["ids"],
  });
  const ids = (await runGraph(flow)).out.map(({ id }) => id);
  assert.deepEqual([new Set(ids).size, ids[19_999], ids[20_000]], [20_001, "left:0/19999", "left:1"]);
});

Deno.test("the right side may be a branch of the same source", async () => {
  const { out } = await runGraph({
    steps: [
      { id: "in", type: "rows", records: [{ k: "a", v: 1 }, { k: "b", v: 2 }, { k: "a", v: 3 }] },
      { id: "totals", type: "aggregate", group_by: "k", reduce: { total: "sum(v)" } },
      { id: "join", kind: "transform", type: "join", with: "totals", on: "k" },
      { id: "out", type: "collect" },
    ],
    edges: [["in", "totals"], ["in", "join"], ["join", "out"]],
  });
  assert.deepEqual(out.map(({ v, total }) => [v, total]), [[1, 4], [2, 2], [3, 4]]);
});

Deno.test("too large a right side stops the run with the way out", async () => {
  const { error } = await tryGraph(
    twoSources([], [{ k: 1 }, { k: 2 }, { k: 3 }], { type: "join", on: "k", max_keys: 2 }),
  );
  assert.match(error.message, /more than 2 keys.*max_keys.*smaller input/);
});

Deno.test("keys match exactly when they are `==` and not blank", async () => {
  const long = "8202522731445525542";
  const key = fc.constantFrom(
    7,
    "7",
    "007",
    " 7",
    1.1,
    "1.1",
    "1.10",
    new Exact("1.10"),
    new Exact(long),
    long,
    `0${long}`,
    "x",
    "",
    " ",
    null,
    true,
    "true",
    [7],
    ["07"],
    { a: 7 },
    { a: "7.0" },
    0,
    "0",
  );
  const side = fc.uniqueArray(key, { minLength: 1, maxLength: 4 }).chain((keys) =>
    fc.array(fc.tuple(fc.constantFrom(...keys), fc.constantFrom(1, "1", "01")))
  );
  await fc.assert(
    fc.asyncProperty(side, side, async (left, right) => {
      const records = (pairs, name) => pairs.map(([a, b], n) => ({ a, b, [name]: n }));
      const isMatch = (l, r) =>
        l.every((part, i) => ![null, "", " "].includes(part) && equals(fromPlain(part), fromPlain(r[i])));
      const expected = left.flatMap((l, i) => right.flatMap((r, j) => isMatch(l, r) ? [[i, j]] : []));
      const { out } = await runGraph(
        twoSources(records(left, "l"), records(right, "r"), { type: "join", on: ["a", "b"], how: "inner" }),
      );
      assert.deepEqual(out.map(({ l, r }) => [l, r]), expected);
    }),
    { seed: 3, numRuns: 300 },
  );
});

Deno.test("a lookup gives the same on two threads", async () => {
  const lines = Array.from({ length: 300_000 }, (_, n) => `${n},${n % 10},${"x".repeat(70)}\n`);
  const large = { ...files, "in.csv": `order,customer,pad\n${lines.join("")}` };
  const expected = lines.flatMap((_, n) => n % 10 === 7 ? [`${n},Ada\n`] : n % 10 === 9 ? [`${n},Bo\n`] : []).join("");
  const steps = [join({ how: "inner" }), { type: "map", project: ["order", "name"] }];
  assert.ok(await convertFile(large, steps, { threads: 2 }) === `order,name\n${expected}`);
});

Deno.test("merge appends, also to or from nothing", async () => {
  const merged = async (left, right) => (await runGraph(twoSources(left, right, { type: "merge" }))).out;
  assert.deepEqual(await merged([{ a: 1 }, 2, 3], [{ b: 4 }, 5]), [{ a: 1 }, 2, 3, { b: 4 }, 5]);
  assert.deepEqual(await merged([], [{ a: 1 }]), [{ a: 1 }]);
  assert.deepEqual(await merged([{ a: 1 }], []), [{ a: 1 }]);
});

Deno.test("an upsert updates in place, applies every row of a key, and appends the rest", async () => {
  const left = [{ id: 1, a: 1, b: 1 }, { id: 2, a: 2 }, { id: null, a: 3 }];
  const right = [{ id: 3, a: 0 }, { id: "1", a: 8 }, { id: 1, c: 9 }, { id: 3, a: 7 }, { id: null, a: 4 }];
  const upserted = async (records) => (await runGraph(twoSources(records, right, { type: "merge", on: "id" }))).out;
  assert.deepEqual(await upserted(left), [{ id: 1, a: 8, b: 1, c: 9 }, left[1], left[2], { id: 3, a: 7 }, right[4]]);
  assert.equal((await upserted([])).length, 3);
});

Deno.test("an upsert of two tables is a table with the columns of both", async () => {
  const tables = {
    "in.csv": "id,price,stock\n1,1.10,5\n2,2.20,6\n",
    "fix.csv": "note,sku,price\nnew,3,3.30\nsale,2,2.00\n",
  };
  assert.equal(
    await convertFile(tables, [{ type: "merge", with: "fix.csv", on: { id: "sku" }, how: "upsert" }]),
    "id,price,stock,note\n1,1.10,5,\n2,2.00,6,sale\n3,3.30,,new\n",
  );
});

Deno.test("a step can be both sides of a join or a merge", async () => {
  const flow = (step) => ({
    steps: [
      { id: "staff", type: "rows", records: [{ id: 1, boss: 3 }, { id: 2, boss: 1 }, { id: 3, boss: 3 }] },
      { kind: "transform", inputs: ["staff"], with: "staff", ...step },
      { id: "out", type: "collect" },
    ],
  });
  const { out } = await runGraph(flow({ type: "join", on: { boss: "id" }, as: "above" }));
  assert.deepEqual(out.map(({ above }) => above.id), [3, 1, 3]);
  assert.deepEqual((await runGraph(flow({ type: "merge" }))).out.map(({ id }) => id), [1, 2, 3, 1, 2, 3]);
});
