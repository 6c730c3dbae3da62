import type { RowSet, TableColumn, WriteOptions } from "../../contracts/database.ts";
import type { Batch } from "../../data/batch.ts";
import { type Column, needleOf } from "../../data/column.ts";
import { RecordError } from "../../util/errors.ts";
import { toJson } from "../../data/json_write.ts";
import type { Shape } from "../../data/shape.ts";
import { quoted } from "../../sql/statement.ts";
import { keysOf } from "../../sql/table.ts";
import { type Conversion, convertFor } from "./conversion.ts";
import { shapesOf } from "./fields.ts";
import type { KeyChange } from "./key_change.ts";
import type { ColumnMapping } from "./schema_evolution.ts";
import { keyText, type Operation } from "./write_order.ts";

export interface WriteRules {
  key: readonly string[];
  /** A record must have a value for each column of the key. */
  needsKey: boolean;
  /** A record that does not delete must have a field for each of these. */
  neededColumns: readonly string[];
  isUpsert: boolean;
  hasCondition: boolean;
  /** No row set may have a key twice, and no record may be left out. */
  tracksChanges: boolean;
}

/** One statement. */
export interface Write {
  mode: WriteOptions["mode"];
  rowSet: RowSet;
  /** It is set for a delete that is a change of the key. */
  keyChange?: KeyChange;
}

/** What the rows of one shape write. Those of the same `kind` can share a statement. */
interface RowFormat {
  kind: string;
  fields: Map<TableColumn, string>;
  /** The values of the key, where the shape has a field for them. */
  key: (Column | undefined)[];
  /** Why no row of this shape can be written. */
  error?: string;
}

/** The records of a batch that write, or those that delete, with their fields mapped to the table's columns. */
export class MappedRows {
  readonly kinds: Set<string>;
  readonly #formats: Map<Shape, RowFormat>;
  /** By field. */
  readonly #conversions = new Map<string, Conversion>();

  constructor(
    readonly batch: Batch,
    readonly mapping: ColumnMapping,
    readonly rules: WriteRules,
    readonly isDelete: boolean,
  ) {
    for (const [field, { target }] of mapping.schema.isManaged ? [] : mapping.byField) {
      const conversion = target && convertFor(target.type, batch, batch.column(field));
      if (conversion) this.#conversions.set(field, conversion);
    }
    this.#formats = new Map(shapesOf(batch).map((shape) => [shape, this.#formatOf(shape)]));
    this.kinds = new Set(this.#formats.values().map(({ kind }) => kind));
  }

  #formatOf({ names }: Shape): RowFormat {
    const fields = new Map<TableColumn, string>(), { schema, byField } = this.mapping, { rules, isDelete } = this;
    let error = names.length === 0 ? "the record has no fields, so it makes no row" : undefined;
    for (const name of names) {
      const target = byField.get(name)?.target;
      if (!target) continue;
      if (fields.has(target)) {
        error = `the fields ${toJson(fields.get(target)!)} and ${toJson(name)} are both for the column ` +
          `${quoted(target.name)}; rename one with a \`map\` step`;
      }
      fields.set(target, name);
    }
    const fieldFor = (name: string) => [...fields].find(([column]) => column.name === name)?.[1];
    const lacking = isDelete ? undefined : rules.neededColumns.find((name) => fieldFor(name) === undefined);
    if (lacking !== undefined) error ??= `the record has no field ${quoted(lacking)}, which \`update_if\` reads`;
    // To a new row, a column with no default is the same whether it is left out or null.
    const significant = schema.columns.filter(({ hasDefault }) => hasDefault || rules.isUpsert);
    const renamed = [...fields].filter(([{ name }, field]) => name !== field).map(([, field]) => field);
    const signature = isDelete
      ? renamed
      : [significant.map((column) => fields.has(column)), renamed.length ? names : null];
    return {
      kind: JSON.stringify(signature),
      fields,
      key: rules.key.map(fieldFor).map((field) => field === undefined ? undefined : this.#columnOf(field)),
      error,
    };
  }

  /** The rows that can't be written, in order. */
  rejects(): Map<number, RecordError> {
    const { batch, rules: { key, needsKey } } = this, rejects = new Map<number, RecordError>();
    const checked = [...this.mapping.byField].filter(([, { problemWith }]) => problemWith);
    const unconverted = new Map(this.#conversions.values().flatMap(({ errors }) => errors));
    const hasNoErrors = unconverted.size === 0 && !this.#formats.values().some(({ error }) => error);
    if (checked.length === 0 && !needsKey && hasNoErrors) return rejects;
    for (const row of batch.rows) {
      const shape = batch.shape(row), format = this.#formats.get(shape)!;
      let problem = format.error ?? unconverted.get(row)?.message;
      for (const [field, { problemWith }] of checked) {
        if (shape.has(field)) problem ??= problemWith!(this.#columnOf(field).value(row));
      }
      for (let i = 0; needsKey && i < key.length; i++) {
        const column = format.key[i];
        if (!column || isBlank(column, row)) problem ??= lacksKey(key[i]);
      }
      if (problem !== undefined) rejects.set(row, new RecordError(problem));
    }
    return rejects;
  }

  /** The row must be none of the rejects. Unless it `isKeyed`, all rows count as having one key. */
  operation(row: number, isKeyed: boolean): Operation {
    const { kind, key } = this.#formats.get(this.batch.shape(row))!;
    return { row, kind, isDelete: this.isDelete, key: isKeyed ? keyText(key as Column[], row) : "" };
  }

  /** For rows of this kind. */
  statement(rows: Int32Array, kind: string): Write {
    const formats = this.#formats.values().filter((format) => format.kind === kind && !format.error);
    const fields = new Map(formats.flatMap(({ fields }) => fields));
    const cells = Array.from(fields, ([target, field]) => ({ target, column: this.#columnOf(field) }));
    const rowSet = { batch: this.batch.select(rows), cells };
    if (this.isDelete) return { mode: "delete", rowSet: keysOf(rowSet, this.rules.key) };
    return { mode: this.rules.isUpsert ? "upsert" : "insert", rowSet };
  }

  #columnOf(field: string): Column {
    return this.#conversions.get(field)?.column ?? this.batch.column(field);
  }
}

const EMPTY = needleOf("");

/** Where the key is no text, empty text would be written as null. */
function isBlank(column: Column, row: number): boolean {
  return column.isNull(row) || column.isText(row, EMPTY);
}

export function lacksKey(name: string): string {
  return `the record has no value for the key ${quoted(name)}`;
}
