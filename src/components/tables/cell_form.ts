import { ByteWriter } from "../../bytes/bytes.ts";
import type { Column } from "../../data/column.ts";
import { formOf, UNKNOWN } from "../../data/text_form.ts";
import { QUOTE } from "../../formats/format.ts";
import { BACKSLASHES, endOfPlain } from "../../formats/rows/words.ts";

/** The stored form of the cell that `textFormOf` read last. */
export const cellJson: ByteWriter = new ByteWriter();

/**
 * The `formOf` a cell that is text with no notation and no escapes, found out without building its value. The text is
 * then in `cellJson`, between quotes. Any other cell is `UNKNOWN`.
 */
export function textFormOf(column: Column, row: number): number {
  cellJson.at = 0;
  column.writeJson(row, cellJson, true);
  const { bytes, view, at: end } = cellJson;
  if (bytes[0] !== QUOTE || endOfPlain(view, 1, end - 1, BACKSLASHES) < end - 1) return UNKNOWN;
  return formOf(bytes, 1, end - 1);
}
