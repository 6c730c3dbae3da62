// The adapters side by side, each on one server on loopback. Arguments name the tables to print; by default, all.
import { rmSync } from "node:fs";
import type { Store } from "../../src/contracts/store.ts";
import { openStore, type StoreConfig } from "../../src/store/mod.ts";
import { startNats } from "../../tests/support/nats.ts";
import { startRedis } from "../../tests/support/redis.ts";
import { median } from "../measure.ts";
import { printRow } from "../report.ts";
import { load } from "../serve/load.ts";
import { folderWith, startSohara } from "../serve/peers.ts";
import { cpuSecondsOf, whole } from "../serve/process.ts";
import { checkpoint, intake } from "./shapes.ts";

const SECONDS = 3, START_UP = 4000;

/** NATS 2.9 does not sync before it acknowledges, so Redis is also measured without. */
const ADAPTERS: Record<string, (owned: AsyncDisposableStack) => Promise<StoreConfig>> = {
  "kv": () => Promise.resolve({ name: "kv" }),
  "nats": async (owned) => owned.use(await startNats()).adapter(),
  "redis": async (owned) => owned.use(await startRedis()).adapter(),
  "redis, `everysec`": async (owned) =>
    owned.use(await startRedis({ appendfsync: "everysec" })).adapter({ accept: ["lost_writes"] }),
};

async function commits(): Promise<void> {
  printRow(["Adapter", "Nodes", "Commits a second", "Median", "99th percentile"], true);
  for (const [label, start] of Object.entries(ADAPTERS)) {
    for (const nodes of [1, 3]) {
      await using owned = new AsyncDisposableStack();
      const folder = owned.adopt(folderWith({}), (path) => rmSync(path, { recursive: true }));
      const config = JSON.stringify({ ...await start(owned), folder }), at = Date.now() + START_UP;
      const times: number[] = (await Promise.all(Array.from({ length: nodes }, async (_, node) => {
        const args = ["run", "-A", `${import.meta.dirname}/committer.ts`, config, `n${node}`, at, 1000 * SECONDS];
        const { stdout } = await new Deno.Command(Deno.execPath(), { args: args.map(String), stderr: "inherit" })
          .output();
        return JSON.parse(new TextDecoder().decode(stdout));
      }))).flat().sort((a, b) => a - b);
      const latencies = [median(times), times[Math.floor(0.99 * times.length)]].map((time) => `${time.toFixed(2)} ms`);
      printRow([label, String(nodes), whole(times.length / SECONDS), ...latencies]);
    }
  }
}

async function webhooks(): Promise<void> {
  printRow(["Adapter", "Webhooks a second", "Median", "Node's CPU for each"], true);
  for (const [label, start] of Object.entries(ADAPTERS)) {
    await using owned = new AsyncDisposableStack();
    await using node = await startSohara({ "sohara.yaml": JSON.stringify({ adapter: await start(owned) }) });
    await load(node, 1);
    const { linesPerSecond, p50, cpuMicroseconds } = await load(node, SECONDS);
    printRow([label, whole(linesPerSecond), `${p50.toFixed(1)} ms`, `${whole(cpuMicroseconds)} µs`]);
  }
}

/** With one caller no two commits share a sync, so these are the highest costs. */
async function costs(): Promise<void> {
  const calls: Record<string, (store: Store, round: number) => Promise<unknown>> = {
    "A commit of 2 entries": (store) => store.commit(checkpoint("a", 2)),
    "A commit that replaces 1,000 entries": (store) => store.commit(checkpoint("a", 1000)),
    "A commit that adds 1,000 entries": (store, round) => store.commit(checkpoint("b", 1000, 1000 * round)),
    "A commit that appends 1 event": (store, round) => store.commit(intake(1, round)),
    "A commit that appends 1,000 events": (store, round) => store.commit(intake(1000, 1000 * round)),
    "A read of 1 entry": (store) => store.get(["a", "state", 0]),
    "A listing of 1,000 entries": (store) => store.list(["a"]),
  };
  printRow(["Call", "Redis's CPU", "Node's CPU"], true);
  for (const [label, call] of Object.entries(calls)) {
    await using redis = await startRedis();
    const store = await openStore(redis.adapter()), pids = [redis.pid, Deno.pid];
    await store.commit(checkpoint("a", 1000));
    const before = pids.map(cpuSecondsOf);
    let rounds = 0;
    for (const end = performance.now() + 1000 * SECONDS; performance.now() < end;) await call(store, rounds++);
    printRow([label, ...pids.map((pid, i) => `${whole(1e6 * (cpuSecondsOf(pid) - before[i]) / rounds)} µs`)]);
    await store.close();
  }
}

async function growth(): Promise<void> {
  printRow(["Adapter", "Entries", "A node is ready in", "Its CPU until then", "Its memory"], true);
  for (const label of ["nats", "redis"]) {
    await using owned = new AsyncDisposableStack();
    const adapter = await ADAPTERS[label](owned), store = owned.adopt(await openStore(adapter), (it) => it.close());
    let written = 0;
    for (const entries of [0, 100_000, 1_000_000]) {
      for (; written < entries; written += 2000) await store.commit(checkpoint("a", 2000, written));
      const began = performance.now();
      await using node = await startSohara({ "sohara.yaml": JSON.stringify({ adapter }) });
      const times = [(performance.now() - began) / 1000, node.server.cpuSeconds()].map((time) =>
        `${time.toFixed(2)} s`
      );
      printRow([label, whole(entries), ...times, `${whole(node.server.megabytes())} MB`]);
      await node.server.stop();
    }
  }
}

const TABLES: Record<string, () => Promise<void>> = { commits, webhooks, costs, growth };
for (const name of Deno.args.length > 0 ? Deno.args : Object.keys(TABLES)) {
  if (!TABLES[name]) throw new Error(`there is no table "${name}"; the tables are ${Object.keys(TABLES).join(", ")}`);
  await TABLES[name]();
  console.log();
}
