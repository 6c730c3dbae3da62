// The adapter against a real broker. The tests share one, and run in turn, so some of them may stop it.

import assert from "node:assert/strict";
import { Producer, stringSerializers } from "@platformatic/kafka";
import { Cluster } from "../../src/brokers/kafka/cluster.ts";
import adapter from "../../src/brokers/kafka/mod.ts";
import { readBatches } from "../../src/brokers/kafka/record_reader.ts";
import { fetch } from "../../src/brokers/kafka/requests.ts";
import { eventually } from "../server/support.ts";
import { kafkaTest, ownKafka, PASSWORD, startKafka, USER } from "../support/kafka.ts";
import {
  addPartitions,
  administer,
  consume,
  createTopic,
  kcat,
  produce,
  removeBefore,
} from "../support/kafka_clients.ts";
import { freePort } from "../support/ports.ts";
import { brokerContract } from "./contract.ts";
import { contextOf, Member, textOf } from "./member.ts";

const kafka = ownKafka({ isSecure: true });
const numbers = (count, first = 0) => Array.from({ length: count }, (_, index) => String(first + index));
const soon = (check) => eventually(check, 60_000);

brokerContract({
  name: "kafka",
  test: kafkaTest,
  adapter,
  keeps: "log",
  sharing: "partitions",
  hasKeys: true,
  can: ["removeFirst", "addPartition", "outage"],
  async place({ partitions }) {
    const server = await kafka(), topic = await createTopic(server, { partitions }), brokers = [server.brokers];
    return {
      ...{ reading: { brokers, topic }, writing: { brokers }, topic, tooLarge: 2 ** 21 },
      removeFirst: (count) => removeBefore(server, topic, 0, count),
      addPartition: () => addPartitions(server, topic, partitions + 1),
      stop: () => server.kill(),
      start: () => server.start(),
    };
  },
});

/** A new topic, and the ways to it. */
async function setUp(wanted, options) {
  const server = await kafka(), topic = await createTopic(server, wanted), group = crypto.randomUUID();
  const reading = { brokers: [server.brokers], topic, ...options }, producer = adapter.produce(reading, contextOf());
  const messageOf = ({ body, ...rest }) => ({ topic, id: body, body: new TextEncoder().encode(body), ...rest });
  return {
    ...{ server, topic, group, reading },
    send: (messages, signal = AbortSignal.timeout(60_000)) =>
      producer.send(messages.map((given) => messageOf(typeof given === "string" ? { body: given } : given)), signal),
    join: (host) => Member.join(adapter, reading, { group, ...host }),
    async dump(host) {
      await using member = await Member.join(adapter, reading, { stopsAtEnd: true, ...host });
      return (await member.readToEnd()).checkpoint();
    },
    written: async () => (await consume(server, topic)).map(({ payload }) => payload),
    [Symbol.asyncDispose]: () => producer.close(),
  };
}

kafkaTest("kcat reads our keys, headers and tombstones, in the partitions that Java's hash gives", async () => {
  await using ours = await setUp({ partitions: 7 });
  const keys = [...numbers(60).map((length) => "kö😀y".repeat(20).slice(0, +length + 1).toWellFormed()), "abc"];
  const headers = { colour: "grün", empty: "", "sohara-id": "another's" };
  await ours.send([...keys.map((key) => ({ key, body: "b", id: "id", headers })), { key: "gone", body: "", id: "x" }]);
  const theirs = await createTopic(ours.server, { partitions: 7 });
  await produce(ours.server, theirs, [...keys, "gone"].map((key) => `${key}\tb`));
  const [got, wanted] = [await consume(ours.server, ours.topic), await consume(ours.server, theirs)];
  const placeOf = ({ partition, offset, key }) => [partition, offset, key];
  assert.deepEqual(got.map(placeOf), wanted.map(placeOf));
  assert.deepEqual(got.find(({ key }) => key === "abc").headers, ["colour", "grün", "empty", "", "sohara-id", "id"]);
});

kafkaTest("messages without a key are spread over the partitions", async () => {
  await using broker = await setUp({ partitions: 3 });
  await broker.send(numbers(300).map((number) => number.padEnd(500)));
  assert.equal(new Set((await consume(broker.server, broker.topic)).map(({ partition }) => partition)).size, 3);
});

for (const compression of ["gzip", "snappy", "lz4", "zstd"]) {
  kafkaTest(`${compression} batches pass between us, kcat and the broker's own codec`, async () => {
    const bodies = numbers(3000).map((number) => number.padEnd(100, "ab"));
    await using ours = await setUp({}, { compression });
    await ours.send(bodies);
    assert.deepEqual(await ours.written(), bodies);
    await produce(ours.server, ours.topic, bodies, "-z", compression);
    assert.deepEqual((await ours.dump()).bodies, [...bodies, ...bodies]);
    await using javas = await setUp({ settings: { "compression.type": compression } });
    await javas.send(bodies);
    assert.deepEqual((await javas.dump()).bodies, bodies);
  });
}

kafkaTest("a broker without topic ids is read by the topic's name", async () => {
  await using broker = await setUp({ settings: { "message.timestamp.type": "LogAppendTime" } });
  await kcat(broker.server, ["-P", "-t", broker.topic, "-H", "TraceParent=t", "-H", "none"], "a\nb\n");
  const cluster = new Cluster(broker.reading), topic = { ...await cluster.topic(broker.topic), id: undefined };
  const [{ bytes, aborted }] = await fetch(cluster.connection(broker.server.brokers), topic, [{
    partition: 0,
    offset: 1,
  }]);
  cluster.close();
  const { records } = readBatches(bytes, aborted, { from: 1, to: Infinity, budget: Infinity });
  assert.deepEqual([records.offsets.map((_, at) => textOf(records.bodyOf(at))), records.headerOf(0, "traceparent")], [[
    "b",
  ], "t"]);
  assert.deepEqual(records.headersOf(0)[1], ["none", null]);
  assert.equal(records.times[0], (await consume(broker.server, broker.topic))[1].ts);
});

kafkaTest("only committed transactions are read, and a marker or an open one is the end", async () => {
  await using broker = await setUp();
  const options = {
    bootstrapBrokers: broker.reading.brokers,
    serializers: stringSerializers,
    retries: 100,
    retryDelay: 50,
  };
  const [one, other] = ["one", "other"].map((id) =>
    new Producer({ ...options, clientId: id, transactionalId: id, idempotent: true })
  );
  await using _ = { [Symbol.asyncDispose]: () => Promise.all([one.close(), other.close()]) };
  const write = (transaction, value) => transaction.send({ messages: [{ topic: broker.topic, value }] });
  const [kept, dropped] = [await one.beginTransaction(), await other.beginTransaction()];
  for (const number of "12") await write(kept, `kept ${number}`), await write(dropped, `dropped ${number}`);
  await dropped.abort();
  await kept.commit();
  const next = await other.beginTransaction(), positions = new Map();
  await write(next, "later");
  await broker.send(["plain"]);
  await soon(async () => assert.deepEqual((await broker.dump()).bodies, ["kept 1", "kept 2"]));
  await next.commit();
  await soon(async () => assert.deepEqual((await broker.dump()).bodies, ["kept 1", "kept 2", "later", "plain"]));
  await broker.dump({ positions });
  const monitor = adapter.monitor(broker.reading, { ...contextOf(), start: "earliest" });
  assert.deepEqual([...(await monitor.lag(positions).finally(() => monitor.close())).values()], [0]);
});

kafkaTest("a compacted topic is read over its gaps, and refuses only the message that has no key", async () => {
  const settings = { "cleanup.policy": "compact", "segment.ms": 1, "min.cleanable.dirty.ratio": 0 };
  await using broker = await setUp({ settings });
  const refusals = await broker.send(
    numbers(9).map((body) => ({ body, key: body === "4" ? undefined : `k${body % 2}` })),
  );
  assert.deepEqual([...refusals.keys()], [4]);
  assert.match(refusals.get(4).message, /needs a `key`/);
  await soon(async () => {
    await broker.send([{ key: "last", body: "last" }]);
    const { bodies, missing } = await broker.dump();
    assert.deepEqual([bodies.filter((body) => body !== "last"), missing], [["7", "8"], []]);
  });
});

kafkaTest("batches shrink to what a topic takes, and a topic that is missing or misnamed fails alone", async () => {
  await using broker = await setUp({ settings: { "max.message.bytes": 2000 } });
  const others = [{ body: "a", topic: "absent" }, { body: "b", topic: "not/one" }, { body: "c".repeat(2000), id: "c" }];
  const refusals = await broker.send([...others, ...numbers(1000)]);
  assert.deepEqual([0, 1, 2].map((index) => refusals.get(index).class), ["io", "data", "data"]);
  assert.match(refusals.get(0).message, /"absent".*no such topic/);
  assert.match(refusals.get(2).message, /max\.message\.bytes/);
  assert.deepEqual([refusals.size, await broker.written()], [3, numbers(1000)]);
  await assert.rejects(Member.join(adapter, { ...broker.reading, topic: "absent" }), /"absent".*no such topic/);
});

kafkaTest("a batch that arrived unconfirmed is not written twice", async () => {
  await using broker = await setUp({ partitions: 2 });
  const keyed = (bodies) => bodies.map((body) => ({ body, key: `k${body % 4}` }));
  await broker.send(keyed(numbers(4)));
  broker.server.signal("SIGSTOP");
  await assert.rejects(broker.send(keyed(numbers(20, 4)), AbortSignal.timeout(200)));
  broker.server.signal("SIGCONT");
  for (const part of [numbers(5, 4), numbers(21, 9)]) assert.equal((await broker.send(keyed(part))).size, 0);
  assert.deepEqual((await broker.written()).sort((a, b) => a % 4 - b % 4), numbers(30).sort((a, b) => a % 4 - b % 4));
});

kafkaTest("a topic that is made anew is reported and read whole, under new ids", async () => {
  await using broker = await setUp();
  const positions = new Map(), idsOf = ({ messages }) => messages.map(({ batch, index }) => batch.idOf(index));
  await broker.send(numbers(3));
  await broker.dump({ positions });
  await using member = await broker.join();
  await member.readUpTo(3);
  await administer(broker.server, (admin) => admin.deleteTopics({ topics: [broker.topic] }));
  await soon(() => assert.match(member.consumer.trouble(), /no such topic/));
  await createTopic(broker.server, { name: broker.topic });
  await broker.send(numbers(5, 3));
  assert.deepEqual((await member.readUpTo(8)).bodies, numbers(8));
  assert.equal(new Set(idsOf(member)).size, 8);
  const later = await broker.dump({ positions });
  assert.deepEqual([idsOf(later), later.missing], [idsOf(member).slice(3), member.missing]);
  assert.match(member.missing.join(), /^the topic .* made anew.* from offset 3 on[^,]*,[^,]*$/);
});

kafkaTest("a position past the end of the log is reported, and reading goes on where the log does", async () => {
  await using broker = await setUp();
  await broker.send(numbers(3));
  const [[name, position]] = (await broker.dump()).positions;
  const cut = await broker.dump({ positions: new Map([[name, new Map(position).set("offset", 9)]]) });
  assert.match(cut.missing.join(), /lost offsets 3 to 8 of .* goes on at offset 3/);
  position.delete("epoch");
  const unknown = await broker.dump({ positions: new Map([[name, position.set("offset", 9)]]) });
  assert.deepEqual([unknown.bodies, unknown.missing.length], [numbers(3), 1]);
});

kafkaTest("a member keeps its place while it takes nothing and while it finishes a round", async () => {
  await using broker = await setUp({ partitions: 2 }, { session_timeout: 3000 });
  const revocations = [], pause = () => new Promise((resolve) => setTimeout(resolve, 3500));
  const slow = await adapter.consume(broker.reading, {
    ...{ ...contextOf(), group: broker.group, member: "slow", start: "earliest" },
    positions: () => Promise.resolve(new Map()),
    assigned: () => Promise.resolve(),
    revoked: async (partitions, how) => void revocations.push([partitions.length, how, await pause()]),
  });
  await using _ = { [Symbol.asyncDispose]: () => slow.close() };
  await using second = await broker.join();
  await soon(() => assert.equal(second.owned.size, 1));
  assert.deepEqual(revocations, [[1, "handed over", undefined]]);
});

kafkaTest("a member takes the place of its namesake at once, and both read on if that one lives", async () => {
  await using broker = await setUp({ partitions: 2 }, { session_timeout: 600_000 });
  await using first = await broker.join();
  await soon(() => assert.equal(first.owned.size, 2));
  await using second = await broker.join();
  await soon(() =>
    assert.deepEqual([first.owned.size, second.owned.size, first.owned.union(second.owned).size], [1, 1, 2])
  );
  await assert.rejects(broker.dump({ group: broker.group }), /is in use/);
});

kafkaTest("TLS and each login work, and each mistake is named", async () => {
  await using broker = await setUp();
  const { folder, addresses } = broker.server, ca = folder.read("ca.crt");
  const read = async (address, options) => {
    await using member = await Member.join(adapter, { topic: broker.topic, brokers: [address], ...options }, {
      stopsAtEnd: true,
    });
    return (await member.readToEnd()).bodies;
  };
  const login = (mechanism, password = PASSWORD) => ({ tls: { ca }, auth: { mechanism, username: USER, password } });
  await broker.send(["a"]);
  folder.selfSigned("other");
  assert.deepEqual(await read(addresses.TLS, { tls: { ca } }), ["a"]);
  const client = { ca, cert: folder.read("client.crt"), key: folder.read("client.key") };
  assert.deepEqual(await read(addresses.MUTUAL, { tls: client }), ["a"]);
  for (const mechanism of ["plain", "scram-sha-256", "scram-sha-512"]) {
    assert.deepEqual(await read(addresses.SASL, login(mechanism)), ["a"]);
    await assert.rejects(read(addresses.SASL, login(mechanism, "wrong")), /login was refused/);
  }
  const mistakes = [
    [addresses.TLS, { tls: { ca: folder.read("other.crt") } }, /certificate.*`tls.ca`/],
    [addresses.TLS, { tls: {} }, /certificate.*`tls.ca`/],
    [addresses.TLS.replace("127.0.0.1", "localhost"), { tls: { ca } }, /localhost.*the broker's name/],
    [addresses.TLS, {}, /`tls/],
    [addresses.PLAINTEXT, { tls: { ca } }, /speaks TLS/],
    [addresses.MUTUAL, { tls: { ca } }, /`tls.cert`/],
    [addresses.SASL, { tls: { ca } }, /needs `auth`/],
    [addresses.TLS, login("plain"), /takes no login/],
    [addresses.SASL, { tls: { ca }, auth: { mechanism: "oauthbearer", token: () => "a.b." } }, /login was refused/],
    [`127.0.0.1:${freePort()}`, {}, /nothing listens there/],
  ];
  for (const [address, options, said] of mistakes) await assert.rejects(read(address, options), said);
});

kafkaTest("when a leader dies, both directions go on without a gap, a repeat or a change of order", async () => {
  // The group's coordinator is placed while there is one broker.
  await using early = await setUp();
  await early.dump({ group: early.group });
  await using second = await startKafka({ joining: early.server, id: 2 });
  await using broker = await setUp({ on: [[2, 1], [1, 2]] });
  await using member = await broker.join();
  let killed;
  for (let first = 0; first < 2000; first += 100) {
    if (first === 1000) killed = second.kill();
    assert.equal((await broker.send(numbers(100, first).map((body) => ({ body, key: `k${body % 4}` })))).size, 0);
  }
  await killed;
  const byKey = (bodies) => bodies.toSorted((a, b) => a % 4 - b % 4);
  assert.deepEqual(byKey((await member.readUpTo(2000)).bodies), byKey(numbers(2000)));
  assert.deepEqual([member.missing, (await broker.written()).length], [[], 2000]);
});
