// The postgres trigger against pg_recvlogical. Each writes the same changes to a file, from a slot of its own, and is timed
// as a whole process from its start until the last change is there.
//
//   deno task bundle && SOHARA_BIN=dist/sohara.js deno run -A bench/capture.ts [ROWS] [JOB, from 0]

import { scratch } from "../tests/support/cli.ts";
import { bin, psql, startPostgres } from "../tests/support/postgres.ts";
import { printRow } from "./report.ts";
import { lineCounter, serve, until, whole } from "./serve/process.ts";

const rows = Number(Deno.args[0] ?? 1_000_000);

const TABLE = `CREATE TABLE orders (id bigint PRIMARY KEY, at timestamptz, customer text, email text, country text,
  status text, sku text, qty int, price numeric(10, 2)); ALTER TABLE orders REPLICA IDENTITY FULL`;

const insert = (from: string | number, to: string | number) =>
  `INSERT INTO orders SELECT n, '2026-01-01'::timestamptz + n * interval '1 second', 'customer ' || n % 5000,
    'user' || n % 5000 || '@example.com', 'DE', 'open', 'SKU-' || n % 997, n % 9, n % 10000 / 100.0
    FROM generate_series(${from}, ${to}) n`;

const inTransactionsOf = (size: number, statement: string) =>
  `DO $$ BEGIN FOR i IN 1..${rows} BY ${size} LOOP ${statement}; COMMIT; END LOOP; END $$`;

/** `before` runs before the slots are made. Without `changes`, the trigger takes a snapshot. */
const JOBS: { name: string; before?: string; changes?: string }[] = [
  { name: "Inserts, in one transaction", changes: insert(1, rows) },
  { name: "Inserts, a transaction each", changes: inTransactionsOf(1, insert("i", "i")) },
  {
    name: "Updates, 100 in a transaction",
    before: insert(1, rows),
    changes: inTransactionsOf(100, "UPDATE orders SET status = 'paid' WHERE id BETWEEN i AND i + 99"),
  },
  { name: "A snapshot, against `COPY`", before: insert(1, rows) },
];

async function timed(program: string, args: string[], cwd: string): Promise<number> {
  const start = performance.now(),
    { success, stderr } = await new Deno.Command(`${bin}/${program}`, { args, cwd }).output();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  return (performance.now() - start) / 1000;
}

using database = startPostgres({ settings: { wal_level: "logical", max_wal_size: "4GB" } });
printRow([`${whole(rows)} rows`, "Rows a second", "Seconds", "CPU seconds", "Peak MB", "Peer's seconds"], true);
for (const [index, { name, before, changes }] of JOBS.entries()) {
  if (Deno.args[1] && Number(Deno.args[1]) !== index) continue;
  const url = database.newDatabase(),
    trigger = { type: "postgres", url, tables: "orders", slot: "ours", adopt_slot: true, snapshot: !changes };
  using folder = scratch({
    "flow.yaml": JSON.stringify({ triggers: [trigger], steps: [{ kind: "sink", file: "out.jsonl" }] }),
  });
  for (const sql of [TABLE, before ?? "", "CREATE PUBLICATION ours FOR TABLE orders"]) psql(url, sql);
  for (const slot of ["ours", "peer"]) psql(url, `SELECT pg_create_logical_replication_slot('${slot}', 'pgoutput')`);
  psql(url, changes ?? "");
  const end = psql(url, "CHECKPOINT; SELECT pg_current_wal_lsn()");
  const peer = await (changes
    ? timed("pg_recvlogical", [
      "-d",
      url,
      "-S",
      "peer",
      "--start",
      "-E",
      end,
      "-o",
      "proto_version=1",
      "-o",
      "publication_names=ours",
      "-f",
      "peer.out",
    ], folder.cwd)
    : timed("psql", ["-Xc", "COPY orders TO STDOUT", "-o", "peer.out", url], folder.cwd));

  const start = performance.now(), countLines = lineCounter(folder.path("out.jsonl"));
  await using server = serve(folder.cwd);
  let megabytes = 0;
  await until(
    "the last change",
    () => (megabytes = Math.max(megabytes, server.megabytes()), countLines() >= rows),
    600,
  );
  const seconds = (performance.now() - start) / 1000, cpuSeconds = server.cpuSeconds();
  await server.stop();
  if (countLines() !== rows) {
    throw new Error(`${countLines()} changes were written`);
  }
  printRow([name, whole(rows / seconds), seconds.toFixed(1), cpuSeconds.toFixed(1), whole(megabytes), peer.toFixed(1)]);
  await until("the slot to be released", () => psql(url, "SELECT bool_or(active) FROM pg_replication_slots") === "f");
  psql(url, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots");
}
