import assert from "node:assert/strict";
import fc from "fast-check";
import { scratch, shell } from "../../support/cli.ts";
import { chain, runGraph } from "../../support/graph.ts";

const hasDuckdb = (await shell("command -v duckdb")).code === 0;

const over = (frame) => `over (partition by k order by ORDER, n ${frame})`;
const RUNNING = over("rows unbounded preceding"), MOVING = over("rows 3 preceding");
const TIES = "over (partition by k order by ORDER)", TOTAL = "over (partition by k)";

/** Each expression with its SQL. */
const PAIRS = Object.entries({
  "lag(v)": `lag(v) ${over("")}`,
  "v - lag(v, 2, 0)": `v - lag(v, 2, 0) ${over("")}`,
  "lead(w)": `lead(w) ${over("")}`,
  "lead(v, 3, n)": `lead(v, 3, n) ${over("")}`,
  "row_number()": `row_number() ${over("")}`,
  "rank()": `rank() ${TIES}`,
  "dense_rank()": `dense_rank() ${TIES}`,
  "last(w)": `last_value(w ignore nulls) ${RUNNING}`,
  "moving(first(v), 4)": `first_value(v ignore nulls) ${MOVING}`,
  "moving(count(), 4)": `count(*) ${MOVING}`,
  "count_distinct(w)": `count(distinct w) ${RUNNING}`,
  ...Object.fromEntries(["sum(v)", "avg(v)", "count(v)", "min(v)", "max(v)", "max(w)"].flatMap((call) => [
    [call, `${call} ${RUNNING}`],
    [`moving(${call}, 4)`, `${call} ${MOVING}`],
    [`total(${call})`, `${call} ${TOTAL}`],
  ])),
});

const orNull = (arbitrary) => fc.option(arbitrary, { freq: 5 });
const tables = fc.array(
  fc.record({
    k: orNull(fc.constantFrom("a", "b", "c")),
    t: orNull(fc.integer({ min: -2, max: 9 })),
    v: orNull(fc.integer({ min: -5000, max: 5000 }).map((cents) => cents / 100)),
    w: orNull(fc.constantFrom("x", "yy", "é", 'q"')),
  }),
  { minLength: 1, maxLength: 80, size: "max" },
);

const ORDERS = [[["t"], "t"], [["-t"], "t desc nulls last"], [["w", "-t"], "w, t desc nulls last"]];

Deno.test({ name: "a window gives what DuckDB gives, wherever batches are cut", ignore: !hasDuckdb }, async () => {
  const rounded = (row) =>
    row.map((value) => typeof value === "number" ? Math.round(value * 1e6 + 0.1) / 1e6 + 0 : value);
  await fc.assert(
    fc.asyncProperty(tables, fc.constantFrom(...ORDERS), fc.integer({ min: 1, max: 30 }), async (rows, order, per) => {
      const records = rows.map((row, n) => ({ ...row, n }));
      const types = "{ k: 'text', t: 'int', v: 'double', w: 'text', n: 'int' }";
      const query = `select n, ${PAIRS.map(([, sql], i) => `${sql} as c${i}`)} ` +
        `from read_json('in.json', columns = ${types}) order by ORDER, n`;
      using folder = scratch({ "in.json": JSON.stringify(records), "q.sql": query.replaceAll("ORDER", order[1]) });
      const { stdout, stderr } = await shell("duckdb -json < q.sql", folder);
      assert.equal(stderr, "");
      const expr = Object.fromEntries(PAIRS.map(([source], i) => [`c${i}`, source]));
      const steps = [{ type: "window", partition_by: "k", order_by: order[0], expr }, { select: ["n", "c*"] }];
      const { out } = await runGraph(chain(records, steps, per));
      const table = (records) => records.map((record) => rounded(Object.values(record)));
      assert.deepEqual(table(out), table(JSON.parse(stdout)));
    }),
    { seed: 2026, numRuns: 12 },
  );
});
