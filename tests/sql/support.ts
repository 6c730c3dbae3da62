import { DatabaseSync } from "node:sqlite";
import { parseJson } from "../../src/data/json_read.ts";
import { toJson } from "../../src/data/json_write.ts";
import { DIALECTS, realDatabases } from "../../src/sql/mod.ts";
import { recordsOf } from "../../src/sql/rows.ts";
import { mysql, mysqlTest, sharedMysql } from "../support/mysql.ts";
import { postgresTest, psql, sharedPostgres } from "../support/postgres.ts";

/**
 * By dialect: `test` declares a test, and `create` makes an empty database. Its `sql` goes around Sohara, and gives a
 * line per row as `psql` does.
 */
export const FIXTURES = {
  SQLite: {
    test: Deno.test,
    create(folder) {
      const path = folder.path("a.db"), sql = (text) => querySqlite(path, text);
      const types = (table) => sql(`select group_concat(type, ', ') from pragma_table_info('${table}')`);
      return { address: { path }, sql, types };
    },
  },
  PostgreSQL: {
    test: postgresTest,
    create(_folder, server = sharedPostgres()) {
      const url = server.newDatabase(), sql = (text) => psql(url, text);
      const types = (table) =>
        sql(`select string_agg(atttypid::regtype::text, ', ' order by attnum) from pg_attribute
             where attrelid = '${table}'::regclass and attnum > 0`);
      return { address: { url }, sql, types };
    },
  },
  MySQL: {
    test: mysqlTest,
    create(_folder, server = sharedMysql()) {
      const url = server.newDatabase(), sql = (text) => mysql(url, text);
      const types = (table) =>
        sql(`select group_concat(data_type order by ordinal_position separator ', ') from information_schema.columns
             where table_schema = database() and table_name = '${table}'`);
      return { address: { url }, sql, types };
    },
  },
};

function querySqlite(path, sql) {
  using database = new DatabaseSync(path);
  database.exec("PRAGMA busy_timeout = 5000");
  if (!/^select/.test(sql)) return database.exec(sql) ?? "";
  const statement = database.prepare(sql);
  statement.setReadBigInts(true);
  statement.setReturnArrays(true);
  return statement.all().map((row) => row.map((cell) => cell ?? "NULL").join("|")).join("\n");
}

/** Calls `declare` for each registered database. */
export function forEachDialect(declare) {
  for (const dialect of DIALECTS) {
    if (!FIXTURES[dialect.name]) throw new Error(`add ${dialect.name} to FIXTURES in tests/sql/support.ts`);
    declare(dialect, FIXTURES[dialect.name]);
  }
}

export async function connect(address, cleanUp) {
  const database = await realDatabases.open(address, "create");
  return {
    database,
    json: async (sql, params = "[]") => toJson(recordsOf(await database.query(sql, parseJson(params)))),
    async [Symbol.asyncDispose]() {
      await database.close();
      cleanUp?.();
    },
  };
}
