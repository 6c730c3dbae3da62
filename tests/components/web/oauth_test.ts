import assert from "node:assert/strict";
import { serve } from "../../server/admin/support.ts";
import { eventually } from "../../server/support.ts";
import { fakeClock } from "../../support/clock.ts";
import { oauthServer, SECRET } from "./oauth_server.ts";
import { numbered, reply, run, server, texts } from "./support.ts";

const step = (kind, api, more = {}) => ({ kind, type: "http", url: `${api.url}/data`, auth: api.auth(), ...more });

Deno.test("all steps and concurrent calls share one token, asked for with its scope and parameters", async () => {
  await using api = oauthServer(() => numbered(20));
  const auth = api.auth({ scope: ["read", "write"], params: { audience: "https://api" } });
  const { status } = await run([
    step("source", api, { auth }),
    step("transform", api, { auth, as: "more", concurrency: 8 }),
    step("sink", api, { auth, concurrency: 8 }),
  ]);
  assert.deepEqual([status, api.called().length], ["succeeded", 41]);
  assert.deepEqual(api.asked().map(({ form }) => form), [
    { grant_type: "client_credentials", audience: "https://api", scope: "read write" },
  ]);
});

Deno.test("the way to authenticate is found once, unless it is given", async () => {
  for (const [way, client_auth, requests] of [["basic", , 2], ["raw", , 3], ["body", , 4], ["body", "body", 2]]) {
    await using api = oauthServer((_, state) => state.valid = null, { way });
    const { message } = await run([step("sink", api, { auth: api.auth({ client_auth }) })], numbered(2));
    assert.deepEqual([message, api.asked().length], [undefined, requests], way);
  }
});

Deno.test("a token is renewed before it expires, and is no part of the cache's key", async () => {
  const clock = fakeClock("2026-01-01");
  await using api = oauthServer(() => (clock.set(clock.now() + 46_000), {}), { life: "100" });
  const url = `${api.url}/\${n}`, records = [...numbered(3), { n: 1 }];
  await run([step("transform", api, { url, cache: "1h", timeout: "1h" })], records, { clock });
  assert.deepEqual(
    api.called().map(({ path, headers }) => `${path} ${headers.authorization}`),
    ["/1 Bearer access-1", "/2 Bearer access-1", "/3 Bearer access-2"],
  );
});

Deno.test("a 401 midway through the pages gets a new token, and loses no page", async () => {
  await using api = oauthServer(({ query: { page = 1 } }, state) => {
    if (page % 2 === 0) state.valid = null;
    return Response.json([{ n: +page }], { headers: page < 5 ? { link: `<?page=${+page + 1}>; rel=next` } : {} });
  });
  for (const records of [undefined, [{}]]) {
    const { out } = await run([step(records ? "transform" : "source", api, { paginate: "link" })], records);
    assert.deepEqual(out, texts(numbered(5)));
  }
  assert.equal(api.state.issued, 6);
});

Deno.test("concurrent calls that meet a 401 share the next token, and keep their keys", async () => {
  await using api = oauthServer(({ body }, state) => body === '{"n":10}' && (state.valid = null));
  const { out } = await run([step("sink", api, { concurrency: 8 })], numbered(40));
  const keys = new Set(api.called().map(({ headers }) => headers["idempotency-key"]));
  assert.deepEqual([out.length, api.state.issued, keys.size], [40, 2, 40]);
});

Deno.test("a new token that is revoked before it was used is replaced too", async () => {
  await using api = oauthServer((_, state) => state.valid = null);
  api.state.onIssued = () => api.state.issued === 2 && (api.state.valid = null);
  assert.deepEqual([(await run([step("sink", api)], numbered(2))).status, api.state.issued], ["succeeded", 3]);
});

Deno.test("a 401 that no token cures costs one more token, which the error does not show", async () => {
  await using api = oauthServer(({ headers }) => reply(`no use: ${headers.authorization}`, 401));
  const clock = fakeClock("2026-01-01");
  const { errors } = await run([step("sink", api, { errors_to: "errors" })], numbered(10), { clock });
  assert.deepEqual([errors.length, api.state.issued], [10, 2]);
  assert.match(errors[0], /answered 401 Unauthorized to a new token: no use: Bearer \*\*\*$/);
});

Deno.test("neither a token nor the secret goes to another origin", async () => {
  await using other = server(() => [2]);
  await using api = oauthServer(({ path }) =>
    path === "/data" ? reply("[1]", 200, { link: `<${other.url}>; rel=next` }) : reply("", 307, { location: other.url })
  );
  assert.deepEqual((await run([step("source", api, { paginate: "link" })])).out, ["1", "2"]);
  assert.deepEqual((await run([step("source", api, { url: `${api.url}/moved` })])).out, ["2"]);
  api.state.onToken = () => reply("", 307, { location: other.url });
  assert.match((await run([step("source", api)])).message, /OAuth token: .* must not get the secret/);
  assert.deepEqual(other.requests.map(({ headers }) => headers.authorization), [undefined, undefined]);
  await assert.rejects(run([step("sink", api, { url: "${link}" })], [{}]), /a record must not choose the server/);
});

Deno.test("what a token endpoint may answer is understood, and its errors show no secret", async () => {
  await using api = oauthServer();
  const ending = async (onToken, auth = { client_auth: "body" }) => {
    api.state.onToken = onToken;
    return (await run([step("source", api, { auth: api.auth(auth) })])).message;
  };
  api.state.valid = "a+b";
  assert.equal(await ending(() => reply("access_token=a%2Bb&token_type=bearer")), undefined);
  assert.match(await ending(() => ({ token: "hidden" })), /no `access_token`; check `token_url`$/);
  assert.match(await ending(() => ({ access_token: "a\r\nb" })), /no `access_token`/);
  assert.match(
    await ending(() => ({ error: "bad_client", error_description: `not ${SECRET}` })),
    /POST http:\S+\/token refused \(bad_client: not \*\*\*\); check the options/,
  );
  assert.match(await ending(({ body }) => reply(body, 500)), /answered 500.*client_secret=\*\*\*$/);
  assert.match(await ending(undefined, { client_secret: "" }), /refused \(invalid_client\); `client_secret` is empty/);
  assert.match(await ending(undefined, { refresh_token: "" }), /`refresh_token` is empty/);
  api.requests.length = 0;
  const limited = () => api.requests.length === 1 && reply("", 429, { "retry-after": "0" });
  assert.equal(await ending(limited, {}), undefined);
});

Deno.test("refused credentials are not tried again for each record", async () => {
  await using api = oauthServer();
  const auth = api.auth({ client_secret: "wrong", client_auth: "basic" }), clock = fakeClock("2026-01-01");
  const { errors } = await run([step("sink", api, { auth, errors_to: "errors" })], numbered(10), { clock });
  assert.deepEqual([errors.length, api.requests.length], [10, 1]);
});

Deno.test("options that can't work are refused", async () => {
  await using api = oauthServer();
  for (
    const [more, pattern] of [
      [{ auth: api.auth({ client_secret: undefined }) }, /give a "client_secret"/],
      [{ auth: api.auth({ token_url: "/token" }) }, /must start with https/],
      [{ auth: api.auth({ params: { scope: "a" } }) }, /"scope" stands beside "params"/],
      [{ headers: { Authorization: "x" } }, /take that out of `headers`/],
    ]
  ) await assert.rejects(run([step("source", api, more)]), pattern);
});

Deno.test("under serve, a token endpoint that is down or refuses is an outage", async () => {
  for (const status of [500, 401]) {
    await using api = oauthServer(undefined, { onToken: () => reply(SECRET, status) });
    await using served = await serve([step("sink", api, { retry: { max: 0 } })]);
    await served.submit("a", numbered(3));
    await served.hasLogged(/can't get an OAuth token.*records wait until that is over/);
    api.state.onToken = undefined;
    await eventually(() => assert.deepEqual(api.called().map(({ body }) => body), texts(numbered(3))));
    await served.listed("dead-letters", 0);
    assert.ok(!JSON.stringify(served.logs).includes(SECRET));
  }
});
