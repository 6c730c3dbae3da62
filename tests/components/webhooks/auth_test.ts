import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { gzipSync } from "node:zlib";
import { fakeClock } from "../../support/clock.ts";
import { eventually } from "../../server/support.ts";
import { assertFailsCheck, assertRefused, hooked } from "./support.ts";

const hex = (secret, ...parts) =>
  parts.reduce((hmac, part) => hmac.update(part), createHmac("sha256", secret)).digest("hex");
const signed = (scheme, secret, options) =>
  hooked(`auth: { hmac: { scheme: ${scheme}, secret: ${secret} } }`, undefined, options);

Deno.test("only a request with one of the bearer tokens is taken", async () => {
  await using app = await hooked("auth: { bearer: [old-token, new-token] }");
  const send = (authorization) => app.post("{}", undefined, authorization ? { authorization } : {});
  for (const wrong of [undefined, "Bearer", "Bearer new-toke", "Bearer new-token2", "Basic new-token", "new-token"]) {
    const { status, headers } = await send(wrong);
    assert.deepEqual([status, headers.get("www-authenticate")], [401, "Bearer"]);
  }
  for (const right of ["Bearer old-token", "bearer new-token"]) assert.equal((await send(right)).status, 202);
  assert.equal(await app.stored(), 2);
});

Deno.test("github: the signature covers the bytes that were sent", async () => {
  const secret = "It's a Secret to Everybody";
  await using app = await signed("github", secret);
  const send = (body, digest, more) =>
    app.post(body, undefined, { "x-hub-signature-256": `sha256=${digest}`, ...more });
  // GitHub's published example passes, and is then found to be no JSON.
  const example = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
  assertRefused(await send("Hello, World!", example), 400, /invalid JSON/);
  assertRefused(await send("Hello, World?", example), 401, /does not match/);

  const body = '{ "a" : 1 }', digest = hex(secret, body), packed = gzipSync('{"a":2}');
  assertRefused(await send('{"a":1}', digest), 401, /does not match/);
  for (const wrong of ["", "zz", digest.slice(0, 62), hex("other", body)]) {
    assert.equal((await send(body, wrong)).status, 401);
  }
  assertRefused(await app.post(body), 401, /no X-Hub-Signature-256 header/);
  await send(body, digest);
  await send(packed, hex(secret, packed), { "content-encoding": "gzip" });
  await app.wrote('{"a":1}', '{"a":2}');
});

Deno.test("stripe: one v1 signature must match, and its time be within five minutes", async () => {
  const clock = fakeClock("2026-01-01"), now = clock.now() / 1000;
  await using app = await signed("stripe", "whsec_abc", { clock });
  const send = (header) => app.post("{}", undefined, { "stripe-signature": header });
  const at = (time) => `v1=${hex("whsec_abc", `${time}.{}`)}`;
  for (const time of [now - 301, now + 301, "soon"]) assertRefused(await send(`t=${time},${at(time)}`), 401, /too far/);
  for (const header of [`t=${now},${at(now - 400)}`, `t=${now},${at(now).replace("v1", "v0")}`, at(now), at("")]) {
    assert.equal((await send(header)).status, 401);
  }
  assert.equal(await app.stored(), 0);
  assert.equal((await send(`t=${now - 300},v1=00,${at(now - 300)},v0=11`)).status, 202);
});

Deno.test("standard-webhooks: the published example passes at its time, and only as it is", async () => {
  const clock = fakeClock("2021-02-25T15:02:10Z");
  await using app = await signed("standard-webhooks", "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", { clock });
  const send = (changes) =>
    app.post('{"test": 2432232314}', undefined, {
      "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
      "webhook-timestamp": "1614265330",
      "webhook-signature": "v1,AAAA v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
      ...changes,
    });
  assert.equal((await send()).status, 202);
  assert.equal((await send()).text, '{"id":"flow:hook:0"}');
  assertRefused(await send({ "webhook-id": "msg_other" }), 401, /does not match/);
  assertRefused(await send({ "webhook-timestamp": "1614265331" }), 401, /does not match/);
  clock.set(clock.now() + 301_000);
  assertRefused(await send(), 401, /too far/);
  assert.equal(await app.stored(), 1);
});

Deno.test("basic: only a listed login is taken, or else the bearer token, and each user has its own keys", async () => {
  await using app = await hooked(
    "auth: { bearer: token, basic: [{ user: ana, password: 'ü:x' }, { user: ben, password: pw }] }",
  );
  const basic = (login) => `Basic ${new TextEncoder().encode(login).toBase64()}`;
  const send = (authorization) => app.post("{}", undefined, { authorization, "idempotency-key": "k" });
  for (const wrong of ["", "Basic !", basic("ana:pw"), basic("ana"), basic("ana:"), basic("token")]) {
    const { status, headers } = await send(wrong);
    assert.deepEqual([status, headers.get("www-authenticate").split(" ")[0]], [401, "Basic"]);
  }
  for (const right of [basic("ana:ü:x"), basic("ben:pw"), basic("ben:pw"), "Bearer token"]) {
    assert.equal((await send(right)).status, 202);
  }
  assert.equal(await app.stored(), 3);
});

Deno.test("slack: a command is taken, a retried event runs once, and the challenge is answered", async () => {
  const clock = fakeClock("2026-01-01"), now = clock.now() / 1000;
  await using app = await signed("slack", "secret", { clock });
  const send = (body, type, time = now) =>
    app.post(body, type, {
      "x-slack-request-timestamp": time,
      "x-slack-signature": `v0=${hex("secret", `v0:${time}:${body}`)}`,
    });
  assertRefused(await send("{}", undefined, now - 301), 401, /too far/);
  const verified = await send('{"type":"url_verification","challenge":"abc"}');
  assert.deepEqual([verified.status, verified.text], [200, '{"challenge":"abc"}']);
  for (const id of ["a", "a", "b"]) await send(`{"event_id":"${id}"}`);
  await send("command=%2Fgo", "application/x-www-form-urlencoded");
  await app.wrote('{"event_id":"a"}', '{"event_id":"b"}', '{"command":"/go"}');
});

Deno.test("github and shopify: a delivery runs once, and a wrong signature does not use up its id", async () => {
  const senders = {
    github: (secret, id) => ({ "x-hub-signature-256": `sha256=${hex(secret, "{}")}`, "x-github-delivery": id }),
    shopify: (secret, id) => ({
      "x-shopify-hmac-sha256": Uint8Array.fromHex(hex(secret, "{}")).toBase64(),
      "x-shopify-webhook-id": id,
    }),
  };
  for (const [scheme, headersOf] of Object.entries(senders)) {
    await using app = await signed(scheme, "secret");
    const send = async (secret, id) => JSON.parse((await app.post("{}", undefined, headersOf(secret, id))).text).id;
    const ids = [
      await send("wrong", "a"),
      await send("secret", "a"),
      await send("secret", "b"),
      await send("secret", "a"),
    ];
    assert.deepEqual(ids, [undefined, "flow:hook:0", "flow:hook:1", "flow:hook:0"]);
  }
});

Deno.test("github: 25 MB are taken, a slow reply is a 202, and an invalid event is kept", async () => {
  const clock = fakeClock("2026-01-01");
  const steps = ["{ assert: ok }", "{ kind: sink, type: respond }"];
  await using app = await hooked("auth: { hmac: { scheme: github, secret: secret } }", steps, { clock });
  const send = (body) => app.post(body, undefined, { "x-hub-signature-256": `sha256=${hex("secret", body)}` });
  assert.equal((await send(`{"ok":true,"text":"${"x".repeat(25e6)}"}`)).status, 200);
  assert.equal((await send('{"ok":false}')).status, 422);
  assert.equal((await app.server.flow("flow").service.listDeadLetters()).items.length, 1);
  await app.server.controlPlane.setPaused(true);
  const slow = send('{"ok":true}');
  await eventually(() => assert.equal(app.server.flow("flow").intake.replyWaiters.size, 1));
  clock.set(clock.now() + 9000);
  assert.equal((await slow).status, 202);
});

Deno.test("a signature can be described by its options", async () => {
  const clock = fakeClock("2026-01-01"), key = Uint8Array.of(1, 2, 255);
  await using app = await hooked(
    `auth: { hmac: { secret: 0102ff, secret_encoding: hex, header: X-Sig, hash: sha512, encoding: base64, prefix: h1=,
      signed: "{method} {path} {headers.X-Shop}\\n{body}|{timestamp}", timestamp_prefix: ts=, tolerance: 10s } }`,
    undefined,
    { clock },
  );
  const send = (time, { path = "/hook?a=1", shop = "s", encoding = "base64" } = {}) => {
    const signature = createHmac("sha512", key).update(`POST /hook?a=1 s\n{}|${time}`).digest(encoding);
    return app.call(path, { body: "{}", headers: { "x-sig": `ts=${time};h1=old;h1=${signature}`, "x-shop": shop } });
  };
  const now = clock.now();
  for (const time of [now / 1000, now, new Date(now).toISOString()]) assert.equal((await send(time)).status, 202);
  assert.equal((await send(now, { encoding: "base64url" })).status, 202);
  assertRefused(await send(now - 11_000), 401, /too far/);
  for (const change of [{ path: "/hook?a=2" }, { shop: "t" }]) {
    assertRefused(await send(now, change), 401, /does not match/);
  }
});

Deno.test("auth that would protect nothing fails the check or the binding", async () => {
  await assertFailsCheck("type: http, auth: {}", /needs "bearer", "basic" or "hmac"/);
  await assertFailsCheck("type: http, auth: { bearer: }", /needs "bearer", "basic" or "hmac"/);
  const signatures = [
    ["", /needs a "scheme", or the "header"/],
    ["header: a b", /can't be the name of a header/],
    ["header: h, signed: text", /needs \{body\}/],
    ["header: h, signed: '{bdy}'", /can't have \{bdy\}/],
    ["header: h, signed: '{timestamp}{body}'", /needs "timestamp_header"/],
    ["header: h, timestamp_header: t", /anyone could change the time/],
    ["header: h, signed: '{id}{body}'", /needs "id_header"/],
  ];
  for (const [options, pattern] of signatures) {
    await assertFailsCheck(`type: http, auth: { hmac: { secret: s, ${options} } }`, pattern);
  }
  await using app = await hooked();
  const cases = [
    [{ bearer: "${env:SOHARA_NO_SUCH_TOKEN:-}" }, /is empty; set it/],
    [{ basic: { user: "a", password: "" } }, /is empty; set it/],
    [{ hmac: { scheme: "github", secret: [" "] } }, /is empty; set it/],
    [{ hmac: { scheme: "standard-webhooks", secret: "whsec_" } }, /is base64/],
  ];
  for (const [auth, pattern] of cases) {
    await app.server.controlPlane.declareTrigger("flow", { id: "locked", type: "http", auth });
    assert.match((await app.triggers())[1].detail, pattern);
    assert.equal((await app.call("/locked")).status, 404);
  }
});

Deno.test("an empty auth is an error wherever it stands", async () => {
  await assertFailsCheck("type: http, auth: ", /"auth" is empty/);
  await assertFailsCheck("type: http, auth: { bearer: abcd, hmac: }", /"hmac" is empty/);
  for (const step of ["kind: sink, http: 'https://example.com'", "kind: sink, type: stream, stream: a"]) {
    await assertFailsCheck("type: http", /"auth" is empty/, `{ ${step}, auth: }`);
  }
});

Deno.test("a signature is not stored, whatever its header is called", async () => {
  const steps = [`{ map: { seen: "meta('headers.x-check')" } }`, "{ file: out.jsonl }"];
  await using app = await hooked("auth: { hmac: { header: X-Check, secret: abcd } }", steps);
  await app.post("{}", undefined, { "x-check": hex("abcd", "{}") });
  await app.wrote('{"seen":null}');
});
