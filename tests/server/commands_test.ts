import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { scratch, sohara } from "../support/cli.ts";
import { postgresTest, psql, startPostgres } from "../support/postgres.ts";
import { environment } from "./admin/support.ts";
import { holds, recordsOf, serving, spawnServer } from "./support.ts";

const FLOW = `
triggers: [{ id: in, type: manual }]
steps:
  - { type: assert, expect: n > 0 }
  - { type: state, scope: seen, key: "\${n}" }
  - { type: file, path: out.jsonl }`;

Deno.test("send and state go to the store without a server, and through one that runs", async () => {
  using folder = scratch({ "a.yaml": FLOW });
  assert.equal((await sohara(["send", "a.yaml", "in", '{"n":1}'], folder)).stdout, "a:in:0\n");
  await using _server = await spawnServer(folder);
  const [csv, bad, unknown] = await Promise.all([
    sohara(["send", "a.yaml", "in", "--wait"], { ...folder, stdin: "n\n2\n3\n" }),
    sohara(["send", "a.yaml", "in", '{"n":0}', "--wait"], folder),
    sohara(["send", "a.yaml", "inn", "{}"], folder),
    sohara(["state", ".", "seen", "a/b c", "--set", "1.10"], folder),
  ]);
  assert.deepEqual([csv.code, bad.code, unknown.code], [0, 1, 1]);
  assert.match(bad.stderr, /step "assert" failed: expected `n > 0`/);
  assert.match(unknown.stderr, /Did you mean "in"/);
  await holds(folder, "out.jsonl", [{ n: 1 }, { n: 2 }, { n: 3 }]);
  const [one, all] = await Promise.all([
    sohara(["state", "a.yaml", "seen", "a/b c"], folder),
    sohara(["state", ".", "--json"], folder),
  ]);
  assert.equal(one.stdout, "1.10\n");
  assert.deepEqual(JSON.parse(all.stdout).map(({ key }) => key), ["1", "2", "3", "a/b c"]);
});

Deno.test("only health is open, and the token is its owner's alone and hidden from git", async () => {
  await using served = await serving({ "a.yaml": FLOW }, { admin: "0", adapter: "memory" });
  const { url, token, tokenFile } = served.admin;
  const statusOf = async (path, bearer, init) => {
    const response = await fetch(`${url}/admin/${path}`, {
      ...init,
      headers: bearer ? { Authorization: `Bearer ${bearer}` } : {},
    });
    await response.body?.cancel();
    return response.status;
  };
  const statuses = await Promise.all([
    statusOf("health"),
    statusOf("status"),
    statusOf("status", `${token}x`),
    statusOf("triggers/a/in/fire", undefined, { method: "POST" }),
    statusOf("status", token),
    statusOf("triggers/a/in/fire", token, { method: "POST", body: "{oops" }),
    statusOf("pause?flow=b", token, { method: "POST" }),
  ]);
  assert.deepEqual(statuses, [200, 401, 401, 401, 200, 400, 404]);
  assert.equal((await served.server.services.store.bounds(served.server.flow("a").keys.events)).end, 0);
  assert.equal(Deno.statSync(tokenFile).mode & 0o077, 0);
  assert.equal(served.read(".sohara/server/.gitignore"), "*\n");
});

Deno.test("a dry run under run reads stdin, replaces no file and leaves no store", async () => {
  using folder = scratch({ "a.yaml": FLOW, "out.jsonl": "0\n" });
  const { code, stderr } = await sohara(["run", "a.yaml"], { ...folder, stdin: "n\n1\n" });
  assert.equal(code, 0, stderr);
  assert.deepEqual([recordsOf(folder, "out.jsonl"), recordsOf(folder, "out.trial.jsonl")], [[0], [{ n: 1 }]]);
  assert.throws(() => Deno.statSync(folder.path(".sohara")), Deno.errors.NotFound);
});

Deno.test("without a server, an approval shows no secret of the flow that sent its record", async () => {
  const env = { SENDER_KEY: "hunter2-of-the-sender" };
  using _env = environment(env);
  await using served = await serving({
    "in.yaml": `triggers: [{ type: manual }]
steps: [{ type: map, expr: { key: "env('SENDER_KEY')" } }, { kind: sink, type: queue, topic: t }]`,
    "review.yaml":
      `triggers: [{ type: queue, topic: t }]\nsteps: [{ type: approve, title: "use \${key}" }, { type: noop }]`,
  });
  await served.send("in", [{}]);
  await served.restart();
  const { stdout, stderr } = await sohara(["approvals", "review.yaml", "--json"], { ...served, env });
  assert.match(stdout, /"key":"\*\*\*".*"title":"use \*\*\*"/, stderr);
  const withoutIt = await sohara(["approvals", "review.yaml", "--json"], { ...served, env: { SENDER_KEY: "" } });
  assert.match(withoutIt.stdout, /"title":"use \*\*\*"/);
});

Deno.test("a dry run changes no database that exists, and fills one that it makes", async () => {
  using folder = scratch({
    "a.yaml": `triggers: [{ type: manual }]
steps:
  - { kind: transform, type: db, path: old.db, query: "insert into t values ($1) returning n + 1 as n", params: [n] }
  - { type: script, db: old.db, allow: [db], inline: "async function transform(r) { await sohara.db.query('delete from t'); return r }" }
  - { id: old, kind: sink, type: db, path: old.db, table: t }
  - { id: new, kind: sink, type: db, path: new.db, table: t }`,
  });
  using old = new DatabaseSync(folder.path("old.db"));
  old.exec("create table t (n); insert into t values (0)");
  const { code, stderr } = await sohara(["run", "a.yaml"], { ...folder, stdin: "n\n1\n" });
  assert.equal(code, 0, stderr);
  assert.match(stderr, /a dry run writes no rows to the table "t"/);
  using made = new DatabaseSync(folder.path("new.db"));
  assert.deepEqual([old, made].map((db) => db.prepare("select n from t").all().map(({ n }) => n)), [[0], [2]]);
});

postgresTest("a dry run gets the results of statements on PostgreSQL, and leaves no row there", async () => {
  using postgres = startPostgres();
  const url = postgres.url();
  psql(url, "create table t (n int)");
  using folder = scratch({
    "a.yaml": `triggers: [{ type: manual }]
steps:
  - { kind: transform, type: db, url: "${url}", query: "insert into t values ($1) returning n + 1 as n", params: [n] }
  - { id: rows, kind: sink, type: db, url: "${url}", table: t }
  - { type: file, path: out.jsonl }`,
  });
  const { code, stderr } = await sohara(["run", "a.yaml"], { ...folder, stdin: "n\n1\n2\n" });
  assert.equal(code, 0, stderr);
  assert.deepEqual([recordsOf(folder, "out.jsonl"), psql(url, "select count(*) from t")], [[{ n: 2 }, { n: 3 }], "0"]);
});
