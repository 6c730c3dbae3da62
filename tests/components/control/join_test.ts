import assert from "node:assert/strict";
import fc from "fast-check";
import { runGraph, tryGraph } from "../../support/graph.ts";

/** A tee into branches, each a list of steps, and a join of their ends. */
function diamond(source, branches, options = {}) {
  const steps = [Array.isArray(source) ? { id: "in", type: "rows", records: source } : { id: "in", ...source }];
  const ends = branches.map((branch, index) =>
    branch.reduce(
      (input, step, n) => steps[steps.push({ id: `b${index}_${n}`, inputs: [input], ...step }) - 1].id,
      "in",
    )
  );
  steps.push({ id: "join", kind: "control", type: "join", inputs: ends, ...options }, {
    id: "out",
    type: "collect",
    inputs: ["join"],
  });
  return { steps };
}

const set = (expr, more) => ({ type: "map", expr, ...more });
const only = (where) => ({ type: "filter", where });
const numbered = (count) => Array.from({ length: count }, (_, n) => ({ n }));

/** What a branch may do besides its work, none of which may change the result. */
const DETOURS = {
  "at once": [],
  "late": [{ type: "lag", by: 2 }],
  "very late": [{ type: "lag", by: 40 }],
  "with new row numbers": [{ type: "lag", by: 0, rebuild: true }],
  "late and with new row numbers": [{ type: "lag", by: 3, rebuild: true }],
  "in slices": [{ type: "throttle", rate: "50000/s" }],
  "at the end": [{ type: "sort", by: "0" }],
};

for (const [name, detour] of Object.entries(DETOURS)) {
  Deno.test(`with copies that come ${name}, a changed field wins over an untouched one`, async () => {
    const records = [{ a: 1, b: 1, c: 1, u: { x: 1, y: 1 }, t: "1", gone: 1 }];
    const first = set({ a: "2", c: "2", "u.x": "2", t: "int(t)", p: "true" }, { drop: ["gone"] });
    const second = set({ a: "a + 0", b: "3", c: "3", "u.y": "3", q: "true" }, { drop: ["gone"] });
    const expected = [{ a: 2, b: 3, c: 3, u: { x: 2, y: 3 }, t: 1, p: true, q: true }];
    assert.deepEqual((await runGraph(diamond(records, [[first, ...detour], [second]]))).out, expected);
    assert.deepEqual(
      (await runGraph(diamond(records, [[first], [...detour, second]], { on: "u != null" }))).out,
      expected,
    );
    assert.deepEqual((await runGraph(diamond([1, 2, 3], [[set({ $: "$ * 10" })], [only("true"), ...detour]]))).out, [
      10,
      20,
      30,
    ]);
  });

  Deno.test(`with copies that come ${name}, groups that can't be completed are filtered`, async () => {
    const { out, steps } = await runGraph(diamond(numbered(120), [
      [only("n % 2 == 0"), ...detour],
      [set({ x: "6 / (n % 3)" }, { on_error: "continue" })],
    ]));
    assert.deepEqual(out.map(({ n }) => n), numbered(120).map(({ n }) => n).filter((n) => n % 2 === 0 && n % 3 > 0));
    // The other 20 have a dead letter for a partner, and wait for that.
    assert.equal(steps.get("join").filtered, 40);
  });

  Deno.test(`with copies that come ${name}, \`any\` and \`n\` emit once`, async () => {
    const branches = [[only("n % 2 == 0"), set({ a: "1" })], [only("n % 3 == 0"), set({ b: "1" })], [
      ...detour,
      set({ c: "1" }),
    ]];
    const emitted = async (options) =>
      (await runGraph(diamond(numbered(120), branches, options))).out.sort((x, y) => x.n - y.n);
    const any = await emitted({ mode: "any" }), two = await emitted({ mode: "n", n: 2 });
    assert.deepEqual(any.map((record) => [record.n, Object.keys(record).length]), numbered(120).map(({ n }) => [n, 2]));
    const twice = numbered(120).filter(({ n }) => n % 2 === 0 || n % 3 === 0);
    assert.deepEqual(two.map((record) => [record.n, Object.keys(record).length]), twice.map(({ n }) => [n, 3]));
  });
}

Deno.test("behind a filtering or a slow branch, nothing is remembered", async () => {
  for (const branch of [[only("n % 7 == 0")], DETOURS.late, [only("n % 7 == 0"), ...DETOURS["with new row numbers"]]]) {
    assert.ok((await runGraph(diamond(numbered(500), [branch, [set({ x: "n" })]], { max_keys: 1 }))).out.length >= 72);
  }
});

Deno.test("nor is anything with `on`, where the branches carry copies", async () => {
  for (const detour of [[], DETOURS["with new row numbers"]]) {
    const flow = diamond(numbered(500), [[only("n % 7 == 0"), ...detour], [set({ x: "n" })]], { on: "n", max_keys: 1 });
    assert.equal((await runGraph(flow)).out.length, 72);
  }
});

Deno.test("`on` pairs different records of one source, however far apart", async () => {
  const branches = [[only("n < 50"), set({ low: "n" })], [only("n >= 50"), set({ high: "n" })]];
  const { out } = await runGraph(diamond(numbered(100), branches, { on: "n % 50" }));
  assert.deepEqual(out, numbered(50).map(({ n }) => ({ n: n + 50, low: n, high: n + 50 })));
});

Deno.test("a branch that holds too much stops the run with the way out", async () => {
  const { error } = await tryGraph(diamond(numbered(200), [DETOURS["at the end"], []], { max_keys: 50 }));
  assert.match(error.message, /more than 50 keys.*max_keys/);
});

Deno.test("tables merge into a table, which keeps its header when no row is left", async () => {
  for (const [where, expected] of [["true", "id,p,a,b\n1,1.10,2,3\n"], ["false", "id,p,a,b\n"]]) {
    const flow = diamond({ kind: "source", type: "file", path: "in.csv" }, [[only(where), set({ a: "2" })], [
      set({ b: "3" }),
    ]]);
    flow.steps.push({ kind: "sink", type: "file", path: "out.csv", inputs: ["join"] });
    const { written } = await runGraph(flow, { files: { "in.csv": "id,p\n1,1.10\n" }, read: ["out.csv"] });
    assert.equal(written["out.csv"], expected);
  }
});

function twoSources(options) {
  return {
    steps: [
      { id: "a", type: "rows", records: [{ k: 1, a: 1 }, { k: 2, a: 2 }, { k: 1, a: 3 }, { k: null, a: 4 }] },
      { id: "b", type: "rows", records: [{ k: 3, b: 1 }, { k: "1", b: 2 }, { k: 1, b: 3 }, { k: null, b: 4 }] },
      { id: "join", kind: "control", type: "join", inputs: ["a", "b"], ...options },
      { id: "out", type: "collect", inputs: ["join"] },
    ],
  };
}

Deno.test("`on` pairs the records of two sources in order, and a null pairs with nothing", async () => {
  const { out, steps } = await runGraph(twoSources({ on: "k" }));
  assert.deepEqual(out.map(({ a, b }) => [a, b]), [[1, 2], [3, 3]]);
  assert.equal(steps.get("join").filtered, 4);
});

Deno.test("a join that could never merge says so", async () => {
  assert.match((await runGraph(twoSources({}))).logged[0], /no record came through enough branches.*`on`/);
  assert.match((await runGraph(diamond([{}], [[]]))).logged[0], /only one branch.*`with`/);
  assert.match((await tryGraph(twoSources({ n: 3 }))).error.message, /`n` is 3, but only 2 branches/);
});

Deno.test("a branch that filters and then holds keeps only the partners of what it holds", async () => {
  for (const holder of [DETOURS["at the end"], [{ type: "delay", duration: "20ms" }], DETOURS["in slices"]]) {
    const flow = diamond(numbered(500), [[only("n % 50 == 0"), ...holder], [set({ x: "n" })]], { max_keys: 10 });
    const { out, steps } = await runGraph(flow);
    assert.deepEqual(out, numbered(10).map(({ n }) => ({ n: 50 * n, x: 50 * n })));
    assert.equal(steps.get("join").filtered, 490);
  }
});

Deno.test("a branch that filters and batches makes new records, for which nothing waits", async () => {
  const flow = diamond(numbered(500), [[only("n % 50 == 0"), { type: "batch", size: 4 }], []], { max_keys: 1 });
  assert.deepEqual((await runGraph(flow)).out, []);
});

Deno.test("an error in making a step names the step", async () => {
  const { error } = await tryGraph(diamond([], [[], [set({ x: "1" })]], { n: 3 }));
  assert.match(error.message, /^step "join" failed: `n` is 3/);
});

Deno.test("copies that a branch sorts find their partners, whether most or few of a batch wait", async () => {
  const isKept = (n) => n < 100 ? n % 3 > 0 : n % 20 === 0;
  const sorting = [
    only("n < 100 ? n % 3 > 0 : n % 20 == 0"),
    { type: "sort", by: "-n" },
    only("n != 7"),
    set({ y: "n" }),
  ];
  const source = { type: "rows", records: numbered(200), per: 25 };
  const { out, steps } = await runGraph(diamond(source, [sorting, [set({ x: "n" })]]));
  const expected = numbered(200).filter(({ n }) => isKept(n) && n !== 7).map(({ n }) => ({ n, y: n, x: n }));
  assert.deepEqual([out.sort((a, b) => a.n - b.n), steps.get("join").filtered], [expected, 200 - expected.length]);
});

Deno.test("different records with one key are paired in order, from one source or two, however the batches are cut", async () => {
  const record = fc.record({ isLeft: fc.boolean(), k: fc.option(fc.nat(12)) });
  const cases = [fc.array(record, { maxLength: 80, size: "max" }), fc.integer({ min: 1, max: 30 }), fc.boolean()];
  const holds = async (given, per, isForked) => {
    const records = given.map(({ isLeft, k }, n) => ({ isLeft, k, n, u: isLeft ? { a: n } : { b: n } }));
    const [left, right] = [true, false].map((isLeft) => records.filter((each) => each.isLeft === isLeft));
    const flow = isForked
      ? diamond({ type: "rows", records, per }, [[only("isLeft")], [only("not isLeft")]], { on: "k" })
      : twoSources({ on: "k" });
    if (!isForked) [left, right].forEach((records, index) => Object.assign(flow.steps[index], { records, per }));
    const free = new Set(right),
      expected = left.flatMap(({ k, u }) => {
        const partner = free.values().find((each) => k !== null && each.k === k);
        return free.delete(partner) ? [{ ...partner, u: { ...u, ...partner.u } }] : [];
      });
    const { out, steps } = await runGraph(flow);
    assert.deepEqual(out.sort((x, y) => x.u.a - y.u.a), expected);
    assert.equal(steps.get("join").filtered, records.length - 2 * expected.length);
  };
  await fc.assert(fc.asyncProperty(...cases, holds), { seed: 1, numRuns: 60 });
});

Deno.test("once one source has ended, the other's records that have no partner are not remembered", async () => {
  const flow = twoSources({ on: "k", max_keys: 10 });
  flow.steps[1].records = numbered(200).map(({ n }) => ({ k: n, b: n }));
  assert.deepEqual((await runGraph(flow)).out.map(({ a, b }) => [a, b]), [[1, 1], [2, 2]]);
});

Deno.test("rows of CSV that a branch sorts are merged, whether or not it changes them", async () => {
  const files = { "in.csv": "id,p\n1,1.10\n2,3\n3,2.0\n4,0\n" };
  for (const [edit, p] of [[[], "2.0"], [[set({ p: "id == 3 ? 7 : p" })], "7"]]) {
    const branches = [[set({ a: "id * 2" })], [only("p > 0"), { type: "sort", by: "-p" }, ...edit]];
    const flow = diamond({ kind: "source", type: "file", path: "in.csv" }, branches);
    flow.steps.push({ kind: "sink", type: "file", path: "out.csv", inputs: ["join"] });
    const { written } = await runGraph(flow, { files, read: ["out.csv"] });
    assert.equal(written["out.csv"], `id,p,a\n1,1.10,2\n2,3,4\n3,${p},6\n`);
  }
});

Deno.test("copies from two branches wait for their partner from another source", async () => {
  const flow = diamond(numbered(20), [[set({ x: "n" })], [set({ y: "n" })]], { on: "n" });
  flow.steps.splice(1, 0, { id: "other", type: "rows", records: [{ n: 17, z: 1 }, { n: 2, z: 2 }] });
  flow.steps.at(-2).inputs.push("other");
  const { out } = await runGraph(flow);
  assert.deepEqual(out.sort((a, b) => a.n - b.n), [{ n: 2, x: 2, y: 2, z: 2 }, { n: 17, x: 17, y: 17, z: 1 }]);
});

Deno.test("a limit that stops the step before it lets the join merge what did pass", async () => {
  const holders = [{ type: "sort", by: "-n" }, { type: "lag", by: 2 }, { type: "throttle", rate: "500000/s" }];
  for (const holder of holders) {
    for (const options of [{}, { on: "n" }]) {
      const branches = [[set({ x: "n" })], [holder, { type: "limit", count: 2 }]];
      const { out } = await runGraph(diamond(numbered(3000), branches, options));
      const expected = holder.type === "sort" ? [2998, 2999] : [0, 1];
      assert.deepEqual(out.sort((a, b) => a.n - b.n), expected.map((n) => ({ n, x: n })));
    }
  }
});

Deno.test("where the branches carry copies, a record with a repeated key is merged with its own copy", async () => {
  for (const detour of [[], DETOURS["with new row numbers"], [{ type: "sort", by: "-n" }]]) {
    const branches = [[only("n % 4 > 1"), set({ a: "n" }), ...detour], [set({ b: "n" })]];
    const { out } = await runGraph(diamond({ type: "rows", records: numbered(40), per: 8 }, branches, { on: "n % 2" }));
    assert.deepEqual(out, numbered(40).filter(({ n }) => n % 4 > 1).map(({ n }) => ({ n, a: n, b: n })));
  }
});

Deno.test("a record that passes the fork twice is merged twice, also behind a sort", async () => {
  for (const detour of [[], DETOURS["at the end"], [...DETOURS.late, ...DETOURS["at the end"]]]) {
    const flow = diamond({ type: "filter", where: "true", inputs: ["rows", "again"] }, [
      [set({ a: "n" }), ...detour],
      [],
    ]);
    flow.steps.unshift({ id: "rows", type: "rows", records: numbered(20) }, {
      id: "again",
      ...only("true"),
      inputs: ["rows"],
    });
    const { out } = await runGraph(flow);
    assert.deepEqual(out.map(({ a }) => a).sort((x, y) => x - y), numbered(40).map(({ n }) => n >> 1));
  }
});

Deno.test("a record that one branch drops is counted once, though a slow branch gives its copy later", async () => {
  const { out, steps } = await runGraph(diamond(numbered(30), [[only("n % 3 == 0")], DETOURS.late, [set({ x: "n" })]]));
  assert.deepEqual([out.length, steps.get("join").filtered], [10, 20]);
});

Deno.test("with `on` and `any`, a record leaves once, whichever branches it comes through and when", async () => {
  const branches = [[set({ a: "n" })], [set({ b: "n" })], [{ type: "sort", by: "-n" }, only("n % 2 != 0")]];
  const { out } = await runGraph(
    diamond({ type: "rows", records: numbered(31), per: 200 }, branches, { on: "n", mode: "any" }),
  );
  assert.deepEqual(out.map(({ n }) => ({ n })), numbered(31));
});

Deno.test("branches that each select records pair them by key, though some record passes both", async () => {
  const records = ["a x", "b x", "a y", "ab c", "b y"].map((row) => ({ side: row.split(" ")[0], k: row.at(-1) }));
  for (const per of [1, 2, 5]) {
    const branches = [[only('side != "b"')], [set({ paid: "true" }, { when: 'side != "a"' })]];
    const { out } = await runGraph(diamond({ type: "rows", records, per }, branches, { on: "k" }));
    assert.deepEqual(out.map(({ k }) => k).sort(), ["c", "x", "y"]);
  }
});

Deno.test("behind a sort, a record whose copy was dropped does not take another's place", async () => {
  const branches = [[only("n < 3"), set({ a: "n" })], [{ type: "sort", by: "0 - n" }, set({ b: "n" })]];
  const { out } = await runGraph(diamond(numbered(4), branches, { on: "n >= 0" }));
  assert.deepEqual(out.map(({ a, b }) => [a, b]).sort(), [[0, 0], [1, 1], [2, 2]]);
});
