import type { Fields, Value } from "../data/value.ts";
import type { Address } from "./options.ts";
import type { Part, Rows } from "./rows.ts";

/** A list fills `?` or `$1`, and a mapping fills `:name`. */
export type Params = Value[] | Fields;

/** Runs statements. Every failure is a `DatabaseError`. */
export interface Session {
  query(sql: string, params?: Params, signal?: AbortSignal): Promise<Rows>;
}

/** One connection, which is made when it is first needed and again after it is lost. */
export interface Database extends Session {
  /** Gives the result in parts, at least one. Leaving the loop early stops the query. */
  cursor(sql: string, params: Params, signal?: AbortSignal): AsyncGenerator<Part, void>;
  /** For a writer, before any source starts: sees to it that their reading will not lock it out. It never fails. */
  claim?(): Promise<void>;
  close(): Promise<void>;
}

/** `create` also makes an SQLite file that is missing. */
export type Access = "read" | "write" | "create";

/**
 * Where SQLite runs: `here`, which is quickest but blocks the process, on a thread `apart`, or apart and `confined` to
 * its one file.
 */
export type Placing = "here" | "apart" | "confined";

/** Loads the one driver that the address needs. */
export async function openDatabase(
  { path, url }: Address,
  access: Access,
  placing: Placing = "here",
): Promise<Database> {
  if (path !== undefined) {
    if (placing === "here") return new (await import("./sqlite/database.ts")).SqliteDatabase(path, access);
    return new (await import("./sqlite/threaded.ts")).ThreadedDatabase(path, access, placing === "confined");
  }
  return new (await import("./postgres/database.ts")).PostgresDatabase(url!);
}
