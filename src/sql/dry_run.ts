import { existsSync } from "node:fs";
import type { Address, Database, Databases } from "../contracts/database.ts";
import { Mutex } from "../util/mutex.ts";
import { realDatabases } from "./mod.ts";

const CONTROLS_TRANSACTION = /^\s*(begin|start|commit|end|rollback|abort|savepoint|release)\b/i;

/** The databases of one dry run. It changes none, except for files that did not exist before it. */
export function dryRunDatabases(): Databases {
  const existed = new Map<string, boolean>();
  const isProtected = ({ path }: Address) => path === undefined || existed.getOrInsert(path, existsSync(path));
  return {
    async open(address, access, placement) {
      const mustRollBack = access !== "read" && isProtected(address);
      const database = await realDatabases.open(address, access, placement);
      return mustRollBack ? rollingBack(database) : database;
    },
    openTable: async (address, name) => isProtected(address) ? undefined : await realDatabases.openTable(address, name),
  };
}

/** Each statement gives its result, and is then rolled back. */
function rollingBack(database: Database): Database {
  const mutex = new Mutex();
  return {
    query: (sql, params, signal) =>
      mutex.run(async () => {
        if (CONTROLS_TRANSACTION.test(sql)) return { columns: [], rows: [] };
        await database.query("BEGIN");
        return await database.query(sql, params, signal).finally(() => database.query("ROLLBACK"));
      }),
    cursor: (sql, params, signal) => database.cursor(sql, params, signal),
    close: () => database.close(),
  };
}
