import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { keysOf, reply, server, sleep } from "../components/web/support.ts";
import { mailServer } from "../support/mail.ts";
import { OUT, serve, sink } from "./admin/support.ts";
import { eventually, holds, recordsOf } from "./support.ts";

const ERRORS = { id: "errors", kind: "sink", type: "file", path: "errors.jsonl" };
const QUICK_RETRY = { max: 1, backoff: "1ms" };
const never = () => new Promise(() => {});
const numbered = (...numbers) => numbers.map((n) => ({ n }));
const sentTo = (api) => api.requests.map(({ body }) => JSON.parse(body).n);

const isIn = (served, state, backlog) =>
  eventually(async () => assert.partialDeepStrictEqual(await served.server.flow("a").status(), { state, backlog }));

for (const [name, trouble] of Object.entries({ "answers 503": () => reply("", 503), hangs: never })) {
  Deno.test(`a file grows beside a sink that ${name}, and the sink catches up`, async () => {
    const taken = [];
    let isDown = true;
    await using api = server(({ body }) => isDown ? trouble() : taken.push(JSON.parse(body).n));
    await using served = await serve([sink(api), OUT], { edges: [["in", "send"], ["in", "out"]] });
    for (const n of [1, 2, 3]) {
      await served.submit("a", [{ n }]);
      await holds(served, "out.jsonl", numbered(1, 2, 3).slice(0, n));
    }
    await isIn(served, name === "hangs" ? "running" : "degraded", 3);
    await served.server.flow("a").halt(0);
    await served.restart(() => isDown = false);
    await isIn(served, "running", 0);
    assert.deepEqual(taken, [1, 2, 3]);
    assert.equal(new Set(keysOf(api)).size, 3);
    assert.deepEqual(recordsOf(served, "out.jsonl"), numbered(1, 2, 3));
  });
}

Deno.test("a call is not made again while the database behind it is locked, however often the flow restarts", async () => {
  await using api = server(({ body }) => JSON.parse(body));
  await using served = await serve([
    { id: "pay", kind: "transform", type: "http", method: "POST", url: api.url },
    { id: "save", kind: "sink", type: "db", path: "shop.db", table: "payouts" },
  ]);
  using db = new DatabaseSync(`${served.cwd}/shop.db`);
  db.exec("create table payouts (n integer primary key); begin immediate");
  const { id } = await served.submit("a", [{ n: 1 }]);
  const isAtTheDatabase = async () =>
    assert.match((await served.ok(`GET /admin/events/${id}`)).detail, /backlog.*save/);
  await eventually(isAtTheDatabase);
  await served.server.flow("a").halt(0);
  await served.restart(() => db.exec("commit"));
  await isIn(served, "running", 0);
  assert.deepEqual(db.prepare("select n from payouts").all().map(({ n }) => n), [1]);
  assert.deepEqual(sentTo(api), [1]);
  assert.match(keysOf(api)[0], /^[\da-f-]{36}$/);
});

Deno.test("a record that gets 502 while others get through fails by itself", async () => {
  await using api = server(({ body }) => reply("", JSON.parse(body).n < 3 ? 502 : 200));
  await using served = await serve([sink(api, { retry: QUICK_RETRY, errors_to: "errors" }), OUT, ERRORS]);
  await served.submit("a", numbered(1, 2, 3, 4));
  await eventually(() => assert.equal(recordsOf(served, "errors.jsonl").length, 2));
  assert.deepEqual(recordsOf(served, "errors.jsonl").map(({ record }) => record.n).sort(), [1, 2]);
  await holds(served, "out.jsonl", numbered(3, 4));
  await isIn(served, "running", 0);
});

Deno.test("a recipient that gets 450 fails its record, and the other recipients get the mail once", async () => {
  await using smtp = await mailServer({ refuse: (address) => address.startsWith("full") ? 450 : 0 });
  await using served = await serve([{
    type: "email",
    smtp: `smtp://127.0.0.1:${smtp.port}`,
    from: "shop@example.com",
    to: ["${to}", "copy@example.com"],
    subject: "Hello",
    retry: QUICK_RETRY,
  }]);
  await served.submit("a", [{ to: "full@example.com" }, { to: "ada@example.com" }]);
  const [letter] = await served.listed("dead-letters", 1);
  assert.deepEqual(letter.record, { to: "full@example.com" });
  assert.deepEqual(smtp.mails.map(({ to }) => to), [["copy@example.com"], ["ada@example.com", "copy@example.com"]]);
});

Deno.test("`max_outage` fails the records that have waited so long, without retries", async () => {
  await using api = server(() => reply("", 503, { "retry-after": "3600" }));
  await using served = await serve([sink(api, { max_outage: "200ms", errors_to: "errors" }), ERRORS]);
  await served.submit("a", numbered(1, 2));
  await eventually(() => assert.equal(recordsOf(served, "errors.jsonl").length, 2));
  assert.match(recordsOf(served, "errors.jsonl")[1].error, /503.*`max_outage` of 200ms/);
  assert.deepEqual(sentTo(api), [1]);
  await isIn(served, "running", 0);
});

Deno.test("a stop lets the call under way end, starts no other, and repeats none", async () => {
  await using api = server(() => sleep(300).then(() => ({})));
  await using served = await serve([sink(api), OUT]);
  const records = numbered(1, 2, 3, 4, 5, 6);
  await served.submit("a", records);
  await eventually(() => assert.ok(api.requests.length > 0));
  await served.server.controlPlane.setPaused(true);
  assert.ok(api.requests.length < records.length);
  assert.deepEqual(recordsOf(served, "out.jsonl"), numbered(...sentTo(api)));
  await served.server.controlPlane.setPaused(false);
  await holds(served, "out.jsonl", records);
  assert.deepEqual(numbered(...sentTo(api)), records);
});

Deno.test("a stop does not wait for a throttle, and the calls before it are not made again", async () => {
  await using api = server();
  const throttled = (rate) => [sink(api), { id: "slow", type: "throttle", rate }, OUT];
  await using served = await serve(throttled("1/h"));
  await served.submit("a", numbered(1, 2, 3));
  await holds(served, "out.jsonl", numbered(1));
  // Without any grace, a call that is still under way would be cut off, and rightly made again.
  await served.server.flow("a").halt(20_000);
  const flow = { triggers: [{ id: "in", type: "manual" }], steps: throttled("1000/s") };
  await served.restart(() => served.write("a.yaml", JSON.stringify(flow)));
  await holds(served, "out.jsonl", numbered(1, 2, 3));
  assert.deepEqual(sentTo(api), [1, 2, 3]);
});

for (
  const [name, edges] of Object.entries({
    behind: [["in", "answer", "send"]],
    beside: [["in", "send"], ["in", "answer"]],
  })
) {
  Deno.test(`a sink ${name} a reply is retried as usual, and the caller gets the reply`, async () => {
    await using api = server((_, count) => reply("", count === 1 ? 500 : 200));
    const answer = { id: "answer", type: "respond", status_code: 202 };
    await using served = await serve([sink(api, { retry: QUICK_RETRY }), answer], { edges });
    const { is, replies } = await served.send("a", [{ n: 1 }]);
    assert.deepEqual([is, replies[0].status], ["replied", 202]);
    await eventually(() => assert.deepEqual(sentTo(api), [1, 1]));
    await served.listed("dead-letters", 0);
  });
}

Deno.test("a trigger's `timeout` limits the work on each of its events", async () => {
  await using api = server(({ body }) => JSON.parse(body).n === 1 ? never() : {});
  await using served = await serve([sink(api), OUT], { trigger: { timeout: "2s" } });
  await served.submit("a", numbered(1, 2));
  await served.submit("a", numbered(3));
  const letters = await served.listed("dead-letters", 2);
  for (const { error } of letters) assert.match(error, /`timeout` of 2s/);
  await holds(served, "out.jsonl", numbered(3));
  assert.deepEqual(sentTo(api), [1, 3]);
});

Deno.test("records keep the order of their `order_by` key through an outage", async () => {
  const taken = [];
  let isDown = true;
  await using api = server(({ body }) => isDown ? reply("", 503) : taken.push(JSON.parse(body)));
  await using served = await serve([sink(api, { concurrency: 4 })], {
    trigger: { type: "queue", topic: "t", order_by: "key" },
  });
  const records = Array.from({ length: 300 }, (_, n) => ({ key: n % 2, n }));
  await served.submit("a", records);
  await isIn(served, "degraded", 2);
  isDown = false;
  await eventually(() => assert.equal(taken.length, records.length));
  assert.deepEqual(taken.toSorted((a, b) => a.key - b.key), records.toSorted((a, b) => a.key - b.key));
});

for (const pageSize of [1500, 25_000]) {
  Deno.test(`an outage between two pages of ${pageSize} items gives no item twice`, async () => {
    let failures = 0;
    await using api = server(({ query: { page = 1 } }) => {
      if (page == 2 && failures++ === 0) return reply("", 503);
      return Array.from({ length: page < 3 ? pageSize : 0 }, (_, n) => (page - 1) * pageSize + n);
    });
    const paginate = { count: "pages", param: "page" };
    await using served = await serve([{ kind: "transform", type: "http", url: api.url, paginate }, OUT]);
    await served.send("a", [{}]);
    assert.deepEqual(recordsOf(served, "out.jsonl"), Array.from({ length: 2 * pageSize }, (_, n) => n));
  });
}

Deno.test("results are committed as they come when a quick destination turns slow", async () => {
  let isSlow = false;
  await using api = server(() => sleep(isSlow ? 300 : 0).then(() => ({})));
  await using served = await serve([sink(api), OUT]);
  const records = numbered(...Array(200).keys());
  await served.send("a", records);
  isSlow = true;
  await served.submit("a", records);
  await eventually(() => assert.ok(recordsOf(served, "out.jsonl").length > records.length));
  assert.ok(api.requests.length < records.length + 15, `${api.requests.length} calls came before the first commit`);
});
