// A sheet is read as the tab-separated text that translator.ts makes of it, so its table is found as that of a CSV file
// is. Text is in quotes there, and numbers and booleans are not. Each row of the sheet is a line that ends in CR LF.
import type { CsvDialect } from "../csv/dialect.ts";
import { csvReader } from "../csv/reader.ts";
import { CR, type Reader } from "../format.ts";
import type { ReadOptions } from "../options.ts";

export function sheetReader(options: ReadOptions): Reader<CsvDialect> {
  // A line break in a cell is an LF alone, so counting CRs gives the sheet's row numbers.
  const known = { newline: CR, hasOwnTypes: options.infer !== false };
  const reader = csvReader({ ...options, delimiter: "\t", quotes: "strict", ragged: true }, "\t", known);
  return { ...reader, facts: undefined, overrunHint: "Leave some of its columns out with `range`" };
}
