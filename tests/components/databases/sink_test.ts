import assert from "node:assert/strict";
import fc from "fast-check";
import { dialectOf } from "../../../src/sql/mod.ts";
import { quoted } from "../../../src/sql/statement.ts";
import { collect, lines, source, testEachDatabase, testPostgres, testSqlite } from "./support.ts";

testEachDatabase("names are quoted, and match in any letter case", async (db) => {
  const name = `a"; drop table x; --.b`, table = quoted(name);
  await db.load(`select,"x""); --",Ünï ?\n1,2,3\n`, { table });
  assert.deepEqual(await db.read(`select * from ${dialectOf(db.address).quote(name)}`), [
    `{"select":1,"x\\"); --":2,"Ünï ?":3}`,
  ]);
  db.sql(`create table "People" (id int primary key, "Name" text)`);
  await db.load("ID,name\n1,Ada\n1,Ben\n", { table: "people", upsert: true, key: "Id" });
  assert.equal(db.sql(`select * from "People"`), "1|Ben");
  const errors = await db.loadSome(`{"a":1}\n{"A":2}\n{"a":3,"A":4}\n{"":5}\n6`);
  assert.match(errors.join("\n"), /^3: the fields "a" and "A" are both for.*\n4: "" can't be.*\n5: .*no fields/);
  assert.equal(db.sql("select * from t"), "1\n2");
});

testPostgres("a table may be in a schema, be a view, and have long names", async (db) => {
  db.sql(`create schema "Sales"; create table base (id int generated always as identity, n int default 7);
    create view v as select * from base`);
  const question = "é".repeat(40);
  for (const n of [1, 2]) await db.load(`${question}\n${n}\n`, { table: "Sales.orders" });
  assert.equal(db.sql(`select * from "Sales".orders`), "1\n2");
  await db.load(`{"id":9}\n{"n":1}`, { table: "public.v" });
  assert.equal(db.sql("select * from base"), "9|7\n1|1");
});

testEachDatabase("a declared table is never changed: a field that it lacks fails the record", async (db) => {
  db.sql("create table t (id int, name varchar(9) default 'nobody')");
  const errors = await db.loadSome(`{"id":1}\n{"id":2,"nmae":"Ada"}\n{"id":3,"name":null}\n{"id":4}`);
  assert.match(
    errors.join("\n"),
    /^2: the table .*"t" has no column "nmae". Did you mean "name"\? Add the column[^\n]*$/,
  );
  assert.equal(db.sql("select * from t"), "1|nobody\n3|NULL\n4|nobody");
});

testEachDatabase("bad records fail alone, and the rest go on in order", async (db) => {
  db.sql("create table t (id int primary key, n int not null check (n >= 0))");
  const bad = new Map([[0, "0,-1"], [777, "5,1"], [778, "778,"], [2999, "2999,-1"]]);
  const text = `id,n\n${lines(3000, (n) => bad.get(n) ?? `${n},1`)}\n`;
  const sink = { kind: "sink", type: "db", table: "t", errors_to: "errors" };
  const { out, errors } = await db.run([db.input(text), sink, collect(), collect("errors")]);
  assert.deepEqual(errors.map((line) => JSON.parse(line).line), [2, 779, 780, 3001]);
  assert.match(errors[1], /add `upsert: true`/);
  assert.deepEqual([out.length, db.sql("select count(*) from t")], [2996, "2996"]);
});

testEachDatabase("a failure that ends the run leaves just the records before it", async (db) => {
  db.sql("create table t (id int primary key)");
  await assert.rejects(db.load("id\n1\n2\n1\n3\n"), /step "db" failed at .*in.csv:4: /);
  await assert.rejects(db.load(`{"id":4}\n{"other":1}\n{"id":5}`), /in.jsonl:2: .*no column "other"/);
  assert.equal(db.sql("select * from t"), "1\n2\n4");
});

testEachDatabase("an upsert of more than 65,534 values, with keys repeated, keeps the last", async (db) => {
  await db.load(`a,b,n\n${lines(40_000, (n) => `${n % 100},${n % 7},${n}`)}\n`, { upsert: true, key: ["a", "b"] });
  assert.equal(db.sql("select count(*), min(n) from t"), "700|39300");
});

testEachDatabase("upserts of any fields equal merging the records in order", async (db) => {
  db.sql("create table t (id int primary key, a int, b int)");
  const value = fc.option(fc.nat(9)),
    record = fc.record({ id: fc.nat(30), a: value, b: value }, { requiredKeys: ["id"] });
  const records = fc.sample(record, { seed: 3, numRuns: 300 }), merged = [];
  for (const each of records) merged[each.id] = { id: each.id, a: null, b: null, ...merged[each.id], ...each };
  await db.load(records.map((each) => JSON.stringify(each)).join("\n"), { upsert: true });
  assert.deepEqual((await db.read("select * from t order by id")).map((line) => JSON.parse(line)), merged.flat());
});

testEachDatabase("an upsert says what it lacks", async (db) => {
  await assert.rejects(db.load("id\n1\n", { upsert: true }), /`upsert` needs `key`/);
  await assert.rejects(db.load("id\n1\n", { upsert: true, key: "idd" }), /Did you mean "id"/);
  await db.load("id,n\n1,1\n");
  await assert.rejects(
    db.load("id,n\n1,1\n", { upsert: true, key: "id", on_error: "continue" }),
    /CREATE UNIQUE INDEX/,
  );
  const errors = await db.loadSome(`{"id":null}\n{"n":1}\n{"id":1}`, { table: "u", upsert: true, key: "id" });
  assert.deepEqual(errors, [1, 2].map((line) => `${line}: the record has no value for the key "id"`));
});

testEachDatabase("two sinks share a table, and a source reads the table that is being written", async (db) => {
  const sink = (id) => ({ id, kind: "sink", type: "db", table: "t", inputs: ["in"] });
  await db.run([{ id: "in", ...db.input(`n\n${lines(5000, String)}\n`) }, sink("a"), sink("b")]);
  await db.run([source("select n + 0.5 as n from t"), { kind: "sink", type: "db", table: db.isSqlite ? "t" : "u" }]);
  await db.run([source("select n from t"), { kind: "sink", type: "db", table: "t" }]);
  assert.equal(db.sql("select count(*) from t"), db.isSqlite ? "40000" : "20000");
});

testSqlite("the file is left as one file, in the journal mode that it had", async (db) => {
  db.sql("create table t (n int)");
  await db.load("n\n1\n");
  assert.equal(db.sql("select * from pragma_journal_mode"), "delete");
  assert.deepEqual([...Deno.readDirSync(db.cwd)].map(({ name }) => name).filter((name) => name.startsWith("a.")), [
    "a.db",
  ]);
  await db.load("n\n1\n", { path: "new/folder/b.db" });
  await assert.rejects(db.load("n\n1\n", { path: "in.csv" }), /can't open .*in.csv: file is not a database/);
});

testPostgres("a row that row-level security refuses fails alone, but a missing right ends the run", async (db) => {
  db.sql(`create role tenant login password 'x'; create table t (id int primary key, owner text);
    insert into t values (1, 'other'), (2, 'tenant'); alter table t enable row level security;
    create policy reads on t for select using (true); create policy own on t using (owner = current_user);
    create table numbered (id serial, n int); grant select, insert on t, numbered to tenant`);
  const url = db.address.url.replace(/\/\/[^@]*/, "//tenant:x");
  const refused = async (text, options) =>
    (await db.loadSome(text, { url, ...options })).map((error) => /^(\d): .*row-level security/.exec(error)[1]);
  assert.deepEqual(await refused("id,owner\n3,tenant\n4,other\n5,tenant\n"), ["3"]);
  await assert.rejects(refused("id,owner\n6,tenant\n", { upsert: true }), /permission denied for table/);
  await assert.rejects(refused("n\n1\n", { table: "numbered" }), /permission denied for sequence/);
  db.sql("grant update, delete on t to tenant");
  assert.deepEqual(await refused("id,owner\n1,tenant\n6,tenant\n", { upsert: true }), ["2"]);
  assert.deepEqual(await refused("id\n2\n1\n3\n", { delete: true }), ["3"]);
  assert.equal(db.sql("select * from t order by id"), "1|other\n5|tenant\n6|tenant");
});
