// Kills, freezes and stops three nodes that count a Kafka topic's messages by key and window, and has DuckDB count them too.
import assert from "node:assert/strict";
import { recordsOf } from "../../tests/server/support.ts";
import { scratch } from "../../tests/support/cli.ts";
import { askDuckdb } from "../../tests/support/duckdb.ts";
import { startKafka } from "../../tests/support/kafka.ts";
import { consume, createTopic, produce } from "../../tests/support/kafka_clients.ts";
import { startRedis } from "../../tests/support/redis.ts";
import type { Random } from "../data.ts";
import { serve, type ServerProcess, sleep, until, whole } from "../serve/process.ts";
import type { Scenario } from "./harness.ts";

const NODES = 3, PARTITIONS = 12, KEYS = 200;
const MESSAGES_AT_ONCE = 250, SEND_INTERVAL = 250;
const WINDOW = 2000;
/** It covers the time that kcat takes to deliver a message. Many disturbances last longer. */
const LATENESS = 3000;
/** A freeze may end before the broker notices it, after that, or after the store's leases have run out too. */
const SESSION_TIMEOUT = "2s", LEASE = "4s", LONGEST_FREEZE = 8000;

function flowFor(brokers: string, topic: string): string {
  const trigger = {
    type: "kafka",
    brokers,
    topic,
    start: "earliest",
    key_field: "user",
    session_timeout: SESSION_TIMEOUT,
  };
  const window = { size: `${WINDOW}ms`, time: "at", lateness: `${LATENESS}ms` };
  return JSON.stringify({
    triggers: [trigger],
    steps: [
      { id: "count", type: "aggregate", group_by: "user", window, reduce: { n: "count", total: "sum(amount)" } },
      { kind: "sink", type: "file", path: "counts.jsonl" },
    ],
  });
}

/** A server with a folder of its own, as on a machine of its own. */
class Node {
  process: ServerProcess;
  /** Of the processes that have ended. */
  #output = "";

  constructor(readonly folder: ReturnType<typeof scratch>) {
    this.process = serve(folder.cwd);
  }

  get output(): string {
    return this.#output + this.process.output;
  }

  async restart(signal: Deno.Signal, downtime: number): Promise<void> {
    this.#assertAlive();
    await this.process.stop(signal);
    this.#output = this.output;
    await sleep(downtime);
    this.process = serve(this.folder.cwd);
    await this.process.printed(/(ready)/);
  }

  async freeze(milliseconds: number): Promise<void> {
    this.#assertAlive();
    this.process.child.kill("SIGSTOP");
    await sleep(milliseconds);
    this.#assertAlive();
    this.process.child.kill("SIGCONT");
  }

  #assertAlive(): void {
    assert.ok(!this.process.hasEnded, `a node ended by itself:\n${this.process.output}`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.process.stop("SIGKILL");
    this.folder[Symbol.dispose]();
  }
}

/** A node that stops and comes back causes two rebalances. */
const DISTURBANCES: [name: string, disturb: (node: Node, random: Random) => Promise<void>][] = [
  ["kills", (node, random) => node.restart("SIGKILL", random(2) * random(6000))],
  ["freezes", (node, random) => node.freeze(500 + random(LONGEST_FREEZE))],
  ["rebalances", (node, random) => node.restart("SIGTERM", random(3000))],
];

export const partitions: Scenario = {
  name: "partitions: a windowed count of a Kafka topic on three nodes",
  async run(random, kills) {
    await using stack = new AsyncDisposableStack();
    const kafka = stack.use(await startKafka()), redis = stack.use(await startRedis());
    const topic = await createTopic(kafka, { partitions: PARTITIONS });
    const files = {
      "counts.yaml": flowFor(kafka.brokers, topic),
      "sohara.yaml": JSON.stringify({ adapter: redis.adapter({ lease: LEASE }) }),
    };
    const nodes = Array.from({ length: NODES }, () => stack.use(new Node(scratch(files))));
    const written = () => nodes.map(({ folder }) => recordsOf(folder, "counts.jsonl"));
    for (const node of nodes) await node.process.printed(/(ready)/);

    const load = new AbortController(), sending = send(kafka, topic, load.signal);
    stack.defer(() => (load.abort(), sending));
    await until(
      "results from every node",
      () => sleep(200).then(() => written().every(({ length }) => length > 0)),
      120,
    );
    const done = DISTURBANCES.map(() => 0);
    for (let count = 0; count < kills;) {
      // Now and then two nodes are in trouble at once.
      const first = random(NODES),
        victims = random(4) === 0 && count + 1 < kills ? [first, (first + 1) % NODES] : [first];
      await Promise.all(victims.map((at) => {
        const kind = count++ % DISTURBANCES.length;
        done[kind]++;
        return DISTURBANCES[kind][1](nodes[at], random);
      }));
      await sleep(random(4000));
    }
    load.abort();
    await sending;

    const messages = (await consume(kafka, topic)).map(({ payload }: { payload: string }) => payload);
    const expected = await askDuckdb(
      `SELECT user, epoch_ms("at") // ${WINDOW} * ${WINDOW} AS start, count(*)::int AS n, sum(amount)::int AS total
       FROM read_json('messages.jsonl', columns = {user: 'text', "at": 'timestamptz', amount: 'int'}) GROUP BY ALL`,
      { "messages.jsonl": messages.join("\n") },
    );
    const counted = () => written().flat().reduce((sum, { n }) => sum + n, 0);
    // The comparison says more than a timeout would.
    await until("the last windows", () => sleep(500).then(() => counted() >= messages.length), 120).catch(() => {});
    for (const node of nodes) assert.equal((await node.process.stop()).code, 0, node.output);
    const output = nodes.map((node) => node.output).join("");
    const actual = written().flat().map(({ window_start, ...rest }) => ({ ...rest, start: Date.parse(window_start) }));
    assert.doesNotMatch(output, /dead letter|through the store/);
    assert.deepEqual(linesOf(actual), linesOf(expected));
    const refused = output.match(/taken over the partition|no longer holds the lease/g)?.length ?? 0;
    return `${
      DISTURBANCES.map(([name], at) => `${done[at]} ${name}`).join(", ")
    }, and a node was fenced ${refused} times; ` +
      `all ${whole(expected.length)} windows of ${whole(messages.length)} messages equal DuckDB's`;
  },
};

/** A few keys get most messages, and the others are idle for several windows on end. */
async function send(kafka: { brokers: string }, topic: string, signal: AbortSignal): Promise<void> {
  for (let serial = 0; !signal.aborted; await sleep(SEND_INTERVAL)) {
    const at = new Date().toISOString();
    const lines = Array.from({ length: MESSAGES_AT_ONCE }, () => {
      const user = `user-${Math.floor(KEYS * (++serial * Math.SQRT2 % 1) ** 8 + serial / 5000)}`;
      return `${user}\t${JSON.stringify({ user, at, amount: serial % 100 })}`;
    });
    await produce(kafka, topic, lines);
  }
}

function linesOf(windows: Record<string, unknown>[]): string[] {
  return windows.map(({ user, start, n, total }) => `${user} ${start} ${n} ${total}`).sort();
}
