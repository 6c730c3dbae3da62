import type { ColumnType, Kinds, Table, TableColumn, TableSchema } from "../../contracts/database.ts";
import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import type { StepContext } from "../../contracts/context.ts";
import { show } from "../../data/json_write.ts";
import { didYouMean } from "../../util/suggest.ts";
import type { Value } from "../../data/value.ts";
import type { Dialect } from "../../sql/dialect.ts";
import { DatabaseError } from "../../sql/errors.ts";
import {
  BYTES,
  INTEGER,
  isPlain,
  kindAmongNumbers,
  kindOf,
  kindsIn,
  NESTED,
  NOT_FINITE,
  NUMBERS,
  TEXTS,
  withNotFinite,
} from "../../sql/kinds.ts";
import { declaredKinds } from "../../sql/rows.ts";
import { spoolCursors } from "../../sql/spool.ts";
import { quoted } from "../../sql/statement.ts";
import { listOf } from "../../sql/table.ts";
import { sleep, systemClock } from "../../util/clock.ts";
import { fieldsOf, matchName } from "./fields.ts";

/** The column of a field, if it has one. */
export interface FieldMapping {
  target?: TableColumn;
  /** Says why a value can't go there. It is left out if all can. */
  problemWith?(value: Value): string | undefined;
}

export interface ColumnMapping {
  schema: TableSchema;
  byField: Map<string, FieldMapping>;
}

/**
 * How far a column may be widened. `within-family` goes from one type of number or text to another, so that one stray
 * word can't turn numbers into text. The run that creates a table may widen to `any` type, so that the types don't
 * depend on where its batches are cut.
 */
export type Widening = "within-family" | "any" | "any-once-created";

interface Surroundings {
  log: StepContext["log"];
  dialect: Dialect;
  /** The sink's options read fields of the record, so a step before it can't drop them. */
  readsFields: boolean;
}

/** Between two tries for a table's lock, the statements that queued up behind the first get through. */
const LOCK_PAUSE = 2000;

const CHANGED_CONCURRENTLY = new Error("the table has changed");

/**
 * Creates the table from the first records, and alters such a managed table to fit later ones. Any other table is
 * left as it is. Its schema is read again for each batch, since others may change it.
 */
export class SchemaEvolution {
  #schema?: TableSchema;
  /** Columns of the widest type that are known to have a value, and so will keep that type. */
  readonly #filled = new Set<string>();
  #widening: Widening;
  /** That of the latest `fit`. */
  #signal?: AbortSignal;

  constructor(readonly table: Table, widening: Widening, readonly surroundings: Surroundings) {
    this.#widening = widening;
  }

  /** Gives nothing while there is neither a table nor the fields to make one from. `key` is for a new table. */
  fit(batch: Batch, key: readonly string[], signal: AbortSignal): Promise<ColumnMapping | undefined> {
    this.#signal = signal;
    return this.#fit(batch, key).catch((error) =>
      error === CHANGED_CONCURRENTLY ? this.fit(batch, key, signal) : Promise.reject(error)
    );
  }

  /** After `fit` has found a table: the fields that are for the columns of this key. Nothing is altered for them. */
  mapKey(batch: Batch, key: readonly string[]): Map<string, FieldMapping> {
    const fields = fieldsOf(batch).filter((field) => key.includes(this.#columnOf(field)?.name ?? ""));
    return new Map(fields.map((field) => [field, this.#mapAsItIs(field, batch.column(field))]));
  }

  async #fit(batch: Batch, key: readonly string[]): Promise<ColumnMapping | undefined> {
    const fields = fieldsOf(batch), byField = new Map<string, FieldMapping>();
    this.#schema = await this.table.describe();
    if (!this.#schema) await this.#create(batch, fields.filter(isName), key);
    if (!this.#schema) return undefined;
    for (const field of fields) byField.set(field, await this.#mapField(batch, field));
    // A column may have been changed for a later field that differs only in letter case.
    for (const [field, mapped] of byField) mapped.target &&= this.#columnOf(field);
    return { schema: this.#schema, byField };
  }

  async #create(batch: Batch, fields: string[], keyNames: readonly string[]): Promise<void> {
    const { table } = this;
    const groups = [...Map.groupBy(fields, (field) => table.truncatedName(field).toLowerCase()).values()];
    const key = keyNames.map((name) => matchName(name, groups.map(([first]) => first)));
    if (groups.length === 0 || key.includes(undefined)) return;
    const definitions = groups.map((alike) =>
      this.#definition(
        alike[0],
        alike.reduce((kinds, field) => kinds | kindsOf(batch, batch.column(field)), 0),
        key.includes(alike[0]) ? key.length : 0,
      )
    );
    if (key.length > 0) definitions.push(`PRIMARY KEY (${listOf(key.map((name) => table.truncatedName(name!)))})`);
    await this.#alter(async () => {
      await table.create(definitions.join(", "));
      if (this.#widening === "any-once-created") this.#widening = "any";
    });
  }

  async #mapField(batch: Batch, field: string): Promise<FieldMapping> {
    const column = batch.column(field);
    if (!isName(field)) {
      return { problemWith: () => `${JSON.stringify(field)} can't be the name of a column; rename it` };
    }
    let refusal: string | undefined;
    try {
      if (this.#schema!.isManaged && !this.#columnOf(field)) {
        await this.#alter(() => this.table.addColumn(this.#definition(field, kindsOf(batch, column))));
      }
      const target = this.#columnOf(field);
      if (target && (target.isGenerated || await this.#widen(target, batch, column))) return { target };
    } catch (error) {
      if (!(error instanceof DatabaseError) || error.class !== "data") throw error;
      refusal = `The table could not be changed: ${error.message}`;
    }
    return this.#mapAsItIs(field, column, refusal);
  }

  /** `refusal` says why the table was not changed to fit the field. */
  #mapAsItIs(field: string, column: Column, refusal?: string): FieldMapping {
    const { sql } = this.table,
      target = this.#columnOf(field),
      isRejected = target && this.#rejectTestFor(target, column);
    if (!target) {
      const hint = didYouMean(field, this.#schema!.columns.map(({ name }) => name));
      const means = this.surroundings.readsFields
        ? 'name the fields to write in `row`, as in `row: "{id: id, name: name}"`'
        : "rename or drop the field with a `map` step";
      const fix = refusal ?? `Add the column, or ${means}`;
      return { problemWith: () => `the table ${sql} has no column ${JSON.stringify(field)}.${hint} ${fix}` };
    }
    const fix = refusal ?? "Change the column's type, or convert the field with a `map` step";
    const problem = `the column ${quoted(target.name)} of ${sql} is ${target.type}, which can't hold`;
    return {
      target,
      problemWith: (value) => isRejected?.(value) ? `${problem} ${show(value)} as it is. ${fix}` : undefined,
    };
  }

  /** Widens the column as far as it may, and tells whether all the values then fit. */
  async #widen(target: TableColumn, batch: Batch, column: Column): Promise<boolean> {
    const type = this.#typeOf(target);
    if (!type) {
      const lossTestFor = this.table.lossTestFor?.(target), numbers = lossTestFor && batch.numbers(column);
      return !numbers || batch.rows.every((row) => isPlain(numbers[row]) || !lossTestFor(column.value(row)));
    }
    if (type === this.table.types.at(-1)) {
      await this.#narrow(target, batch, column);
      return true;
    }
    if (type.takesAll) return true;
    const kinds = kindsIn(batch, column, classifierOf(type, column));
    // A value of the type that its source declares is no stray word.
    const expected = familyOf(type.holds) | familyOf(declaredKinds(column));
    const admitted = this.#widening === "any" ? kinds : kinds & expected,
      wider = this.#typeFor(type.holds | admitted);
    if (wider !== type) await this.#retype(target, wider);
    return admitted === kinds;
  }

  /** A column that has had only nulls takes the type of its first values. */
  async #narrow(target: TableColumn, batch: Batch, column: Column): Promise<void> {
    const kinds = this.#filled.has(target.name) ? 0 : kindsOf(batch, column), type = this.#typeFor(kinds);
    if (kinds === 0) return;
    if (type.name !== target.type) {
      const { sql, database } = this.table;
      const { rows } = await database.query(`SELECT 1 FROM ${sql} WHERE ${quoted(target.name)} IS NOT NULL LIMIT 1`);
      if (rows.length === 0) await this.#retype(target, type);
    }
    this.#filled.add(target.name);
  }

  async #retype(target: TableColumn, type: ColumnType): Promise<void> {
    await this.#alter(() => this.table.retype(target, type));
    // The widest type changes how the column sorts and compares, which its readers need to know.
    const level = type === this.table.types.at(-1) ? "info" : "debug";
    this.surroundings.log(
      level,
      `the column ${quoted(target.name)} of ${this.table.sql} is now ${type.name || "without a type"}`,
    );
  }

  /** If it fails because another sink has changed the table meanwhile, `fit` starts over. */
  async #alter(change: () => Promise<unknown>): Promise<void> {
    const before = JSON.stringify(this.#schema), { log, dialect } = this.surroundings, signal = this.#signal;
    for (let waits = 0;;) {
      try {
        await change();
        break;
      } catch (error) {
        if (JSON.stringify(await this.table.describe()) !== before) throw CHANGED_CONCURRENTLY;
        if (!(error instanceof DatabaseError) || error.category !== "conflict") throw error;
      }
      // The lock may be that of the flow's own source, which can spell the server's name in another way.
      if (await spoolCursors(dialect.name)) continue;
      if (waits++ === 0) {
        log(
          "warn",
          `the table ${this.table.sql} must be altered to fit the records, which wait until the transactions that use it have ended`,
        );
      }
      await sleep(systemClock, LOCK_PAUSE, signal);
    }
    this.#schema = await this.table.describe();
  }

  #rejectTestFor(target: TableColumn, column: Column): ((value: Value) => boolean) | undefined {
    const type = this.#typeOf(target);
    if (!type) return this.table.lossTestFor?.(target);
    const classify = classifierOf(type, column);
    return type.takesAll ? undefined : (value) => (classify(value) & ~type.holds) !== 0;
  }

  #columnOf(field: string): TableColumn | undefined {
    const { columns } = this.#schema!,
      name = matchName(this.table.truncatedName(field), columns.map(({ name }) => name));
    return columns.find((column) => column.name === name);
  }

  /** Nothing for a column that users have declared. */
  #typeOf({ type }: TableColumn): ColumnType | undefined {
    return this.#schema!.isManaged ? this.table.types.find(({ name }) => name === type) : undefined;
  }

  #typeFor(kinds: Kinds): ColumnType {
    const { types } = this.table;
    return kinds === 0 ? types.at(-1)! : types.find(({ holds }) => (kinds & ~holds) === 0)!;
  }

  #definition(field: string, kinds: Kinds, keySize = 0): string {
    const { table } = this, type = this.#typeFor(kinds);
    return `${quoted(table.truncatedName(field))} ${table.definitionOf?.(type, keySize) ?? type.name}`.trim();
  }
}

function isName(field: string): boolean {
  return field !== "" && !field.includes("\0");
}

/** What a new column must hold. */
function kindsOf(batch: Batch, column: Column): Kinds {
  const declared = declaredKinds(column);
  return declared & (BYTES | NESTED) ? declared : declared | kindsIn(batch, column, withNotFinite(kindOf, declared));
}

function classifierOf({ holds }: ColumnType, column: Column): (value: Value) => Kinds {
  return withNotFinite(holds & INTEGER ? kindAmongNumbers : kindOf, declaredKinds(column));
}

function familyOf(kinds: Kinds): Kinds {
  return kinds | ([NUMBERS | NOT_FINITE, TEXTS].find((family) => family & kinds) ?? 0);
}
