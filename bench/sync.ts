// A source with `incremental` against the same source without it, into an appended file, as whole processes: the first
// sync, and a later one that finds nothing new.
//
//   deno task bundle && deno run -A bench/sync.ts [ROWS] [ROUNDS]

import { DatabaseSync } from "node:sqlite";
import { psql, startPostgres } from "../tests/support/postgres.ts";
import { measure, METERED, shell, WORK } from "./measure.ts";
import { printRow, SOHARA } from "./report.ts";

const PAGE = 1000, FIRST_SECOND = 1_700_000_000;

/** The order with each id has changed in the second of that id. */
function serve(rows: number): void {
  Deno.serve({ hostname: "127.0.0.1", port: 0, onListen: ({ port }) => console.log(port) }, (request) => {
    const query = new URL(request.url).searchParams, since = Date.parse(query.get("since")!) / 1000 - FIRST_SECOND;
    const start = Number(query.get("cursor") ?? (since || 0)), end = Math.min(start + PAGE, rows);
    const orders = Array.from({ length: end - start }, (_, index) => {
      const id = start + index, updated_at = new Date(1000 * (FIRST_SECOND + id)).toISOString();
      return { id, updated_at, email: `user${id}@example.com`, status: "paid", qty: id % 9 };
    });
    return Response.json({ orders, next: end < rows ? end : null });
  });
}

function compare(name: string, source: object, incremental: object, rounds: number, checkpoint?: object): void {
  const commands = [undefined, incremental].map((incremental, index) => {
    const steps = [{ kind: "source", ...source, incremental }, { file: `${index}.jsonl`, append: true }];
    Deno.writeTextFileSync(`${WORK}/${index}.yaml`, JSON.stringify({ checkpoint, steps }));
    return `${METERED} ${SOHARA} run ${index}.yaml --quiet`;
  });
  const first = measure(commands, rounds, (index) => shell(`rm -rf .sohara ${index}.jsonl`));
  const later = measure([commands[1]], rounds, () => {});
  shell("cmp 0.jsonl 1.jsonl");
  printRow([
    name,
    ...[...first, ...later].map(({ seconds, cpuSeconds, megabytes }) =>
      `${seconds.toFixed(2)} s (${cpuSeconds.toFixed(2)} CPU), ${megabytes.toFixed(0)} MB`
    ),
  ]);
}

async function main(rows = "1000000", rounds = "3"): Promise<void> {
  printRow([`${rows} rows`, "Without", "First sync", "Nothing new"], true);
  const count = Number(rounds), query = "select * from orders", byTime = { field: "updated_at" };
  const table = (time: string) =>
    `create table orders as with recursive n(id) as (select 0 union all select id + 1 from n where id + 1 < ${rows})
     select id, ${time} as updated_at, 'user' || id || '@example.com' as email, 'paid' as status, id % 9 as qty from n;
     create index changes on orders (updated_at); analyze`;
  {
    using database = new DatabaseSync(`${WORK}/shop.db`);
    database.exec(table(`strftime('%Y-%m-%dT%H:%M:%SZ', ${FIRST_SECOND} + id, 'unixepoch')`));
  }
  compare("SQLite", { type: "db", path: "shop.db", query }, byTime, count);
  compare("SQLite, with `checkpoint`", { type: "db", path: "shop.db", query }, byTime, count, { interval: "30s" });
  compare("SQLite, all at one value", { type: "db", path: "shop.db", query }, { field: "status" }, count);
  using postgres = startPostgres();
  const url = postgres.newDatabase();
  psql(url, table(`to_timestamp(${FIRST_SECOND} + id)`));
  compare("PostgreSQL", { type: "db", url, query }, byTime, count);

  const args = ["run", "-A", import.meta.filename!, "serve", rows];
  await using server = new Deno.Command(Deno.execPath(), { args, stdout: "piped" }).spawn();
  const port = new TextDecoder().decode((await server.stdout.getReader().read()).value).trim();
  const pages = { type: "http", url: `http://127.0.0.1:${port}/`, items: "orders", paginate: { cursor: "next" } };
  compare("HTTP pages", pages, { ...byTime, param: "since" }, count);
}

if (Deno.args[0] === "serve") {
  Deno.addSignalListener("SIGTERM", () => Deno.exit());
  serve(Number(Deno.args[1]));
} else await main(...Deno.args);
