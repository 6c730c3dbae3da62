import assert from "node:assert/strict";
import { assertFailsCheck, assertRefused, hooked, OUT } from "./support.ts";

const respond = (options = "") => `{ kind: sink, type: respond, ${options} }`;
const plain = ({ status, text }) => [status, text];

Deno.test("the default reply is 200 with an empty object, sent once the flow's files are written", async () => {
  await using app = await hooked("", [respond(), OUT]);
  const reply = await app.post('{"a":1}');
  assert.deepEqual([...plain(reply), reply.headers.get("content-type")], [200, "{}", "application/json"]);
  assert.equal(app.read("out.jsonl"), '{"a":1}\n');
});

Deno.test("each of many callers gets the status, headers and body of its own record", async () => {
  const options = `status_code: "n % 2 ? 201 : 200", headers: { Location: "/n/\${n}" }, body: { n: n, big: big }`;
  await using app = await hooked("", [respond(options)]);
  await Promise.all(Array.from({ length: 40 }, async (_, n) => {
    const body = `{"n":${n},"big":8202522731445525542}`, reply = await app.post(body);
    assert.deepEqual([...plain(reply), reply.headers.get("location")], [200 + n % 2, body, `/n/${n}`]);
  }));
});

Deno.test("text from a record stays text, in a header and in the body", async () => {
  await using app = await hooked("", [respond("headers: h, body: t, status_code: s ?? 200")]);
  const { headers, text } = await app.post(
    JSON.stringify({ t: "<b>é</b>", h: { a: "x\r\nSet-Cookie: y=1", b: "日", c: null } }),
  );
  assert.deepEqual(
    [text, ...["content-type", "x-content-type-options", "a", "b", "c", "set-cookie"].map((name) => headers.get(name))],
    ["<b>é</b>", "text/plain; charset=utf-8", "nosniff", "x%0D%0ASet-Cookie: y=1", "%E6%97%A5", null, null],
  );
  assert.deepEqual(plain(await app.post('{"h":{},"t":"x","s":204}')), [204, ""]);
  for (const bad of ['{"h":{"a b":1}}', '{"h":{"Content-Length":1}}', '{"h":1}', '{"h":{},"s":101}']) {
    assert.equal((await app.post(bad)).status, 500);
  }
  await assertFailsCheck("type: http", /"a b" can't be the name of a header/, respond("headers: { a b: c }"));
});

Deno.test("a record that is filtered gets 204, an invalid one 422, and one that fails 500", async () => {
  await using app = await hooked("when: n != 1", [
    "{ type: filter, where: n != 2 }",
    "{ type: assert, expect: [n != 3] }",
    "{ id: double, type: map, expr: { m: m * 2 } }",
    respond(),
  ]);
  for (const n of [1, 2]) assert.deepEqual(plain(await app.post(`{"n":${n}}`)), [204, ""]);
  assertRefused(await app.post('{"n":3}'), 422, /n != 3/);
  assertRefused(await app.post('{"n":4,"m":"x"}'), 500, /^the step "double" failed; see the server's log$/);
  await app.hasLogged(/flow:hook:3 is a dead letter/);
});

Deno.test("a caller whose time is up gets 504 with the id, and the event goes on", async () => {
  await using app = await hooked("timeout: 50ms", [respond(), OUT]);
  await app.server.controlPlane.setPaused(true);
  const { status, text } = await app.post("7");
  assert.deepEqual([status, JSON.parse(text).id], [504, "flow:hook:0"]);
  await app.server.controlPlane.setPaused(false);
  await app.wrote("7");
});

Deno.test("an aggregate answers for all the rows of its request, and of no other", async () => {
  await using app = await hooked("", ["{ type: aggregate, reduce: { n: sum } }", respond("body: $")]);
  await Promise.all(Array.from({ length: 20 }, async (_, n) => {
    assert.deepEqual(plain(await app.post(`n\n${n}\n100\n`, "text/csv")), [200, `{"n":${n + 100}}`]);
  }));
});

Deno.test("of several records the first answers", async () => {
  await using app = await hooked("", ["{ type: split, by: $ }", respond("body: $")]);
  assert.deepEqual(plain(await app.post("[5, 6]")), [200, "5"]);
});

Deno.test("a reply waits for a record that is delayed", async () => {
  await using app = await hooked("", ["{ type: delay, duration: 20ms }", respond("body: $")]);
  assert.deepEqual(plain(await app.post("1")), [200, "1"]);
});
