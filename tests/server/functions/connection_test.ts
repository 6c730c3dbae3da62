import assert from "node:assert/strict";
import fc from "fast-check";
import { fakeClock } from "../../support/clock.ts";
import { administered, assertRefused, environment } from "../admin/support.ts";
import { eventually, holds, serving } from "../support.ts";
import { rawSocket } from "../workers/raw_worker.ts";
import { connect, echo, numbered, offering, serveCall } from "./support.ts";

const FILES = { "a.yaml": "triggers: [{ type: manual }]\nsteps: [{ call: f }, { file: out.jsonl }]" };
const HELLO = JSON.stringify({ type: "hello", version: 1, name: "w" });

Deno.test("each token opens only its own door, and no page of another site connects", async () => {
  await using served = await serveCall();
  const bearer = { Authorization: `Bearer ${served.read(".sohara/server/worker-token")}` };
  await assertRefused(served.call("GET /worker"), 401, /worker token/);
  await assertRefused(served.call("GET /worker", undefined, {}), 401, /worker token/);
  await assertRefused(served.call("GET /admin/status", undefined, bearer), 401, /admin token/);
  await assertRefused(served.call("GET /worker", undefined, { ...bearer, Origin: "https://a.example" }), 403, /site/);
  await assertRefused(served.call("GET /worker", undefined, { ...bearer, Origin: served.admin.url }), 426, /WebSocket/);
  assert.equal(Deno.statSync(`${served.cwd}/.sohara/server/worker-token`).mode & 0o77, 0);
  await assert.rejects(administered(FILES, { adminToken: "same", workerToken: "same" }), /is the admin token/);
});

Deno.test("a token from the environment is not stored, and is masked", async () => {
  using _variables = environment({ SOHARA_WORKER_TOKEN: "token-for-workers" });
  await using served = await serveCall();
  assert.throws(() => served.read(".sohara/server/worker-token"), Deno.errors.NotFound);
  const { socket, closed } = await rawSocket({ ...served.worker, token: "token-for-workers" });
  socket.send('"token-for-workers"');
  assert.equal((await closed).reason, 'a message must be a JSON object, not "***"');
});

Deno.test("a bad message closes its connection with a reason, and harms no other", async () => {
  await using served = await serveCall();
  await using _good = await offering(served, echo);
  const cases = [
    [["{"], 4000, /invalid JSON/],
    [['{"type":"pong"}'], 4000, /first message/],
    [['{"type":"hello","version":2,"name":"w"}'], 4001, /version 1 of the protocol, not 2/],
    [['{"type":"hello","version":1}'], 4000, /needs "name"/],
    [['{"type":"hello","version":1,"name":"a b"}'], 4000, /is no name/],
    [['{"type":"hello","version":1,"name":"cron"}'], 4000, /built-in worker/],
    [[HELLO, HELLO], 4000, /no message of the type "hello"/],
    [[HELLO, JSON.stringify({ type: "😀".repeat(99) })], 4000, /😀$/],
    [[HELLO, '{"type":"constructor"}'], 4000, /"constructor"/],
    [[HELLO, '{"type":"register_function","name":7}'], 4000, /"name" must be text, not 7/],
    [[HELLO, '{"type":"register_function","id":"1","name":"g"}'], 4000, /"id" must be a whole number/],
    [[HELLO, '{"type":"ok","id":1,"results":[NaN,Nan]}'], 4000, /found "N"/],
    [[HELLO, '{"type":"ok","id":1}'], 4000, /no request with the id 1/],
    [[HELLO, "[".repeat(100_000)], 4000, /nested deeper/],
    [[HELLO, new Uint8Array(3)], 4000, /text frames/],
    [[HELLO, `"${"é".repeat(8.5e6)}"`], 1009, /at most 16 MiB/],
  ];
  for (const [frames, code, reason] of cases) {
    const { socket, closed } = await rawSocket(served.worker);
    for (const frame of frames) socket.send(frame);
    assert.equal((await closed).code, code, String(reason));
    assert.match((await closed).reason, reason);
  }
  await served.submit("a", numbered(2));
  await holds(served, "out.jsonl", numbered(2));
});

Deno.test("any fields in a worker's messages are answered or refused, and are never a fault of the server", async () => {
  await using served = await serving(FILES);
  const fields = Object.fromEntries(
    ["name", "description", "input", "output", "batch", "concurrency"].map((name) => [name, fc.jsonValue()]),
  );
  const schemas = fc.dictionary(
    fc.constantFrom("type", "$ref", "$id", "$schema", "items", "enum", "pattern"),
    fc.jsonValue(),
  );
  const messages = fc.oneof(
    fc.record({ type: fc.constantFrom("register_function", "unregister_function", "ok"), ...fields }, {
      requiredKeys: ["type"],
    }),
    fc.record({ type: fc.constant("register_function"), name: fc.constant("f"), input: schemas }),
  );
  const property = fc.asyncProperty(messages, async (message) => {
    const { promise, resolve } = Promise.withResolvers();
    const connection = served.server.services.hub.accept({
      send: (text) => text.includes('"id":1') && resolve(JSON.parse(text).type),
      close: (code, reason) => resolve(code === 4000 ? "refused" : reason),
    });
    connection.receive(HELLO);
    connection.receive(JSON.stringify({ ...message, id: 1 }));
    assert.match(await promise, message.type === "ok" ? /^refused$/ : /^(ok|error)$/);
    connection.onClosed();
    assert.equal(served.server.functions()[0].state, "pending");
  });
  await fc.assert(property, { seed: 21, numRuns: 300 });
});

Deno.test("a request that is refused leaves the connection open", async () => {
  await using served = await serveCall();
  await using worker = await connect(served);
  const cases = [
    [{ name: "1st" }, /is no name/],
    [{ name: null }, /needs "name"/],
    [{ concurrency: "4" }, /"concurrency" must be a whole number, not "4"/],
    [{ type: "set_state", scope: "s", key: "k", value: 1, ttl: 1.5 }, /"ttl" must be a whole number/],
    [{ type: "send", records: [1] }, /needs "topic"/],
    [{ type: "from_a_later_version" }, /no message of the type/],
    [{ batch: 0 }, /"batch" must be from 1 to 10000/],
    [{ input: { type: "text" } }, /the input schema of "f" is no JSON Schema/],
    [{ output: { $ref: `${served.admin.url}/admin/health` } }, /which is no part of it/],
    [{ input: { pattern: "(" } }, /not a regular expression/],
    [{ input: { description: "x".repeat(70_000) } }, /larger than 64 KiB/],
  ];
  for (const [fields, problem] of cases) {
    assert.match((await worker.request("register_function", { name: "f", ...fields })).message, problem);
  }
  assert.equal((await worker.request("register_function", { name: "f" })).type, "ok");
});

Deno.test("a bare NaN or Infinity fails only the result or the request that has it", async () => {
  await using served = await serveCall();
  const results = ['{"n":0,"text":"\\"NaN"}', '{"n":[NaN]}', "-Infinity", '{"n":3}'];
  await using worker = await offering(
    served,
    ({ id, records }, { send }) => send(`{"type":"ok","id":${id},"results":[${records.map(({ n }) => results[n])}]}`),
  );
  await served.submit("a", numbered(4));
  await holds(served, "out.jsonl", [{ n: 0, text: '"NaN' }, { n: 3 }]);
  assert.match(JSON.stringify(await served.listed("dead-letters", 2)), /: NaN is not a number.*: -Infinity is not/);
  const answer = new Promise((resolve) =>
    worker.socket.addEventListener("message", ({ data }) => data.includes('"id":99') && resolve(data))
  );
  worker.send('{"type":"set_state","id":99,"scope":"s","key":"k","value":{"a":NaN}}');
  assert.match(await answer, /"error".*NaN is not a number/);
});

Deno.test("a server that stops tells its workers so", async () => {
  await using served = await serveCall();
  const worker = await offering(served, echo);
  await served.restart();
  assert.deepEqual(await worker.closed, { code: 1001, reason: "the server is stopping" });
});

/** A worker with no socket, on a server whose clock the test moves. It answers pings only while `isAwake`. */
async function onFakeClock(hello = {}) {
  const clock = fakeClock("2030-01-01T00:00:00Z");
  const flow = FILES["a.yaml"].replace("call: f", "type: call, function: f, timeout: 10m");
  const served = await serving({ "a.yaml": flow }, { clock }), worker = { isAwake: true, received: [] };
  const connection = served.server.services.hub.accept({
    send(text) {
      worker.received.push(JSON.parse(text));
      if (worker.isAwake && text.includes('"ping"')) queueMicrotask(() => connection.receive('{"type":"pong"}'));
    },
    close: (code) => worker.code = code,
  });
  connection.receive(JSON.stringify({ ...JSON.parse(HELLO), ...hello }));
  connection.receive('{"type":"register_function","id":1,"name":"f"}');
  const gets = (type) => eventually(() => assert.ok(worker.received.some((each) => each.type === type)));
  await gets("ok");
  const pass = async (seconds) => {
    for (let second = 0; second < seconds; second++) {
      clock.set(clock.now() + 1000);
      await Promise.resolve();
    }
  };
  return Object.assign(served, { peer: worker, gets, pass });
}

Deno.test("a worker that answers pings stays, and a frozen one is dropped", async () => {
  await using served = await onFakeClock();
  await served.pass(60);
  assert.equal(served.peer.code, undefined);
  served.peer.isAwake = false;
  await served.pass(20);
  assert.equal(served.peer.code, 4002);
});

Deno.test("a call excuses silence until its timeout, unless the worker froze before it or is `responsive`", async () => {
  for (const kind of ["busy", "frozen", "responsive"]) {
    await using served = await onFakeClock({ responsive: kind === "responsive" });
    await served.pass(3);
    served.peer.isAwake = kind !== "frozen";
    await served.submit("a", numbered(1));
    await served.gets("call");
    served.peer.isAwake = false;
    await served.pass(25);
    assert.equal(served.peer.code, kind === "busy" ? undefined : 4002, kind);
    if (kind !== "busy") continue;
    await served.pass(600);
    assert.equal(served.peer.code, 4002);
  }
});
