import type {
  ColumnType,
  ForeignKey,
  Rows,
  RowSet,
  Table,
  TableColumn,
  TableSchema,
  WriteOptions,
} from "../../contracts/database.ts";
import type { Fields } from "../../data/value.ts";
import { DatabaseError } from "../errors.ts";
import {
  ANYTHING,
  BOOLEAN,
  BYTES,
  DATE,
  DISTANT_INSTANT,
  INSTANT,
  INTEGER,
  LOCAL_TIME,
  LONG,
  NESTED,
  NOT_FINITE,
  NUMBERS,
} from "../kinds.ts";
import { recordsOf } from "../rows.ts";
import { quoted } from "../statement.ts";
import {
  foreignKeysOf,
  keysOf,
  listOf,
  LOCK_SECONDS,
  MANAGED_COMMENT,
  namesOf,
  splitTableName,
  writable,
} from "../table.ts";
import { PostgresDatabase, type PostgresSession } from "./database.ts";
import { copyChunks, jsonRows } from "./encode.ts";
import { type Catalogued, DESCRIBE, FIND_IN_ANY_CASE, fromCatalogue, REFERRERS } from "./catalogue.ts";
import { deletion, insertion, keyUpdate, selection } from "./statements.ts";

/** Named as the catalogue spells them. `jsonb` would put fields in another order. */
const TYPES: ColumnType[] = [
  { name: "boolean", holds: BOOLEAN },
  { name: "bigint", holds: INTEGER | LONG },
  { name: "numeric", holds: NUMBERS | NOT_FINITE },
  { name: "date", holds: DATE },
  { name: "timestamp without time zone", holds: LOCAL_TIME },
  { name: "timestamp with time zone", holds: INSTANT | DISTANT_INSTANT },
  { name: "json", holds: NESTED, takesAll: true },
  { name: "bytea", holds: BYTES, takesAll: true },
  { name: "text", holds: ANYTHING },
];

const NAME_BYTES = 63;

/** A write failed with a code that doesn't tell whether the statement or its rows are at fault. */
class UnclearFailure extends DatabaseError {
  constructor(message: string, readonly sql: string) {
    super(message, "statement");
  }
}

export class PostgresTable implements Table<PostgresSession> {
  readonly types = TYPES;
  #schema?: string;
  #name: string;
  #described!: Catalogued;

  constructor(readonly url: string, text: string, readonly database: PostgresDatabase = new PostgresDatabase(url)) {
    ({ schema: this.#schema, name: this.#name } = splitTableName(text));
  }

  get sql(): string {
    return this.siblingName(this.#name);
  }

  other(name: string): PostgresTable {
    return new PostgresTable(this.url, name, this.database);
  }

  siblingName(name: string): string {
    return (this.#schema === undefined ? "" : `${quoted(this.#schema)}.`) + quoted(name);
  }

  truncatedName(name: string): string {
    return name.slice(0, new TextEncoder().encodeInto(name, new Uint8Array(NAME_BYTES)).read);
  }

  async describe(): Promise<TableSchema | undefined> {
    const look = async () => (await this.database.query(DESCRIBE, [this.sql])).rows;
    let rows = await look();
    if (rows.length === 0) {
      const { rows: alike } = await this.database.query(FIND_IN_ANY_CASE, [this.#name, this.#schema ?? null]);
      if (alike.length === 1) [this.#schema, this.#name] = alike[0] as string[];
      if ((rows = await look()).length === 0) return undefined;
    }
    this.#described = fromCatalogue(rows);
    return this.#described.schema;
  }

  create(definitions: string): Promise<void> {
    return this.database.transaction(async (session) => {
      await session.query(`CREATE TABLE ${this.sql} (${definitions})`);
      await session.query(`COMMENT ON TABLE ${this.sql} IS '${MANAGED_COMMENT}'`);
    });
  }

  addColumn(definition: string): Promise<void> {
    return this.#alter(`ADD ${definition}`);
  }

  retype({ name }: TableColumn, to: ColumnType): Promise<void> {
    // JSON spells times as ISO 8601, which is how they came.
    const text = `regexp_replace(to_json(${quoted(name)}) #>> '{}', '\\+00:00$', 'Z')`;
    return this.#alter(`ALTER ${quoted(name)} TYPE ${to.name} USING ${text}::${to.name}`, "TimeZone = 'UTC'");
  }

  #alter(action: string, ...settings: string[]): Promise<void> {
    return this.database.transaction(async (session) => {
      for (const setting of [`lock_timeout = '${LOCK_SECONDS}s'`, ...settings]) {
        await session.query(`SET LOCAL ${setting}`);
      }
      await session.query(`ALTER TABLE ${this.sql} ${action}`);
    });
  }

  async transaction<T>(
    work: (session: PostgresSession) => Promise<T>,
    signal: AbortSignal,
    isOneWrite: boolean,
  ): Promise<T> {
    const { database } = this;
    try {
      // A write that is one statement commits by itself, which spares two round trips.
      return await (isOneWrite && !this.#described.hasRowSecurity
        ? work(database)
        : database.transaction(work, signal));
    } catch (error) {
      if (!(error instanceof UnclearFailure)) throw error;
      // Types, policies and triggers refuse rows with any code. Planning finds what is wrong whatever the rows are.
      await database.query(`EXPLAIN ${error.sql}`, ["[]"], signal);
      throw new DatabaseError(error.message, "values");
    }
  }

  async write(session: PostgresSession, rowSet: RowSet, options: WriteOptions): Promise<void> {
    if (options.mode === "delete") return await this.#delete(session, rowSet, options);
    const sql = insertion(this.sql, this.#described, rowSet, options), { schema, takesCopy } = this.#described;
    if (options.mode === "insert" && takesCopy && !rowSet.cells.some(({ target }) => target.type.endsWith("]"))) {
      const rows = writable(rowSet), copy = `COPY ${this.sql} (${listOf(namesOf(rows))}) FROM STDIN`;
      await session.copy(copy, copyChunks(rows, schema.isManaged), options.signal).catch(rethrowFor(sql));
    } else await this.#query(session, sql, rowSet, options);
  }

  async writeReturning(session: PostgresSession, rowSet: RowSet, options: WriteOptions): Promise<Fields[]> {
    const sql = `${insertion(this.sql, this.#described, rowSet, options)} RETURNING *`;
    return recordsOf(await this.#query(session, sql, rowSet, options));
  }

  async lookUp(session: PostgresSession, rowSet: RowSet, options: WriteOptions): Promise<Fields[][]> {
    const keys = keysOf(rowSet, options.key), found = Array.from(rowSet.batch.rows, (): Fields[] => []);
    const { columns, rows } = await this.#query(session, `${selection(this.sql, keys)} FOR UPDATE OF t`, keys, options);
    recordsOf({ columns: columns.slice(0, -1), rows }).forEach((record, index) => {
      found[rows[index].at(-1) as number - 1].push(record);
    });
    return found;
  }

  async deleteAll(session: PostgresSession, signal: AbortSignal): Promise<void> {
    await session.query(`DELETE FROM ${this.sql}`, [], signal);
  }

  async updateKey(session: PostgresSession, from: RowSet, to: RowSet, { signal }: WriteOptions): Promise<void> {
    const keys = [from, to].map((each) => jsonRows(each, this.#described.schema.isManaged));
    await session.query(keyUpdate(this.sql, from, to), keys, signal).catch((error) => {
      // The batch's other records have no part in this statement, so they can be written.
      const isRefused = error instanceof DatabaseError && error.category === "statement";
      throw isRefused ? new DatabaseError(error.message, "values") : error;
    });
  }

  async referrers(session: PostgresSession): Promise<ForeignKey[]> {
    return foreignKeysOf(await session.query(REFERRERS, [this.sql]));
  }

  async #delete(session: PostgresSession, keys: RowSet, options: WriteOptions): Promise<void> {
    await this.#query(session, deletion(this.sql, keys), keys, options);
    if (!this.#described.hasRowSecurity) return;
    // PostgreSQL silently passes over a row that a policy keeps from being deleted.
    const { rows } = await this.#query(session, `${selection(this.sql, keys)} LIMIT 1`, keys, options);
    if (rows.length === 0) return;
    const problem = `a row-level security policy for the table ${this.sql} does not allow deleting this row`;
    throw new DatabaseError(`${session.place}: ${problem}`, "values");
  }

  #query(session: PostgresSession, sql: string, rowSet: RowSet, { signal }: WriteOptions): Promise<Rows> {
    return session.query(sql, [jsonRows(rowSet, this.#described.schema.isManaged)], signal).catch(rethrowFor(sql));
  }
}

function rethrowFor(sql: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof DatabaseError) || error.category !== "statement") throw error;
    // The right to use a sequence is checked only once there is a row.
    throw /: permission denied for /.test(error.message) ? error : new UnclearFailure(error.message, sql);
  };
}
