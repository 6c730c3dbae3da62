import type { Access, Chunk, Params, Rows } from "../../contracts/database.ts";
import { decodeValue, encodeValue } from "../../data/codec.ts";
import { SoharaError } from "../../util/errors.ts";
import { DatabaseError, type ErrorCategory } from "../errors.ts";
import { rowsOf } from "../rows.ts";
import { SqliteDatabase } from "./database.ts";

/** The first message to the thread. It has no reply. */
export interface ThreadSettings {
  path: string;
  access: Access;
  isSandboxed: boolean;
}

/** The first `next` of a cursor starts it. Values cross in their stored form. */
export type Command =
  | { is: "query"; sql: string; params: Uint8Array }
  | { is: "next"; cursor: number; sql: string; params: Uint8Array }
  | { is: "drop"; cursor: number }
  | { is: "close" };

export interface Reply {
  result?: { columns: Rows["columns"]; rows: Uint8Array };
  failure?: { message: string; category: ErrorCategory };
}

/** The connection of a `ThreadedDatabase`. */
export class ThreadConnection {
  readonly #database: SqliteDatabase;
  readonly #cursors = new Map<number, AsyncGenerator<Chunk, void>>();

  /** `closing` cancels a query that still waits for a lock, which must not write after its caller has given up. */
  constructor({ path, access, isSandboxed }: ThreadSettings, readonly closing: AbortSignal) {
    this.#database = new SqliteDatabase(path, access, isSandboxed);
  }

  async handle(command: Command): Promise<Reply> {
    try {
      const chunk = await this.#perform(command);
      return chunk ? { result: { columns: chunk.columns, rows: encodeValue(chunk.rows) } } : {};
    } catch (error) {
      if (!(error instanceof SoharaError)) throw error;
      return {
        failure: { message: error.message, category: error instanceof DatabaseError ? error.category : "values" },
      };
    }
  }

  async #perform(command: Command): Promise<Rows | void> {
    const database = this.#database;
    switch (command.is) {
      case "query":
        return await database.query(command.sql, decodeValue(command.params) as Params, this.closing);
      case "next": {
        const start = () => database.cursor(command.sql, decodeValue(command.params) as Params, this.closing);
        const { value: chunk } = await this.#cursors.getOrInsertComputed(command.cursor, start).next();
        return chunk && rowsOf(chunk);
      }
      case "drop":
        await this.#cursors.get(command.cursor)?.return();
        return void this.#cursors.delete(command.cursor);
      case "close":
        return await database.close();
    }
  }
}
