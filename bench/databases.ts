// The db sink against each bare driver's best bulk load into the same table, and the db source against each
// database's own client in writing that table as CSV, as whole processes.
//
//   deno task bundle && deno run -A bench/databases.ts [sqlite|postgres|mysql] [ROWS] [ROUNDS]

import { createReadStream } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { pipeline } from "node:stream/promises";
import mysql2 from "mysql2/promise";
import postgres from "postgres";
import { clientCommand, mysql, startMysql } from "../tests/support/mysql.ts";
import { psql, startPostgres } from "../tests/support/postgres.ts";
import { measure, METERED, quote, shell, WORK } from "./measure.ts";
import { ordersFile } from "./orders.ts";
import { denoRun, flowFile, printComparison, SOHARA } from "./report.ts";

const ROWS_PER_STATEMENT = 50;
const SUMMARY = "select count(*), sum(id), sum(qty), round(sum(price)), max(email), count(distinct at) from orders";

/** The least that a program must do: one transaction, no quotes in the CSV, no checks. SQLite converts the numbers. */
async function bareSqlite(path: string, input: string): Promise<void> {
  using database = new DatabaseSync(path);
  database.exec(`create table orders (id integer, at text, customer text, email text, country text, status text,
    sku text, qty integer, price real); begin`);
  const insert = (rows: number) =>
    database.prepare(`insert into orders values ${Array(rows).fill("(?,?,?,?,?,?,?,?,?)")}`);
  const many = insert(ROWS_PER_STATEMENT), width = 9 * ROWS_PER_STATEMENT;
  let rest = "", cells: string[] = [], at = 9;
  for await (const text of createReadStream(input, { encoding: "utf8", highWaterMark: 2 ** 18 })) {
    cells = cells.concat((rest + text).replaceAll("\n", ",").split(","));
    rest = cells.pop()!;
    for (; at + width <= cells.length; at += width) many.run(...cells.slice(at, at + width));
    [cells, at] = [cells.slice(at), 0];
  }
  if (cells.length > 0) insert(cells.length / 9).run(...cells);
  database.exec("commit");
}

/** The file's bytes go straight into one `COPY`, and the server does all the work. */
async function barePostgres(url: string, input: string): Promise<void> {
  const sql = postgres(url);
  await sql`create table orders (id bigint, at timestamptz, customer text, email text, country text, status text,
    sku text, qty bigint, price numeric)`;
  await pipeline(createReadStream(input), await sql`copy orders from stdin (format csv, header)`.writable());
  await sql.end();
}

/** Inserts of many rows in one transaction. `LOAD DATA LOCAL` is off by default in MySQL, and only warns of bad values. */
async function bareMysql(url: string, input: string): Promise<void> {
  const connection = await mysql2.createConnection(url);
  await connection.query(`create table orders (id bigint, at timestamp(6) null, customer longtext, email longtext,
    country longtext, status longtext, sku longtext, qty bigint, price double) charset utf8mb4`);
  await connection.query("set time_zone = '+00:00'");
  await connection.query("begin");
  let rest = "", header = 1, running: Promise<unknown> | undefined;
  for await (const text of createReadStream(input, { encoding: "utf8", highWaterMark: 2 ** 18 })) {
    const lines = (rest + text).split("\n");
    rest = lines.pop()!;
    const rows = lines.slice(header).map((line) => line.replace("Z,", ",").split(","));
    const sql = connection.format("insert into orders values ?", [rows]);
    await running;
    [running, header] = [connection.query(sql), 0];
  }
  await running;
  await connection.query("commit");
  await connection.end();
}

const BARE = { sqlite: bareSqlite, postgres: barePostgres, mysql: bareMysql };

interface Target {
  name: keyof typeof BARE;
  option: "path" | "url";
  /** One database for Sohara, and one for the bare driver. */
  places: string[];
  clear(place: string): void;
  summary(place: string): string;
  /** The command of the database's own client that prints the table as CSV, or else with tabs. */
  dump(place: string): string;
}

function compare({ name, option, places, clear, summary, dump }: Target, rows: number, rounds: number): void {
  const flow = flowFile(`to_${name}`, [`{ kind: sink, type: db, ${option}: "${places[0]}", table: orders }`]);
  const source = `{ kind: source, type: db, ${option}: "${places[0]}", query: select * from orders }`;
  const dumps = [`${SOHARA} run ${flowFile(`from_${name}`, [source])} --to csv --quiet`, dump(places[0])];
  const self = denoRun(import.meta.filename!);
  for (const count of [Math.round(rows / 10), rows]) {
    shell(`head -n ${count + 1} ${quote(ordersFile())} > load.csv`);
    const commands = [`${SOHARA} run ${flow} load.csv --quiet`, `${self} bare ${name} ${quote(places[1])} load.csv`];
    const loads = measure(commands.map((command) => `${METERED} ${command}`), rounds, (i) => clear(places[i]));
    if (summary(places[0]) !== summary(places[1])) throw new Error(`the tables differ: ${places.map(summary)}`);
    printComparison(`CSV to ${name}, ${count} rows`, loads[0], loads[1]);
    const [ours, client] = measure(dumps.map((dump) => `${METERED} ${dump} > load.csv`), rounds, () => {});
    printComparison(`${name} to CSV, ${count} rows`, ours, client);
  }
  places.forEach(clear);
}

function main(only = "", rows = "2000000", rounds = "3"): void {
  if ("sqlite".includes(only)) {
    const summary = (path: string) => {
      using database = new DatabaseSync(path);
      return JSON.stringify(database.prepare(SUMMARY).get());
    };
    const places = [`${WORK}/ours.db`, `${WORK}/bare.db`], clear = (path: string) => shell(`rm -f ${quote(path)}*`);
    const dump = (path: string) => `sqlite3 -csv -header ${quote(path)} 'select * from orders'`;
    compare({ name: "sqlite", option: "path", places, clear, summary, dump }, Number(rows), Number(rounds));
  }
  if ("postgres".includes(only)) {
    using server = startPostgres({ isDurable: true });
    const places = [server.newDatabase(), server.newDatabase()], summary = (url: string) => psql(url, SUMMARY);
    const clear = (url: string) => psql(url, "drop table if exists orders; checkpoint");
    const dump = (url: string) => `psql -X ${quote(url)} -c '\\copy orders to stdout csv header'`;
    compare({ name: "postgres", option: "url", places, clear, summary, dump }, Number(rows), Number(rounds));
  }
  if ("mysql".includes(only)) {
    using server = startMysql({ isDurable: true });
    const places = [server.newDatabase(), server.newDatabase()], summary = (url: string) => mysql(url, SUMMARY);
    const clear = (url: string) => mysql(url, "drop table if exists orders");
    const dump = (url: string) => `${clientCommand(url).map(quote).join(" ")} --quick -e 'select * from orders'`;
    compare({ name: "mysql", option: "url", places, clear, summary, dump }, Number(rows), Number(rounds));
  }
}

const [mode, name, place, input] = Deno.args;
if (mode === "bare") await BARE[name as Target["name"]](place, input);
else main(...Deno.args);
