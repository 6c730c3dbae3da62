// What a worker does beside answering calls: each job is a number of requests on one connection, of which so many are
// unanswered at a time. An answer means that the request is durable.
//
//   deno task bundle && SOHARA_BIN=dist/sohara.js deno run -A bench/worker_triggers.ts [REQUESTS]

import { rawWorker } from "../tests/server/workers/raw_worker.ts";
import { scratch } from "../tests/support/cli.ts";
import { printRow } from "./report.ts";
import { serve, whole } from "./serve/process.ts";

const requests = Number(Deno.args[0] ?? 50_000), token = crypto.randomUUID();
const record = (n: number) => ({ n, symbol: "ACME", price: 19.9 });

using folder = scratch({
  "ticks.yaml": "triggers: [acme.ticks, { queue: jobs }]\nsteps: [{ kind: sink, file: out.jsonl }]",
});
await using server = serve(folder.cwd, "0", { SOHARA_WORKER_TOKEN: token });
const url = `ws${await server.printed(/"admin":"http(.*?)"/)}/worker`;
await using worker = await rawWorker({ url, token });
await worker.ok("register_trigger_type", { name: "acme.ticks", payload: { required: ["n"] } });
const [{ binding }] = await worker.bound();

const JOBS: [name: string, type: string, fieldsOf: (n: number) => object][] = [
  ["`submit` with a position", "submit", (n) => ({ binding, records: [record(n)], position: n })],
  ["`submit` with a key", "submit", (n) => ({ binding, records: [record(n)], key: crypto.randomUUID() })],
  ["`send`", "send", (n) => ({ topic: "jobs", records: [record(n)] })],
  ["`set_state`", "set_state", (n) => ({ scope: "s", key: String(n), value: record(n) })],
  ["`increment` of one key", "set_state", () => ({ scope: "s", key: "count", op: "increment", value: 1 })],
  ["`get_state`", "get_state", (n) => ({ scope: "s", key: String(n) })],
];

async function timed(type: string, fieldsOf: (n: number) => object, count: number, atOnce: number): Promise<number> {
  const start = performance.now();
  let next = 0;
  await Promise.all(Array.from({ length: atOnce }, async () => {
    while (next < count) await worker.ok(type, fieldsOf(next++));
  }));
  return performance.now() - start;
}

printRow(["Request", "A second, 1,000 at a time", "Server's CPU µs for each", "Milliseconds alone"], true);
for (const [name, type, fieldsOf] of JOBS) {
  const before = server.cpuSeconds(), many = await timed(type, fieldsOf, requests, 1000);
  const cpu = server.cpuSeconds() - before, alone = await timed(type, fieldsOf, 200, 1) / 200;
  printRow([name, whole(1000 * requests / many), whole(1e6 * cpu / requests), alone.toFixed(2)]);
}
