import assert from "node:assert/strict";
import FORMAT_1 from "../fixtures/nats_format_1.json" with { type: "json" };
import { natsTest, startNats, startNatsCluster } from "../support/nats.ts";
import { append, assertSameBytes, contract, listAll, noise, put, readAll, text } from "./contract.ts";
import { manage, open } from "./nats_support.ts";
import { eventually, outageContract, startRelay } from "./outages.ts";

for (const [name, check] of Object.entries(contract)) {
  natsTest(`nats: ${name}`, async () => {
    await using server = await startNats();
    await using store = await open(server);
    await using other = await open(server);
    await check(store, other);
  });
}

for (const [name, check] of Object.entries(outageContract)) {
  natsTest(`nats: ${name}`, async () => {
    await using server = await startNats();
    await check(server, open);
  });
}

natsTest("nats: a broadcast is stored nowhere", async () => {
  await using server = await startNats();
  await using admin = await manage(server);
  await using store = await open(server);
  await store.publish("news", [noise(1000)]);
  assert.equal((await admin.streams.info("sohara_journal")).state.last_seq, 0);
});

natsTest("nats: a store of format 1, with broadcasts in its journal, opens and takes more", async () => {
  await using server = await startNats();
  await using admin = await manage(server);
  for (const { config, messages } of FORMAT_1) {
    await admin.streams.add(config);
    for (const [subject, data] of messages) await admin.connection.request(subject, Uint8Array.fromBase64(data));
  }
  await using store = await open(server);
  assert.equal(text((await store.get(["a", 7])).value), "seven");
  const lease = await store.acquire(["flow"]);
  assert.deepEqual((await store.commit({ lease, ...append(["log"], "3") })).offsets, [2]);
  assert.deepEqual((await readAll(store, ["log"])).map(text), ["1", "2", "3"]);
});

natsTest("nats: the streams level off, and a new node and one that was cut off both get the whole store", async () => {
  await using server = await startNats();
  await using admin = await manage(server);
  await using relay = startRelay(server);
  await using absent = await open(relay);
  relay.cut();
  const writers = [await open(server), await open(server)];
  const entries = Array(100).fill(noise(2000));
  await Promise.all(writers.map(async (store, w) => {
    for (let round = 0; round < 150; round++) {
      await store.commit({
        writes: [put(["kept", w, round], "x".repeat(10_000)), { key: ["kept", w, round % 7 * 9], value: null }],
        appends: [{ log: ["log", w], entries }],
        trims: [{ log: ["log", w], before: 100 * round }],
      });
    }
  }));
  const expected = await listAll(writers[0], ["kept"]);
  await Promise.all(writers.map((store) => store.close()));

  const sizeOf = async (name) => (await admin.streams.info(name)).state.bytes;
  assert.ok(await sizeOf("sohara_journal") + await sizeOf("sohara_snapshots") < 30e6, "over 60 MB were committed");
  relay.mend();
  await using fresh = await open(server);
  for (const store of [fresh, absent]) {
    assert.deepEqual(await eventually(() => listAll(store, ["kept"])), expected);
    assertSameBytes(Buffer.concat(await readAll(store, ["log", 1])), Buffer.concat(entries));
  }
});

natsTest("nats: a message that arrives late or twice undoes nothing", async () => {
  await using server = await startNats();
  await using admin = await manage(server);
  await using store = await open(server);
  await store.commit({ writes: [put(["cursor"], "1")] });
  await store.commit({ writes: [put(["cursor"], "2")] });
  const { subject, data } = await admin.streams.getMessage("sohara_journal", { seq: 1 });
  await admin.connection.request(subject, data);
  assert.equal(text((await store.get(["cursor"])).value), "2");
});

natsTest("nats: a node follows a server that has lost its latest messages", async () => {
  await using server = await startNats();
  await using relay = startRelay(server);
  await using store = await open(relay);
  await store.commit(append(["log"], "lost"));
  relay.cut();
  await server.kill();
  await Deno.remove(`${server.folder}/jetstream`, { recursive: true });
  await server.start();
  await using other = await open(server);
  await other.commit(append(["log"], "new"));
  relay.mend();
  assert.deepEqual((await eventually(() => readAll(store, ["log"]))).map(text), ["new"]);
});

natsTest("nats: a damaged, newer or foreign store is refused", async () => {
  await using server = await startNats();
  await using admin = await manage(server);
  {
    await using store = await open(server);
    for (const entry of "abc") await store.commit(append(["log"], entry));
  }
  const damaged = { name: "StoreDamagedError", message: /"sohara" on NATS at .* is damaged/ };
  await admin.streams.deleteMessage("sohara_journal", 2);
  await assert.rejects(open(server), damaged);
  await admin.streams.purge("sohara_journal");
  await assert.rejects(open(server), damaged);
  await admin.streams.update("sohara_journal", { description: "Sohara store, format 2" });
  await assert.rejects(open(server), { name: "StoreVersionError" });
  await admin.streams.add({ name: "theirs_journal" });
  await assert.rejects(open(server, { name: "theirs" }), /is not Sohara's/);
});

natsTest("nats: a server without JetStream, no server and a bad address are each explained", async () => {
  await using server = await startNats({ jetstream: false });
  await assert.rejects(open(server), /--jetstream/);
  await server.kill();
  await assert.rejects(open(server), /can't connect to NATS at 127.0.0.1:\d+: connection refused/);
  await assert.rejects(open({ url: "http://me:secret@127.0.0.1" }), /"http:\/\/127.0.0.1" is no NATS address/);
});

natsTest("nats: credentials come from options or the address, and stay out of errors", async () => {
  await using server = await startNats({ args: ["--user", "me", "--pass", "p@ss"] });
  await (await open(server, { user: "me", password: "p@ss" })).close();
  await (await open({ url: server.url.replace("//", "//me:p%40ss@") })).close();
  await assert.rejects(open({ url: server.url.replace("//", "//me:wrong@") }), ({ message }) => {
    return /Authorization/.test(message) && !message.includes("wrong");
  });
  await using tokenServer = await startNats({ args: ["--auth", "t0ken"] });
  await (await open(tokenServer, { token: "t0ken" })).close();
});

natsTest("nats: TLS checks the server, and is not given up when asked for", async () => {
  await using plain = await startNats();
  await assert.rejects(open(plain, { tls: true }), /tls/);
  await assert.rejects(open({ url: plain.url.replace("nats:", "tls:") }), /tls/);

  const openssl = async (args) => {
    const options = { args: `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes ${args}`.split(" ") };
    const { success, stderr } = await new Deno.Command("openssl", { ...options, cwd: plain.folder }).output();
    assert.ok(success, text(stderr));
  };
  await openssl("-subj /CN=authority -keyout ca.key -out ca.pem");
  await openssl(
    "-subj /CN=node -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key " +
      "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
  );
  const [ca, cert, key] = ["ca", "cert", "key"].map((name) => `${plain.folder}/${name}.pem`);
  await using server = await startNats({
    args: ["--tlsverify", "--tlscacert", ca, "--tlscert", cert, "--tlskey", key],
  });
  await assert.rejects(open(server, { tls: { cert, key } }), /certificate/);
  await assert.rejects(open({ url: `localhost:${server.port}` }, { tls: { ca, cert, key } }), /does not match/);
  await using store = await open(server, { tls: { ca, cert, key } });
  assert.deepEqual((await store.commit(append(["log"], "a"))).offsets, [0]);
});

natsTest("nats: a cluster keeps every acknowledged commit when the journal's leader is killed", async () => {
  await using cluster = await startNatsCluster();
  await using store = await open(cluster);
  await using other = await open(cluster);
  await using admin = await manage(cluster);
  const { config, cluster: { leader } } = await admin.streams.info("sohara_journal");
  assert.equal(config.num_replicas, 3);

  const acknowledged = new Map();
  await Promise.all([store, other].map(async (handle, w) => {
    for (let i = 0; i < 60; i++) {
      if (w === 0 && i === 30) cluster.servers[leader.slice(1)].signal("SIGKILL");
      const { offsets } = await eventually(() => handle.commit(append(["log"], `${w} ${i}`)));
      acknowledged.set(offsets[0], `${w} ${i}`);
    }
  }));
  assert.equal(acknowledged.size, 120);
  for (const handle of [store, other]) {
    const log = (await eventually(() => readAll(handle, ["log"]))).map(text);
    for (const [offset, entry] of acknowledged) assert.equal(log[offset], entry);
  }
});
