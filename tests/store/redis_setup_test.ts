import assert from "node:assert/strict";
import { certificateFolder } from "../support/certificates.ts";
import { freePort } from "../support/ports.ts";
import { redisTest, startRedis } from "../support/redis.ts";
import { append, bytes, never, put, text } from "./contract.ts";
import { open } from "./redis_support.ts";

/** The ACL rules that the manual gives. */
const [, RULES] = /^\s*user sohara on >\S+ (.*)$/m.exec(
  Deno.readTextFileSync(new URL("../../docs/stores.md", import.meta.url)),
);

async function assertWorks(server, config) {
  await using store = await open(server, config);
  const heard = Promise.withResolvers(), lease = await store.acquire(["flow"]);
  await store.subscribe("news", heard.resolve, never);
  await store.commit({ lease, isIntake: true, writes: [put(["a", 1], "1")], ...append(["log"], "x") });
  await store.publish("news", [bytes("hello")]);
  assert.deepEqual((await heard.promise).map(text), ["hello"]);
  for (const reverse of [false, true]) assert.equal((await store.list(["a"], { reverse })).length, 1);
  assert.equal(text((await store.read(["log"], 0)).entries[0]), "x");
}

redisTest(
  "redis: a server that may evict keys or lose writes is refused by the setting's name, unless accepted",
  async () => {
    await using server = await startRedis();
    for (
      const [name, unsafe, safe, risk, other] of [
        ["maxmemory-policy", "volatile-lru", "noeviction", "eviction", "lost_writes"],
        ["appendfsync", "everysec", "always", "lost_writes", "eviction"],
        ["no-appendfsync-on-rewrite", "yes", "no", "lost_writes", "eviction"],
        ["appendonly", "no", "yes", "lost_writes", "eviction"],
      ]
    ) {
      server.cli("CONFIG", "SET", name, unsafe);
      const message = new RegExp(`${name} is ${unsafe}, and must be ${safe}.*accept: \\[.*${risk}\\]`);
      for (const accept of [undefined, [other]]) {
        await assert.rejects(open(server, { name, accept }), {
          name: "UsageError",
          message,
        });
      }
      assert.equal(server.cli("KEYS", `${name}:*`), "");
      await assertWorks(server, { name, accept: [risk] });
      server.cli("CONFIG", "SET", name, safe);
    }
  },
);

redisTest("redis: a server that does not tell its settings is refused, unless accepted", async () => {
  await using server = await startRedis({ "rename-command": ["CONFIG", ""] });
  await assert.rejects(open(server), /may lose acknowledged.*appendfsync can't be read.*accept: \[lost_writes\]/);
  await assertWorks(server, { accept: ["lost_writes"] });
  server.cli("ACL", "SETUSER", "default", "-info");
  await assert.rejects(open(server, { accept: ["lost_writes"] }), /maxmemory-policy can't be read/);
  await assertWorks(server, { accept: ["lost_writes", "eviction"] });
});

redisTest("redis: stores of other names or databases share nothing, not even broadcasts", async () => {
  await using server = await startRedis();
  await using store = await open(server);
  const heard = Promise.withResolvers();
  await store.subscribe("news", heard.resolve, never);
  for (const config of [{ name: "other" }, { url: `${server.url}/3` }]) await assertWorks(server, config);
  await store.publish("news", [bytes("ours")]);
  assert.deepEqual((await heard.promise).map(text), ["ours"]);
  assert.deepEqual(await store.list(["a"]), []);
  await assert.rejects(open(server, { url: `${server.url}/99` }), /DB index is out of range/);
});

redisTest("redis: a newer or foreign store, no server and a bad address are each explained", async () => {
  await using server = await startRedis();
  await assertWorks(server);
  server.cli("HSET", "sohara:head", "format", 2);
  await assert.rejects(open(server), { name: "StoreVersionError" });
  for (const name of ["head", "index"]) {
    server.cli("SET", `${name}:${name}`, "theirs");
    await assert.rejects(open(server, { name }), /choose another `name`/);
  }
  await server.kill();
  await assert.rejects(open(server), { name: "StoreUnavailableError", message: /127\.0\.0\.1:\d+: .*ECONNREFUSED/ });
  const host = `127.0.0.1:${server.port}`;
  for (
    const url of [
      "",
      host,
      `http://${host}`,
      `redis://${host}/hunter2`,
      `redis://:hunter2%@${host}`,
      `redis://${host}?password=hunter2`,
    ]
  ) {
    await assert.rejects(open({ url }), ({ name, message }) => name === "UsageError" && !message.includes("hunter2"));
  }
});

redisTest("redis: Redis Cluster is refused", async () => {
  // A node also listens 10,000 ports higher.
  let port = freePort();
  while (port > 55_000) port = freePort();
  await using server = await startRedis({ "cluster-enabled": "yes", port });
  const refused = /is Redis Cluster, which the redis adapter does not support/;
  await assert.rejects(open(server), refused);
  server.cli("ACL", "SETUSER", "default", "-info");
  await assert.rejects(open(server, { accept: ["eviction", "lost_writes"] }), refused);
});

redisTest(
  "redis: a login comes from options or the URL, needs only the manual's rights, and stays out of errors",
  async () => {
    await using server = await startRedis();
    server.cli("ACL", "SETUSER", "sohara", "on", ">p@ss/word", ...RULES.split(" "));
    server.cli("ACL", "SETUSER", "mute", "on", ">p@ss/word", "~*", "+@all", "resetchannels");
    server.cli("CONFIG", "SET", "requirepass", "hunter2");
    const withLogin = (login) => ({ url: server.url.replace("//", `//${login}@`) });
    await assertWorks(server, { user: "sohara", password: "p@ss/word" });
    await assertWorks(withLogin("sohara:p%40ss%2Fword"));
    await assertWorks(withLogin(":hunter2"));
    await assertWorks(withLogin(":wrong"), { password: "hunter2" });
    await assert.rejects(open(server), /wants a login/);
    await assert.rejects(open(server, { user: "mute", password: "p@ss/word" }), /does not let this user run PUBLISH/);
    const error = await open(withLogin("sohara:hunter2")).catch((error) => error);
    assert.match(error.message, /refused the user or the password/);
    assert.doesNotMatch(Deno.inspect(error), /hunter2/);
  },
);

redisTest("redis: TLS checks the server's authority and name, and is not given up when asked for", async () => {
  using pki = certificateFolder();
  for (const name of ["ca", "other"]) pki.selfSigned(name, "ca");
  pki.issue("right", { by: "ca", extensions: "subjectAltName=IP:127.0.0.1" });
  pki.issue("misnamed", { by: "ca", extensions: "subjectAltName=DNS:localhost" });
  pki.issue("old", { by: "other", subject: "localhost" });
  const port = freePort(), secure = { url: `rediss://127.0.0.1:${port}` };
  const identity = (name) => ({ cert: pki.path(`${name}.crt`), key: pki.path(`${name}.key`) });
  const tls = { ca: pki.path("ca.crt"), ...identity("right") };
  const start = (name) =>
    startRedis({
      "tls-port": port,
      "tls-ca-cert-file": tls.ca,
      "tls-cert-file": identity(name).cert,
      "tls-key-file": identity(name).key,
    });
  const refused = { name: "StoreUnavailableError", message: /certificate/ };
  {
    await using server = await start("right");
    await assertWorks(secure, { tls });
    for (const wrong of [undefined, { ...tls, ca: pki.path("other.crt") }, { ca: tls.ca }]) {
      await assert.rejects(open(secure, { tls: wrong }), refused);
    }
    await assert.rejects(open(secure, { tls: { ca: pki.path("missing") } }), /can't read .*missing/);
    await assert.rejects(open({ url: `redis://127.0.0.1:${port}` }), /whether it wants TLS/);
    await assert.rejects(open(server, { tls: true }), refused);
  }
  for (const [name, host] of [["misnamed", "127.0.0.1"], ["old", "localhost"]]) {
    await using _ = await start(name);
    await assert.rejects(open({ url: `rediss://${host}:${port}` }, { tls }), refused);
  }
});
