import assert from "node:assert/strict";
import adapter from "../../../src/brokers/amqp/mod.ts";
import { eventually } from "../../server/support.ts";
import { rabbitMqTest } from "../../support/rabbitmq.ts";
import { assertOnceThroughKills } from "../kills.ts";
import { Member } from "../member.ts";
import { newQueue, proxyTo, rabbitMq } from "./support.ts";

const join = (options, host) => Member.join(adapter, options, { group: "g", ...host });

for (const type of ["classic", "quorum"]) {
  rabbitMqTest(`a ${type} queue reaches a file once through kill -9, although messages are alike`, async () => {
    await using made = await newQueue({ "x-queue-type": type });
    // Runs of equal bodies are longer than a round. The first half has no ids, and the second has one id for all.
    const bodies = Array.from({ length: 600 }, (_, index) => `{"n":${Math.floor(index / 20) % 3}}`);
    await made.publish(bodies, (index) => index < 300 ? {} : { messageId: "same" });
    await assertOnceThroughKills({ type: "amqp", ...made.options }, bodies, async () => await made.count() === 0);
    assert.equal(await made.count(), 0);
  });
}

rabbitMqTest("equal messages are counted off through crashes at every point of a round", async () => {
  await using made = await newQueue();
  await made.publish(Array(20).fill("twin"));
  const positions = new Map();
  let committed = 0;
  for (const point of ["committed", "taken", "committed", "acknowledged", "taken", "acknowledged", "committed"]) {
    await using member = await join(made.options, { positions });
    await member.readUpTo(2);
    if (point !== "taken") committed += member.checkpoint().bodies.length;
    if (point === "acknowledged") await member.acknowledge();
  }
  await made.publish(["last"]);
  await using member = await join(made.options, { positions });
  assert.deepEqual((await member.readUpTo(21 - committed)).bodies, [...Array(20 - committed).fill("twin"), "last"]);
});

rabbitMqTest("a message has the same id when it comes again", async () => {
  await using made = await newQueue();
  await made.publish(["twin", "twin"]);
  const positions = new Map(), ids = [];
  for (const _ of [1, 2]) {
    await using member = await join(made.options, { positions });
    if (positions.size === 0) await member.round().then(() => member.checkpoint());
    ids.push((await member.readUpTo(2)).messages.map(({ batch, index }) => batch.idOf(index)));
  }
  assert.deepEqual(ids[0], ids[1]);
  assert.notEqual(ids[0][0], ids[0][1]);
});

rabbitMqTest(
  "a connection that breaks in a round repeats nothing, and a held flow is not sent its messages again",
  async () => {
    await using made = await newQueue({ "x-queue-type": "quorum" });
    using proxy = proxyTo(made.server);
    await made.publish(["twin", "twin", "twin", "last"]);
    await using member = await join({ queue: made.queue, url: [proxy.url] });
    await member.readUpTo(2);
    proxy.cut();
    await eventually(async () => assert.equal(await made.count(), 4));
    await eventually(() =>
      assert.match(member.consumer.trouble(), /can't read the queue "queue-.*" of RabbitMQ at 127/)
    );
    await member.checkpoint().acknowledge();
    assert.deepEqual((await member.readUpTo(4)).bodies, ["twin", "twin", "twin", "last"]);
    await member.checkpoint().acknowledge();
    await member.consumer.close();
    assert.equal(await made.count(), 0);
  },
);

rabbitMqTest("a server that falls silent is noticed by its heartbeats, and a frozen reader is waited for", async () => {
  await using made = await newQueue();
  using proxy = proxyTo(made.server);
  await made.publish(["0", "1"]);
  const positions = new Map();
  await using frozen = await join({ queue: made.queue, url: [`${proxy.url}?heartbeat=1`] }, { positions });
  (await frozen.readUpTo(1)).checkpoint();
  proxy.freeze();
  await made.publish(["2"]);
  await using next = await join(made.options, { positions });
  assert.deepEqual((await next.readUpTo(2)).bodies, ["1", "2"]);
  await eventually(() => assert.match(frozen.consumer.trouble(), /Heartbeat timeout/));
});

rabbitMqTest("of what another member has committed, only messages with ids are passed over", async () => {
  await using made = await newQueue();
  await made.publish(["with", "without", "new"], (index) => index === 0 ? { messageId: "a" } : {});
  const positions = new Map(), options = { ...made.options, shared: true };
  {
    await using dead = await join(options, { positions });
    (await dead.readUpTo(2)).checkpoint();
  }
  await using other = await join(options, { positions, member: "1" });
  assert.deepEqual((await other.readUpTo(2)).bodies, ["without", "new"]);
});

rabbitMqTest("a deleted queue is trouble until it is back", async () => {
  await using made = await newQueue();
  const logs = [];
  await using member = await join(made.options, { log: (_, message) => logs.push(message) });
  await made.publish(["0"]);
  await (await member.readUpTo(1)).checkpoint().acknowledge();
  await made.withChannel((channel) => channel.deleteQueue(made.queue));
  await eventually(() => assert.match(member.consumer.trouble(), /no queue .* Check the name, or set `declare/));
  assert.match(logs[0], /the queue was deleted/);
  await made.withChannel((channel) => channel.assertQueue(made.queue));
  await made.publish(["1"]);
  assert.deepEqual((await member.readUpTo(2)).bodies, ["0", "1"]);
});

rabbitMqTest("a round that outlasts consumer_timeout is not repeated", async () => {
  await using made = await newQueue();
  const set = (timeout, tick) =>
    made.server.control(
      "eval",
      `application:set_env([{rabbit, [{consumer_timeout, ${timeout}}, {channel_tick_interval, ${tick}}]}]).`,
    );
  await made.publish(["twin", "twin", "last"]);
  set(100, 100);
  await using member = await join(made.options);
  try {
    await member.readUpTo(1);
    await eventually(() => assert.match(member.consumer.trouble(), /timed out.* Raise consumer_timeout/));
  } finally {
    set(1_800_000, 60_000);
  }
  await member.checkpoint().acknowledge();
  assert.deepEqual((await member.readUpTo(3)).bodies, ["twin", "twin", "last"]);
});

rabbitMqTest("a resumed run acknowledges what the crashed one stored, and no more", async () => {
  await using made = await newQueue();
  await made.publish(Array(100).fill("twin"), () => ({ messageId: "same" }));
  const positions = new Map();
  {
    await using crashed = await join(made.options, { positions, stopsAtEnd: true });
    (await crashed.readUpTo(70)).checkpoint();
  }
  {
    await using resumed = await join(made.options, { positions, stopsAtEnd: true });
    await resumed.consumer.wait(AbortSignal.timeout(60_000));
    await resumed.consumer.acknowledge(Array.from(positions, ([partition, position]) => ({ partition, position })));
  }
  await eventually(async () => assert.equal(await made.count(), 30));
});

rabbitMqTest("a later run does not take messages that are merely equal to those of an earlier one", async () => {
  await using made = await newQueue();
  await made.publish(["twin", "twin"]);
  const positions = new Map(), logs = [];
  {
    await using earlier = await join(made.options, { positions, stopsAtEnd: true });
    await (await earlier.readToEnd()).checkpoint().acknowledge();
  }
  await made.publish(["twin", "twin"]);
  await made.withChannel(async (channel) => [await channel.get(made.queue), await channel.get(made.queue)]);
  {
    await using later = await join(made.options, { positions, stopsAtEnd: true, log: (_, line) => logs.push(line) });
    await later.consumer.acknowledge(Array.from(positions, ([partition, position]) => ({ partition, position })));
  }
  await eventually(async () => assert.equal(await made.count(), 2));
  assert.match(logs.join(), /may be repeats/);
});

rabbitMqTest("a run whose connection breaks at its acknowledgement connects again for it", async () => {
  await using made = await newQueue();
  using proxy = proxyTo(made.server);
  await made.publish(["twin", "twin"]);
  await using member = await join({ queue: made.queue, url: [proxy.url] }, { stopsAtEnd: true });
  (await member.readToEnd()).checkpoint();
  await made.publish(["twin"]);
  proxy.cut();
  await eventually(async () => assert.equal(await made.count(), 3));
  await member.acknowledge();
  await eventually(async () => assert.equal(await made.count(), 1));
});

for (const signal of ["SIGTERM", "SIGKILL"]) {
  const name = signal === "SIGTERM" ? "a restart of the server repeats nothing" : "a crash of the server drops nothing";
  rabbitMqTest(`${name}, although messages are alike and have no ids`, async () => {
    const server = await rabbitMq(), cases = [];
    await using stack = new AsyncDisposableStack();
    // A new quorum queue of a lone RabbitMQ 3.10 can come back from a kill with no message ready, for an unknown reason.
    for (const type of signal === "SIGTERM" ? ["classic", "quorum"] : ["classic"]) {
      for (const isAcknowledged of [false, true]) {
        const made = stack.use(await newQueue({ "x-queue-type": type })), positions = new Map();
        await made.publish([...Array(4).fill("twin"), "last"]);
        await using member = await join(made.options, { positions });
        (await member.readUpTo(2)).checkpoint();
        if (isAcknowledged) await member.acknowledge();
        cases.push({ made, positions, isAcknowledged });
      }
    }
    await server.stop(signal);
    await server.start();
    for (const { made, positions, isAcknowledged } of cases) {
      const logs = [];
      await using member = await join(made.options, { positions, log: (_, line) => logs.push(line) });
      while (member.bodies.at(-1) !== "last") assert.ok(await member.round());
      const twins = member.bodies.length - 1;
      if (signal === "SIGTERM") assert.equal(twins, 2);
      else assert.ok(isAcknowledged ? twins >= 2 : twins === 4, `${twins} came`);
      if (twins > 2) assert.match(logs.join(), /may be repeats/);
    }
  });
}
