import { Buffer } from "node:buffer";
import type { StatementSync } from "node:sqlite";
import type {
  ColumnType,
  RowChange,
  RowSet,
  Session,
  Table,
  TableColumn,
  TableSchema,
  WriteOptions,
} from "../../contracts/database.ts";
import { toText } from "../../data/json_write.ts";
import { spelledNumber } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { jsonFor } from "../json.ts";
import {
  ANYTHING,
  BOOLEAN,
  BYTES,
  FLOAT,
  INTEGER,
  isPlain,
  kindAmongNumbers,
  LONG,
  NESTED,
  PRECISE,
  TEXT,
  TEXTS,
} from "../kinds.ts";
import { recordsOf } from "../rows.ts";
import { quoted } from "../statement.ts";
import { listOf, MANAGED_COMMENT, namesOf, onConflict, splitTableName } from "../table.ts";
import { SqliteDatabase } from "./database.ts";
import { Query } from "./query.ts";
import { affinityOf, type Cell, kindsOfType, toCell } from "./values.ts";

const TYPES: ColumnType[] = [
  { name: "BOOLEAN", holds: BOOLEAN },
  { name: "INTEGER", holds: INTEGER | LONG },
  { name: "REAL", holds: INTEGER | FLOAT },
  { name: "NUMERIC", holds: INTEGER | LONG | FLOAT },
  { name: "TEXT", holds: TEXTS, takesAll: true },
  // Without the word TEXT, SQLite would round a long number in it.
  { name: "JSON TEXT", holds: NESTED, takesAll: true },
  { name: "BLOB", holds: BYTES, takesAll: true },
  // A column with no type converts nothing.
  { name: "", holds: ANYTHING },
];

/** A statement that inserts many rows is faster per row, up to about this many values. */
const VALUES_PER_STATEMENT = 500;

export class SqliteTable implements Table {
  readonly database: SqliteDatabase;
  readonly types = TYPES;
  readonly sql: string;
  readonly #name: string;
  #isManaged = false;

  constructor(path: string, text: string) {
    const { schema = "main", name } = splitTableName(text);
    this.database = new SqliteDatabase(path, "create");
    // A file has no other schema, so any other is a part of the name.
    this.#name = schema === "main" ? name : `${schema}.${name}`;
    this.sql = quoted(this.#name);
  }

  siblingName(name: string): string {
    return quoted(name);
  }

  truncatedName(name: string): string {
    return name;
  }

  async describe(): Promise<TableSchema | undefined> {
    const { rows } = await this.database.query(
      `SELECT name, type, dflt_value IS NOT NULL, pk, (SELECT instr(sql, $2) FROM sqlite_schema WHERE name = $1 COLLATE NOCASE)
       FROM pragma_table_info($1)`,
      [this.#name, MANAGED_COMMENT],
    ) as unknown as { rows: [string, string, number, number, number][] };
    if (rows.length === 0) return undefined;
    return {
      columns: rows.map(([name, type, hasDefault]) => ({ name, type, hasDefault: hasDefault > 0 })),
      primaryKey: rows.filter((row) => row[3] > 0).sort((a, b) => a[3] - b[3]).map(([name]) => name),
      isManaged: this.#isManaged = rows[0][4] > 0,
    };
  }

  async create(definitions: string): Promise<void> {
    await this.database.query(`CREATE TABLE ${this.sql} (/* ${MANAGED_COMMENT} */ ${definitions})`);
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
        const names = listOf((await this.describe())!.columns.map(({ name }) => name));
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
      const most = options.mode === "insert-missing" ? 1 : Math.ceil(VALUES_PER_STATEMENT / width);
      let statement: StatementSync, cells: Cell[] = [];
      for (let first = 0; first < rows.length; first += most) {
        const count = Math.min(most, rows.length - first);
        if (cells.length !== count * width) {
          statement = this.database.connection.prepare(this.#insertion(rowSet, options, count));
          cells = new Array(count * width).fill(null);
        }
        readers.forEach((read, index) => {
          for (let i = 0; i < count; i++) cells[i * width + index] = read(rows[first + i]);
        });
        statement!.run(...cells);
      }
    });
  }

  writeReturning(_: Session, rowSet: RowSet, options: WriteOptions): Promise<RowChange[]> {
    return this.database.retryWhileBusy(() => {
      const readers = this.#readersOf(rowSet), names = namesOf(rowSet), { mode, key } = options;
      const { connection } = this.database;
      const insert = new Query(connection, `${this.#insertion(rowSet, options, 1)} RETURNING *`);
      const find = mode === "upsert" &&
        new Query(connection, `SELECT * FROM ${this.sql} WHERE (${listOf(key)}) = (${key.map(() => "?")})`);
      const first = (query: Query, cells: Cell[]) => recordsOf(query.all(cells)).at(0);
      return Array.from(rowSet.batch.rows).flatMap((row) => {
        const cells = readers.map((read) => read(row));
        const old = find && first(find, key.map((name) => cells[names.indexOf(name)])) || null;
        const written = first(insert, cells);
        return written ? [{ old, new: written }] : [];
      });
    });
  }

  #insertion(rowSet: RowSet, options: WriteOptions, count: number): string {
    const names = namesOf(rowSet), start = `INSERT INTO ${this.sql} (${listOf(names)})`;
    if (options.mode !== "insert-missing") {
      return `${start} VALUES ${new Array(count).fill(`(${names.map(() => "?")})`)} ${onConflict(rowSet, options)}`;
    }
    const values = names.map((_, index) => `?${index + 1}`);
    return `${start} SELECT ${values} WHERE NOT EXISTS (SELECT 1 FROM ${this.sql} WHERE (${
      listOf(names)
    }) IS (${values}))`;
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

function toBlob(value: Value): Cell {
  const isHex = typeof value === "string" && value.length % 2 === 0 && /^\\x[\da-f]*$/.test(value);
  return isHex ? Buffer.from(value.slice(2), "hex") : toCell(value);
}
