import assert from "node:assert/strict";
import { fromPlain, serve } from "../../src/mod.ts";
import { eventually, recordsOf } from "../server/support.ts";
import { scratch } from "../support/cli.ts";
import { natsTest, startNats } from "../support/nats.ts";
import { redisTest, startRedis } from "../support/redis.ts";

/** One test for each adapter that nodes can share. It gets `cluster` on that adapter, and what starts its server. */
export function clusterTest(name, check) {
  for (const [adapter, test, startStore] of [["nats", natsTest, startNats], ["redis", redisTest, startRedis]]) {
    test(`${adapter}: ${name}`, () =>
      check((files, options) => cluster(files, { ...options, startStore }), startStore));
  }
}

/** Servers in this process on one store, by default in NATS. Each has a folder of its own, unless `sharesDisk`. */
export async function cluster(
  files,
  { size = 3, sharesDisk = false, optionsOf = (_number) => ({}), startStore = startNats } = {},
) {
  await using stack = new AsyncDisposableStack();
  const storeServer = stack.use(await startStore()), nodes = [];
  const settings = JSON.stringify({ adapter: storeServer.adapter({ lease: "2s" }) });
  const newFolder = () => stack.use(scratch({ ...files, "sohara.yaml": settings }));
  const folders = Array.from({ length: sharesDisk ? 1 : size + 1 }, newFolder);
  stack.defer(() => Promise.all(nodes.map((node) => node.stop())));
  const join = async () => {
    const number = nodes.length, folder = folders[sharesDisk ? 0 : number], logs = [];
    const options = { admin: "off", port: 0, log: (entry) => logs.push(entry.message), ...optionsOf(number) };
    const { server, worker, stop } = await serve(folder.cwd, options);
    const node = {
      server,
      worker,
      folder,
      logs,
      stop,
      stateOf: async (flow) => (await server.flow(flow).status()).state,
      submit(name, record, more) {
        const flow = server.flow(name);
        return flow.submit(flow.triggers[0], { records: [fromPlain(record)], ...more });
      },
      post(record, headers) {
        const [url] = /http:\S+/.exec(server.services.triggers.list().find(({ type }) => type === "http").detail);
        return fetch(url, { method: "POST", body: JSON.stringify(record), headers })
          .then(async (response) => ({ status: response.status, body: await response.json() }));
      },
    };
    nodes.push(node);
    return node;
  };
  for (let count = 0; count < size; count++) await join();
  const owned = stack.move();
  return {
    storeServer,
    nodes,
    join,
    /** What all nodes have written to a file. */
    written: (name) => folders.flatMap((folder) => recordsOf(folder, name)),
    /** Waits until these nodes each have a share of the flow. */
    sharing: (flow, among = nodes) =>
      eventually(async () => {
        for (const node of among) assert.equal(await node.stateOf(flow), "running");
      }),
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

export const upTo = (count, from = 0) => Array.from({ length: count - from }, (_, index) => from + index);
export const numbersIn = (records) => records.map(({ n }) => n).sort((a, b) => a - b);
