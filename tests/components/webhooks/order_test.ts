import assert from "node:assert/strict";
import { RecordError } from "../../../src/mod.ts";
import { callingSink, eventually } from "../../server/support.ts";
import { assertFailsCheck, hooked } from "./support.ts";

Deno.test("with order_by a key waits for its retried record through a restart, while others go on", async () => {
  const done = [];
  let isFailing = true;
  const steps = [callingSink(({ key, n }) => {
    if (isFailing && n === 1) throw new RecordError("not yet", { class: "io" });
    done.push(`${key}${n}`);
  })];
  const call = "{ kind: sink, type: call, retry: { max: 10000, backoff: 20ms 1x } }";
  await using app = await hooked("order_by: key, max_backlog: 3", [call], { steps });
  const post = async (key, n) => (await app.post(JSON.stringify({ key, n }))).status;
  for (const [key, n] of [["a", 1], ["a", 2], ["b", 3]]) await post(key, n);
  await eventually(() => assert.deepEqual(done, ["b3"]));
  await app.restart();
  assert.deepEqual([await post("a", 4), await post("a", 5)], [202, 202]);
  // A record that is just moving from the log to its key may be missed in the count.
  await eventually(async () =>
    assert.equal((await app.server.flow("flow").storedRecords.sizes("parked")).get("hook"), 3)
  );
  assert.equal(await post("a", 6), 503);
  isFailing = false;
  await eventually(() => assert.deepEqual(done, ["b3", "a1", "a2", "a4", "a5"]));
});

Deno.test("an order_by key that no record has is pointed out", async () => {
  for (const [body, warning] of [['{"customer_id":1}', /Did you mean "customer_id"/], ["[{}]", /An array is one/]]) {
    await using app = await hooked("order_by: customerId");
    await app.post(body);
    await app.hasLogged(warning);
  }
  await assertFailsCheck("type: http, body: raw, order_by: customer", /"order_by" can't read "customer"/);
  await using app = await hooked(`body: text, order_by: "meta('query.shop') ?? text"`);
  await app.post("a");
  await app.wrote('{"text":"a"}');
  assert.doesNotMatch(JSON.stringify(app.logs), /order_by/);
});
