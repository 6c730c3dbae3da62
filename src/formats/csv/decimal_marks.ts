// Numbers in an output must read back as they were, whatever decimal mark the cells around them have.
import { markOf, mayBeThousands, splitIn } from "../../data/amount.ts";
import type { Batch } from "../../data/batch.ts";
import type { ByteWriter } from "../../bytes/bytes.ts";
import { Column } from "../../data/column.ts";
import { notationOf } from "../../data/meaning.ts";
import { type DecimalMark, isText, Notated } from "../../data/notation.ts";
import { isNumeric } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { MixedField } from "./own_types.ts";

/** By position. It is `null` where a column of a file does not tell. */
export type Marks = readonly (DecimalMark | null)[];

const ROWS_LOOKED_AT = 16;

/** The columns as they are to be written. Those of a clean file stay as they are, and so are copied as bytes. */
export function withMarks(columns: Column[], marks: Marks, batch: Batch, isBetweenCommas: boolean): Column[] {
  const showComma = columns.map((column) => hasSheetCommas(column) || showsComma(column, batch));
  return columns.map((column, index) => {
    const mark = marks[index];
    if (mark === "comma" || (mark && showComma[index])) return new Respelling(column, (value) => inMark(value, mark));
    // A sheet's numbers have no mark of their own, so they take that of the amounts among them.
    if (!mark && hasSheetCommas(column) && showsComma(column, batch)) return new Respelling(column, withSureComma);
    const mayMislead = isBetweenCommas ? showComma[index] : showComma.includes(true);
    return mayMislead ? new Respelling(column, unmistakable) : column;
  });
}

function hasSheetCommas(column: Column): boolean {
  return column instanceof MixedField && column.hasDecimalCommas;
}

/** Whether a column has amounts such as `1,50 €`. */
function showsComma(column: Column, { rows }: Batch): boolean {
  return rows.subarray(0, ROWS_LOOKED_AT).some((row) => {
    const value = column.value(row), notation = notationOf(value);
    const written = isText(value) && splitIn(String(value), notation);
    return written && (notation === "comma" || markOf(written) === "comma");
  });
}

function inMark(value: Value, mark: DecimalMark): Value {
  if (isNumeric(value)) return mark === "comma" ? String(value).replace(".", ",") : value;
  if (!(value instanceof Notated) || value.notation !== (mark === "comma" ? "point" : "comma")) return value;
  const written = splitIn(value.text, value.notation);
  if (!written || !markOf(written)) return value;
  return value.text.replace(written.digits, written.digits.replace(/[.,]/g, (each) => each === "." ? "," : "."));
}

/** In or beside a column with a decimal comma, `2.125` would be read as thousands, and `2.1250` is not. */
function unmistakable(value: Value): Value {
  return isNumeric(value) && mayBeThousands(String(value)) ? `${value}0` : value;
}

function withSureComma(value: Value): Value {
  return isNumeric(value) ? String(unmistakable(value)).replace(".", ",") : value;
}

class Respelling extends Column {
  constructor(readonly column: Column, readonly respell: (value: Value) => Value) {
    super();
  }

  value(row: number): Value {
    return this.column.value(row);
  }

  override writeText(row: number, out: ByteWriter): void {
    const value = this.value(row), respelt = this.respell(value);
    if (respelt === value) this.column.writeText(row, out);
    else out.text(respelt as string);
  }
}
