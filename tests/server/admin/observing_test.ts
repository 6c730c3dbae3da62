import assert from "node:assert/strict";
import { RecordError } from "../../../src/mod.ts";
import { IS_EXECUTABLE, scratch, shell, spawnSohara } from "../../support/cli.ts";
import { callingSink, eventually } from "../support.ts";
import { administered, assertRefused, CHECKED, REVIEW } from "./support.ts";

const TRACE = "4bf92f3577b34da6a3ce929d0e0e4736", CALLER = "00f067aa0ba902b7";
const numbered = (count, from = 0) => Array.from({ length: count }, (_, n) => ({ n: from + n }));

Deno.test("an event's id tells whether it arrived, why it did not fire and where it is stuck", async () => {
  const calling = "triggers: [{ id: in, type: manual, retry: { max: 1, backoff: 1h } }]\nsteps: [{ type: call }]";
  const steps = [callingSink(() => Promise.reject(new RecordError("no answer", { class: "io" })))];
  await using served = await administered({ "a.yaml": REVIEW, "b.yaml": calling }, { steps });
  const { ok } = served;
  const becomes = (id, state, detail) =>
    eventually(async () => {
      const event = await ok(`GET /admin/events/${id}`);
      assert.equal(event.state, state);
      assert.match(event.detail, detail);
      return event;
    });
  await ok("POST /admin/pause");
  for (const n of [0, -1, 1]) await served.submit("a", [{ n }]);
  await served.submit("b", [{}]);
  await becomes("a:in:2", "accepted", /2 ahead of it; the flow is paused/);
  await ok("POST /admin/resume");
  await becomes("a:in:0", "guarded", /when: n != 0/);
  const { trace_id } = await becomes("a:in:1", "dead", /step "check": expected `n > 0`/);
  await becomes("b:in:0", "retrying", /no answer/);
  const { records: [{ id }] } = await becomes("a:in:2", "waiting", /step "review"/);
  await ok(`POST /admin/approvals/${id}/approve`, { by: "ana" });
  await becomes("a:in:2", "done", /through/);
  await assertRefused(served.call("GET /admin/events/a:in:3"), 404, /no event/);

  const [dead] = await served.listed("errors?flow=a", 1), [retried] = await served.listed("errors?step=call", 1);
  assert.deepEqual([dead.event, dead.outcome, dead.trace_id, retried.outcome], [
    "a:in:1",
    "dead",
    trace_id,
    "retrying",
  ]);
  const { spans } = await ok("GET /admin/traces/a:in:2");
  assert.deepEqual(spans.map(({ step }) => step), [undefined, "check", "review", "tell", "review", "out"]);
});

Deno.test("counts outlast a pause, read the same for Prometheus, and end up in the history", async () => {
  await using served = await administered({ "a.yaml": `name: 'say "a"'${CHECKED}` });
  const { ok } = served, name = 'say "a"';
  await served.send(name, numbered(12));
  await ok("POST /admin/pause");
  await served.submit(name, numbered(3));
  const { text } = await served.call("GET /metrics");
  for (
    const line of [
      'sohara_step_processed_total{flow="say \\"a\\"",step="check"} 12',
      'sohara_step_dead_records{flow="say \\"a\\"",step="check"} 2',
      'sohara_flow_backlog_events{flow="say \\"a\\""} 1',
      'sohara_flow_state{flow="say \\"a\\"",state="paused"} 1',
      "# TYPE sohara_step_seconds_total counter",
    ]
  ) assert.ok(text.split("\n").includes(line), `${line} is not in\n${text}`);
  await ok("POST /admin/resume");
  await eventually(async () => assert.equal((await ok("GET /admin/metrics")).flows[0].steps.out.emitted, 13));
  assert.deepEqual((await ok("GET /admin/status")).nodes.map(({ pid, self }) => [pid, self]), [[Deno.pid, true]]);

  const summary = ({ kind, status, read, written, deadLetters }) => [kind, status, read, written, deadLetters];
  assert.deepEqual((await served.listed("history", 1)).map(summary), [["serve", "running", 15, 13, 2]]);
  await served.restart();
  assert.deepEqual(summary((await served.listed("history", 2))[1]), ["serve", "succeeded", 15, 13, 2]);
});

const CHAIN = {
  "a.yaml": `
triggers: [{ id: in, type: manual }]
steps: [{ id: odd, type: filter, where: "n % 2 == 1" }, { id: send, kind: sink, type: queue, topic: t }]`,
  "b.yaml": CHECKED.replace("type: manual", "type: queue, topic: t"),
};

Deno.test("a trace follows an event across flows, under its caller's span", async () => {
  await using served = await administered(CHAIN);
  await served.ok("POST /admin/pause");
  await served.submit("a", numbered(3, 100));
  await served.submit("a", numbered(3), { traceparent: `00-${TRACE}-${CALLER}-01` });
  await served.submit("a", numbered(2));
  await served.ok("POST /admin/resume");
  const { spans, status, event } = await eventually(async () => {
    const trace = await served.ok(`GET /admin/traces/${TRACE}`);
    assert.deepEqual(trace.flows, ["a", "b"]);
    return trace;
  });
  const nameOf = ({ flow, step }) => step ? `${flow}/${step}` : flow;
  const names = new Map(spans.map((span) => [span.span_id, nameOf(span)])).set(CALLER, "caller");
  assert.deepEqual([status, event], ["ok", "a:in:1"]);
  assert.deepEqual(
    spans.map((span) => `${names.get(span.parent_id)} > ${nameOf(span)} ${span.records_in}:${span.records_out}`).sort(),
    [
      "a > a/odd 3:1",
      "a > a/send 1:1",
      "a > b 1:1",
      "b > b/check 1:1",
      "b > b/out 1:1",
      "caller > a 3:3",
    ],
  );
});

Deno.test("a flood is sampled and what is kept is bounded, but a failure always has a trace", async () => {
  await using served = await administered({ "a.yaml": CHECKED }, { adapter: "memory" });
  const { ok } = served, flood = (n) => Promise.all(numbered(2000).map(() => served.submit("a", [{ n }])));
  await flood(1);
  const { id } = await served.send("a", [{ n: 99 }], { traceparent: `00-${TRACE}-${CALLER}-00` });
  const { items } = await ok("GET /admin/traces?status=ok&limit=1000");
  assert.ok(items.length >= 100 && items.length < 300, `${items.length} traces`);
  const failed = await eventually(() => ok(`GET /admin/traces/${id}`));
  assert.deepEqual([failed.trace_id, failed.status, failed.spans[1].step], [TRACE, "error", "check"]);

  await flood(99);
  await served.send("a", [{ n: 1 }]);
  for (const path of ["traces?status=error&limit=1000", "errors?limit=1000"]) {
    const page = await ok(`GET /admin/${path}`);
    assert.deepEqual([page.items.length, page.next], [1000, undefined]);
  }
  await assertRefused(served.call(`GET /admin/traces/${id}`), 404, /no trace/);
});

/** Gives a function that reads on until the pattern has come. */
function reading(stream) {
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  const until = async (pattern) => {
    while (!pattern.test(text)) {
      const { value, done } = await reader.read();
      assert.ok(!done, text);
      text += value;
    }
    return text;
  };
  return Object.assign(until, { [Symbol.asyncDispose]: () => reader.cancel() });
}

Deno.test("a tap samples either side of a step, outlasts a reload, and says what it left out", async () => {
  await using served = await administered({ "a.yaml": CHECKED });
  const tap = async (path) => reading((await served.request(`GET /admin/tap/a/${path}`)).body);
  await using entering = await tap("check?side=in"), leaving = await tap("check");
  await served.send("a", [{ n: 20 }, { n: 1, big: "x".repeat(20_000) }]);
  assert.match(
    await entering(/"cut":true/),
    /^event: open\n.*\n\nevent: record\ndata: .*"id":"a:in:0\/0","record":\{"n":20\}/,
  );
  await served.ok("PUT /admin/vars/a/most", "10000");
  await served.send("a", numbered(5000));
  await new Promise((resolve) => setTimeout(resolve, 100));
  await served.send("a", [{ n: -1 }]);
  const text = await leaving(/"skipped":[1-9]/);
  assert.match(text, /"record":\{"n":-1\},"skipped":4\d{3}/);
  assert.doesNotMatch(text, /"id":"a:in:0\/0"/);
  await assertRefused(served.call("GET /admin/tap/a/chek"), 404, /Did you mean "check"/);
});

Deno.test("a tap that is not read is dropped, and one that is closed makes room", async () => {
  await using served = await administered({ "a.yaml": CHECKED }, { adapter: "memory" });
  const { observer } = served.server.flow("a"), unread = observer.tap("out", "out");
  await served.send("a", numbered(100).map(() => ({ n: 1, text: "x".repeat(15_000) })));
  const text = await new Response(unread).text();
  assert.match(text, /event: end\ndata: \{"reason":"the client reads too slowly"\}\n\n$/);
  assert.ok(text.length < 1_100_000);

  const taps = await Promise.all(numbered(32).map(() => served.request("GET /admin/tap/a/out")));
  await assertRefused(served.call("GET /admin/tap/a/out"), 400, /limit/);
  await Promise.all(taps.map(({ body }) => body.cancel()));
  await eventually(async () => {
    const { status, body } = await served.request("GET /admin/tap/a/out");
    await body.cancel();
    assert.equal(status, 200);
  });
});

Deno.test("`sohara tap` prints records as JSON Lines, until its limit or until its reader is gone", async () => {
  await using served = await administered({ "a.yaml": CHECKED });
  const tapping = shell("sohara tap a.yaml out --limit 2 && sohara tap a.yaml out | head -1", served);
  const timer = setInterval(() => served.call("POST /admin/triggers/a/in/fire", '{"n":1.50}'), 100);
  const { code, stdout } = await tapping.finally(() => clearInterval(timer));
  assert.deepEqual([code, stdout], [0, '{"n":1.50}\n'.repeat(3)]);
});

Deno.test("a server's log is JSON where it is no terminal, and its spans reach an OpenTelemetry collector", {
  ignore: IS_EXECUTABLE,
}, async () => {
  const spans = [];
  await using collector = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { resourceSpans = [] } = await request.json();
    spans.push(...resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans)));
    return Response.json({});
  });
  using folder = scratch(CHAIN);
  const token = "given-admin-token",
    env = {
      SOHARA_ADMIN_TOKEN: token,
      OTEL_DENO: "true",
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.addr.port}`,
      OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
      OTEL_BSP_SCHEDULE_DELAY: "50",
    };
  await using child = spawnSohara(["serve", ".", "--admin", "0"], { ...folder, env });
  await using log = reading(child.stderr);
  const { admin } = JSON.parse((await log(/"ready".*\n/)).trim().split("\n").at(-1));
  const call = async (path, init) => {
    const headers = { Authorization: `Bearer ${token}`, traceparent: `00-${TRACE}-${CALLER}-01` };
    return await (await fetch(`${admin}/admin/${path}`, { ...init, headers })).json();
  };
  await call("triggers/a/in/fire", { method: "POST", body: '{"n":11}' });
  const text = await log(/dead letter.*\n/),
    { time, ...last } = text.trim().split("\n").map((line) => JSON.parse(line)).at(-1);
  assert.ok(Date.parse(time) && !text.includes(token));
  assert.deepEqual([last.level, last.flow, last.step], ["warn", "b", "check"]);

  const named = await eventually(() => {
    const named = new Map(spans.map((span) => [span.name, span]));
    assert.ok(named.has("b/check") && named.has("a"));
    return named;
  });
  const [a, b, check] = ["a", "b", "b/check"].map((name) => named.get(name));
  assert.deepEqual([a.parentSpanId, b.parentSpanId, check.parentSpanId], [CALLER, a.spanId, b.spanId]);
  assert.deepEqual([check.traceId, check.status.code], [TRACE, 2]);
  assert.ok((await call(`traces/${TRACE}`)).spans.some(({ span_id }) => span_id === check.spanId));
  assert.deepEqual(spans.filter(({ name }) => !/^[ab](\/|$)/.test(name)), [], "a request's span has its URL");
  await child.stdout.cancel();
  await child.stdin.close();
});
