import assert from "node:assert/strict";
import { adminApp } from "../../../src/server/admin/mod.ts";
import { launch } from "../../../src/server/launch.ts";
import { MemoryBroker } from "../../brokers/memory_broker.ts";
import { scratch } from "../../support/cli.ts";
import { eventually, recordsOf } from "../support.ts";

export const OUT = { id: "out", kind: "sink", type: "file", path: "out.jsonl" };

/** The flow `a`, whose trigger `in` reads the topic `t`. */
export const flowOf = (steps, trigger = {}, more = {}) =>
  JSON.stringify({
    triggers: [{ id: "in", type: "memory", topic: "t", start: "earliest", ...trigger }],
    steps,
    ...more,
  });

export const message = (record, more) => ({ body: JSON.stringify(record), key: record.k, ...more });

/** Servers in this process on one store and one broker in memory. Each has a folder of its own for its flow and files. */
export async function nodesOn(flow, { partitions = 4, size = 1, steps = [], clock, prepare } = {}) {
  const stack = new AsyncDisposableStack(), broker = new MemoryBroker(), data = stack.use(scratch({})), nodes = [];
  broker.createTopic("t", partitions);
  prepare?.(broker);
  const join = async () => {
    const folder = stack.use(scratch({ "a.yaml": flow })), logs = [];
    const registry = steps.reduce((registry, step) => registry.register(step), broker.registry());
    const start = () =>
      launch([folder.cwd], { registry, data: data.cwd, admin: "off", clock, log: (each) => logs.push(each) });
    let launched = await start();
    stack.defer(() => launched.stop());
    const node = {
      folder,
      registry,
      get server() {
        return launched.server;
      },
      status: () => launched.server.flow("a").status(),
      is: (state) => eventually(async () => assert.equal((await node.status()).state, state, node.logged())),
      logged: () => logs.map(({ message }) => message).join("\n"),
      hasLogged: (pattern) => eventually(() => assert.match(node.logged(), pattern)),
      async call(route, body) {
        const [method, path] = route.split(" "), headers = { Authorization: "Bearer admin", Host: "localhost" };
        const response = await adminApp(launched.server, "admin", "worker").request(path, { method, headers, body });
        const text = await response.text();
        assert.ok(response.ok, text);
        return response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
      },
      deadLetters: async () => (await Array.fromAsync(launched.server.flow("a").storedRecords.pages("dead"))).flat(),
      stop: () => launched.stop(),
      async restart(whileStopped) {
        await launched.stop();
        await whileStopped?.();
        launched = await start();
      },
    };
    nodes.push(node);
    return node;
  };
  for (let count = 0; count < size; count++) await join();
  const written = (name = "out.jsonl") => nodes.flatMap(({ folder }) => recordsOf(folder, name));
  return {
    broker,
    nodes,
    node: nodes[0],
    join,
    written,
    send: (records) => broker.append("t", records.map((each) => message(each))),
    /** Waits until the nodes have together written records with just these values of `n`. */
    wrote: (numbers, name) =>
      eventually(() => assert.deepEqual(written(name).map(({ n }) => n).sort((a, b) => a - b), numbers)),
    /** Waits until so many members of the group each have partitions, and all that the topic holds is committed. */
    settled: (members = nodes.length) =>
      eventually(() => {
        const [group] = broker.groups.values();
        assert.deepEqual(Array.from(group.members, ({ owned }) => owned.size > 0), Array(members).fill(true));
        const ends = broker.topics.get("t").map(({ messages }) => messages.length);
        assert.deepEqual(ends.map((_, index) => group.offsets.get(`t/${index}`)), ends);
      }),
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}

export const upTo = (count, from = 0) => Array.from({ length: count - from }, (_, index) => from + index);

/** Records numbered by `n`, with so many different keys in `k`. */
export const numbered = (numbers, keys = 8) => numbers.map((n) => ({ n, k: `k${n % keys}` }));
