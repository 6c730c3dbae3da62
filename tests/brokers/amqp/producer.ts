import assert from "node:assert/strict";
import adapter from "../../../src/brokers/amqp/mod.ts";
import { eventually } from "../../server/support.ts";
import { PASSWORD, rabbitMqTest } from "../../support/rabbitmq.ts";
import { contextOf, Member } from "../member.ts";
import { newQueue } from "./support.ts";

function producerOf(options, log = () => {}) {
  const producer = adapter.produce(options, { ...contextOf(), log });
  return {
    send: (messages, signal = AbortSignal.timeout(60_000)) =>
      producer.send(
        messages.map(([topic, id, headers]) => ({ topic, id, headers, body: new TextEncoder().encode(id) })),
        signal,
      ),
    [Symbol.asyncDispose]: () => producer.close(),
  };
}

const bodiesIn = async (made) => (await made.drain()).map(({ content }) => String(content));

rabbitMqTest("a message that no queue takes, or that AMQP can't carry, fails alone", async () => {
  await using made = await newQueue({ "x-max-length": 2, "x-overflow": "reject-publish" });
  await using producer = producerOf({ url: made.url });
  const { queue } = made;
  const refusals = await producer.send([
    [queue, "0"],
    ["nowhere", "1"],
    ["é".repeat(128), "2"],
    [queue, "3", { large: "x".repeat(70_000) }],
    [queue, "4", { CC: "other" }],
    [queue, "5"],
    [queue, "6"],
  ]);
  assert.deepEqual([...refusals.keys()].sort(), [1, 2, 3, 4, 6]);
  assert.match(refusals.get(1).message, /has no queue "nowhere"/);
  assert.match(refusals.get(2).message, /routing key has more than 255 bytes/);
  assert.match(refusals.get(6).message, /whether its queue is full/);
  assert.deepEqual([refusals.get(1).outage, refusals.get(6).outage], [false, true]);
  assert.deepEqual(await bodiesIn(made), ["0", "5"]);

  await using astray = producerOf({ url: made.url, exchange: "none" });
  await assert.rejects(astray.send([["key", "7"]]), { outage: true, message: /no exchange 'none'.*Check the name/ });
});

rabbitMqTest("a server that is short of memory is still read, and gets no message twice", async () => {
  await using made = await newQueue();
  const logs = [], stop = new AbortController(), messages = [[made.queue, "1"], [made.queue, "2"]];
  await using producer = producerOf({ url: made.url }, (_, message) => logs.push(message));
  await producer.send([[made.queue, "0"]]);
  made.server.control("set_vm_memory_high_watermark", "0");
  try {
    const sending = producer.send(messages, stop.signal);
    await eventually(() => assert.match(logs.join(), /is low on memory, so messages wait/));
    stop.abort(new Error("too slow"));
    await assert.rejects(sending, /too slow/);
    await using member = await Member.join(adapter, made.options, { group: "g" });
    await (await member.readUpTo(1)).checkpoint().acknowledge();
  } finally {
    made.server.control("set_vm_memory_high_watermark", "0.4");
  }
  assert.equal((await producer.send([...messages, [made.queue, "3"]])).size, 0);
  assert.deepEqual(await bodiesIn(made), ["1", "2", "3"]);
});

rabbitMqTest("TLS checks the authority and the host, and errors hold no password", async () => {
  await using made = await newQueue();
  const { port, tlsPort, certificates } = made.server, ca = certificates.read("ca.crt");
  const send = async (address, tls) => {
    await using producer = producerOf({ url: [].concat(address), tls });
    return await producer.send([[made.queue, "0"]]).then(({ size }) => size, ({ message }) => message);
  };
  const at = (host, password = PASSWORD) => `sohara:${password}@${host}`;
  assert.equal(await send(`amqps://${at(`127.0.0.1:${tlsPort}`)}`, { ca }), 0);
  assert.equal(await send([`amqp://${at(`127.0.0.1:${tlsPort}`)}`, made.server.url]), 0, "the next address is tried");
  const refusals = [
    [`amqps://${at(`127.0.0.1:${tlsPort}`)}`, { ca: certificates.read("other-ca.crt") }, /`tls.ca`/],
    [`amqps://${at(`127.0.0.1:${tlsPort}`)}`, undefined, /`tls.ca`/],
    [`amqps://${at(`localhost:${tlsPort}`)}`, { ca }, /localhost.*Check the host's name/],
    [`amqp://${at(`127.0.0.1:${port}`)}`, { ca }, /amqp:\/\/ or amqps:\/\//],
    [`amqp://${at(`127.0.0.1:${port}`, `not-${PASSWORD}`)}`, undefined, /the login was refused/],
    [`amqp://${at(`127.0.0.1:${port}`)}/none`, undefined, /the virtual host "none" is not there/],
  ];
  await Promise.all(refusals.map(async ([address, tls, pattern]) => {
    const message = await send(address, tls);
    assert.match(message, pattern);
    assert.ok(!message.includes(PASSWORD), message);
  }));
  assert.equal(await made.count(), 2);
});
