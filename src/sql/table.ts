// Pieces of SQL that the implementations of `Table` share.

import type { ForeignKey, Rows, RowSet } from "../contracts/database.ts";
import { quoted } from "./statement.ts";

/** The comment by which a managed table is recognised. Users remove it to keep the table as it is. */
export const MANAGED_COMMENT = "Made by Sohara, which adds and widens columns to fit the records.";

/** How long `ALTER TABLE` waits for its lock. */
export const LOCK_SECONDS = 1;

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

/** The row set without its generated columns. */
export function writable({ batch, cells }: RowSet): RowSet {
  return { batch, cells: cells.filter(({ target }) => !target.isGenerated) };
}

/** The row set with just the columns of the key, in its order. */
export function keysOf({ batch, cells }: RowSet, key: readonly string[]): RowSet {
  return { batch, cells: key.map((name) => cells.find(({ target }) => target.name === name)!) };
}

/** The result has a row for each column of each foreign key: its name, schema and table, the column, and its target. */
export function foreignKeysOf({ rows }: Rows): ForeignKey[] {
  return Array.from(Map.groupBy(rows as string[][], (row) => JSON.stringify(row.slice(0, 3))).values(), (parts) => ({
    table: parts[0].slice(1, 3).map(quoted).join("."),
    columns: parts.map((part) => part[3]),
    targets: parts.map((part) => part[4]),
  }));
}

/** The end of an `INSERT` that sets these columns of a row that exists, for the databases that have `ON CONFLICT`. */
export function onConflict(names: readonly string[], key: readonly string[]): string {
  const updates = names.filter((name) => !key.includes(name)).map(quoted);
  const action = updates.length ? `UPDATE SET ${updates.map((name) => `${name} = excluded.${name}`)}` : "NOTHING";
  return `ON CONFLICT (${listOf(key)}) DO ${action}`;
}

/**
 * A database checks the row of an upsert as a new one before it looks for the key. So the columns that the records omit
 * are filled in from the existing row `t`, or else with their `defaults`. This gives the SQL for each, by name.
 */
export function omittedColumns(
  rowSet: RowSet,
  key: readonly string[],
  defaults: ReadonlyMap<string, string | null>,
): Map<string, string> {
  const given = namesOf(rowSet), omitted = new Map<string, string>();
  for (const [name, otherwise] of defaults) {
    if (given.includes(name)) continue;
    const kept = `t.${quoted(name)}`, isNew = `t.${quoted(key[0])} IS NULL`;
    omitted.set(name, otherwise === null ? kept : `CASE WHEN ${isNew} THEN ${otherwise} ELSE ${kept} END`);
  }
  return omitted;
}
