import assert from "node:assert/strict";
import fc from "fast-check";
import { checkFlow } from "../../../src/flow/mod.ts";
import { scratch, sohara } from "../../support/cli.ts";
import { PASSWORD } from "../../support/postgres.ts";
import { collect, registry, source, testEachDatabase, testPostgres, testSqlite } from "./support.ts";

const counting = (end) =>
  `with recursive c(n) as (select 1 union all select n + 1 from c where n < ${end}) select n from c`;
const ORDERS = "create table o (id int, who text); insert into o values (1, 'Ada'), (2, 'Ada'), (3, 'Ben')";
const asking = (options) => ({ kind: "transform", type: "db", ...options });

testEachDatabase("a source binds its params and reads a result of many parts", async (db) => {
  db.sql(ORDERS);
  assert.deepEqual(await db.read("select id from o where who = :who and id > :id", { id: 1, who: "Ada" }), [
    `{"id":2}`,
  ]);
  assert.deepEqual(await db.read("select id from o where who = ?", "' or 1 = 1 --"), []);
  for (const count of [2048, 10_000]) {
    assert.deepEqual(await db.read(counting(count)), Array.from({ length: count }, (_, n) => `{"n":${n + 1}}`));
  }
});

testEachDatabase("a limit stops an endless query", async (db) => {
  db.sql(ORDERS);
  // MySQL would finish a recursion before it gives a row.
  const endless = db.isMysql ? counting(99_000).replace(/n from c$/, "1 as n from c, c d") : counting(1e15);
  const { out } = await db.run([source(endless), { type: "limit", count: 2 }, collect()]);
  assert.deepEqual(out, [`{"n":1}`, `{"n":${db.isMysql ? 1 : 2}}`]);
});

testEachDatabase("the columns of an empty result are known", async (db) => {
  db.sql(ORDERS);
  const none = source("select * from o where id < 0");
  await db.run([none, { kind: "sink", type: "file", path: "out.csv" }]);
  assert.equal(db.text("out.csv"), "id,who\n");
  await assert.rejects(db.run([none, { type: "filter", where: "woh == 1" }, collect()]), /Did you mean "who"/);
});

testSqlite("a source does not make a missing file", async (db) => {
  await assert.rejects(db.read("select 1"), /can't open .*a.db: no such file/);
  assert.throws(() => Deno.statSync(db.address.path));
});

testEachDatabase("a transform gives a record per row, or the rows as a field", async (db) => {
  db.sql(ORDERS);
  const people = db.input("name\nAda\nEve\nBen\n"), query = "select id from o where who = $1 order by id";
  const ask = (options) => db.run([people, asking({ query, params: ["name"], ...options }), collect()]);
  const { out, steps } = await ask({});
  assert.deepEqual([out, steps.get("db").filtered], [[`{"id":1}`, `{"id":2}`, `{"id":3}`], 1]);
  assert.deepEqual((await ask({ as: "o" })).out, [
    `{"name":"Ada","o":[{"id":1},{"id":2}]}`,
    `{"name":"Eve","o":[]}`,
    `{"name":"Ben","o":[{"id":3}]}`,
  ]);
  assert.deepEqual((await ask({ as: "o", first: true })).out.map((line) => JSON.parse(line).o), [{ id: 1 }, null, {
    id: 3,
  }]);
  assert.equal((await ask({ query: counting(20_000), params: [] })).out.length, 60_000);
});

testEachDatabase(
  "a statement with no result passes its record on, and a record that fails does so alone",
  async (db) => {
    db.sql("create table t (n int primary key)");
    const step = asking({ query: "insert into t values (:n)", params: { n: "10 / n" } });
    const { out, errors } = await db.run([
      db.input("n\n1\n1\n0\n2\n"),
      { ...step, errors_to: "errors" },
      collect(),
      collect("errors"),
    ]);
    assert.deepEqual([out, errors.length, db.sql("select * from t order by n")], [[`{"n":1}`, `{"n":2}`], 2, "5\n10"]);
    const strict = await db.attempt([db.input("n\n5\n5\n10\n"), step, collect()]);
    assert.match(strict.error.message, /in.csv:3/);
    assert.equal(db.sql("select * from t order by n"), "2\n5\n10");
  },
);

testSqlite("writes that commit together fare as they would alone", async (db) => {
  const numbers = fc.sample(fc.integer({ min: 0, max: 400 }), { seed: 3, numRuns: 300 });
  const firsts = [...new Set(numbers)].filter((n) => n !== 0), input = db.input(`n\n0\n${numbers.join("\n")}\n`);
  // The first of these undoes the whole transaction, and the second keeps a part of a failed statement.
  for (const conflict of ["rollback", "fail", "abort"]) {
    for (const options of [{}, { as: "row", first: true }]) {
      db.sql("drop table if exists t; create table t (n int unique)");
      const query = `insert or ${conflict} into t values (?) returning n`;
      const step = asking({ query, params: "n + 0 / n", errors_to: "errors", ...options });
      const { out, errors } = await db.run([input, step, collect(), collect("errors")]);
      assert.deepEqual(out.map((line) => JSON.parse(line)).map((record) => (record.row ?? record).n), firsts);
      assert.equal(errors.length, 1 + numbers.length - firsts.length);
      assert.equal(db.sql("select n from t order by rowid"), firsts.join("\n"));
    }
  }
});

testSqlite("a record that breaks a deferred constraint fails alone", async (db) => {
  db.sql(`create table p (id integer primary key); insert into p values (1), (3);
    create table t (n int references p deferrable initially deferred)`);
  const step = asking({ query: "insert into t values (?)", params: "n", errors_to: "errors" });
  const { errors } = await db.run([db.input("n\n1\n2\n3\n"), step, collect(), collect("errors")]);
  assert.deepEqual([errors.length, db.sql("select * from t")], [1, "1\n3"]);
});

testEachDatabase("a transform may write what the source is reading", async (db) => {
  db.sql(`create table t (n int primary key, done int); insert into t select n, 0 from (${counting(5000)}) c`);
  const update = asking({ query: "update t set done = 1 where n = ?", params: "n" });
  await db.run([source("select n from t"), { type: "filter", where: "n % 100 == 0" }, update, collect()]);
  assert.equal(db.sql("select sum(done) from t"), "50");
});

testEachDatabase("a mistake in the query ends the run, whatever the policy", async (db) => {
  db.sql(ORDERS);
  const step = asking({ query: "select nope from o", as: "x", on_error: "continue" });
  await assert.rejects(db.run([db.input("n\n1\n"), step, collect()]), /nope/);
});

testPostgres("a query that times out is cancelled, and the next record is queried", async (db) => {
  for (const options of [{ as: "x" }, {}]) {
    const step = asking({ query: "select pg_sleep($1)", params: "s", timeout: "1s", errors_to: "errors", ...options });
    const { out, errors } = await db.run([db.input("s\n60\n0\n"), step, collect(), collect("errors")]);
    assert.deepEqual([out.length, errors.length], [1, 1]);
    assert.match(errors[0], /within the `timeout`/);
  }
});

testPostgres("notices stay off stdout, and the password out of errors", async (db) => {
  db.sql("create function loud() returns int as $$ begin raise notice 'hello'; return 1; end $$ language plpgsql");
  db.write("flow.yaml", JSON.stringify({ vars: { q: "" }, steps: [{ ...source("select ${q}"), ...db.address }] }));
  const [good, bad] = await Promise.all(
    ["loud()", "1 / 0"].map((q) => sohara(["run", "flow.yaml", "--var", `q=${q}`, "--debug"], db)),
  );
  assert.deepEqual([good.code, good.stdout], [0, `{"loud":1}\n`]);
  assert.match(bad.stderr, /division by zero/);
  assert.ok(!bad.stderr.includes(PASSWORD));
});

Deno.test("the checker refuses SQL that is made from the record, and params that don't fit", async () => {
  const check = (options) => checkFlow({ steps: [asking({ path: "a.db", ...options })] }, { registry });
  await assert.rejects(
    check({ query: "select * from o where who = '${name}'" }),
    /Write \$1 in its place.*params: \["name"\]/,
  );
  await assert.rejects(check({ query: "select $1, $2", params: "a" }), /no value for \$2/);
  await assert.rejects(check({ query: "select 1", url: "postgres:///a" }), /either `path`/);
});

Deno.test("the checker shows the line of a mistake without the password that is written in it", async () => {
  for (const password of [PASSWORD, `${PASSWORD}/x`]) {
    const flow = `steps:\n  - { kind: sink, type: db, url: "postgres://me:${password}@db:5432/shop", tabel: t }\n`;
    using folder = scratch({ "flow.yaml": flow });
    const { stderr } = await sohara(["check", "flow.yaml"], folder);
    assert.match(stderr, /me:\*\*\*@db:5432/);
    assert.ok(!stderr.includes(PASSWORD));
  }
});

testPostgres("a script passes long decimals to and from its queries with all their digits", async (db) => {
  db.sql("create table t (d numeric)");
  const script = (inline, kind) => ({ type: "script", kind, allow: "db", db: db.address.url, inline });
  const { out } = await db.run([
    script(`function generate() { return sohara.db.query("select 1234567890123456.78 as a, 0.5 as half"); }`, "source"),
    script(`function transform({ a, half }) {
      const [{ b }] = sohara.db.query("select 0.12345678901234567891 as b, 0.50000000000000000001");
      sohara.db.query("insert into t values (?), (?)", [a, b]);
      return { a, c: b, half };
    }`),
    collect(),
  ]);
  assert.deepEqual(out, ['{"a":1234567890123456.78,"c":0.12345678901234567891,"half":0.5}']);
  assert.equal(db.sql("select d from t"), "1234567890123456.78\n0.12345678901234567891");
});
