import assert from "node:assert/strict";
import { scratch, sohara } from "../../support/cli.ts";
import { eventually, holds, recordsOf } from "../support.ts";
import { administered, assertRefused, OUT, serve, sink } from "./support.ts";

const TOKEN = "hunter2".repeat(20), RECORD = { key: "k", usage: { total_tokens: 7 }, login: { access_token: TOKEN } };
const SHOWN = { ...RECORD, login: { access_token: "***" } };

Deno.test("a dead letter's token shows nowhere, and its redrive has it", async () => {
  await using app = await administered({
    "a.yaml": `
vars: { strict: true }
triggers: [{ id: in, type: manual }]
steps:
  - { kind: sink, type: log }
  - { kind: sink, type: log, format: "got \${login.access_token}" }
  - { id: check, type: assert, expect: "not \${strict} or len(login.access_token) < 5" }
  - ${JSON.stringify(OUT)}`,
  });
  const tap = (await app.request("GET /admin/tap/a/in")).body.pipeThrough(new TextDecoderStream());
  const fired = await app.ok("POST /admin/triggers/a/in/fire?wait=1m", RECORD);
  let tapped = "";
  for await (const text of tap) if ((tapped += text).includes("event: record")) break;
  const [letter] = await app.listed("dead-letters", 1);
  assert.deepEqual(letter.record, SHOWN);
  assert.match(letter.error, /login.access_token is "\*\*\*…/);
  const status = await app.ok(`GET /admin/events/${fired.id}`);
  const others = await Promise.all(["errors", `traces/${status.trace_id}`].map((path) => app.ok(`GET /admin/${path}`)));
  for (const seen of [fired, tapped, status, ...others, app.logs]) {
    assert.match(JSON.stringify(seen), /\*\*\*/);
    assert.doesNotMatch(JSON.stringify(seen), /hunter2/);
  }
  await app.ok("PUT /admin/vars/a/strict", false);
  await app.ok(`POST /admin/dead-letters/${letter.id}/retry`);
  await holds(app, "out.jsonl", [RECORD]);
});

Deno.test("a token in the address of a destination that is down shows nowhere", async () => {
  await using api = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => new Response("", { status: 503 }),
  );
  await using app = await serve([sink({ url: `http://127.0.0.1:${api.addr.port}/bot\${login.access_token}/send` })]);
  await app.ok("POST /admin/triggers/a/in/fire", RECORD);
  await app.hasLogged(/bot\*\*\*\/send/);
  const seen = [await app.listed("backlog", 1), await app.ok("GET /admin/status"), app.logs];
  assert.doesNotMatch(JSON.stringify(seen), /hunter2/);
});

Deno.test("an approver sees no token, and an edit beside it keeps it", async () => {
  await using app = await serve([
    { id: "review", type: "approve", title: "${login.access_token}", allow_edit: true, notify_to: "tell" },
    OUT,
    { id: "tell", kind: "sink", type: "file", path: "tell.jsonl" },
  ], { edges: [["in", "review", "out"]] });
  await app.ok("POST /admin/triggers/a/in/fire", { login: { user: "a", access_token: TOKEN }, password: 1234 });
  const [approval] = await app.listed("approvals", 1);
  await eventually(() => assert.deepEqual(recordsOf(app, "tell.jsonl")[0].record, approval.record));
  const approve = (edits) => app.call(`POST /admin/approvals/${approval.id}/approve`, { edits });
  await assertRefused(approve({ login: { token: "***" } }), 409, /where a secret was hidden/);
  await approve({ login: '{"user":"b","access_token":"***"}', password: "***" });
  await holds(app, "out.jsonl", [{ login: { user: "b", access_token: TOKEN }, password: 1234 }]);
  const trail = await app.server.flow("a").service.listDecisions();
  assert.deepEqual([...trail.items[0].edits.keys()], ["login"]);
  assert.doesNotMatch(JSON.stringify(approval) + app.read("tell.jsonl"), /hunter2|1234\b/);
});

Deno.test("shared state and vars are masked by their names too, and are not overwritten with the mask", async () => {
  await using app = await serve([
    { type: "lookup", scope: "s", key: "${name}", as: "found" },
    { type: "map", expr: { given: "var('api_key')" } },
    OUT,
  ], { vars: { api_key: "hunter2" } });
  await app.ok("PUT /admin/state/s/access_token", '"hunter2"');
  await app.ok("PUT /admin/state/s/user", RECORD);
  for (const path of ["state/s/access_token", "vars/a/api_key"]) {
    assert.equal(await app.ok(`GET /admin/${path}`), "***");
    await app.ok(`PUT /admin/${path}`, '"***"');
  }
  await app.ok("PUT /admin/state/s/user", { ...await app.ok("GET /admin/state/s/user"), key: "edited" });
  assert.doesNotMatch((await app.call("GET /admin/state")).text, /hunter2/);
  await app.send("a", [{ name: "access_token" }, { name: "user" }]);
  assert.deepEqual(
    recordsOf(app, "out.jsonl").map(({ found, given }) => [found, given]),
    [["hunter2", "hunter2"], [{ ...RECORD, key: "edited" }, "hunter2"]],
  );
});

Deno.test("a run and its commands show no token, and errors_to gets it whole", async () => {
  const step = (more) => `steps: [{ map: { n: login.access_token * 2 }, ${more} }]`;
  using folder = scratch({
    "stops.yaml": step(""),
    "goes.yaml": step("on_error: continue"),
    "routes.yaml": step("errors_to: bad }, { id: bad, kind: sink, type: file, path: bad.jsonl"),
  });
  const run = (...args) => sohara(args, { cwd: folder.cwd, stdin: JSON.stringify(RECORD) });
  const results = [
    await run("run", "stops.yaml"),
    await run("run", "goes.yaml"),
    await run("dead-letters", "goes.yaml", "--json"),
  ];
  for (const { stdout, stderr } of results) {
    assert.match(stdout + stderr, /\*\*\*/);
    assert.doesNotMatch(stdout + stderr, /hunter2/);
  }
  await run("run", "routes.yaml");
  assert.deepEqual(recordsOf(folder, "bad.jsonl")[0].record, RECORD);
});
