// What every registered database must do. The tests in tests/components/databases run the steps on each of them too.

import assert from "node:assert/strict";
import { Batch } from "../../src/data/batch.ts";
import { ValueColumn } from "../../src/data/column.ts";
import { parseJson } from "../../src/data/json_read.ts";
import { toJson } from "../../src/data/json_write.ts";
import { dryRunDatabases } from "../../src/sql/dry_run.ts";
import { ANYTHING, kindOf } from "../../src/sql/kinds.ts";
import { realDatabases } from "../../src/sql/mod.ts";
import { CURSOR_ROWS, rowsOf } from "../../src/sql/rows.ts";
import { scratch } from "../support/cli.ts";
import { isMariaDb } from "../support/mysql.ts";
import { connect, forEachDialect } from "./support.ts";

const { signal } = new AbortController();

function contractTest(name, fn) {
  forEachDialect((dialect, { test, create }) =>
    test(`${dialect.name}: ${name}`, async () => {
      using folder = scratch();
      const fixture = create(folder);
      await using connection = await connect(fixture.address);
      const table = await realDatabases.openTable(fixture.address, "t");
      await fn({ ...fixture, ...connection, dialect, table }).finally(() => table.database.close());
    })
  );
}

/** Writes lists of values, given by column, in one transaction. */
async function write(table, valuesByColumn, mode = "insert", method = "write") {
  const { columns, primaryKey: key } = await table.describe();
  const given = new Map(Object.entries(valuesByColumn).map(([name, values]) => [name, new ValueColumn(values)]));
  const batch = Batch.table(given, Object.values(valuesByColumn)[0].length, () => ({}));
  const cells = Array.from(given, ([name, column]) => ({ target: columns.find((each) => each.name === name), column }));
  const work = (session) => table[method](session, { batch, cells }, { mode, key, signal });
  return await table.transaction(work, signal, method === "write");
}

const typeFor = ({ types }, value) => types.find(({ holds }) => (kindOf(value) & ~holds) === 0);

contractTest("every style of placeholder is bound, and none inside quotes or comments", async (db) => {
  const expected = `[{"a":"x","b":"'); drop table t; --","c?":"? $1 :a"}]`;
  const rest = `'? $1 :a' as "c?" /* ?; */ -- $3`, list = `["x", "'); drop table t; --"]`;
  assert.equal(await db.json(`select ? as a, ? as b, ${rest}`, list), expected);
  assert.equal(await db.json(`select $1 as a, $2 as b, ${rest}`, list), expected);
  assert.equal(
    await db.json(`select :a as a, :b as b, ${rest}`, `{"b": "'); drop table t; --", "a": "x"}`),
    expected,
  );
  assert.equal(await db.json("select $2 as a, $1 as b, $2 as a;", `["x", "y"]`), `[{"a":"y","b":"x","a_2":"y"}]`);
});

contractTest("a missing or spare parameter and a second statement are refused", async (db) => {
  await assert.rejects(db.json("select ?, ?", "[1]"), /no value for "\?" number 2/);
  await assert.rejects(db.json("select '$1'", "[1]"), /a place for 0 of the 1 params/);
  await assert.rejects(db.json("select :nme", `{"name": 1}`), /no value for :nme.*Did you mean "name"/);
  await assert.rejects(db.json("select 1; select 2"), /one statement/);
  await assert.rejects(db.json("selec 1"), { category: "statement", message: /syntax/ });
});

contractTest("a cursor gives all rows in chunks, has columns without rows, and can be left early", async (db) => {
  await db.table.create("n int");
  const read = (sql) => Array.fromAsync(db.database.cursor(sql, []), rowsOf);
  assert.deepEqual((await read("select n from t")).map(({ columns, rows }) => [columns[0].name, rows]), [["n", []]]);
  const numbers = Array.from({ length: 2 * CURSOR_ROWS + 1 }, (_, n) => n);
  await write(db.table, { n: numbers });
  const chunks = await read("select n from t order by n");
  assert.deepEqual(chunks.flatMap(({ rows }) => rows.flat()), numbers);
  assert.ok(chunks.every(({ rows }) => rows.length <= CURSOR_ROWS));
  for await (const _ of db.database.cursor("select n from t", [])) break;
  assert.equal(await db.json("select max(n) as n from t"), `[{"n":${2 * CURSOR_ROWS}}]`);
});

contractTest("the schema has the columns, their defaults and the key, and tells a managed table", async (db) => {
  assert.equal(await db.table.describe(), undefined);
  db.sql("create table t (a int, b int, c int default 1, primary key (b, a))");
  const { columns, ...rest } = await db.table.describe();
  assert.deepEqual(columns.map(({ name, hasDefault }) => [name, hasDefault]), [["a", false], ["b", false], [
    "c",
    true,
  ]]);
  assert.deepEqual(rest, { primaryKey: ["b", "a"], isManaged: false, hasForeignKeys: false, refersToItself: false });
  db.sql("drop table t");
  await db.table.create("a int");
  assert.equal((await db.table.describe()).isManaged, true);
});

contractTest("each kind of value comes back as it was from the type that is chosen for it", async (db) => {
  const json = `{"a":true,"b":8202522731445525542,"c":1.5,"d":"007 \\t\\\\é","e":"2024-02-29",` +
    `"f":"2024-02-29T10:00:00.123456","g":"2024-02-29T10:00:00Z","h":{"z":[1.10],"a":null}}`.replace(
      // MySQL's JSON, unlike MariaDB's, sorts the fields and respells the numbers.
      '0],"a":null',
      (all) => db.dialect.name === "MySQL" && !isMariaDb ? "]" : all,
    );
  const fields = [...parseJson(json)], types = fields.map(([, value]) => typeFor(db.table, value).name);
  await db.table.create(fields.map(([name], index) => `"${name}" ${types[index]}`).join(", "));
  await write(db.table, Object.fromEntries(fields.map(([name, value]) => [name, [value]])));
  assert.equal(await db.json("select * from t"), `[${json}]`);
  assert.deepEqual((await db.table.describe()).columns.map(({ type }) => type), types);
  assert.equal(db.table.types.at(-1).holds, ANYTHING);
});

contractTest("a column that is widened keeps its values", async (db) => {
  await db.table.create(`"n" ${typeFor(db.table, 1).name}`);
  await write(db.table, { n: [1, null] });
  await db.table.retype((await db.table.describe()).columns[0], typeFor(db.table, 1.5));
  await write(db.table, { n: [1.5] });
  assert.equal(await db.json("select n from t where n is not null order by n"), `[{"n":1},{"n":1.5}]`);
  assert.equal((await db.table.describe()).isManaged, true);
});

contractTest("a write is all or nothing, and each mode treats a row that exists in its own way", async (db) => {
  db.sql("create table t (id int primary key, a int, b int); insert into t values (1, 1, 1)");
  const duplicate = { category: "values", message: db.dialect.messages.duplicateKey };
  await assert.rejects(write(db.table, { id: [2, 1], a: [2, 1] }), duplicate);
  await assert.rejects(write(db.table, { id: [2, 1], a: [2, 9] }, "insert-missing"), duplicate);
  assert.equal(db.sql("select count(*) from t"), "1");
  await write(db.table, { id: [2, 1], a: [2, 1] }, "insert-missing");
  await write(db.table, { id: [1, 3, 1], a: [7, 3, 8] }, "upsert");
  assert.equal(db.sql("select * from t order by id"), "1|8|1\n2|2|NULL\n3|3|NULL");
});

contractTest("rows are looked up and deleted by key, and a write can give them as they are then", async (db) => {
  db.sql("create table t (id int primary key, a int, b int default 5); insert into t values (1, 1, 1)");
  const one = `[{"id":1,"a":1,"b":1}]`;
  assert.equal(toJson(await write(db.table, { id: [1, 2, "1"] }, "upsert", "lookUp")), `[${one},[],${one}]`);
  const written = await write(db.table, { id: [2, 1], a: [2, 7] }, "upsert", "writeReturning");
  assert.equal(toJson(written), `[{"id":2,"a":2,"b":5},{"id":1,"a":7,"b":1}]`);
  assert.equal(toJson(await write(db.table, { id: [3] }, "insert", "writeReturning")), `[{"id":3,"a":null,"b":5}]`);
  await write(db.table, { id: [1, 9, 3, 1] }, "delete");
  assert.equal(db.sql("select id from t"), "2");
});

contractTest("a write can give the ids that the database has chosen", async (db) => {
  db.sql(
    `create table t (id ${db.dialect.name === "SQLite" ? "integer" : "serial"} primary key, a int, b int default 5)`,
  );
  const written = await write(db.table, { a: [8, 7] }, "insert", "writeReturning");
  assert.equal(toJson(written), `[{"id":1,"a":8,"b":5},{"id":2,"a":7,"b":5}]`);
});

contractTest("a dry run gets the results of its statements, and changes nothing", async (db) => {
  db.sql("create table t (n int); insert into t values (1)");
  const databases = dryRunDatabases(), database = await databases.open(db.address, "write");
  try {
    for (const sql of ["begin", "delete from t", "commit"]) await database.query(sql);
    assert.deepEqual([...(await database.query("select n from t")).rows], [[1]]);
  } finally {
    await database.close();
  }
  assert.equal(await databases.openTable(db.address, "t"), undefined);
  assert.equal(db.sql("select n from t"), "1");
});
