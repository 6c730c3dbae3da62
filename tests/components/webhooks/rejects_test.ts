import assert from "node:assert/strict";
import { eventStatusOf } from "../../../src/server/event_status.ts";
import { eventually } from "../../server/support.ts";
import { hooked, OUT } from "./support.ts";

const RESPOND = "{ kind: sink, type: respond, body: $ }", CHECK = "{ id: check, assert: qty > 0 }";
const lettersOf = async (app) => (await app.server.flow("flow").service.listDeadLetters()).items;

Deno.test("a 422 lists every reason of every record, and leaves nothing behind", async () => {
  await using app = await hooked("", [
    "{ id: types, type: schema, columns: [{ name: qty, type: int }, { name: day, type: date }] }",
    "{ id: check, type: assert, expect: [qty > 0, { field: password, op: matches, value: '[0-9]' }] }",
    "{ type: aggregate, reduce: { qty: sum } }",
    OUT,
    RESPOND,
  ]);
  const rows = [{ qty: 0, password: "hunter" }, { qty: 1, password: "a1" }, { qty: "x", day: "y" }];
  const { status, text } = await app.post(rows.map((row) => JSON.stringify(row)).join("\n"), "application/x-ndjson");
  const { reasons, id } = JSON.parse(text), flow = app.server.flow("flow");
  assert.equal(status, 422);
  assert.deepEqual(
    reasons.map(({ step, record, message }) => [step, record, /qty|day|password/.exec(message)[0]]),
    [["check", 1, "qty"], ["check", 1, "password"], ["types", 3, "qty"], ["types", 3, "day"]],
  );
  assert.doesNotMatch(text, /hunter/);
  assert.deepEqual([await lettersOf(app), (await flow.service.listWaiting()).items], [[], []]);
  assert.equal((await eventStatusOf([flow], id)).state, "rejected");
  assert.equal((await app.post('{"qty":2,"password":"a1"}')).text, '{"qty":2}');
  await app.wrote('{"qty":2}');
  assert.equal((await flow.status()).steps.check.deadLetters, 0);
  assert.doesNotMatch(JSON.stringify(app.logs), /dead letter/);
});

Deno.test("reasons beyond a thousand are counted", async () => {
  await using app = await hooked("", [CHECK, RESPOND]);
  const { reasons, unlisted } = JSON.parse((await app.post(`qty\n${"0\n".repeat(1200)}`, "text/csv")).text);
  assert.deepEqual([reasons.length, unlisted], [1000, 200]);
});

Deno.test("an invalid record is a dead letter if its caller timed out, hung up or lost its server", async () => {
  await using app = await hooked("", [CHECK, RESPOND]);
  await app.server.controlPlane.declareTrigger("flow", { id: "hasty", type: "http", timeout: "20ms", to: "check" });
  const waiting = (count) => eventually(() => assert.equal(app.server.flow("flow").intake.replyWaiters.size, count));
  await app.server.controlPlane.setPaused(true);
  const stopped = app.post('{"qty":-1}');
  await waiting(1);
  await app.restart();
  assert.equal((await stopped).status, 504);
  await app.server.controlPlane.setPaused(true);
  assert.equal((await app.call("/hasty", { body: '{"qty":-2}' })).status, 504);
  const caller = new AbortController(), left = app.call("/hook", { body: '{"qty":-3}', signal: caller.signal });
  await waiting(1);
  caller.abort();
  await Promise.all([assert.rejects(left), waiting(0)]);
  await app.server.controlPlane.setPaused(false);
  await eventually(async () =>
    assert.deepEqual((await lettersOf(app)).map(({ record }) => record.get("qty")), [-1, -2, -3])
  );
});

Deno.test("of a timeout and a rejection only the first counts, so a 504 never stands for a dropped record", async () => {
  await using app = await hooked("", [CHECK, RESPOND]);
  const { replyWaiters } = app.server.flow("flow").intake, timeout = { is: "timeout" };
  // Another node's caller gives up on the first event, of which this node has not heard.
  await replyWaiters.stored.settle(0, timeout);
  await app.post('{"qty":0}');
  assert.equal((await lettersOf(app)).length, 1);
  // Another gives up on the second just after its rejection.
  await app.post('{"qty":0}');
  assert.equal((await replyWaiters.wait("hook:1", 1, { takesRejects: true })).kind, "invalid");
  assert.equal((await lettersOf(app)).length, 1);
});

Deno.test("a request that also fails otherwise gets 500, and keeps all its dead letters", async () => {
  await using app = await hooked("", [CHECK, "{ map: { n: n * 2 } }", RESPOND]);
  assert.equal((await app.post('{"qty":0}\n{"qty":1,"n":"x"}', "application/x-ndjson")).status, 500);
  assert.equal((await lettersOf(app)).length, 2);
});

const DEDUP = "{ type: dedup, keys: [id], within: 1d }";
const order = (id, qty) => JSON.stringify({ id, qty });

Deno.test("a refused record leaves no key in dedup, also through a restart, and an accepted one does", async () => {
  await using app = await hooked("", [DEDUP, CHECK, OUT, RESPOND]);
  const post = async (id, qty) => (await app.post(order(id, qty))).status;
  assert.deepEqual([await post(1, 0), await post(1, 5), await post(1, 6), await post(2, 0)], [422, 200, 204, 422]);
  await app.restart();
  assert.deepEqual([await post(2, 5), await post(1, 7)], [200, 204]);
  await app.wrote(order(1, 5), order(2, 5));
  assert.deepEqual(await lettersOf(app), []);
});

Deno.test("a valid request is no repeat of an invalid one in the same round", async () => {
  await using app = await hooked("", ["{ dedup: [id] }", CHECK, OUT, RESPOND]);
  await app.server.controlPlane.setPaused(true);
  const replies = [];
  for (const qty of [0, 5, 6]) {
    replies.push(app.post(order(1, qty)));
    await eventually(() => assert.equal(app.server.flow("flow").intake.replyWaiters.size, replies.length));
  }
  await app.server.controlPlane.setPaused(false);
  assert.deepEqual((await Promise.all(replies)).map(({ status }) => status), [422, 200, 204]);
});

Deno.test("dedup forgets just the records that a 422 drops, whatever was made of them", async () => {
  const cases = [
    [[CHECK], [order(1, 5), order(2, 3)]],
    [[CHECK, "{ sort: id }"], [order(1, 6), order(2, 3)]],
    [["{ map: { all: '[$]' } }", "{ type: split, by: all }", CHECK, "{ select: [id, qty] }"], [
      order(1, 5),
      order(2, 3),
    ]],
    [["{ type: aggregate, reduce: { qty: min } }", CHECK], ['{"qty":3}']],
  ];
  for (const [steps, written] of cases) {
    await using app = await hooked("", [DEDUP, ...steps, OUT, RESPOND]);
    const post = async (...lines) => (await app.post(lines.join("\n"), "application/x-ndjson")).status;
    assert.deepEqual([await post(order(1, 5), order(2, 0)), await post(order(1, 6), order(2, 3))], [422, 200]);
    await app.wrote(...written);
  }
});

Deno.test("a record that is refused in a later round can be mended too, and stays as a dead letter", async () => {
  await using app = await hooked("", [DEDUP, "{ delay: 10ms }", CHECK, OUT, RESPOND]);
  assert.deepEqual([(await app.post(order(1, 0))).status, (await app.post(order(1, 5))).status], [422, 200]);
  assert.equal((await lettersOf(app)).length, 1);
});

Deno.test("a refused record is a dead letter if a step can't forget it", async () => {
  await using app = await hooked("", ["{ type: noop, kind: sink, idempotency_key: id }", CHECK, RESPOND]);
  assert.equal((await app.post(order(1, 0))).status, 422);
  assert.equal((await lettersOf(app)).length, 1);
});
