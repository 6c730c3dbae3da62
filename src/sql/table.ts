// Pieces of SQL that the implementations of `Table` share.

import type { RowSet, WriteOptions } from "../contracts/database.ts";
import { quoted } from "./statement.ts";

/** The comment by which a managed table is recognised. Users remove it to keep the table as it is. */
export const MANAGED_COMMENT = "Made by Sohara, which adds and widens columns to fit the records.";

/** `sales.orders` is a table in a schema. Double quotes keep a dot inside a name. */
export function splitTableName(text: string): { schema?: string; name: string } {
  const [, schema, name] = /^(?:("(?:[^"]|"")+"|[^".]+)\.)?("(?:[^"]|"")+"|[^".]+)$/.exec(text) ?? [, , quoted(text)];
  const bare = (part: string) => part.startsWith('"') ? part.slice(1, -1).replaceAll('""', '"') : part;
  return { schema: schema && bare(schema), name: bare(name!) };
}

export function listOf(names: readonly string[], prefix = ""): string {
  return names.map((name) => prefix + quoted(name)).join(", ");
}

export function namesOf({ cells }: RowSet): string[] {
  return cells.map(({ target }) => target.name);
}

/** The end of an `INSERT`, for the databases that have `ON CONFLICT`. Columns that the rows lack keep their values. */
export function onConflict(rowSet: RowSet, { mode, key }: WriteOptions): string {
  if (mode !== "upsert") return "";
  const updates = namesOf(rowSet).filter((name) => !key.includes(name)).map(quoted);
  const action = updates.length ? `UPDATE SET ${updates.map((name) => `${name} = excluded.${name}`)}` : "NOTHING";
  return `ON CONFLICT (${listOf(key)}) DO ${action}`;
}
