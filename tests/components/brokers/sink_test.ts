import assert from "node:assert/strict";
import { RecordError } from "../../../src/util/errors.ts";
import { setUp, SINK, SOURCE } from "./support.ts";

const TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
const BAD = { id: "bad", type: "collect" };

/** What the sink sends for these messages, and the errors of the others. */
async function relay(messages, options = {}, steps = []) {
  using world = setUp(messages);
  const { bad = [] } = await world.run([SOURCE, ...steps, { ...SINK, errors_to: "bad", ...options }, BAD]);
  return { sent: world.broker.read("out"), errors: bad.map(({ error }) => error) };
}

Deno.test("a key is an expression or a template, and null is no key", async () => {
  const keys = async (key) => (await relay(['{"id":7}', "{}"], { key })).sent.map(({ key }) => key);
  assert.deepEqual(await keys("id"), ["7", undefined]);
  assert.deepEqual(await keys("${id}"), ["7", undefined]);
  assert.deepEqual(await keys("user-${id}"), ["user-7", "user-"]);
  await assert.rejects(keys("lower(id"), /the expression ends/);
});

Deno.test("any key is copied byte for byte", async () => {
  const keys = [
    Uint8Array.of(0, 0xff),
    ...["é", "base64:AP8=", "base64:?"].map((text) => new TextEncoder().encode(text)),
  ];
  const { sent } = await relay(keys.map((key) => ({ key, body: "1" })), { key: 'meta("key")' });
  assert.deepEqual(sent.map(({ key }) => typeof key === "string" ? new TextEncoder().encode(key) : key), keys);
});

Deno.test("headers are templates, or an expression that passes on all but those of the other message", async () => {
  const message = { body: '{"id":7}', headers: { colour: "red", "Nats-Msg-Id": "x", "sohara-hops": "4" } };
  const headers = async (given) => (await relay([message], { headers: given })).sent[0].headers;
  assert.deepEqual(await headers({ from: "shop", id: "${id}", none: "${other}" }), {
    ...{ from: "shop", id: "7", "sohara-hops": "5" },
  });
  assert.deepEqual(await headers('meta("headers")'), { colour: "red", "sohara-hops": "5" });
  assert.match((await relay([message], { headers: "id" })).errors[0], /`headers` must give an object/);
});

Deno.test("a trace carries over, and a loop through a broker ends at the hop limit", async () => {
  const { sent, errors } = await relay([
    { body: "1", headers: { traceparent: TRACE, tracestate: "a=b" } },
    { body: "2", headers: { traceparent: "nonsense", "sohara-hops": "many" } },
    { body: "3", headers: { "sohara-hops": "32" } },
  ]);
  assert.deepEqual(sent.map(({ headers }) => headers), [
    { "sohara-hops": "1", traceparent: TRACE, tracestate: "a=b" },
    { "sohara-hops": "1" },
  ]);
  assert.match(errors.join(), /the hop limit/);
});

Deno.test("a tombstone is passed on as one", async () => {
  const messages = [{ key: "a", body: "1" }, { key: "a", body: null }, { key: "b", body: "2" }];
  const { sent } = await relay(messages, { key: 'meta("key")', tombstone: 'meta("tombstone")' });
  assert.deepEqual(sent.map(({ key, body }) => ({ key, body })), messages);
});

Deno.test("a body of CSV has the columns of its record, unless it has no header to name them", async () => {
  const messages = ['{"a":1}', '{"b":2,"a":3}'], bodies = ({ sent }) => sent.map(({ body }) => body);
  assert.deepEqual(bodies(await relay(messages, { format: "csv" })), ["a\n1\n", "b,a\n2,3\n"]);
  assert.match((await relay(messages, { format: "csv", header: false })).errors.join(), /the field "b" has no column/);
  assert.deepEqual(bodies(await relay(messages, { format: "csv", header: false, columns: ["a", "b"] })), [
    "1,\n",
    "3,2\n",
  ]);
});

Deno.test("a record that is too large or has no topic fails alone", async () => {
  const bodies = [{ to: "out" }, { to: "out", text: "x".repeat(2 ** 20) }, {}, { to: "other" }, { to: "out", n: 2 }];
  const { sent, errors } = await relay(bodies.map((body) => JSON.stringify(body)), { topic: "${to}" });
  assert.deepEqual(sent.map(({ body }) => JSON.parse(body)), [bodies[0], bodies[4]]);
  assert.match(errors.join("\n"), /^the message is too large\n`topic` is empty.*\nthere is no topic "other"$/);
});

Deno.test("no two records have one id, be they items of one message or copies that have met", async () => {
  using world = setUp(["[1,1]", "[1]\n[1]"]);
  const steps = [
    SOURCE,
    { id: "split", type: "split", by: "$" },
    ...["a", "b"].map((id) => ({ id, type: "noop" })),
    SINK,
  ];
  await world.run({ steps, edges: [["in", "split", "a", "out"], ["split", "b", "out"]] });
  assert.equal(new Set(world.broker.read("out").map(({ id }) => id)).size, 8);
});

/** Has the broker's producer answer by `answer`, which gets the messages and the real call. Gives the calls' ids. */
function intercept({ adapter }, answer) {
  const { produce } = adapter, calls = [];
  adapter.produce = () => ({
    ...produce(),
    send: (messages, signal) => (calls.push(messages.map(({ id }) => id)), answer(calls.length, messages, signal)),
  });
  return calls;
}

Deno.test("a large batch is sent in order, one call at a time, and no further than a failure that ends the run", async () => {
  const numbers = Array.from({ length: 13_000 }, (_, n) => n);
  const sentOf = async (unfit, refusedCall, options) => {
    using world = setUp([numbers.map((n) => JSON.stringify({ n, to: n === unfit ? "" : "out" })).join("\n")]);
    const sent = [];
    let isBusy = false;
    intercept(world.broker, async (count, messages) => {
      assert.ok(!isBusy);
      isBusy = true;
      await new Promise((resolve) => setTimeout(resolve, 5));
      isBusy = false;
      sent.push(messages.map(({ body }) => JSON.parse(new TextDecoder().decode(body)).n));
      return new Map(count === refusedCall ? [[0, new RecordError("invalid")]] : []);
    });
    await world.tryRun([SOURCE, { ...SINK, topic: "${to}", ...options }]);
    return sent;
  };
  assert.deepEqual((await sentOf(5000, 1, { on_error: "continue" })).flat(), numbers.toSpliced(5000, 1));
  assert.ok((await sentOf(5000)).flat().every((n, at) => n === at && n < 5000));
  assert.equal((await sentOf(undefined, 2)).length, 2);
});

Deno.test("a retry sends only what was not confirmed, under the same ids", async () => {
  using world = setUp(["1", "2", "3"]);
  const calls = intercept(world.broker, (count) => {
    if (count === 1) return Promise.reject(new RecordError("down", { class: "io", outage: true, affectsAll: true }));
    const refusals = [[0, new RecordError("invalid")], [2, new RecordError("full", { class: "io" })]];
    return Promise.resolve(new Map(count === 2 ? refusals : []));
  });
  const { bad, written } = await world.run([
    SOURCE,
    { ...SINK, retry: { max: 2, backoff: "1ms" }, errors_to: "bad" },
    BAD,
  ]);
  assert.deepEqual(calls, [calls[0], calls[0], [calls[0][2]]]);
  assert.deepEqual([bad.map(({ record }) => record), written], [[1], 2]);
});

Deno.test("a broker that does not answer fails a run at the `timeout`, and the call is given up", async () => {
  using world = setUp(["1"]);
  let call;
  intercept(world.broker, (_, __, signal) => (call = signal, new Promise(() => {})));
  const { error } = await world.tryRun([SOURCE, { ...SINK, timeout: "10ms" }]);
  assert.match(error.message, /the broker confirmed nothing within the `timeout` of 10ms/);
  assert.ok(call.aborted && call.reason.outage);
});

Deno.test("`tls` takes a certificate only with its key, and names a file that is no PEM", async () => {
  using world = setUp(["1"], { files: { "ca.pem": "nothing" } });
  await assert.rejects(world.tryRun([SOURCE, { ...SINK, tls: { cert: "ca.pem" } }]), /takes both "cert" and "key"/);
  const { error } = await world.tryRun([SOURCE, { ...SINK, tls: { ca: "ca.pem" } }]);
  assert.match(error.message, /ca\.pem as `tls\.ca`: it holds no certificate/);
});

Deno.test("a tombstone stays one while its record is unchanged, unless the sink says otherwise", async () => {
  const messages = [{ body: null }, "{}", "", '{"a":1}', "null"];
  const bodies = async (...rest) => (await relay(messages, ...rest)).sent.map(({ body }) => body);
  assert.deepEqual(await bodies(), [null, "{}", "{}", '{"a":1}', "null"]);
  assert.deepEqual(await bodies({ tombstone: "false" }), ["{}", "{}", "{}", '{"a":1}', "null"]);
  assert.deepEqual(await bodies({}, [{ map: { b: 2 }, errors_to: "bad" }]), [
    '{"b":2}',
    '{"b":2}',
    '{"b":2}',
    '{"a":1,"b":2}',
  ]);
  const { sent } = await relay([{ body: null }], { body: "raw" });
  assert.deepEqual(sent.map(({ body }) => body), [null]);
});

Deno.test("an empty record does not settle the columns of CSV bodies without a header", async () => {
  const { sent, errors } = await relay(["{}", '{"a":1,"b":2}'], { format: "csv", header: false });
  assert.deepEqual([sent.at(-1).body, errors], ["1,2\n", []]);
});
