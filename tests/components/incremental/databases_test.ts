import assert from "node:assert/strict";
import { realDatabases } from "../../../src/sql/mod.ts";
import { collect, source, testEachDatabase, testPostgres, testSqlite } from "../databases/support.ts";

/** Gives the ids of the new rows, in order. */
function syncing(db, incremental, query = "select * from t", params) {
  const step = { ...source(query, params), incremental };
  return async () => (await db.run([step, collect()])).out.map((line) => JSON.parse(line).id).sort((a, b) => a - b);
}

/** The number of rows that the database sends while the work is done. */
async function rowsSent(work) {
  const { open } = realDatabases;
  let count = 0;
  realDatabases.open = async (...args) => {
    const database = await open(...args), cursor = database.cursor.bind(database);
    database.cursor = async function* (...args) {
      for await (const chunk of cursor(...args)) yield (count += chunk.size, chunk);
    };
    return database;
  };
  await work().finally(() => realDatabases.open = open);
  return count;
}

const COLUMNS = {
  "timestamp null": ["'2026-01-01 10:00:00'", "'2026-03-01 10:00:00'", "'2026-03-01 10:00:01'"],
  date: ["'2026-01-01'", "'2026-03-01'", "'2026-03-02'"],
  bigint: ["1", "9007199254740995", "9007199254740996"],
  "decimal(9, 2)": ["1", "9.75", "10.25"],
  "varchar(40)": ["'2026-01-01T00:00:00Z'", "'2026-03-02T01:00:00+09:00'", "'2026-03-01 16:00:00.5Z'"],
};

testEachDatabase("a query is narrowed, and gives ties, changes and nulls once", async (db) => {
  for (const [index, [type, [old, last, next]]] of Object.entries(COLUMNS).entries()) {
    db.sql(`create table t${index} (id integer, changed ${type})`);
    const insert = (rows) => db.sql(`insert into t${index} values ${rows}`);
    const sync = syncing(db, { field: "changed", key: type }, `select * from t${index} where id > ?; -- all`, [0]);
    insert(`(1, ${old}), (2, ${last}), (3, null)`);
    assert.deepEqual([await sync(), await sync()], [[1, 2, 3], []], type);
    assert.equal(await rowsSent(sync), 2, type);
    insert(`(2, ${last}), (4, ${last}), (5, null)`);
    assert.deepEqual(await sync(), [2, 4, 5], type);
    db.sql(`update t${index} set changed = ${next} where id = 1`);
    assert.deepEqual([await sync(), await sync()], [[1], []], type);
  }
});

testEachDatabase("text that the database would order otherwise is not left to it", async (db) => {
  db.sql("create table t (id integer, n varchar(9), d varchar(20))");
  db.sql("insert into t values (1, '9', '30 Nov 2025 10:00')");
  const [byNumber, byDay] = ["n", "d"].map((field) => syncing(db, { field, key: field }));
  assert.deepEqual([await byNumber(), await byDay()], [[1], [1]]);
  db.sql("insert into t values (2, '10', '1 Dec 2025 10:00')");
  assert.deepEqual([await byNumber(), await byDay()], [[2], [2]]);
});

testEachDatabase("a query may place the bookmark itself, in a source or a transform", async (db) => {
  db.sql("create table t (id integer, n integer)");
  db.sql("insert into t values (1, 1), (2, 5), (3, 6)");
  const query = "select * from t where n > :bookmark and id < :most";
  const step = { id: "fetch", type: "db", query, params: { most: 9 }, incremental: { field: "n", start: 5 } };
  const asSource = async () => (await db.run([{ ...step, kind: "source" }, collect()])).out;
  const asTransform = async () => (await db.run([db.input("{}"), { ...step, kind: "transform" }, collect()])).out;
  assert.deepEqual(await asSource(), ['{"id":2,"n":5}', '{"id":3,"n":6}']);
  db.sql("insert into t values (4, 6), (9, 7)");
  assert.deepEqual([await asTransform(), await asSource()], [['{"id":4,"n":6}'], []]);
});

testPostgres("a transaction that commits after a later one is not missed", async (db) => {
  db.sql("create table t (id serial, changed timestamptz default now())");
  const slow = await realDatabases.open(db.address, "write");
  const syncs = [{ field: "changed" }, { field: "id", lookback: 10, key: "id" }].map((each) => syncing(db, each));
  const expect = async (ids) => {
    for (const sync of syncs) assert.deepEqual(await sync(), ids);
  };
  try {
    await slow.query("begin");
    await slow.query("insert into t default values");
    db.sql("insert into t default values");
    await expect([2]);
    await slow.query("commit");
    await expect([1]);
    await expect([]);
  } finally {
    await slow.close();
  }
});

testSqlite("many rows are given once, whether they share a value or not", async (db) => {
  db.sql(`create table t as with recursive n(id) as (select 1 union all select id + 1 from n where id < 60000)
    select id, 7 as same from n`);
  const syncs = [{ field: "same" }, { field: "id", lookback: 2000, key: "id" }].map((each) => syncing(db, each));
  for (const sync of syncs) assert.equal((await sync()).length, 60_000);
  db.sql("insert into t values (59000.5, 7)");
  for (const sync of syncs) assert.deepEqual(await sync(), [59_000.5]);
});

testSqlite("a sync without new rows still writes its header", async (db) => {
  db.sql("create table t (id integer); insert into t values (1)");
  const steps = [{ ...source("select * from t"), incremental: { field: "id" } }, {
    kind: "sink",
    file: "new.csv",
    append: false,
  }];
  for (const text of ["id\n1\n", "id\n"]) assert.equal((await db.run(steps), db.text("new.csv")), text);
});

testSqlite("a query that would hide rows is refused", async (db) => {
  db.sql("create table t (id integer); create table u (id integer); insert into t values (1)");
  const refusals = [
    ["select * from t limit 5", /past the query's limit/],
    ["delete from t returning *", /only reads/],
    ["select * from t where id >= :bookmark", /give `incremental` a `start`/],
    ["select id as ids from t", /no column "id". Did you mean "ids"/],
  ];
  for (const [query, message] of refusals) await assert.rejects(syncing(db, { field: "id" }, query), message);
  assert.deepEqual(await syncing(db, { field: "id" }, "select (select 1 from u limit 1), id from t")(), [1]);
  await assert.rejects(syncing(db, { field: "id" }, "select * from u"), /was t in a.db, and is now u in a.db/);
});
