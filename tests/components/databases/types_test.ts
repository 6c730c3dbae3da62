import assert from "node:assert/strict";
import fc from "fast-check";
import { isMariaDb } from "../../support/mysql.ts";
import { collect, lines, source, testEachDatabase, testPostgres, testSqlite } from "./support.ts";

const ALL = "select * from t";
const JSON_TYPE = isMariaDb ? "longtext" : "json";

/** Writes each text as a batch of its own, in one run. */
function loadInBatches(db, ...texts) {
  texts.forEach((text, index) => db.write(`part${index}.jsonl`, text));
  return db.run([{ kind: "source", type: "file", path: "part*.jsonl" }, { kind: "sink", type: "db", table: "t" }]);
}

testEachDatabase("a table is made with types that give the records back", async (db) => {
  const records = [
    `{"id":8202522731445525542,"zip":"007","n":1,"x":1.5,"ok":true,"day":"2024-02-29",` +
    `"at":"2024-02-29T10:00:00.123456Z","tags":{"b":[8202522731445525543],"a":1.10},"none":null,"say \\"hi\\"":""}`,
    `{"id":1,"zip":"1e5","n":null,"x":2,"ok":false,"day":null,"at":null,"tags":[],"none":null,` +
    `"say \\"hi\\"":"\\\\N\\t\\r\\n\\\\.é👍"}`,
  ];
  // MySQL's JSON, unlike MariaDB's, sorts the fields and respells the numbers.
  if (db.isMysql && !isMariaDb) records[0] = records[0].replace(',"a":1.10', "");
  await db.load(records.join("\n"));
  assert.deepEqual(await db.read(ALL), records);
  assert.equal(
    db.types(),
    db.isSqlite
      ? "INTEGER, TEXT, INTEGER, REAL, BOOLEAN, TEXT, TEXT, JSON TEXT, , TEXT"
      : db.isMysql
      ? `bigint, longtext, bigint, double, tinyint, date, timestamp, ${JSON_TYPE}, longtext, longtext`
      : "bigint, text, bigint, numeric, boolean, date, timestamp with time zone, json, text, text",
  );
});

testEachDatabase("any text and any 64-bit integer come back as they were, inserted or upserted", async (db) => {
  const text = fc.string({ unit: "binary" }).map((text) => text.replaceAll("\0", "\\"));
  const long = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n });
  const records = fc.sample(
    fc.tuple(fc.oneof(text, fc.string()), long, fc.double({ noNaN: true, min: 1e-3, max: 1e15 })),
    { seed: 7, numRuns: 500 },
  )
    .map(([s, n, x], id) => `{"id":${id},"s":${JSON.stringify(s)},"n":${n},"x":${x}}`);
  for (const upsert of [false, true]) {
    await db.load(records.join("\n"), { table: `t${upsert}`, key: "id", upsert });
    assert.deepEqual(await db.read(`select * from t${upsert} order by id`), records);
  }
});

testEachDatabase("later batches widen and add columns", async (db) => {
  await loadInBatches(
    db,
    `{"n":8202522731445525542,"zip":12345,"late":null,"at":"2024-01-01T10:00:00Z","one":1}`,
    `{"n":1.5,"zip":"00501","late":7,"at":"2024-02-30T10:00:00Z","one":1.0,"new":true}`,
  );
  assert.deepEqual(await db.read(ALL), [
    `{"n":8202522731445525542,"zip":${
      db.isSqlite ? 12345 : '"12345"'
    },"late":null,"at":"2024-01-01T10:00:00Z","one":1,"new":null}`,
    `{"n":1.5,"zip":"00501","late":7,"at":"2024-02-30T10:00:00Z","one":1,"new":true}`,
  ]);
});

testEachDatabase("a later run widens numbers, but a stray word fails alone", async (db) => {
  await db.load(`{"n":1}`);
  const errors = await db.loadSome(`{"n":"007"}\n{"n":2.5}\n{"n":"many"}\n{"n":"3"}\n{"n":12345678901234567890.5}`);
  assert.equal(
    (await db.read("select n from t where n = 2.5 or n = '12345678901234567890.5'")).join().replace(/[^\d.,]/g, ""),
    "2.5,12345678901234567890.5",
  );
  if (db.isSqlite) assert.equal(db.sql("select count(*) from t where n in ('007', 'many')"), `${2 - errors.length}`);
  else {assert.match(
      errors.join("\n"),
      /^1: .* is (numeric|decimal.*), which can't hold "007" as it is.*\n3: .*"many"[^\n]*$/,
    );}
  await db.load(`{"n":1}`, { table: "u" });
  assert.match(
    (await db.loadSome(`{"n":"007"}\n{"n":2}`, { table: "u" })).join(),
    /^1: the column "n" of .* can't hold "007"/,
  );
  assert.equal(db.sql("select n from u"), "1\n2");
});

testSqlite("widening keeps indexes, triggers, views and the rows that refer to the table", async (db) => {
  await db.load(`{"id":1,"n":1}`, { key: "id" });
  db.sql(`create index by_n on t (n); create view v as select n from t;
    create table child (id references t on delete cascade); insert into child values (1);
    create trigger copy after insert on t begin insert into child values (new.id); end`);
  await db.load(`{"id":2,"n":1.5}`);
  assert.equal(db.types(), "INTEGER, NUMERIC");
  assert.equal(db.sql("select * from v, child where id = 2"), "1|2\n1.5|2");
  assert.equal(db.sql("select count(*), (select count(*) from pragma_index_list('t')) from child"), "2|1");
});

testSqlite("a declared column's affinity spoils no value", async (db) => {
  db.sql("create table t (i integer, r real, s varchar(9), j json, b blob, any)");
  const errors = await db.loadSome(
    [`{"i":"007"}`, `{"r":8202522731445525542}`, `{"i":123456789012345678901}`, `{"i":"1e5"}`].join("\n") +
      `\n{"i":"42","r":"","s":1,"j":"[1]","b":"\\\\x00ff","any":1}\n{"i":"N/A","s":1.10,"any":"007"}`,
  );
  assert.deepEqual(errors.map((error) => /^\d: .* can't hold (\S+)/.exec(error)[1]), [
    '"007"',
    "8202522731445525542",
    "123456789012345678901",
    '"1e5"',
  ]);
  assert.equal(
    db.sql("select quote(i), r, quote(s), j, quote(b), quote(any) from t"),
    "42|NULL|'1'|[1]|X'00FF'|1\n'N/A'|NULL|'1.10'|NULL|NULL|'007'",
  );
});

testPostgres("declared types take their values exactly, by every way of writing", async (db) => {
  const columns = "id int primary key, d numeric, at timestamp, j jsonb, b bytea, u uuid, day date, s varchar(3)";
  const record = `"id":1,"d":12345678901234567890.10,"at":"2024-01-01T10:00:00.000001","j":{"n":8202522731445525542},` +
    `"b":"\\\\x00ff","u":"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11","day":null,"s":""`;
  db.sql(`create table a (${columns}); create table b (${columns}); create table c (${columns}, l int8[], t text[])`);
  const withArrays = `${record},"l":[8202522731445525542,null],"t":["a,\\"b"]`;
  for (const [table, fields, upsert] of [["a", record, false], ["b", record, true], ["c", withArrays, false]]) {
    const errors = await db.loadSome(`{${fields}}\n{"id":2,"s":"long"}\n{"id":3,"s":"\\u0000"}`, { table, upsert });
    assert.deepEqual(await db.read(`select * from ${table}`), [`{${fields}}`]);
    assert.match(errors.join("\n"), /^2: .*too long.*\n3: /);
  }
  await db.load(`id,j,l,day\n4,"{""a"":1}","[1,2]",\n5,,"{3}",2024-01-01\n`, { table: "c" });
  assert.equal(db.sql("select j->'a', l, day from c where id > 1"), "1|{1,2}|NULL\nNULL|{3}|2024-01-01");
});

testEachDatabase("a table that is copied keeps its types, even with no rows", async (db) => {
  const isPostgres = !db.isSqlite && !db.isMysql;
  db.sql(`create table a (i int, b ${isPostgres ? "bytea" : "blob"}, ok boolean, s text, j json)`);
  const copy = () => db.run([source("select * from a"), { kind: "sink", type: "db", table: "t" }]);
  await copy();
  assert.equal(
    db.types(),
    db.isSqlite
      ? "INTEGER, BLOB, BOOLEAN, TEXT, JSON TEXT"
      : isPostgres
      ? "bigint, bytea, boolean, text, json"
      : `bigint, longblob, tinyint, longtext, ${JSON_TYPE}`,
  );
  db.sql(`insert into a values (1, ${isPostgres ? "'\\x00ff'" : "x'00ff'"}, true, '2024-01-01', '"[1]"')`);
  await copy();
  assert.deepEqual(await db.read(ALL), [`{"i":1,"b":"\\\\x00ff","ok":true,"s":"2024-01-01","j":"[1]"}`]);
});

testEachDatabase("a CSV column with a late surprise loses nothing", async (db) => {
  await db.load(
    `zip,day,note\n${lines(30_000, (n) => `${10_000 + n},2024-01-01,${"x".repeat(40)}`)}\n00501,,\nN/A,soon,\n`,
  );
  const { out } = await db.run([source("select zip, day from t where note = ''"), collect()]);
  assert.deepEqual(out.map((line) => JSON.parse(line).zip), ["00501", "N/A"]);
  assert.equal(db.sql("select count(*) from t where day = '2024-01-01'"), "30000");
});

testEachDatabase(
  "a declared column gets what a date or an amount means, and a text column gets it as written",
  async (db) => {
    db.sql("create table t (day date, price numeric(9, 2), note text)");
    await db.load("day;price;note\n03/04/2026;1.250,50 €;03/04/2026\n31/12/2025;2 €;31/12/2025\n");
    assert.deepEqual(await db.read("select day, cast(price * 2 as decimal(9)) as twice, note from t"), [
      '{"day":"2026-04-03","twice":2501,"note":"03/04/2026"}',
      '{"day":"2025-12-31","twice":4,"note":"31/12/2025"}',
    ]);
    await assert.rejects(db.load("day;price\n03/04/2026;1\n"), /"03\/04\/2026" .*`date_order`/);
  },
);

testSqlite("a STRICT table's ANY column keeps every value", async (db) => {
  db.sql("create table t (id integer primary key, a any) strict");
  const records = [`"007"`, `""`, `"1e5"`, "7", "1.5", "8202522731445525542"].map((a, id) => `{"id":${id},"a":${a}}`);
  for (const upsert of [false, true]) {
    await db.load(records.join("\n"), { upsert });
    assert.deepEqual(await db.read(ALL), records);
  }
});

testPostgres("a value that its type refuses fails alone, whatever the error's code", async (db) => {
  db.sql(`create extension ltree; create extension hstore;
    create table t (id int primary key, l ltree, v tsvector, h hstore, r regclass)`);
  const text = `id,l,v,h,r\n1,a.b,a,a=>1,t\n2,a..b,,,\n3,,'a,,\n4,,,a=>,\n5,,,,nope\n6,c,,,\n`;
  for (const upsert of [false, true]) {
    assert.deepEqual((await db.loadSome(text, { upsert })).map((error) => error[0]), ["3", "4", "5", "6"]);
    assert.equal(db.sql("select id from t order by id"), "1\n6");
  }
  assert.match((await db.loadSome("l\na..b\nc\n", { delete: true, key: "l" })).join("\n"), /^2: [^\n]*ltree[^\n]*$/);
  assert.equal(db.sql("select id from t"), "1");
});

testPostgres("a column that turns into text is logged", async (db) => {
  const logs = [], sink = { kind: "sink", type: "db", table: "t" };
  await db.load('{"day":"2026-01-02"}');
  await db.run([db.input('{"day":"soon"}'), sink], {}, { log: (entry) => logs.push(entry) });
  assert.match(JSON.stringify(logs), /"info".*the column .*day.* is now text/);
});
