import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, WorkerError } from "../../src/worker/mod.ts";
import { Slots } from "../../src/worker/slots.ts";
import { eventually, holds, linesOf, recordsOf } from "../server/support.ts";
import { withWorkers } from "./support.ts";

const OUT = "{ kind: sink, type: file, path: out.jsonl }";
const CALLING = { "f.yaml": `triggers: [{ type: manual }]\nsteps: [{ call: fn }, ${OUT}]` };
const BOUND = { "f.yaml": `triggers: [{ id: in, type: test.ticks, from: 3 }]\nsteps: [${OUT}]` };
const range = (from, to) => Array.from({ length: to - from }, (_, n) => ({ n: from + n }));

Deno.test("a function's results, errors and long numbers reach the flow, each for its own record", async () => {
  await using server = await withWorkers(CALLING);
  const circular = {};
  circular.self = circular;
  await server.connect().function("fn", ({ n, ...rest }) => {
    if (n === 4) throw new Error("no good");
    if (n === 0) return Promise.resolve({ ...rest, next: rest.id + 1n });
    return { 1: null, 2: [{ a: 1 }, { a: 2 }], 3: circular, 5: { n } }[n];
  });
  const first = '{"n":0,"id":12345678901234567890,"price":0.12345678901234567891}\n';
  await server.submit("f", new TextEncoder().encode(first + range(1, 6).map(({ n }) => `{"n":${n}}\n`).join("")));
  await eventually(() =>
    assert.deepEqual(linesOf(server, "out.jsonl"), [
      '{"id":12345678901234567890,"price":0.12345678901234567891,"next":12345678901234567891}',
      ...['{"a":1}', '{"a":2}', '{"n":5}'],
    ])
  );
  await eventually(async () => {
    const { items } = JSON.parse(await server.api("GET", "dead-letters"));
    assert.deepEqual(items.map(({ record }) => record.n), [3, 4]);
    assert.match(JSON.stringify(items), /circular.*no good/);
  });
});

Deno.test("a result that JSON can't hold fails its record alone", async () => {
  await using server = await withWorkers(CALLING);
  const results = [{ n: 0 }, NaN, { a: [{ b: -Infinity }] }, undefined, { m: new Map() }, new Set(), { n: 6 }];
  await server.connect().function("fn", ({ n }) => results[n]);
  await server.submit("f", range(0, 7));
  await holds(server, "out.jsonl", [{ n: 0 }, { n: 6 }]);
  const errors = /value is NaN.*a\[0\].b is -Infinity.*returned nothing.*m is of the type Map.*the type Set/;
  await eventually(async () => assert.match(await server.api("GET", "dead-letters"), errors));
});

Deno.test("a bad value rejects its request, and is never taken for another", async () => {
  await using server = await withWorkers(BOUND);
  const worker = server.connect(), { state } = worker;
  const { submit } = await new Promise((resolve) => worker.triggerType("test.ticks", resolve));
  for (const key of [{ id: 1 }, 5, new Date(0), () => {}]) {
    await assert.rejects(worker.send("t", 1, { key }), /the key must be text/);
    await assert.rejects(submit(1, { key }), /the key must be text/);
  }
  for (const bad of [undefined, null, {}]) {
    await assert.rejects(state.set("s", bad, 1), /the key must be text/);
    await assert.rejects(state.get(bad, "k"), /the scope must be text/);
    await assert.rejects(worker.send(bad, 1), /the topic must be text/);
  }
  for (const ttl of ["60000", 1500.5, NaN]) await assert.rejects(state.set("s", "k", 1, { ttl }), /ttl/);
  await assert.rejects(state.set("s", "k", undefined), /needs "value"/);
  await assert.rejects(worker.function("f", { concurrency: "4" }, () => null), /"concurrency"/);
  for (const n of [1, 2]) {
    assert.equal((await worker.send("t", n, { key: null })).repeat, false);
    assert.equal((await submit(n, { key: null })).repeat, false);
  }
  assert.doesNotMatch(worker.logs.join(), /lost the connection/);
});

Deno.test("what ends each connection that it is sent on is given up", async () => {
  await using touchy = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const { socket, response } = Deno.upgradeWebSocket(request), send = (reply) => socket.send(JSON.stringify(reply));
    socket.onmessage = ({ data }) => {
      const { type, id } = JSON.parse(data);
      if (data.includes("poison")) socket.close(4000, "no good");
      else send(type === "hello" ? { type: "welcome", heartbeat: 60_000 } : { type: "ok", id, value: 1 });
    };
    return response;
  });
  const asks = [(worker) => worker.send("t", "poison"), (worker) => worker.function("poison", () => null)];
  await Promise.all(asks.map(async (ask) => {
    const worker = connect({ name: "w", url: `ws://127.0.0.1:${touchy.addr.port}`, token: "t", log() {} });
    await assert.rejects(ask(worker), /5 connections in a row ended.*no good/);
    assert.equal(await worker.state.get("s", "k"), 1);
    await worker.close();
  }));
});

Deno.test("a batch function may give promises and errors, and must give one for each record", async () => {
  await using server = await withWorkers(CALLING);
  const worker = server.connect(),
    call = async (name) => JSON.parse(await server.api("POST", `functions/${name}/call`, "2"));
  await worker.batchFunction("double", (records) => records.map((n) => Promise.resolve(2 * n)));
  await worker.batchFunction("later", (records) => records.map(() => new WorkerError("busy", { retry: true })));
  await worker.batchFunction("short", () => []);
  await worker.function("huge", () => "x".repeat(2 ** 24));
  assert.deepEqual(await call("double"), { result: 4 });
  assert.equal((await call("later")).retry, true);
  assert.match((await call("short")).error, /a result for each of its 1 records/);
  assert.match((await call("huge")).error, /too large/);
  await worker.removeFunction("double");
  assert.match((await call("double")).error, /no function/);
  await assert.rejects(worker.function("bad", { input: { type: "nothing" } }, () => {}), WorkerError);
});

Deno.test("a call's signal aborts when the server gives up on it", async () => {
  await using server = await withWorkers(CALLING);
  const aborted = Promise.withResolvers();
  await server.connect().function(
    "fn",
    (_, { signal }) => new Promise(() => signal.onabort = () => aborted.resolve(signal.reason)),
  );
  await server.api("POST", "functions/fn/call?timeout=500ms", "{}");
  assert.match((await aborted.promise).message, /no longer waits/);
});

Deno.test("a call that is sent ahead waits for its turn", async () => {
  await using server = await withWorkers(CALLING);
  let running = 0, most = 0;
  await server.connect().batchFunction("fn", { batch: 20 }, async (records) => {
    most = Math.max(most, ++running);
    await sleep(2);
    return (running--, records);
  });
  await server.submit("f", range(0, 1000));
  await eventually(() => assert.equal(linesOf(server, "out.jsonl").length, 1000));
  assert.deepEqual(recordsOf(server, "out.jsonl"), range(0, 1000));
  assert.equal(most, 1);
});

Deno.test("a cancelled call frees its slot though it never ends, and one that waited is not begun", async () => {
  const slots = new Slots(1), begun = [], calls = [0, 1, 2].map(() => new AbortController());
  const [, , last] = calls.map(({ signal }, n) =>
    slots.run(() => (begun.push(n), n === 0 ? new Promise(() => {}) : Promise.resolve()), signal)
  );
  calls[1].abort();
  calls[0].abort();
  await last;
  assert.deepEqual(begun, [0, 2]);
});

Deno.test("a worker registers again after a restart, and its requests wait meanwhile", async () => {
  await using server = await withWorkers({
    ...CALLING,
    "q.yaml": `triggers: [{ type: queue, topic: t }]\nsteps: [${OUT.replace("out", "q")}]`,
  });
  const worker = server.connect();
  await worker.function("fn", (record) => record);
  let requests;
  await server.restart(async () => {
    await eventually(() => assert.match(worker.logs.join(), /lost the connection/));
    requests = Promise.all([
      worker.send("t", range(0, 2)),
      worker.state.increment("s", "k"),
      worker.send("t", { n: 2 }),
    ]);
  });
  assert.deepEqual((await requests)[1], { written: true, value: 1 });
  await server.submit("f", range(0, 3));
  await holds(server, "out.jsonl", range(0, 3));
  await holds(server, "q.jsonl", range(0, 3));
});

Deno.test("a worker that closes answers the calls that it has", async () => {
  await using server = await withWorkers(CALLING);
  const worker = server.connect(), started = Promise.withResolvers();
  await worker.function(
    "fn",
    async (record) => (started.resolve(), await sleep(100), await worker.state.set("s", "k", 1), record),
  );
  await server.submit("f", [{ n: 0 }]);
  await started.promise;
  await worker.close();
  await worker.closed;
  await holds(server, "out.jsonl", [{ n: 0 }]);
  await assert.rejects(worker.state.get("s", "k"), /has closed/);
});

Deno.test("a wrong token, name or version is refused once and for good", async () => {
  await using server = await withWorkers(CALLING);
  const worker = server.connect({ token: "wrong" }), registered = worker.function("fn", () => {});
  await assert.rejects(worker.closed, /refuses the worker token/);
  await assert.rejects(registered, /refuses the worker token/);
  await assert.rejects(server.connect({ name: "no spaces" }).closed, /refuses the worker: .*name/);
  await using newer = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const { socket, response } = Deno.upgradeWebSocket(request);
    socket.onmessage = () => socket.close(4001, "it speaks version 2");
    return response;
  });
  await assert.rejects(server.connect({ url: `ws://127.0.0.1:${newer.addr.port}` }).closed, /speaks version 2/);
  assert.throws(() => connect({ name: "w", url: "localhost:9528" }), /must be an address/);
});

Deno.test("a silent server is left, and an unanswered event goes to the next under its key", async () => {
  const submitted = [];
  let connections = 0;
  await using silent = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, (request) => {
    const { socket, response } = Deno.upgradeWebSocket(request), binding = `b${++connections}`;
    const send = (message) => socket.send(JSON.stringify(message));
    socket.onmessage = ({ data }) => {
      const { type, id, ...rest } = JSON.parse(data);
      if (type === "hello") {
        send({ type: "welcome", connection: "w#1", heartbeat: submitted.length === 0 ? 100 : 60_000 });
      }
      if (type === "register_trigger_type") {
        send({ type: "bind", id: 1, binding, trigger_type: "a.b", flow: "f", trigger: "t" });
      }
      if (type === "submit" && submitted.push(rest) > 1) send({ type: "ok", id, event: "e", repeat: true });
    };
    return response;
  });
  const worker = connect({ name: "w", url: `ws://127.0.0.1:${silent.addr.port}`, token: "t", log() {} });
  const stored = Promise.withResolvers();
  let binds = 0;
  worker.triggerType("a.b", ({ submit }) => binds++ === 0 && stored.resolve(submit({ n: 1 })));
  assert.deepEqual(await stored.promise, { event: "e", repeat: true });
  await worker.close();
  assert.deepEqual(submitted[1], { ...submitted[0], binding: `b${connections}` });
  assert.ok(submitted[0].key);
});

for (const way of ["position", "key"]) {
  Deno.test(`a trigger that goes by ${way} loses and doubles nothing through restarts`, async () => {
    await using server = await withWorkers(BOUND);
    let next;
    server.connect().triggerType(
      "test.ticks",
      { options: { properties: { from: { type: "integer" } } } },
      async (binding) => {
        next = way === "position" ? (binding.position ?? binding.options.from - 1) + 1 : next ?? binding.options.from;
        for (; next < 300 && !binding.signal.aborted; await sleep(1)) {
          binding.submit({ n: next }, way === "position" ? { position: next } : {});
          next++;
        }
      },
    );
    for (const count of [20, 120]) {
      await eventually(() => assert.ok(linesOf(server, "out.jsonl").length >= count));
      await server.restart();
    }
    await eventually(() =>
      assert.deepEqual(recordsOf(server, "out.jsonl").toSorted((a, b) => a.n - b.n), range(3, 300))
    );
  });
}

Deno.test("a handler that throws has its trigger shown as failed", async () => {
  await using server = await withWorkers(BOUND);
  server.connect().triggerType("test.ticks", () => Promise.reject(new Error("no such sensor")));
  await eventually(async () => assert.match(await server.api("GET", "triggers"), /"failed".*no such sensor/));
});

Deno.test("a worker reads and writes shared state", async () => {
  await using server = await withWorkers(CALLING);
  const { state } = server.connect();
  await state.set("s", "a", { id: 2n ** 64n });
  assert.deepEqual(await state.merge("s", "a", { b: 1 }), { written: true, value: { id: 2n ** 64n, b: 1 } });
  assert.equal((await state.set("s", "a", 1, { expect: {} })).written, false);
  await state.delete("s", "a");
  assert.equal(await state.get("s", "a"), undefined);
  await Promise.all(range(0, 1100).map(({ n }) => state.set("s", `k${n}`, n)));
  assert.equal((await Array.fromAsync(state.list("s"))).length, 1100);
});

Deno.test("a function that keeps triggering itself is stopped", async () => {
  await using server = await withWorkers(CALLING);
  const worker = server.connect(), refused = Promise.withResolvers();
  worker.function("again", ({ n }) => worker.send("t", { n: n + 1 }).then(() => null, () => refused.resolve(n)));
  assert.match((await worker.trigger("again", { type: "queue", topic: "t" })).flow, /again/);
  await worker.send("t", { n: 0 });
  assert.ok(await refused.promise <= 33);
  await worker.removeTrigger("again", "queue");
  assert.doesNotMatch(await server.api("GET", "triggers"), /again/);
});
