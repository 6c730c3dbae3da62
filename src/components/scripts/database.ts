import type { Database, Params } from "../../contracts/database.ts";
import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Value } from "../../data/value.ts";
import { databasesOf } from "../../sql/mod.ts";
import { addressOf } from "../../sql/options.ts";
import { recordsOf } from "../../sql/rows.ts";
import { LongDecimals } from "./long_decimals.ts";

/** The database that a step's `db` names. It is opened by the first query. */
export class ScriptDatabase {
  /** Those of the call in progress. */
  decimals: LongDecimals = new LongDecimals();
  #opening?: Promise<Database>;
  #opened?: Database;

  constructor(
    readonly address: string | undefined,
    readonly context: StepContext,
    readonly recordAtHand: () => Value,
  ) {}

  async query(sql: string, params: Value, signal: AbortSignal): Promise<Value> {
    if (params !== null && !Array.isArray(params) && !(params instanceof Map)) {
      throw new RecordError(`the params of a query are an array or an object, not ${show(params)}`);
    }
    const database = this.#opened = await (this.#opening ??= this.#open()).catch((error) => {
      this.#opening = undefined;
      throw error;
    });
    signal.throwIfAborted();
    const { decimals } = this;
    decimals.note(this.recordAtHand());
    const records = recordsOf(await database.query(sql, decimals.restore(params ?? []) as Params, signal));
    decimals.note(records);
    return records;
  }

  /** Gives the numbers of the call that has ended. */
  takeDecimals(): LongDecimals {
    const { decimals } = this;
    this.decimals = new LongDecimals();
    return decimals;
  }

  /** Tells whether a transaction was open. */
  async rollBack(): Promise<boolean> {
    return await this.#opened?.rollBack() ?? false;
  }

  /** Later calls share the connection, and their writes would be lost with a transaction that nothing commits. */
  async endCall(): Promise<void> {
    if (!await this.rollBack()) return;
    throw new RecordError(
      'the script left a transaction open, so it was rolled back. End it with sohara.db.query("commit") in the same call',
    );
  }

  async close(): Promise<void> {
    await this.#opening?.then((database) => database.close(), () => {});
  }

  async #open(): Promise<Database> {
    if (this.address === undefined) {
      throw new RecordError(
        "sohara.db.query needs a database; set the step's `db` to an SQLite file or the URL of a server",
      );
    }
    const { host, plan } = this.context;
    return await databasesOf(host).open(addressOf(this.address, plan.folder), "create", "sandbox");
  }
}
