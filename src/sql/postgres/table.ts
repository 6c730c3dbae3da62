import type {
  ColumnType,
  RowChange,
  RowSet,
  Table,
  TableColumn,
  TableSchema,
  WriteOptions,
} from "../../contracts/database.ts";
import { toJson } from "../../data/json_write.ts";
import type { Fields } from "../../data/value.ts";
import { ANYTHING, BOOLEAN, BYTES, DATE, INSTANT, INTEGER, LOCAL_TIME, LONG, NESTED, NUMBERS } from "../kinds.ts";
import { recordsOf } from "../rows.ts";
import { quoted } from "../statement.ts";
import { listOf, MANAGED_COMMENT, namesOf, onConflict, splitTableName } from "../table.ts";
import { PostgresDatabase, type PostgresSession } from "./database.ts";
import { copyChunks, jsonRows } from "./encode.ts";

/** Named as the catalogue spells them. `jsonb` would put fields in another order. */
const TYPES: ColumnType[] = [
  { name: "boolean", holds: BOOLEAN },
  { name: "bigint", holds: INTEGER | LONG },
  { name: "numeric", holds: NUMBERS },
  { name: "date", holds: DATE },
  { name: "timestamp without time zone", holds: LOCAL_TIME },
  { name: "timestamp with time zone", holds: INSTANT },
  { name: "json", holds: NESTED, takesAll: true },
  { name: "bytea", holds: BYTES, takesAll: true },
  { name: "text", holds: ANYTHING },
];

const NAME_BYTES = 63;

/** It runs for each batch, so it is kept cheap to plan. A type numbered from 16384 on may be a domain with a default. */
const DESCRIBE = `
  SELECT (SELECT description FROM pg_description WHERE (objoid, classoid, objsubid) = (c.oid, c.tableoid, 0)),
    relkind IN ('r', 'p') AND NOT relrowsecurity, attname, format_type(atttypid, atttypmod),
    atthasdef OR attidentity <> '' OR relkind NOT IN ('r', 'p') OR atttypid >= 16384,
    (SELECT array_position(conkey, attnum) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p')
  FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
  WHERE c.oid = (SELECT to_regclass($1)::oid)
  ORDER BY attnum`;

const FIND_IN_ANY_CASE = `
  SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE lower(relname) = lower($1) AND relkind IN ('r', 'p', 'v', 'f')
    AND coalesce(lower(nspname) = lower($2), pg_table_is_visible(c.oid))`;

type Described = [
  comment: string | null,
  takesCopy: boolean,
  column: string,
  type: string,
  hasDefault: boolean,
  placeInKey: number | null,
];

export class PostgresTable implements Table<PostgresSession> {
  readonly database: PostgresDatabase;
  readonly types = TYPES;
  #schema?: string;
  #name: string;
  #isManaged = false;
  /** Views and tables with row security refuse `COPY`. */
  #takesCopy = false;

  constructor(url: string, text: string) {
    this.database = new PostgresDatabase(url);
    ({ schema: this.#schema, name: this.#name } = splitTableName(text));
  }

  get sql(): string {
    return this.siblingName(this.#name);
  }

  siblingName(name: string): string {
    return (this.#schema === undefined ? "" : `${quoted(this.#schema)}.`) + quoted(name);
  }

  truncatedName(name: string): string {
    return name.slice(0, new TextEncoder().encodeInto(name, new Uint8Array(NAME_BYTES)).read);
  }

  async describe(): Promise<TableSchema | undefined> {
    const look = async () => (await this.database.query(DESCRIBE, [this.sql])).rows as Described[];
    let rows = await look();
    if (rows.length === 0) {
      const { rows: alike } = await this.database.query(FIND_IN_ANY_CASE, [this.#name, this.#schema ?? null]);
      if (alike.length === 1) [this.#schema, this.#name] = alike[0] as string[];
      if ((rows = await look()).length === 0) return undefined;
    }
    this.#takesCopy = rows[0][1];
    return {
      columns: rows.map(([, , name, type, hasDefault]) => ({ name, type, hasDefault })),
      primaryKey: rows.filter((row) => row[5] !== null).sort((a, b) => a[5]! - b[5]!).map((row) => row[2]),
      isManaged: this.#isManaged = rows[0][0]?.includes(MANAGED_COMMENT) ?? false,
    };
  }

  create(definitions: string): Promise<void> {
    return this.database.transaction(async (session) => {
      await session.query(`CREATE TABLE ${this.sql} (${definitions})`);
      await session.query(`COMMENT ON TABLE ${this.sql} IS '${MANAGED_COMMENT}'`);
    });
  }

  async retype({ name }: TableColumn, to: ColumnType): Promise<void> {
    // JSON spells times as ISO 8601, which is how they came.
    const text = `regexp_replace(to_json(${quoted(name)}) #>> '{}', '\\+00:00$', 'Z')`;
    await this.database.query(
      `ALTER TABLE ${this.sql} ALTER ${quoted(name)} TYPE ${to.name} USING ${text}::${to.name}`,
    );
  }

  transaction<T>(work: (session: PostgresSession) => Promise<T>, signal: AbortSignal, isOneWrite: boolean): Promise<T> {
    // A write is one statement, which commits by itself and spares two round trips.
    return isOneWrite ? work(this.database) : this.database.transaction(work, signal);
  }

  async write(session: PostgresSession, rowSet: RowSet, options: WriteOptions): Promise<void> {
    if (options.mode === "insert" && this.#takesCopy && !rowSet.cells.some(({ target }) => target.type.endsWith("]"))) {
      const sql = `COPY ${this.sql} (${listOf(namesOf(rowSet))}) FROM STDIN`;
      await session.copy(sql, copyChunks(rowSet, this.#isManaged), options.signal);
    } else await session.query(this.#insertion(rowSet, options), [jsonRows(rowSet, this.#isManaged)], options.signal);
  }

  async writeReturning(session: PostgresSession, rowSet: RowSet, options: WriteOptions): Promise<RowChange[]> {
    const { mode, key, signal } = options, params = [jsonRows(rowSet, this.#isManaged)];
    const records = async (sql: string) => recordsOf(await session.query(sql, params, signal));
    const keyOf = (row: Fields) => toJson(key.map((name) => row.get(name)!));
    const wanted = `(${listOf(key, "t.")}) IN (SELECT ${cellsOf(rowSet, key)} FROM ${given(rowSet)})`;
    const before = mode === "upsert" ? await records(`SELECT * FROM ${this.sql} t WHERE ${wanted} FOR UPDATE`) : [];
    const old = new Map(before.map((row) => [keyOf(row), row]));
    const written = await records(`${this.#insertion(rowSet, options)} RETURNING *`);
    return written.map((row) => ({ old: old.get(keyOf(row)) ?? null, new: row }));
  }

  #insertion(rowSet: RowSet, options: WriteOptions): string {
    const names = namesOf(rowSet), key = cellsOf(rowSet, options.key);
    let source = given(rowSet);
    if (options.mode === "upsert") {
      // One statement can't write a row twice, so of the records with one key the last is taken.
      source = `(SELECT DISTINCT ON (${key}) * FROM ${source} ORDER BY ${key}, place DESC) given ORDER BY place`;
    } else if (options.mode === "insert-missing") {
      // Not every type can be compared, but its text can.
      source += ` WHERE NOT EXISTS (SELECT FROM ${this.sql} t WHERE (${listOf(options.key, "t.")}) = (${key})
        AND ROW(${listOf(names, "t.")})::text = ROW(${cellsOf(rowSet, names)})::text)`;
    }
    return `INSERT INTO ${this.sql} (${listOf(names)}) OVERRIDING SYSTEM VALUE
      SELECT ${cellsOf(rowSet, names)} FROM ${source} ${onConflict(rowSet, options)}`;
  }
}

/** The rows as a table, from one parameter of JSON: so no batch meets the limit on the number of parameters. */
function given({ cells }: RowSet): string {
  const typed = cells.map(({ target }, index) => `c${index} ${target.type}`);
  const names = cells.map((_, index) => `c${index}`);
  return `ROWS FROM (json_to_recordset($1::text::json) AS (${typed})) WITH ORDINALITY given (${names}, place)`;
}

function cellsOf(rowSet: RowSet, names: readonly string[]): string {
  const all = namesOf(rowSet);
  return names.map((name) => `given.c${all.indexOf(name)}`).join(", ");
}
