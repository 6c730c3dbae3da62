import assert from "node:assert/strict";
import { natsTest, startNats } from "../support/nats.ts";
import { freePort } from "../support/ports.ts";
import { append, assertSameBytes, noise, put, readAll, text } from "./contract.ts";
import { manage, open } from "./nats_support.ts";
import { eventually } from "./outages.ts";

const account = (limits) =>
  `accounts { shop { jetstream { ${limits} }, users [{ user: me, password: pw }] } }\nno_auth_user: me`;

const LIMITS = {
  "the server's limit": { config: "jetstream { max_file_store: 10MB }" },
  "the account's limit": { config: account("max_file: 10MB") },
  "the size that the account demands": { config: account("max_file: 32MB, max_bytes_required: true") },
  "its own max_bytes": { options: { max_bytes: 16e6 } },
};

const EVENT = noise(60_000), FULL = { name: "StoreUnavailableError", message: /is full/ };
const take = (store, entry = EVENT) => store.commit({ isIntake: true, appends: [{ log: ["in"], entries: [entry] }] });

/** Takes events until the store refuses one, and gives their number. */
async function fill(store) {
  let count = 0;
  await assert.rejects(async () => {
    for (; count < 2000; count++) await take(store);
  }, FULL);
  return count;
}

/** Moves each entry to the end of another log, as a flow does whose destination is down. */
async function move(store, from, to) {
  const { start, end } = await store.bounds([from]);
  for (let offset = start; offset < end; offset++) {
    const { entries } = await store.read([from], offset, 1);
    await store.commit({ appends: [{ log: [to], entries }], trims: [{ log: [from], before: offset + 1 }] });
  }
}

for (const [name, { config, options }] of Object.entries(LIMITS)) {
  natsTest(`nats: at ${name}, a store refuses new work, restarts, drains and takes work again`, async () => {
    await using server = await startNats({ config });
    await using first = await open(server, options);
    await using second = await open(server, options);
    const count = (await Promise.all([first, second].map(fill))).reduce((a, b) => a + b);
    assert.ok(count > 30, `only ${count} events fitted`);
    await Promise.all([first.close(), second.close()]);
    await server.kill();
    await server.start();

    await using store = await open(server, options);
    const lease = await store.acquire(["flow"]);
    // These write more than the limit, so they need the room that compactions free.
    for (const [from, to] of [["in", "a"], ["a", "b"], ["b", "c"], ["c", "d"]]) await move(store, from, to);
    await using fresh = await open(server, options);
    assertSameBytes(Buffer.concat(await readAll(fresh, ["d"])), Buffer.concat(Array(count).fill(EVENT)));
    await store.commit({ lease, trims: [{ log: ["d"], before: count }] });
    assert.ok(await fill(store) > count / 2);
  });
}

natsTest("nats: a full store refuses only the new work among commits that share a write", async () => {
  await using server = await startNats(LIMITS["the server's limit"]);
  await using store = await open(server);
  await assert.rejects(take(store, noise(6e6)), FULL);
  const count = await fill(store);
  const [before, refused, after] = ["a", undefined, "b"].map((entry) =>
    entry ? store.commit(append(["log"], entry)) : take(store, noise(400_000))
  );
  await assert.rejects(refused, FULL);
  assert.deepEqual([(await before).offsets, (await after).offsets], [[0], [1]]);
  assert.equal((await store.bounds(["in"])).end, count);
});

natsTest("nats: a store that its flows have overfilled can still be emptied", async () => {
  await using server = await startNats(LIMITS["the account's limit"]);
  await using store = await open(server);
  const letter = (n) => ({ key: ["letter", n], value: noise(200_000) });
  let count = 0;
  await assert.rejects(async () => {
    for (; count < 100; count++) await store.commit({ writes: [letter(count)] });
  }, FULL);
  for (let n = 0; n < count; n++) await store.commit({ writes: [{ ...letter(n), value: null }] });
  assert.ok(await eventually(async () => (await take(store), fill(store))) > 30);
});

natsTest("nats: a store drains though another stream has taken all the free room", async () => {
  await using server = await startNats(LIMITS["the account's limit"]);
  await using admin = await manage(server);
  await using store = await open(server);
  for (let n = 0; n < 20; n++) await take(store);
  await admin.streams.add({ name: "other", subjects: ["other"] });
  for (const size of [100_000, 1000, 1]) {
    while (!text((await admin.connection.request("other", noise(size))).data).includes("error"));
  }
  assert.ok(await store.acquire(["flow"]));
  await move(store, "in", "out");
  await using fresh = await open(server);
  assert.equal((await readAll(fresh, ["out"])).length, 20);
});

natsTest("nats: a limit on a stream drops none of its messages", async () => {
  await using server = await startNats();
  await using admin = await manage(server);
  await (await open(server)).close();
  await admin.streams.update("sohara_journal", { max_bytes: 8000, discard: "old" });
  await using store = await open(server);
  for (let n = 0; n < 120; n++) {
    await store.commit({ writes: [put(["n"], "x".repeat(n % 50))] });
    const { state } = await admin.streams.info("sohara_journal");
    if (n % 10 === 0 && state.first_seq > 1) await (await open(server)).close();
    assert.ok(state.bytes < 7500);
  }
  assert.equal((await admin.streams.info("sohara_journal")).config.discard, "new");

  await admin.streams.update("sohara_journal", { max_bytes: -1 });
  await using unlimited = await open(server);
  await take(unlimited, noise(3e6));
  await assert.rejects(open(server, { max_bytes: 16e6 }), /`max_bytes` is too small .* give at least \d+MB/);
});

natsTest("nats: an account that demands sizes gets those that it and the server allow", async () => {
  const configs = [
    account("max_bytes_required: true, max_file: 100MB, disk_max_stream_bytes: 8MB"),
    `jetstream { max_file_store: 50MB }\n${account("max_bytes_required: true")}`,
  ];
  for (const config of configs) {
    await using server = await startNats({ config });
    await using store = await open(server);
    assert.deepEqual((await take(store)).offsets, [0]);
  }
});

natsTest("nats: a lone leaf node gets one copy of each stream", async () => {
  const address = `127.0.0.1:${freePort()}`;
  await using _hub = await startNats({ jetstream: false, config: `leafnodes { listen: "${address}" }` });
  await using leaf = await startNats({
    args: ["-n", "leaf"],
    config: `leafnodes { remotes [{ url: "nats://${address}" }] }`,
  });
  await using admin = await manage(leaf);
  assert.ok(admin.connection.info.cluster);
  await using store = await open(leaf);
  assert.deepEqual((await take(store)).offsets, [0]);
  assert.equal((await admin.streams.info("sohara_journal")).config.num_replicas, 1);
  await assert.rejects(open(leaf, { name: "three", replicas: 3 }), /on a lone server/);
});
