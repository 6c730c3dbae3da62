// The rules of src/contracts/broker.ts. Each adapter has a test file that calls `brokerContract` with its fixture.

import assert from "node:assert/strict";
import { RecordError } from "../../src/util/errors.ts";
import { contextOf, Member, textOf } from "./member.ts";

export interface Fixture {
  name: string;
  /** In place of `Deno.test`, where a test needs a server. */
  test?(name: string, work: () => Promise<void>): void;
  adapter: unknown;
  /** A `log` keeps what was read, a `queue` forgets what was acknowledged, and plain subjects keep `nothing`. */
  keeps: "log" | "queue" | "nothing";
  sharing: "partitions" | "messages" | "none";
  /** Messages have keys, and may be tombstones. */
  hasKeys?: boolean;
  /** The optional methods that its places have. `outage` stands for `stop` and `start`. */
  can?: ("removeFirst" | "addPartition" | "outage")[];
  /** Makes an empty topic, stream or queue. One that `isToStop` must be on a server which no other test uses. */
  place(wanted: { partitions: number; isToStop?: boolean }): Promise<Place> | Place;
}

interface Place {
  /** The adapter's options, and the `topic` of an outgoing message. */
  reading: unknown;
  writing: unknown;
  topic: string;
  /** A body of so many bytes is refused. */
  tooLarge: number;
  /** Removes the oldest messages of a place with one partition, as retention does. */
  removeFirst?(count: number): unknown;
  addPartition?(): unknown;
  stop?(): unknown;
  start?(): unknown;
  close?(): unknown;
}

const numbers = (count, first = 0) => Array.from({ length: count }, (_, index) => String(first + index));
const sorted = (bodies) => bodies.toSorted((a, b) => a - b);
const pause = () => new Promise((resolve) => setTimeout(resolve, 20));

async function until(what, holds) {
  for (const deadline = Date.now() + 60_000; !await holds(); await pause()) {
    assert.ok(Date.now() < deadline, `it never came to this: ${what}`);
  }
}

/** A place with a producer, and a group that is new. */
async function setUp({ adapter, place: make }, wanted) {
  const place = await make({ partitions: 1, ...wanted }), group = `group-${crypto.randomUUID()}`;
  const producer = adapter.produce(place.writing, contextOf());
  const messageOf = (given) => {
    const { body, ...rest } = typeof given === "string" ? { body: given } : given;
    const bytes = typeof body === "string" ? new TextEncoder().encode(body) : body;
    return { topic: place.topic, id: crypto.randomUUID(), ...rest, body: bytes };
  };
  const offer = (messages) => producer.send(messages.map(messageOf), AbortSignal.timeout(60_000));
  return {
    ...{ place, group, offer },
    send: async (messages) => assert.deepEqual(await offer(messages), new Map()),
    join: (host) => Member.join(adapter, place.reading, { group, ...host }),
    async [Symbol.asyncDispose]() {
      await producer.close();
      await place.close?.();
    },
  };
}

export function brokerContract(fixture: Fixture) {
  const { name, adapter, keeps, sharing, hasKeys, can = [], test: define = Deno.test } = fixture;
  const test = (applies, rule, work, wanted = {}) =>
    applies && define(`${name}: ${rule}`, async () => {
      await using broker = await setUp(fixture, wanted);
      await work(broker);
    });
  const isKept = keeps !== "nothing";

  test(true, "bodies arrive in order and unchanged, with their headers and ids of their own", async (broker) => {
    await using member = await broker.join();
    const bytes = Uint8Array.of(0xff, 0, 0x0a, 0x80), headers = { traceparent: "00-ab", colour: "grün" };
    await broker.send([{ body: bytes, headers }, "", "same", "same", ...numbers(300)]);
    const { messages, bodies } = await member.readUpTo(304), [{ batch, index }, plain] = messages;
    assert.deepEqual(Uint8Array.from(batch.bodyOf(index)), bytes);
    assert.deepEqual(bodies.slice(1), ["", "same", "same", ...numbers(300)]);
    assert.equal(batch.headerOf(index, "traceparent"), "00-ab");
    assert.equal(plain.batch.headerOf(plain.index, "traceparent"), undefined);
    assert.equal(textOf(new Map(batch.detailsOf(index).headers).get("colour")), "grün");
    assert.ok(Math.abs(batch.timeOf(index) - Date.now()) < 600_000);
    const ids = messages.map(({ batch, index }) => batch.idOf(index));
    assert.equal(new Set(ids).size, ids.length);
    assert.deepEqual(ids.filter((id) => /^\d*$/.test(id)), []);
  });

  test(hasKeys, "a key stays in one partition and in order, and a tombstone is no empty body", async (broker) => {
    await broker.send([...numbers(200).map((body) => ({ body, key: `k${body % 10}` })), { key: "gone", body: null }]);
    await using member = await broker.join();
    const { messages } = await member.readUpTo(201);
    const byKey = Map.groupBy(messages, ({ batch, index }) => textOf(batch.keyOf(index)));
    assert.deepEqual(byKey.get("gone").map(({ body }) => body), [null]);
    for (const key of numbers(10)) {
      assert.deepEqual(byKey.get(`k${key}`).map(({ body }) => body), numbers(200).filter((body) => body % 10 == key));
      assert.equal(new Set(byKey.get(`k${key}`).map(({ batch }) => batch.partition)).size, 1);
    }
    assert.ok(new Set(messages.map(({ batch }) => batch.partition)).size > 1);
  }, { partitions: 4 });

  test(hasKeys, "a key may be any bytes", async (broker) => {
    const key = Uint8Array.of(0, 0xff, 0x80);
    await broker.send([{ key, body: "0" }]);
    await using member = await broker.join();
    const [{ batch, index }] = (await member.readUpTo(1)).messages;
    assert.deepEqual(Uint8Array.from(batch.keyOf(index)), key);
  });

  test(true, "a message that is too large fails alone", async (broker) => {
    await using member = await broker.join();
    const large = new Uint8Array(broker.place.tooLarge);
    for (let at = 0; at < large.length; at += 2 ** 16) crypto.getRandomValues(large.subarray(at, at + 2 ** 16));
    const refusals = await broker.offer(["0", { body: large }, "1"]);
    assert.deepEqual([...refusals.keys()], [1]);
    assert.ok(refusals.get(1) instanceof RecordError && refusals.get(1).class === "data" && !refusals.get(1).outage);
    await broker.send(["2"]);
    assert.deepEqual((await member.readUpTo(3)).bodies, numbers(3));
  });

  test(true, "`wait` gives way to its signal", async (broker) => {
    await using member = await broker.join();
    while (await member.round(Infinity, AbortSignal.timeout(50)));
    assert.deepEqual(member.bodies, []);
  });

  for (const hasAcknowledged of [false, true]) {
    const moment = hasAcknowledged ? "after" : "before";
    test(isKept, `a crash ${moment} the acknowledgement neither repeats nor loses a message`, async (broker) => {
      const positions = new Map(), seen = [];
      await broker.send(numbers(30));
      for (const count of [7, 11]) {
        await using member = await broker.join({ positions });
        seen.push(...(await member.readUpTo(count)).checkpoint().bodies);
        if (hasAcknowledged) await member.acknowledge();
        // No checkpoint covers these.
        await member.readUpTo(count + 3);
      }
      await using last = await broker.join({ positions });
      seen.push(...(await last.readUpTo(12)).bodies);
      assert.deepEqual(sorted(seen), numbers(30));
    }, { partitions: 2 });
  }

  test(isKept, "a message that only looks like a committed one is delivered", async (broker) => {
    const positions = new Map();
    await broker.send(Array(6).fill("twin"));
    {
      await using member = await broker.join({ positions });
      await (await member.readUpTo(2)).checkpoint().acknowledge();
      await member.readUpTo(4);
    }
    await broker.send(["last"]);
    await using member = await broker.join({ positions });
    assert.deepEqual((await member.readUpTo(5)).bodies.sort(), ["last", "twin", "twin", "twin", "twin"]);
  });

  test(isKept, "a group goes on from what it has acknowledged, where we have no position", async (broker) => {
    await broker.send(numbers(10));
    {
      await using member = await broker.join({ stopsAtEnd: true });
      await (await member.readToEnd()).checkpoint().acknowledge();
    }
    await broker.send(numbers(5, 10));
    await using member = await broker.join({ stopsAtEnd: true });
    assert.deepEqual(sorted((await member.readToEnd()).bodies), numbers(5, 10));
  }, { partitions: 2 });

  test(isKept, "without a group it reads to the present end, and takes nothing from anyone", async (broker) => {
    {
      await using member = await broker.join({ group: undefined, stopsAtEnd: true });
      assert.deepEqual((await member.readToEnd()).bodies, []);
    }
    await broker.send(numbers(3000));
    {
      await using member = await broker.join({ group: undefined, stopsAtEnd: true });
      await member.readUpTo(1);
      await broker.send(["3000"]);
      assert.deepEqual(sorted((await member.readToEnd()).bodies), numbers(3000));
    }
    await using member = await broker.join({ stopsAtEnd: true });
    assert.deepEqual(sorted((await member.readToEnd()).bodies), numbers(3001));
  }, { partitions: 2 });

  test(keeps === "log", "a resumed run acknowledges the positions that the crashed one stored", async (broker) => {
    const positions = new Map();
    await broker.send(numbers(4));
    {
      await using crashed = await broker.join({ positions, stopsAtEnd: true });
      (await crashed.readToEnd()).checkpoint();
    }
    await broker.send(["4"]);
    {
      await using resumed = await broker.join({ positions, stopsAtEnd: true });
      await resumed.consumer.wait(AbortSignal.timeout(60_000));
      await resumed.consumer.acknowledge(Array.from(positions, ([partition, position]) => ({ partition, position })));
    }
    await using next = await broker.join({ stopsAtEnd: true });
    assert.deepEqual((await next.readToEnd()).bodies, ["4"]);
  });

  test(keeps === "log", "a group that starts at the latest keeps that place, although nothing came", async (broker) => {
    const positions = new Map();
    await broker.send(["old"]);
    {
      await using member = await broker.join({ positions, start: "latest" });
      assert.ok(await member.round());
      assert.deepEqual(member.checkpoint().bodies, []);
    }
    await broker.send(["new"]);
    await using member = await broker.join({ positions, start: "latest" });
    assert.deepEqual((await member.readUpTo(1)).bodies, ["new"]);
  });

  test(isKept, "lag counts what is not committed, without a consumer", async (broker) => {
    const positions = new Map(), { place: { reading }, group } = broker;
    const monitor = adapter.monitor(reading, { ...contextOf(), group, start: "earliest" });
    const lag = async () => (await monitor.lag(positions)).values().reduce((sum, count) => sum + count, 0);
    await using _ = { [Symbol.asyncDispose]: () => monitor.close() };
    await broker.send(numbers(9));
    for (const [count, left] of [[4, 5], [5, 0]]) {
      {
        await using member = await broker.join({ positions });
        await (await member.readUpTo(count)).checkpoint().acknowledge();
      }
      await until(`a lag of ${left}`, async () => await lag() === left);
    }
  }, { partitions: 2 });

  test(isKept && sharing !== "none", "members share the messages, as they come and go", async (broker) => {
    const positions = new Map(), stays = new AbortController(), leaves = new AbortController();
    const send = (first) => broker.send(numbers(200, first).map((body) => ({ body, key: hasKeys ? body : undefined })));
    await using first = await broker.join({ positions });
    await using second = await broker.join({ positions, member: "1" });
    const following = [first.follow(stays.signal), second.follow(leaves.signal)];
    await using _ = { [Symbol.asyncDispose]: () => (stays.abort(), leaves.abort(), Promise.all(following)) };
    const all = () => [...first.bodies, ...second.bodies];
    if (sharing === "partitions") {
      await until("two partitions each", () => first.owned.size === 2 && second.owned.size === 2);
      assert.ok(first.owned.isDisjointFrom(second.owned));
    }
    let sent = 0;
    for (; sent === 0 || first.bodies.length === 0 || second.bodies.length === 0; sent += 200) {
      assert.ok(sent < 20_000, "one member got every message");
      await send(sent);
      await until("all messages read", () => all().length >= sent + 200);
    }
    leaves.abort();
    await following[1];
    await send(sent);
    await second.consumer.close();
    await until("the rest read by the one that stays", () => all().length >= sent + 200);
    assert.deepEqual(sorted(all()), numbers(sent + 200));
  }, { partitions: 4 });

  test(can.includes("addPartition"), "a new partition is read from its start", async (broker) => {
    await using member = await broker.join({ start: "latest" });
    assert.ok(await member.round());
    await broker.place.addPartition();
    const producer = adapter.produce(broker.place.writing, contextOf()), { topic } = broker.place;
    await using _ = { [Symbol.asyncDispose]: () => producer.close() };
    const messages = numbers(40).map((key) => ({ topic, key, id: key, body: new TextEncoder().encode(key) }));
    await producer.send(messages, AbortSignal.timeout(60_000));
    assert.deepEqual(sorted((await member.readUpTo(40)).bodies), numbers(40));
    assert.equal(new Set(member.messages.map(({ batch }) => batch.partition)).size, 2);
  });

  test(can.includes("removeFirst"), "messages that retention has removed are reported once", async (broker) => {
    const positions = new Map();
    await broker.send(numbers(10));
    {
      await using member = await broker.join({ positions });
      await (await member.readUpTo(2)).checkpoint().acknowledge();
    }
    await broker.place.removeFirst(5);
    {
      await using member = await broker.join({ positions });
      assert.deepEqual((await member.readUpTo(2)).checkpoint().bodies, ["5", "6"]);
      assert.equal(member.missing.length, 1);
    }
    await using member = await broker.join({ positions });
    assert.deepEqual([(await member.readUpTo(3)).bodies, member.missing], [["7", "8", "9"], []]);
  });

  test(can.includes("outage"), "both directions outlast an outage, and say what is wrong", async (broker) => {
    await using member = await broker.join();
    await broker.send(numbers(5));
    await (await member.readUpTo(5)).checkpoint().acknowledge();
    await broker.place.stop();
    const isOutage = (error) => error instanceof RecordError && error.outage && error.affectsAll;
    const late = { body: "5", id: "late" };
    await assert.rejects(broker.offer([late]), isOutage);
    await until("trouble", () => member.consumer.trouble());
    await broker.place.start();
    await until("no trouble", () => !member.consumer.trouble());
    await until("a confirmation", () => broker.send([late]).then(() => true, (error) => assert.ok(isOutage(error))));
    assert.deepEqual((await member.readUpTo(6)).bodies, numbers(6));
  }, { isToStop: true });
}
