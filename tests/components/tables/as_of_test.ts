import assert from "node:assert/strict";
import fc from "fast-check";
import { scratch, sohara } from "../../support/cli.ts";
import { chain, runGraph } from "../../support/graph.ts";

const jsonl = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

async function joined(left, right, options, per = 3) {
  using folder = scratch({ "right.jsonl": jsonl(right) });
  return (await runGraph(
    chain(left, [{ kind: "transform", type: "join", with: folder.path("right.jsonl"), ...options }], per),
  )).out;
}

// The number 7 equals both texts, which do not equal each other.
const key = fc.constantFrom("a", "b", 7, "007", "7", null);
const isEqual = (a, b) => a !== null && b !== null && (a === b || (typeof a !== typeof b && Number(a) === Number(b)));
const table = fc.array(fc.record({ k: key, t: fc.option(fc.nat(9)) }), { minLength: 1, maxLength: 25 });

Deno.test("as-of, semi and anti joins give what a search of the whole table gives", async () => {
  await fc.assert(
    fc.asyncProperty(table, table, fc.boolean(), async (lefts, rights, areDays) => {
      const spelt = (t, clock) => t !== null && areDays ? `2026-03-1${t}${clock}` : t;
      const left = lefts.map(({ k, t }, n) => ({ k, t: spelt(t, ""), n }));
      const right = rights.map(({ k, t }, r) => ({ k, t: spelt(t, "T01:00:00+01:00"), r }));
      const matchesOf = (n) => right.filter(({ k }) => isEqual(k, left[n].k));
      const latestOf = (n) =>
        matchesOf(n).filter(({ r }) => rights[r].t !== null && lefts[n].t !== null && rights[r].t <= lefts[n].t)
          .sort((a, b) => rights[a.r].t - rights[b.r].t).at(-1);
      assert.deepEqual(
        await joined(left, right, { on: "k", as_of: "t" }),
        left.map((record) => ({ ...record, r: latestOf(record.n)?.r ?? null })),
      );
      assert.deepEqual(
        await joined(left, right, { on: "k", as_of: "t", how: "anti" }),
        left.filter(({ n }) => !latestOf(n)),
      );
      assert.deepEqual(
        await joined(left, right, { on: "k", how: "semi" }),
        left.filter(({ n }) => matchesOf(n).length > 0),
      );
      assert.deepEqual(
        await joined(left, right, { on: "k", how: "anti" }),
        left.filter(({ n }) => matchesOf(n).length === 0),
      );
    }),
    { seed: 17, numRuns: 40 },
  );
});

Deno.test("as_of reads dates as people write them, and names a cell that is none", async () => {
  using folder = scratch({
    "rates.csv": "since;rate\n15.02.2026;1,25\n31.12.2025;1,10\n",
    "bad.csv": "since,rate\n2026-01-01,1\nsoon,2\n",
  });
  const run = (file, stdin) =>
    sohara(["run", "-e", `join: ${file}, as_of: {day: since}`, "-e", "select: rate"], { ...folder, stdin });
  assert.equal(
    (await run("rates.csv", "day\n2/14/2026\n2/15/2026\n1/13/2025\n")).stdout,
    '{"rate":1.10}\n{"rate":1.25}\n{"rate":null}\n',
  );
  assert.match(
    (await run("rates.csv", "day\n2026-01-01\nlater\n")).stderr,
    /stdin:3: in `as_of`: "later" is not a date/,
  );
  assert.match((await run("bad.csv", "day\n2026-01-01\n")).stderr, /bad.csv:3.*"soon" is not a date/);
});

Deno.test("the checker refuses a join whose options don't fit together", async () => {
  await assert.rejects(joined([], [], {}), /`on` is missing/);
  await assert.rejects(joined([], [], { on: "k", how: "semi", as: "x" }), /adds no fields/);
  await assert.rejects(joined([], [], { as_of: "t", how: "outer" }), /can be left, inner, semi or anti/);
});
