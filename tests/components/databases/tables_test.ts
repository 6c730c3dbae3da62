import assert from "node:assert/strict";
import { connect } from "../../sql/support.ts";
import { lines, source, testEachDatabase, testMysql, testPostgres, testSqlite } from "./support.ts";

const jsonl = (...records) => records.map((record) => JSON.stringify(record)).join("\n");
const CHANGES = { table: "${to}", upsert: true, key: "id", row: "{id: id}", truncate: "empty == true" };

testEachDatabase("records name their tables, and empty them in their turn", async (db) => {
  const changes = [["a"], ["a", 1], ["b", 1], ["a", 2], ["a"], ["b", 2], ["a", 3], ["c"], ["x; y", 4]];
  await db.load(jsonl(...changes.map(([to, id = null]) => ({ to, id, empty: id === null }))), CHANGES);
  assert.deepEqual(await db.read("select id from a"), ['{"id":3}']);
  assert.deepEqual(await db.read("select id from b order by id"), ['{"id":1}', '{"id":2}']);
  assert.deepEqual(await db.read(`select id from ${db.isMysql ? "`x; y`" : '"x; y"'}`), ['{"id":4}']);
  await assert.rejects(db.read("select * from c"));
});

testSqlite("a record that stops a run keeps none before it from its table", async (db) => {
  const input = jsonl({ to: "a", id: 1 }, { to: "b", id: 1 }, { to: "a", id: null }, { to: "b", id: 2 });
  await assert.rejects(db.load(input, CHANGES), /no value for the key/);
  assert.deepEqual(await db.read("select id from a union all select id from b"), ['{"id":1}', '{"id":1}']);
  assert.match(String(await db.loadSome(jsonl({ to: null, id: 1 }), CHANGES)), /gives "", which can't name a table/);
});

testSqlite("mistakes in applying changes name their fix", async (db) => {
  db.sql("CREATE TABLE t (id INTEGER PRIMARY KEY)");
  await assert.rejects(db.load(jsonl({ event: "truncated", new: null }), { row: "new" }), /add `truncate: event ==/);
  await assert.rejects(db.load(jsonl({ id: 1, del: false }), { delete: "del" }), /fields to write in `row`/);
  const mistakes = [
    [{ upsert: true, update_if: "excluded.up > old.up" }, /Write new\.up/],
    [{ changes: true, truncate: "true" }, /without the events/],
    [{ changes: true, table: "${to}" }, /a sink of its own/],
    [{ path: "postgres://localhost/a" }, /as `url`/],
    [{ path: undefined, url: "postgres://localhost/a?schema=b" }, /search_path/],
    [{ path: undefined, url: "mysql://localhost/a?charset=utf8mb4" }, /no option "charset"/],
  ];
  for (const [options, message] of mistakes) {
    await assert.rejects(db.load("id\n1", options), { name: "FlowError", message });
  }
});

testEachDatabase("a flow adds a column to the table that it is reading", async (db) => {
  // More than the sockets between a server and its client hold.
  const count = db.isMysql ? 30_000 : 12_000, padding = "x".repeat(db.isMysql ? 600 : 1);
  await db.load(`id,note\n${lines(count, (id) => `${id + 1},${padding}`)}`, { key: "id" });
  const sink = { kind: "sink", type: "db", table: "t", upsert: true, row: "{id: id, n: id * 2}" };
  await db.run([source("select * from t"), sink]);
  assert.deepEqual(await db.read("select count(*) as n from t where n = 2 * id"), [`{"n":${count}}`]);
});

for (const test of [testPostgres, testMysql]) {
  test("a sink says that it waits for another client's lock, and goes on once that is gone", async (db) => {
    await db.load("id\n1\n");
    await using other = await connect(db.address);
    await other.json("begin");
    await other.json("select * from t");
    let committed;
    const log = ({ message }) => /must be altered/.test(message) && (committed = other.json("commit"));
    await db.run([db.input("id,n\n2,3\n"), { kind: "sink", type: "db", table: "t" }], {}, { log });
    assert.equal(await committed, "[]");
    assert.deepEqual(await db.read("select n from t where id = 2"), ['{"n":3}']);
  });
}

testMysql("a year or a time that the server would guess at fails its record", async (db) => {
  db.sql("CREATE TABLE t (y YEAR, t TIME)");
  const errors = await db.loadSome(jsonl({ y: 24 }, { t: 1030 }, { t: "10" }, { y: 2024, t: "10:30" }));
  assert.equal(errors.filter((error) => /can't hold/.test(error)).length, 3);
  assert.deepEqual(await db.read("select * from t"), ['{"y":2024,"t":"10:30:00"}']);
});
