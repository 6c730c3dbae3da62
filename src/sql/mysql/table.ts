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
  FLOAT,
  INSTANT,
  INTEGER,
  LOCAL_TIME,
  LONG,
  NESTED,
  NUMBERS,
} from "../kinds.ts";
import { quoted } from "../statement.ts";
import { foreignKeysOf, LOCK_SECONDS, MANAGED_COMMENT, splitTableName } from "../table.ts";
import { type Catalogued, describe, FIND_IN_ANY_CASE, REFERRERS } from "./catalogue.ts";
import { MysqlDatabase, type MysqlSession } from "./database.ts";
import { mysql } from "./dialect.ts";
import { RowWriter } from "./row_writer.ts";
import { FREE_SCALE } from "./values.ts";

const DECIMAL = `decimal(65,${FREE_SCALE})`;

/** Named as the catalogue spells them. */
const TYPES: ColumnType[] = [
  { name: "tinyint(1)", holds: BOOLEAN },
  { name: "bigint", holds: INTEGER | LONG },
  { name: "double", holds: INTEGER | FLOAT },
  { name: DECIMAL, holds: NUMBERS },
  { name: "date", holds: DATE },
  { name: "datetime(6)", holds: LOCAL_TIME },
  { name: "timestamp(6)", holds: INSTANT },
  { name: "json", holds: NESTED, takesAll: true },
  { name: "longblob", holds: BYTES, takesAll: true },
  { name: "longtext", holds: ANYTHING },
];

/** Whatever the server's defaults are, our SQL means the same, a key of 0 stays 0, and rounding leaves a note. */
const SETTINGS = "sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', " +
  "sql_notes = 1, sql_quote_show_create = 1, default_storage_engine = InnoDB";

const NAME_LENGTH = 64;

/** An index holds 3,072 bytes, and a character takes four. The rest is left for numbers and times. */
const KEY_LENGTH = 750;

/** By the old type: how the text of a value is spelt in records, where MySQL spells it otherwise. */
const RESPELLINGS: Record<string, (column: string) => string> = {
  "tinyint(1)": (column) => `IF(${column} = '1', 'true', 'false')`,
  [DECIMAL]: (column) => `REGEXP_REPLACE(${column}, '[.]?0+$', '')`,
  "datetime(6)": (column) => `REPLACE(REGEXP_REPLACE(${column}, '[.]?0+$', ''), ' ', 'T')`,
  "timestamp(6)": (column) => `CONCAT(${RESPELLINGS["datetime(6)"](column)}, 'Z')`,
};

export class MysqlTable implements Table<MysqlSession> {
  readonly types = TYPES;
  readonly #schema?: string;
  #name: string;
  #described?: Catalogued;
  #isMariaDb = false;

  constructor(readonly url: string, text: string, readonly database: MysqlDatabase = new MysqlDatabase(url, SETTINGS)) {
    ({ schema: this.#schema, name: this.#name } = splitTableName(text));
  }

  get sql(): string {
    return this.siblingName(this.#name);
  }

  other(name: string): MysqlTable {
    return new MysqlTable(this.url, name, this.database);
  }

  siblingName(name: string): string {
    return (this.#schema === undefined ? "" : `${quoted(this.#schema)}.`) + quoted(name);
  }

  truncatedName(name: string): string {
    return name.slice(0, NAME_LENGTH).trimEnd();
  }

  definitionOf({ name }: ColumnType, keySize: number): string {
    const length = Math.floor(KEY_LENGTH / keySize);
    if (name === "longblob" && keySize > 0) return `varbinary(${4 * length})`;
    // Before MariaDB 10.10, such a column would be set to the time of each write.
    if (name === "timestamp(6)") return `${name} ${keySize > 0 ? "DEFAULT '2000-01-01'" : "NULL"}`;
    if (name !== "longtext") return name;
    // The usual collations take `a`, `A` and `a ` for one key.
    const collation = this.#isMariaDb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin";
    return `${keySize > 0 ? `varchar(${length})` : name} CHARACTER SET utf8mb4 COLLATE ${collation}`;
  }

  describe(): Promise<TableSchema | undefined> {
    return this.database.withSession(async (session) => {
      this.#isMariaDb = session.server.isMariaDb;
      const look = () => describe(session, this.sql, this.#name, this.#described);
      this.#described = await look().catch(async (error) => {
        if (!(error instanceof DatabaseError) || error.category !== "statement") throw error;
        const alike = (await session.query(FIND_IN_ANY_CASE, [this.#schema ?? null, this.#name])).rows.flat();
        if (alike.length === 1) this.#name = alike[0] as string;
        return alike.includes(this.#name) ? await look() : undefined;
      });
      const engine = this.#described?.engineWithoutTransactions;
      if (!engine) return this.#described?.schema;
      throw new DatabaseError(
        `the table ${this.sql} uses ${engine}, which can't undo a failed write. Run: ` +
          `ALTER TABLE ${mysql.quote(this.#name)} ENGINE = InnoDB`,
        "statement",
      );
    });
  }

  async create(definitions: string): Promise<void> {
    await this.#run(`CREATE TABLE ${this.sql} (${definitions}) CHARSET = utf8mb4 COMMENT = '${MANAGED_COMMENT}'`);
  }

  addColumn(definition: string): Promise<void> {
    return this.#alter(`ADD ${definition}`);
  }

  async retype({ name, type }: TableColumn, to: ColumnType): Promise<void> {
    const { primaryKey } = this.#described!.schema, column = quoted(name), { sql } = this;
    if (type === "double" && to.name === DECIMAL) {
      const { rows } = await this.#run(`SELECT 1 FROM ${sql} WHERE ${column} <> CAST(${column} AS ${DECIMAL}) LIMIT 1`);
      if (rows.length > 0) throw new DatabaseError(`${DECIMAL} can't hold the numbers that it has`, "values");
    }
    const definition = this.definitionOf(to, primaryKey.includes(name) ? primaryKey.length : 0);
    await this.#alter(`MODIFY ${column} ${definition}`);
    if (to.name !== "longtext" || !RESPELLINGS[type]) return;
    // Another writer may have added rows since, which are spelt as they should be.
    const isOld = `${column} REGEXP '^([01]|[-0-9]+[.][0-9]{${FREE_SCALE}}|[-0-9]{10} [:0-9]{8}[.][0-9]{6})$'`;
    await this.#run(`UPDATE ${sql} SET ${column} = ${RESPELLINGS[type](column)} WHERE ${isOld}`);
  }

  transaction<T>(work: (session: MysqlSession) => Promise<T>, signal: AbortSignal): Promise<T> {
    return this.database.transaction(work, signal);
  }

  async write(session: MysqlSession, rowSet: RowSet, options: WriteOptions): Promise<void> {
    await this.#writer(session, options).write(rowSet);
  }

  writeReturning(session: MysqlSession, rowSet: RowSet, options: WriteOptions): Promise<Fields[]> {
    return this.#writer(session, options).writeReturning(rowSet);
  }

  lookUp(session: MysqlSession, rowSet: RowSet, options: WriteOptions): Promise<Fields[][]> {
    return this.#writer(session, options).lookUp(rowSet, options.key);
  }

  /** MySQL checks foreign keys row by row, so the table's own would refuse. They are lifted if no other has a say. */
  async deleteAll(session: MysqlSession, signal: AbortSignal): Promise<void> {
    const run = (sql: string) => session.run({ sql }, signal), deletion = `DELETE FROM ${this.sql}`;
    if (!this.#described!.schema.refersToItself) return void await run(deletion);
    const [[schema]] = (await session.query("SELECT coalesce(?, database())", [this.#schema ?? null])).rows;
    for (const { table, columns } of await this.referrers(session)) {
      if (table === `${quoted(schema as string)}.${quoted(this.#name)}`) continue;
      const refers = columns.map((name) => `${quoted(name)} IS NOT NULL`).join(" AND ");
      if ((await run(`SELECT 1 FROM ${table} WHERE ${refers} LIMIT 1`)).rows[0]) return void await run(deletion);
    }
    try {
      await run("SET foreign_key_checks = 0");
      await run(deletion);
    } finally {
      await session.run({ sql: "SET foreign_key_checks = DEFAULT" });
    }
  }

  updateKey(session: MysqlSession, from: RowSet, to: RowSet, options: WriteOptions): Promise<void> {
    return this.#writer(session, options).updateKey(from, to);
  }

  async referrers(session: MysqlSession): Promise<ForeignKey[]> {
    return foreignKeysOf(await session.query(REFERRERS, [this.#schema ?? null, this.#name]));
  }

  #writer(session: MysqlSession, options: WriteOptions): RowWriter {
    return new RowWriter(session, this.sql, this.#described!, options);
  }

  #alter(action: string): Promise<void> {
    return this.database.withSession(async (session) => {
      await session.run({ sql: `SET lock_wait_timeout = ${LOCK_SECONDS}` });
      try {
        await session.run({ sql: `ALTER TABLE ${this.sql} ${action}` });
      } finally {
        await session.run({ sql: "SET lock_wait_timeout = DEFAULT" });
      }
    });
  }

  #run(sql: string): Promise<Rows> {
    return this.database.withSession((session) => session.run({ sql }));
  }
}
