// What steps can do with an SQL database. src/sql has an implementation for each kind of database.

import type { Batch } from "../data/batch.ts";
import type { Column } from "../data/column.ts";
import type { Fields, Value } from "../data/value.ts";

/** Opens databases. Nothing connects before its first statement. */
export interface Databases {
  open(address: Address, access: Access, placement?: Placement): Promise<Database>;
  /** Opens a table to write to. It gives `undefined` if the rows are to be discarded. */
  openTable(address: Address, name: string): Promise<Table | undefined>;
}

/** The `path` of a file, or the `url` of a server. */
export interface Address {
  path?: string;
  url?: string;
}

/** `create` also makes a database file that is missing. */
export type Access = "read" | "write" | "create";

/**
 * Where an embedded database does its work. `inline` is quickest, but blocks the process. `thread` uses a thread of its
 * own, and `sandbox` also keeps statements from reaching any other file.
 */
export type Placement = "inline" | "thread" | "sandbox";

/** A list fills `?` or `$1`, and a mapping fills `:name`. */
export type Params = Value[] | Fields;

/** Runs statements. Every failure is a `DatabaseError`. */
export interface Session {
  query(sql: string, params?: Params, signal?: AbortSignal): Promise<Rows>;
}

/** One connection, which is made when it is first needed and again after it is lost. */
export interface Database extends Session {
  /** Gives the result in chunks, at least one. Leaving the loop early stops the query. */
  cursor(sql: string, params: Params, signal?: AbortSignal): AsyncGenerator<Chunk, void>;
  /** Undoes a transaction that `query` has left open, and tells whether there was one. */
  rollBack(): Promise<boolean>;
  /** A writer calls this before any source starts, so that readers can't lock it out. It never fails. */
  prepareToWrite?(): Promise<void>;
  close(): Promise<void>;
}

/** A set of the kinds of value in sql/kinds.ts, as bits. */
export type Kinds = number;

export interface ResultColumn {
  name: string;
  /** What its declared type holds, or 0 if that is not known. */
  kinds: Kinds;
}

/** A result by row. A statement that gives no result has no columns. */
export interface Rows {
  columns: readonly ResultColumn[];
  rows: Value[][];
}

/** Some rows of a cursor, by column, so that a driver may keep them in any form. */
export interface Chunk {
  columns: readonly ResultColumn[];
  cells: readonly Column[];
  size: number;
}

/** Creates, alters and fills one table. `S` is a transaction. */
export interface Table<S extends Session = Session> {
  readonly database: Database;
  /** From narrow to wide. The last holds anything. */
  readonly types: readonly ColumnType[];
  /** Its name as SQL. */
  readonly sql: string;
  /** Another table, which shares this one's `database`. */
  other(name: string): Table<S>;
  /** The name of another table in the same schema, as SQL. */
  siblingName(name: string): string;
  /** A column's name, cut to the length that the database keeps. */
  truncatedName(name: string): string;
  /** Where a type's name is not all that defines a column. `keySize` counts the key's columns if it is one, or is 0. */
  definitionOf?(type: ColumnType, keySize: number): string;
  describe(): Promise<TableSchema | undefined>;
  /** Creates a managed table. `definitions` is what stands between the brackets of `CREATE TABLE`. */
  create(definitions: string): Promise<void>;
  /** Like `retype`, it fails with a `conflict` after a short wait for its lock, since others queue up behind it. */
  addColumn(definition: string): Promise<void>;
  retype(column: TableColumn, type: ColumnType): Promise<void>;
  /** If the column would silently change some values, such as `007` to 7, this gives a test for those values. */
  lossTestFor?(column: TableColumn): ((value: Value) => boolean) | undefined;
  /** `isOneWrite` says that the work is just one call of `write`. */
  transaction<T>(work: (session: S) => Promise<T>, signal: AbortSignal, isOneWrite: boolean): Promise<T>;
  write(session: S, rowSet: RowSet, options: WriteOptions): Promise<void>;
  /** Inserts or upserts rows that have no key twice, and gives each row that it wrote, changed or not, in order. */
  writeReturning(session: S, rowSet: RowSet, options: WriteOptions): Promise<Fields[]>;
  /** For each record, the rows that have its key. They stay locked until the transaction ends. */
  lookUp(session: S, rowSet: RowSet, options: WriteOptions): Promise<Fields[][]>;
  /** `TRUNCATE` would need further rights, wait for every reader, and be refused for any foreign key to the table. */
  deleteAll(session: S, signal: AbortSignal): Promise<void>;
  /** Gives the row with one key another. Each row set has one row, with just the key. */
  updateKey(session: S, from: RowSet, to: RowSet, options: WriteOptions): Promise<void>;
  /** The foreign keys that refer to it, its own among them. */
  referrers(session: S): Promise<ForeignKey[]>;
}

export interface ForeignKey {
  /** The name of the table that has it, as SQL. */
  table: string;
  columns: string[];
  /** The columns that they refer to. */
  targets: string[];
}

/** A type for the columns of a managed table. */
export interface ColumnType {
  name: string;
  /** It is chosen for values of these kinds, and gives them back as they were. */
  holds: Kinds;
  /** Once chosen it also takes every other value, without loss. */
  takesAll?: boolean;
}

export interface TableSchema {
  columns: TableColumn[];
  primaryKey: string[];
  /** Sohara made the table from records, and may alter it to fit later ones. */
  isManaged: boolean;
  hasForeignKeys: boolean;
  /** It has a foreign key to itself, so that deleting one row may change others. */
  refersToItself: boolean;
}

export interface TableColumn {
  name: string;
  type: string;
  /** Leaving it out of a new row may give something other than null. */
  hasDefault: boolean;
  /** The database works out its value. A record may carry it, as a key for one, but it is never written. */
  isGenerated: boolean;
}

/** Records that write the same columns, and so can share a statement. */
export interface RowSet {
  batch: Batch;
  cells: { target: TableColumn; column: Column }[];
}

export interface WriteOptions {
  /**
   * `insert-missing` skips a row that is already there with exactly the same values. `upsert` sets just the columns
   * that it is given, and the last record with a key wins. `delete` is given only the key.
   */
  mode: "insert" | "insert-missing" | "upsert" | "delete";
  key: readonly string[];
  signal: AbortSignal;
}
