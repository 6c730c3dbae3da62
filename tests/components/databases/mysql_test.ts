// What is special to MySQL and MariaDB. The other tests of this folder run on them too.

import assert from "node:assert/strict";
import { dryRunDatabases } from "../../../src/sql/dry_run.ts";
import { realDatabases } from "../../../src/sql/mod.ts";
import { eventually } from "../../server/support.ts";
import { certificateFolder } from "../../support/certificates.ts";
import { isMariaDb, mysql, mysqlTest, startMysql } from "../../support/mysql.ts";
import { PASSWORD } from "../../support/postgres.ts";
import { collect, lines, onMysql, source, testMysql } from "./support.ts";

const asking = (query, params, options) => ({ kind: "transform", type: "db", query, params, ...options });
const running = (db, start) =>
  db.sql(`select count(*) from information_schema.processlist where info like '${start}%'`);

testMysql("declared types take their values exactly, and give them back", async (db) => {
  db.sql(
    `create table t (id bigint unsigned primary key, d decimal(40, 10), f float, ok boolean, one bit(1), bits bit(64),
    dt datetime(6), ts timestamp(3) null, span time(3), y year, e enum('x', '7'), j json, b varbinary(9), g point)`,
  );
  const record = `{"id":18446744073709551615,"d":-123456789012345678901234567890.0000000010,"f":1234567.9,"ok":true,` +
    `"one":false,"bits":9223372036854775809,"dt":"0001-01-01T10:00:00.000001","ts":"2026-03-29T01:30:00.12Z",` +
    `"span":"-838:59:58.5","y":2026,"e":"7","j":{"n":8202522731445525542},"b":"\\\\x00ff27",` +
    `"g":"\\\\x000000000101000000000000000000f03f0000000000000040"}`;
  for (const upsert of [false, true]) {
    await db.load(record, { upsert });
    assert.deepEqual(await db.read("select * from t"), [record]);
  }
  const query = "select d + :d as d, id - :one as id from t where id = :id and one = :no and ok = :one and d = :all";
  const params = { d: "0.0000000001", one: "1", id: "id", no: "false", all: "d" };
  assert.deepEqual((await db.run([db.input(record), asking(query, params), collect()])).out, [
    `{"d":-123456789012345678901234567890.0000000009,"id":18446744073709551614}`,
  ]);
});

testMysql("a value that the server would cut, round or guess at fails its record", async (db) => {
  db.sql(`create table t (i int, u tinyint unsigned, d decimal(4, 2), s varchar(3), l varchar(3) character set latin1,
    day date, dt datetime, span time, e enum('x', 'y'), j json)`);
  const bad = Object.entries({
    i: [1.5, "1.5", "7 up", 2 ** 31, {}],
    u: [-1],
    d: [1.005, 100, "x"],
    s: ["long", "abc  "],
    l: ["👍"],
    day: ["2026-02-30", "2026-01-01T10:00:00", "03/04/05", 20260101],
    dt: ["2026-01-01T10:00:00.5", "2026-01-01T25:00:00Z"],
    span: ["10:00:00.5"],
    e: [1, "z"],
  }).flatMap(([name, values]) => values.map((value) => JSON.stringify({ [name]: value })));
  if (!isMariaDb) bad.push(`{"j":[0.12345678901234567890]}`);
  const good = `{"i":"1e3","u":true,"d":1.500,"s":12,"l":"é","day":"","dt":"2026-01-01T10:00:00.000","e":"y"}`;
  const errors = await db.loadSome([...bad, good].join("\n"));
  assert.equal(db.sql("select * from t"), "1000|1|1.50|12|é|NULL|2026-01-01 10:00:00|NULL|y|NULL");
  assert.equal(errors.length, bad.length);
  assert.match(errors[0], /the column "i" of "t" is int, which can't hold 1.5 as it is/);
});

testMysql("a time keeps its instant, and one without an offset means what it does to the server", async (db) => {
  db.sql("create table t (id int, ts timestamp null, dt datetime, s text)");
  const times = ["2026-01-01T10:00:00Z", "2026-01-01T05:00:00-05:00", "2026-01-01 12:00"];
  await db.load(times.map((time, id) => JSON.stringify({ id, ts: time, dt: time })).join("\n"));
  const input = db.input(times.slice(0, 2).map((time) => JSON.stringify({ time })).join("\n"));
  await db.run([input, asking("insert into t (id, ts, dt) values (3, $1, $1)", ["time"]), collect()]);
  await db.run([input, asking("update t set s = ? where id = 0", ["time"]), collect()]);
  assert.equal(db.sql("select distinct ts from t"), "2026-01-01 10:00:00");
  assert.equal(db.sql("select hour(dt), s from t where id < 3"), `10|${times[1]}\n10|NULL\n12|NULL`);
  const { out } = await db.run([input, asking("select count(*) as n from t where ts = ?", ["time"]), collect()]);
  assert.deepEqual(out, [`{"n":5}`, `{"n":5}`]);
});

testMysql("a table that is made widens its times and booleans to the text that they came as", async (db) => {
  const records = [
    `{"at":"2026-01-01T10:00:00.5Z","local":"2026-01-01T10:00:00","ok":true,"n":12345678901234567890.5}`,
    `{"at":"2040-01-01T10:00:00Z","local":"soon","ok":"maybe","n":"many"}`,
  ];
  records.forEach((record, index) => db.write(`part${index}.jsonl`, record));
  await db.run([{ kind: "source", type: "file", path: "part*.jsonl" }, { kind: "sink", type: "db", table: "t" }]);
  assert.deepEqual(await db.read("select * from t"), [records[0].replace(/true|1234[\d.]+/g, '"$&"'), records[1]]);
});

testMysql("keys that differ in case or in a space are apart, unless a declared collation joins them", async (db) => {
  const keys = ["a", "A", "a ", "á"], text = keys.map((id, n) => JSON.stringify({ id, n })).join("\n");
  await db.load(text, { upsert: true, key: "id" });
  await db.load(`{"id":"A"}`, { delete: true });
  assert.equal(db.sql("select n from t order by n"), "0\n2\n3");
  db.sql("create table u (id varchar(9) collate utf8mb4_general_ci primary key, n int, kept int not null)");
  db.sql("insert into u values ('a', 9, 1), ('7 up', 9, 1)");
  await db.load(text, { upsert: true, table: "u" });
  await db.load(`{"id":7}\n{"id":0}`, { delete: true, table: "u" });
  assert.equal(db.sql("select * from u order by id"), "7 up|9|1\na|3|1");
  for (const query of ["select * from u where id = ?", "select * from u where n > 0 and u.id in ($1, $1)"]) {
    for (const value of [0, 7, false]) assert.deepEqual(await db.read(query, [value]), []);
  }
});

testMysql("a key of 0 stays 0", async (db) => {
  db.sql("create table t (id int auto_increment primary key, n int)");
  await db.load(`{"id":0,"n":0}\n{"n":1}\n{"id":null,"n":2}`);
  assert.equal(db.sql("select * from t"), "0|0\n1|1\n2|2");
});

testMysql("a row that no packet holds fails alone, and a table without transactions is refused", async (db) => {
  db.sql("create table t (s longtext); create table old (n int) engine = MyISAM");
  const errors = await db.loadSome(`{"s":"${"'".repeat(db.sql("select @@max_allowed_packet") / 2)}"}\n{"s":"x"}`);
  assert.match(errors.join("\n"), /^1: [^\n]*max_allowed_packet[^\n]*$/);
  assert.equal(db.sql("select * from t"), "x");
  await assert.rejects(db.load("n\n1\n", { table: "old" }), /uses MyISAM.*ALTER TABLE `old` ENGINE = InnoDB/);
});

testMysql("a query is in the server's own SQL, and its result is never cut short in silence", async (db) => {
  assert.deepEqual(await db.read('select "it\\"s ?" as `a?`, 1--? as b # :c ?', [1]), [`{"a?":"it\\"s ?","b":2}`]);
  const counting = "with recursive c(n) as (select 1 union all select n + 1 from c where n < ?)";
  const joined = `${counting} select length(group_concat(repeat('x', 999))) as n from c`;
  assert.deepEqual(await db.read(joined, [2000]), [`{"n":1999999}`]);
  await assert.rejects(db.read(`${counting} select count(*) from c`, [200_000]), /iterations/);
});

testMysql("a query that times out is stopped on the server, and the next record is queried", async (db) => {
  const step = asking("select sleep(?)", "s", { timeout: "1s", errors_to: "errors", as: "x" });
  const { out, errors } = await db.run([db.input("s\n600\n0\n"), step, collect(), collect("errors")]);
  assert.deepEqual([out.length, errors.length], [1, 1]);
  await eventually(() => assert.equal(running(db, "select sleep"), "0"));
});

async function cutCursor(db) {
  await db.load(`n\n${lines(3000, String)}\n`);
  const database = await realDatabases.open(db.address, "read");
  const cursor = database.cursor("select repeat('x', 100000) from t a, t b", []);
  assert.ok((await cursor.next()).value.size < 100, "wide rows come in small chunks");
  const thread = "select id from information_schema.processlist where info like 'select repeat%'";
  await eventually(() => assert.notEqual(db.sql(`${thread} and state regexp 'net|client'`), ""));
  db.sql(`kill ${db.sql(thread)}`);
  await assert.rejects(async () => {
    for await (const _ of cursor);
  }, { category: "outage" });
  assert.deepEqual((await database.query("select count(*) from t")).rows, [[3000]]);
  await database.close();
}

testMysql("a cursor that is not read holds the server back, and fails if its connection is cut", cutCursor);

testMysql("a script has a transaction of its own, and a dry run passes over what it could not undo", async (db) => {
  const inline = `function transform(record) {
    sohara.db.query("create table t (n int)");
    for (const end of ["rollback", "commit"]) {
      sohara.db.query("begin");
      sohara.db.query("insert into t values (?)", [record.n]);
      sohara.db.query(end);
    }
    return sohara.db.query("select * from t")[0];
  }`;
  const { out } = await db.run([
    db.input("n\n7\n"),
    { type: "script", allow: "db", db: db.address.url, inline },
    collect(),
  ]);
  assert.deepEqual(out, [`{"n":7}`]);
  const database = await dryRunDatabases().open(db.address, "write");
  for (const sql of ["truncate t", "/* all */ drop table t"]) await database.query(sql);
  await database.close();
  assert.equal(db.sql("select * from t"), "7");
});

testMysql("a connection that is lost while idle is made again, unless it was in a transaction", async (db) => {
  db.sql("create table t (n int)");
  const database = await realDatabases.open(db.address, "write");
  const cut = () =>
    database.withSession(async (session) => {
      const lost = new Promise((resolve) => session.connection.client.stream.on("close", resolve));
      db.sql(`kill ${(await session.query("select connection_id()")).rows[0][0]}`);
      await lost;
    });
  await cut();
  await database.query("begin");
  await cut();
  await assert.rejects(database.query("insert into t values (1)"), { category: "outage" });
  await database.query("insert into t values (2)");
  await database.close();
  assert.equal(db.sql("select * from t"), "2");
});

testMysql("two sinks add the same new rows at once", async (db) => {
  db.sql("create table t (id int primary key, v int)");
  const options = { kind: "sink", type: "db", table: "t", upsert: true, update_if: "new.v > old.v" };
  await Promise.all([2, 1].map((v) => {
    db.write(`${v}.csv`, `id,v\n${lines(2000, (id) => `${id},${v}`)}\n`);
    return db.run([{ kind: "source", type: "file", path: `${v}.csv` }, options]);
  }));
  assert.equal(db.sql("select count(*), min(v) from t"), "2000|2");
});

testMysql("a mistake in the url is named, and the password is not", async (db) => {
  const { url } = db.address, read = (url) => db.run([{ ...source("select 1"), url }, collect()]);
  for (
    const [wrong, message] of [
      [`${url}?ssl=true`, /there is no option "ssl".*ssl-mode/],
      [`${url}?sslmode=yes`, /ssl-mode is one of DISABLED, /],
      [`${url}?ssl-ca=missing.crt`, /can't read missing.crt/],
      [url.replace("@", "x@"), /no connection to MySQL at 127.0.0.1:\d+\/test\d+: Access denied/],
      [`${url}x`, /no connection to .*Unknown database/],
      ...isMariaDb ? [[`${url}?ssl-mode=required`, /does not offer TLS/]] : [],
    ]
  ) {
    await assert.rejects(read(wrong), (error) => message.test(error.message) && !error.message.includes(PASSWORD));
  }
});

mysqlTest("MySQL: TLS is used where it is offered, and is verified as `ssl-mode` says", async () => {
  using files = certificateFolder();
  files.selfSigned("ca");
  files.selfSigned("forged", "ca");
  files.issue("server", { by: "ca", extensions: "subjectAltName=DNS:localhost" });
  files.issue("client", { by: "ca", extensions: "extendedKeyUsage=clientAuth" });
  const settings = [["ca", "ca.crt"], ["cert", "server.crt"], ["key", "server.key"]];
  using server = startMysql({ settings: settings.map(([name, file]) => `--ssl-${name}=${files.path(file)}`) });
  using db = onMysql(server);
  const isEncrypted = async (options, url = db.address.url) => {
    const step = { ...source("show session status like 'Ssl_cipher'"), url: `${url}?${options}` };
    return JSON.parse((await db.run([step, collect()])).out[0]).Value !== "";
  };
  const ca = `ssl-ca=${files.path("ca.crt")}`, identity = `${ca}&ssl-mode=VERIFY_IDENTITY`;
  assert.equal(await isEncrypted(""), true);
  assert.equal(await isEncrypted("ssl-mode=DISABLED"), false);
  assert.equal(await isEncrypted(`socket=${server.socket}`), false);
  assert.equal(await isEncrypted(ca), true);
  assert.equal(await isEncrypted(identity, db.address.url.replace("127.0.0.1", "localhost")), true);
  await assert.rejects(isEncrypted(identity), /no connection.*127.0.0.1 is not in the cert's list/);
  await assert.rejects(isEncrypted(`ssl-ca=${files.path("forged.crt")}`), /no connection.*(certificate|signature)/i);
  await assert.rejects(isEncrypted("ssl-mode=VERIFY_IDENTITY"), /no connection.*(certificate|issuer)/i);
  await cutCursor(db);
  mysql(server.url(), "alter user sohara require x509");
  await assert.rejects(isEncrypted(ca), /Access denied/);
  assert.equal(await isEncrypted(`ssl-cert=${files.path("client.crt")}&ssl-key=${files.path("client.key")}`), true);
});

testMysql("a parameter is bytes for a binary column, and text for any other", async (db) => {
  db.sql("create table t (id int, b blob, s text)");
  const database = await realDatabases.open(db.address, "write");
  const query = (sql) => database.query(sql, new Map([["v", "\\x00ff"]]));
  for (
    const sql of [
      "insert into t values (least(1, 2), :v, :v), (2, :v, :v)",
      "insert t (s, `B`, id) values (:v, :v, 3)",
      "replace into t set id = 4, s = :v, b = :v",
      "insert into t (id, s, b) select 5, :v, :v",
      "insert into t (id) values (6)",
      "update t set s = :v, t.b = :v where id = 6",
    ]
  ) await query(sql);
  const { rows } = await query("select count(*) from t x where x.b = :v and b in (:v, :v) and s = :v");
  await database.close();
  assert.deepEqual(rows, [[6]]);
  assert.equal(db.sql("select distinct hex(b), length(s) from t"), "00FF|6");
});

testMysql("JSON that is too deep for MariaDB fails with the cause", async (db) => {
  if (!/MariaDB/.test(db.sql("select version()"))) return;
  const [refusal] = await db.loadSome(`{"j":${"[".repeat(40)}${"]".repeat(40)}}`);
  assert.match(refusal, /under 32 levels deep/);
});
