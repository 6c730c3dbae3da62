import type { Batch } from "../data/batch.ts";
import type { Column } from "../data/column.ts";
import type { Fields, Value } from "../data/value.ts";
import type { Database, Session } from "./database.ts";
import type { Kinds } from "./kinds.ts";
import type { Address } from "./options.ts";
import { quoted } from "./statement.ts";

/** A type for the columns of a table that is made from records. */
export interface ColumnType {
  name: string;
  /** It is chosen for values of these kinds, and gives them back as they were. */
  holds: Kinds;
  /** Once chosen it also takes every other value, without loss. */
  takesAll?: boolean;
}

export interface TableColumn {
  name: string;
  type: string;
  /** Leaving it out of a new row may give something other than null. */
  hasDefault: boolean;
}

/** A table as it is now. */
export interface Layout {
  columns: TableColumn[];
  primaryKey: string[];
  /** It was made from records, so it may be changed to fit later ones. */
  isOurs: boolean;
}

/** Stands in a table's comment to say that it is ours. Users remove it to keep the table as it is. */
export const OURS = "Made by Sohara, which adds and widens columns to fit the records.";

/** Records that go into the table in one statement. */
export interface Run {
  batch: Batch;
  cells: { target: TableColumn; column: Column }[];
}

export interface Writing {
  /** `restore` inserts, but passes over a row that is already there with just the same values. */
  mode: "insert" | "restore" | "upsert";
  key: readonly string[];
  signal: AbortSignal;
}

/** A row of the table before and after it was written. */
export interface RowChange {
  old: Fields | null;
  new: Fields;
}

/** What differs between databases in making and filling a table. `S` is a transaction. */
export interface Table<S extends Session = Session> {
  readonly database: Database;
  /** From narrow to wide. The last holds anything. */
  readonly types: readonly ColumnType[];
  /** Its name as SQL. */
  readonly sql: string;
  /** A neighbouring table's name as SQL. */
  sibling(name: string): string;
  /** The part of a column's name that the database keeps. */
  keptName(name: string): string;
  describe(): Promise<Layout | undefined>;
  /** `definitions` is what stands between the brackets of `CREATE TABLE`. */
  create(definitions: string): Promise<void>;
  retype(column: TableColumn, type: ColumnType): Promise<void>;
  /** For a column that would alter some values in silence, where other databases would refuse them: a test for those. */
  spoils?(column: TableColumn): ((value: Value) => boolean) | undefined;
  /** `isOneWrite` says that the work is just one call of `write`. */
  transaction<T>(work: (session: S) => Promise<T>, signal: AbortSignal, isOneWrite: boolean): Promise<T>;
  write(session: S, run: Run, writing: Writing): Promise<void>;
  /** `write` for a run that has no key twice. It gives each row that it wrote, changed or not, in order. */
  watch(session: S, run: Run, writing: Writing): Promise<RowChange[]>;
}

export async function openTable({ path, url }: Address, name: string): Promise<Table> {
  if (path !== undefined) return new (await import("./sqlite/table.ts")).SqliteTable(path, name);
  return new (await import("./postgres/table.ts")).PostgresTable(url!, name);
}

/** `sales.orders` is a table in a schema. Double quotes keep a dot inside a name. */
export function splitTableName(text: string): { schema?: string; name: string } {
  const [, schema, name] = /^(?:("(?:[^"]|"")+"|[^".]+)\.)?("(?:[^"]|"")+"|[^".]+)$/.exec(text) ?? [, , quoted(text)];
  const bare = (part: string) => part.startsWith('"') ? part.slice(1, -1).replaceAll('""', '"') : part;
  return { schema: schema && bare(schema), name: bare(name!) };
}

export function listOf(names: readonly string[], prefix = ""): string {
  return names.map((name) => prefix + quoted(name)).join(", ");
}

export function namesOf({ cells }: Run): string[] {
  return cells.map(({ target }) => target.name);
}

/** The end of an `INSERT`, which both databases spell alike. Columns that the run lacks keep their values. */
export function onConflict(run: Run, { mode, key }: Writing): string {
  if (mode !== "upsert") return "";
  const updates = namesOf(run).filter((name) => !key.includes(name)).map(quoted);
  const action = updates.length ? `UPDATE SET ${updates.map((name) => `${name} = excluded.${name}`)}` : "NOTHING";
  return `ON CONFLICT (${listOf(key)}) DO ${action}`;
}
