import assert from "node:assert/strict";
import { eventually } from "../../server/support.ts";
import { sohara, spawnSohara } from "../../support/cli.ts";
import { mysqlTest, startMysql } from "../../support/mysql.ts";
import { freePort } from "../../support/ports.ts";
import { PASSWORD, postgresTest, startPostgres } from "../../support/postgres.ts";
import { collect, lines, onMysql, onPostgres, source, testEachDatabase } from "./support.ts";

const until = (what, isDone) => eventually(() => assert.ok(isDone(), `no sign of ${what}`));

/** Serves `flow.yaml` as a process. */
async function serve(db, ...args) {
  const port = freePort(),
    child = spawnSohara(["serve", "flow.yaml", "--port", `${port}`, "--admin", "off", ...args], db);
  let log = "";
  const drained = (async () => {
    for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) log += text;
    await Promise.all([child.stdin.close(), child.stdout.cancel(), child.status]);
  })();
  let stopping;
  const stop = (signal) => stopping ??= (child.kill(signal), drained);
  await until("the server", () => /ready|error/.test(log));
  return {
    log: () => log,
    stop,
    async post(body, type = "application/json") {
      const reply = await fetch(`http://127.0.0.1:${port}/in`, {
        method: "POST",
        body,
        headers: { "content-type": type },
      });
      assert.equal(reply.status, 202, await reply.text());
    },
    [Symbol.asyncDispose]: () => stop("SIGKILL"),
  };
}

const HOOK = { id: "hook", type: "http", method: "POST", path: "/in", to: "save" };

async function deadLetters(db) {
  return JSON.parse((await sohara(["dead-letters", "flow.yaml", "list", "--json"], db)).stdout || "[]");
}

for (
  const [name, test, start, on, stops] of [
    ["PostgreSQL", postgresTest, startPostgres, onPostgres, ["immediate", "fast"]],
    ["MySQL", mysqlTest, startMysql, onMysql, ["SIGKILL", "SIGTERM"]],
  ]
) {
  test(`${name}: a served flow outlasts its database, and nothing is lost, repeated or dead`, async () => {
    using server = start();
    using db = on(server);
    db.sql("create table t (id bigint primary key)");
    const steps = [{ id: "save", kind: "sink", type: "db", table: "t", ...db.address }];
    db.write("flow.yaml", JSON.stringify({ triggers: [HOOK], steps }));
    await using served = await serve(db);
    let sent = 0, isSending = true;
    const sending = (async () => {
      while (isSending) await served.post(`{"id":${sent++}}`);
    })();
    for (const [round, mode] of stops.entries()) {
      const before = sent;
      await until("rows", () => Number(db.sql("select count(*) from t")) > before + 20);
      server.stop(mode);
      await until("a hold", () => served.log().split("records wait until").length > round + 1);
      server.start();
    }
    isSending = false;
    await sending;
    await until("every row", () => db.sql("select count(*) from t") === `${sent}`);
    await served.stop("SIGTERM");
    assert.deepEqual(await deadLetters(db), []);
    assert.ok(!served.log().includes(PASSWORD));
  });
}

for (const upsert of [true, false]) {
  testEachDatabase(`a kill between the database's commit and ours loses no change (upsert: ${upsert})`, async (db) => {
    const triggers = [HOOK, { id: "changed", type: "state", scope: "t", to: "tell" }];
    const steps = [
      { id: "save", kind: "sink", type: "db", table: "t", key: "id", upsert, changes: true, ...db.address },
      { id: "hold", type: "throttle", rate: "1/h", when: "${holds}" },
      { id: "end", type: "noop" },
      { id: "tell", kind: "sink", type: "file", path: "events.jsonl" },
    ];
    db.write(
      "flow.yaml",
      JSON.stringify({ vars: { holds: true }, triggers, steps, edges: [["save", "hold"], ["hold", "end"]] }),
    );
    db.write("events.jsonl", "");
    const events = () => db.text("events.jsonl").split("\n").slice(0, -1);
    const id = "8202522731445525542",
      rows = [`{"id":${id},"n":1}`, `{"id":${upsert ? id : 2},"n":2}`, `{"id":3,"n":3}`];
    {
      await using served = await serve(db);
      await served.post(rows[0]);
      await until("the first event", () => events().length === 1);
      await served.post(rows[1]);
      await until("the second row", () => db.sql("select max(n) from t") === "2");
    }
    await using served = await serve(db, "--var", "holds=false");
    await served.post(rows[2]);
    await until("the other events", () => events().length >= 3);
    await served.stop("SIGTERM");
    const created = (key, row) =>
      `{"event":"created","scope":"t","key":"${key}","old":null,"new":${row},"changed":["id","n"]}`;
    assert.deepEqual(events(), [
      created(id, rows[0]),
      upsert
        ? `{"event":"updated","scope":"t","key":"${id}","old":${rows[0]},"new":${rows[1]},"changed":["n"]}`
        : created(2, rows[1]),
      created(3, rows[2]),
    ]);
    assert.deepEqual([db.sql("select count(*) from sohara_changes"), await deadLetters(db)], ["0", []]);
  });
}

testEachDatabase(
  "each change of a batch fires in order, and a write that changes nothing fires nothing",
  async (db) => {
    db.sql(
      "create table t (a int, b varchar(9), n int check (n > 0), note varchar(9) default 'new', primary key (a, b))",
    );
    const triggers = [HOOK, { id: "changed", type: "state", scope: "t", to: "tell" }];
    const steps = [
      { id: "save", kind: "sink", type: "db", table: "t", upsert: true, changes: true, ...db.address },
      { id: "tell", kind: "sink", type: "file", path: "events.jsonl" },
    ];
    db.write("flow.yaml", JSON.stringify({ triggers, steps }));
    db.write("events.jsonl", "");
    await using served = await serve(db);
    await served.post([1, 1, 0, 2].map((n) => `{"a":1,"b":"x","n":${n}}\n`).join(""), "application/x-ndjson");
    await until("the events", () => db.text("events.jsonl").includes("updated"));
    await served.stop("SIGTERM");
    const row = (n) => ({ a: 1, b: "x", n, note: "new" });
    assert.deepEqual(
      db.text("events.jsonl").trim().split("\n").map((line) => JSON.parse(line)).map((
        { key, old, new: now },
      ) => [key, old, now]),
      [
        [`[1,"x"]`, null, row(1)],
        [`[1,"x"]`, row(1), row(2)],
      ],
    );
    assert.equal((await deadLetters(db)).length, 1);
  },
);

testEachDatabase("deletes and conditional upserts fire for the rows that they change", async (db) => {
  db.sql("create table t (id int primary key, v int); insert into t values (1, 5)");
  const triggers = [HOOK, { id: "changed", type: "state", scope: "t", to: "tell" }];
  const options = { upsert: true, update_if: "new.v > old.v", delete: "v == null", changes: true };
  const steps = [
    { id: "save", kind: "sink", type: "db", table: "t", ...options, ...db.address },
    { id: "tell", kind: "sink", type: "file", path: "events.jsonl" },
  ];
  db.write("flow.yaml", JSON.stringify({ triggers, steps }));
  db.write("events.jsonl", "");
  await using served = await serve(db);
  const records = [[1, 4], [9, null], [1, 6], [1, null], [1, null], [1, 2]];
  await served.post(records.map(([id, v]) => `${JSON.stringify({ id, v })}\n`).join(""), "application/x-ndjson");
  await until("the events", () => db.text("events.jsonl").includes("created"));
  await served.stop("SIGTERM");
  const events = db.text("events.jsonl").trim().split("\n").map((line) => JSON.parse(line));
  assert.deepEqual(events.map(({ event, key, old, new: now }) => [event, key, old?.v, now?.v]), [
    ["updated", "1", 5, 6],
    ["deleted", "1", 6, undefined],
    ["created", "1", undefined, 2],
  ]);
});

testEachDatabase("a resumed run carries on in its source, and its sink skips what it wrote", async (db) => {
  await db.load(`id\n${lines(7000, String)}\n`, { table: "a" });
  db.sql("create table t (id int primary key, n int); insert into t values (5000, 0), (6000, 0)");
  const steps = [
    source("select id, 1 as n from a order by id"),
    { kind: "sink", type: "db", table: "t" },
  ];
  const run = (resume) => db.attempt(steps, { checkpoint: { every: 1000 } }, { resume });
  assert.match((await run(false)).error.message, /upsert/);
  db.sql("delete from t where id = 5000");
  assert.match((await run(true)).error.message, /upsert/, "a row with other values is no repeat");
  db.sql("delete from t where id = 6000; update a set id = -1 where id = 1");
  assert.match((await run(true)).error.message, /can't carry on after row \d+, since it now gives other rows/);
  db.sql("update a set id = 1 where id = -1");
  assert.equal((await run(true)).error, undefined);
  assert.equal(db.sql("select count(*), sum(n) from t"), "7000|7000");
});

postgresTest("a source with `retry` reads on after its connection is cut", async () => {
  using db = onPostgres();
  const cut =
    "select pg_terminate_backend(pid) from pg_stat_activity where query like 'select generate%' and $1 = 3000";
  const { out } = await db.run([
    { ...source("select generate_series(1, 200000) as n"), retry: { max: 3, backoff: "10ms" } },
    { type: "filter", where: "n % 1000 == 0" },
    { kind: "transform", type: "db", query: cut, params: "n", as: "cut" },
    collect(),
  ]);
  assert.deepEqual(out.map((line) => JSON.parse(line).n), Array.from({ length: 200 }, (_, n) => 1000 * (n + 1)));
  assert.equal(JSON.parse(out[2]).cut.length, 1);
});
