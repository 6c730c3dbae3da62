import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { eventually, holds, recordsOf, serving } from "../../server/support.ts";
import { scratch, shell, sohara } from "../../support/cli.ts";
import { rabbitMqTest } from "../../support/rabbitmq.ts";
import { newQueue, proxyTo } from "./support.ts";

rabbitMqTest("a run loads a file into a queue, and drains it only if it succeeds", async () => {
  await using made = await newQueue();
  const source = { kind: "source", type: "amqp", ...made.options, drain: true };
  const out = { kind: "sink", type: "file", path: "out.jsonl", append: true };
  using folder = scratch({
    "in.csv": "n\n1\n1\n2\n",
    "load.yaml": JSON.stringify({ steps: [{ file: "in.csv" }, { kind: "sink", type: "amqp", ...made.options }] }),
    "fail.yaml": JSON.stringify({ steps: [source, { map: { n: "n < 2 ? n : float('two')" } }, out] }),
    "look.yaml": JSON.stringify({ steps: [{ ...source, drain: undefined }, { file: "look.jsonl" }] }),
    "drain.yaml": JSON.stringify({ steps: [source, out] }),
  });
  const records = [{ n: 1 }, { n: 1 }, { n: 2 }];
  for (const [flow, code, left] of [["load", 0, 3], ["fail", 1, 3], ["look", 0, 3], ["drain", 0, 0]]) {
    const result = await sohara(["run", `${flow}.yaml`], folder);
    assert.equal(result.code, code, result.stderr);
    assert.equal(result.stderr.includes("took 3 messages from the queue"), flow === "drain", result.stderr);
    await eventually(async () => assert.equal(await made.count(), left));
  }
  assert.deepEqual([recordsOf(folder, "look.jsonl"), recordsOf(folder, "out.jsonl")], [records, records]);
});

const draining = (options, ...steps) =>
  JSON.stringify({ steps: [{ kind: "source", type: "amqp", drain: true, ...options }, ...steps] });

rabbitMqTest("a run takes nothing if its reader leaves early, or if -o would replace earlier messages", async () => {
  await using made = await newQueue();
  using folder = scratch({ "f.yaml": draining(made.options) });
  await made.publish(['{"n":1}', '{"n":2}']);
  const cut = await shell("sohara run f.yaml | head -1", folder);
  assert.match(cut.stderr, /left for the next run/);
  await eventually(async () => assert.equal(await made.count(), 2));
  assert.equal((await shell("sohara run f.yaml | cat > o.jsonl", folder)).code, 0);
  await made.publish(['{"n":3}']);
  const again = await sohara(["run", "f.yaml", "-o", "o.jsonl"], folder);
  assert.match(again.stderr, /would replace what is in o.jsonl.* --set stdout.append=true/s);
  await sohara(["run", "f.yaml", "-o", "o.jsonl", "--set", "stdout.append=true"], folder);
  assert.deepEqual(recordsOf(folder, "o.jsonl"), [{ n: 1 }, { n: 2 }, { n: 3 }]);
  assert.equal(await made.count(), 0);
});

rabbitMqTest("a run with --limit completes the acknowledgement of an earlier one", async () => {
  await using made = await newQueue();
  using proxy = proxyTo(made.server);
  using folder = scratch({
    "f.yaml": draining({ ...made.options, url: proxy.url }, { file: "o.jsonl", append: true }),
  });
  await made.publish(Array(3).fill('{"n":1}'), (index) => ({ messageId: `m${index}` }));
  proxy.cutAcknowledgements(Infinity);
  assert.match((await sohara(["run", "f.yaml"], folder)).stderr, /the broker was not told/);
  proxy.cutAcknowledgements(0);
  await eventually(async () => assert.equal(await made.count(), 3));
  await sohara(["run", "f.yaml", "--limit", "1"], folder);
  assert.deepEqual([recordsOf(folder, "o.jsonl").length, await made.count()], [3, 0]);
});

rabbitMqTest("a copy keeps the values and the types of headers, and the properties that it names", async () => {
  await using from = await newQueue();
  await using to = await newQueue();
  const properties = {
    ...{ contentType: "text/x", contentEncoding: "gzip", correlationId: "c", replyTo: "r" },
    ...{ priority: 3, expiration: "600000", type: "t", appId: "a" },
  };
  const long = { "!": "long", value: 4611686018427387905n }, bytes = Buffer.from([255, 1]);
  const plain = { bytes, flag: true, numbers: [-1, 300, 70_000, 1.5], table: { bytes, text: "base64:aGk=" } };
  await from.publish(["x"], () => ({ ...properties, headers: { ...plain, long } }));
  await from.publish(["y"], () => ({ headers: { large: "z".repeat(3000) } }));
  const names = Object.keys(properties).map((name) => name.replace(/[A-Z]/, (letter) => `_${letter.toLowerCase()}`));
  const sink = { kind: "sink", type: "amqp", ...to.options, body: "raw", headers: 'meta("headers")' };
  const copied = Object.fromEntries(names.map((name) => [name, `\${meta("${name}")}`]));
  using folder = scratch({
    "copy.yaml": draining({ ...from.options, url: `${from.url},${from.url}`, body: "raw", drain: false }, {
      ...sink,
      properties: copied,
    }),
    "bad.yaml": draining({ ...from.options, body: "raw" }, { ...sink, properties: { expiration: "soon" } }),
    "show.yaml": draining({ ...to.options, body: "raw", drain: false }, { map: { h: 'meta("headers")' } }),
  });
  const copy = await sohara(["run", "copy.yaml"], folder);
  assert.equal(copy.code, 0, copy.stderr);
  assert.match((await sohara(["run", "bad.yaml"], folder)).stderr, /its expiration must be a whole number/);
  assert.match(
    (await sohara(["run", "show.yaml"], folder)).stdout,
    /"bytes":"base64:\/wE=".*"long":4611686018427387905/,
  );
  await eventually(async () => assert.equal(await to.count(), 2));
  const [first, second] = (await to.drain()).map((message) => message.properties);
  assert.partialDeepStrictEqual(first, { ...properties, headers: plain });
  assert.deepEqual([second.correlationId, second.headers.large.length], [undefined, 3000]);
});

rabbitMqTest("a message that a run could not read is to be retried while the flow is served", async () => {
  await using made = await newQueue();
  await made.publish(["{oops"]);
  using folder = scratch({
    "f.yaml": draining({ ...made.options, on_error: "continue" }, { file: "o.jsonl", append: true }),
  });
  await sohara(["run", "f.yaml"], folder);
  const { stderr } = await sohara(["dead-letters", "f.yaml", "retry", "--all"], folder);
  assert.match(stderr, /retry it while the flow is served/);
});

rabbitMqTest("a served flow makes and binds its queue, and passes messages on through an exchange", async () => {
  await using target = await newQueue();
  const { url, queue, withChannel } = target, own = `${queue}-in`;
  await withChannel((channel) => channel.bindQueue(queue, "amq.direct", `${queue}.de`));
  const meta = {
    key: 'meta("key")',
    exchange: 'meta("exchange")',
    id: 'meta("message_id")',
    headers: 'meta("headers")',
  };
  await using server = await serving({
    "a.yaml": JSON.stringify({
      triggers: [{ type: "amqp", url, queue: own, declare: "quorum", bind: { "amq.topic": `${queue}.#` } }],
      steps: [
        { map: meta },
        {
          kind: "sink",
          type: "amqp",
          url,
          exchange: "amq.direct",
          routing_key: `${queue}.\${country}`,
          headers: { a: "${id}" },
        },
      ],
    }),
  });
  const headers = {
    count: 2,
    bytes: Buffer.from("é"),
    price: { "!": "decimal", value: { places: 2, digits: 1999 } },
    list: [{ a: null }],
  };
  await eventually(() =>
    withChannel(async (channel) => {
      channel.on("error", () => {});
      assert.equal((await channel.checkQueue(own)).consumerCount, 1);
    })
  );
  await withChannel((channel) => {
    channel.publish("amq.topic", `${queue}.new`, Buffer.from('{"country":"de"}'), { messageId: "m1", headers });
    return channel.waitForConfirms();
  });
  await eventually(async () => assert.equal(await target.count(), 1, JSON.stringify(server.logs)));
  const [{ content, properties }] = await target.drain();
  assert.deepEqual(JSON.parse(content), {
    ...{ country: "de", key: `${queue}.new`, exchange: "amq.topic", id: "m1" },
    headers: { count: 2, bytes: "é", price: 19.99, list: [{ a: null }] },
  });
  assert.deepEqual([properties.deliveryMode, properties.contentType, properties.headers.a], [
    2,
    "application/json",
    "m1",
  ]);
  assert.ok(properties.messageId);
});

rabbitMqTest("a user who may only read the queue is told what that costs", async () => {
  await using made = await newQueue();
  const rights = `<<"reader">>, <<"/">>, <<"^$">>, <<"^$">>, <<"^${made.queue}$">>, <<"test">>`;
  const backend = "rabbit_auth_backend_internal";
  made.server.control(
    "eval",
    `${backend}:add_user(<<"reader">>, <<"p@ss/word">>, <<"test">>), ${backend}:set_permissions(${rights}).`,
  );
  await made.publish(['{"n":1}']);
  const url = `amqp://reader:p%40ss%2Fword@127.0.0.1:${made.server.port}`;
  await using server = await serving({
    "a.yaml": JSON.stringify({ triggers: [{ type: "amqp", url, queue: made.queue }], steps: [{ file: "out.jsonl" }] }),
  });
  await holds(server, "out.jsonl", [{ n: 1 }]);
  await server.hasLogged(/a crash may repeat messages that have no message_id/);
});
