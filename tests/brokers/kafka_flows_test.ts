// The `kafka` trigger, source and sink, as the command runs them.

import assert from "node:assert/strict";
import { eventually, spawnServer } from "../server/support.ts";
import { ROOT, scratch, sohara } from "../support/cli.ts";
import { kafkaTest, ownKafka, PASSWORD, USER } from "../support/kafka.ts";
import { administer, consume, createTopic, produce, removeBefore } from "../support/kafka_clients.ts";

const kafka = ownKafka({ isSecure: true });
const soon = (check) => eventually(check, 60_000);
const flowOf = (...steps) => JSON.stringify({ steps });
const step = (kind, { brokers }, options) => ({ kind, type: "kafka", brokers, ...options });
const linesOf = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

async function succeeds(args, folder) {
  const { code, stdout, stderr } = await sohara([...args, "-q"], folder);
  assert.equal(code, 0, stderr);
  return stdout;
}

kafkaTest("a file is loaded into a topic, and the topic is dumped to Parquet", async () => {
  const server = await kafka(), topic = await createTopic(server, { partitions: 3 });
  const people = Array.from({ length: 500 }, (_, id) => ({ id, name: `Zoë ${id % 7}` }));
  using folder = scratch({
    "people.jsonl": linesOf(people),
    "load.yaml": flowOf(step("sink", server, { topic, key: "name", headers: { row: "${id}" }, compression: "snappy" })),
    "dump.yaml": flowOf(
      step("source", server, { topic }),
      { map: { key: "meta('key')", row: "meta('headers').row" } },
      { sort: "id" },
      { file: "people.parquet" },
    ),
  });
  await succeeds(["run", "load.yaml", "people.jsonl"], folder);
  assert.deepEqual(
    (await consume(server, topic)).map(({ payload }) => JSON.parse(payload)).sort((a, b) => a.id - b.id),
    people,
  );
  await succeeds(["run", "dump.yaml"], folder);
  const dumped = await succeeds(["convert", "people.parquet", "--to", "jsonl"], folder);
  assert.equal(dumped, linesOf(people.map((person) => ({ ...person, key: person.name, row: String(person.id) }))));
});

kafkaTest("a run with a group takes only what is new, and does not pass over what retention removed", async () => {
  const server = await kafka(), topic = await createTopic(server);
  using folder = scratch({ "new.yaml": flowOf(step("source", server, { topic, group: "nightly", body: "text" })) });
  for (const text of ["a", "b"]) {
    await produce(server, topic, [text]);
    assert.equal(await succeeds(["run", "new.yaml", "--to", "jsonl"], folder), linesOf([{ text }]));
  }
  await produce(server, topic, ["c", "d", "e"]);
  await removeBefore(server, topic, 0, 4);
  const { code, stderr } = await sohara(["run", "new.yaml"], folder);
  assert.notEqual(code, 0);
  assert.match(stderr, new RegExp(`Kafka removed offsets 2 to 3 of ${topic}/0 unread`));
});

kafkaTest("the example goes on after kill -9, and its group has the offsets", async () => {
  const server = await kafka();
  for (const name of ["orders", "spending"]) await createTopic(server, { name, partitions: 2 });
  const flow = Deno.readTextFileSync(`${ROOT}/flows/spending.yaml`).replaceAll("localhost:9092", server.brokers);
  using folder = scratch({ "spending.yaml": flow });
  const order = (amount, time) =>
    `ada\t${JSON.stringify({ customer: "ada", status: "paid", amount, at: `2026-03-04T${time}:00Z` })}`;
  const committed = async () => {
    const [{ topics }] = await administer(server, (admin) => admin.listConsumerGroupOffsets({ groups: ["spending"] }));
    return topics[0].partitions.reduce((sum, { committedOffset }) => sum + Number(committedOffset), 0);
  };
  await produce(server, "orders", [order(30, "10:00"), "ada\tnot JSON"]);
  {
    await using _ = await spawnServer(folder);
    await soon(async () => assert.equal(await committed(), 2));
  }
  await produce(server, "orders", [order(12, "10:30"), order(1, "12:00")]);
  await using _ = await spawnServer(folder);
  await soon(async () => {
    const [{ key, payload }] = await consume(server, "spending"), { orders, spent } = JSON.parse(payload);
    assert.deepEqual([key, orders, spent], ["ada", 2, 42]);
  });
});

kafkaTest("a flow logs in with a password or an OAuth token, and shows neither", async () => {
  const server = await kafka(), topic = await createTopic(server), tls = { ca: server.folder.path("ca.crt") };
  const part = (claims) =>
    new TextEncoder().encode(JSON.stringify(claims)).toBase64({ alphabet: "base64url", omitPadding: true });
  const token = `${part({ alg: "none" })}.${part({ sub: USER, exp: Date.now() / 1000 + 3600 })}.`;
  await using issuer = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    (request) =>
      request.headers.get("authorization") === `Basic ${btoa(`${USER}:${PASSWORD}`)}`
        ? Response.json({ access_token: token, expires_in: 3600 })
        : Response.json({ error: "invalid_client" }, { status: 401 }),
  );
  const logins = (secret) => [
    { mechanism: "scram-sha-512", username: USER, password: secret },
    { oauth2: { token_url: `http://127.0.0.1:${issuer.addr.port}/`, client_id: USER, client_secret: secret } },
  ];
  using folder = scratch({ "in.jsonl": '{"a":1}\n' });
  const load = (auth) => {
    folder.write("load.yaml", flowOf(step("sink", { brokers: server.addresses.SASL }, { topic, tls, auth })));
    return sohara(["run", "load.yaml", "in.jsonl"], folder);
  };
  for (const auth of logins(PASSWORD)) assert.equal((await load(auth)).code, 0);
  for (const auth of logins("not-the-s3cret")) {
    const { stderr } = await load(auth);
    assert.match(stderr, /refused.*the options under `auth/);
    assert.doesNotMatch(stderr, /s3cret/);
  }
  assert.equal((await consume(server, topic)).length, 2);
});

Deno.test("the checker names each mistake in a kafka step", async () => {
  const mistakes = [
    [{ brokers: "kafka://app:s3cret@127.0.0.1:1" }, /write each broker as "host:9092"/],
    [{ brokers: " , " }, /at least one broker/],
    [{ topic: "a b" }, /"a b" is no name of a Kafka topic/],
    [{ auth: { username: "app", password: "s3cret" } }, /a "mechanism" \(plain, /],
  ];
  const flows = mistakes.map((
    [options],
    at,
  ) => [`${at}.yaml`, flowOf(step("sink", { brokers: "127.0.0.1:1" }, { topic: "t", ...options }))]);
  using folder = scratch(Object.fromEntries(flows));
  const { stdout, stderr } = await sohara(["check", "."], folder);
  for (const [, said] of mistakes) assert.match(stdout + stderr, said);
});

const START = 3_600_000 * (Math.floor(Date.now() / 3_600_000) - 6);
/** Clicks of 50 users on 3 pages, one a second. They are large, so that a partition takes several fetches. */
const CLICKS = Array.from({ length: 4 * 3600 }, (_, second) => ({
  ...{ user: `u${second % 50}`, page: `p${second % 3}`, pad: "x".repeat(800) },
  at: new Date(START + 1000 * second).toISOString(),
}));
const HOURLY = { type: "aggregate", group_by: "page", window: { size: "1h", time: "at" }, reduce: { n: "count" } };
const countsIn = (lines) => lines.split("\n").filter(Boolean).map((line) => JSON.parse(line).n);

kafkaTest(
  "a run's windows take a topic in the order of time, also where many messages have one timestamp",
  async () => {
    const server = await kafka(), topic = await createTopic(server, { partitions: 12 });
    using folder = scratch({ "count.yaml": flowOf(step("source", server, { topic }), HOURLY) });
    await produce(server, topic, CLICKS.map((click) => `${click.user}\t${JSON.stringify(click)}`));
    assert.deepEqual(countsIn(await succeeds(["run", "count.yaml", "--to", "jsonl"], folder)), Array(12).fill(1200));
  },
);

kafkaTest("a backlog is passed on under another key in the order of time, and counted whole", async () => {
  const server = await kafka(), { brokers } = server;
  const [clicks, pages] = await Promise.all([12, 3].map((partitions) => createTopic(server, { partitions })));
  const served = (topic, key_field, ...steps) =>
    JSON.stringify({ triggers: [{ type: "kafka", brokers, topic, key_field }], steps });
  const sink = step("sink", server, { topic: pages, key: "page" });
  using loading = scratch({
    "clicks.jsonl": linesOf(CLICKS),
    "load.yaml": flowOf(step("sink", server, { topic: clicks, key: "user", timestamp: "at" })),
  });
  await succeeds(["run", "load.yaml", "clicks.jsonl"], loading);
  using folder = scratch({
    "rekey.yaml": served(clicks, "user", { type: "dedup", keys: ["user", "at"] }, { drop: "pad" }, sink),
    "count.yaml": served(pages, "page", HOURLY, { file: "counts.jsonl" }),
  });
  await using _ = await spawnServer(folder);
  await soon(() => assert.deepEqual(countsIn(folder.read("counts.jsonl")), Array(12).fill(1200)));
  const sent = await consume(server, pages);
  assert.ok(sent.every(({ ts, payload }) => ts === Date.parse(JSON.parse(payload).at)));
  assert.ok(sent.every(({ partition, ts }, at) => partition !== sent[at - 1]?.partition || ts > sent[at - 1].ts));
});

kafkaTest("a `timestamp` that Kafka can't take fails its record alone", async () => {
  const server = await kafka(), topic = await createTopic(server);
  const times = ["2020-01-01", "1969-01-01", "2999-01-01", "soon", null, "1999-01-01"], before = Date.now();
  using folder = scratch({
    "in.jsonl": linesOf(times.map((at) => ({ at }))),
    "load.yaml": flowOf(step("sink", server, { topic, timestamp: "at", on_error: "continue" })),
  });
  await sohara(["run", "load.yaml", "in.jsonl"], folder);
  const stored = (await consume(server, topic)).map(({ ts }) => ts >= before ? "now" : ts);
  assert.deepEqual(stored, [Date.parse(times[0]), "now", Date.parse(times[5])]);
  assert.match(
    (await sohara(["dead-letters", "load.yaml"], folder)).stdout,
    /before 1970[^]*INVALID_TIMESTAMP|INVALID_TIMESTAMP[^]*before 1970/,
  );
});
