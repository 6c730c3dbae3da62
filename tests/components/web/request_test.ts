import assert from "node:assert/strict";
import fc from "fast-check";
import { certificates, reply, run, server, sleep, trickle } from "./support.ts";

const call = (url, more = {}) => ({ id: "call", kind: "transform", type: "http", url, ...more });
const ROUTED = { errors_to: "errors" };

Deno.test("any value stays one segment of the path and one parameter of the query", async () => {
  await using api = server();
  const text = fc.string({ unit: fc.constantFrom(..."./\\?#&=%@: +é中😀\n2e"), minLength: 1 });
  const values = fc.sample(text, { seed: 7, numRuns: 150 }).filter((value) => !/^\.\.?$/.test(value));
  await run([call(`${api.url}/a/\${v}/z?q=\${v}&end=1`)], values.map((v) => ({ v })));
  const seen = api.requests.map(({ path, query }) => [path.split("?")[0].split("/").map(decodeURIComponent), query]);
  assert.deepEqual(seen, values.map((v) => [["", "a", v, "z"], { q: v, end: "1" }]));
});

Deno.test("a value can't climb the path or drop a segment", async () => {
  await using api = server();
  const { errors } = await run(
    [call(`${api.url}/users/\${v}`, ROUTED)],
    ["..", ".", "", null, "a"].map((v) => ({ v })),
  );
  assert.deepEqual(api.requests.map(({ path }) => path), ["/users/a"]);
  assert.equal(errors.filter((error) => /would call another address/.test(error)).length, 4);
});

Deno.test("a record names the server only where the url says so", async () => {
  await using api = server();
  const { port, host } = new URL(api.url);
  await assert.rejects(run([call(`${api.url}\${v}`)], []), /could name another server/);
  await assert.rejects(run([call("example.com/x")], []), /must start with https:\/\//);
  const ports = await run([call("http://127.0.0.1:${v}/port", ROUTED)], [{ v: port }, { v: `1@${host}` }]);
  assert.match(ports.errors[0], /can't stand in the host/);
  const whole = await run([call("${v}", ROUTED)], [{ v: `${api.url}/whole?a=%20` }, { v: "data:,x" }]);
  assert.match(whole.errors[0], /not an http or https URL/);
  await run([call("${base}/${v}")], [{ base: `${api.url}/v1`, v: "a/b" }]);
  assert.deepEqual(api.requests.map(({ path }) => path), ["/port", "/whole?a=%20", "/v1/a%2Fb"]);
});

Deno.test("a header can't add another, is sent as UTF-8, and is left out when empty", async () => {
  await using api = server();
  const values = ["a\r\nX-Admin: 1", "a\0b", "中", null].map((v) => ({ v }));
  const { errors } = await run([call(api.url, { headers: { "X-Name": "${v}" }, ...ROUTED })], values);
  assert.equal(errors.filter((error) => /"x-name" would hold a line break/.test(error)).length, 2);
  assert.deepEqual(api.requests.map(({ headers }) => headers["x-name"]), ["\xe4\xb8\xad", undefined]);
});

Deno.test("the body takes the form that its type asks for", async () => {
  await using api = server();
  const typed = (type) => ({ "Content-Type": type });
  for (
    const options of [
      { method: "put" },
      { body: "a" },
      { body: "$", headers: typed("application/x-www-form-urlencoded") },
      { body: "b", headers: typed("application/x-ndjson") },
    ]
  ) await run([call(api.url, options)], [{ a: "x&y", b: [1, 2] }]);
  assert.deepEqual(api.requests.map(({ method, headers, body }) => [method, headers["content-type"], body]), [
    ["PUT", "application/json", '{"a":"x&y","b":[1,2]}'],
    ["POST", "text/plain; charset=utf-8", "x&y"],
    ["POST", "application/x-www-form-urlencoded", "a=x%26y&b=1&b=2"],
    ["POST", "application/x-ndjson", "1\n2\n"],
  ]);
  await assert.rejects(run([call(api.url, { method: "GET", body: "$" })], []), /a GET request has no `body`/);
});

Deno.test("a redirect keeps the credentials at home, and a POST stays one", async () => {
  await using other = server();
  await using api = server(({ path }) => reply(null, 302, { location: path === "/a" ? "/b" : other.url }));
  const url = `${api.url.replace("//", "//ada:p%40ss@")}/a`;
  await run([call(url, { headers: { "X-Thing": "k" }, body: "$" })], [{ n: 1 }]);
  const seen = [...api.requests, ...other.requests].map((
    { headers, body },
  ) => [headers.authorization, headers["x-thing"], body]);
  const atHome = [`Basic ${btoa("ada:p@ss")}`, "k", '{"n":1}'];
  assert.deepEqual(seen, [atHome, atHome, [undefined, undefined, '{"n":1}']]);

  Deno.env.set("WEB_TEST_SECRET", "s3cret-value");
  const { message } = await run([call(url, { body: { key: "env('WEB_TEST_SECRET')" } })], [{}]);
  assert.match(message, /must not get the secret in `body`/);
  assert.equal(other.requests.length, 1);
});

Deno.test("a circle of redirects ends", async () => {
  await using api = server(() => reply(null, 307, { location: "/" }));
  assert.match((await run([call(api.url)], [{}])).message, /redirected more than 10 times/);
});

Deno.test("an error shows the status and the start of the reply, and no secret", async () => {
  await using api = server(({ path, headers }) =>
    reply(`no\n${path} ${headers.authorization} ${"x".repeat(999)}`, 500)
  );
  Deno.env.set("WEB_TEST_TOKEN", "t0k en/+");
  Deno.env.set("WEB_TEST_HOOK", `${api.url}/hooks/T0KEN?sig=abcdef`);
  const headers = { Authorization: "Bearer written-in-the-flow" };
  const token = await run([call(`${api.url}/v1?k=\${env:WEB_TEST_TOKEN}`, { headers })], [{}]);
  assert.match(token.message, /GET http:\S+\/v1 answered 500 Internal Server Error: no \/v1\?k=\*\*\* \*\*\* x+…$/);
  const hook = await run([call("${env:WEB_TEST_HOOK}")], [{}]);
  assert.match(hook.message, /answered 500/);
  assert.doesNotMatch(hook.message, /T0KEN|abcdef/);
});

Deno.test("only what may pass is tried again", async () => {
  await using api = server(({ path }) => reply("", Number(path.slice(1))));
  const statuses = [400, 404, 408, 429, 500, 503].map((status) => ({ status }));
  await run([call(`${api.url}/\${status}`, { retry: { max: 1, backoff: "1ms" }, ...ROUTED })], statuses);
  assert.deepEqual(api.requests.map(({ path }) => +path.slice(1)), [400, 404, 408, 408, 429, 429, 500, 500, 503, 503]);
});

Deno.test("Retry-After is honoured in both forms, with `retry` and without", async () => {
  const date = (seconds) => new Date(seconds * 1000).toUTCString();
  const cases = [[{ "retry-after": "1" }, {}], [{ "retry-after": date(6), date: date(5) }, {
    retry: { backoff: "1ms" },
  }]];
  await Promise.all(cases.map(async ([headers, options]) => {
    await using api = server((_, count) => count === 1 ? reply("", 429, headers) : "ok");
    assert.deepEqual((await run([call(api.url, options)], [{}])).out, ['"ok"']);
    assert.ok(api.requests[1].time - api.requests[0].time >= 1000);
  }));
  await using api = server(() => reply("", 503, { "retry-after": "3600" }));
  assert.match((await run([call(api.url)], [{}])).message, /asks to wait 1h/);
});

Deno.test("the timeout covers a silent server and a stalled body", async () => {
  await using api = server(({ path }) => path === "/head" ? sleep(300) : reply(trickle(["[1", "]"], 300)));
  const { errors } = await run([call(`${api.url}/\${v}`, { timeout: "100ms", ...ROUTED })], [{ v: "head" }, {
    v: "body",
  }]);
  assert.match(errors[0], /did not answer within the `timeout` of 100ms/);
  assert.match(errors[1], /did not finish its reply within the `timeout` of 100ms/);
});

Deno.test("HTTPS trusts a private authority only when told to", async () => {
  using own = await certificates();
  await using api = server(() => "safe", own.tls);
  const { message } = await run([call(`${api.url}/?key=hidden`)], [{}]);
  assert.match(message, /failed: invalid peer certificate: UnknownIssuer.*`ca`/);
  assert.doesNotMatch(message, /hidden/);
  assert.deepEqual((await run([call(api.url, { ca: own.ca })], [{}])).out, ['"safe"']);
  assert.match((await run([call(api.url, { ca: own.path("ca.key") })], [{}])).message, /holds no certificate/);
});
