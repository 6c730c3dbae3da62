import assert from "node:assert/strict";
import { fakeClock } from "../../support/clock.ts";
import { eventually } from "../../server/support.ts";
import { hooked, OUT } from "./support.ts";

const RESPOND = `{ kind: sink, type: respond, status_code: 201, headers: { location: "/\${uuid()}" }, body: $ }`;

async function send(app, key, body = '{"qty":1}') {
  const { status, headers, text } = await app.post(body, undefined, { "idempotency-key": key });
  return [status, text, headers.get("location")];
}

Deno.test("a repeat gets the first reply: at the same time, later and after a restart", async () => {
  await using app = await hooked("when: qty != 5", ["{ assert: qty > 0 }", "{ map: { n: n * 2 } }", OUT, RESPOND]);
  const bodies = ['{"qty":1}', '{"qty":0}', '{"qty":5}', '{"qty":1,"n":"x"}'];
  const sendAll = () => Promise.all(bodies.map((body, key) => send(app, `k${key}`, body)));
  const [first, ...others] = await Promise.all([sendAll(), sendAll(), sendAll()]);
  assert.deepEqual(first.map(([status]) => status), [201, 422, 204, 500]);
  others.push(await sendAll());
  await app.restart();
  for (const replies of [...others, await sendAll()]) assert.deepEqual(replies, first);
  assert.equal(await app.stored(), 4);
});

Deno.test("a repeat gets the reply that came after the first caller had gone, through a wait and a restart", async () => {
  await using app = await hooked("", ["{ type: wait, signal: go }", RESPOND]);
  const first = send(app, "k"), service = () => app.server.flow("flow").service;
  await eventually(async () => assert.equal((await service().listWaiting()).items.length, 1));
  await app.restart();
  assert.equal((await first)[0], 504);
  const waiting = send(app, "k");
  await service().sendSignal({ name: "go" });
  const reply = await waiting;
  assert.deepEqual(reply.slice(0, 2), [201, '{"qty":1}']);
  assert.deepEqual(await send(app, "k"), reply);
  assert.deepEqual(await app.server.services.store.list(app.server.flow("flow").keys.unanswered), []);
});

Deno.test("a large reply is not kept, and no reply outlives its key for long", async () => {
  const clock = fakeClock("2026-01-01");
  await using app = await hooked("", [RESPOND], { clock });
  const large = JSON.stringify({ text: "x".repeat(2 ** 20) }), { intake, keys } = app.server.flow("flow");
  assert.equal((await send(app, "large", large))[1], large);
  assert.deepEqual(await send(app, "large", large), [202, '{"id":"flow:hook:0"}', null]);
  const first = await send(app, "k");
  clock.set(clock.now() + 26 * 3_600_000);
  await intake.expire();
  assert.deepEqual(await intake.store.list(keys.endings), []);
  assert.notDeepEqual(await send(app, "k"), first);
});
