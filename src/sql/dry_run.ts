import { existsSync } from "node:fs";
import type { Address, Database, Databases } from "../contracts/database.ts";
import { Mutex } from "../util/mutex.ts";
import type { Dialect } from "./dialect.ts";
import { dialectOf, realDatabases } from "./mod.ts";
import { tokensOf } from "./statement.ts";

const CONTROLS_TRANSACTION = /^(begin|start|commit|end|rollback|abort|savepoint|release)$/i;

/** The databases of one dry run. It changes none, except for files that did not exist before it. */
export function dryRunDatabases(): Databases {
  const existed = new Map<string, boolean>();
  const isProtected = ({ path }: Address) => path === undefined || existed.getOrInsert(path, existsSync(path));
  return {
    async open(address, access, placement) {
      const mustRollBack = access !== "read" && isProtected(address);
      const database = await realDatabases.open(address, access, placement);
      return mustRollBack ? rollingBack(database, dialectOf(address)) : database;
    },
    openTable: async (address, name) => isProtected(address) ? undefined : await realDatabases.openTable(address, name),
  };
}

/** Each statement gives its result, and is then rolled back. One that can't be is not run. */
function rollingBack(database: Database, dialect: Dialect): Database {
  const mutex = new Mutex();
  return {
    query: (sql, params, signal) =>
      mutex.run(async () => {
        const firstWord = tokensOf(sql, dialect)[0]?.[0] ?? "";
        if (CONTROLS_TRANSACTION.test(firstWord) || dialect.canRollBack?.(firstWord) === false) {
          return { columns: [], rows: [] };
        }
        await database.query("BEGIN");
        return await database.query(sql, params, signal).finally(() => database.query("ROLLBACK"));
      }),
    cursor: (sql, params, signal) => database.cursor(sql, params, signal),
    rollBack: () => database.rollBack(),
    close: () => database.close(),
  };
}
