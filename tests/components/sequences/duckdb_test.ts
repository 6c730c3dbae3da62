import assert from "node:assert/strict";
import fc from "fast-check";
import { askDuckdb, hasDuckdb, rounded } from "../../support/duckdb.ts";
import { chain, runGraph } from "../../support/graph.ts";

const over = (frame) => `over (partition by k order by ORDER, n ${frame})`;
const RUNNING = over("rows unbounded preceding"), MOVING = over("rows 3 preceding");
const TIES = "over (partition by k order by ORDER)", TOTAL = "over (partition by k)";

/** Each with its SQL, if that differs. */
const REDUCERS = [
  ...["sum(v)", "avg(v)", "count(v)", "min(v)", "max(v)", "max(w)", "median(v)", "stddev(v)", "variance(v)"].map((
    call,
  ) => [call]),
  ["max_by(w, n)"],
  ["quantile(v, 0.3)", "quantile_cont(v, 0.3)"],
  ["approx_quantile(v, 0.8)", "quantile_cont(v, 0.8)"],
];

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
  "moving(count_distinct(w), 4)": `count(distinct w) ${MOVING}`,
  ...Object.fromEntries(REDUCERS.flatMap(([call, sql = call]) => [
    [call, `${sql} ${RUNNING}`],
    [`moving(${call}, 4)`, `${sql} ${MOVING}`],
    [`total(${call})`, `${sql} ${TOTAL}`],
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
  await fc.assert(
    fc.asyncProperty(tables, fc.constantFrom(...ORDERS), fc.integer({ min: 1, max: 30 }), async (rows, order, per) => {
      const records = rows.map((row, n) => ({ ...row, n }));
      const types = "{ k: 'text', t: 'int', v: 'double', w: 'text', n: 'int' }";
      const query = `select n, ${PAIRS.map(([, sql], i) => `${sql} as c${i}`)} ` +
        `from read_json('in.json', columns = ${types}) order by ORDER, n`;
      const answer = await askDuckdb(query.replaceAll("ORDER", order[1]), { "in.json": JSON.stringify(records) });
      const expr = Object.fromEntries(PAIRS.map(([source], i) => [`c${i}`, source]));
      const steps = [{ type: "window", partition_by: "k", order_by: order[0], expr }, { select: ["n", "c*"] }];
      const { out } = await runGraph(chain(records, steps, per));
      assert.deepEqual(rounded(out), rounded(answer));
    }),
    { seed: 2026, numRuns: 12 },
  );
});
