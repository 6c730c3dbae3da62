import assert from "node:assert/strict";
import fc from "fast-check";
import { RateLimit } from "../../../src/http/rate_limit.ts";
import { verdictOn } from "../../../src/http/status.ts";
import { serve } from "../../server/admin/support.ts";
import { eventually, serving } from "../../server/support.ts";
import { fakeClock } from "../../support/clock.ts";
import { numbered, reply, run, server, sleep, texts } from "./support.ts";

const step = (kind, url, more = {}) => ({ kind, type: "http", url, ...more });
const HOUR = 3_600_000;

/** Waits for so many requests, and then long enough for one too many to show. */
async function holdsAt(api, count) {
  await eventually(() => assert.ok(api.requests.length >= count));
  await sleep(50);
  assert.equal(api.requests.length, count);
}

Deno.test("no window has more requests than a rate allows, and none waits without need", async () => {
  const rate = fc.record({ count: fc.integer({ min: 1, max: 5 }), span: fc.integer({ min: 10, max: 40 }) });
  const call = fc.record({ at: fc.nat(100), step: fc.nat(2), latency: fc.nat(2), isGivenUp: fc.boolean() });
  const holds = fc.asyncProperty(rate, rate, fc.array(call, { maxLength: 25, size: "max" }), async (a, b, calls) => {
    const clock = fakeClock("1970-01-01"), steps = [a, b, undefined].map((each) => new RateLimit(clock, each, "host"));
    const sent = [];
    let left = calls.length;
    for (const { at, step, latency, isGivenUp } of calls) {
      clock.at(at, async () => {
        const turn = steps[step].turnAt("host"), end = () => (turn.end(), left--);
        if (isGivenUp) return end();
        await turn.ready;
        turn.begin();
        sent.push({ at, from: clock.now(), to: clock.now() + latency });
        clock.at(clock.now() + latency, end);
      });
    }
    for (; left > 0; clock.set(clock.now() + 1)) for (let turns = 0; turns < 4; turns++) await null;
    sent.forEach(({ at, from }, index) => {
      const earliest = Math.max(...[a, b].map(({ count, span }) => (sent[index - count]?.to ?? -Infinity) + span + 1));
      assert.equal(from, Math.max(at, earliest, sent[index - 1]?.from ?? 0));
    });
  });
  await fc.assert(holds, { seed: 1 });
});

Deno.test("redirects, retries and pages count, and the wait is no part of the timeout", async () => {
  await using api = server(({ path }, count) => {
    if (path === "/") return reply("", 302, { location: "/1" });
    const link = path === "/3" ? "" : `</${+path[1] + 1}>; rel=next`;
    return count === 3 ? reply("", 500) : reply(`[${path[1]}]`, 200, { link });
  });
  const clock = fakeClock("2026-01-01");
  const more = { rate_limit: "1/1h", timeout: "1m", paginate: "link", retry: { backoff: "0s" } };
  const running = run([step("source", api.url, more)], undefined, { clock });
  for (let count = 1; count < 5; count++) {
    await holdsAt(api, count);
    clock.set(clock.now() + 2 * HOUR);
  }
  assert.deepEqual((await running).out, ["1", "2", "3"]);
});

Deno.test("each host that records name has its own count", async () => {
  await using one = server(), two = server();
  const records = [one, two].map(({ url }) => ({ url }));
  assert.equal((await run([step("sink", "${url}", { rate_limit: "1/1h" })], records)).status, "succeeded");
});

Deno.test("a run that fails, or has all it wants, does not wait for its other turns", async () => {
  for (const kind of ["transform", "sink"]) {
    await using api = server(() => reply("", 400));
    const { message } = await run([step(kind, api.url, { rate_limit: "1/1h", concurrency: 4 })], numbered(4));
    assert.match(message, /answered 400/);
  }
  await using slow = server(async ({ body }) => (body === '{"n":1}' && await sleep(100), reply(body, 400)));
  const { message } = await run([step("sink", slow.url, { rate_limit: "2/1h", concurrency: 4 })], numbered(4));
  assert.match(message, /answered 400.*"n":1/);
  await using api = server();
  const steps = [step("transform", api.url, { rate_limit: "1/1h", concurrency: 4 }), { type: "limit", count: 1 }];
  assert.deepEqual((await run(steps, numbered(4))).out, ["{}"]);
});

Deno.test("the flows of a server share a host's limit, and a restart neither waits for it nor loses a record", async () => {
  await using api = server();
  const flow = (more) => JSON.stringify({ triggers: [{ type: "manual" }], steps: [step("sink", api.url, more)] });
  await using served = await serving({ "a.yaml": flow({ rate_limit: "3/1h", concurrency: 2 }), "b.yaml": flow() });
  await served.send("a", numbered(2));
  await served.submit("b", [{ n: 3 }, { n: 4 }]);
  await holdsAt(api, 3);
  await served.submit("a", [{ n: 5 }, { n: 6 }]);
  await served.restart();
  await holdsAt(api, 3);
  await served.restart(() => Deno.writeTextFileSync(served.path("a.yaml"), flow()));
  await holdsAt(api, 6);
  assert.deepEqual(api.requests.map(({ body }) => body).sort(), texts(numbered(6)));
});

Deno.test("a reply says how long to wait in any of the usual ways", () => {
  const date = "Thu, 01 Jan 2026 00:00:00 GMT", seconds = Date.parse(date) / 1000;
  const quota = (prefix, reset, remaining = 0) => ({ [`${prefix}remaining`]: remaining, [`${prefix}reset`]: reset });
  for (
    const [status, headers, body, wanted] of [
      [403, { "retry-after": 7 }, "", "io outage 7000"],
      [403, quota("x-ratelimit-", seconds + 30), "", "io outage 30000"],
      [429, quota("x-rate-limit-", (seconds + 30) * 1000), "", "io outage 30000"],
      [429, quota("ratelimit-", 30), "", "io outage 30000"],
      [429, quota("x-ratelimit-", "2026-01-01T00:00:30Z"), "", "io outage 30000"],
      [403, quota("x-ratelimit-", seconds - 5), "", "io outage 1000"],
      [403, { ...quota("x-ratelimit-", seconds + 30), "retry-after": 2 }, "", "io outage 2000"],
      [403, quota("x-ratelimit-", seconds + 30, 9), "You have exceeded a secondary rate limit", "io outage 60000"],
      [403, {}, '{"reason": "userRateLimitExceeded"}', "io outage 60000"],
      [403, quota("x-ratelimit-", seconds + 30, 9), "You may not change the rate limit", "data  0"],
      [404, quota("x-ratelimit-", seconds + 30), "", "data  0"],
      [413, { "retry-after": 1 }, "", "io  1000"],
      [413, {}, "", "data  0"],
    ]
  ) {
    const verdict = verdictOn(reply("", status, { date, ...headers }), body, 0);
    assert.equal(`${verdict.class} ${verdict.outage ? "outage" : ""} ${verdict.retryAfter}`, wanted);
  }
});

Deno.test("a 403 that is a rate limit is tried again, even where 403 is allowed, and is an outage under serve", async () => {
  const limited = () => reply("slow down", 403, { "retry-after": "0" });
  await using api = server(({ path }, count) => path === "/2" ? reply("no", 403) : count % 3 ? limited() : "yes");
  const lookup = step("transform", `${api.url}/\${n}`, { as: "is", allow_status: 403 });
  assert.deepEqual((await run([lookup], numbered(2))).out, texts([{ n: 1, is: "yes" }, { n: 2, is: null }]));
  api.requests.length = 0;
  await using served = await serve([step("sink", api.url, { retry: { max: 0 } })]);
  await served.submit("a", [{}]);
  await served.hasLogged(/answered 403.*records wait[^]*the destination is back/);
  await served.listed("dead-letters", 0);
});
