import assert from "node:assert/strict";
import { callMessage } from "../../../src/server/functions/call_message.ts";
import { fakeClock } from "../../support/clock.ts";
import { administered, assertRefused, OUT, serve } from "../admin/support.ts";
import { eventually, holds, linesOf, recordsOf } from "../support.ts";
import { connect, echo, mapping, numbered, offering, serveCall } from "./support.ts";

const flowOf = async (served) => (await served.ok("GET /admin/status")).flows[0];
const byNumber = (records) => records.toSorted((a, b) => a.n - b.n);

Deno.test("a result replaces, filters, multiplies or fails its record", async () => {
  await using served = await serveCall();
  const results = [{ a: 1 }, null, [{ b: 1 }, { b: 2 }], { $error: "no good" }, [], 7];
  await using _worker = await offering(served, mapping(({ n }) => results[n]));
  await served.submit("a", numbered(6));
  await holds(served, "out.jsonl", [{ a: 1 }, { b: 1 }, { b: 2 }, 7]);
  const [letter] = await served.listed("dead-letters", 1);
  assert.deepEqual(letter.record, { n: 3 });
  assert.match(JSON.stringify(letter), /the function \\"f\\" failed: no good/);
});

Deno.test("`input` is what the function gets, and `as` keeps any result whole", async () => {
  await using served = await serveCall({ input: "$.n ?? 0", as: "r" });
  await using _worker = await offering(served, mapping((n) => [null, [1, 2], "x"][n]));
  await served.submit("a", [{ n: 0 }, { n: 1 }, { n: 2 }]);
  await holds(served, "out.jsonl", [{ n: 0, r: null }, { n: 1, r: [1, 2] }, { n: 2, r: "x" }]);
});

Deno.test("long numbers and the order of fields survive both ways", async () => {
  await using served = await serveCall();
  const verbatim = ({ id, text }, worker) =>
    worker.send(`{"type":"ok","id":${id},"results":${/"records":(\[.*\]),"keys"/.exec(text)[1]}}`);
  await using _worker = await offering(served, verbatim, { input: { properties: { id: { type: "integer" } } } });
  const line = '{"id":12345678901234567890123,"2024":0.1000000000000000000001,"price":1.50,"é":"😀"}';
  await served.submit("a", new TextEncoder().encode(line));
  await eventually(() => assert.deepEqual(linesOf(served, "out.jsonl"), [line]));
  assert.equal((await served.call("POST /admin/functions/f/call", line)).text, `{"result":${line}}`);
});

Deno.test("results may be spelt with white space and escapes", async () => {
  await using served = await serveCall();
  const results = [
    '{"a": 1, "b": [1, 2]}',
    '{\n "a":\r\n 2\n}',
    '{"\\u0024error": "no good"}',
    '{"a":"$error"}',
    " null",
  ];
  await using _worker = await offering(
    served,
    ({ id, records }, worker) =>
      worker.send(`{ "results": [ ${records.map(({ n }) => results[n]).join(" , ")} ], "type": "ok", "id": ${id} }`),
  );
  await served.submit("a", numbered(5));
  await served.listed("dead-letters", 1);
  await eventually(() =>
    assert.deepEqual(linesOf(served, "out.jsonl"), ['{"a":1,"b":[1,2]}', '{"a":2}', '{"a":"$error"}'])
  );
});

Deno.test("a flow waits for its function without using up retries, and again once the worker has left", async () => {
  await using served = await serveCall({ retry: { max: 0 } });
  const isPending = () =>
    eventually(async () => {
      const { state, detail } = await flowOf(served);
      assert.deepEqual([state, detail], ["pending", 'it waits for a worker that offers the function "f"']);
    });
  await isPending();
  await served.submit("a", numbered(30));
  await served.listed("backlog", 30);
  await served.restart();
  assert.deepEqual((await served.listed("functions", 1)).map(({ state, flows }) => [state, flows]), [["pending", [
    "a",
  ]]]);
  {
    await using _worker = await offering(served, echo);
    await holds(served, "out.jsonl", numbered(30));
    assert.equal((await flowOf(served)).state, "running");
  }
  await isPending();
  assert.deepEqual((await served.ok("GET /admin/workers")).items.filter(({ connections }) => connections), []);
});

Deno.test("records and conditions that wait go on when the worker arrives, though no time passes", async () => {
  await using served = await administered({
    "a.yaml": "triggers: [{ type: manual }]\nsteps: [{ call: f }, { file: a.jsonl }]",
    "b.yaml": "triggers: [{ type: manual, condition: { function: g } }]\nsteps: [{ file: b.jsonl }]",
  }, { clock: fakeClock("2030-01-01T00:00:00Z") });
  for (const [flow, name] of ["af", "bg"]) {
    await served.submit(flow, numbered(3));
    await served.hasLogged(RegExp(`no worker offers the function "${name}"`));
    await using _worker = await offering(served, name === "f" ? echo : mapping(() => true), { name });
    await holds(served, `${flow}.jsonl`, numbered(3));
    await served.hasLogged(RegExp(`the function "${name}" is back`));
  }
});

Deno.test("workers share the calls, in batches and within their own limits", async () => {
  await using served = await serveCall();
  const open = new Map(), most = new Map();
  const slowly = (call, worker) => {
    open.set(worker, (open.get(worker) ?? 0) + 1);
    most.set(worker, Math.max(most.get(worker) ?? 0, open.get(worker)));
    setTimeout(() => (open.set(worker, open.get(worker) - 1), echo(call, worker)), 2);
  };
  await using first = await offering(served, slowly, { batch: 20 });
  await using second = await offering(served, slowly, { batch: 50, concurrency: 3 });
  await served.submit("a", numbered(3000));
  await eventually(() => assert.equal(linesOf(served, "out.jsonl").length, 3000));
  assert.deepEqual(recordsOf(served, "out.jsonl"), numbered(3000));
  const sizes = ({ calls }) => calls.map(({ records }) => records.length);
  assert.deepEqual([first, second].map((each) => [Math.max(...sizes(each)), most.get(each)]), [[20, 1], [50, 3]]);
  assert.equal(new Set([first, second].flatMap(({ calls }) => calls.flatMap(({ keys }) => keys))).size, 3000);
  const [{ records, errors, workers }] = await served.listed("functions", 1);
  assert.deepEqual({ records, errors, workers }, { records: 3000, errors: 0, workers: ["w#1", "w#2"] });
  assert.match((await served.call("GET /metrics")).text, /^sohara_function_records_total\{function="f"\} 3000$/m);
});

Deno.test("with `prefetch`, one call is sent ahead, and never one of a lone record", async () => {
  await using served = await serveCall();
  let open = 0;
  const seen = new Set(),
    slowly = (call, worker) => {
      seen.add(`${++open} ${call.records.length > 1 ? "of several" : "of one"}`);
      setTimeout(() => (open--, echo(call, worker)), 2);
    };
  await using _worker = await offering(served, slowly, { batch: 20, prefetch: true });
  await served.submit("a", numbered(2001));
  await eventually(() => assert.equal(linesOf(served, "out.jsonl").length, 2001));
  assert.deepEqual(recordsOf(served, "out.jsonl"), numbered(2001));
  assert.deepEqual([...seen].sort(), ["1 of one", "1 of several", "2 of several"]);
});

Deno.test("a call names the trace that its records share, or else that of each", () => {
  const [a, b] = ["a", "b"].map((digit) => `00-${digit.repeat(32)}-${digit.repeat(16)}-01`);
  const tracesOf = (...given) => {
    const invocations = given.map((trace) => ({ input: new Uint8Array([0x31]), key: "k", cause: { trace } }));
    const { trace, traces } = JSON.parse(callMessage("f", 1, invocations));
    return [trace, traces];
  };
  assert.deepEqual(tracesOf(undefined, undefined), [undefined, undefined]);
  assert.deepEqual(tracesOf(a, a), [{ traceparent: a }, undefined]);
  assert.deepEqual(tracesOf(a, undefined, b), [undefined, [{ traceparent: a }, null, { traceparent: b }]]);
});

Deno.test("records that come while a backlog is worked off follow it in order", async () => {
  await using served = await serveCall();
  await served.submit("a", numbered(2000));
  await served.hasLogged(/no worker offers/);
  await using worker = await offering(served, echo);
  for (let first = 2000; first < 4000; first += 100) await served.submit("a", numbered(100, first));
  await eventually(() => assert.equal(linesOf(served, "out.jsonl").length, 4000));
  assert.deepEqual(recordsOf(served, "out.jsonl"), numbered(4000));
  assert.deepEqual(worker.calls.flatMap(({ records }) => records), numbered(4000));
});

Deno.test("a call of large records stays below a mebibyte, and a record past the limit fails alone", async () => {
  await using served = await serveCall();
  await using worker = await offering(served, mapping(({ n }) => ({ n })));
  await served.send("a", numbered(200));
  const large = (length) => ({ n }) => ({ n, text: "é".repeat(length) });
  await served.submit("a", [...numbered(1, -1).map(large(9e6)), ...numbered(40, 200).map(large(50_000))]);
  await holds(served, "out.jsonl", numbered(240));
  assert.ok(worker.calls.every(({ text }) => new TextEncoder().encode(text).length < 2 ** 20));
  await served.hasLogged(/larger than the 16 MiB that a worker takes/);
});

Deno.test("records and results that do not fit the schemas fail, and such a record is never sent", async () => {
  await using served = await serveCall();
  const schema = { type: "object", required: ["n"], properties: { n: { type: "integer" } } };
  const results = [{ n: 0 }, { n: "one" }, null];
  await using worker = await offering(served, mapping(({ n }) => results[n]), { input: schema, output: schema });
  await served.submit("a", [...numbered(3), { m: 3 }]);
  const errors = JSON.stringify(await served.listed("dead-letters", 2));
  assert.match(errors, /the result does not fit the output of the function \\"f\\": \\"n\\" must be integer/);
  assert.match(errors, /the record does not fit the input of the function \\"f\\": it must have required property 'n'/);
  assert.deepEqual(worker.calls.flatMap(({ records }) => records), numbered(3));
  assert.deepEqual(recordsOf(served, "out.jsonl"), [{ n: 0 }]);
});

Deno.test("a failure that may pass is retried under the same key and trace", async () => {
  await using served = await serveCall({ retry: { max: 2, backoff: "5ms" } });
  let tries = 0;
  await using worker = await offering(served, mapping((each) => ++tries < 3 ? { $error: "busy", retry: true } : each));
  const traceId = "4bf92f3577b34da6a3ce929d0e0e4736";
  await served.submit("a", numbered(1), { traceparent: `00-${traceId}-00f067aa0ba902b7-01`, tracestate: "a=b" });
  await holds(served, "out.jsonl", numbered(1));
  assert.equal(new Set(worker.calls.map(({ keys }) => keys[0])).size, 1);
  assert.deepEqual(
    worker.calls.map(({ trace, hops }) => [trace.traceparent.split("-")[1], trace.tracestate, hops]),
    Array(3).fill([traceId, "a=b", 0]),
  );
});

Deno.test("the unanswered call of a worker that leaves goes to another, under the same key", async () => {
  await using served = await serveCall({ retry: { max: 0 } });
  const first = await offering(served);
  await served.submit("a", numbered(1));
  await first.hasCalls(1);
  await using second = await offering(served, echo);
  await first[Symbol.asyncDispose]();
  await holds(served, "out.jsonl", numbered(1));
  assert.deepEqual(second.calls[0].keys, first.calls[0].keys);
});

Deno.test("a worker that unregisters gets no more calls, and its answer still counts", async () => {
  await using served = await serveCall();
  await using worker = await offering(served);
  await served.submit("a", numbered(2));
  await worker.hasCalls(1);
  await worker.request("unregister_function", { name: "f" });
  echo(worker.calls[0], worker);
  await holds(served, "out.jsonl", numbered(1));
  await served.listed("backlog", 1);
  assert.equal(worker.calls.length, 1);
});

Deno.test("a record that ends every worker becomes a dead letter, and those beside it go on", async () => {
  await using served = await serveCall();
  const workers = [];
  const start = async () => {
    const onCall = (call, worker) =>
      call.records.some(({ n }) => n === 150) ? (worker.socket.close(), worker.closed.then(start)) : echo(call, worker);
    workers.push(await connect(served, onCall));
    workers.at(-1).request("register_function", { name: "f", concurrency: 4 });
  };
  await start();
  await served.submit("a", numbered(300));
  const [letter] = await served.listed("dead-letters", 1);
  assert.deepEqual(letter.record, { n: 150 });
  assert.match(JSON.stringify(letter), /5 workers in a row went away while they had this record/);
  await holds(served, "out.jsonl", numbered(300).filter(({ n }) => n !== 150));
  await eventually(() => assert.ok(workers.length >= 6));
  await workers.at(-1)[Symbol.asyncDispose]();
});

Deno.test("of a call that times out or fails as a whole, only the record at fault fails", async () => {
  await using served = await serveCall({ timeout: "1s", retry: { max: 0 } });
  await using worker = await offering(served, (call, worker) => {
    const has = (bad) => call.records.some(({ n }) => n === bad);
    if (has(60)) worker.send({ type: "error", id: call.id, message: "KeyError" });
    else if (!has(90)) echo(call, worker);
  });
  await served.submit("a", numbered(100));
  const letters = await served.listed("dead-letters", 2);
  assert.deepEqual(byNumber(letters.map(({ record }) => record)), [{ n: 60 }, { n: 90 }]);
  assert.match(JSON.stringify(letters), /KeyError.*did not answer within the `timeout` of 1s/);
  await holds(served, "out.jsonl", numbered(100).filter(({ n }) => n !== 60 && n !== 90));
  assert.ok(worker.cancelled.length > 0);
});

Deno.test("a wrong number of results fails the call's records, and says so", async () => {
  await using served = await serveCall();
  await using _worker = await offering(served, (call, worker) => worker.answer(call, []));
  const { body } = await served.call("POST /admin/functions/f/call", {});
  assert.match(body.error, /one result for each record, and gave 0 for 1/);
  await assertRefused(served.call("POST /admin/functions/g/call", {}), 404, /function "g"/);
});

Deno.test("a result that is left out, or an error in a list, fails its own record alone", async () => {
  await using served = await serveCall();
  const lists = { 60: [{ n: 60 }, { $error: "in a list" }], 70: [null, { n: 70 }], 80: [null] };
  await using _worker = await offering(
    served,
    (call, worker) =>
      worker.answer(call, call.records.filter(({ n }) => n !== 50).map((each) => lists[each.n] ?? each)),
  );
  await served.submit("a", numbered(100));
  await holds(served, "out.jsonl", numbered(100).filter(({ n }) => ![50, 60, 80].includes(n)));
  assert.match(JSON.stringify(await served.listed("dead-letters", 2)), /gave 0 for 1.*in a list/);
});

Deno.test("a condition holds the flow until its function is there, and then lets only some records in", async () => {
  const trigger = { condition: { function: "f" }, retry: { max: 1, backoff: "5ms" } };
  await using served = await serve([OUT], { trigger });
  await served.submit("a", numbered(5));
  await served.hasLogged(/no worker offers the function "f"/);
  assert.equal((await flowOf(served)).state, "pending");
  await served.restart();
  const results = [[true], [false], [{ $error: "busy", retry: true }, true], ["yes"], [null]];
  await using _worker = await offering(served, mapping(({ n }) => results[n].shift()));
  await holds(served, "out.jsonl", [{ n: 0 }, { n: 2 }]);
  assert.match(JSON.stringify(await served.listed("dead-letters", 1)), /must give true or false, not text/);
});

Deno.test("a subflow calls functions, and a dead letter is redriven through one", async () => {
  await using served = await administered({
    "a.yaml": JSON.stringify({ triggers: [{ type: "manual" }], steps: [{ subflow: "inner.yaml" }, OUT] }),
    "inner.yaml": "steps: [{ call: f }]",
  });
  let isMended = false;
  await using _worker = await offering(served, mapping((each) => isMended ? each : { $error: "a bug" }));
  await served.submit("a", numbered(1));
  await served.listed("dead-letters", 1);
  isMended = true;
  await served.ok("POST /admin/dead-letters/retry?flow=a");
  await holds(served, "out.jsonl", numbered(1));
});
