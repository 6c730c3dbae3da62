import assert from "node:assert/strict";
import { eventually } from "../../server/support.ts";
import { scratch, sohara } from "../../support/cli.ts";
import { postgresTest, psql, startPostgres } from "../../support/postgres.ts";
import { capturing, database, ITEMS, refusal } from "./support.ts";

const adviceIn = (message) => /run: (.*)$/.exec(message)[1].split("; ");

postgresTest("a missing setting and missing rights get the SQL that mends them all", async () => {
  using server = startPostgres({ settings: { max_replication_slots: 2 } });
  const db = database(
    `CREATE ROLE "The app" LOGIN PASSWORD 'secret'; CREATE SCHEMA shop;
    CREATE TABLE shop.items (id int PRIMARY KEY); INSERT INTO shop.items VALUES (1);
    ALTER TABLE shop.items ENABLE ROW LEVEL SECURITY`,
    server,
  );
  const options = { url: db.url.replace(/sohara:.*@/, "The%20app:secret@"), tables: "shop.items", snapshot: true };
  const advice = adviceIn(await refusal(db, options));
  assert.deepEqual(advice.map((sql) => sql.replace(", publish_generated_columns = stored", "")), [
    "ALTER SYSTEM SET wal_level = logical",
    "ALTER TABLE shop.items REPLICA IDENTITY FULL",
    'GRANT USAGE ON SCHEMA shop TO "The app"',
    'GRANT SELECT ON shop.items TO "The app"',
    'ALTER ROLE "The app" BYPASSRLS',
    `CREATE PUBLICATION "${db.slot}" FOR TABLE ONLY shop.items WITH (publish = 'insert, update, delete, truncate')`,
    'ALTER ROLE "The app" REPLICATION;',
  ]);
  advice.forEach(db.sql);
  server.stop("fast");
  server.start();
  db.sql("SELECT pg_create_physical_replication_slot('other')");
  assert.deepEqual(adviceIn(await refusal(db, options)), ["ALTER SYSTEM SET max_replication_slots = 12;"]);
  db.sql("SELECT pg_drop_replication_slot('other')");
  // The last try made the slot, from another data folder.
  await using served = await capturing(db, { ...options, adopt_slot: true });
  db.sql("DELETE FROM shop.items");
  await served.got(["created 1", "deleted 1"]);
});

postgresTest("no table is published in a way that would fail the application's updates", async () => {
  const db = database(`CREATE TABLE items (id int); INSERT INTO items VALUES (1);
    CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE); CREATE TABLE parted (id int) PARTITION BY LIST (id)`);
  for (const tables of ["items", "deferred"]) {
    assert.match(await refusal(db, { tables, old: "key" }), /has no replica identity.*FULL;$/);
  }
  assert.match(await refusal(db, { tables: "parted" }), /updates of each new partition would fail/);
  assert.equal(db.sql("SELECT count(*) FROM pg_publication") + db.ofSlot("count(*)"), "00");
  await using served = await capturing(db, { events: "created", tables: ["items", "parted"] });
  db.sql("UPDATE items SET id = 2; DELETE FROM items; INSERT INTO items VALUES (3)");
  await served.got(["created 3"]);
  served.write("flow.yaml", db.flow({ tables: "items" }));
  await served.failsWith(/has no replica identity/);
  db.sql("UPDATE items SET id = 4");
});

postgresTest("what can't be captured is refused with the reason", async () => {
  const db = database(`${ITEMS} CREATE VIEW seen AS SELECT 1; CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY)`);
  for (
    const [options, reason] of [
      [{ tables: "itemz" }, /has no table "itemz"\. Did you mean "items"/],
      [{ tables: "seen" }, /"seen" is not a table/],
      [{ tables: "scratch" }, /ALTER TABLE public.scratch SET LOGGED/],
      [{ tables: ["items", "public.Items"] }, /have the same rows/],
      [{ fields: "nane" }, /no table has such a column\. Did you mean "name"/],
    ]
  ) assert.match(await refusal(db, options), reason);
  await using _first = await capturing(db);
  assert.match(await refusal(db), /is being read by its process \d+\. Each reader needs a `slot` of its own/);
  assert.match(await refusal(database(ITEMS), { slot: db.slot }), /is for another database/);
});

Deno.test("the checker refuses options that can't work", async () => {
  const trigger = { type: "postgres", url: "postgres://localhost/shop", tables: "items" };
  const mistakes = [
    [{ url: "mysql://localhost/shop" }, /write it as postgres:/],
    [{ tables: [] }, /at least one table/],
    [{ slot: "x'; DROP" }, /lower-case letters, digits and underscores/],
    [{ fields: "name", old: "key" }, /compares whole rows/],
    [{ fields: "name", events: "created" }, /picks among updates/],
    [{ snapshot: true, events: "deleted" }, /"snapshot" would do nothing/],
  ];
  const triggers = mistakes.map(([options], index) => ({ id: `t${index}`, ...trigger, ...options }));
  using folder = scratch({
    "flow.yaml": JSON.stringify({ triggers, steps: [{ kind: "sink", type: "noop" }] }, null, 1),
  });
  const { stderr } = await sohara(["check", "flow.yaml"], folder);
  for (const [, message] of mistakes) assert.match(stderr, message);
});

postgresTest("a trigger that is switched off or taken out leaves its slot, says so, and can go on", async () => {
  const db = database(`${ITEMS} INSERT INTO items VALUES (1, 'a')`);
  await using served = await capturing(db, { snapshot: true });
  const warnings = () => served.logs.filter(({ message }) => message.startsWith("no trigger reads"));
  await served.got(["created 1 a"]);
  await served.server.controlPlane.switchTrigger("flow", "postgres", "disabled");
  await eventually(() => assert.equal(warnings().length, 1));
  db.sql("INSERT INTO items VALUES (2, 'b')");
  await served.server.controlPlane.switchTrigger("flow", "postgres", "enabled");
  await served.got(["created 1 a", "created 2 b"]);
  await served.restart(() =>
    served.write("flow.yaml", "triggers: [{ type: manual }]\nsteps: [{ kind: sink, type: noop }]")
  );
  await eventually(() => assert.equal(warnings().length, 2));
  adviceIn(warnings()[1].message).forEach((sql) => psql(db.url, sql));
  assert.equal(db.sql("SELECT count(*) FROM pg_publication") + db.ofSlot("count(*)"), "00");
});

const LOSSES = {
  "dropped": [({ slot }) => `SELECT pg_drop_replication_slot('${slot}')`, /it was dropped/],
  "read by another program": [
    ({ slot }) => `SELECT pg_replication_slot_advance('${slot}', pg_current_wal_lsn())`,
    /something else has read it/,
  ],
  "robbed of its publication": [
    ({ slot }) => `DROP PUBLICATION ${slot}; UPDATE items SET name = 'b'`,
    /taken out of the publication/,
  ],
};

for (const [name, [sqlOf, reason]] of Object.entries(LOSSES)) {
  postgresTest(`a slot that was ${name} stops the trigger, until it may start over`, async () => {
    const db = database(`${ITEMS} INSERT INTO items VALUES (1, 'a')`);
    await using served = await capturing(db, { snapshot: true });
    await served.got(["created 1 a"]);
    await served.restart(async () => {
      served.write("other.yaml", "triggers: [{ type: manual }]\nsteps: [{ kind: sink, type: noop }]");
      await eventually(() => assert.equal(db.ofSlot("active"), "f"));
      db.sql("UPDATE items SET id = 2, name = 'b'");
      db.sql(sqlOf(db));
    });
    await served.failsWith(reason);
    await served.restart(() => served.write("flow.yaml", db.flow({ snapshot: true, if_lost: "start_over" })));
    db.sql("INSERT INTO items VALUES (3, 'c')");
    await served.got(["created 1 a", "truncated", "created 2 b", "created 3 c"]);
  });
}
