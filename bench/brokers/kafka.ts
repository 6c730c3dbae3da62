import { existsSync } from "node:fs";
import { Cluster, LATEST, partitionsOf } from "../../src/brokers/kafka/cluster.ts";
import adapter from "../../src/brokers/kafka/mod.ts";
import { Retrier } from "../../src/brokers/kafka/retries.ts";
import { contextOf } from "../../tests/brokers/member.ts";
import { startKafka } from "../../tests/support/kafka.ts";
import { administer, createTopic } from "../../tests/support/kafka_clients.ts";
import { DATA, quote, shell } from "../measure.ts";
import { denoCommand, fill, type Order, type Rig } from "./rig.ts";

const PARTITIONS = 12;
const PYTHON = `${DATA}/confluent-kafka/bin/python`;

export async function kafkaRig(): Promise<Rig> {
  if (!existsSync(PYTHON)) {
    shell(`python3 -m venv ${quote(DATA)}/confluent-kafka && ${quote(PYTHON)} -m pip install confluent-kafka orjson`);
  }
  const server = await startKafka({ jvm: ["-Xmx1g", "-XX:+UseSerialGC"] }), brokers = [server.brokers];
  const cluster = new Cluster({ brokers }), retrier = new Retrier(contextOf(), "briefly");
  let filled: Promise<string> | undefined;

  async function filledTopic(orders: Iterable<Order[]>): Promise<string> {
    const topic = await createTopic(server, { partitions: PARTITIONS });
    await fill(adapter, { brokers }, topic, orders);
    return topic;
  }

  return {
    size: 1_500_000,
    async trial(orders) {
      const input = await (filled ??= filledTopic(orders())), group = crypto.randomUUID();
      const output = await cluster.topic(await createTopic(server, { partitions: PARTITIONS }));
      const args = [server.brokers, input, output.name, group], here = import.meta.dirname;
      const deno = denoCommand("kafka_bare.ts");
      const python = [PYTHON, `${here}/kafka_job.py`, ...args];
      return {
        trigger: { type: "kafka", brokers, topic: input, group, key_field: "customer" },
        sink: { type: "kafka", brokers, topic: output.name, key: "customer" },
        peers: [
          { name: "The bare client, `@platformatic/kafka`", command: [...deno, ...args, "client"], isBare: true },
          { name: "Sohara's adapter with no flow", command: [...deno, ...args, "adapter"], isBare: true },
          { name: "The job on `confluent-kafka`", command: [...python, "json"] },
          { name: "The same with `orjson`", command: [...python, "orjson"] },
        ],
        async written() {
          const ends = await retrier.run(() => cluster.offsets(output, partitionsOf(output), LATEST));
          return ends.values().reduce((sum, end) => sum + end, 0);
        },
        close: () => administer(server, (admin) => admin.deleteTopics({ topics: [output.name] })),
      };
    },
    [Symbol.asyncDispose]() {
      cluster.close();
      return server[Symbol.asyncDispose]();
    },
  };
}
