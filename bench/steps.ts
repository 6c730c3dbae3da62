// Every step that needs no outside service, over 2,000,000 orders, as a ratio to a plain copy from CSV to CSV. Steps
// that store or print each record, and scripts, have benchmarks of their own.
//
//   deno task bundle && deno run -A bench/steps.ts [--rounds=N] [PART OF A NAME…]

import { measure, METERED, quote, shell } from "./measure.ts";
import { ordersFile, productsFile } from "./orders.ts";
import { flowFile, printRow, SOHARA } from "./report.ts";

const MOST_RATIO = 10;

const TOTAL = 'type: map, expr: { total: "qty * price" }';
const DECIMAL = "{ type: schema, columns: [{ name: price, type: decimal }] }";
const NAMES = `"split(customer, ' ')"`;
const REVENUE = 'reduce: { n: count, revenue: "sum(qty * price)" }';

/** A tee whose second branch is these steps, and a join. */
function diamond(branch: string[], options = ""): string[] {
  return [
    "{ type: parallel, branches: [total, step0] }",
    `{ id: total, ${TOTAL} }`,
    ...branch.map((step, index) => `{ id: step${index}, ${step} }`),
    `{ kind: control, type: join, inputs: [total, step${branch.length - 1}], ${options} }`,
  ];
}

const HALF = 'type: filter, where: "qty > 10"', RARE = 'type: filter, where: "id % 1000 == 0"';

const CASES: Record<string, string[]> = {
  "filter": [`{ ${HALF} }`],
  "map": [`{ ${TOTAL} }`],
  "map with state": ['{ type: map, state: { n: 0 }, expr: { state.n: "state.n + qty", n: state.n } }'],
  "map of decimals": [DECIMAL, `{ ${TOTAL} }`],
  "add_field": ['{ type: add_field, field: label, value: "${country}-${sku}" }'],
  "state": ['{ kind: transform, type: state, state: { n: 0 }, expr: { n: "state.n + qty" } }'],
  "assert": ['{ type: assert, expect: ["qty > 0", { field: email, op: contains, value: "@" }] }'],
  "schema, a decimal": [DECIMAL],
  "schema, four types": [
    "{ type: schema, columns: [{ name: id, type: int }, { name: at, type: timestamp }, { name: sku, type: string }, " +
    "{ name: price, type: decimal }] }",
  ],
  "split": [`{ type: split, by: ${NAMES}, as: name }`],
  "select, drop and rename": ["{ select: [id, '*u*', price] }", "{ drop: id }", "{ rename: { s*: item_* } }"],
  "map over a pattern": ["{ map: { '*u*': upper(_) } }"],
  "unpivot": ["{ unpivot: [qty, price] }"],
  "unflatten and flatten": ["{ rename: { s*: item.* } }", "unflatten", "flatten"],
  "foreach": [`{ type: foreach, over: ${NAMES} }`],
  "batch": ["{ type: batch, size: 100 }"],
  "aggregate, 10 groups": [`{ type: aggregate, group_by: country, ${REVENUE} }`],
  "aggregate, 2,000,000 groups": [`{ type: aggregate, group_by: id, ${REVENUE} }`],
  "aggregate, other reducers": [
    "{ type: aggregate, group_by: email, reduce: { price: max, at: min, status: last, sku: count_distinct } }",
  ],
  "aggregate, count windows": [`{ type: aggregate, group_by: country, ${REVENUE}, window: { size: 100 } }`],
  "aggregate, time windows": [`{ type: aggregate, ${REVENUE}, window: { size: 1d, time: at, lateness: 366d } }`],
  "dedup by id": ["{ type: dedup, keys: id }"],
  "dedup of whole records": ["{ type: dedup }"],
  "sort": ["{ type: sort, by: at }"],
  "limit": ["{ type: limit, count: 1999999 }"],
  "limit by key": ["{ limit: { count: 3, by: sku } }"],
  "tail": ["{ tail: 1000 }"],
  "sample": ["{ sample: { count: 1000, seed: 1 } }"],
  "fill": ["{ fill: { fields: status, by: country } }"],
  "window, streaming": ["{ window: { partition_by: sku, expr: { change: price - lag(price), run: sum(qty) } } }"],
  "window, moving": ["{ window: { partition_by: country, expr: { mean: 'moving(avg(price), 100)' } } }"],
  "window, sorted": ["{ window: { partition_by: sku, order_by: at, expr: { r: rank(), share: qty / total(qty) } } }"],
  "join, a table": ["{ kind: transform, type: join, with: products.csv, on: sku }"],
  "merge": ["{ type: merge, with: products.csv, on: sku }"],
  "lookup": ['{ type: lookup, scope: products, key: "${sku}" }'],
  "switch": [
    '{ type: switch, cases: [{ when: "qty > 10", to: large }], default: small }',
    `{ id: large, ${TOTAL} }`,
    `{ id: small, ${TOTAL} }`,
  ],
  "loop": [
    '{ type: loop, while: "qty < 8", step: twice }',
    '{ id: twice, type: map, expr: { qty: "qty * 2" } }',
  ],
  "subflow": [`{ type: subflow, flow: [{ ${TOTAL} }] }`],
  "delay": ["{ type: delay, duration: 100ms }"],
  "throttle": ["{ type: throttle, rate: 100000000/s }"],
  "wait, for a time that is past": ["{ type: wait, until: 2000-01-01 }"],
  "diamond": diamond([HALF]),
  "diamond, joined on a key": diamond([HALF], "on: id"),
  "diamond, with a delay": diamond([HALF, "type: delay, duration: 100ms"]),
  "diamond, with a throttle": diamond([HALF, "type: throttle, rate: 100000000/s"]),
  "diamond, with 2,000 approvals": diamond([RARE, "type: approve"]),
  "diamond, with a sort": diamond([HALF, "type: sort, by: price"]),
  "join of different records": [
    '{ type: switch, cases: [{ when: "id % 2 == 0", to: even }], default: odd }',
    '{ id: even, type: map, expr: { pair: "id / 2" } }',
    '{ id: odd, type: map, expr: { pair: "(id + 1) / 2" } }',
    "{ kind: control, type: join, inputs: [even, odd], on: pair }",
  ],
};

const rounds = Number(Deno.args.find((arg) => arg.startsWith("--rounds="))?.split("=")[1] ?? 3);
const wanted = Deno.args.filter((arg) => !arg.startsWith("--"));
const cases = Object.entries(CASES).filter(([name]) => !wanted.length || wanted.some((part) => name.includes(part)));
const orders = quote(ordersFile());
shell(`cp ${quote(productsFile())} .`);

const commands = [["{ type: filter, where: 'true' }"], ...cases.map(([, steps]) => steps)].map((steps, index) =>
  `${METERED} ${SOHARA} run ${flowFile(`step-${index}`, steps)} ${orders} -o steps/out.csv --data steps/data --quiet`
);
const clear = () => void shell("rm -rf steps");
const [copy, ...results] = measure(commands, rounds, clear);

printRow(["Step", "Seconds", "Times a copy", "In CPU time", "MB"], true);
[copy, ...results].forEach(({ seconds, cpuSeconds, megabytes }, index) => {
  const ratios = [seconds / copy.seconds, cpuSeconds / copy.cpuSeconds].map((ratio) => ratio.toFixed(1));
  printRow([cases[index - 1]?.[0] ?? "a copy", seconds.toFixed(2), ...ratios, megabytes.toFixed(0)]);
});
if (results.some(({ seconds }) => seconds > MOST_RATIO * copy.seconds)) Deno.exitCode = 1;
