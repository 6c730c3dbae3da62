// The library as programs call it, beside a hand-written `filter` and `map` over the same objects.
//
//   deno run -A bench/library.ts [PART OF A NAME…]

import assert from "node:assert/strict";
import { Flow, recordStep } from "../src/mod.ts";
import { seeded } from "./data.ts";
import { printRow } from "./report.ts";

const RECORDS = 1_000_000, SMALL_CALLS = 5000, ROUNDS = 3;

const random = seeded(1);
const orders = Array.from({ length: RECORDS }, (_, id) => ({
  id,
  customer: `Customer ${random(20_000)}`,
  status: ["paid", "pending", "refunded"][random(3)],
  qty: 1 + random(20),
  price: random(50_000) / 100,
}));
type Order = typeof orders[number];

const isWanted = (order: Order) => order.qty > 5 && order.status !== "refunded";
const withTotal = (order: Order) => ({ ...order, total: order.qty * order.price });
const byHand = (input: Order[]) => input.filter(isWanted).map(withTotal);
const each = (order: Order) => isWanted(order) ? withTotal(order) : null;

const flow = await Flow.from({
  steps: [
    { type: "filter", where: "qty > 5 and status != 'refunded'" },
    { type: "map", expr: { total: "qty * price" } },
  ],
});
const custom = await Flow.from({ steps: [{ type: "own" }] }, { steps: [recordStep({ type: "own", each })] });

async function* oneByOne(): AsyncGenerator<Order> {
  for (const order of orders) yield order;
}

async function inThrees(run: (input: Order[]) => unknown[] | Promise<unknown[]>): Promise<unknown[]> {
  const results = [];
  for (let call = 0; call < SMALL_CALLS; call++) results.push(...await run(orders.slice(3 * call, 3 * call + 3)));
  return results;
}

/** Streams cost so much more for each record that they get a fifth of them. */
function through(stream: TransformStream<Order, unknown>): Promise<unknown[]> {
  return Array.fromAsync(ReadableStream.from(orders.slice(0, RECORDS / 5)).pipeThrough(stream));
}

type Way = () => unknown[] | Promise<unknown[]>;
const CASES: Record<string, [library: Way, byHand: Way]> = {
  "An array of 1,000,000": [async () => (await flow.run(orders)).records, () => byHand(orders)],
  "An async iterable of 1,000,000": [async () => (await flow.run(oneByOne())).records, async () => {
    const results = [];
    for await (const order of oneByOne()) if (isWanted(order)) results.push(withTotal(order));
    return results;
  }],
  "A `recordStep` on 1,000,000": [async () => (await custom.run(orders)).records, () => byHand(orders)],
  "A stream of 200,000": [() => through(flow.stream()), () => {
    const transform: TransformerTransformCallback<Order, unknown> = (order, out) => {
      if (isWanted(order)) out.enqueue(withTotal(order));
    };
    return through(new TransformStream({ transform }));
  }],
  "5,000 calls with three records": [
    () => inThrees(async (input) => (await flow.run(input)).records),
    () => inThrees(byHand),
  ],
};

async function timed(way: Way): Promise<number> {
  const start = performance.now();
  await way();
  return performance.now() - start;
}

printRow(["Input", "Library, ms", "By hand, ms", "Times as long"], true);
for (const [name, [library, hand]] of Object.entries(CASES)) {
  if (Deno.args.length > 0 && !Deno.args.some((part) => name.includes(part))) continue;
  assert.ok(JSON.stringify(await library()) === JSON.stringify(await hand()), `${name}: the results differ`);
  let ours = Infinity, theirs = Infinity;
  for (let round = 0; round < ROUNDS; round++) {
    ours = Math.min(ours, await timed(library));
    theirs = Math.min(theirs, await timed(hand));
  }
  printRow([name, ...[ours, theirs, ours / theirs].map((figure) => figure.toFixed(figure < 10 ? 1 : 0))]);
}
