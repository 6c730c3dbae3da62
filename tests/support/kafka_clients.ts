// What tests do to Kafka without Sohara: kcat writes and reads, and the client library administers.
import { Admin } from "@platformatic/kafka";

/** Runs kcat against a server, with `input` as its standard input, and gives what it prints. */
export async function kcat({ brokers }, args, input = "") {
  const options = { args: ["-b", brokers, ...args], stdin: "piped", stdout: "piped", stderr: "piped" };
  const child = new Deno.Command("kcat", options).spawn();
  const [{ success, stdout, stderr }] = await Promise.all([
    child.output(),
    new Blob([input]).stream().pipeTo(child.stdin),
  ]);
  if (!success) throw new Error(`kcat failed: ${new TextDecoder().decode(stderr)}`);
  return new TextDecoder().decode(stdout);
}

/** Writes one message for each line, which is a body, or a key, a tab and a body. Keys are placed as Java does. */
export function produce(server, topic, lines, ...args) {
  const input = lines.map((line) => `${line}\n`).join("");
  return kcat(server, ["-P", "-t", topic, "-K", "\t", "-X", "partitioner=murmur2_random", ...args], input);
}

/** Gives a topic's committed messages as `{ partition, offset, ts, key, payload, headers }`, by partition and offset. */
export async function consume(server, topic) {
  const text = await kcat(server, ["-C", "-t", topic, "-e", "-q", "-J", "-X", "fetch.wait.max.ms=10"]);
  const messages = text.split("\n").filter(Boolean).map((line) => JSON.parse(line));
  return messages.sort((a, b) => a.partition - b.partition || a.offset - b.offset);
}

/** Gives what `use` makes of the library's `Admin`. */
export async function administer({ brokers }, use) {
  const admin = new Admin({ clientId: "tests", bootstrapBrokers: [brokers], retries: 100, retryDelay: 100 });
  try {
    return await use(admin);
  } finally {
    await admin.close();
  }
}

/** Makes a topic, under a new name unless it is given one, and gives the name. `on` lists each partition's brokers. */
export async function createTopic(
  server,
  { name = `t${crypto.randomUUID().slice(0, 8)}`, partitions = 1, settings = {}, on } = {},
) {
  const configs = Object.entries(settings).map(([name, value]) => ({ name, value: String(value) }));
  await administer(server, async (admin) => {
    const assignments = on?.map((brokers, partition) => ({ partition, brokers }));
    await admin.createTopics({
      topics: [name],
      configs,
      ...on ? { assignments, partitions: -1, replicas: -1 } : { partitions },
    });
    await admin.metadata({ topics: [name], forceUpdate: true });
  });
  return name;
}

/** Gives a topic `count` partitions in all. */
export function addPartitions(server, name, count) {
  return administer(server, async (admin) => {
    await admin.createPartitions({ topics: [{ name, count, assignments: null }] });
    // The broker learns of them a moment after the controller has answered.
    while ((await admin.metadata({ topics: [name], forceUpdate: true })).topics.get(name).partitionsCount < count);
  });
}

/** Removes the messages before an offset, as retention would. */
export function removeBefore(server, name, partition, offset) {
  const topics = [{ name, partitions: [{ partition, offset: BigInt(offset) }] }];
  return administer(server, (admin) => admin.deleteRecords({ topics }));
}
