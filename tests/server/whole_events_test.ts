// Steps that work within an event, and joins, behind records that are held up.
import assert from "node:assert/strict";
import { reply, server } from "../components/web/support.ts";
import { OUT, serve } from "./admin/support.ts";
import { eventually, holds, recordsOf } from "./support.ts";

const SPLIT = { type: "split", by: "$" };
const TOTAL = { id: "total", type: "aggregate", reduce: { all: "collect($)" } };
const call = (api, more) => (
  { id: "call", kind: "transform", type: "http", method: "POST", url: api.url, retry: { backoff: "1ms" }, ...more }
);
const stateOf = async (served, id) => (await served.ok(`GET /admin/events/${id}`)).state;

/** Gives each record back, but first answers those that are in `troubles` once with a status. */
function echo(troubles) {
  const left = new Map(Object.entries(troubles));
  return server(({ body }) => {
    const status = left.get(body);
    return left.delete(body) ? reply("", status) : JSON.parse(body);
  });
}

for (const status of [500, 503]) {
  Deno.test(`an aggregate waits for a record that met a ${status}, and gets the event in its first order`, async () => {
    await using api = echo({ 1: status, 5: status });
    await using served = await serve([SPLIT, call(api), TOTAL, OUT]);
    for (const event of [[1, 2, 3], [4, 5, 6]]) await served.submit("a", [event]);
    await eventually(() => assert.equal(recordsOf(served, "out.jsonl").length, 2));
    assert.deepEqual(recordsOf(served, "out.jsonl").map(({ all }) => all).sort(), [[1, 2, 3], [4, 5, 6]]);
  });
}

Deno.test("a limit takes the first of a sorted event, whichever record is retried before or between them", async () => {
  await using before = echo({ 1: 500 });
  await using between = echo({ 3: 500 });
  await using served = await serve([
    SPLIT,
    call(before),
    { type: "sort", by: "-$" },
    call(between, { id: "again" }),
    { type: "limit", count: 1 },
    OUT,
  ]);
  const { id } = await served.submit("a", [[1, 3, 2]]);
  await eventually(async () => assert.equal(await stateOf(served, id), "done"));
  assert.deepEqual(recordsOf(served, "out.jsonl"), [3]);
});

for (const [action, all] of [["POST /admin/dead-letters/retry", [1, 2, 3]], ["DELETE /admin/dead-letters", [1, 3]]]) {
  Deno.test(`an event waits across a restart for its dead letter, until ${action}`, async () => {
    await using api = echo({ 2: 400 });
    await using served = await serve([SPLIT, call(api), TOTAL, OUT]);
    await served.send("a", [[1, 2, 3]]);
    await served.restart();
    await served.send("a", [[7]]);
    assert.deepEqual(recordsOf(served, "out.jsonl"), [{ all: [7] }]);
    await served.ok(`${action}?flow=a`);
    await holds(served, "out.jsonl", [{ all: [7] }, { all }]);
  });
}

Deno.test("an aggregate that fails on one record gives no result for the others", async () => {
  const summing = (sum) => [SPLIT, { id: "total", type: "aggregate", reduce: { sum } }, OUT];
  await using served = await serve(summing("sum(6 / $)"));
  await served.send("a", [[1, 0, 2]]);
  assert.deepEqual(recordsOf(served, "out.jsonl"), []);
  await served.ok("DELETE /admin/dead-letters?flow=a");
  await holds(served, "out.jsonl", [{ sum: 9 }]);
});

Deno.test("with `on_error: continue` an event goes on without a record, which then can't be retried alone", async () => {
  await using api = echo({ 2: 400 });
  await using served = await serve([SPLIT, call(api, { on_error: "continue" }), TOTAL, OUT]);
  await served.send("a", [[1, 2, 3]]);
  const { problems } = await served.ok("POST /admin/dead-letters/retry?flow=a");
  assert.match(problems[0].why, /step "total" has passed on its event without it/);
  assert.deepEqual(recordsOf(served, "out.jsonl"), [{ all: [1, 3] }]);
});

Deno.test("an event waits for its approvals, but their notices don't", async () => {
  await using served = await serve([
    { id: "split", ...SPLIT },
    { id: "review", type: "approve", notify_to: "count" },
    { id: "count", type: "aggregate", reduce: { notices: "count" } },
    { id: "told", kind: "sink", type: "file", path: "told.jsonl" },
    TOTAL,
    OUT,
  ], { edges: [["in", "split", "review", "total", "out"], ["count", "told"]] });
  await served.submit("a", [[1, 2]]);
  await holds(served, "told.jsonl", [{ notices: 2 }]);
  for (const { id } of (await served.listed("approvals", 2)).reverse()) {
    await served.ok(`POST /admin/approvals/${id}/approve`, {});
  }
  await holds(served, "out.jsonl", [{ all: [1, 2] }]);
});

Deno.test("a join keeps a record's other copy until its dead letter is retried", async () => {
  await using api = echo({ '{"n":1}': 400 });
  await using served = await serve([
    { id: "fork", type: "parallel", branches: ["call", "mark"] },
    call(api, { as: "reply" }),
    { id: "mark", type: "map", expr: { marked: "true" } },
    { id: "join", kind: "control", type: "join" },
    OUT,
  ], { edges: [["in", "fork"], ["call", "join"], ["mark", "join"], ["join", "out"]] });
  await served.send("a", [{ n: 1 }]);
  await served.restart();
  await served.ok("POST /admin/dead-letters/retry?flow=a");
  await holds(served, "out.jsonl", [{ n: 1, reply: { n: 1 }, marked: true }]);
});

Deno.test("what a step makes of an event counts to that event", async () => {
  await using api = server(() => reply("", 400));
  await using served = await serve([SPLIT, TOTAL, { kind: "sink", type: "http", url: api.url }]);
  const { id, is } = await served.send("a", [[1, 2]]);
  assert.deepEqual([is, await stateOf(served, id)], ["failed", "dead"]);
});

Deno.test("an event whose trigger was taken out is retried whole once that is back", async () => {
  await using served = await serve([TOTAL, OUT]);
  const add = () => served.ok("POST /admin/triggers", { flow: "a", id: "more", type: "manual" });
  await add();
  await served.server.controlPlane.setPaused(true);
  await served.submit("a", [1, 2], { trigger: "more" });
  await served.ok("DELETE /admin/triggers/a/more");
  await served.restart();
  await served.server.controlPlane.setPaused(false);
  const letters = await served.listed("dead-letters", 2);
  await add();
  for (const { id } of letters) await served.ok(`POST /admin/dead-letters/${id}/retry`);
  await holds(served, "out.jsonl", [{ all: [1, 2] }]);
});

Deno.test("an event that has no right side for its join does not hold the flow", async () => {
  await using served = await serve([
    { id: "left", type: "map", project: ["k"] },
    { id: "some", type: "filter", where: "more" },
    { id: "join", kind: "transform", type: "join", with: "some", on: "k", how: "left" },
    { id: "read", type: "map", expr: { sum: "k + (more ?? 0)" }, project: ["sum"] },
    OUT,
  ], { edges: [["in", "left", "join", "read", "out"], ["in", "some"]] });
  for (const record of [{ k: 1 }, { k: 1, more: 2 }]) await served.submit("a", [record]);
  await holds(served, "out.jsonl", [{ sum: 1 }, { sum: 3 }]);
});
