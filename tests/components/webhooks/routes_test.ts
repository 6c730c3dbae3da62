import assert from "node:assert/strict";
import { eventually, holds, recordsOf } from "../../server/support.ts";
import { assertFailsCheck, assertRefused, hooked, listening, OUT } from "./support.ts";

const flow = (name, trigger) =>
  `triggers: [{ type: http, ${trigger} }]\nsteps: [{ kind: sink, type: file, path: ${name}.jsonl }]`;

Deno.test("metadata has the method, path, parameters, query and headers, but no credentials", async () => {
  const fields = ["method", "path", "params", "query", "headers"].map((name) => `${name}: "meta('${name}')"`);
  await using app = await hooked("method: [get, PUT], path: /shops/:shop/:id/", [
    `{ type: map, expr: { ${fields} } }`,
    OUT,
  ]);
  const secret = ["Authorization", "Cookie", "X-Api-Key", "X-Gitlab-Token", "Stripe-Signature", "X-Auth", "apikey"];
  const sent = { ...Object.fromEntries(secret.map((name) => [name, "hunter2"])), "X-Author": 'a"b\\' };
  await app.call("/shops/caf%C3%A9%22/a%2Fb?x=1&x=2&q=a+%22", { method: "GET", headers: sent });
  const [{ headers, ...rest }] = await eventually(
    () => (assert.ok(app.read("out.jsonl")), recordsOf(app, "out.jsonl")),
  );
  assert.deepEqual(rest, {
    method: "GET",
    path: '/shops/café"/a%2Fb',
    params: { shop: 'café"', id: "a/b" },
    query: { x: ["1", "2"], q: 'a "' },
  });
  assert.equal(headers["x-author"], 'a"b\\');
  assert.doesNotMatch(app.read("out.jsonl"), /hunter2/);
});

Deno.test("an unknown path gets 404, and a wrong method 405 with those that are right", async () => {
  await using app = await hooked("method: [PUT, GET]");
  assertRefused(await app.call("/nowhere"), 404, /no trigger listens at \/nowhere/);
  for (const method of ["POST", "HEAD"]) {
    const { status, headers } = await app.call("/hook", { method });
    assert.deepEqual([status, headers.get("allow")], [405, "GET, PUT"]);
  }
  assert.equal(await app.stored(), 0);
});

Deno.test("flows share a port, a word goes before a parameter, and a route has one owner", async () => {
  await using app = await listening({
    "a.yaml": flow("a", "path: /items/:id"),
    "b.yaml": flow("b", "path: /items/new"),
    "c.yaml": flow("c", "path: /items/:name, method: [PUT, POST]"),
  });
  for (const path of ["/items/7", "/items/new/"]) await app.call(path, { body: JSON.stringify(path) });
  await holds(app, "a.jsonl", ["/items/7"]);
  await holds(app, "b.jsonl", ["/items/new/"]);
  const { state, detail } = (await app.triggers())[2];
  assert.equal(state, "failed");
  assert.match(detail, /POST \/items\/:id on 127.0.0.1:\d+ is taken by a\/http/);
  assert.equal((await app.call("/items/7", { method: "PUT" })).status, 405);
});

Deno.test("a port that is in use fails the binding with its cause", async () => {
  using taken = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  await using app = await listening({ "a.yaml": flow("a", ""), "b.yaml": flow("b", `port: ${taken.addr.port}`) });
  assert.match((await app.triggers())[1].detail, new RegExp(`127.0.0.1:${taken.addr.port}: the port is in use`));
});

Deno.test("an edited trigger keeps its port, and the last one to go gives it up", async () => {
  await using app = await hooked();
  app.write("flow.yaml", app.read("flow.yaml").replace("type: http", "type: http, path: /moved"));
  await app.hasLogged(/reloaded/);
  assert.deepEqual([(await app.call("/hook")).status, (await app.call("/moved")).status], [404, 202]);
  const { port } = new URL((await app.triggers())[0].detail.split(" ")[1]);
  await app.server.controlPlane.switchTrigger("flow", "hook", "disabled");
  await eventually(() => Deno.listen({ hostname: "127.0.0.1", port: Number(port) }).close());
});

Deno.test("a repeated Idempotency-Key gets the first id and runs nothing, unless the path is another", async () => {
  await using app = await hooked("path: /:to");
  const send = (path, body, key = "k") => app.call(path, { body, headers: { "Idempotency-Key": key } });
  assert.equal((await send("/a", "{")).status, 400);
  const replies = [...await Promise.all([send("/a", "1"), send("/a", "1")]), await send("/a", "2")];
  assert.deepEqual(replies.map(({ status, text }) => [status, text]), Array(3).fill([202, '{"id":"flow:hook:0"}']));
  await send("/b", "3");
  assertRefused(await send("/a", "4", "k".repeat(256)), 400, /longer than 255/);
  await app.wrote("1", "3");
});

Deno.test("a full backlog gets 503 with Retry-After until the flow has caught up", async () => {
  await using app = await hooked("max_backlog: 1");
  await app.server.controlPlane.setPaused(true);
  await app.post("1");
  const refused = await app.post("2");
  assertRefused(refused, 503, /max_backlog/);
  assert.ok(Number(refused.headers.get("retry-after")) > 0);
  await app.server.controlPlane.setPaused(false);
  await eventually(async () => assert.equal((await app.post("3")).status, 202));
  await app.wrote("1", "3");
});

Deno.test("the check names what is wrong with a path or a limit", async () => {
  await assertFailsCheck(`type: http, path: "/orders/{id}"`, /can't have "{id}".*as in \/orders\/:id/);
  await assertFailsCheck("type: http, path: /:a/:a", /:a twice/);
  await assertFailsCheck("type: http, max_body: 1GiB", /from 1 byte to 64MiB/);
});

Deno.test("credentials in a query are not stored, nor those in a header's URL, unless the trigger keeps them", async () => {
  await using app = await hooked("keep: Page_Token");
  await app.server.controlPlane.setPaused(true);
  const query = "token=hunter2&ACCESS_TOKEN=hunter2&api%5Fkey=hunter2&key=hunter2&sig=hunter2&page_token=p2&keyword=k";
  await app.call(`/hook?${query}`, { headers: { "X-Original-Uri": `/hook?${query}` } });
  const { entries: [entry] } = await app.server.services.store.read(app.server.flow("flow").keys.events, 0);
  const stored = new TextDecoder().decode(entry);
  assert.doesNotMatch(stored, /hunter2/);
  assert.match(stored, /"sig":"\*\*\*","page_token":"p2","keyword":"k".*"x-original-uri":"\/hook"/);
});
