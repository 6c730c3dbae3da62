import assert from "node:assert/strict";
import { cluster } from "../../cluster/support.ts";
import { scratch, sohara } from "../../support/cli.ts";
import { administered, assertRefused, environment } from "../admin/support.ts";
import { eventually, holds, linesOf, recordsOf, spawnServer } from "../support.ts";
import { rawWorker, triggerIs } from "./raw_worker.ts";

const TICKS = {
  name: "acme.ticks",
  description: "Ticks.",
  options: {
    type: "object",
    properties: { channel: { type: "integer" }, step: { type: "integer", default: 1 } },
    required: ["channel"],
  },
  payload: { type: "object", required: ["n"] },
};
const LONG = "12345678901234567891";

const flow = (ticks = "channel: 7", more = "") => `
triggers: [{ id: ticks, type: acme.ticks, ${ticks} }, { id: hand, type: manual }]
steps: [{ kind: sink, file: out.jsonl }]
${more}`;

async function ticker({ worker }, options, type = TICKS) {
  const connected = await rawWorker(worker, options);
  await connected.ok("register_trigger_type", type);
  return connected;
}

const tick = ({ binding }, n, more) => ({ binding, records: [{ n }], ...more });

Deno.test("a flow waits for its type, and goes on when a worker offers it", async () => {
  await using served = await administered({ "a.yaml": flow(`channel: ${LONG}`) });
  await triggerIs(served.server, "ticks", "pending", /waits for a worker that offers the trigger type "acme.ticks"/);
  await served.send("a", [{ n: 0 }], { trigger: "hand" });
  assert.equal((await served.server.flow("a").status()).state, "pending");
  await using worker = await ticker(served);
  const [bind] = await worker.bound();
  assert.ok(worker.texts.some((text) => text.includes(`"options":{"channel":${LONG},"step":1}`)));
  assert.deepEqual([bind.trigger_type, bind.flow, bind.trigger], ["acme.ticks", "a", "ticks"]);
  assert.equal((await triggerIs(served.server, "ticks", "active", /acme#1/)).worker, "acme");
  assert.deepEqual((await served.ok("GET /admin/workers")).items.at(-1).types, ["acme.ticks"]);
  assert.deepEqual((await served.ok("GET /admin/trigger-types")).items.at(-1).options, TICKS.options);

  const event = tick(bind, JSON.rawJSON(LONG), { key: "first" });
  assert.deepEqual(await worker.ok("submit", event), { event: "a:ticks:1", repeat: false });
  assert.deepEqual(await worker.ok("submit", event), { event: "a:ticks:1", repeat: true });
  await worker.refused("submit", { ...event, records: [{ n: 1 }, {}] }, /record 2 does not fit.*'n'/);
  await worker.refused("submit", { ...event, records: [] }, /empty/);
  await using other = await rawWorker(served.worker);
  await other.refused("submit", event, /no binding/, true);

  await served.ok("POST /admin/pause");
  await worker.ok("submit", tick(bind, 2));
  await worker.close();
  await triggerIs(served.server, "ticks", "pending");
  assert.ok(!(await served.ok("GET /admin/trigger-types")).items.some(({ type }) => type === "acme.ticks"));
  await served.ok("POST /admin/resume");
  await eventually(() => assert.deepEqual(linesOf(served, "out.jsonl"), ['{"n":0}', `{"n":${LONG}}`, '{"n":2}']));
});

Deno.test("options are checked when the worker arrives, and a reload binds anew only if they change", async () => {
  using _ = environment({ TICKS_CHANNEL: "4711" });
  await using served = await administered({ "a.yaml": flow("chanel: 7") });
  await using worker = await ticker(served);
  await triggerIs(served.server, "ticks", "failed", /unknown key "chanel". Did you mean "channel"/);
  await served.hasLogged(/options don't fit "acme.ticks" of the worker acme/);
  served.write("a.yaml", flow("channel: seven"));
  await triggerIs(served.server, "ticks", "failed", /"channel" must be integer/);
  served.write("a.yaml", flow('channel: "${env:TICKS_CHANNEL}"'));
  const [first] = await worker.bound();
  assert.deepEqual(first.options, { channel: 4711, step: 1 });

  served.write("a.yaml", flow('channel: "${env:TICKS_CHANNEL}"', "description: edited"));
  await eventually(() => assert.equal(served.server.flow("a").plan.description, "edited"));
  await worker.ok("submit", tick(first, 1));
  served.write("a.yaml", flow("channel: 8"));
  await eventually(async () => assert.equal((await worker.bound())[0].options.channel, 8));
  await worker.refused("submit", tick(first, 2), /no binding/, true);
  Deno.removeSync(`${served.cwd}/a.yaml`);
  await worker.bound(0);
});

Deno.test("a position outlives the worker, the server and a switch-off, but not its trigger", async () => {
  await using served = await administered({ "a.yaml": flow() });
  await using first = await ticker(served);
  await first.ok("submit", tick((await first.bound())[0], 1, { position: { id: JSON.rawJSON(LONG) } }));
  await served.restart();
  await using worker = await ticker(served);
  await worker.bound();
  for (const [off, position] of [["POST /admin/triggers/a/ticks/disable", true], ["DELETE /admin/triggers/a/ticks"]]) {
    await served.ok(off);
    await worker.bound(0);
    await served.ok("POST /admin/triggers/a/ticks/enable");
    await worker.bound();
    const bind = worker.texts.findLast((text) => text.includes('"bind"'));
    assert.equal(bind.includes(`"position":{"id":${LONG}}`), !!position, bind);
  }
});

Deno.test("a full backlog refuses events, and none passes a refused one that has a position", async () => {
  await using served = await administered({ "a.yaml": flow("channel: 7, max_backlog: 3") });
  await served.ok("POST /admin/pause");
  await using worker = await ticker(served);
  const [bind] = await worker.bound();
  for (const n of [1, 2, 3]) await worker.ok("submit", tick(bind, n, { position: n }));
  await worker.refused("submit", tick(bind, 0, { key: "k" }), /max_backlog/, true);
  assert.equal(worker.bindings.size, 1);
  await worker.refused("submit", tick(bind, 4, { position: 4 }), /max_backlog/, true);
  await served.hasLogged(/held back.*max_backlog/);
  assert.equal(served.server.triggers()[0].state, "active");
  await served.ok("POST /admin/resume");
  await holds(served, "out.jsonl", [{ n: 1 }, { n: 2 }, { n: 3 }]);
  await worker.refused("submit", tick(bind, 5, { position: 5 }), /no binding/, true);
  assert.equal((await worker.bound())[0].position, 3);
});

Deno.test("a worker that can't bind, or can't go on, has its trigger listed as failed and tried again", async () => {
  await using served = await administered({ "a.yaml": flow() });
  const errors = ["the device is missing"];
  await using worker = await ticker(served, { onBind: () => errors.pop() });
  await triggerIs(served.server, "ticks", "failed", /acme#1: the device is missing/);
  const [{ binding }] = await worker.bound();
  await triggerIs(served.server, "ticks", "active");
  await worker.ok("fail_binding", { binding, message: "it was unplugged" });
  await triggerIs(served.server, "ticks", "failed", /unplugged/);
  errors.push(...Array(100).fill("it is still unplugged"));
  await using other = await ticker(served);
  await other.bound();
});

Deno.test("the API adds a trigger of a worker's type, whichever comes first", async () => {
  await using served = await administered({ "a.yaml": "triggers: [manual]\nsteps: [noop]" });
  const add = (fields) => served.call("POST /admin/triggers", { flow: "a", type: "acme.ticks", ...fields });
  assert.equal((await add({ channel: JSON.rawJSON(LONG) })).body.state, "pending");
  await served.restart();
  await using worker = await ticker(served);
  await worker.bound();
  assert.ok(worker.texts.some((text) => text.includes(`"channel":${LONG}`)));
  await assertRefused(add({ id: "b" }), 400, /required property 'channel'/);
  await assertRefused(add({ id: "b", channel: "${env:HOME}" }), 400, /environment/);
});

Deno.test("a type needs a dotted name, and options of its own", async () => {
  await using served = await administered({});
  await using worker = await rawWorker(served.worker);
  const refused = (fields, pattern) => worker.refused("register_trigger_type", { ...TICKS, ...fields }, pattern);
  for (const name of ["http", "stream:join", "stream.join"]) await refused({ name }, /the server's own/);
  await refused({ name: "ticks" }, /dots/);
  await refused({ options: { properties: { timeout: {} } } }, /every trigger has the key "timeout"/);
  await refused({ payload: { type: "thing" } }, /payload is no JSON Schema/);
});

Deno.test("copies of a worker share the triggers, and each trigger is with one of them", async () => {
  await using served = await administered({ "a.yaml": flow() });
  await using first = await ticker(served);
  await first.bound();
  await using second = await ticker(served);
  served.write("b.yaml", flow().replace("out.jsonl", "other.jsonl"));
  assert.equal((await second.bound())[0].flow, "b");
  assert.equal((await first.bound())[0].flow, "a");
  await first.close();
  await second.bound(2);
});

Deno.test("of two nodes one has the trigger, and the other goes on from its position", async () => {
  await using both = await cluster({ "a.yaml": flow() }, { size: 2, optionsOf: () => ({ admin: "0" }) });
  const [one, two] = both.nodes;
  await using first = await ticker(one);
  const [bind] = await first.bound();
  await using second = await ticker(two);
  await triggerIs(two.server, "ticks", "active", /another node/);
  await first.ok("submit", tick(bind, 1, { position: 1 }));
  assert.equal(second.bindings.size, 0);
  await first.close();
  const [next] = await second.bound();
  await second.ok("submit", tick(next, next.position + 1));
  await eventually(() => assert.deepEqual(both.written("out.jsonl").map(({ n }) => n).sort(), [1, 2]));
});

Deno.test("a node that has not noticed that it lost a trigger stores nothing more for it", async () => {
  await using served = await administered({ "a.yaml": flow() });
  await using worker = await ticker(served);
  const [bind] = await worker.bound(), { keys } = served.server.flow("a"), { store } = served.server.services;
  await worker.ok("submit", tick(bind, 1, { position: 1 }));
  // Another node does this as it takes the trigger.
  await store.commit({ writes: [{ key: [...keys.trigger("ticks"), "fence"], value: new Uint8Array() }] });
  await worker.refused("submit", tick(bind, 2), /bound elsewhere/, true);
  await worker.bound(0);
  assert.equal((await store.bounds(keys.events)).end, 1);
});

Deno.test("through kills of the server, positions and keys lose and double nothing", async () => {
  const triggers = "[{ id: log, type: acme.ticks, channel: 1 }, { id: box, type: acme.ticks, channel: 2 }]";
  using folder = scratch({ "a.yaml": `triggers: ${triggers}\nsteps: [{ kind: sink, file: out.jsonl }]` });
  const COUNT = 400, all = Array.from({ length: COUNT }, (_, n) => n), unanswered = new Set(all);
  for (const killAt of [30, 170, undefined]) {
    await using server = await spawnServer(folder);
    const token = folder.read(".sohara/server/worker-token").trim();
    await using worker = await ticker({ worker: { url: `${server.url.replace("http", "ws")}/worker`, token } });
    const [log, box] = (await worker.bound(2)).sort((a, b) => a.options.channel - b.options.channel);
    const limit = killAt === undefined ? COUNT : killAt + 100;
    // Answers from `killAt` on count as lost, so there are always events that were stored and not acknowledged.
    const deliver = async (n) => {
      const { type } = await worker.request("submit", tick(box, `box ${n}`, { key: String(n) }));
      if (n === killAt) await server.kill();
      else if (type === "ok" && n < (killAt ?? COUNT)) unanswered.delete(n);
    };
    await Promise.all(
      all.slice(0, limit).flatMap((n) => [
        n > (log.position ?? -1) && worker.request("submit", tick(log, `log ${n}`, { position: n })),
        unanswered.has(n) && deliver(n),
      ]),
    );
    if (killAt === undefined) await eventually(async () => assert.equal((await server.flow("a")).backlog, 0));
  }
  const written = recordsOf(folder, "out.jsonl").map(({ n }) => n);
  for (const source of ["log", "box"]) {
    assert.deepEqual(written.filter((n) => n.startsWith(source)), all.map((n) => `${source} ${n}`));
  }
});

Deno.test("commands cope with a type that no worker offers", async () => {
  using folder = scratch({
    "a.yaml": flow("channel: 7, when: n > 1", "tests: [{ input: { ticks: [{ n: 2 }] }, expect: [{ n: 2 }] }]"),
  });
  const outputs = [];
  for (
    const command of ["check a.yaml", "test a.yaml", "graph a.yaml", "triggers a.yaml", 'send a.yaml ticks {"n":2}']
  ) {
    const { code, stdout, stderr } = await sohara(command.split(" "), folder);
    assert.equal(code, 0, stderr);
    outputs.push(stdout);
  }
  assert.match(outputs[2], /acme\.ticks/);
  assert.match(outputs[3], /acme\.ticks.*pending/);
});
