import assert from "node:assert/strict";
import { adminApp } from "../../../src/server/admin/mod.ts";
import { eventually, recordsOf } from "../support.ts";
import { administered, assertRefused, CHECKED, environment, REVIEW } from "./support.ts";

/** Every route that the server has, with its parameters filled in so that it names something that exists. */
async function routesOf(served) {
  const [[approval], [dead]] = await Promise.all([served.listed("approvals", 1), served.listed("dead-letters", 1)]);
  const routes = adminApp(served.server).routes.filter(({ method }) => method !== "ALL");
  assert.ok(routes.length > 35);
  return routes.filter(({ path }) => !path.startsWith("/approve/")).map(({ method, path }) => {
    const ids = { approvals: approval.id, "dead-letters": dead.id, events: "a:in:0", traces: "a:in:0", triggers: "in" };
    const values = {
      id: ids[path.split("/")[2]],
      flow: "a",
      step: "check",
      key: "v",
      scope: "s",
      topic: "t",
      name: "cron",
    };
    const filled = path.replace(
      /:(\w+)(?:\{\(\?:(\w+).*?\}|\{.*?\})?\??/g,
      (_, name, choice) => choice ?? values[name],
    );
    return { method, path: `${filled}?flow=a` };
  });
}

async function busy(flow = `vars: { v: 1 }${REVIEW}`, record = {}) {
  const served = await administered({ "a.yaml": flow });
  await served.submit("a", [{ n: -1, ...record }, { n: 1, ...record }]);
  return Object.assign(served, { routes: await routesOf(served) });
}

/** Counts the commits that reach the store from now on. */
function commitsTo({ server: { services: { store } } }) {
  const commits = [], commit = store.commit.bind(store);
  store.commit = (changes) => (commits.push(changes), commit(changes));
  return commits;
}

Deno.test("without the token every route but health gets 401", async () => {
  await using served = await busy();
  const { token } = served.admin, commits = commitsTo(served);
  const attempts = [{}, { Authorization: `Bearer ${token.slice(1)}` }, { Cookie: `token=${token}` }];
  for (const { method, path } of [...served.routes, { method: "GET", path: "/admin/nothing?" }]) {
    for (const headers of attempts) {
      const { status } = await served.call(`${method} ${path}&token=${token}`, undefined, headers);
      assert.equal(status, path.startsWith("/admin/health") ? 200 : 401, `${method} ${path}`);
    }
  }
  await assertRefused(served.call("GET /approve/a.b/approval", undefined, {}), 401, /not valid/);
  assert.deepEqual(commits, []);
});

Deno.test("no GET or HEAD changes anything", async () => {
  await using served = await busy();
  const commits = commitsTo(served);
  for (const { path } of served.routes) {
    for (const method of ["GET", "HEAD"]) {
      const { status, body } = await served.request(`${method} ${path}`);
      await body?.cancel();
      assert.ok(status < 500, `${method} ${path}`);
    }
  }
  assert.deepEqual(commits, []);
});

Deno.test("another site's page gets no cookie to ride on, no CORS grant, and no change", async () => {
  await using served = await busy();
  const Authorization = `Bearer ${served.admin.token}`, Origin = "https://other.example";
  const link = new URL(await eventually(() => recordsOf(served, "tell.jsonl")[0].link)).pathname;
  const changing = [...served.routes.filter(({ method }) => method !== "GET"), {
    method: "POST",
    path: `${link}/approve`,
  }];
  const commits = commitsTo(served);
  for (const { method, path } of changing) {
    for (const from of [{ Origin }, { Origin: "null" }, { "Sec-Fetch-Site": "same-site" }]) {
      await assertRefused(served.call(`${method} ${path}`, "{}", { Authorization, ...from }), 403, /another site/);
    }
  }
  for (const route of ["GET /admin/status", "GET /admin/ui", "OPTIONS /admin/pause"]) {
    const { headers, body } = await served.request(route, undefined, { Authorization, Origin });
    await body?.cancel();
    assert.deepEqual([...headers.keys()].filter((name) => /^(set-cookie|access-control)/.test(name)), []);
  }
  // A rebound name makes the page's requests same-origin, and still gives it no token.
  const rebound = { Origin: "http://other.example", "Sec-Fetch-Site": "same-origin" };
  const app = adminApp(served.server, served.admin.token);
  assert.equal(
    (await app.request("http://other.example/admin/pause", { method: "POST", headers: rebound })).status,
    401,
  );
  assert.deepEqual(commits, []);
  const own = { Authorization, Origin: served.admin.url, "Sec-Fetch-Site": "same-origin" };
  assert.equal((await served.call("POST /admin/pause", undefined, own)).status, 200);
});

Deno.test("a trigger that is added over the API can't read the environment, a var or a file", async () => {
  using _ = environment({ ADMIN_TEST_KEY: "key-from-env" });
  const flow = `templates: { t: { description: x } }${
    CHECKED.replace("most: 10", 'most: 10, key: "${env:ADMIN_TEST_KEY}"')
  }`;
  await using served = await administered({ "a.yaml": flow, "private.js": "private text" });
  for (
    const options of [
      { description: "${env:ADMIN_TEST_KEY}" },
      { topic: "${key}" },
      { metadata: { deep: [{ a: "${env:ADMIN_TEST_KEY}" }] } },
      { when: "starts_with(env('ADMIN_' + 'TEST_KEY'), 'k')" },
      { when: "[1, { a: var ('key') }][0] == 1" },
      { config: { order_by: "env('ADMIN_TEST_KEY')" } },
      { condition: "private.js" },
      { config: { condition: { inline: "function condition() {}" } } },
      { use: "t" },
    ]
  ) {
    const reply = served.call("POST /admin/triggers", { flow: "a", type: "queue", topic: "t", ...options });
    await assertRefused(reply, 400, /added over the API can't/);
  }
  await served.ok("POST /admin/triggers", { flow: "a", type: "queue", topic: "t", when: "env == 'var(x)'" });
});

Deno.test("no secret shows in a reply, a log entry, a tap or a trace", async () => {
  const secrets = ["key-from-env", "literal-bearer", "literal-signer", "added-bearer", "rotated-key"];
  using _ = environment({ ADMIN_TEST_OTHER: secrets[0] });
  const other = `
vars: { key: "\${env:ADMIN_TEST_OTHER}" }
triggers:
  - { id: one, type: http, auth: { bearer: literal-bearer }, description: "has \${key}", when: "n != 'literal-bearer'" }
  - { id: two, type: http, auth: { hmac: { secret: literal-signer, scheme: github } } }
steps: [{ kind: sink, type: noop }]`;
  const flow = `
vars: { v: 1 }
triggers: [{ id: in, type: manual }]
steps:
  - { id: say, kind: sink, type: log, level: error }
  - { id: keep, kind: sink, type: state, scope: s, key: v }
  - { id: send, kind: sink, type: queue, topic: t }
  - { id: check, type: assert, expect: "n > 0 or text == ''" }
  - { id: review, type: approve, title: "\${text}" }
  - { id: out, kind: sink, type: noop }
edges: [{ from: in, to: [say, keep, send, check] }, [check, review, out]]`;
  await using served = await administered({ "a.yaml": flow, "b.yaml": other });
  secrets.push(served.admin.token);
  const shown = [
    await served.call("POST /admin/triggers", { flow: "b", type: "http", auth: { bearer: "added-bearer" } }),
    await served.call("PUT /admin/vars/b/key", '"rotated-key"'),
  ].map(({ text }) => text);
  const tap = await served.request("GET /admin/tap/a/in"), text = secrets.join(" ");
  const records = [-1, 1].map((n) => ({ n, text, [secrets[0]]: 1 }));
  shown.push((await served.call("POST /admin/triggers/a/in/fire?wait=10s", records)).text);
  const readable = (await routesOf(served)).filter(({ method, path }) => method === "GET" && !path.includes("/tap/"));
  const read = async (path) => shown.push((await served.call(`GET ${path}`)).text);
  for (const { path } of readable) await Promise.all([path, path.split("?")[0]].map(read));
  await served.ok("POST /admin/approvals/approve?flow=a", { reason: text });
  for (const path of ["vars", "vars/b/key", "decisions?flow=a", `events/${secrets[1]}`]) await read(`/admin/${path}`);
  await served.restart();
  await read("/admin/vars");
  shown.push(await tap.text(), JSON.stringify(served.logs));

  for (const reply of shown) for (const secret of secrets) assert.ok(!reply.includes(secret), `${secret} in ${reply}`);
  for (const reply of shown.slice(-2)) assert.match(reply, /(\*\*\* ){5}\*\*\*/);
});
