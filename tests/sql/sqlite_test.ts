import assert from "node:assert/strict";
import { dirname } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { realDatabases } from "../../src/sql/mod.ts";
import { connect } from "./support.ts";

function sqlite() {
  const folder = Deno.makeTempDirSync();
  return connect({ path: `${folder}/a.db` }, () => Deno.removeSync(folder, { recursive: true }));
}

Deno.test("SQLite: values are exact both ways", async () => {
  await using db = await sqlite();
  const values = `[8202522731445525542, 1, 1.5, "007", null, 123456789012345678901234, {"a": 1.10}, "a\\u0000b"]`;
  assert.equal(
    await db.json("select ? a, typeof(?) b, ? c, ? d, ? e, ? f, ? g, hex(?) h, x'00ff' i, 9e999 j", values),
    `[{"a":8202522731445525542,"b":"integer","c":1.5,"d":"007","e":null,"f":"123456789012345678901234",` +
      `"g":"{\\"a\\":1.10}","h":"610062","i":"\\\\x00ff","j":"Infinity"}]`,
  );
});

Deno.test("SQLite: a cursor that meets an error fails, and does not pass for a short result", async () => {
  const path = `${await Deno.makeTempDir()}/a.db`;
  const writer = await realDatabases.open({ path }, "create"), reader = await realDatabases.open({ path }, "read");
  const count = async (sql, params = []) =>
    (await Array.fromAsync(reader.cursor(sql, params))).reduce((sum, { size }) => sum + size, 0);
  try {
    await writer.query("create table t (n int)");
    await writer.query(
      "with c(n) as (select 1 union all select n + 1 from c limit 4096) insert into t select n from c",
    );
    const query = "select x'', json(iif(n = ?, '{', 1)) from t";
    assert.equal(await count(query, [0]), 4096);
    for (const n of [1, 7, 2049, 4096]) await assert.rejects(count(query, [n]), /malformed JSON/);
    await assert.rejects(count("delete from t"), /readonly/);
    assert.equal(await count("select * from t"), 4096);
    await writer.query("alter table t add more");
    assert.equal(await count("select * from t"), 4096);

    await Promise.all([reader.close(), writer.close()]);
    using other = new DatabaseSync(path);
    const waiting = await realDatabases.open({ path }, "read"),
      read = () => Array.fromAsync(waiting.cursor("select 1 from t limit 5", []));
    await read();
    other.exec("begin exclusive");
    setTimeout(() => other.exec("commit"), 20);
    assert.equal((await read())[0].size, 5);
    await waiting.close();
  } finally {
    await Promise.all([reader.close(), writer.close()]);
    await Deno.remove(dirname(path), { recursive: true });
  }
});

Deno.test("SQLite: each item after RETURNING is whole, however it is written", async () => {
  await using db = await sqlite();
  await db.json("create table t (c int, s text)");
  const items = `s || ',' as s, *, upper(t.s) "a, b", coalesce(null, ?2) -- and, last
    , (select c + 1 order by 1 limit 1) next, *`;
  const [row] = JSON.parse(
    await db.json(`insert into t values (1, ?1) returning ${items};`, '["a\\u0000b", "\\u0000"]'),
  );
  assert.deepEqual(Object.values(row), ["a\0b,", 1, "a\0b", "A\0B", "\0", 2, 1, "a\0b"]);
  assert.deepEqual(Object.keys(row).slice(0, 4), ["s", "c", "s_2", "a, b"]);
  await db.json("insert into t values (2, 'x'), (3, 'y')");
  const updated = await db.json("update t set c = c * 2 where c > 1 returning c + 1 as n, s || char(0) as s");
  assert.equal(updated, String.raw`[{"n":5,"s":"x\u0000"},{"n":7,"s":"y\u0000"}]`);
});

Deno.test("SQLite: text with a NUL in it is read whole", async () => {
  for (const encoding of ["UTF-8", "UTF-16be"]) {
    await using db = await sqlite();
    await db.json(`pragma encoding = '${encoding}'`);
    await db.json("create table t (n int, s text)");
    const text = String.raw`"é\u0000中"`;
    assert.equal(await db.json("insert into t values (1, ?) returning s", `[${text}]`), `[{"s":${text}}]`);
    await db.json("insert into t values (2, x'00')");
    const query = "select * from t order by n desc; -- newest first";
    assert.equal(await db.json(query), `[{"n":2,"s":"\\\\x00"},{"n":1,"s":${text}}]`);
    await db.json("alter table t add more");
    assert.match(await db.json(query), /^\[\{"n":2,.*"more":null/);
  }
});
