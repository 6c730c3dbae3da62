// Cells that have types of their own, as those of a sheet do: one in quotes is text, and any other is a number or a
// boolean as JSON spells it. The column's type then says only what an empty cell is, and how text writes its numbers and
// dates. A type that was declared overrules the cells.
import { Column } from "../../data/column.ts";
import { isText } from "../../data/notation.ts";
import { numberFromJson } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { QUOTE } from "../format.ts";
import type { CsvRows } from "./cells.ts";
import { CsvField } from "./typed_cells.ts";
import { booleanIn, type CsvColumn, holdsPlainNumbers, notationIn, textCell, typedCell } from "./typing.ts";

const NINE = 0x39;

/** Whether all cells of a column have its type, so that they read as those of any CSV file do. */
export function areOfColumnType({ bytes, offsets, stride, rowCount, dialect }: CsvRows, index: number): boolean {
  const column = dialect.columns[index], { type } = column;
  if (type === "string" && column.isDeclared) return true;
  const wanted = type === "string" || type === "date" ? "text" : type === "bool" ? type : "number";
  if (wanted === "number" && !(holdsPlainNumbers(column) && notationIn(column) === "point")) return false;
  for (let field = index; field < rowCount * stride; field += stride) {
    const first = bytes[offsets[field]], kind = first === QUOTE ? "text" : first > NINE ? "bool" : "number";
    if (kind !== wanted && offsets[field + 1] - offsets[field] > 1) return false;
  }
  return true;
}

/** A column in which each cell is typed by itself. */
export class MixedField extends Column {
  readonly #field: CsvField;
  readonly #column: CsvColumn;
  /** For the cells without quotes, which no notation applies to. */
  readonly #plain: CsvColumn;
  readonly #ofText: CsvColumn;

  constructor(rows: CsvRows, index: number) {
    super();
    this.#field = new CsvField(rows, index);
    const column = this.#column = rows.dialect.columns[index];
    this.#plain = { name: column.name, type: column.type, isDeclared: true };
    this.#ofText = { ...column, notation: notationIn(column) };
  }

  value(row: number): Value {
    const column = this.#column, text = this.#field.text(row);
    if (text === null) return null;
    if (text !== "" && !this.#field.quotesOf(row)) {
      return booleanIn(text) ?? (column.isDeclared ? typedCell(text, this.#plain) : numberFromJson(text));
    }
    const value = typedCell(text, column);
    return column.isDeclared || value === null || isText(value) ? value : textCell(text, this.#ofText);
  }

  /** Whether amounts in its cells of text have them. */
  get hasDecimalCommas(): boolean {
    return this.#ofText.notation === "comma";
  }

  override isDate(row: number): boolean {
    return this.#field.isDate(row);
  }

  override isMissing(row: number): boolean {
    return this.#field.isMissing(row);
  }
}
