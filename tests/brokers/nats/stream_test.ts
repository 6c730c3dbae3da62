import assert from "node:assert/strict";
import fc from "fast-check";
import adapter from "../../../src/brokers/nats/mod.ts";
import { Progress } from "../../../src/brokers/nats/progress.ts";
import { eventually } from "../../server/support.ts";
import { scratch, sohara } from "../../support/cli.ts";
import { natsTest } from "../../support/nats.ts";
import { assertOnceThroughKills } from "../kills.ts";
import { Member } from "../member.ts";
import { natsWithClient } from "./support.ts";

const join = ({ servers }, options, host) =>
  Member.join(adapter, { servers, stream: "s", ...options }, { group: "g", ...host });
const pendingOf = async ({ manager }) => {
  const [{ num_pending, num_ack_pending }] = await manager.consumers.list("s").next();
  return num_pending + num_ack_pending;
};

Deno.test("progress holds just the numbers that were added, also once it is stored", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.integer({ min: 1, max: 60 }), fc.nat(5))), (ranges) => {
      let progress = new Progress("");
      for (const [first, more] of ranges) {
        progress.add(first, first + more);
        progress = Progress.from(progress.toPosition());
      }
      for (let number = 0; number < 70; number++) {
        assert.equal(progress.has(number), ranges.some(([first, more]) => first <= number && number <= first + more));
      }
    }),
    { seed: 1 },
  );
});

natsTest("a work queue reaches a file once and in order through kill -9, and keeps its other subjects", async () => {
  await using nats = await natsWithClient();
  await nats.addStream("s", { retention: "workqueue" });
  const bodies = Array.from({ length: 600 }, (_, index) => `{"n":${index}}`), stream = nats.manager.jetstream();
  await Promise.all(bodies.flatMap((body) => [stream.publish("s.a", body), stream.publish("s.b", "other")]));
  const trigger = { type: "nats", servers: nats.servers, subject: "s.a" };
  await assertOnceThroughKills(trigger, bodies, async () => await pendingOf(nats) === 0);
  assert.equal((await nats.manager.streams.info("s")).state.messages, 600);
});

for (const retention of ["interest", "workqueue"]) {
  natsTest(`a stream with ${retention} retention keeps messages until they are committed`, async () => {
    await using nats = await natsWithClient();
    await nats.addStream("s", { retention });
    const positions = new Map(), left = async () => (await nats.manager.streams.info("s")).state.messages;
    {
      await using member = await join(nats, {}, { positions });
      await nats.publish("s.a", [0, 1, 2]);
      (await member.readUpTo(2)).checkpoint();
    }
    assert.equal(await left(), 3);
    await using member = await join(nats, {}, { positions });
    await (await member.readUpTo(1)).checkpoint().acknowledge();
    assert.deepEqual([member.bodies, member.missing], [["2"], []]);
    await eventually(async () => assert.equal(await left(), 0));
  });
}

natsTest(
  "a member keeps its messages for longer than ack_wait, and the others get only what it has not committed",
  async () => {
    await using nats = await natsWithClient();
    await nats.addStream("s");
    await nats.publish("s.a", [0, 1, 2]);
    const positions = new Map(), options = { ack_wait: 1000, prefetch: 1 };
    await using slow = await join(nats, options, { positions });
    (await slow.readUpTo(1)).checkpoint();
    await slow.readUpTo(2);
    let progress = 0;
    nats.client.subscribe("$JS.ACK.s.g.1.2.>", {
      callback: (_, message) => void (progress += message.string() === "+WPI"),
    });
    await eventually(() => assert.ok(progress >= 4));
    await using other = await join(nats, options, { positions, member: "1" });
    await slow.consumer.close();
    assert.deepEqual((await other.readUpTo(2)).bodies.sort(), ["1", "2"]);
  },
);

natsTest("a stream that is made anew is reported, and read from its start under new ids", async () => {
  await using nats = await natsWithClient();
  await nats.addStream("s");
  await nats.publish("s.a", ["old", "old"]);
  await using member = await join(nats, {});
  (await member.readUpTo(2)).checkpoint();
  await nats.manager.streams.delete("s");
  await eventually(() => assert.match(member.consumer.trouble(), /there is no such stream/));
  await nats.addStream("s");
  await nats.publish("s.a", [0, 1, 2]);
  assert.deepEqual((await member.readUpTo(5)).bodies, ["old", "old", "0", "1", "2"]);
  assert.match(member.missing.join(), /^the stream s was made anew[^,]*, so[^,]*$/);
  assert.equal(new Set(member.messages.map(({ batch, index }) => batch.idOf(index))).size, 5);
});

natsTest("a held member does not take the messages of a new stream for repeats", async () => {
  await using nats = await natsWithClient();
  await nats.addStream("s");
  await nats.publish("s.a", ["old", "old"]);
  await using member = await join(nats, { prefetch: 1 });
  await member.readUpTo(1);
  await member.consumer.wait(AbortSignal.timeout(60_000));
  const { config } = await nats.manager.consumers.info("s", "g");
  await nats.manager.streams.delete("s");
  await nats.addStream("s");
  await nats.manager.consumers.add("s", config);
  await nats.publish("s.a", [0, 1, 2]);
  assert.deepEqual((await member.readUpTo(5)).bodies, ["old", "old", "0", "1", "2"]);
});

natsTest("a consumer that was deleted is made again where the flow stands", async () => {
  await using nats = await natsWithClient();
  await nats.addStream("s");
  await nats.publish("s.a", [0, 1]);
  await using member = await join(nats, {});
  await (await member.readUpTo(2)).checkpoint().acknowledge();
  await nats.manager.consumers.delete("s", "g");
  await nats.publish("s.a", [2]);
  assert.deepEqual([(await member.readUpTo(3)).bodies, member.missing], [["0", "1", "2"], []]);
});

natsTest("what retention removes is reported while reading, and the expiry of other subjects is not", async () => {
  await using nats = await natsWithClient();
  await nats.addStream("s");
  await nats.publish("s.a", [0, 1, 2, 3, 4, 5]);
  await using member = await join(nats, { subject: "s.a", prefetch: 1, ack_wait: 6000 });
  await member.readUpTo(1);
  await eventually(async () => assert.equal((await nats.manager.consumers.info("s", "g")).delivered.stream_seq, 2));
  await nats.manager.streams.purge("s", { seq: 6 });
  assert.deepEqual((await member.readUpTo(3)).bodies, ["0", "1", "5"]);
  assert.match(member.missing.join(), /^the messages 3 to 5 were removed from the stream s/);

  await nats.publish("s.b", ["other", "other"]);
  await member.round();
  await nats.manager.streams.purge("s");
  await nats.publish("s.a", [6]);
  assert.deepEqual([(await member.readUpTo(4)).bodies.at(-1), member.missing.length], ["6", 1]);
});

natsTest("a stream or consumer that does not fit is refused with the fix", async () => {
  await using nats = await natsWithClient();
  await nats.addStream("s", { retention: "workqueue" });
  await nats.addStream("t");
  await nats.manager.consumers.add("t", { durable_name: "g", ack_policy: "all" });
  const run = { group: undefined, stopsAtEnd: true };
  await assert.rejects(join(nats, {}, run), /it is a work queue.*Set `group`/);
  await assert.rejects(join(nats, { stream: "t" }), /consumer g does not have explicit acknowledgements/);
  await assert.rejects(join(nats, { stream: "u" }), /can't read the stream u of NATS at 127.*no such stream/);
  await assert.rejects(join(nats, { stream: undefined, subject: "*.a" }), /streams s, t each have a part/);
  await assert.rejects(join(nats, { stream: undefined, subject: "plain" }, run), /no stream .* captures plain/);
});

natsTest("a trigger's own consumer follows its subject, and goes on from where it was", async () => {
  await using nats = await natsWithClient();
  await nats.addStream("s");
  for (
    const [subject, expected] of [["s.a", ["a0"]], ["s.*", ["a1", "b1"]], ["s.b", ["b2"]], [undefined, ["a3", "b3"]]]
  ) {
    const round = expected[0][1];
    await nats.publish("s.a", [`a${round}`]);
    if (round !== "0") await nats.publish("s.b", [`b${round}`]);
    await using member = await join(nats, { subject });
    assert.deepEqual((await member.readUpTo(expected.length)).bodies, expected);
    await member.checkpoint().acknowledge();
  }
  await assert.rejects(join(nats, { subject: "s.a", group: "g" }), /its consumer g reads other subjects/);
});

natsTest("a copy leaves out the conditions of the original, and a sink warns where no stream takes it", async () => {
  await using nats = await natsWithClient();
  for (const name of ["s", "t"]) await nats.addStream(name);
  await nats.manager.jetstream().publish("s.a", "{}", { expect: { streamName: "s" } });
  const nat = { type: "nats", servers: `${nats.servers[0]}, ${nats.servers[0]}` };
  const copy = (subject, headers) =>
    JSON.stringify({
      steps: [{ ...nat, kind: "source", stream: "s" }, { ...nat, kind: "sink", subject, headers }],
    });
  using folder = scratch({
    "copy.yaml": copy("t.a", 'meta("headers")'),
    "named.yaml": copy("t.a", { "Nats-Msg-Id": "mine" }),
    "typo.yaml": copy("T.a"),
  });
  for (const flow of ["copy", "named"]) assert.equal((await sohara(["run", `${flow}.yaml`], folder)).code, 0);
  assert.equal((await nats.messagesOf("t"))[1].headers.get("Nats-Msg-Id"), "mine");
  assert.match((await sohara(["run", "typo.yaml"], folder)).stderr, /no stream captures T.a/);
});
