// Kills `sohara serve` while it mirrors the tables of pgbench under load, and compares the copies with the tables.
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { replay } from "../../tests/components/capture/support.ts";
import { eventually, recordsOf } from "../../tests/server/support.ts";
import { scratch } from "../../tests/support/cli.ts";
import { mysql, startMysql } from "../../tests/support/mysql.ts";
import { bin, psql, startPostgres } from "../../tests/support/postgres.ts";
import { serve, sleep, until, whole } from "../serve/process.ts";
import type { Scenario } from "./harness.ts";

/** The first column of each is its key. */
const TABLES = {
  pgbench_accounts: "aid, bid, filler, abalance",
  pgbench_branches: "bid, bbalance",
  pgbench_tellers: "tid, bid, tbalance",
  pgbench_history: "id, tid, bid, aid, delta",
  notes: "id, edits, price, body",
};

const SCHEMA = `ALTER TABLE pgbench_history ADD id bigserial PRIMARY KEY;
  CREATE TABLE notes (id int PRIMARY KEY, edits int, price numeric(12, 2), body text);
  ${Object.keys(TABLES).map((table) => `ALTER TABLE ${table} REPLICA IDENTITY FULL;`).join("\n")}`;

/** What pgbench's own transaction lacks: deletes, keys that change, decimals, and values stored out of line. */
const NOTES = `\\set id random(1, 50)
  INSERT INTO notes SELECT :id, 0, :id + 0.25, string_agg(md5(random()::text), '') FROM generate_series(1, 200)
    ON CONFLICT (id) DO UPDATE SET edits = notes.edits + 1;
  DELETE FROM notes WHERE id = -:id;
  UPDATE notes SET id = -id WHERE id = :id AND edits > 1;`;

const TRANSACTIONS_A_SECOND = 50;
/** The row that is written last. The copies are compared once it has been through. */
const LAST = 1000;

function flowFor(url: string, copies: object[]): string {
  const steps = copies.map((address, index) => ({
    ...{ id: `copy-${index}`, kind: "sink", type: "db", ...address, table: "${table}" },
    ...{ upsert: true, row: "new ?? old", delete: 'event == "deleted"' },
  })).concat({ id: "log", kind: "sink", type: "file", path: "changes.jsonl" } as never);
  const trigger = { type: "postgres", url, tables: Object.keys(TABLES), snapshot: true, to: steps.map(({ id }) => id) };
  return JSON.stringify({ triggers: [trigger], steps });
}

/** `accounts` is at most the 100,000 that pgbench makes. */
export function mirror(accounts: number): Scenario {
  return {
    name: "mirror: PostgreSQL into MySQL and SQLite",
    async run(random, kills) {
      using source = startPostgres({ settings: { wal_level: "logical" } });
      using target = startMysql();
      const url = source.newDatabase(), mysqlUrl = target.newDatabase();
      using folder = scratch({
        "mirror.yaml": flowFor(url, [{ url: mysqlUrl }, { path: "mirror.db" }]),
        "notes.sql": NOTES,
      });
      const pgbench = (...args: string[]) =>
        new Deno.Command(`${bin}/pgbench`, { args: [...args, url], cwd: folder.cwd, stdout: "null", stderr: "null" })
          .spawn();
      assert.ok((await pgbench("-i").status).success);
      psql(url, `DELETE FROM pgbench_accounts WHERE aid % ${100_000 / accounts} <> 0; ${SCHEMA}`);
      const load = () =>
        pgbench(
          "-n",
          "-c",
          "2",
          "-T",
          "3600",
          "-R",
          `${TRANSACTIONS_A_SECOND}`,
          "-b",
          "tpcb-like@3",
          "-f",
          "notes.sql",
          `--random-seed=${random(1e6)}`,
        );

      for (let kill = 0; kill < kills; kill++) {
        await using _load = load();
        await using server = serve(folder.cwd);
        // Some kills come during start-up, and others as soon as the first rows are stored.
        if (random(8) > 0) await server.printed(/(ready)/);
        await sleep(random(2) * random(1200));
        if (random(10) === 0) {
          source.stop("immediate");
          source.start();
          await sleep(random(1000));
        }
        assert.equal((await server.stop("SIGKILL")).signal, "SIGKILL", server.output);
        assert.doesNotMatch(server.output, /dead letter|"error"/);
      }

      await using server = serve(folder.cwd);
      await server.printed(/(ready)/);
      await until(
        "the load to end",
        () => psql(url, "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'") === "0",
      );
      psql(url, `INSERT INTO notes VALUES (${LAST}, 0, 0.25, 'last')`);
      await until("the last change", async () => {
        await sleep(200);
        return (await Deno.readTextFile(folder.path("changes.jsonl")).catch(String)).includes('"body":"last"');
      }, 600);
      const selects = Object.entries(TABLES).map(([table, columns]) => `SELECT ${columns} FROM ${table} ORDER BY 1`);
      const expected = selects.map((select) => linesOf(psql(url, select)));
      await eventually(() => {
        using sqlite = new DatabaseSync(folder.path("mirror.db"), { readOnly: true });
        selects.forEach((select, index) => {
          assert.deepEqual(linesOf(mysql(mysqlUrl, select)), expected[index], `MySQL differs in: ${select}`);
          const rows = sqlite.prepare(select).all().map((row) => Object.values(row).join("|"));
          assert.deepEqual(linesOf(rows.join("\n")), expected[index], `SQLite differs in: ${select}`);
        });
      });
      assert.equal((await server.stop()).code, 0, server.output);

      // A copy would hide a change that came twice, or was missed and then overwritten.
      const changes = recordsOf(folder, "changes.jsonl");
      Object.keys(TABLES).forEach((table, index) =>
        assert.equal(replay(changes, table).length, expected[index].length)
      );
      return `${kills} kills; both copies have the same ${
        whole(expected.flat().length)
      } rows as the tables, and each ` +
        `of ${whole(changes.length)} changes follows from the one before`;
    },
  };
}

function linesOf(text: string): string[] {
  return text.split("\n").filter(Boolean);
}
