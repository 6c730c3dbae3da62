import { existsSync } from "node:fs";
import type { Plan } from "../core/plan.ts";
import { Turns } from "../core/turns.ts";
import type { Database } from "./database.ts";
import type { Address } from "./options.ts";

const CONTROLS_TRANSACTION = /^\s*(begin|start|commit|end|rollback|abort|savepoint|release)\b/i;

/** The trial of a served flow changes no database, but for an SQLite file that it makes itself. */
export function isSpared({ path }: Address, { isTrial }: Pick<Plan, "isTrial">): boolean {
  return !!isTrial && (path === undefined || existsSync(path));
}

/** Each statement gives its result, and is then undone. */
export function undoing(database: Database): Database {
  const turns = new Turns();
  return {
    query: (sql, params, signal) =>
      turns.take(async () => {
        if (CONTROLS_TRANSACTION.test(sql)) return { columns: [], rows: [] };
        await database.query("BEGIN");
        return await database.query(sql, params, signal).finally(() => database.query("ROLLBACK"));
      }),
    cursor: (sql, params, signal) => database.cursor(sql, params, signal),
    close: () => database.close(),
  };
}
