import assert from "node:assert/strict";
import fc from "fast-check";
import { DatabaseSync } from "node:sqlite";
import { eventually, linesOf, serving } from "../../server/support.ts";
import { ROOT, scratch, sohara } from "../../support/cli.ts";
import { postgresTest } from "../../support/postgres.ts";
import { capturing, database, ITEMS, replay } from "./support.ts";

/** Text that does not compress, and so is stored out of line. */
const LARGE = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) n)";

postgresTest("inserts, updates and deletes fire with old, new and changed", async () => {
  const db = database(ITEMS);
  await using served = await capturing(db);
  db.sql("INSERT INTO items VALUES (1, 'Ada')");
  db.sql("BEGIN; INSERT INTO items VALUES (2, 'never'); ROLLBACK");
  db.sql("UPDATE items SET name = name");
  db.sql("UPDATE items SET name = NULL");
  db.sql("UPDATE items SET id = 3");
  db.sql("TRUNCATE items; INSERT INTO items VALUES (4, 'Bo')");
  const both = ["id", "name"], ada = { id: 1, name: "Ada" }, blank = { id: 1, name: null };
  await eventually(() =>
    assert.deepEqual(served.changes().map(({ lsn: _, table: __, committed_at: ___, ...rest }) => rest), [
      { event: "created", key: { id: 1 }, old: null, new: ada, changed: both },
      { event: "updated", key: { id: 1 }, old: ada, new: blank, changed: ["name"] },
      { event: "deleted", key: { id: 1 }, old: blank, new: null, new_key: { id: 3 }, changed: both },
      { event: "created", key: { id: 3 }, old: null, new: { id: 3, name: null }, changed: both },
      { event: "truncated", key: null, old: null, new: null, changed: [] },
      { event: "created", key: { id: 4 }, old: null, new: { id: 4, name: "Bo" }, changed: both },
    ])
  );
  const positions = served.changes().map(({ lsn }) => lsn);
  assert.deepEqual(positions, positions.toSorted((a, b) => a - b));
  assert.equal(new Set(positions).size, 4);
});

postgresTest("a transaction is one event, and has the time of its commit", async () => {
  const db = database(ITEMS);
  await using served = await capturing(db, {}, [
    { aggregate: { reduce: { rows: "count", at: "first(committed_at)" } } },
    { kind: "sink", file: "out.jsonl" },
  ]);
  const before = Date.now();
  for (const range of ["1, 3", "4, 5"]) db.sql(`INSERT INTO items SELECT generate_series(${range})`);
  await eventually(() => assert.deepEqual(served.changes().map(({ rows }) => rows), [3, 2]));
  for (const { at } of served.changes()) assert.ok(Date.parse(at) >= before && Date.parse(at) <= Date.now(), at);
});

postgresTest("events and fields pick among the changes", async () => {
  const db = database(
    "CREATE TABLE items (id int PRIMARY KEY, name text, more jsonb); ALTER TABLE items REPLICA IDENTITY FULL",
  );
  await using served = await capturing(db, { events: ["updated", "deleted"], fields: ["name", "more.size"] });
  db.sql(`INSERT INTO items VALUES (1, 'a', '{"size": 1}'); UPDATE items SET more = '{"size": 1, "other": 2}';
    UPDATE items SET more = '{"size": 2}'; UPDATE items SET name = 'b'; DELETE FROM items`);
  await eventually(() =>
    assert.deepEqual(served.changes().map(({ event, changed }) => `${event} ${changed}`), [
      "updated more",
      "updated name",
      "deleted id,name,more",
    ])
  );
});

postgresTest("the snapshot and the stream give the values that the db source gives", async () => {
  const values = [
    "true",
    "(-32768)::int2",
    "9223372036854775807",
    "1234567.9::float4",
    "0.1::float8 + 0.2",
    "'NaN'::float8",
    "19.90",
    "1e-30::numeric",
    "E'tab\\t line\\n \\\\N \\r \\b \"ü😀'::text",
    "''::text",
    "'\\N'::text",
    "NULL::text",
    "'ab'::char(4)",
    "'\\x00ff'::bytea",
    "'2026-08-19'::date",
    "'2026-08-19 01:02:03.000004'::timestamp",
    "'2026-08-19 00:00+02'::timestamptz",
    "'infinity'::timestamptz",
    "'1 day 2 hours'::interval",
    `'{"b": 1.50, "a": [12345678901234567890]}'::json`,
    `'"text"'::jsonb`,
    "'{{1,2},{3,NULL}}'::int[]",
    `'{"a,b","\\"",NULL,"NULL"}'::text[]`,
    "ARRAY[1.10, 2]",
    "ARRAY['2026-01-01 12:00Z'::timestamptz]",
    "'sad'::mood",
    "'{sad,fine}'::mood[]",
    "7::positive",
    "'{1,2}'::positive[]",
    "ROW(1, 'a b')::pair",
    "'[1,5)'::int4range",
    "'10.0.0.1/8'::inet",
    "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid",
    "12::oid",
    "'12.5'::money",
    "B'101'",
  ];
  const db = database(`CREATE TYPE mood AS ENUM ('sad', 'fine'); CREATE DOMAIN positive int NOT NULL CHECK (VALUE > 0);
    CREATE TYPE pair AS (n int, t text);
    CREATE TABLE items AS SELECT ${values.map((value, index) => `${value} AS "c ${index}"`)};
    ALTER TABLE items REPLICA IDENTITY FULL`);
  const name = db.sql("SELECT current_database()");
  for (
    const setting of [
      "TimeZone = 'Asia/Kathmandu'",
      "DateStyle = German",
      "extra_float_digits = 0",
      "bytea_output = escape",
    ]
  ) db.sql(`ALTER DATABASE ${name} SET ${setting}`);
  using folder = scratch({
    "query.yaml": JSON.stringify({
      steps: [{ kind: "source", type: "db", url: db.url, query: "SELECT * FROM items" }],
    }),
  });
  const { stdout, stderr } = await sohara(["run", "query.yaml"], folder);
  assert.match(stdout, /9223372036854775807/, stderr);
  await using served = await capturing(db, { snapshot: true });
  db.sql("INSERT INTO items SELECT * FROM items");
  await eventually(() => assert.equal(served.changes().length, 2));
  for (const line of linesOf(served, "out.jsonl")) assert.equal(/"new":(.*),"changed"/.exec(line)[1], stdout.trim());
});

postgresTest("any text comes through the snapshot and the stream as it is", async () => {
  const unit = fc.oneof(fc.constantFrom(..."\\\t\n\r\b\f\vNn.\"'1d"), fc.string({ unit: "binary", maxLength: 1 }));
  const text = fc.option(fc.string({ unit, maxLength: 30 }).map((each) => each.replaceAll("\0", "")));
  const rows = fc.sample(text, { seed: 20270104, numRuns: 300 }).map((name, id) => ({ id, name }));
  const insert = `INSERT INTO items SELECT * FROM json_populate_recordset(null::items, $json$${
    JSON.stringify(rows)
  }$json$)`;
  const db = database(ITEMS + insert);
  await using served = await capturing(db, { snapshot: true, events: "created" });
  db.sql(`TRUNCATE items; ${insert}`);
  await eventually(() => assert.deepEqual(served.changes().map((change) => change.new), [...rows, ...rows]));
});

postgresTest("a numeric stays an exact decimal", async () => {
  const db = database("CREATE TABLE items (n numeric, more numeric[]); INSERT INTO items VALUES (0.10, '{0.2}')");
  const steps = [{ map: { sum: "new.n + new.more[0]" }, project: ["sum"] }, { kind: "sink", file: "out.jsonl" }];
  await using served = await capturing(db, { events: "created", snapshot: true }, steps);
  await eventually(() => assert.deepEqual(linesOf(served, "out.jsonl"), ['{"sum":0.30}']));
});

postgresTest("a large value that an update left alone is in the new row", async () => {
  const db = database(
    "CREATE TABLE items (id int PRIMARY KEY, n int, body text); ALTER TABLE items REPLICA IDENTITY FULL",
  );
  await using served = await capturing(db);
  db.sql(`INSERT INTO items VALUES (1, 1, ${LARGE}); UPDATE items SET n = 2; UPDATE items SET id = 2`);
  await eventually(() =>
    assert.deepEqual(replay(served.changes()), [{ id: 2, n: 2, body: db.sql(`SELECT ${LARGE}`) }])
  );
  assert.deepEqual(served.changes()[1].changed, ["n"]);
});

postgresTest("with only keys logged, old is the key, and a large value is left out unless its row is new", async () => {
  const db = database("CREATE TABLE items (id int PRIMARY KEY, n int, body text)"), body = db.sql(`SELECT ${LARGE}`);
  await using served = await capturing(db, { old: "key", events: ["created", "updated", "deleted"] });
  db.sql(`INSERT INTO items VALUES (1, 1, ${LARGE}); UPDATE items SET n = 2; UPDATE items SET id = 2`);
  await eventually(() =>
    assert.deepEqual(served.changes().slice(1).map((change) => [change.event, change.old, change.new]), [
      ["updated", { id: 1 }, { id: 1, n: 2 }],
      ["deleted", { id: 1 }, null],
      ["created", null, { id: 2, n: 2, body }],
    ])
  );
  assert.equal(served.changes()[1].changed, null);
});

postgresTest("the example flow keeps a copy", async () => {
  const db = database(`${ITEMS.replaceAll("items", "orders")} INSERT INTO orders VALUES (1, 'a'), (2, 'b')`);
  const flow = Deno.readTextFileSync(`${ROOT}/flows/mirror.yaml`).replace(/source: .*/, `source: ${db.url}`);
  await using served = await serving({ "mirror.yaml": flow });
  for (
    const sql of ["", "UPDATE orders SET id = 3 WHERE id = 1", "TRUNCATE orders; INSERT INTO orders VALUES (2, 'c')"]
  ) {
    db.sql(sql);
    await eventually(() => {
      using copy = new DatabaseSync(served.path("out/mirror.db"), { readOnly: true });
      const rows = copy.prepare("SELECT id || '|' || name AS line FROM orders ORDER BY id").all();
      assert.equal(rows.map(({ line }) => line).join("\n"), db.sql("SELECT * FROM orders ORDER BY id"));
    });
  }
  assert.deepEqual(served.logs.filter(({ level }) => level === "warn" || level === "error"), []);
});

postgresTest("each change has the columns that its table had then", async () => {
  const db = database(ITEMS);
  await using served = await capturing(db);
  db.sql("INSERT INTO items VALUES (1, 'a')");
  await served.got(["created 1 a"]);
  db.sql(
    "CREATE TYPE mood AS ENUM ('sad'); ALTER TABLE items ADD moods mood[] DEFAULT '{sad}'; UPDATE items SET name = 'b'",
  );
  await eventually(() => assert.deepEqual(served.changes()[1].old, { id: 1, name: "a", moods: ["sad"] }));
  await served.restart(() =>
    db.sql(
      "UPDATE items SET name = 'c'; ALTER TABLE items DROP name; ALTER TABLE items RENAME id TO n; DELETE FROM items",
    )
  );
  await served.got(["created 1 a", "updated 1 b sad", "updated 1 c sad", "deleted 1 sad"]);
  assert.deepEqual(served.changes()[3].key, { n: 1 });
});

const PARTITIONED = `CREATE TABLE items (id int PRIMARY KEY, name text) PARTITION BY RANGE (id);
  CREATE TABLE low PARTITION OF items FOR VALUES FROM (0) TO (10); ALTER TABLE low REPLICA IDENTITY FULL;
  CREATE TABLE high PARTITION OF items FOR VALUES FROM (10) TO (20); ALTER TABLE high REPLICA IDENTITY FULL;
  INSERT INTO items VALUES (1, 'a'), (11, 'b');`;

postgresTest("partitions fire as their table, also those that are new or gone", async () => {
  const db = database(PARTITIONED);
  await using served = await capturing(db, { snapshot: true });
  db.sql("UPDATE items SET id = 12 WHERE id = 1");
  const first = ["created 1 a", "created 11 b", "deleted 1 a", "created 12 a"];
  await served.got(first);
  await served.restart(() => {
    db.sql("TRUNCATE items; INSERT INTO items VALUES (2, 'c')");
    db.sql("DROP TABLE low; CREATE TABLE later PARTITION OF items FOR VALUES FROM (20) TO (30)");
    db.sql("INSERT INTO items VALUES (21, 'd'); UPDATE items SET name = 'e'");
  });
  await served.got([...first, "truncated", "created 2 c", "created 21 d", "updated 21 e"]);
  assert.deepEqual(new Set(served.changes().map(({ table }) => table)), new Set(["items"]));
  const { old, changed } = served.changes().at(-1);
  assert.deepEqual({ old, changed }, { old: { id: 21 }, changed: null });
  await served.hasLogged(/ALTER TABLE public.later REPLICA IDENTITY FULL;/);
});

postgresTest("a table of which one partition is truncated is read again", async () => {
  const db = database(PARTITIONED);
  await using served = await capturing(db, { snapshot: true });
  await served.got(["created 1 a", "created 11 b"]);
  db.sql("TRUNCATE low");
  await served.got(["created 1 a", "created 11 b", "truncated", "created 11 b"]);
  await served.hasLogged(/only some partitions of "items" were truncated/);
});

postgresTest("tables may be added and taken out, and have any name", async () => {
  const odd = `"Odd 'one'"."a.b ""c"""`;
  const db = database(`${ITEMS} CREATE SCHEMA "Odd 'one'"; CREATE TABLE ${odd} ("it's" text PRIMARY KEY);
    ALTER TABLE ${odd} REPLICA IDENTITY FULL; INSERT INTO ${odd} VALUES ('x');
    CREATE TABLE heir () INHERITS (items); INSERT INTO heir VALUES (9, 'not of the table')`);
  await using served = await capturing(db, { snapshot: true });
  db.sql("INSERT INTO items VALUES (1, 'a'); UPDATE heir SET id = 8");
  await served.got(["created 1 a"]);
  await served.restart(() => {
    db.sql(`INSERT INTO items VALUES (2, 'b'); INSERT INTO ${odd} VALUES ('y')`);
    served.write("flow.yaml", db.flow({ snapshot: true, tables: odd }));
  });
  db.sql(`INSERT INTO items VALUES (3, 'c'); DELETE FROM ${odd} WHERE "it's" = 'x'`);
  await served.got(["created 1 a", "created x", "created y", "deleted x"]);
  assert.equal(served.changes()[1].table, odd);
  assert.equal(db.sql("SELECT count(*) FROM pg_publication_tables"), "1");
});
