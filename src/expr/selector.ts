import { type Batch, firstRows } from "../data/batch.ts";
import { ByteWriter } from "../bytes/bytes.ts";
import { type Column, GatheredColumn, ValueColumn } from "../data/column.ts";
import type { Scope } from "../contracts/context.ts";
import { SoharaError } from "../util/errors.ts";
import { opt, type Option } from "../contracts/options.ts";
import type { Report } from "../contracts/output.ts";
import { checkExpression, ExpressionError } from "./check.ts";
import { compile, type Compiled, readPath } from "./compile.ts";
import { isBlank } from "./convert.ts";
import { matchPattern, picked, picker } from "./field_pattern.ts";
import { checkSuspects } from "./literals.ts";

/** A field name or an expression, such as `unit price` or `lower(email)`. */
export interface Selection {
  source: string;
  isExpression: boolean;
  /** It picks several fields, and its value is an object of them. */
  isPattern?: boolean;
}

/** What a mistyped expression has and a column's name hardly ever does. */
const MEANT_AS_EXPRESSION = /^\$[.[]|^[a-z_]+\(|[-+*/] *$|^ *$/;

/** As a constant, it would stand in for the field in the records that lack it. */
const YEAR_OR_DATE = /^\d{2}[\d/.-]*$/;

export function selectionOf(source: string): Selection {
  if (YEAR_OR_DATE.test(source)) return { source, isExpression: false };
  try {
    // Options are checked without the flow's vars and environment, which reach them through `${…}`.
    if (checkExpression(source, { vars: new Map(), hasState: false }).envNames.length === 0) {
      return { source, isExpression: true };
    }
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    if (!MEANT_AS_EXPRESSION.test(source)) return { source, isExpression: false };
    if (!/\bvar\(/.test(source)) throw new SoharaError(`in \`${source}\`: ${error.message}`);
  }
  throw new SoharaError(`in \`${source}\`: write \${name} or \${env:NAME} here, in place of var() or env()`);
}

export function selectionOption(description?: string): Option<Selection> {
  return opt.text(description).refine(selectionOf);
}

/** A `*` that is no product: it has a name, or nothing, on each side, and on some side nothing to multiply. */
const PATTERN = /^(?!.*(?:[()]|\s\*|\*\s))(?:\*|.*\*$|.*[.:]\*)/;

/** A part of a key, which may also be a pattern such as `price_*`. */
export function keyOption(description?: string): Option<Selection> {
  return opt.text(description).refine((source) => {
    return PATTERN.test(source) ? { source, isExpression: false, isPattern: true } : selectionOf(source);
  });
}

/** The fields that a part of some keys stands for: those in its objects if it is a pattern, and otherwise just itself. */
export function keyFields(name: string, { isPattern }: Selection, column: Column, count: number): [string, Column][] {
  if (!isPattern || count === 0) return [[name, column]];
  const records = Array.from({ length: count }, (_, row) => {
    const key = column.value(row),
      isPicked = key instanceof Map && key.keys().every((each) => matchPattern(name, each));
    return isPicked ? key : new Map([[name, key]]);
  });
  const objects = new ValueColumn(records);
  return Array.from(new Set(records.flatMap((record) => [...record.keys()])), (each) => [each, objects.child(each)]);
}

/** Reads a selection. A field of exactly its name wins, so `unit-price` and `a.b` can name columns. */
export class Selector {
  readonly #name: string;
  readonly #compiled?: Compiled;
  readonly #isPattern?: boolean;

  constructor({ source, isExpression, isPattern }: Selection, scope: Scope) {
    this.#isPattern = isPattern;
    this.#name = source;
    if (isExpression) this.#compiled = compile({ source }, scope);
  }

  /** Rows that fail are reported, and left out of the batch that comes back. */
  read(batch: Batch, report: Report): { batch: Batch; column: Column } {
    const name = batch.match(this.#name);
    const { shapes, rowCount } = batch.backing;
    if (!(this.#compiled || this.#isPattern) || shapes.every((shape) => shape.has(name))) {
      return { batch, column: readPath(batch, [this.#name], report) };
    }
    const constant = this.#compiled?.constant;
    if (typeof constant === "string") checkSuspects([{ name: constant, isText: true }], this.#name, batch);
    const computed = this.#compiled?.column(batch, report) ??
      { batch, column: picked(batch, picker(this.#name, batch, report)).whole() };
    if (!batch.has(name) || computed.column === batch.column(name)) return computed;
    const all = firstRows(rowCount), hasField = all.map((row) => Number(batch.shape(row).has(name)));
    return { batch: computed.batch, column: new GatheredColumn([computed.column, batch.column(name)], all, hasField) };
  }
}

/** A column for each selector, and the rows for which none of them fails. */
export function readAll(
  selectors: readonly Selector[],
  batch: Batch,
  report: Report,
): { batch: Batch; columns: Column[] } {
  const columns = selectors.map((selector) => {
    const read = selector.read(batch, report);
    batch = read.batch;
    return read.column;
  });
  return { batch, columns };
}

const keyText = new ByteWriter();

/** A key with a part that is null, empty or only spaces says nothing of whose it is, so it matches no other. */
export function hasBlankKey(columns: readonly Column[], row: number): boolean {
  for (const column of columns) {
    keyText.at = 0;
    column.writeText(row, keyText);
    // Most keys begin with a letter or a digit, which spares building their value.
    const isVisible = keyText.at > 0 && keyText.bytes[0] > 0x20 && keyText.bytes[0] < 0x80;
    if (!isVisible && isBlank(column.value(row))) return true;
  }
  return false;
}
