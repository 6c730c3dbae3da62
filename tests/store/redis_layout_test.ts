// The fixture is the list of commands that remake a store of format 1. It must never change.
import assert from "node:assert/strict";
import { Redis } from "ioredis";
import FORMAT_1 from "../fixtures/redis_format_1.json" with { type: "json" };
import { redisTest, startRedis } from "../support/redis.ts";
import { append, put, readAll, text } from "./contract.ts";
import { open } from "./redis_support.ts";

const KEYS = [["a", 7], ["a", "long".repeat(40)], ["a", "é😀\0"]];

async function fill(store) {
  await store.commit({ writes: KEYS.map((key, i) => put(key, `value ${i}`)), ...append(["log"], "0", "1") });
  await store.commit({ ...append(["log"], "2", "3"), offsetWrites: [{ key: ["at"], index: 1 }] });
  await store.commit({ ...append(["log"], "4"), trims: [{ log: ["log"], before: 3 }] });
  await store.acquire(["flow"], "a note");
}

function connect({ port }) {
  const client = new Redis({ host: "127.0.0.1", port, protocol: 2 });
  return Object.assign(client, { [Symbol.asyncDispose]: () => client.quit() });
}

/** Each byte is one character, and each random id is replaced by one that tells its place. */
async function commandsOf(client) {
  const commands = [];
  for (const key of (await client.keys("*")).sort()) {
    const type = await client.type(key), read = (command, ...args) => client.callBuffer(command, key, ...args);
    if (type === "hash") {
      for (const field of (await read("HKEYS")).sort(Buffer.compare)) {
        commands.push(["HSET", key, field, await read("HGET", field)]);
      }
    } else if (type === "zset") {
      for (const member of await read("ZRANGE", 0, -1)) {
        commands.push(["ZADD", key, await read("ZSCORE", member), member]);
      }
    } else if (type === "stream") {
      for (const [id, fields] of await read("XRANGE", "-", "+")) commands.push(["XADD", key, id, ...fields]);
    } else commands.push(["SET", key, await read("GET"), "PX", "1"]);
  }
  const ids = new Map(), numbered = (id) => ids.getOrInsert(id, String(ids.size).padStart(id.length, "0"));
  return commands.map((command) =>
    command.map((part) => part.toString("latin1").replace(/[\da-f]{8}-[\da-f-]{27}/g, numbered))
  );
}

redisTest("redis: a store is written in the layout of format 1", async () => {
  await using server = await startRedis();
  await using store = await open(server);
  await using client = connect(server);
  await fill(store);
  assert.deepEqual(await commandsOf(client), FORMAT_1);
});

redisTest("redis: a store of format 1, left by a process that held a lease, opens and takes more", async () => {
  await using server = await startRedis();
  await using client = connect(server);
  for (const [name, ...args] of FORMAT_1.filter(([name]) => name !== "SET")) {
    await client.call(name, args.map((part) => Buffer.from(part, "latin1")));
  }
  await using store = await open(server);
  const listed = (await store.list(["a"])).map(({ key, value, version }) => [key, text(value), version]);
  assert.deepEqual(listed, KEYS.map((key, i) => [key, `value ${i}`, 1]));
  assert.equal(text((await store.get(["at"])).value), "3");
  const lease = await store.acquire(["flow"]);
  assert.deepEqual(await store.commit({ lease, ...append(["log"], "5") }), { version: 6, offsets: [5] });
  assert.deepEqual((await readAll(store, ["log"])).map(text), ["3", "4", "5"]);
});
