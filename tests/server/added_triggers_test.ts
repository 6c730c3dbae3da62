import assert from "node:assert/strict";
import { scratch, sohara } from "../support/cli.ts";
import { administered, assertRefused } from "./admin/support.ts";
import { holds } from "./support.ts";

const flow = (name, trigger = "", clean = "clean") => `
vars: { tag: old, least: 0 }
triggers: [{ id: hook, type: http, path: /${name}, ${trigger} }]
steps:
  - { id: ${clean}, type: filter, where: "n > \${least}" }
  - { id: save, type: file, path: ${name}.jsonl }`;

const states = async ({ ok }, query = "") =>
  Object.fromEntries((await ok(`GET /admin/triggers${query}`)).items.map((t) => [`${t.flow}/${t.id}`, t.state]));

/** Gives the event's id, or else the status. */
async function post({ server }, path, n = 1) {
  const { origin } = new URL(server.triggers().find(({ detail }) => detail?.startsWith("POST")).detail.split(" ")[1]);
  const response = await fetch(origin + path, { method: "POST", body: JSON.stringify({ n }) });
  return (await response.json()).id ?? response.status;
}

async function save(served, file, text) {
  served.logs.length = 0;
  served.write(file, text);
  await served.hasLogged(/^(re)?loaded/m);
}

Deno.test("webhooks are written while a trigger is added to the middle of a chain, and after", async () => {
  await using served = await administered({ "a.yaml": flow("a") });
  await served.ok("POST /admin/triggers", { flow: "a", id: "more", type: "http", to: "save" });
  for (const [path, n] of [["/a", 1], ["/a", -1], ["/more", -2]]) await post(served, path, n);
  await served.ok("DELETE /admin/triggers/a/more");
  await post(served, "/a", 3);
  await holds(served, "a.jsonl", [{ n: 1 }, { n: -2 }, { n: 3 }]);
});

Deno.test("a trigger can't be added on a path that another has, even while that one is off", async () => {
  await using served = await administered({ "a.yaml": flow("a"), "b.yaml": flow("b") });
  const adding = () => served.call("POST /admin/triggers", { flow: "a", id: "thief", type: "http", path: "/b/" });
  await assertRefused(adding(), 400, /POST \/b on .* is taken by b\/hook/);
  await served.ok("POST /admin/triggers/b/hook/disable");
  await assertRefused(adding(), 400, /is taken by b\/hook/);
  await served.ok("POST /admin/triggers/b/hook/enable");
  await served.restart();
  assert.deepEqual(await states(served), { "a/hook": "active", "b/hook": "active" });
});

Deno.test("without a server, a command refuses the path of a flow beside the one that it names", async () => {
  using folder = scratch({ "a.yaml": flow("a"), "b.yaml": flow("b") });
  const add = (path) => sohara(["triggers", "a.yaml", "add", `{type: http, path: ${path}}`], folder);
  assert.match((await add("/b")).stderr, /is taken by b\/hook/);
  assert.equal((await add("/c")).code, 0);
});

Deno.test("a file's trigger goes before an added one, and a restart moves no path", async () => {
  await using served = await administered({ "a.yaml": flow("a"), "c.yaml": flow("c") });
  await served.ok("POST /admin/triggers", { flow: "a", id: "more", type: "http", path: "/d" });
  await save(served, "d.yaml", flow("d"));
  await save(served, "b.yaml", flow("c").replace("c.jsonl", "b.jsonl"));
  for (const offset of [0, 1]) {
    assert.partialDeepStrictEqual(await states(served), { "a/more": "failed", "b/hook": "failed" });
    assert.deepEqual([await post(served, "/c"), await post(served, "/d")], [`c:hook:${offset}`, `d:hook:${offset}`]);
    await served.restart();
  }
});

Deno.test("an added trigger never stands in for one of the file", async () => {
  await using served = await administered({ "a.yaml": flow("a", "auth: { bearer: secret }") });
  const add = (id) => served.call("POST /admin/triggers", { flow: "a", id, type: "http", path: `/${id}` });
  await assertRefused(add("hook"), 400, /has a trigger "hook"; edit it there/);
  assert.equal(await post(served, "/a"), 401);

  await add("more");
  await save(served, "a.yaml", flow("a", "}, { id: more, type: http, auth: { bearer: secret }"));
  assert.equal(await post(served, "/more"), 401);
  await save(served, "a.yaml", flow("a"));
  assert.equal(await post(served, "/more"), 404);
});

Deno.test("a renamed step fails only the added triggers that name it, and they miss no message", async () => {
  await using served = await administered({ "a.yaml": flow("a") });
  const add = (keys) => served.ok("POST /admin/triggers", { flow: "a", ...keys });
  await add({ id: "jobs", type: "queue", topic: "jobs", to: "clean" });
  await add({ id: "stale", type: "manual", to: "clean" });
  await add({ id: "direct", type: "manual", to: "save" });
  await served.ok("PUT /admin/vars/a/least", "5");
  await save(served, "a.yaml", flow("a", "", "tidy"));
  await served.restart();
  await add({ id: "fresh", type: "manual" });
  assert.partialDeepStrictEqual(await states(served), {
    "a/jobs": "failed",
    "a/direct": "active",
    "a/fresh": "active",
  });
  assert.match(served.server.triggers().find(({ id }) => id === "jobs").detail, /there is no step "clean"/);

  await served.ok("POST /admin/queues/jobs", [{ n: 1 }, { n: 7 }]);
  assert.deepEqual((await served.ok("GET /admin/queues/jobs")).groups, [{ name: "a:jobs", backlog: 2 }]);
  await served.ok("DELETE /admin/triggers/a/stale");
  await add({ id: "jobs", type: "queue", topic: "jobs", to: "tidy" });
  await holds(served, "a.jsonl", [{ n: 7 }]);
  assert.deepEqual(Object.values(await states(served)), Array(4).fill("active"));
});

Deno.test("a var that has ceased to fit is left out alone, and a broken save does not block changes", async () => {
  await using served = await administered({ "a.yaml": flow("a") });
  await served.ok("PUT /admin/vars/a/tag", '"text"');
  await served.ok("PUT /admin/vars/a/least", "5");
  await save(served, "a.yaml", flow("a").replace("tag: old", "tag: 1"));
  await served.hasLogged(/the var "tag" is left out/);
  served.write("a.yaml", "triggers: [");
  await served.hasLogged(/goes on as it was/);
  await served.ok("POST /admin/triggers", { flow: "a", id: "more", type: "http" });
  for (const n of [1, 7]) await post(served, "/more", n);
  await holds(served, "a.jsonl", [{ n: 7 }]);
});

Deno.test("a removed trigger of the file is restored as the file has it", async () => {
  await using served = await administered({ "a.yaml": flow("a", "auth: { bearer: secret }") });
  await served.ok("DELETE /admin/triggers/a/hook");
  await served.restart();
  assert.deepEqual([await states(served), await states(served, "?removed=true")], [{}, { "a/hook": "removed" }]);
  await assertRefused(served.call("POST /admin/triggers", { flow: "a", id: "hook", type: "http" }), 400, /restore/);
  assert.match((await sohara(["triggers", "a.yaml"], served)).stderr, /"hook" of "a" is removed; `enable` restores/);
  assert.equal((await sohara(["triggers", "a.yaml", "enable", "hook"], served)).code, 0);
  assert.equal(await post(served, "/a"), 401);
});

Deno.test("a path stays open while its trigger is renamed, and no event becomes a dead letter", async () => {
  await using served = await administered({ "a.yaml": flow("a") });
  const ids = [];
  served.write("a.yaml", flow("a").replace("id: hook", "id: renamed"));
  while (ids.filter((id) => /renamed/.test(id)).length < 20) ids.push(await post(served, "/a", ids.length + 1));
  await holds(served, "a.jsonl", ids.map((_, index) => ({ n: index + 1 })));
});

Deno.test("a sender is never told 404 while vars change, its flow's file is renamed, or the server stops", async () => {
  const text = `name: a\n${flow("a").replace("triggers: [", "triggers: [{ type: cron, every: 1h }, ")}`;
  await using served = await administered({ "a.yaml": text, "b.yaml": flow("b") });
  const url = served.server.triggers().find(({ type, flow }) => type === "http" && flow === "a").detail.split(" ")[1];
  const statuses = new Set();
  const sending = Promise.all([0, 1].map(async () => {
    while (true) {
      const response = await fetch(url, { method: "POST", body: '{"n":9}' }).catch(() => {});
      if (!response) return;
      statuses.add(response.status);
      await response.text().catch(() => {});
    }
  }));
  for (const least of "12345") await served.ok("PUT /admin/vars/a/least", least);
  assert.deepEqual([...statuses], [202]);
  Deno.renameSync(served.path("a.yaml"), served.path("c.yaml"));
  await served.hasLogged(/loaded .*c.yaml/);
  await served.server.stop();
  await sending;
  assert.deepEqual([...statuses].sort(), [202, 503]);
  await assertRefused(served.call("POST /admin/triggers", { flow: "a", type: "manual" }), 503, /stopping/);
});
