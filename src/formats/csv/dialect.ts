import { Decimal, numberFromJson, type Numeric, spelledNumber } from "../../core/number.ts";
import type { Value } from "../../core/value.ts";
import type { Dialect } from "../format.ts";
import type { CellType } from "../options.ts";
import type { CsvSyntax } from "./row.ts";

export interface CsvColumn {
  /** `null` for a column with neither a name nor values, which spreadsheets leave at the edges. */
  name: string | null;
  type: CellType;
  /** The type was asked for, so `007` and `+1` count as numbers too. */
  isDeclared?: boolean;
  /** The marks of numbers that are not spelt as in JSON. */
  marks?: NumberMarks;
}

export interface NumberMarks {
  decimal: string;
  thousands?: string;
}

export interface CsvDialect extends Dialect, CsvSyntax {
  columns: CsvColumn[];
  nulls: string[];
  isRagged: boolean;
}

const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/** The number in a cell that looks like nothing else: no `+`, no leading zero, and no integer as long as an id. */
function plainNumber(text: string): Numeric | undefined {
  const match = JSON_NUMBER.exec(text);
  if (!match) return undefined;
  const isWhole = !match[1] && !match[2];
  const fits = isWhole ? Number.isSafeInteger(Number(text)) : Number.isFinite(Number(text));
  return fits ? numberFromJson(text) : undefined;
}

/** What spreadsheets write for these marks. */
const LOOKALIKES: Record<string, RegExp | undefined> = { " ": /[ \u00a0\u202f]/, "'": /['’]/ };
/** In threes, or as in India. */
const GROUPED = /^[+-]?[1-9]\d{0,2}(_\d{3})+$|^[+-]?[1-9]\d?(_\d{2})+_\d{3}$/;

/** The cell respelt with a decimal point and no grouping, or nothing if it uses the marks in another way. */
function withJsonMarks(text: string, { decimal, thousands }: NumberMarks): string {
  const [whole, fraction, extra] = text.replace(/^−/, "-").split(decimal);
  const groups = thousands ? whole.split(LOOKALIKES[thousands] ?? thousands) : [whole];
  const digits = groups.join("");
  if (extra !== undefined || (groups.length > 1 && !GROUPED.test(groups.join("_"))) || digits.includes(".")) return "";
  // Banks put a plus before credits. Without a fraction it may be that of a phone number.
  return fraction === undefined ? digits : `${digits.replace(/^\+(?=\d)/, "")}.${fraction}`;
}

/** The value of a cell, or `undefined` if it does not fit the column. */
export function typedCell(text: string, { type, isDeclared, marks }: Omit<CsvColumn, "name">): Value | undefined {
  if (type === "string") return text;
  if (text === "") return null;
  if (type === "bool") {
    const word = text.toLowerCase();
    return word === "true" ? true : word === "false" ? false : undefined;
  }
  const spelling = marks ? withJsonMarks(text, marks) : text;
  const number = isDeclared ? spelledNumber(spelling) : plainNumber(spelling);
  return number !== undefined && type === "decimal" ? Decimal.of(number) : number;
}
