import type { RowSet, TableColumn } from "../../contracts/database.ts";
import type { Batch } from "../../data/batch.ts";
import { type Column, needleOf } from "../../data/column.ts";
import { RecordError } from "../../util/errors.ts";
import { toJson, toText } from "../../data/json_write.ts";
import type { Shape } from "../../data/shape.ts";
import { quoted } from "../../sql/statement.ts";
import { type Conversion, convertFor } from "./conversion.ts";
import { shapesOf } from "./fields.ts";
import type { ColumnMapping } from "./schema_evolution.ts";

/** What the rows of one shape write. Those with the same `signature` can share a statement. */
interface RowFormat {
  signature: string;
  fields: Map<TableColumn, string>;
  /** The fields that hold the key. */
  key: (string | undefined)[];
  /** Why no row of this shape can be written. */
  error?: string;
}

export interface WriteRules {
  key: readonly string[];
  /** A record must have a value for each column of the key. */
  needsKey: boolean;
  isUpsert: boolean;
  /** No row set may have a key twice. */
  tracksChanges: boolean;
}

/** Sorts the rows of a batch into those that can't be written, and statements for the rest. */
export class WritePlan {
  readonly #formats: Map<Shape, RowFormat>;
  /** By field. */
  readonly #conversions = new Map<string, Conversion>();

  constructor(readonly batch: Batch, readonly mapping: ColumnMapping, readonly rules: WriteRules) {
    this.#formats = new Map(shapesOf(batch).map((shape) => [shape, this.#formatOf(shape)]));
    for (const [field, { target }] of mapping.schema.isManaged ? [] : mapping.byField) {
      const conversion = target && convertFor(target.type, batch, batch.column(field));
      if (conversion) this.#conversions.set(field, conversion);
    }
  }

  #formatOf({ names }: Shape): RowFormat {
    const fields = new Map<TableColumn, string>(), { schema, byField } = this.mapping;
    let error = names.length === 0 ? "the record has no fields, so it makes no row" : undefined;
    for (const name of names) {
      const { target } = byField.get(name)!;
      if (!target) continue;
      if (fields.has(target)) {
        error = `the fields ${toJson(fields.get(target)!)} and ${toJson(name)} are both for the column ` +
          `${quoted(target.name)}; rename one with a \`map\` step`;
      }
      fields.set(target, name);
    }
    // To a new row, a column with no default is the same whether it is left out or null.
    const significant = schema.columns.filter(({ hasDefault }) => hasDefault || this.rules.isUpsert);
    const others = [...fields].filter(([{ name }, field]) => name !== field).map(([, field]) => field);
    return {
      signature: JSON.stringify([significant.map((column) => fields.has(column)), others.length > 0 ? names : null]),
      fields,
      key: this.rules.key.map((name) => [...fields].find(([column]) => column.name === name)?.[1]),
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
        if (shape.has(field)) problem ??= problemWith!(batch.column(field).value(row));
      }
      for (let i = 0; needsKey && i < key.length; i++) {
        const field = format.key[i];
        if (field === undefined || isBlank(batch.column(field), row)) problem ??= lacksKey(key[i]);
      }
      if (problem !== undefined) rejects.set(row, new RecordError(problem));
    }
    return rejects;
  }

  /** Statements for these rows, with the same result as one for each row in order. */
  of(part: Batch): RowSet[] {
    const { isUpsert, tracksChanges } = this.rules, formats = [...this.#formats.values()];
    const isUniform = formats.every(({ signature }) => signature === formats[0].signature);
    if (isUniform && !(isUpsert && tracksChanges)) return [this.#rowSet(part, formats)];
    const rowSets: RowSet[] = [], open = new Map<string, number[]>(), signatureByKey = new Map<string, string>();
    const close = () => {
      for (const [signature, rows] of open) {
        rowSets.push(
          this.#rowSet(part.select(new Int32Array(rows)), formats.filter((format) => format.signature === signature)),
        );
      }
      open.clear();
      signatureByKey.clear();
    };
    for (const row of part.rows) {
      const format = this.#formats.get(part.shape(row))!, { signature } = format;
      // Upserts of different keys may change places. New rows keep their order, which a serial column records.
      const key = isUpsert ? toJson(format.key.map((field) => toText(part.column(field!).value(row)))) : "";
      const earlier = signatureByKey.get(key);
      if (earlier !== undefined && (earlier !== signature || (isUpsert && tracksChanges))) close();
      signatureByKey.set(key, signature);
      if (!open.has(signature)) open.set(signature, []);
      open.get(signature)!.push(row);
    }
    close();
    return rowSets;
  }

  #rowSet(batch: Batch, formats: RowFormat[]): RowSet {
    const fields = new Map(formats.flatMap(({ fields, error }) => error ? [] : [...fields]));
    const columnOf = (field: string) => this.#conversions.get(field)?.column ?? batch.column(field);
    return { batch, cells: Array.from(fields, ([target, field]) => ({ target, column: columnOf(field) })) };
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
