import assert from "node:assert/strict";
import fc from "fast-check";
import { checkFlow } from "../../../src/flow/mod.ts";
import { realDatabases } from "../../../src/sql/mod.ts";
import { eventually } from "../../server/support.ts";
import { registry, testEachDatabase, testPostgres, testSqlite } from "./support.ts";

const NEWER = { upsert: true, update_if: "new.v > old.v" };

testEachDatabase("an upsert of a row that exists may omit what a new row needs", async (db) => {
  db.sql(`create table t (id int primary key, name text not null, low int not null default 50, high int,
    check (high > low)); insert into t values (1, 'Ada', 1, 2)`);
  const errors = await db.loadSome(`{"id":1,"high":3}\n{"id":2,"high":99}\n{"id":1}\n{"id":3,"name":"Cy"}`, {
    upsert: true,
  });
  assert.match(errors.join("\n"), /^2: [^\n]*name[^\n]*$/);
  assert.equal(db.sql("select * from t order by id"), "1|Ada|1|3\n3|Cy|50|NULL");
});

testEachDatabase("a record may carry a generated column, even as its key", async (db) => {
  db.sql(`create table t (id int primary key, n int, twice int generated always as (2 * n) stored unique)`);
  await db.load("id,n,twice\n1,1,2\n2,2,0\n");
  await db.load("id,n,twice\n1,5,2\n3,3,6\n", { upsert: true });
  await db.load("id,n,twice\n7,3,6\n", { upsert: true, key: "twice" });
  await db.load("twice\n4\n", { delete: true, key: "twice" });
  assert.equal(db.sql("select * from t order by id"), "1|5|10\n7|3|6");
});

testEachDatabase("an upsert that clashes with another row's unique value changes neither", async (db) => {
  db.sql(`create table t (id int primary key, email varchar(9) unique, n int); insert into t values (1, 'a', 1)`);
  const errors = await db.loadSome("id,email,n\n2,a,2\n3,c,3\n3,a,4\n", { upsert: true });
  assert.deepEqual(errors.map((error) => error[0]), ["2", "4"]);
  assert.equal(db.sql("select * from t order by id"), "1|a|1\n3|c|3");
});

testPostgres("an upsert leaves an identity as it is, and draws no serial for a row that exists", async (db) => {
  db.sql(`create domain code as text not null default 'x';
    create table t (id int generated always as identity, email text primary key, place serial, c code, n int)`);
  await db.load("id,email,n\n5,a,1\n", { upsert: true });
  await db.load("id,email,n\n6,a,2\n7,b,3\n", { upsert: true });
  assert.equal(db.sql("select * from t order by id"), "5|a|1|x|2\n7|b|2|x|3");
});

testSqlite("an upsert keeps the defaults that are spelt as names", async (db) => {
  db.sql(`create table t (id int primary key, a default "one", b default two, c default (1 + 2), d default true)`);
  await db.load("id\n1\n", { upsert: true });
  assert.equal(db.sql("select * from t"), "1|one|two|3|1");
});

testEachDatabase("`update_if` leaves the first record with the highest version, in any order", async (db) => {
  const records = fc.sample(fc.record({ id: fc.nat(40), v: fc.nat(30) }), { seed: 5, numRuns: 400 })
    .map((record, n) => ({ ...record, n }));
  const newest = [];
  for (const each of records) if (each.v > (newest[each.id]?.v ?? -1)) newest[each.id] = each;
  for (const part of [records.slice(0, 60), records.slice(60), records.toReversed()]) {
    await db.load(part.map((each) => JSON.stringify(each)).join("\n"), { ...NEWER, key: "id" });
  }
  assert.deepEqual((await db.read("select * from t order by id")).map((line) => JSON.parse(line)), newest.flat());
});

testEachDatabase("`update_if` compares times by when they are", async (db) => {
  const times = ["10:00:00Z", "10:00:00.5Z", "11:00:00+02:00", "10:00:00Z"];
  for (const [n, time] of times.entries()) {
    await db.load(`id,v,n\n1,2026-01-01T${time},${n}\n`, { ...NEWER, key: "id" });
  }
  assert.equal(db.sql("select n from t"), "1");
});

testEachDatabase("`update_if` says what it lacks, and a record that it can't decide fails alone", async (db) => {
  db.sql("create table t (id int primary key, v int); insert into t values (1, 1), (2, 2)");
  const errors = await db.loadSome(`{"id":1}\n{"id":1,"v":[1]}\n{"id":2,"v":3}`, NEWER);
  assert.match(errors.join("\n"), /^1: .*no field "v", which `update_if` reads\n2: in `new.v > old.v`[^\n]*$/);
  await db.load("id,v\n2,9\n3,9\n", { upsert: true, update_if: false });
  assert.equal(db.sql("select * from t order by id"), "1|1\n2|3\n3|9");
  await assert.rejects(
    db.load("id,v\n1,9\n", { upsert: true, update_if: "new.v > old.vv", on_error: "continue" }),
    /`update_if` names "vv", but there is no such column/,
  );
});

testPostgres("`update_if` also decides about a row that another writer is adding", async (db) => {
  db.sql("create table t (id int primary key, v int)");
  const other = await realDatabases.open(db.address, "write");
  let loading;
  await other.transaction(async (session) => {
    await session.query("insert into t values (1, 5)");
    loading = db.load("id,v\n1,4\n", NEWER);
    await eventually(() => assert.equal(db.sql("select count(*) from pg_locks where not granted"), "1"));
  });
  await Promise.all([loading, other.close()]);
  assert.equal(db.sql("select * from t"), "1|5");
});

Deno.test("the checker refuses an `update_if` that can't work", async () => {
  const check = (options) =>
    checkFlow({ steps: [{ kind: "sink", type: "db", path: "a.db", table: "t", ...options }] }, { registry });
  await assert.rejects(check({ update_if: "new.v > old.v" }), /add `upsert: true`/);
  await assert.rejects(check({ upsert: true, update_if: "v > old.v" }), /Write new.v or old.v/);
});
