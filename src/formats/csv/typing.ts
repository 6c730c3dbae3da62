// How a cell becomes a value, once its column's type is known.
import {
  amountWith,
  isAddress,
  isAmbiguous,
  isNumericCode,
  markFor,
  splitIn,
  splitMeasure,
  splitNumber,
} from "../../data/amount.ts";
import { type DateOrder, Notated, type Notation } from "../../data/notation.ts";
import { Decimal, numberFromJson, type Numeric, Respelt, spelledNumber } from "../../data/number.ts";
import { formOfText, UNKNOWN } from "../../data/text_form.ts";
import { readDate } from "../../data/time/written.ts";
import type { Value } from "../../data/value.ts";
import type { CellType } from "../options.ts";

/** Checkpoints hold it, so it may grow but never change. */
export interface CsvColumn {
  /** `null` for a column with neither a name nor values, which spreadsheets leave at the edges. */
  name: string | null;
  /** `unknown` is for a column in which no value was seen. Each of its cells is typed by itself. */
  type: CellType | "unknown";
  /** The type was asked for, so `007` and `$5` count as numbers too. */
  isDeclared?: boolean;
  /** It is text because of codes such as `007`, which makes it text in the other files of its source too. */
  hasCodes?: boolean;
  /** No option says how its numbers are written, so the flow may take their cells apart by itself. */
  keepsSpelling?: boolean;
  /** In a column of text, that of the few cells that may be numbers. */
  notation?: Notation;
  /** The units of its numbers, where they are none that `splitNumber` knows. */
  units?: string[];
  /** The numbers that the other cells put in doubt: those `marked` as a credit or a percentage, or the `bare` ones. */
  unfit?: "marked" | "bare";
  /** In an `unknown` column, the option `date_order`. */
  dateOrder?: DateOrder;
  /** Store format 1 has this in place of `notation`. */
  marks?: { decimal: string };
}

export function notationIn({ notation, marks }: CsvColumn): Notation {
  return notation ?? (marks?.decimal === "," ? "comma" : "point");
}

/** Whether a cell that is just a number, such as `5`, has that value in this column. */
export function holdsPlainNumbers({ type, unfit }: CsvColumn): boolean {
  return (type === "number" || type === "int" || type === "float") && unfit !== "bare";
}

export function booleanIn(text: string): boolean | undefined {
  const word = text.length <= 5 ? text.toLowerCase() : "";
  return word === "true" ? true : word === "false" ? false : undefined;
}

export function typedCell(text: string, column: CsvColumn): Value {
  const { type } = column;
  if (type === "string") return textCell(text, column);
  if (type === "unknown") return cellByItself(text, column);
  if (type === "date") {
    return text.trim() === "" || /^.{4}-\d.-../.test(text) ? text : new Notated(text, column.notation ?? "date");
  }
  if (type === "bool") return text === "" ? null : booleanIn(text) ?? text;
  if (text.trim() === "") return null;
  const value = numberCell(text, column);
  return type === "decimal" && typeof value !== "string" && !(value instanceof Notated) ? Decimal.of(value) : value;
}

function cellByItself(text: string, column: CsvColumn): Value {
  if (text.trim() === "" || formOfText(text) !== UNKNOWN) return booleanIn(text) ?? text;
  if (readDate(text, "dmy")) return new Notated(text, column.dateOrder ?? "date");
  const value = numberCell(text, column);
  return value instanceof Notated ? textCell(text, column) : value;
}

/** Only a number such as `1.234` needs the notation: all other text means the same in any column. */
export function textCell(text: string, { notation }: CsvColumn): Value {
  const written = notation && /\d[.,]\d{3}/.test(text) && splitNumber(text);
  return written && isAmbiguous(written) ? new Notated(text, notation) : text;
}

/** The commonest numbers, which need only their marks changed. */
const SIMPLE = {
  point: /^-?(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:,\d{3}){1,4})(?:\.\d+)?$/,
  comma: /^-?(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:\.\d{3}){1,4})(?:,\d+)?$/,
};
const UNIT_OR_WORD = /[^\d\s.,'’()+−–eE-]/;

function numberCell(text: string, column: CsvColumn): Numeric | string | Notated {
  const notation = notationIn(column), { isDeclared } = column;
  if (isUnfit(text, column)) return new Notated(text, "unfit");
  if ((notation === "point" || notation === "comma") && SIMPLE[notation].test(text)) {
    const json = notation === "comma" ? text.replaceAll(".", "").replace(",", ".") : text.replaceAll(",", "");
    return numberIn(text, json, column);
  }
  if (!isDeclared && UNIT_OR_WORD.test(text)) return new Notated(text, notation);
  const spelled = isDeclared && notation === "point" ? spelledNumber(text) : undefined;
  if (spelled !== undefined) return spelled;
  const written = splitIn(text, notation), mark = written && markFor(written, notation);
  const amount = mark && (notation === "comma" || !isAddress(text)) ? amountWith(written, mark) : undefined;
  if (!amount || (amount.unit && !isDeclared)) return new Notated(text, notation);
  return !isDeclared && isNumericCode(written!) ? text : numberIn(text, String(amount.number), column);
}

/** It spares the commonest amounts, such as `$5` and `5 €`, being taken apart twice. */
const MAY_BE_MARKED = /^C|\d\s*[^\d\s.,€)-]|€./;

function isUnfit(text: string, { units, unfit }: CsvColumn): boolean {
  if (unfit !== "bare" && !MAY_BE_MARKED.test(text)) return false;
  const written = splitNumber(text);
  if (!written) {
    const measure = splitMeasure(text);
    return measure !== undefined && !units?.includes(measure.unit);
  }
  if (!unfit || !/[1-9]/.test(written.digits)) return false;
  return unfit === "bare" ? written.unit === "" : written.unit === "%" || written.entry === "credit";
}

function numberIn(cell: string, json: string, { keepsSpelling }: CsvColumn): Numeric {
  return keepsSpelling && json !== cell ? new Respelt(json, cell) : numberFromJson(json);
}
