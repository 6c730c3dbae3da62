import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { gzipSync } from "node:zlib";
import { fakeClock } from "../../support/clock.ts";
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
  assertRefused(await send({ "webhook-id": "msg_other" }), 401, /does not match/);
  assertRefused(await send({ "webhook-timestamp": "1614265331" }), 401, /does not match/);
  clock.set(clock.now() + 301_000);
  assertRefused(await send(), 401, /too far/);
  assert.equal(await app.stored(), 1);
});

Deno.test("auth that would protect nothing fails the check or the binding", async () => {
  await assertFailsCheck("type: http, auth: {}", /needs "bearer" or "hmac"/);
  await assertFailsCheck("type: http, auth: { bearer: }", /needs "bearer" or "hmac"/);
  await using app = await hooked();
  const cases = [
    [{ bearer: "${env:SOHARA_NO_SUCH_TOKEN:-}" }, /is empty; set it/],
    [{ hmac: { scheme: "github", secret: [" "] } }, /is empty; set it/],
    [{ hmac: { scheme: "standard-webhooks", secret: "whsec_" } }, /is base64/],
  ];
  for (const [auth, pattern] of cases) {
    await app.server.controlPlane.declareTrigger("flow", { id: "locked", type: "http", auth });
    assert.match((await app.triggers())[1].detail, pattern);
    assert.equal((await app.call("/locked")).status, 404);
  }
});
