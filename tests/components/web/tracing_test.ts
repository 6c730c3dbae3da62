import assert from "node:assert/strict";
import fc from "fast-check";
import { traceHeadersOf, traceOf } from "../../../src/messaging/trace_context.ts";
import { administered } from "../../server/admin/support.ts";
import { eventually, spawnServer } from "../../server/support.ts";
import { IS_EXECUTABLE, scratch } from "../../support/cli.ts";
import { freePort } from "../../support/ports.ts";
import { reply, server } from "./support.ts";

const TRACE = "a".repeat(32), PARENT = `00-${TRACE}-${"1".repeat(16)}-01`;
const stateOf = (tracestate) => traceHeadersOf(traceOf({ traceparent: PARENT, tracestate })).tracestate;

Deno.test("`tracestate` reaches calls from every way in, through topics, state and stored records", async () => {
  let isRefusing = true;
  await using api = server(({ path }) => reply("", path === "/send" && isRefusing ? 400 : 200));
  const port = freePort();
  await using served = await administered({
    "a.yaml": `triggers: [{ id: hook, type: http, method: POST, path: /in }]
steps: [{ kind: sink, type: queue, topic: first }]`,
    "b.yaml": `triggers: [{ type: queue, topic: first }]\nsteps: [{ type: publish, topic: second }]`,
    "c.yaml": `triggers: [{ type: subscribe, topic: second }]
steps: [{ kind: sink, type: state, scope: third, key: "\${way}" }]`,
    "d.yaml": `triggers: [{ type: state, scope: third }]
steps:
  - { type: delay, duration: 1ms }
  - { kind: sink, type: http, url: "${api.url}/send" }
  - { kind: sink, type: http, url: "${api.url}/own", headers: { traceparent: mine } }`,
  }, { port });
  const ways = {
    hook: [`http://127.0.0.1:${port}/in`, PARENT],
    fired: [`${served.admin.url}/admin/triggers/a/hook/fire`, PARENT.replace(/01$/, "00")],
    queued: [`${served.admin.url}/admin/queues/first`, PARENT],
  };
  for (const [way, [url, traceparent]] of Object.entries(ways)) {
    const headers = { traceparent, tracestate: `way=${way}, b=0`, authorization: `Bearer ${served.admin.token}` };
    const answer = await fetch(url, { method: "POST", body: JSON.stringify({ way }), headers });
    assert.equal(answer.status, 202, await answer.text());
  }
  await served.listed("dead-letters", 3);
  isRefusing = false;
  api.requests.length = 0;
  await served.ok("POST /admin/dead-letters/retry?flow=d");
  await eventually(() => assert.equal(api.requests.length, 6));
  const seen = api.requests.map(({ path, body, headers: { traceparent, tracestate } }) =>
    `${path} ${JSON.parse(body).key} ${traceparent.replace(/^00-(\w+)-\w{16}/, "$1")} ${tracestate}`
  );
  assert.deepEqual(seen.sort(), [
    ...Object.keys(ways).sort().map((way) => `/own ${way} mine undefined`),
    `/send fired ${TRACE}-00 way=fired,b=0`,
    `/send hook ${TRACE}-01 way=hook,b=0`,
    `/send queued ${TRACE}-01 way=queued,b=0`,
  ]);
});

Deno.test("a call has one `traceparent` when OpenTelemetry is on", { ignore: IS_EXECUTABLE }, async () => {
  await using collector = server(), api = server();
  using folder = scratch({
    "a.yaml": `triggers: [{ id: in, type: manual }]\nsteps: [{ kind: sink, type: http, url: "${api.url}" }]`,
  });
  const before =
    `export OTEL_DENO=true OTEL_EXPORTER_OTLP_ENDPOINT=${collector.url} OTEL_EXPORTER_OTLP_PROTOCOL=http/json`;
  await using sohara = await spawnServer(folder, { before });
  await sohara.fire("a/in", {});
  await eventually(() => assert.equal(api.requests.length, 1));
  assert.match(api.requests[0].headers.traceparent, /^00-\w{32}-\w{16}-01$/);
});

Deno.test("a `tracestate` is cut by whole members, and needs a valid parent", () => {
  assert.equal(stateOf("a=1, ,no member,t@sys=x y\t,B=2,c=\n"), "a=1,t@sys=x y");
  assert.equal(stateOf(`a=${"x".repeat(250)},b=${"y".repeat(256)},c=3`), `a=${"x".repeat(250)},c=3`);
  assert.equal(traceOf({ traceparent: "00-0", tracestate: "a=1" }), undefined);
  const member = fc.tuple(fc.constantFrom("a", "b@c", "Z", ""), fc.string({ unit: "binary-ascii", maxLength: 3 }))
    .chain(([key, end]) => fc.nat(200).map((length) => `${key}=${"v".repeat(length)}${end}`));
  const holds = fc.property(fc.array(member, { maxLength: 50, size: "max" }), (members) => {
    const state = stateOf(members.join()) ?? "";
    assert.match(state, /^[ -~]{0,512}$/);
    assert.ok(state.split(",").length <= 32);
    assert.equal(stateOf(state) ?? "", state);
  });
  fc.assert(holds, { seed: 1 });
});
