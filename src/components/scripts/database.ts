import { RecordError } from "../../core/errors.ts";
import { show } from "../../core/json_write.ts";
import type { Value } from "../../core/value.ts";
import { type Database, openDatabase } from "../../sql/database.ts";
import { addressOf } from "../../sql/options.ts";
import { recordsOf } from "../../sql/rows.ts";
import type { SqliteDatabase } from "../../sql/sqlite/database.ts";

// From https://sqlite.org/c3ref/c_alter_table.html and c_deny.html.
const ATTACH = 24, ALLOW = 0, DENY = 1;

/** Deno has the method, though its types lack it. */
interface Authorizing {
  setAuthorizer(authorize: (action: number, file: string | null) => number): void;
}

/** The database that a step's `db` names. It is opened by the first query. */
export class ScriptDatabase {
  #opening?: Promise<Database>;

  constructor(readonly address: string | undefined, readonly folder: string) {}

  async query(sql: string, params: Value, signal: AbortSignal): Promise<Value> {
    if (params !== null && !Array.isArray(params) && !(params instanceof Map)) {
      throw new RecordError(`the params of a query are an array or an object, not ${show(params)}`);
    }
    const database = await (this.#opening ??= this.#open(signal)).catch((error) => {
      this.#opening = undefined;
      throw error;
    });
    return recordsOf(await database.query(sql, params ?? [], signal));
  }

  async close(): Promise<void> {
    await this.#opening?.then((database) => database.close(), () => {});
  }

  async #open(signal: AbortSignal): Promise<Database> {
    if (this.address === undefined) {
      throw new RecordError(
        "sohara.db.query needs a database; set the step's `db` to an SQLite file or a postgres:// URL",
      );
    }
    const address = addressOf(this.address, this.folder), database = await openDatabase(address, "create");
    if (address.path === undefined) return database;
    // `ATTACH` and `VACUUM INTO` would reach any file. A plain `VACUUM` attaches one without a name.
    const sqlite = database as SqliteDatabase & { connection: Authorizing };
    const authorize = (action: number, file: string | null) => action === ATTACH && file !== "" ? DENY : ALLOW;
    await sqlite.patiently(() => sqlite.connection.setAuthorizer(authorize), signal);
    return database;
  }
}
