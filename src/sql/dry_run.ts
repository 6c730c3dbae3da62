import { existsSync } from "node:fs";
import type { Plan } from "../contracts/plan.ts";
import { Mutex } from "../util/mutex.ts";
import type { Database } from "./database.ts";
import type { Address } from "./options.ts";

const CONTROLS_TRANSACTION = /^\s*(begin|start|commit|end|rollback|abort|savepoint|release)\b/i;

/** The trial of a served flow changes no database, but for an SQLite file that it makes itself. */
export function isSpared({ path }: Address, { isDryRun }: Pick<Plan, "isDryRun">): boolean {
  return !!isDryRun && (path === undefined || existsSync(path));
}

/** Each statement gives its result, and is then undone. */
export function undoing(database: Database): Database {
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
