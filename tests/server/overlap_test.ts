import assert from "node:assert/strict";
import { reply, server } from "../components/web/support.ts";
import { administered, OUT, serve } from "./admin/support.ts";
import { offering } from "./functions/support.ts";
import { eventually, holds, recordsOf } from "./support.ts";

const RESPOND = { id: "respond", type: "respond", body: "$" };
const upTo = (count) => Array.from({ length: count }, (_, n) => n);
const asking = (api, concurrency) => ({
  id: "ask",
  kind: "transform",
  type: "http",
  method: "POST",
  url: api.url,
  concurrency,
});

async function post({ server }, record) {
  const [url] = /http:\S+/.exec(server.triggers().find(({ type }) => type === "http").detail);
  const response = await fetch(url, { method: "POST", body: JSON.stringify(record) });
  return response.ok ? await response.json() : (await response.text(), response.status);
}

/** Gives each record back, and one with `hold` only once the test lets it go. */
function holding() {
  const held = new Map(), seen = [];
  return {
    seen,
    echo: (
      record,
    ) => (seen.push(record.n), record.hold ? new Promise((go) => held.set(record.n, () => go(record))) : record),
    holds: (...numbers) => eventually(() => assert.deepEqual(new Set(held.keys()), new Set(numbers))),
    release: (n) => (held.get(n)(), held.delete(n)),
  };
}

const answering = (calls) => async (call, worker) =>
  worker.answer(call, await Promise.all(call.records.map(calls.echo)));
const serveHook = (steps, trigger) => serve(steps, { trigger: { type: "http", path: "/in", ...trigger } });

/** With a concurrency of 3. */
async function assertAnsweredAsCallsEnd(served, calls) {
  const slow = (n) => post(served, { n, hold: true });
  const [first, quick] = [slow(1), post(served, { n: 0 })];
  assert.deepEqual(await quick, { n: 0 });
  const [second, third] = [slow(2), slow(3)];
  await calls.holds(1, 2, 3);
  const waiting = post(served, { n: 4 });
  await eventually(async () => assert.equal((await served.server.flows[0].status()).backlog, 4));
  assert.ok(!calls.seen.includes(4));
  calls.release(3);
  assert.deepEqual([(await third).n, (await waiting).n], [3, 4]);
  const many = upTo(100).map((n) => ({ n: n + 5 }));
  assert.deepEqual(await Promise.all(many.map((record) => post(served, record))), many);
  [1, 2].forEach(calls.release);
  assert.deepEqual([(await first).n, (await second).n], [1, 2]);
  assert.deepEqual(calls.seen.toSorted((a, b) => a - b), upTo(105));
}

Deno.test("callers behind an http step are answered as their calls end, up to its concurrency", async () => {
  const calls = holding();
  await using api = server(({ body }) => calls.echo(JSON.parse(body)));
  await using served = await serveHook([asking(api, 3), RESPOND]);
  await assertAnsweredAsCallsEnd(served, calls);
});

Deno.test("callers of a worker's path are answered as their calls end, and a longer timeout reaches the call", async () => {
  const calls = holding();
  await using served = await administered({});
  await using worker = await offering(served, answering(calls), { concurrency: 3 });
  const trigger = { type: "http", path: "/in", timeout: "90s" };
  await worker.ok("register_trigger", { function: "f", trigger });
  await assertAnsweredAsCallsEnd(served, calls);
  assert.deepEqual(new Set(worker.calls.map(({ timeout }) => timeout)), new Set([90_000]));
});

Deno.test("a request's own records keep their order beside other callers, and so do those with an order_by key", async () => {
  const calls = holding(), held = { n: 0, hold: true }, split = { id: "split", type: "split", by: "items" };
  await using api = server(({ body }) => calls.echo(JSON.parse(body)));
  const edges = [["in", "split"], ["split", "ask"], ["ask", "out"], ["ask", "respond"]];
  for (const order_by of [undefined, "key"]) {
    await using served = await serve([split, asking(api, 3), OUT, RESPOND], {
      trigger: { type: "http", path: "/in", order_by },
      edges,
    });
    const send = (key, items) => post(served, { key, items });
    const slow = send("a", [held]);
    await calls.holds(0);
    const others = send("a", upTo(20).map((n) => ({ n: n + 1 })));
    if (!order_by) await eventually(() => assert.equal(recordsOf(served, "out.jsonl").length, 20));
    else await eventually(async () => assert.ok((await served.server.flow("a").status()).backlog > 1));
    calls.release(0);
    await Promise.all([slow, others]);
    await holds(
      served,
      "out.jsonl",
      (order_by ? upTo(21) : [...upTo(21).slice(1), 0]).map((n) => n > 0 ? { n } : held),
    );
  }
});

Deno.test("a call that ends well after an outage has begun does not put the waiting requests at fault", async () => {
  const calls = holding();
  let isDown = true;
  await using api = server(({ body }) =>
    JSON.parse(body).n > 0 && isDown ? reply("", 502) : calls.echo(JSON.parse(body))
  );
  await using served = await serveHook([asking(api, 3), RESPOND]);
  const slow = post(served, { n: 0, hold: true });
  await calls.holds(0);
  const waiting = post(served, { n: 1 });
  await eventually(async () => assert.equal((await served.server.flow("a").status()).state, "degraded"));
  calls.release(0);
  await eventually(() => assert.ok(api.requests.length > 2));
  isDown = false;
  assert.deepEqual([(await slow).n, (await waiting).n], [0, 1]);
});
