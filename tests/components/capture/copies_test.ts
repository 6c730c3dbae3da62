import assert from "node:assert/strict";
import { eventually } from "../../server/support.ts";
import { FIXTURES, forEachDialect } from "../../sql/support.ts";
import { hasPostgres, postgresTest, psql } from "../../support/postgres.ts";
import { onMysql, onPostgres, onSqlite, source } from "../databases/support.ts";
import { capturing, database, ITEMS, refusal } from "./support.ts";

const MIRROR = {
  kind: "sink",
  type: "db",
  table: "${table}",
  upsert: true,
  row: "new ?? old",
  delete: 'event == "deleted"',
  truncate: 'event == "truncated"',
};

const whole = (...tables) => tables.map((table) => `ALTER TABLE ${table} REPLICA IDENTITY FULL;`).join("");
const USERS = "CREATE TABLE users (id int PRIMARY KEY, email text UNIQUE, v int);";
const SHOP = `CREATE TABLE customers (id int PRIMARY KEY);
  CREATE TABLE orders (id int PRIMARY KEY, customer int REFERENCES customers);`;

const isStored = (db, end) => eventually(() => assert.equal(db.ofSlot(`confirmed_flush_lsn >= '${end}'`), "t"));

function copyOf(db, schema) {
  const url = db.server.newDatabase();
  psql(url, schema);
  const has = (query, expected) => eventually(() => assert.equal(psql(url, query), expected));
  return { url, has, name: url.split("/").at(-1).split("?")[0] };
}

// A step with `retry` makes changes wait at the trigger, and not in the sink's backlog.
for (const [place, more] of [["the backlog", {}], ["the trigger", { retry: { max: 1 } }]]) {
  postgresTest(`unique values pass from row to row through an outage, as changes wait at ${place}`, async () => {
    const db = database(USERS + whole("users")), copy = copyOf(db, USERS);
    db.sql(`ALTER DATABASE ${copy.name} ALLOW_CONNECTIONS false`);
    await using served = await capturing(db, { tables: "users" }, [{ ...MIRROR, url: copy.url, ...more }]);
    db.sql("INSERT INTO users VALUES (3, 'c', 0), (4, 'd', 0)");
    await served.hasLogged(/records wait/);
    const end = db.sql(`UPDATE users SET v = 1; UPDATE users SET id = 104 WHERE id = 4; UPDATE users SET v = 2;
      DELETE FROM users WHERE id = 3; INSERT INTO users VALUES (103, 'c', 3); SELECT pg_current_wal_insert_lsn()`);
    await isStored(db, end);
    await served.restart();
    db.sql(`ALTER DATABASE ${copy.name} ALLOW_CONNECTIONS true`);
    await copy.has("SELECT * FROM users ORDER BY id", "103|c|3\n104|d|2");
  });
}

postgresTest("a write that meets a conflict is not overtaken", async () => {
  const db = database(USERS + whole("users"));
  const copy = copyOf(
    db,
    `${USERS} CREATE SEQUENCE tries; INSERT INTO users VALUES (1, 'a', 0);
    CREATE FUNCTION conflict() RETURNS trigger LANGUAGE plpgsql
      AS $$ BEGIN IF nextval('tries') = 1 THEN RAISE deadlock_detected; END IF; RETURN old; END $$;
    CREATE TRIGGER conflict BEFORE DELETE ON users FOR EACH ROW EXECUTE FUNCTION conflict()`,
  );
  db.sql("INSERT INTO users VALUES (1, 'a', 0)");
  await using served = await capturing(db, { tables: "users" }, [{ ...MIRROR, url: copy.url }]);
  db.sql("DELETE FROM users");
  await eventually(() => assert.equal(psql(copy.url, "SELECT is_called FROM tries"), "t"));
  db.sql("INSERT INTO users VALUES (2, 'a', 0)");
  await copy.has("SELECT * FROM users", "2|a|0");
  await served.hasLogged(/the destination is back/);
});

postgresTest("one sink keeps the foreign keys of several tables, also in a snapshot and a truncation", async () => {
  const db = database(SHOP + whole("customers", "orders")), copy = copyOf(db, SHOP);
  const add = (id) => `INSERT INTO customers VALUES (${id}); INSERT INTO orders VALUES (${id}, ${id});`;
  const both = "SELECT * FROM customers FULL JOIN orders USING (id) ORDER BY id";
  db.sql(add(1));
  const options = { tables: ["orders", "customers"], snapshot: true };
  await using _served = await capturing(db, options, [{ ...MIRROR, url: copy.url }]);
  db.sql(`${add(2)} DELETE FROM orders WHERE id = 1; DELETE FROM customers WHERE id = 1; ${add(3)}`);
  await copy.has(both, "2|2\n3|3");
  db.sql(`TRUNCATE customers, orders; ${add(4)}`);
  await copy.has(both, "4|4");
});

const COPIES = { SQLite: onSqlite, PostgreSQL: onPostgres, MySQL: onMysql };

forEachDialect(({ name }) => {
  if (!hasPostgres) return;
  FIXTURES[name].test(`${name}: a table that is made from changes has the source's types and key`, async () => {
    const db = database(`CREATE DOMAIN picture AS bytea;
      CREATE TABLE items (code int PRIMARY KEY, doc jsonb, data picture, ratio float8, note text); ${whole("items")}`);
    using copy = COPIES[name]();
    await using _served = await capturing(db, {}, [{ ...MIRROR, ...copy.address }]);
    const has = (expected) =>
      eventually(async () => assert.deepEqual(await copy.read("SELECT * FROM items ORDER BY code"), expected));
    db.sql("TRUNCATE items; INSERT INTO items VALUES (1, '5', NULL, 1, '2026-01-02')");
    const first = '{"code":1,"doc":5,"data":null,"ratio":1,"note":"2026-01-02"}';
    await has([first]);
    await copy.run([{ ...source("SELECT * FROM items"), url: db.url, path: undefined }, {
      kind: "sink",
      type: "db",
      table: "t",
    }]);
    assert.deepEqual(copy.types("items"), copy.types("t"));
    db.sql(String.raw`INSERT INTO items VALUES (2, '"{\"a\":1}"', '\x00ff', 'NaN'), (3, '""', '', '-Infinity'),
      (4, '{"a":"123"}', NULL, NULL), (5, 'null', NULL, NULL); DELETE FROM items WHERE code = 1`);
    await has([
      String.raw`{"code":2,"doc":"{\"a\":1}","data":"\\x00ff","ratio":"NaN","note":null}`,
      String.raw`{"code":3,"doc":"","data":"\\x","ratio":"-Infinity","note":null}`,
      '{"code":4,"doc":{"a":"123"},"data":null,"ratio":null,"note":null}',
      '{"code":5,"doc":null,"data":null,"ratio":null,"note":null}',
    ]);
    assert.deepEqual(await copy.read("SELECT code FROM items WHERE doc IS NULL"), []);
  });
});

const FAMILY = `CREATE TABLE p (id int PRIMARY KEY, code varchar(9) UNIQUE);
  CREATE TABLE ch (p int, n int, PRIMARY KEY (p, n), FOREIGN KEY (p) REFERENCES p (id) ON UPDATE CASCADE ON DELETE CASCADE);
  CREATE TABLE gc (id int PRIMARY KEY, p int, n int, FOREIGN KEY (p, n) REFERENCES ch (p, n) ON UPDATE CASCADE);`;

forEachDialect(({ name }) => {
  if (!hasPostgres) return;
  FIXTURES[name].test(
    `${name}: a key that changes is updated in the copy, which loses no row to a cascade`,
    async () => {
      const tables = ["p", "ch", "gc"], db = database(FAMILY + whole(...tables));
      using copy = COPIES[name]();
      copy.sql(FAMILY);
      await using served = await capturing(db, { tables }, [{ ...MIRROR, ...copy.address }]);
      db.sql("INSERT INTO p VALUES (1, 'a'); INSERT INTO ch VALUES (1, 7); INSERT INTO gc VALUES (100, 1, 7)");
      db.sql(
        "UPDATE p SET id = 2; UPDATE p SET id = 3, code = 'b'; INSERT INTO p VALUES (1, 'a'); UPDATE ch SET n = 8",
      );
      const all = (on) => tables.map((table) => on.sql(`select * from ${table} order by 1`));
      await eventually(() => assert.deepEqual(all(copy), all(db)));
      assert.deepEqual(served.logs.filter(({ level }) => level === "warn" || level === "error"), []);
    },
  );
});

forEachDialect(({ name }) => {
  if (!hasPostgres) return;
  FIXTURES[name].test(`${name}: a table that refers to itself is copied and emptied`, async () => {
    const schema =
      `CREATE TABLE items (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES items (id) ON DELETE RESTRICT);`;
    const db = database(
      `${schema} ${whole("items")} INSERT INTO items VALUES (3, NULL), (2, 3), (1, 2), (4, 3), (6, 6), (5, 6)`,
    );
    using copy = COPIES[name]();
    copy.sql(schema);
    await using _served = await capturing(db, { snapshot: true }, [{ ...MIRROR, ...copy.address }]);
    const query = "select id, coalesce(up, 0) from items order by id";
    await eventually(() => assert.equal(copy.sql(query), db.sql(query)));
    db.sql("TRUNCATE items; INSERT INTO items VALUES (7, NULL)");
    await eventually(() => assert.equal(copy.sql(query), "7|0"));
  });
});

postgresTest("JSON strings and nulls reach a declared table as they are, also from its backlog", async () => {
  const schema = "CREATE TABLE items (id int PRIMARY KEY, doc jsonb);";
  const db = database(schema + whole("items")), copy = copyOf(db, schema);
  db.sql(`ALTER DATABASE ${copy.name} ALLOW_CONNECTIONS false`);
  await using served = await capturing(db, {}, [{ ...MIRROR, url: copy.url }]);
  db.sql(String.raw`INSERT INTO items VALUES (1, '"{\"a\":1}"'), (2, '""'), (3, '"[1]"'), (4, NULL), (5, 'null')`);
  await served.hasLogged(/records wait/);
  await served.restart();
  db.sql(`ALTER DATABASE ${copy.name} ALLOW_CONNECTIONS true`);
  const query = "SELECT *, jsonb_typeof(doc) FROM items ORDER BY id";
  await copy.has(query, db.sql(query));
});

postgresTest("a copy that compares `lsn` gets the last change of a transaction", async () => {
  const db = database(ITEMS), copy = copyOf(db, "CREATE TABLE items (id int PRIMARY KEY, name text, lsn bigint)");
  const guard = { row: "{id: key.id, name: new.name, lsn: lsn}", update_if: "new.lsn >= old.lsn" };
  await using _served = await capturing(db, {}, [{ ...MIRROR, url: copy.url, ...guard }]);
  db.sql("INSERT INTO items VALUES (1, 'draft'), (2, 'draft'); UPDATE items SET name = 'paid'");
  db.sql("DELETE FROM items WHERE id = 2");
  await copy.has("SELECT id, name FROM items", "1|paid");
});

postgresTest("another data folder leaves a slot alone, unless it is told to adopt it", async () => {
  const db = database(ITEMS);
  {
    await using _first = await capturing(db);
  }
  await eventually(() => assert.equal(db.ofSlot("active"), "f"));
  db.sql("INSERT INTO items VALUES (1, 'a')");
  assert.match(await refusal(db, { if_lost: "start_over" }), /this data folder did not make it.*`adopt_slot: true`/);
  await using second = await capturing(db, { adopt_slot: true });
  await second.got(["created 1 a"]);
});
