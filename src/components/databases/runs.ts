import type { Batch } from "../../data/batch.ts";
import { type Column, needleOf } from "../../data/column.ts";
import { RecordError } from "../../util/errors.ts";
import { toJson, toText } from "../../data/json_write.ts";
import type { Shape } from "../../data/shape.ts";
import { quoted } from "../../sql/statement.ts";
import type { Run, TableColumn } from "../../sql/table.ts";
import { type Conversion, convertFor } from "./conversion.ts";
import { shapesOf } from "./fields.ts";
import type { Fit } from "./schema_evolution.ts";

/** What the rows of one shape write. Those with the same `signature` can share a statement. */
interface Form {
  signature: string;
  fields: Map<TableColumn, string>;
  /** The fields that hold the key. */
  key: (string | undefined)[];
  /** Why no row of this shape can be written. */
  fault?: string;
}

export interface RunRules {
  key: readonly string[];
  /** A record must have a value for each column of the key. */
  needsKey: boolean;
  isUpsert: boolean;
  /** No run may have a key twice. */
  isWatched: boolean;
}

/** Sorts the rows of a batch into those that can't be written, and statements for the rest. */
export class Runs {
  readonly #forms: Map<Shape, Form>;
  /** By field. */
  readonly #conversions = new Map<string, Conversion>();

  constructor(readonly batch: Batch, readonly fit: Fit, readonly rules: RunRules) {
    this.#forms = new Map(shapesOf(batch).map((shape) => [shape, this.#formOf(shape)]));
    for (const [field, { target }] of fit.layout.isOurs ? [] : fit.places) {
      const conversion = target && convertFor(target.type, batch, batch.column(field));
      if (conversion) this.#conversions.set(field, conversion);
    }
  }

  #formOf({ names }: Shape): Form {
    const fields = new Map<TableColumn, string>(), { layout, places } = this.fit;
    let fault = names.length === 0 ? "the record has no fields, so it makes no row" : undefined;
    for (const name of names) {
      const { target } = places.get(name)!;
      if (!target) continue;
      if (fields.has(target)) {
        fault = `the fields ${toJson(fields.get(target)!)} and ${toJson(name)} are both for the column ` +
          `${quoted(target.name)}; rename one with a \`map\` step`;
      }
      fields.set(target, name);
    }
    // To a new row, a column with no default is the same whether it is left out or null.
    const telling = layout.columns.filter(({ hasDefault }) => hasDefault || this.rules.isUpsert);
    const others = [...fields].filter(([{ name }, field]) => name !== field).map(([, field]) => field);
    return {
      signature: JSON.stringify([telling.map((column) => fields.has(column)), others.length > 0 ? names : null]),
      fields,
      key: this.rules.key.map((name) => [...fields].find(([column]) => column.name === name)?.[1]),
      fault,
    };
  }

  /** The rows that can't be written, in order. */
  misfits(): Map<number, RecordError> {
    const { batch, rules: { key, needsKey } } = this, misfits = new Map<number, RecordError>();
    const doubtful = [...this.fit.places].filter(([, { objection }]) => objection);
    const unread = new Map(this.#conversions.values().flatMap(({ errors }) => errors));
    const isFaultless = unread.size === 0 && !this.#forms.values().some(({ fault }) => fault);
    if (doubtful.length === 0 && !needsKey && isFaultless) return misfits;
    for (const row of batch.rows) {
      const shape = batch.shape(row), form = this.#forms.get(shape)!;
      let problem = form.fault ?? unread.get(row)?.message;
      for (const [field, { objection }] of doubtful) {
        if (shape.has(field)) problem ??= objection!(batch.column(field).value(row));
      }
      for (let i = 0; needsKey && i < key.length; i++) {
        const field = form.key[i];
        if (field === undefined || isBlank(batch.column(field), row)) problem ??= lacksKey(key[i]);
      }
      if (problem !== undefined) misfits.set(row, new RecordError(problem));
    }
    return misfits;
  }

  /** Statements for these rows, with the same result as one for each row in turn. */
  of(part: Batch): Run[] {
    const { isUpsert, isWatched } = this.rules, forms = [...this.#forms.values()];
    const isUniform = forms.every(({ signature }) => signature === forms[0].signature);
    if (isUniform && !(isUpsert && isWatched)) return [this.#run(part, forms)];
    const runs: Run[] = [], open = new Map<string, number[]>(), signatureByKey = new Map<string, string>();
    const close = () => {
      for (const [signature, rows] of open) {
        runs.push(this.#run(part.select(new Int32Array(rows)), forms.filter((form) => form.signature === signature)));
      }
      open.clear();
      signatureByKey.clear();
    };
    for (const row of part.rows) {
      const form = this.#forms.get(part.shape(row))!, { signature } = form;
      // Upserts of different keys may change places. New rows keep their order, which a serial column records.
      const key = isUpsert ? toJson(form.key.map((field) => toText(part.column(field!).value(row)))) : "";
      const earlier = signatureByKey.get(key);
      if (earlier !== undefined && (earlier !== signature || (isUpsert && isWatched))) close();
      signatureByKey.set(key, signature);
      if (!open.has(signature)) open.set(signature, []);
      open.get(signature)!.push(row);
    }
    close();
    return runs;
  }

  #run(batch: Batch, forms: Form[]): Run {
    const fields = new Map(forms.flatMap(({ fields, fault }) => fault ? [] : [...fields]));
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
