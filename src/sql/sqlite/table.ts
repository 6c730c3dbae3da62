import { Buffer } from "node:buffer";
import type { StatementSync } from "node:sqlite";
import type {
  ColumnType,
  ForeignKey,
  RowSet,
  Session,
  Table,
  TableColumn,
  TableSchema,
  WriteOptions,
} from "../../contracts/database.ts";
import { toText } from "../../data/json_write.ts";
import { spelledNumber } from "../../data/number.ts";
import type { Fields, Value } from "../../data/value.ts";
import { jsonFor } from "../json.ts";
import {
  ANYTHING,
  BOOLEAN,
  BYTES,
  FLOAT,
  hexOf,
  INTEGER,
  isPlain,
  kindAmongNumbers,
  LONG,
  NESTED,
  NOT_FINITE,
  PRECISE,
  TEXT,
  TEXTS,
} from "../kinds.ts";
import { recordsOf } from "../rows.ts";
import { quoted } from "../statement.ts";
import {
  foreignKeysOf,
  keysOf,
  listOf,
  MANAGED_COMMENT,
  namesOf,
  omittedColumns,
  onConflict,
  splitTableName,
  writable,
} from "../table.ts";
import { SqliteDatabase } from "./database.ts";
import { Query } from "./query.ts";
import { affinityOf, type Cell, kindsOfType, toCell } from "./values.ts";

const TYPES: ColumnType[] = [
  { name: "BOOLEAN", holds: BOOLEAN },
  { name: "INTEGER", holds: INTEGER | LONG },
  // NaN and infinity stay text in these.
  { name: "REAL", holds: INTEGER | FLOAT | NOT_FINITE },
  { name: "NUMERIC", holds: INTEGER | LONG | FLOAT | NOT_FINITE },
  { name: "TEXT", holds: TEXTS, takesAll: true },
  // Without the word TEXT, SQLite would round a long number in it.
  { name: "JSON TEXT", holds: NESTED, takesAll: true },
  { name: "BLOB", holds: BYTES, takesAll: true },
  // A column with no type converts nothing.
  { name: "", holds: ANYTHING },
];

/** A statement that inserts many rows is faster per row, up to about this many values. */
const VALUES_PER_STATEMENT = 500;

const DESCRIBE = `
  SELECT name, type, dflt_value, pk, hidden > 1,
    (SELECT instr(sql, $2) FROM sqlite_schema WHERE name = $1 COLLATE NOCASE),
    (SELECT max(strict) FROM pragma_table_list($1)),
    (SELECT count(*) FROM pragma_foreign_key_list($1) WHERE "table" = $1 COLLATE NOCASE),
    (SELECT count(*) FROM pragma_foreign_key_list($1))
  FROM pragma_table_xinfo($1) WHERE hidden <> 1`;

const REFERRERS = `
  SELECT f.id, 'main', s.name, f."from", c.name
  FROM sqlite_schema s, pragma_foreign_key_list(s.name) f, pragma_table_xinfo($1) c
  WHERE s.type = 'table' AND f."table" = $1 COLLATE NOCASE AND coalesce(c.name = f."to" COLLATE NOCASE, c.pk = f.seq + 1)`;

type Described = [
  column: string,
  type: string,
  byDefault: string | null,
  placeInKey: number,
  isGenerated: number,
  isManaged: number,
  isStrict: number,
  refersToItself: number,
  foreignKeys: number,
];

/** As a default, a name stands for its text. In a statement it would be a column. */
const IS_NAME = /^(?!(null|true|false|current_\w+)$)(["`[]|[\p{L}_][\p{L}\p{N}_$]*$)/iu;

export class SqliteTable implements Table {
  readonly types = TYPES;
  readonly sql: string;
  readonly #name: string;
  #isManaged = false;
  /** For `omittedColumns`. */
  #defaults = new Map<string, string | null>();

  constructor(
    readonly path: string,
    text: string,
    readonly database: SqliteDatabase = new SqliteDatabase(path, "create"),
  ) {
    const { schema = "main", name } = splitTableName(text);
    // A file has no other schema, so any other is a part of the name.
    this.#name = schema === "main" ? name : `${schema}.${name}`;
    this.sql = quoted(this.#name);
  }

  other(name: string): SqliteTable {
    return new SqliteTable(this.path, name, this.database);
  }

  siblingName(name: string): string {
    return quoted(name);
  }

  truncatedName(name: string): string {
    return name;
  }

  async describe(): Promise<TableSchema | undefined> {
    const rows = (await this.database.query(DESCRIBE, [this.#name, MANAGED_COMMENT])).rows as Described[];
    if (rows.length === 0) return undefined;
    const [, , , , , isManaged, isStrict, refersToItself, foreignKeys] = rows[0];
    this.#defaults = new Map(
      rows.filter(([, , byDefault, , isGenerated]) => !isGenerated && !IS_NAME.test(byDefault ?? ""))
        .map(([name, , byDefault]) => [name, byDefault && `(${byDefault}\n)`]),
    );
    return {
      columns: rows.map(([name, type, byDefault, , isGenerated]) => ({
        name,
        // In a STRICT table, ANY converts nothing, like a column with no type elsewhere.
        type: isStrict && /^any$/i.test(type) ? "" : type,
        hasDefault: byDefault !== null,
        isGenerated: isGenerated > 0,
      })),
      primaryKey: rows.filter((row) => row[3] > 0).sort((a, b) => a[3] - b[3]).map(([name]) => name),
      isManaged: this.#isManaged = isManaged > 0,
      hasForeignKeys: foreignKeys > 0,
      refersToItself: refersToItself > 0,
    };
  }

  async create(definitions: string): Promise<void> {
    await this.database.query(`CREATE TABLE ${this.sql} (/* ${MANAGED_COMMENT} */ ${definitions})`);
  }

  async addColumn(definition: string): Promise<void> {
    await this.database.query(`ALTER TABLE ${this.sql} ADD ${definition}`);
  }

  /** SQLite can't alter a column, so the table is made again, with the indexes and triggers that users gave it. */
  async retype({ name, type }: TableColumn, to: ColumnType): Promise<void> {
    const { database, sql } = this;
    // Dropping the table must not delete the rows that refer to it.
    await database.query("PRAGMA foreign_keys = OFF");
    try {
      await database.transaction(async () => {
        const { rows } = await database.query(
          "SELECT sql FROM sqlite_schema WHERE tbl_name = ? COLLATE NOCASE AND sql IS NOT NULL ORDER BY type <> 'table'",
          [this.#name],
        );
        const [table, ...rest] = rows.map(([definition]) => definition as string);
        const { columns } = (await this.describe())!;
        const names = listOf(columns.filter(({ isGenerated }) => !isGenerated).map(({ name }) => name));
        const definition = new RegExp(`(?<=[,/] )${RegExp.escape(`${quoted(name)} ${type}`.trim())}`);
        const statements = [
          `CREATE TEMP TABLE sohara_copy AS SELECT ${names} FROM main.${sql}`,
          `DROP TABLE main.${sql}`,
          table.replace(definition, () => `${quoted(name)} ${to.name}`),
          `INSERT INTO main.${sql} (${names}) SELECT * FROM temp.sohara_copy`,
          "DROP TABLE temp.sohara_copy",
          ...rest,
        ];
        await database.retryWhileBusy(() => statements.forEach((statement) => database.connection.exec(statement)));
      });
    } finally {
      await database.query("PRAGMA foreign_keys = ON");
    }
  }

  lossTestFor({ type }: TableColumn): ((value: Value) => boolean) | undefined {
    const affinity = affinityOf(type);
    if (affinity === "text" || affinity === "none" || kindsOfType(type) === NESTED) return undefined;
    const tooLong = affinity === "real" ? LONG | PRECISE : PRECISE;
    return (value) => {
      const kind = kindAmongNumbers(value);
      return kind === TEXT ? spelledNumber(String(value)) !== undefined : (kind & tooLong) !== 0;
    };
  }

  transaction<T>(work: (session: Session) => Promise<T>, signal: AbortSignal): Promise<T> {
    return this.database.transaction(() => work(this.database), signal);
  }

  write(_: Session, rowSet: RowSet, options: WriteOptions): Promise<void> {
    return this.database.retryWhileBusy(() => {
      const { rows } = rowSet.batch, readers = this.#readersOf(rowSet), width = readers.length;
      const isByRow = options.mode === "insert-missing" || options.mode === "delete";
      const most = isByRow ? 1 : Math.ceil(VALUES_PER_STATEMENT / width);
      let statement: StatementSync, cells: Cell[] = [];
      for (let first = 0; first < rows.length; first += most) {
        const count = Math.min(most, rows.length - first);
        if (cells.length !== count * width) {
          statement = this.database.connection.prepare(this.#statement(rowSet, options, count));
          cells = new Array(count * width).fill(null);
        }
        readers.forEach((read, index) => {
          for (let i = 0; i < count; i++) cells[i * width + index] = read(rows[first + i]);
        });
        statement!.run(...cells);
      }
    });
  }

  async writeReturning(_: Session, rowSet: RowSet, options: WriteOptions): Promise<Fields[]> {
    return (await this.#queryEach(`${this.#statement(rowSet, options, 1)} RETURNING *`, rowSet)).flat();
  }

  lookUp(_: Session, rowSet: RowSet, { key }: WriteOptions): Promise<Fields[][]> {
    return this.#queryEach(`SELECT * FROM ${this.sql} WHERE ${hasKey(key)}`, keysOf(rowSet, key));
  }

  async deleteAll(session: Session, signal: AbortSignal): Promise<void> {
    // `RESTRICT` is otherwise checked row by row, also among the table's own rows. This lasts until the commit.
    await session.query("PRAGMA defer_foreign_keys = ON");
    await session.query(`DELETE FROM ${this.sql}`, [], signal);
  }

  updateKey(_: Session, from: RowSet, to: RowSet, { key }: WriteOptions): Promise<void> {
    return this.database.retryWhileBusy(() => {
      const cells = [to, from].flatMap((keys) => this.#readersOf(keys).map((read) => read(keys.batch.rows[0])));
      this.database.connection.prepare(`UPDATE ${this.sql} SET ${hasKey(key)} WHERE ${hasKey(key)}`).run(...cells);
    });
  }

  async referrers(session: Session): Promise<ForeignKey[]> {
    return foreignKeysOf(await session.query(REFERRERS, [this.#name]));
  }

  #queryEach(sql: string, rowSet: RowSet): Promise<Fields[][]> {
    return this.database.retryWhileBusy(() => {
      const readers = this.#readersOf(rowSet), query = new Query(this.database.connection, sql);
      return Array.from(rowSet.batch.rows, (row) => recordsOf(query.all(readers.map((read) => read(row)))));
    });
  }

  /** It takes all the cells of `count` rows. */
  #statement(rowSet: RowSet, { mode, key }: WriteOptions, count: number): string {
    if (mode === "delete") return `DELETE FROM ${this.sql} WHERE ${hasKey(key)}`;
    const given = namesOf(rowSet), names = namesOf(writable(rowSet));
    const cellsOf = (names: readonly string[]) => names.map((name) => `given.column${given.indexOf(name) + 1}`);
    const omitted = mode === "upsert" ? omittedColumns(rowSet, key, this.#defaults) : new Map<string, string>();
    const start = `INSERT INTO ${this.sql} (${listOf([...names, ...omitted.keys()])})`;
    const values = `VALUES ${new Array(count).fill(`(${given.map(() => "?")})`)}`;
    const selection = `SELECT ${[...cellsOf(names), ...omitted.values()]} FROM (${values}) given`;
    if (mode === "insert-missing") {
      const isThere = `EXISTS (SELECT 1 FROM ${this.sql} t WHERE (${listOf(names, "t.")}) IS (${cellsOf(names)}))`;
      return `${start} ${selection} WHERE NOT ${isThere}`;
    }
    const end = mode === "upsert" ? onConflict(names, key) : "";
    if (omitted.size === 0 && names.length === given.length) return `${start} ${values} ${end}`;
    const join = omitted.size > 0 ? `LEFT JOIN ${this.sql} t ON (${listOf(key, "t.")}) = (${cellsOf(key)})` : "";
    // Without a WHERE, SQLite would take the ON of ON CONFLICT for that of a join.
    return `${start} ${selection} ${join} WHERE true ${end}`;
  }

  #readersOf({ batch, cells }: RowSet): ((row: number) => Cell)[] {
    return cells.map(({ target: { type }, column }) => {
      const affinity = affinityOf(type), kinds = kindsOfType(type);
      if (kinds === NESTED) return (row) => jsonFor(column, row, this.#isManaged);
      if (kinds === BYTES) return (row) => toBlob(column.value(row));
      if (affinity === "none") return (row) => toCell(column.value(row));
      if (affinity === "text") {
        return (row) => {
          const value = column.value(row);
          return typeof value === "string" || value === null ? value : toText(value);
        };
      }
      // The column's affinity makes an integer of a whole double.
      const numbers = batch.numbers(column);
      return (row) => {
        if (isPlain(numbers[row])) return numbers[row];
        const value = column.value(row);
        return value === "" ? null : toCell(value);
      };
    });
  }
}

function hasKey(key: readonly string[]): string {
  return `(${listOf(key)}) = (${key.map(() => "?")})`;
}

function toBlob(value: Value): Cell {
  const hex = hexOf(value);
  return hex === undefined ? toCell(value) : Buffer.from(hex, "hex");
}
