import assert from "node:assert/strict";
import { StoreUnavailableError } from "../../src/contracts/store.ts";
import { scratch } from "../support/cli.ts";
import { redisTest, startRedis } from "../support/redis.ts";
import { append, listAll, never, noise, pause, put, readAll, text } from "./contract.ts";
import { eventually, startRelay } from "./outages.ts";
import { open } from "./redis_support.ts";

const logOf = async (store) => (await eventually(() => readAll(store, ["log"]))).map(text);

/** Sends bytes as a client would, and gives the start of the reply. */
async function send({ port }, request) {
  using connection = await Deno.connect({ hostname: "127.0.0.1", port });
  const reply = new Uint8Array(1000);
  await connection.write(request);
  return text(reply.subarray(0, await connection.read(reply)));
}

/** Gives the bytes of a commit that has failed for its caller, and that the server has not seen. */
async function lostCommit(relay, store, entry, meanwhile = () => {}) {
  const request = relay.intercept(entry);
  const failing = assert.rejects(store.commit(append(["log"], entry)), StoreUnavailableError);
  await meanwhile(await request);
  relay.cut();
  await failing;
  relay.mend();
  return request;
}

redisTest("redis: a commit whose reply is lost is not sent again, and one that comes late is void", async () => {
  await using server = await startRedis();
  await using relay = startRelay(server);
  await using store = await open(relay);
  await store.commit(append(["log"], "first"));
  await lostCommit(relay, store, "unanswered", (request) => send(server, request));
  await eventually(() => store.commit(append(["log"], "second")));
  const late = await lostCommit(relay, store, "delayed");
  await eventually(() => store.commit(append(["log"], "third")));
  assert.match(await send(server, late), /late/);
  assert.deepEqual(await logOf(store), ["first", "unanswered", "second", "third"]);
});

redisTest("redis: a flushed script cache goes unnoticed", async () => {
  await using server = await startRedis();
  await using store = await open(server);
  await store.commit(append(["log"], "a"));
  server.cli("SCRIPT", "FLUSH");
  await store.commit(append(["log"], "b"));
  assert.deepEqual((await readAll(store, ["log"])).map(text), ["a", "b"]);
});

redisTest("redis: a commit with more of everything than Lua can unpack is made whole", async () => {
  await using server = await startRedis();
  await using store = await open(server);
  const keys = Array.from({ length: 10_000 }, (_, i) => ["many", i]);
  const { offsets } = await store.commit({
    checks: keys.map((key) => ({ key, version: null })),
    writes: keys.map((key) => put(key, "x")),
    appends: keys.map((log) => ({ log, entries: [noise(1)] })),
  });
  assert.deepEqual(offsets, keys.map(() => 0));
  assert.equal((await store.getMany(keys)).filter(Boolean).length, keys.length);
  assert.equal((await store.list(["many"], { limit: Infinity })).length, keys.length);
  const trims = keys.map((log) => ({ log, before: 1 }));
  await store.commit({ writes: keys.map((key) => ({ key, value: null })), trims });
  assert.deepEqual(
    server.cli("KEYS", "*").split("\n").sort(),
    ["bounds", "epochs", "head", "index"].map((key) => `sohara:${key}`),
  );
});

redisTest("redis: a commit that would meet a foreign key or a forbidden command changes nothing", async () => {
  await using server = await startRedis();
  await using store = await open(server);
  const change = (log) => ({ writes: [put(["a"], "1")], ...append([log], "x") });
  await store.commit(append(["log"], "a"));
  server.cli("SET", "sohara:log:$taken\x01", "foreign");
  await assert.rejects(store.commit(change("taken")), { name: "StoreDamagedError" });
  server.cli("ACL", "SETUSER", "default", "-xadd");
  await assert.rejects(open(server), /does not let this user run XADD/);
  // Redis 6 can't be asked about rights, so there they are checked only for a new connection.
  if (!/redis_version:6/.test(server.cli("INFO"))) await assert.rejects(store.commit(change("log")), /run XADD/);
  assert.equal(await store.get(["a"]), undefined);
});

redisTest(
  "redis: a full server refuses intake first, then large commits, and never those that finish work",
  async () => {
    await using server = await startRedis({ maxmemory: "8mb" });
    await using store = await open(server);
    const fill = async (isIntake) => {
      for (let count = 0;; count++) {
        const change = {
          isIntake,
          writes: [put(["count"], "")],
          appends: [{ log: ["log"], entries: [noise(100_000)] }],
        };
        const error = await store.commit(change).then(() => {}, (error) => error);
        if (error) return assert.match(error.message, /is full.*maxmemory/) ?? count;
      }
    };
    const taken = await fill(true), written = await fill(false);
    assert.ok(taken > 20 && written > 3, `${taken} and ${written}`);
    assert.equal((await store.bounds(["log"])).end, taken + written);

    server.cli("CONFIG", "SET", "maxmemory", "4mb");
    await using restarted = await open(server);
    const lease = await restarted.acquire(["flow"]);
    const [refused, finished] = await Promise.allSettled([
      restarted.commit({ writes: [{ key: ["large"], value: noise(100_000) }] }),
      restarted.commit({ lease, writes: [put(["cursor"], "end")], trims: [{ log: ["log"], before: taken + written }] }),
    ]);
    assert.deepEqual([refused.status, finished.status], ["rejected", "fulfilled"]);
    assert.equal(text((await store.get(["cursor"])).value), "end");
    await eventually(() => store.commit({ isIntake: true, ...append(["log"], "more") }));
  },
);

redisTest("redis: a server that is loading is waited for", async () => {
  await using server = await startRedis({
    appendonly: "no",
    rdbcompression: "no",
    "key-load-delay": 2000,
    "loading-process-events-interval-bytes": 1024,
  });
  const accept = ["lost_writes"];
  {
    await using store = await open(server, { accept });
    await store.commit({ appends: Array.from({ length: 300 }, (_, i) => ({ log: [i], entries: [noise(1000)] })) });
  }
  server.cli("SAVE");
  await server.kill();
  await server.start("Loading RDB");
  await using store = await open(server, { accept });
  assert.deepEqual(await store.bounds([299]), { start: 0, end: 1 });
});

redisTest(
  "redis: a server that has become a replica is neither written nor read, until it is the primary again",
  async () => {
    await using server = await startRedis();
    using silent = Deno.listen({ hostname: "127.0.0.1", port: 0 });
    await using store = await open(server);
    await store.commit(append(["log"], "a"));
    server.cli("REPLICAOF", "127.0.0.1", silent.addr.port);
    const isReplica = { name: "StoreUnavailableError", message: /is a replica/ };
    await assert.rejects(store.commit(append(["log"], "refused")), isReplica);
    await assert.rejects(store.get(["a"]), isReplica);
    await assert.rejects(open(server), isReplica);
    server.cli("REPLICAOF", "NO", "ONE");
    await eventually(() => store.commit(append(["log"], "b")));
    assert.deepEqual(await logOf(store), ["a", "b"]);
  },
);

redisTest("redis: a flushed store is noticed by running nodes and by those that start", async () => {
  await using server = await startRedis();
  using data = scratch();
  await using store = await open(server, {}, data.cwd);
  await using idle = await open(server);
  const gone = { name: "StoreDamagedError", message: /is gone/ };
  const waiting = assert.rejects(store.wait(["log"], 1, never), gone);
  await store.commit(append(["log"], "a"));
  server.cli("FLUSHALL");
  await assert.rejects(store.commit(append(["log"], "b")), gone);
  await waiting;
  const { message } = await open(server, {}, data.cwd).catch((error) => error);
  assert.equal(server.cli("DBSIZE"), "0");

  await Deno.remove(/is gone.*delete (.*) to begin/.exec(message)[1]);
  await using fresh = await open(server, {}, data.cwd);
  await fresh.commit(append(["log"], "new"));
  for (const old of [store, idle]) await assert.rejects(old.get(["a"]), { name: "StoreDamagedError" });
});

redisTest(
  "redis: a server that lost its last commits is noticed, even once others have committed past them",
  async () => {
    await using server = await startRedis({ appendonly: "no" });
    const accept = ["lost_writes"];
    await using unharmed = await open(server, { accept });
    await using ahead = await open(server, { accept });
    await ahead.commit(append(["log"], "kept"));
    assert.deepEqual(await logOf(unharmed), ["kept"]);
    server.cli("SAVE");
    await ahead.commit(append(["log"], "lost"));
    await server.kill();
    await server.start();
    for (const entry of "abc") await eventually(() => unharmed.commit(append(["log"], entry)));
    await assert.rejects(eventually(() => ahead.commit(append(["log"], "stale"))), /has lost commits/);
    assert.deepEqual(await logOf(unharmed), ["kept", "a", "b", "c"]);
  },
);

redisTest("redis: a key that was evicted or deleted is damage, and no empty store", async () => {
  await using server = await startRedis();
  for (const [name, key] of Object.entries({ a: "entries", b: "index", c: "bounds", d: "log:$log\x01", e: "head" })) {
    await using store = await open(server, { name });
    await store.commit({ writes: [put(["a"], "1")], ...append(["log"], "x") });
    assert.equal(server.cli("DEL", `${name}:${key}`), "1");
    await assert.rejects(readAll(store, ["log"]), { name: "StoreDamagedError" }, key);
    await assert.rejects(store.commit(append(["log"], "y")), { name: "StoreDamagedError" }, key);
  }
});

redisTest("redis: every acknowledged commit outlasts kill -9 of the server, whole", async () => {
  await using server = await startRedis();
  await using store = await open(server);
  const acknowledged = [];
  const writing = (async () => {
    for (let n = 0; n < 150; n++) {
      const change = { writes: [put(["n", n], "")], ...append(["log"], String(n)) };
      await store.commit(change).then(() => acknowledged.push(n), () => pause(50));
    }
  })();
  while (acknowledged.length < 50) await pause(1);
  await server.kill();
  await server.start();
  await writing;
  const logged = (await logOf(store)).map(Number);
  assert.deepEqual((await listAll(store, ["n"])).map(({ key }) => key[1]), logged);
  assert.deepEqual(acknowledged.filter((n) => !logged.includes(n)), []);
});
