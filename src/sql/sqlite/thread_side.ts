import { decodeValue, encodeValue } from "../../data/codec.ts";
import { SoharaError } from "../../util/errors.ts";
import type { Access, Params } from "../database.ts";
import { type Blame, DatabaseError } from "../errors.ts";
import { type Part, type Rows, rowsOf } from "../rows.ts";
import { SqliteDatabase } from "./database.ts";

/** The first message to the thread. It has no answer. */
export interface Opening {
  path: string;
  access: Access;
  isConfined: boolean;
}

/** The first `next` of a cursor starts it. Values cross in their stored form. */
export type Command =
  | { is: "query"; sql: string; params: Uint8Array }
  | { is: "next"; cursor: number; sql: string; params: Uint8Array }
  | { is: "drop"; cursor: number }
  | { is: "close" };

export interface Answer {
  result?: { columns: Rows["columns"]; rows: Uint8Array };
  failure?: { message: string; blame: Blame };
}

/** The connection of a `ThreadedDatabase`. */
export class ThreadSide {
  readonly #database: SqliteDatabase;
  readonly #cursors = new Map<number, AsyncGenerator<Part, void>>();

  /** Once `closing` aborts, nobody wants a query that still waits for a lock, and it must not write later. */
  constructor({ path, access, isConfined }: Opening, readonly closing: AbortSignal) {
    this.#database = new SqliteDatabase(path, access, isConfined);
  }

  async obey(command: Command): Promise<Answer> {
    try {
      const part = await this.#perform(command);
      return part ? { result: { columns: part.columns, rows: encodeValue(part.rows) } } : {};
    } catch (error) {
      if (!(error instanceof SoharaError)) throw error;
      return { failure: { message: error.message, blame: error instanceof DatabaseError ? error.blame : "values" } };
    }
  }

  async #perform(command: Command): Promise<Rows | void> {
    const database = this.#database;
    switch (command.is) {
      case "query":
        return await database.query(command.sql, decodeValue(command.params) as Params, this.closing);
      case "next": {
        const start = () => database.cursor(command.sql, decodeValue(command.params) as Params, this.closing);
        const { value: part } = await this.#cursors.getOrInsertComputed(command.cursor, start).next();
        return part && rowsOf(part);
      }
      case "drop":
        await this.#cursors.get(command.cursor)?.return();
        return void this.#cursors.delete(command.cursor);
      case "close":
        return await database.close();
    }
  }
}
