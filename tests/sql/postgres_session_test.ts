// What a session gives and stores must not depend on the server's settings, nor on a pooler in between.

import assert from "node:assert/strict";
import { collect, lines, onPostgres, source } from "../components/databases/support.ts";
import { eventually, serving } from "../server/support.ts";
import { pgbouncerTest, startPgBouncer } from "../support/pgbouncer.ts";
import { postgresTest, psql, sharedPostgres, startPostgres } from "../support/postgres.ts";
import { connect } from "./support.ts";

const ODD_SETTINGS = {
  extra_float_digits: 0,
  bytea_output: "escape",
  DateStyle: "SQL, DMY",
  IntervalStyle: "sql_standard",
  client_encoding: "LATIN1",
  standard_conforming_strings: "off",
  array_nulls: "off",
  quote_all_identifiers: "on",
  TimeZone: "Europe/Lisbon",
};

const VALUES =
  `select 1234567.9::float4 as f, 0.1::float8 + 0.2 as d, '\\x00ff41'::bytea as b, '1 day 2 hours'::interval as i,
  '01/02/2026'::date as day, '2026-08-19 00:00'::timestamptz as t, 'é€' as s, '{NULL}'::text[] as a, '{low}'::level[] as e`;
const EXPECTED = `{"f":1234567.9,"d":0.30000000000000004,"b":"\\\\x00ff41","i":"1 day 02:00:00","day":"2026-02-01",` +
  `"t":"2026-08-18T23:00:00Z","s":"é€","a":[null],"e":["low"]}`;

function oddDatabase() {
  const db = onPostgres(), name = db.address.url.split("/").at(-1);
  db.sql("create type level as enum ('low'); create table t (id int primary key, at timestamptz, note text)");
  db.sql(
    Object.entries(ODD_SETTINGS).map(([key, value]) => `alter database ${name} set ${key} = '${value}'`).join(";"),
  );
  return db;
}

/** Reads by a query, a cursor and a transaction, and writes by `COPY` and by `INSERT`. */
async function checkValues(db, url) {
  await using client = await connect({ url });
  for (let i = 0; i < 2; i++) assert.equal(await client.json(VALUES), `[${EXPECTED}]`);
  const { rows } = await client.database.transaction((session) => session.query(VALUES));
  assert.deepEqual(rows[0].slice(0, 3), [1234567.9, 0.1 + 0.2, "\\x00ff41"]);
  await client.database.close();
  assert.deepEqual((await db.run([{ ...source(VALUES), url }, collect()])).out, [EXPECTED]);
  db.sql("truncate t");
  await db.load("id,at,note\n1,2026-08-19T00:00:00,\n", { url });
  await db.load("id,at,note\n2,2026-08-19T00:00:00,\n", { url, upsert: true, key: "id" });
  assert.equal(db.sql("select extract(epoch from at)::int, note from t"), "1787094000|\n1787094000|");
}

postgresTest("the database's settings change no value, and its zone and order of dates apply to input", async () => {
  using db = oddDatabase();
  await checkValues(db, db.address.url);
});

postgresTest("an instant is read in UTC, whatever the session's zone", async () => {
  using db = onPostgres();
  const edges = "0001-01-01 00:00Z,9999-12-31 23:59:59.999999Z,0044-03-15 00:00Z BC,294276-12-30 00:00Z,infinity";
  db.sql(`select setseed(0.5); create table t as
    select to_timestamp(random() * 9e9 - 4e9) as at from generate_series(1, 500)
    union all select unnest('{${edges},2024-02-29 23:59Z,2024-03-01 00:00Z,NULL}'::timestamptz[])`);
  const read = async (zone) => {
    const url = `${db.address.url}?options=-c%20TimeZone%3D${zone}`, query = "select at, array[at] as list from t";
    const { out } = await db.run([{ ...source(query), url }, collect()]);
    await db.run([{ ...source(query), url }, { kind: "sink", type: "file", path: "out.jsonl" }]);
    assert.equal(db.text("out.jsonl"), `${out.join("\n")}\n`, zone);
    return out;
  };
  const expected = await read("UTC");
  assert.match(expected[501], /^{"at":"9999-12-31T23:59:59.999999Z"/);
  for (const zone of ["Europe/Lisbon", "America/St_Johns", "Asia/Kathmandu", "Pacific/Kiritimati"]) {
    assert.deepEqual(await read(zone), expected, zone);
  }
});

for (const [pool_mode, query] of [["transaction", ""], ["session", ""], ["session", "?pool_mode=session"]]) {
  pgbouncerTest(
    `PgBouncer in ${pool_mode} mode${query}: values are exact on one session, which is left as it was`,
    async () => {
      using db = oddDatabase();
      await using pooler = await startPgBouncer(sharedPostgres(), { pool_mode, default_pool_size: 1 });
      const url = pooler.via(db.address.url);
      await checkValues(db, url + query);
      const left = "select current_setting('bytea_output'), count(*) from pg_prepared_statements";
      assert.equal(psql(url, left), "escape|0");
    },
  );
}

for (const ignored of ["", "options"]) {
  pgbouncerTest(`\`options\` hold behind a PgBouncer that ${ignored ? "ignores" : "refuses"} them`, async () => {
    using db = onPostgres();
    db.sql("create schema app; create table app.t (id int); create table t (id int)");
    await using pooler = await startPgBouncer(sharedPostgres(), { ignore_startup_parameters: ignored });
    const plain = pooler.via(db.address.url), url = `${plain}?options=-c%20search_path%3Dapp`;
    await db.load("id\n1\n", { url });
    assert.deepEqual((await db.run([{ ...source("select * from t"), url }, collect()])).out, [`{"id":1}`]);
    assert.deepEqual([psql(plain, "select * from app.t"), psql(plain, "select * from t")], ["1", ""]);
    await using reader = await connect({ url: `${plain}?options=-c%20default_transaction_read_only%3Don` });
    await assert.rejects(reader.json("insert into t values (2)"), /ALTER ROLE/);
  });
}

pgbouncerTest("clients that share sessions each get their own answers", async () => {
  using db = onPostgres();
  await using pooler = await startPgBouncer(sharedPostgres(), { default_pool_size: 2, server_round_robin: 1 });
  const url = pooler.via(db.address.url), numbers = Array.from({ length: 100 }, (_, index) => index);
  await Promise.all([1, 2, 3].map(async (factor) => {
    await using client = await connect({ url });
    await client.json("set extra_float_digits = -10");
    const ask = (n) => client.json(`select ($1::int * ${factor} + 0.0078125)::float8 as v`, `[${n}]`);
    assert.deepEqual(await Promise.all(numbers.map(ask)), numbers.map((n) => `[{"v":${n * factor + 0.0078125}}]`));
  }));

  await using client = await connect({ url });
  await client.json("vacuum pg_am");
  await assert.rejects(client.json("select 1 / 0"), { category: "values" });
  await assert.rejects(client.json("select '\0'"), { category: "statement" });
  await assert.rejects(client.database.query("select pg_sleep(60)", [], AbortSignal.timeout(200)), {
    class: "timeout",
  });
  for await (const _ of client.database.cursor("select generate_series(1, 100000)", [])) break;
  assert.deepEqual(
    (await Array.fromAsync(client.database.cursor("select 1 where false", []))).map(({ size }) => size),
    [0],
  );
  assert.equal(await client.json("select 1 as v"), `[{"v":1}]`);
});

for (const pool_mode of ["transaction", "session"]) {
  pgbouncerTest(`an outage behind PgBouncer in ${pool_mode} mode makes no dead letter`, async () => {
    using server = startPostgres();
    const timeouts = { server_login_retry: 0.2, query_wait_timeout: 0.3, client_login_timeout: 5 };
    await using pooler = await startPgBouncer(server, { pool_mode, ...timeouts });
    const url = pooler.via(server.url()), rows = () => psql(server.url(), "select id from t order by id");
    psql(url, "create table t (id int primary key)");
    const steps = [{ id: "save", kind: "sink", type: "db", url, table: "t" }];
    await using served = await serving({ "flow.yaml": JSON.stringify({ triggers: [{ type: "manual" }], steps }) });
    await served.send("flow", [{ id: 0 }]);
    server.stop();
    await using client = await connect({ url });
    for (let id = 1; id < 4; id++) {
      await served.submit("flow", [{ id }]);
      await assert.rejects(client.json("select 1"), { outage: true });
    }
    await served.hasLogged(/records wait until/);
    server.start();
    await eventually(() => assert.equal(rows(), lines(4, String)));
  });
}

for (const pool_mode of ["transaction", "session"]) {
  pgbouncerTest(`a source hands the only session of a pool in ${pool_mode} mode on to its sink`, async () => {
    using db = onPostgres();
    await using pooler = await startPgBouncer(sharedPostgres(), { pool_mode, default_pool_size: 1 });
    const url = pooler.via(db.address.url),
      query = "select n, n / 4.0 as part, now() as t from generate_series(1, 20000) n";
    await db.run([{ ...source(query), url }, { kind: "sink", type: "db", url, table: "t" }]);
    assert.deepEqual(await db.read("select count(distinct n) as n from t where part * 4 = n"), ['{"n":20000}']);
  });
}

pgbouncerTest("a pool that has no session left is an outage", async () => {
  await using pooler = await startPgBouncer(sharedPostgres(), { default_pool_size: 1, query_wait_timeout: 0.3 });
  const url = pooler.via(sharedPostgres().url());
  await using holder = await connect({ url });
  await using waiter = await connect({ url });
  await waiter.json("select 1");
  const refused = { outage: true, message: /query_wait_timeout.*no session to give/ };
  await holder.database.transaction(() => assert.rejects(waiter.json("select 1"), refused));
  assert.equal(await waiter.json("select 1 as v"), `[{"v":1}]`);
});
