import assert from "node:assert/strict";
import { RecordError } from "../../../src/mod.ts";
import { seeded } from "../../../bench/data.ts";
import { cluster } from "../../cluster/support.ts";
import { callingSink, eventually, recordsOf, spawnServer } from "../../server/support.ts";
import { scratch } from "../../support/cli.ts";
import { natsTest } from "../../support/nats.ts";
import { hasPostgres, postgresTest, startPostgres } from "../../support/postgres.ts";
import { brief, capturing, database, ITEMS, LOGICAL, replay } from "./support.ts";

const pause = (served, isPaused) => served.server.controlPlane.setPaused(isPaused, "flow");
const isHeldUp = (served) => eventually(() => assert.match(served.trigger().detail, /held up.*max_backlog/));
const rowsIn = (db, table = "items") => JSON.parse(db.sql(`SELECT coalesce(json_agg(t), '[]') FROM ${table} t`));
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();
const mirrors = (served, db) =>
  eventually(() => assert.deepEqual(sorted(replay(served.changes())), sorted(rowsIn(db))));

/** Starts with the flow paused, so that the trigger stores just so many events. */
async function heldUp(db, options) {
  const served = await capturing(db, { enabled: false });
  await pause(served, true);
  await served.restart(() => served.write("flow.yaml", db.flow(options)));
  return served;
}

postgresTest("a snapshot that is interrupted again and again gives each row and each change once", async () => {
  // The collation and the numbers sort otherwise than their spellings do.
  const db = database(`CREATE TABLE items (name text COLLATE "en-x-icu", n int, count int, PRIMARY KEY (name, n));
    ALTER TABLE items REPLICA IDENTITY FULL;
    INSERT INTO items SELECT name, n, 0 FROM unnest('{a,B,é,Z}'::text[]) name, generate_series(1, 1500) n`);
  await using served = await heldUp(db, { snapshot: true, max_backlog: 1 });
  for (let round = 1; round <= 3; round++) {
    await isHeldUp(served);
    await served.restart(() => {
      db.sql(`UPDATE items SET count = count + 1 WHERE n % 7 = ${round}; DELETE FROM items WHERE n % 100 = ${round}`);
      db.sql(
        `UPDATE items SET name = translate(name, 'aZ', 'Za'), n = n + 2000 WHERE n % 50 = ${10 + round} AND n < 2000`,
      );
      served.write("flow.yaml", db.flow({ snapshot: true, max_backlog: round < 3 ? round + 1 : 100 }));
    });
  }
  await pause(served, false);
  db.sql("UPDATE items SET count = -1 WHERE n = 1500");
  await mirrors(served, db);
  assert.ok(!served.changes().some(({ event }) => event === "truncated"));
  assert.ok(
    served.changes().some(({ event, new: now }) => event === "created" && now.count > 0),
    "it was not interrupted",
  );
});

postgresTest("an interrupted snapshot of a table without a key is taken back and read again", async () => {
  const db = database(
    "CREATE TABLE items AS SELECT generate_series(1, 3000) AS id; ALTER TABLE items REPLICA IDENTITY FULL",
  );
  await using served = await heldUp(db, { snapshot: true, max_backlog: 1 });
  await isHeldUp(served);
  await served.restart(() => db.sql("DELETE FROM items WHERE id > 2"));
  await pause(served, false);
  await eventually(() =>
    assert.deepEqual(served.changes().slice(-3).map(brief), ["truncated", "created 1", "created 2"])
  );
});

postgresTest("a large transaction is stored in parts, and goes on behind the last after a restart", async () => {
  const db = database(ITEMS);
  await using served = await heldUp(db, { max_backlog: 2 });
  db.sql(
    "INSERT INTO items SELECT generate_series(1, 4500); TRUNCATE items; INSERT INTO items SELECT generate_series(1, 1000)",
  );
  const end = db.sql("SELECT pg_current_wal_lsn()");
  await isHeldUp(served);
  await served.restart();
  await isHeldUp(served);
  assert.equal(db.ofSlot(`confirmed_flush_lsn < '${end}'`), "t");
  await pause(served, false);
  await eventually(() => assert.equal(db.ofSlot(`confirmed_flush_lsn >= '${end}'`), "t"));
  await served.restart();
  db.sql("DELETE FROM items WHERE id = 1");
  await mirrors(served, db);
  assert.equal(served.changes().length, 5502);
});

postgresTest(
  "it sits out the database's restarts and its timeout, and its slot advances while the tables are idle",
  async () => {
    using server = startPostgres({
      settings: { ...LOGICAL.settings, wal_sender_timeout: "200ms", max_slot_wal_keep_size: "32MB" },
    });
    const db = database(`${ITEMS} CREATE TABLE other (n int)`, server),
      add = (id) => db.sql(`INSERT INTO items VALUES (${id})`);
    await using served = await heldUp(db, { max_backlog: 1 });
    [1, 2, 3].forEach(add);
    await isHeldUp(served);
    const reader = db.ofSlot("active_pid"), reports = new Set();
    await eventually(() => assert.equal(reports.add(db.sql("SELECT reply_time FROM pg_stat_replication")).size, 3));
    assert.equal(db.ofSlot("active_pid"), reader);
    await pause(served, false);
    await mirrors(served, db);

    db.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_replication");
    add(4);
    await mirrors(served, db);
    // A crash takes the slot back to where it was last saved.
    server.stop("immediate");
    await served.failsWith(/no connection to PostgreSQL/);
    await served.restart();
    server.start();
    add(5);
    await mirrors(served, db);
    assert.equal(served.changes().length, 5);

    const idle = db.sql("INSERT INTO other SELECT generate_series(1, 1000); SELECT pg_current_wal_insert_lsn()");
    await eventually(() => assert.equal((db.sql("CHECKPOINT"), db.ofSlot(`restart_lsn > '${idle}'`)), "t"));

    await served.server.controlPlane.switchTrigger("flow", "postgres", "disabled");
    for (let count = 0; count < 4; count++) db.sql("INSERT INTO other VALUES (1); SELECT pg_switch_wal(); CHECKPOINT");
    await served.server.controlPlane.switchTrigger("flow", "postgres", "enabled");
    await served.failsWith(/max_slot_wal_keep_size.*if_lost: start_over/);
  },
);

postgresTest("a table that is replaced while it is read is noticed", async () => {
  const db = database(ITEMS);
  await using served = await capturing(db, { snapshot: true, if_lost: "start_over" });
  db.sql(`DROP TABLE items; ${ITEMS} INSERT INTO items VALUES (1, 'new')`);
  await served.got(["truncated", "created 1 new"]);
});

postgresTest("a change that is retried is overtaken neither by its row's next nor by a truncation", async () => {
  const db = database(ITEMS), random = seeded(1), arrived = [];
  const sink = callingSink((change) => {
    if (random(4) === 0) throw new RecordError("try again", { class: "io" });
    arrived.push(change);
  });
  const steps = [{ kind: "sink", type: "call", retry: { max: 30, backoff: "5ms" } }];
  await using _served = await capturing(db, {}, steps, { steps: [sink] });
  for (let round = 0; round < 3; round++) {
    db.sql(`TRUNCATE items; INSERT INTO items SELECT generate_series(1, 5), 'a'; UPDATE items SET name = 'b';
      UPDATE items SET id = id + 10 WHERE id < 3; DELETE FROM items WHERE id = 3; INSERT INTO items VALUES (3, 'c')`);
  }
  await eventually(() => assert.equal(arrived.length, 3 * 17));
  assert.deepEqual(sorted(replay(arrived)), sorted(rowsIn(db)));
});

for (const order of ["commit", "row"]) {
  postgresTest(`after an outage of the destination, many rows catch up in ${order} order`, async () => {
    const db = database(ITEMS), arrived = [];
    let isDown = true;
    const sink = callingSink((change) => {
      if (isDown) throw new RecordError("it is down", { class: "io", outage: true });
      arrived.push(change);
    });
    await using served = await capturing(db, { order }, [{ kind: "sink", type: "call" }], { steps: [sink] });
    const end = db.sql(`INSERT INTO items SELECT generate_series(1, 300), 'a'; UPDATE items SET name = 'b';
      DELETE FROM items WHERE id % 2 = 0; INSERT INTO items VALUES (301, 'last'); SELECT pg_current_wal_insert_lsn()`);
    await served.hasLogged(/it is down/);
    await eventually(() => assert.equal(db.ofSlot(`confirmed_flush_lsn >= '${end}'`), "t"));
    isDown = false;
    await eventually(() => assert.equal(arrived.length, 751));
    assert.deepEqual(sorted(replay(arrived)), sorted(rowsIn(db)));
    assert.equal(arrived.map(brief).indexOf("created 301 last"), order === "commit" ? 750 : 300);
  });
}

postgresTest("a transaction of a million rows goes through a heap that could not hold it", async () => {
  const db = database("CREATE TABLE items (id int)");
  const steps = [{ filter: "new.id % 100000 == 0" }, { kind: "sink", file: "out.jsonl" }];
  using folder = scratch({ "flow.yaml": db.flow({ events: "created" }, steps) });
  await using server = await spawnServer(folder, { before: "export DENO_V8_FLAGS=--max-old-space-size=128" });
  db.sql("INSERT INTO items SELECT generate_series(1, 1000000)");
  await eventually(() => assert.equal(recordsOf(folder, "out.jsonl").length, 10, server.log()), 180_000);
});

postgresTest("changes of different rows reach a database in their order, so that its constraints hold", async () => {
  const db = database(`${ITEMS} CREATE TABLE copy (id int PRIMARY KEY, name text UNIQUE)`);
  const steps = [{ kind: "sink", type: "db", url: db.url, table: "copy", upsert: true, row: "new" }];
  await using _served = await capturing(db, {}, steps);
  db.sql("INSERT INTO items VALUES (1, 'a'); UPDATE items SET name = 'b'; INSERT INTO items VALUES (2, 'a')");
  await eventually(() => assert.equal(db.sql("SELECT * FROM copy ORDER BY id"), "1|b\n2|a"));
});

if (hasPostgres) {
  natsTest("one node of a cluster reads the slot, and another goes on where it stopped", async () => {
    const db = database(`${ITEMS} INSERT INTO items VALUES (1, '0')`);
    await using nodes = await cluster({ "flow.yaml": db.flow({ snapshot: true }) }, { size: 2 });
    const count = (times) => db.sql("UPDATE items SET name = name::int + 1;".repeat(times));
    assert.match(nodes.nodes[1].server.triggers()[0].detail, /read by another node/);
    count(50);
    await nodes.nodes[0].stop();
    count(50);
    await eventually(() => assert.deepEqual(replay(nodes.written("out.jsonl")), [{ id: 1, name: "100" }]));
  });
}
