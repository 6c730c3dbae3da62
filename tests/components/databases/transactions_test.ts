import assert from "node:assert/strict";
import { realDatabases } from "../../../src/sql/mod.ts";
import { eventually } from "../../server/support.ts";
import { collect, testEachDatabase, testMysql, testPostgres } from "./support.ts";

const script = (db, inline, more) => ({
  type: "script",
  allow: "db",
  db: db.address.url ?? db.address.path,
  inline,
  ...more,
});
const errorsOf = ({ errors }) => errors.map((line) => JSON.parse(line).error);

testEachDatabase("a script's transaction ends with its call, and takes no later write with it", async (db) => {
  db.sql("create table t (n int primary key)");
  const inline = `function consume({ n, does }) {
    if (does !== "plain") sohara.db.query("/* now */ begin");
    sohara.db.query("insert into t values (?)", [n]);
    if (does === "fail") sohara.db.query("insert into t values (?)", [n]);
    if (does === "overflow") for (const all = [];;) all.push(new Array(1e6).fill(0));
    if (does === "undo") for (const sql of ["savepoint s", "rollback to s"]) sohara.db.query(sql);
    if (does === "commit") sohara.db.query("commit");
  }`;
  const calls = ["fail", "plain", "return", "plain", "overflow", "plain", "commit", "undo", "plain"];
  const errors = errorsOf(
    await db.run([
      db.input(`n,does\n${calls.map((does, n) => `${n},${does}\n`).join("")}`),
      script(db, inline, { kind: "sink", memory: "16MiB", errors_to: "errors" }),
      collect("errors"),
    ]),
  );
  assert.equal(db.sql("select n from t order by n"), "1\n3\n5\n6\n8");
  assert.deepEqual(errors.map((error) => /left a transaction open/.test(error)), [false, true, false, true]);
});

testEachDatabase("a source, a script's top level and a transform can't leave a transaction open", async (db) => {
  const begin = 'sohara.db.query("begin");', input = db.input("n\n1\n");
  for (
    const steps of [
      [script(db, `function generate() { ${begin} }`, { kind: "source" })],
      [input, script(db, `${begin} function transform() {}`)],
      [input, script(db, `function transform() { Promise.resolve().then(() => { ${begin} }); }`)],
      [input, { kind: "transform", type: "db", query: "begin" }],
    ]
  ) await assert.rejects(db.run([...steps, collect()]), /left a transaction open/);
});

testMysql("a procedure that fails or returns in a transaction takes no later write with it", async (db) => {
  db.sql("create table t (n int primary key)");
  const database = await realDatabases.open(db.address, "write");
  await database.query(`create procedure put(n int) begin
    if n in (1, 3) then start transaction; end if;
    insert into t values (n);
    if n = 1 then insert into t values (null); end if;
  end`);
  await database.close();
  const call = { kind: "transform", type: "db", query: "call put(?)", params: ["n"], errors_to: "errors" };
  const errors = errorsOf(await db.run([db.input("n\n1\n2\n3\n4\n"), call, collect(), collect("errors")]));
  assert.equal(db.sql("select n from t order by n"), "2\n4");
  assert.deepEqual(errors.map((error) => /left a transaction open/.test(error)), [false, true]);
});

testPostgres("a commit fails if an error or a lost connection has undone its transaction", async (db) => {
  const database = await realDatabases.open(db.address, "write");
  await database.query("begin");
  await assert.rejects(database.query("select 1 / 0"));
  await assert.rejects(database.query("commit"), /aborted/);
  await database.query("begin");
  const [[pid]] = (await database.query("select pg_backend_pid()")).rows;
  db.sql(`select pg_terminate_backend(${pid})`);
  await eventually(() => assert.equal(db.sql(`select count(*) from pg_stat_activity where pid = ${pid}`), "0"));
  await assert.rejects(database.query("commit"), { category: "outage" });
  assert.equal(await database.rollBack(), false);
  await database.close();
});
