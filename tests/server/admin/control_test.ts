import assert from "node:assert/strict";
import Ajv from "ajv";
import { parse } from "yaml";
import { serve } from "../../../src/mod.ts";
import { scratch, sohara } from "../../support/cli.ts";
import { eventually, holds, recordsOf } from "../support.ts";
import { administered, assertRefused, CHECKED } from "./support.ts";

const states = ({ items }) => Object.fromEntries(items.map(({ id, state }) => [id, state]));

Deno.test("triggers and workers are changed on a running server, and stay so after a restart", async () => {
  await using served = await administered({ "a.yaml": CHECKED });
  const { ok, call } = served;
  const tick = await ok("POST /admin/triggers", { flow: "a", id: "tick", type: "cron", expression: "0 3 1 1 *" });
  assert.deepEqual([tick.state, tick.added, tick.next.length], ["active", true, 5]);
  const hook = await ok("POST /admin/triggers", { flow: "a", type: "http", to: "check" });
  const accepted = await fetch(hook.detail.split(" ")[1], { method: "POST", body: '{"n":1}' });
  assert.deepEqual(await accepted.json(), { id: "a:http:0" });
  await ok("POST /admin/triggers/a/tick/disable");
  await ok("DELETE /admin/triggers/a/in");
  assert.equal((await ok("DELETE /admin/workers/http")).state, "off");

  await served.restart();
  const listed = await ok("GET /admin/triggers");
  assert.deepEqual(states(listed), { tick: "disabled", http: "pending" });
  assert.match(listed.items[1].detail, /run: sohara worker add http/);
  assert.deepEqual((await ok("GET /admin/flows")).items[0].edges.map(({ from }) => from).sort(), [
    "check",
    "http",
    "tick",
  ]);
  await ok("POST /admin/workers/http");
  await ok("POST /admin/triggers/a/tick/enable");
  assert.deepEqual(states(await ok("GET /admin/triggers?flow=a")), { tick: "active", http: "active" });

  for (const name of ["observability", "configuration"]) {
    await assertRefused(call(`DELETE /admin/workers/${name}`), 400, /can't be turned off/);
  }
  await assertRefused(call("POST /admin/triggers", { flow: "a", type: "cronn" }), 400, /Did you mean "cron"/);
  await assertRefused(call("POST /admin/triggers", { flow: "a", type: "cron", every: "x" }), 400, /every/);
  await assertRefused(call("POST /admin/triggers", { flow: "b", type: "manual" }), 404, /no flow "b"/);
  await assertRefused(call("POST /admin/triggers", "[1"), 400, /JSON/);
  await assertRefused(call("POST /admin/triggers/a/tock/enable"), 404, /Did you mean "tick"/);
});

Deno.test("each type of trigger has a schema that takes its example and refuses a typo", async () => {
  await using served = await administered({ "a.yaml": CHECKED });
  const ajv = new Ajv({ validateFormats: false, coerceTypes: "array" });
  const { items } = await served.ok("GET /admin/trigger-types");
  assert.ok(items.length >= 8);
  for (const { options, example } of items) {
    const { id: _, type, ...given } = parse(example);
    assert.ok(ajv.validate(options, given), `${type}: ${ajv.errorsText()}`);
    assert.ok(!ajv.validate(options, { ...given, typo: 1 }));
  }
});

Deno.test("a var is checked against its type, takes effect at once, and outlives a restart", async () => {
  await using served = await administered({ "a.yaml": CHECKED });
  const { ok, call } = served, ending = async () => (await served.send("a", [{ n: 50 }])).is;
  assert.equal(await ending(), "failed");
  await assertRefused(call("PUT /admin/vars/a/most", '"many"'), 400, /must be a number/);
  await assertRefused(call("PUT /admin/vars/a/most", "null"), 400, /null/);
  await assertRefused(call("PUT /admin/vars/a/mist", "1"), 404, /Did you mean "most"/);
  assert.deepEqual(await ok("PUT /admin/vars/a/most", "100"), { flow: "a", key: "most", value: 100, changed: true });
  assert.equal(await ending(), "filtered");
  await served.restart();
  assert.equal(await ok("GET /admin/vars/a/most"), 100);
  assert.equal(await ending(), "filtered");
  assert.deepEqual(await ok("DELETE /admin/vars/a/most"), { flow: "a", key: "most", value: 10, changed: false });
  assert.equal(await ending(), "failed");
});

Deno.test("a queue is written and looked into, with every digit, and a paused flow leaves it be", async () => {
  const flow = "triggers: [{ id: in, type: queue, topic: jobs }]\nsteps: [{ kind: sink, type: file, path: out.jsonl }]";
  await using served = await administered({ "a.yaml": flow });
  const { ok, call } = served;
  await ok("POST /admin/pause?flow=a");
  assert.equal((await ok("POST /admin/queues/jobs", '[{"n":8202522731445525542},{"n":2}]')).count, 2);
  const first = await call("GET /admin/queues/jobs?limit=1");
  assert.match(first.text, /"records":\[\{"n":8202522731445525542\}\]/);
  const second = await ok(`GET /admin/queues/jobs?after=${first.body.next}`);
  assert.deepEqual([second.items[0].records, second.next], [[{ n: 2 }], undefined]);
  assert.deepEqual((await ok("GET /admin/queues")).items, [{
    topic: "jobs",
    depth: 2,
    groups: [{ name: "a:in", backlog: 2 }],
  }]);
  await ok("POST /admin/resume");
  await eventually(() => assert.equal(recordsOf(served, "out.jsonl").length, 2));
});

Deno.test("commands go through a server whose store is in its memory, and wait out a pause", async () => {
  const flow = CHECKED.replace("noop", "file, path: out.jsonl");
  await using served = await administered({ "a.yaml": flow }, { adapter: "memory" });
  const run = (...args) => sohara(args, served);
  await served.ok("POST /admin/triggers/a/in/fire?wait=10s", '{"n":12.50}');
  await served.ok("PUT /admin/vars/a/most", "20");
  await served.ok("POST /admin/pause");
  const [dead, added] = await Promise.all([
    run("dead-letters", "a.yaml", "--json"),
    run("triggers", "a.yaml", "add", "{id: tick, type: cron, every: 1h}"),
  ]);
  assert.match(dead.stdout, /"record":\{"n":12\.50\}/);
  assert.match(added.stdout, /a +tick +cron +active +next at/);
  const [retried] = await Promise.all([run("dead-letters", "a.yaml", "retry"), run("worker", "remove", "cron")]);
  assert.match(retried.stderr, /1 queued\n.*no longer paused/);
  assert.deepEqual(states(await served.ok("GET /admin/triggers")), { in: "active", tick: "pending" });
  assert.deepEqual(recordsOf(served, "out.jsonl"), []);
  await served.ok("POST /admin/resume");
  await holds(served, "out.jsonl", [{ n: 12.5 }]);
});

Deno.test("without a server, commands change what the next one starts with", async () => {
  using folder = scratch({ "flows/a.yaml": CHECKED });
  const run = (...args) => sohara(args, folder);
  assert.match((await run("workers")).stderr, /name the flow file or the folder/);
  await run("triggers", "flows/a.yaml", "add", "{id: tick, type: cron, every: 1h}");
  await run("worker", "remove", "cron");
  const [triggers, tap] = await Promise.all([run("triggers", "flows", "--json"), run("tap", "flows/a.yaml", "out")]);
  assert.deepEqual(states({ items: JSON.parse(triggers.stdout) }), { in: "active", tick: "pending" });
  assert.match(tap.stderr, /needs a running server/);
});

Deno.test("a queue that is at its reader's max_backlog refuses messages", async () => {
  await using served = await administered({
    "a.yaml": "triggers: [{ type: queue, topic: jobs, max_backlog: 1, enabled: false }]\nsteps: [{ type: log }]",
  });
  await served.ok("POST /admin/queues/jobs", { n: 1 });
  assert.equal((await served.call("POST /admin/queues/jobs", { n: 2 })).status, 503);
  assert.equal((await served.ok("GET /admin/queues/jobs")).depth, 1);
});

Deno.test("two servers that set vars and add triggers at the same time both end up with all of it", async () => {
  await using served = await administered({ "a.yaml": CHECKED.replace("most: 10", "most: 10, least: 0") });
  const other = await serve(served.cwd, { admin: "off", log() {} }), servers = [served.server, other.server];
  try {
    await Promise.all([
      served.server.controlPlane.setVar("a", "most", 20),
      other.server.controlPlane.setVar("a", "least", 5),
      other.server.controlPlane.declareTrigger("a", { id: "more", type: "manual" }),
    ]);
    await eventually(() => {
      for (const { plan, triggers } of servers.map((server) => server.flow("a"))) {
        assert.deepEqual([Object.fromEntries(plan.vars), triggers.length], [{ most: 20, least: 5 }, 2]);
      }
    });
  } finally {
    await other.stop();
  }
});
