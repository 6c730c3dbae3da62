import assert from "node:assert/strict";
import { cluster } from "../../cluster/support.ts";
import { scratch, sohara } from "../../support/cli.ts";
import { administered } from "../admin/support.ts";
import { eventually, spawnServer } from "../support.ts";
import { rawWorker, triggerIs } from "./raw_worker.ts";

const register = (worker, name, trigger, more) => worker.ok("register_trigger", { function: name, trigger, ...more });
const originOf = ({ detail }) => /http:\/\/[^/]+/.exec(detail)[0];

async function post(url, body) {
  const response = await fetch(url, { method: "POST", body, headers: { "content-type": "application/json" } });
  return [response.status, await response.text()];
}

/** A worker whose function `note` keeps what it gets. */
async function noting({ worker }, trigger, seen = []) {
  const connected = await rawWorker(worker, { functions: { note: (record) => (seen.push(record), null) } });
  await register(connected, "note", trigger);
  return Object.assign(connected, { seen, sees: (records) => eventually(() => assert.deepEqual(seen, records)) });
}

Deno.test("a caller of a worker's path gets the function's result, and is told to come back while it is away", async () => {
  await using served = await administered({});
  const functions = {
    pair: (record) => record.fails ? { $error: "no" } : [record, JSON.rawJSON("12345678901234567891")],
  };
  await using first = await rawWorker(served.worker, { functions }),
    second = await rawWorker(served.worker, { functions });
  const trigger = { type: "http", path: "/pair" }, answer = await register(first, "pair", trigger);
  assert.deepEqual([answer.flow, answer.state], ["worker.pair.http", "active"]);
  const url = `${originOf(answer)}/pair`;
  assert.deepEqual(await post(url, '{"a":1}'), [200, '[{"a":1},12345678901234567891]']);
  assert.equal((await post(url, '{"fails":true}'))[0], 500);
  for (const flow of [".", "worker.pair.http"]) {
    assert.match((await sohara(["dead-letters", flow, "--json"], served)).stdout, /"fails": ?true/);
  }
  await register(first, "pair", { ...trigger, id: "one", path: "/pair/:id" }, { input: "{id: meta('params.id')}" });
  assert.match((await post(`${url}/7`, "{}"))[1], /^\[{"id":"7"},/);

  await register(second, "pair", trigger);
  await first.close();
  await triggerIs(served.server, "one", "pending", /waits for a worker/);
  assert.equal((await post(`${url}/7`, "{}"))[0], 503);
  assert.deepEqual(await post(url, "5"), [200, "[5,12345678901234567891]"]);
});

Deno.test("a schedule fires only while its worker is there, and a state trigger misses nothing meanwhile", async () => {
  await using served = await administered({});
  const changes = { type: "state", scope: "s" };
  await using first = await noting(served, changes);
  await using ticking = await noting(served, { type: "cron", every: "1s" }, first.seen);
  await eventually(() => assert.ok(first.seen[0].scheduled_at));
  await Promise.all([first.close(), ticking.close()]);
  for (const id of ["cron", "state"]) await triggerIs(served.server, id, "pending");
  await served.ok("PUT /admin/state/s/k", "1");
  await using second = await noting(served, changes);
  await eventually(() => assert.deepEqual(second.seen.filter(({ key }) => key).map((each) => each.new), [1]));
});

Deno.test("what a worker's flow has accepted outlives the worker and a kill of the server", async () => {
  using folder = scratch();
  const accessTo = ({ url }) => ({
    worker: { url: `${url.replace("http", "ws")}/worker`, token: folder.read(".sohara/server/worker-token").trim() },
  });
  const trigger = { type: "queue", topic: "jobs" }, held = Promise.withResolvers();
  {
    await using server = await spawnServer(folder);
    const functions = { note: () => (held.resolve(), new Promise(() => {})) };
    await using worker = await rawWorker(accessTo(server).worker, { functions });
    await register(worker, "note", trigger);
    await worker.ok("send", { topic: "jobs", records: [{ n: 1 }] });
    await held.promise;
    await server.kill();
  }
  await using server = await spawnServer(folder);
  assert.deepEqual((await server.request("GET", "triggers")).items.map(({ state }) => state), ["pending"]);
  await server.request("POST", "queues/jobs", '{"n":2}');
  await using worker = await noting(accessTo(server), trigger);
  await worker.sees([{ n: 1 }, { n: 2 }]);
});

Deno.test("a removed trigger's flow ends once it holds nothing, and an operator's switch holds", async () => {
  await using served = await administered({});
  const trigger = { type: "queue", topic: "jobs" }, removal = { function: "note", trigger: "queue" };
  await using worker = await noting(served, trigger);
  await sohara(["triggers", "worker.note.queue", "disable", "queue"], served);
  assert.equal((await register(worker, "note", trigger)).state, "disabled");
  await served.ok("POST /admin/pause");
  await served.ok("POST /admin/triggers/worker.note.queue/queue/fire", { n: 1 });
  await worker.ok("remove_trigger", removal);
  assert.deepEqual(served.server.triggers(), []);
  await served.ok("POST /admin/resume");
  await worker.sees([{ n: 1 }]);
  await eventually(() => assert.equal(served.server.flows.length, 0));
  assert.deepEqual((await served.ok("GET /admin/queues/jobs")).groups, []);
  await worker.ok("remove_trigger", removal);
  assert.equal((await register(worker, "note", { ...trigger, topic: "other" })).state, "active");
});

Deno.test("a worker's trigger reaches nothing that belongs to the server or to another flow", async () => {
  const orders = (name) => `name: ${name}\ntriggers: [{ http: /orders/:id }]\nsteps: [noop]`;
  await using served = await administered({ "a.yaml": orders("worker.f.taken") });
  await using worker = await rawWorker(served.worker, { functions: { f: () => null } });
  await register(worker, "f", { type: "http", path: "/mine/1" });
  const refusals = [
    ...["file", "postgres", "log", "trace", "configuration", "htp"].map((type) => [{ type }, /is one of http, cron/]),
    [{ path: "/orders/:other" }, /is taken by worker.f.taken\/http/],
    [{ path: "/orders/42" }, /is taken by/],
    [{ path: "/mine/1" }, /is taken by worker.f.http\/http/],
    [{ path: "/streams/orders/berlin" }, /clients of streams/],
    [{ id: "taken" }, /a flow is named/],
    [{ id: "http", path: "/mine/2" }, /already has a trigger "http"/],
    [{ id: "../x" }, /"id"/],
    [{ path: "/${env:HOME}" }, /can't have a \$\{/],
    [{ metadata: { home: "${env:HOME}" } }, /can't have a \$\{/],
    [{ when: "env('HOME') != ''" }, /can't call env/],
    [{ pth: "/a" }, /Did you mean "path"/],
    ...["host", "port", "to", "errors_to", "condition", "use", "config"].map((key) => [{ [key]: "a" }, /can't have/]),
    [{ type: "queue", topic: "jobs", group: "a" }, /can't have "group"/],
    [{ type: "queue", topic: "a.on_failure" }, /not for workers/],
    [{ type: "state", scope: "bookmarks" }, /not for workers/],
  ];
  for (const [trigger, pattern] of refusals) {
    await worker.refused(
      "register_trigger",
      { function: "f", trigger: { id: "x", type: "http", ...trigger } },
      pattern,
    );
  }
  await worker.refused("register_trigger", { function: "f", trigger: { type: "http" }, input: "env('HOME')" }, /env/);
  await worker.ok("remove_trigger", { function: "f", trigger: "taken" });
  assert.deepEqual(served.server.triggers().map(({ flow }) => flow), ["worker.f.taken", "worker.f.http"]);

  served.write("b.yaml", orders("b").replace("orders", "mine"));
  await eventually(() =>
    assert.deepEqual(served.server.triggers().map(({ state }) => state), ["active", "failed", "active"])
  );
});

Deno.test("a worker changes the triggers only of functions that it offers", async () => {
  await using served = await administered({ "sohara.yaml": "functions: { geo: { url: 'http://127.0.0.1:1/' } }" });
  await using owner = await rawWorker(served.worker), other = await rawWorker(served.worker, { name: "other" });
  const trigger = { type: "queue", topic: "jobs" };
  // It need not wait for the function's `ok`.
  await Promise.all([
    owner.ok("register_function", { name: "note", input: { type: "object" } }),
    register(owner, "note", trigger),
  ]);
  for (const name of ["geo", "nosuch", "note"]) {
    await other.refused("register_trigger", { function: name, trigger }, /does not offer the function/);
  }
  await other.refused("remove_trigger", { function: "note", trigger: "queue" }, /does not offer the function/);
  assert.deepEqual(served.server.triggers().map(({ flow, state }) => [flow, state]), [["worker.note.queue", "active"]]);
});

Deno.test("a worker's trigger for every scope gets no bookmark", async () => {
  await using served = await administered({});
  await using worker = await noting(served, { type: "state" });
  for (const scope of ["bookmarks", "s"]) await served.ok(`PUT /admin/state/${scope}/k`, "1");
  await eventually(() => assert.deepEqual(worker.seen.map(({ scope }) => scope), ["s"]));
});

Deno.test("copies of a worker on two nodes share one flow", async () => {
  await using both = await cluster({}, { size: 2, optionsOf: () => ({ admin: "0" }) });
  const trigger = { type: "queue", topic: "jobs" }, [one, two] = both.nodes, seen = [];
  await using first = await noting(one, trigger, seen);
  await triggerIs(two.server, "queue", "active");
  await using _second = await noting(two, trigger, seen);
  const all = Array.from({ length: 100 }, (_, n) => n);
  await first.ok("send", { topic: "jobs", records: all.map((n) => ({ n })) });
  await eventually(() => assert.deepEqual([...new Set(seen.map(({ n }) => n))].sort((a, b) => a - b), all));
  await first.ok("remove_trigger", { function: "note", trigger: "queue" });
  for (const { server } of both.nodes) await eventually(() => assert.equal(server.flows.length, 0));
});
