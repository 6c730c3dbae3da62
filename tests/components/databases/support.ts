import { DatabaseSync } from "node:sqlite";
import { toJson } from "../../../src/data/json_write.ts";
import { checkFlow } from "../../../src/flow/mod.ts";
import { builtInRegistry } from "../../../src/runtime/registry.ts";
import { runPlan } from "../../../src/runtime/run.ts";
import { scratch } from "../../support/cli.ts";
import { postgresTest, psql, sharedPostgres } from "../../support/postgres.ts";

export const registry = builtInRegistry();

/** An empty database and a folder for flows. `sql` goes around Sohara, and gives a line per row as `psql` does. */
function bench(folder, address, sql) {
  /** Gives the outcome, with the lines of each `collect` sink under its id. */
  async function attempt(steps, rest = {}, options = {}) {
    const placed = steps.map((step) => step.type === "db" ? { ...address, ...step } : step);
    const { plan } = await checkFlow({ steps: placed, ...rest }, { registry, folder: folder.cwd });
    const outcome = await runPlan(plan, { registry, threads: 1, log() {}, data: folder.path(".sohara"), ...options });
    const lines = Array.from(outcome.collected, ([id, records]) => [id, records.map(toJson)]);
    return { out: [], errors: [], ...outcome, ...Object.fromEntries(lines) };
  }
  async function run(...args) {
    const outcome = await attempt(...args);
    if (outcome.error) throw outcome.error;
    return outcome;
  }
  /** A source of CSV or JSON Lines. */
  function input(text) {
    const path = /^[{[\d]/.test(text) ? "in.jsonl" : "in.csv";
    folder.write(path, text);
    return { kind: "source", type: "file", path };
  }
  const sink = (options) => ({ kind: "sink", type: "db", table: "t", ...options });
  return {
    ...folder,
    text: folder.read,
    address,
    isSqlite: !address.url,
    sql,
    attempt,
    run,
    input,
    load: (text, options) => run([input(text), sink(options)]),
    /** Loads what can be loaded, and gives the messages for the rest. */
    async loadSome(text, options) {
      const { errors } = await run([input(text), sink({ errors_to: "errors", ...options }), collect("errors")]);
      return errors.map((line) => JSON.parse(line)).map(({ line, error }) => `${line}: ${error}`);
    },
    read: async (query, params) => (await run([source(query, params), collect()])).out,
    types: (table = "t") =>
      sql(
        address.url
          ? `select string_agg(atttypid::regtype::text, ', ' order by attnum) from pg_attribute
             where attrelid = '${table}'::regclass and attnum > 0`
          : `select group_concat(type, ', ') from pragma_table_info('${table}')`,
      ),
  };
}

export const source = (query, params) => ({ kind: "source", type: "db", query, ...params && { params } });
export const collect = (id = "out") => ({ id, kind: "sink", type: "collect" });

export function onSqlite() {
  const folder = scratch(), path = folder.path("a.db");
  return bench(folder, { path }, (sql) => {
    using database = new DatabaseSync(path);
    database.exec("PRAGMA busy_timeout = 5000");
    if (!/^select/.test(sql)) return database.exec(sql) ?? "";
    const statement = database.prepare(sql);
    statement.setReadBigInts(true);
    statement.setReturnArrays(true);
    return statement.all().map((row) => row.map((cell) => cell ?? "NULL").join("|")).join("\n");
  });
}

export function onPostgres(server = sharedPostgres()) {
  const url = server.newDatabase();
  return bench(scratch(), { url }, (sql) => psql(url, sql));
}

export function testSqlite(name, fn) {
  Deno.test(`SQLite: ${name}`, async () => {
    using db = onSqlite();
    await fn(db);
  });
}

export function testPostgres(name, fn) {
  postgresTest(`PostgreSQL: ${name}`, async () => {
    using db = onPostgres();
    await fn(db);
  });
}

export function testBoth(name, fn) {
  testSqlite(name, fn);
  testPostgres(name, fn);
}

export function lines(count, line) {
  return Array.from({ length: count }, (_, index) => line(index)).join("\n");
}
