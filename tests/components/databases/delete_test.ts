import assert from "node:assert/strict";
import fc from "fast-check";
import { lines, testEachDatabase, testPostgres, testSqlite } from "./support.ts";

const MIRROR = { upsert: true, row: "new ?? old", delete: 'event == "deleted"' };
const put = (row) => JSON.stringify({ event: "updated", old: null, new: row });
const drop = (row) => JSON.stringify({ event: "deleted", old: row, new: null });

testEachDatabase("deletes and upserts equal applying the records in order, also when replayed", async (db) => {
  db.sql("create table t (a int, b varchar(9), x int default 7, y int, primary key (a, b))");
  const row = fc.record({ a: fc.nat(9), b: fc.constantFrom("p", "q"), x: fc.nat(99), y: fc.nat(99) }, {
    requiredKeys: ["a", "b"],
  });
  const changes = fc.sample(fc.tuple(fc.nat(3), row), { seed: 11, numRuns: 400 }), model = new Map();
  const apply = async (part) => {
    for (const [keeps, { a, b, ...rest }] of part) {
      if (keeps) model.set(a + b, { a, b, x: 7, y: null, ...model.get(a + b), ...rest });
      else model.delete(a + b);
    }
    await db.load(part.map(([keeps, row]) => keeps ? put(row) : drop(row)).join("\n"), MIRROR);
    const rows = (await db.read("select * from t order by a, b")).map((line) => JSON.parse(line));
    assert.deepEqual(rows, [...model.keys()].sort().map((key) => model.get(key)));
    return rows;
  };
  await apply(changes.slice(0, 150));
  assert.deepEqual(await apply(changes.slice(150)), await apply(changes.slice(100)));
});

testPostgres("interleaved deletes and upserts take two statements", async (db) => {
  db.sql(`create table t (id int primary key, n int); create table calls (op text);
    create function note() returns trigger as $$ begin insert into calls values (tg_op); return null; end $$ language plpgsql;
    create trigger note after insert or delete on t execute function note()`);
  await db.load(lines(3000, (n) => n % 2 ? put({ id: n % 7, n }) : drop({ id: n % 7 })), MIRROR);
  assert.equal(db.sql("select * from calls"), "DELETE\nINSERT");
  assert.equal(db.sql("select n from t order by n"), "2993\n2995\n2997\n2999");
});

testEachDatabase("keys that are spelt differently keep their order", async (db) => {
  db.sql(`create table t (id int primary key, n int)`);
  await db.load(
    [put({ id: 1 }), drop({ id: "1" }), put({ id: 2 }), `{"event":"deleted","old":{"ID":2.0}}`].join("\n"),
    MIRROR,
  );
  assert.equal(db.sql("select count(*) from t"), "0");
});

testSqlite("keys that a collation takes for one keep their order", async (db) => {
  db.sql(`create table t (id text collate nocase primary key, v int)`);
  await db.load([put({ id: "Ada" }), drop({ id: "ADA" })].join("\n"), MIRROR);
  await db.load("id,v\nb,2\nB,1\n", { upsert: true, update_if: "new.v > old.v" });
  assert.equal(db.sql("select * from t"), "b|2");
});

testEachDatabase("a unique value may pass from row to row, and a cascade sees the records before it", async (db) => {
  db.sql(`create table t (id int primary key, email varchar(9) unique)`);
  await db.load([put({ id: 1, email: "a" }), put({ id: 2, email: "b" })].join("\n"), MIRROR);
  await db.load(
    [
      drop({ id: 1 }),
      put({ id: 1, email: "c" }),
      put({ id: 2, email: "d" }),
      put({ id: 1, email: "b" }),
      drop({ id: 2 }),
      put({ id: 2, email: "a" }),
      put({ id: 3, email: "d" }),
    ].join("\n"),
    MIRROR,
  );
  assert.equal(db.sql("select * from t order by id"), "1|b\n2|a\n3|d");
  db.sql(
    `create table tree (id int primary key, parent int, foreign key (parent) references tree (id) on delete cascade);
    insert into tree values (1, null), (2, null), (3, 1), (4, 3)`,
  );
  await db.load([put({ id: 3, parent: 2 }), drop({ id: 1 })].join("\n"), { ...MIRROR, table: "tree" });
  assert.equal(db.sql("select id from tree order by id"), "2\n3\n4");
});

testEachDatabase("a delete reads only its key, changes no table, and fails alone", async (db) => {
  await db.load(drop({ id: 1 }), { ...MIRROR, key: "id" });
  await db.load("id,team\n0,x\n1,a\n2,a\n3,b\n7,b\n", { key: "id" });
  const types = db.types();
  const errors = await db.loadSome(`{"id":3,"other":1}\n{"team":"a"}\n{"id":"x"}\n{"id":99}\n{"id":"007"}`, {
    delete: true,
  });
  assert.match(errors.join("\n"), /^2: the record has no value for the key "id"\n3: .*"x".*\n5: .*"007"[^\n]*$/);
  await db.load("team,extra\na,1\n", { delete: true, key: "team" });
  assert.deepEqual([db.sql("select id from t order by id"), db.types()], ["0\n7", types]);
  assert.match(
    (await db.loadSome(`{"event":"truncated"}`, MIRROR)).join(),
    /`row` must give an object, but gives null/,
  );
  await assert.rejects(db.load("id\n1\n", { delete: true, table: "u" }), /`delete` needs `key`/);
  await assert.rejects(db.load("id\n1\n", { delete: true, table: "u", key: "id" }), /no table .*"u" to delete from/);
});

testEachDatabase("a refused delete that ends the run leaves just the records before it", async (db) => {
  db.sql(`create table t (id int primary key); create table child (id int, foreign key (id) references t (id));
    insert into t values (1), (2), (3); insert into child values (2)`);
  const changes = [drop({ id: 1 }), put({ id: 4 }), drop({ id: 2 }), drop({ id: 4 }), drop({ id: 3 })];
  await assert.rejects(db.load(changes.join("\n"), MIRROR), /in.jsonl:3: .*foreign key/i);
  assert.equal(db.sql("select id from t order by id"), "2\n3\n4");
});

testEachDatabase("a change of a key deletes no row that refers to it, also when it is replayed", async (db) => {
  db.sql(`create table t (id int primary key);
    create table child (id int primary key, t int, foreign key (t) references t (id) on update cascade on delete cascade);
    insert into t values (1); insert into child values (10, 1)`);
  const change = '{"event":"deleted","old":{"id":1},"new_key":{"id":2}}\n{"event":"created","new":{"id":2}}\n';
  const sink = { upsert: true, row: "new ?? old", delete: 'event == "deleted"' };
  const both = () => db.sql("select t.id, child.id from t left join child on child.t = t.id");
  const [refusal] = await db.loadSome(change.split("\n")[0], { ...sink, row: "{id: 1}" });
  assert.match(refusal, /key has changed, but can't be updated/);
  await db.load(change, { ...sink, changes: true });
  assert.equal(both(), "2|10");
  await db.load(change, sink);
  assert.equal(both(), "2|10");
  db.sql("insert into t values (1); update child set t = 1");
  await db.load(change, sink);
  assert.equal(both(), "2|10");
});
