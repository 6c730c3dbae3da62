import assert from "node:assert/strict";
import { dirname } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { parseJson } from "../../src/data/json_read.ts";
import { toJson } from "../../src/data/json_write.ts";
import { openDatabase } from "../../src/sql/database.ts";
import { addressOf } from "../../src/sql/options.ts";
import { recordsOf } from "../../src/sql/rows.ts";
import { freePort } from "../support/ports.ts";
import { PASSWORD, postgresTest, sharedPostgres } from "../support/postgres.ts";

async function connect(address, cleanUp) {
  const database = await openDatabase(address, "create");
  return {
    json: async (sql, params = "[]") => toJson(recordsOf(await database.query(sql, parseJson(params)))),
    async [Symbol.asyncDispose]() {
      await database.close();
      cleanUp?.();
    },
  };
}

function sqlite() {
  const folder = Deno.makeTempDirSync();
  return connect({ path: `${folder}/a.db` }, () => Deno.removeSync(folder, { recursive: true }));
}

const postgres = () => connect({ url: sharedPostgres().url() });

for (const [name, test, open] of [["SQLite", Deno.test, sqlite], ["PostgreSQL", postgresTest, postgres]]) {
  test(`${name}: every style of placeholder is bound, and none inside quotes or comments`, async () => {
    await using db = await open();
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

  test(`${name}: a missing or spare parameter and a second statement are refused`, async () => {
    await using db = await open();
    await assert.rejects(db.json("select ?, ?", "[1]"), /no value for "\?" number 2/);
    await assert.rejects(db.json("select '$1'", "[1]"), /a place for 0 of the 1 params/);
    await assert.rejects(db.json("select :nme", `{"name": 1}`), /no value for :nme.*Did you mean "name"/);
    await assert.rejects(db.json("select 1; select 2"), /one statement/);
    await assert.rejects(db.json("selec 1"), { category: "statement", message: /syntax error/ });
  });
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
  const writer = await openDatabase({ path }, "create"), reader = await openDatabase({ path }, "read");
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
    const waiting = await openDatabase({ path }, "read"),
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

postgresTest("PostgreSQL: values are exact both ways", async () => {
  await using db = await postgres();
  const cases = [
    ["int8", "8202522731445525542"],
    ["numeric", "-12345678901234567890.1230"],
    ["numeric", `"NaN"`],
    ["float8", "0.1"],
    ["bool", "false"],
    ["text", `"007"`],
    ["date", `"2024-02-29"`],
    ["timestamp", `"2024-02-29T10:00:00.123456"`],
    ["timestamptz", `"2024-02-29T10:00:00.123456Z"`],
    ["json", `{"b":8202522731445525542,"a":[1.10]}`],
    ["jsonb", `[{"a":8202522731445525542},"x"]`],
    ["bytea", `"\\\\x00ff"`],
    ["bytea[]", `["\\\\x00ff"]`],
    ["int8[]", "[[8202522731445525542,null],[1,2]]"],
    ["text[]", `["a,\\"b\\\\","NULL",null,""]`],
    ["bool[]", "[true,false]"],
    ["jsonb[]", `[{"a":1.10}]`],
    ["timestamptz[]", `["2024-02-29T10:00:00.000001Z"]`],
    ["uuid", `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`],
    ["int4", "null"],
  ];
  // The driver takes other paths once a statement is prepared.
  for (const [type, json] of [...cases, ...cases]) {
    assert.equal(await db.json(`select $1::${type} as v`, `[${json}]`), `[{"v":${json}}]`, type);
  }
  assert.equal(await db.json("select $1::text as v", `[{"a":1}]`), `[{"v":"{\\"a\\":1}"}]`);
  assert.equal(await db.json(`select '{"a":1}'::jsonb ? $1 as v, $$;$2$$ as w`, `["a"]`), `[{"v":true,"w":";$2"}]`);
});

postgresTest("PostgreSQL: a server that can't be reached or entered is an outage, and shows no password", async () => {
  const cases = [
    [`postgres://me:${PASSWORD}@127.0.0.1:${freePort()}/shop`, /no connection to PostgreSQL at 127.*nothing listens/],
    [sharedPostgres().url().replace("@", "x@"), /password authentication failed/],
  ];
  for (const [url, message] of cases) {
    await using db = await connect({ url });
    const error = await db.json("select 1").catch((error) => error);
    assert.match(error.message, message);
    assert.deepEqual([error.class, error.outage, Deno.inspect(error).includes(PASSWORD)], ["io", true, false]);
  }
});

Deno.test("an address is a URL or a path, and a bad URL is not repeated", () => {
  assert.deepEqual(addressOf("a.db", "/flows"), { path: "/flows/a.db" });
  assert.throws(() => addressOf("mysql://me:secret@host/a", "/"), ({ message }) => !message.includes("secret"));
  assert.throws(() => addressOf("postgres://me:se/cret@host/a", "/"), /%2F/);
});
