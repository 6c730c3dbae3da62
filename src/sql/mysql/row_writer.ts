import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import type { RowSet, TableColumn, WriteOptions } from "../../contracts/database.ts";
import { DerivedColumn, ValueColumn } from "../../data/column.ts";
import type { Fields, Value } from "../../data/value.ts";
import { DatabaseError } from "../errors.ts";
import { recordsOf } from "../rows.ts";
import { quoted } from "../statement.ts";
import { keysOf, listOf, namesOf, writable } from "../table.ts";
import type { Catalogued } from "./catalogue.ts";
import type { Result } from "./connection.ts";
import type { MysqlSession } from "./database.ts";
import { IS_TEXT, type LiteralWriter, literalWriters } from "./literals.ts";

/** The server works on one statement while the next is being made. */
const STATEMENT_BYTES = 128 * 1024;

/** MariaDB makes a subquery of a longer list, with which a `DELETE` reads the whole table. */
const KEYS_PER_DELETE = 500;

/** Each row that is found is compared with all the keys of its query. */
const KEYS_PER_QUERY = 128;

/** The warnings and notes that say that a value was changed. Strict mode makes errors of only some. */
const CHANGED_VALUE = [1264, 1265, 1292, 1299, 1366, 1406];

const COMMA = 0x2c, OPEN = 0x28, CLOSE = 0x29;

/** The statements of one write. `table` is the table's name as SQL. */
export class RowWriter {
  constructor(
    readonly session: MysqlSession,
    readonly table: string,
    readonly described: Catalogued,
    readonly options: WriteOptions,
  ) {}

  /** Gives the rows that it did not skip. */
  async write(rowSet: RowSet): Promise<RowSet> {
    const { mode } = this.options;
    if (mode === "insert-missing") rowSet = await this.#missing(rowSet);
    await (mode === "delete" ? this.#delete(rowSet) : mode === "upsert" ? this.#upsert(rowSet) : this.#insert(rowSet));
    return rowSet;
  }

  /** MySQL has no `RETURNING`, so the rows are read again. Those that nothing identifies are given as they came. */
  async writeReturning(rowSet: RowSet): Promise<Fields[]> {
    const { mode, key } = this.options, { autoIncrement, schema: { primaryKey, columns } } = this.described;
    const { batch, cells } = rowSet, unique = mode === "upsert" ? key : primaryKey;
    const isGiven = (name: string) =>
      cells.some(({ target, column }) => target.name === name && !batch.rows.some((row) => column.isNull(row)));
    if (unique.length > 0 && unique.every(isGiven)) return (await this.lookUp(await this.write(rowSet), unique)).flat();
    if (mode === "insert-missing") rowSet = await this.#missing(rowSet);
    const { rows } = rowSet.batch, target = columns.find(({ name }) => name === autoIncrement), ids: Value[] = [];
    if (!target) {
      await this.#insert(rowSet);
      return Array.from(rows, (row) => new Map(cells.map(({ target, column }) => [target.name, column.value(row)])));
    }
    for (const [index, row] of rows.entries()) {
      ids[row] = (await this.#insert({ batch: rowSet.batch.slice(index, index + 1), cells }))!.header!.insertId;
    }
    return (await this.lookUp({ ...rowSet, cells: [{ target, column: new ValueColumn(ids) }] }, [target.name])).flat();
  }

  /** Only the server knows which keys its collations take for one, so it says which records each row is for. */
  async lookUp(rowSet: RowSet, key: readonly string[], isWanted?: (row: number) => string): Promise<Fields[][]> {
    const { rows } = rowSet.batch, hasKey = this.#conditionOn(keysOf(rowSet, key), isEqual);
    const found = Array.from(rows, (): Fields[] => []);
    for (let first = 0; first < rows.length; first += KEYS_PER_QUERY) {
      const part = rows.subarray(first, first + KEYS_PER_QUERY), keys = Array.from(part, hasKey);
      const places = keys.map((test, i) =>
        `IF(${test}${isWanted ? ` AND ${isWanted(part[i])}` : ""}, ${first + i}, NULL)`
      );
      const sql = `SELECT *, CONCAT_WS(',', ${places}) FROM ${this.table} WHERE ${anyOf(keys, key)} FOR UPDATE`;
      // As text, a result has only six digits of a FLOAT.
      const result = await this.session.run({ sql, values: [], isOneOff: true }, this.options.signal);
      recordsOf({ ...result, columns: result.columns.slice(0, -1) }).forEach((record, index) => {
        for (const place of String(result.rows[index].at(-1)).match(/\d+/g) ?? []) found[Number(place)].push(record);
      });
    }
    return found;
  }

  async updateKey(from: RowSet, to: RowSet): Promise<void> {
    const [row] = from.batch.rows;
    const updates = to.cells.map((cell) => this.#conditionOn({ ...to, cells: [cell] }, isEqual)(row));
    await this.#run(`UPDATE ${this.table} SET ${updates} WHERE ${this.#conditionOn(from, isEqual)(row)}`);
  }

  async #missing(rowSet: RowSet): Promise<RowSet> {
    const isSame = this.#conditionOn(writable(rowSet), (target, literal) => isExactly(target, literal, this.session));
    const found = await this.lookUp(rowSet, this.options.key, isSame), { batch } = rowSet;
    return { ...rowSet, batch: batch.select(batch.rows.filter((_, index) => found[index].length === 0)) };
  }

  async #delete(keys: RowSet): Promise<void> {
    const { rows } = keys.batch, hasKey = this.#conditionOn(keys, isEqual);
    for (let first = 0; first < rows.length; first += KEYS_PER_DELETE) {
      const tests = Array.from(rows.subarray(first, first + KEYS_PER_DELETE), hasKey);
      await this.#run(`DELETE FROM ${this.table} WHERE ${anyOf(tests, this.options.key)}`);
    }
  }

  async #upsert(rowSet: RowSet): Promise<void> {
    const { key } = this.options, { uniqueIndexes } = this.described, { isMariaDb } = this.session.server;
    const others = [...uniqueIndexes].filter(([, names]) =>
      names.length !== key.length || !key.every((name) => names.includes(name))
    );
    if (others.length === uniqueIndexes.size) {
      throw new DatabaseError(`${this.table} has no unique index on the key`, "statement");
    }
    const stored = (name: string) => `${this.table}.${quoted(name)}`, names = namesOf(writable(rowSet));
    // MySQL is giving up `VALUES()` for an alias, which has only the columns that are written.
    const given = (name: string) =>
      isMariaDb || !names.includes(name) ? `VALUES(${quoted(name)})` : `sohara_given.${quoted(name)}`;
    const updates = names.filter((name) => !key.includes(name)).map((name) => `${stored(name)} = ${given(name)}`);
    // A clash in any unique index updates a row. If that row has another key, a subquery of two rows stops the statement.
    const first = stored(names[0]), isSameKey = key.map((name) => `${stored(name)} <=> ${given(name)}`).join(" AND ");
    const guard = `${first} = IF(${isSameKey}, ${first}, (SELECT NULL UNION ALL SELECT NULL))`;
    if (others.length > 0 || updates.length === 0) updates.unshift(guard);
    const end = `${isMariaDb ? "" : " AS sohara_given"} ON DUPLICATE KEY UPDATE ${updates}`;
    await this.#insert(rowSet, await this.#omitted(rowSet), end).catch((error) => {
      if (!(error instanceof DatabaseError) || !/Subquery returns more than 1 row/.test(error.message)) throw error;
      const indexes = others.map(([name]) => quoted(name)).join(" or ");
      throw new DatabaseError(
        `a row with another key has the same value for the unique index ${indexes} of ${this.table}`,
        "values",
      );
    });
  }

  /**
   * The server checks the row of an upsert as a new one before it looks for the key. So the columns that the records
   * omit, and that it checks, are filled in from the existing rows.
   */
  async #omitted(rowSet: RowSet): Promise<Map<string, LiteralWriter>> {
    const { checked, schema } = this.described, { batch } = rowSet, given = namesOf(rowSet), existing: Fields[] = [];
    const targets = schema.columns.filter(({ name }) => checked.includes(name) && !given.includes(name));
    if (targets.length === 0) return new Map();
    (await this.lookUp(rowSet, this.options.key)).forEach(([found], index) => existing[batch.rows[index]] = found);
    const cells = targets.map((target) => ({
      target,
      column: new DerivedColumn((row) => existing[row]?.get(target.name) ?? null),
    }));
    const writers = this.#writersOf({ batch, cells }, true);
    return new Map(
      targets.map(({ name }, i) => [name, (row, out) => existing[row] ? writers[i](row, out) : out.text("DEFAULT")]),
    );
  }

  /** Gives the result of the last statement. */
  async #insert(rowSet: RowSet, more = new Map<string, LiteralWriter>(), end = ""): Promise<Result | undefined> {
    const written = writable(rowSet),
      { rows } = rowSet.batch,
      writers = [...this.#writersOf(written), ...more.values()];
    const start = `INSERT INTO ${this.table} (${listOf([...namesOf(written), ...more.keys()])}) VALUES `;
    const out = new ByteWriter(Math.min(2 * STATEMENT_BYTES, 256 * rows.length));
    let running: Promise<Result> | undefined;
    for (let next = 0; next < rows.length;) {
      out.at = 0;
      try {
        while (next < rows.length && out.at < STATEMENT_BYTES) writeRow(writers, rows[next++], out);
      } finally {
        await running;
      }
      running = this.#run(start + decodeText(out.bytes, 0, out.at - 1) + end);
    }
    return await running;
  }

  async #run(sql: string): Promise<Result> {
    const { session, options: { signal } } = this, result = await session.run({ sql }, signal);
    if (result.header?.warningStatus) await session.failOnWarning(CHANGED_VALUE, "values", signal);
    return result;
  }

  /** Gives the SQL by which all these cells of a row pass the test. */
  #conditionOn(rowSet: RowSet, test: (target: TableColumn, literal: string) => string): (row: number) => string {
    const writers = this.#writersOf(rowSet), out = new ByteWriter();
    return (row) =>
      rowSet.cells.map(({ target }, index) => {
        out.at = 0;
        writers[index](row, out);
        return test(target, decodeText(out.bytes, 0, out.at));
      }).join(" AND ");
  }

  #writersOf(rowSet: RowSet, isManaged = this.described.schema.isManaged): LiteralWriter[] {
    return literalWriters(rowSet, { table: this.table, isManaged, isMariaDb: this.session.server.isMariaDb });
  }
}

/** It ends with a comma. */
function writeRow(writers: LiteralWriter[], row: number, out: ByteWriter): void {
  for (let i = 0; i < writers.length; i++) {
    out.byte(i === 0 ? OPEN : COMMA);
    writers[i](row, out);
  }
  out.byte(CLOSE);
  out.byte(COMMA);
}

function isEqual({ name }: TableColumn, literal: string): string {
  return `${quoted(name)} = ${literal}`;
}

/** Joins results of `isEqual` for the key. The server plans a list faster, but a list of rows may not use the index. */
function anyOf(tests: string[], key: readonly string[]): string {
  if (key.length > 1) return tests.join(" OR ");
  const column = quoted(key[0]);
  return `${column} IN (${tests.map((test) => test.slice(`${column} = `.length))})`;
}

/** Unlike `=`, this tells `a` from `A`, and finds 0.1 in a FLOAT. */
function isExactly({ name, type }: TableColumn, literal: string, { server }: MysqlSession): string {
  if (IS_TEXT.test(type)) return `CAST(CONVERT(${quoted(name)} USING utf8mb4) AS BINARY) <=> ${literal}`;
  const cast = type.startsWith("float") ? "FLOAT" : type === "json" && !server.isMariaDb && "JSON";
  return `${quoted(name)} <=> ${cast ? `CAST(${literal} AS ${cast})` : literal}`;
}
