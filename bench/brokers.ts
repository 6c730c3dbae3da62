// Broker, filter, map, broker under `serve`, against other programs on the same messages, and what the store is asked to
// do meanwhile. Rates count the messages that are read, once a program has given a tenth of its results or has been
// giving them for a second, so they leave out start-up and warming up. A trial ends with the last result, or `TRIAL_SECONDS` later.
//
//   [ROUNDS=3] [TRIAL_SECONDS=3] [MESSAGES=100000] deno task bench:brokers [BROKER…] [rates|store]

import { rmSync } from "node:fs";
import { openStore } from "../src/store/mod.ts";
import { startRedis } from "../tests/support/redis.ts";
import { amqpRig } from "./brokers/amqp.ts";
import { kafkaRig } from "./brokers/kafka.ts";
import { natsRig } from "./brokers/nats.ts";
import type { Order, Rig, Trial } from "./brokers/rig.ts";
import { seeded } from "./data.ts";
import { printRow } from "./report.ts";
import { folderWith } from "./serve/peers.ts";
import { cpuSecondsOf, serve, ServerProcess, sleep, whole } from "./serve/process.ts";

const RIGS: Record<string, () => Promise<Rig>> = { kafka: kafkaRig, amqp: amqpRig, nats: natsRig };

const ROUNDS = Number(Deno.env.get("ROUNDS") ?? 3), SECONDS = Number(Deno.env.get("TRIAL_SECONDS") ?? 3);
const PART = 1000, CUSTOMERS = 10_000;
const STATUSES = ["paid", "pending", "refunded", "shipped"], COUNTRIES = ["US", "DE", "FR", "JP", "BR", "IN"];

/** Each job's steps, and how many results it makes of so many orders. */
const JOBS = {
  "Filter, map": {
    steps: [{ filter: 'status != "refunded"' }, { map: { total: "qty * price", country: "lower(country)" } }],
    results: (size: number) => size * 3 / 4,
  },
  "A running sum by key": {
    steps: [{ type: "window", partition_by: "customer", expr: { items: "sum(qty)" } }],
    results: (size: number) => size,
  },
};
type Job = typeof JOBS["Filter, map"];

/** Orders of about 170 bytes. */
function* orders(size: number): Generator<Order[]> {
  const pick = seeded(1), encoder = new TextEncoder();
  for (let first = 0; first < size; first += PART) {
    yield Array.from({ length: PART }, (_, index) => {
      const id = first + index, customer = `user${pick(CUSTOMERS)}`, at = new Date(1.77e12 + 100 * id);
      const order = {
        ...{ id, at, customer, email: `${customer}@example.com`, country: COUNTRIES[pick(COUNTRIES.length)] },
        ...{ status: STATUSES[id % 4], sku: `SKU-${pick(10_000)}`, qty: 1 + pick(20), price: pick(50_000) / 100 },
      };
      return { key: customer, body: encoder.encode(JSON.stringify(order)) };
    });
  }
}

interface Pace {
  rate: number;
  /** Of CPU, for each message. */
  microseconds: number;
  megabytes: number;
  /** How many messages it has read in all. */
  messages: number;
}

async function watch(program: ServerProcess, trial: Trial, size: number, results: number): Promise<Pace> {
  let first, warmAt, megabytes = 0;
  for (let progressAt = performance.now(), before = 0;; await sleep(40)) {
    const written = await trial.written(), now = performance.now();
    if (written > before) [before, progressAt] = [written, now];
    if (program.hasEnded || written > results || now > progressAt + 60_000) {
      throw new Error(`${written} results of ${results}:\n${program.output}`);
    }
    if (written > 0) warmAt ??= now + 1000;
    const isWarm = written >= results / 10 || now > (warmAt ?? Infinity);
    if (isWarm && progressAt === now) first ??= { written, now, cpu: program.cpuSeconds() };
    megabytes = Math.max(megabytes, program.megabytes());
    if (!first || progressAt < now || (written < results && now < first.now + 1000 * SECONDS)) continue;
    if (written === first.written) throw new Error("all results came at once. Give more `MESSAGES`");
    const read = size * (written - first.written) / results, cpu = program.cpuSeconds() - first.cpu;
    const messages = size * written / results;
    return { rate: 1000 * read / (now - first.now), microseconds: 1e6 * cpu / read, megabytes, messages };
  }
}

async function runSohara(trial: Trial, size: number, job: Job, settings = {}): Promise<Pace> {
  const flow = { triggers: [trial.trigger], steps: [...job.steps, { kind: "sink", ...trial.sink }] };
  await using owned = new AsyncDisposableStack();
  const files = { "job.yaml": JSON.stringify(flow), "sohara.yaml": JSON.stringify(settings) };
  const folder = owned.adopt(folderWith(files), (path) => rmSync(path, { recursive: true }));
  return await watch(owned.use(serve(folder)), trial, size, job.results(size));
}

async function inTrial<T>(rig: Rig, work: (trial: Trial) => Promise<T>): Promise<T> {
  const trial = await rig.trial(() => orders(rig.size));
  return await work(trial).finally(() => trial.close());
}

/** The programs alternate, so that a change in the machine's load hits all alike. */
async function rates(rig: Rig): Promise<void> {
  const job = JOBS["Filter, map"], paces = new Map<string, Pace[]>();
  for (let round = 0; round < ROUNDS; round++) {
    const peers = await inTrial(rig, async (trial) => {
      paces.getOrInsert("Sohara", []).push(await runSohara(trial, rig.size, job));
      return trial.peers;
    });
    for (const at of peers.keys()) {
      await inTrial(rig, async (trial) => {
        const { name, command: [program, ...args], isBare } = trial.peers[at];
        const streams = { stdin: "piped", stdout: "piped", stderr: "piped" } as const;
        await using peer = new ServerProcess(new Deno.Command(program, { args, ...streams }).spawn());
        paces.getOrInsert(name, []).push(await watch(peer, trial, rig.size, isBare ? rig.size : job.results(rig.size)));
      });
    }
  }
  printRow(["Program", "Messages a second", "CPU for each", "Memory", "Sohara's rate is"], true);
  const middleOf = (name: string) => paces.get(name)!.sort((a, b) => a.rate - b.rate)[ROUNDS >> 1];
  for (const name of paces.keys()) {
    const { rate, microseconds, megabytes } = middleOf(name), ratio = (middleOf("Sohara").rate / rate).toFixed(2);
    printRow([name, whole(rate), `${microseconds.toFixed(1)} µs`, `${whole(megabytes)} MB`, `${ratio} times`]);
  }
}

/** On Redis, which counts the bytes that it is sent. A store's version is the number of its commits. */
async function store(rig: Rig): Promise<void> {
  const columns = ["Messages a second", "CPU for each", "Messages in a commit", "Commits a second", "Bytes of each"];
  printRow(["Job", ...columns, "Redis's CPU for each"], true);
  for (const [name, job] of Object.entries(JOBS)) {
    await using redis = await startRedis();
    const adapter = redis.adapter(), pace = await inTrial(rig, (trial) => runSohara(trial, rig.size, job, { adapter }));
    const bytes = Number(/total_net_input_bytes:(\d+)/.exec(await redis.cli("info", "stats"))![1]);
    const cpu = cpuSecondsOf(redis.pid), opened = await openStore(adapter);
    const { version: commits } = await opened.commit({ writes: [{ key: ["bench"], value: new Uint8Array() }] });
    await opened.close();
    const counts = [pace.messages / commits, pace.rate * commits / pace.messages, bytes / commits].map(whole);
    printRow([
      name,
      whole(pace.rate),
      `${pace.microseconds.toFixed(1)} µs`,
      ...counts,
      `${(1e3 * cpu / commits).toFixed(1)} ms`,
    ]);
  }
}

function chosen<T>(choices: Record<string, T>): [string, T][] {
  const named = Object.entries(choices).filter(([name]) => Deno.args.includes(name));
  return named.length > 0 ? named : Object.entries(choices);
}

for (const [broker, start] of chosen(RIGS)) {
  await using rig = await start();
  rig.size = Number(Deno.env.get("MESSAGES") ?? rig.size);
  for (const [, table] of chosen({ rates, store })) {
    console.log(`\n${broker}, up to ${whole(rig.size)} messages\n`);
    await table(rig);
  }
}
