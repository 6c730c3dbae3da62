// Heads of files that could be read in two ways, or are no CSV. Each check throws, and names the option that settles it.
import { SoharaError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { inDoubt } from "./layout.ts";
import { MAX_COLUMNS } from "./row.ts";
import type { SampledRow } from "./sample.ts";
import { isFigure } from "./wording.ts";

/** Either `first` or `header` is the header. `linesAbove` gives the `skip_rows` that makes it so. */
export function refuseDoubtfulTitle(
  first: SampledRow,
  header: SampledRow,
  linesAbove: (row: SampledRow) => number,
): never {
  const lineCount = linesAbove(header);
  const delimiter = String.fromCharCode(first.splitter.syntax.delimiter);
  if (first.width > 1 || header.width === 1) {
    throw new SoharaError(
      `the header may be ${first.shown}, or ${header.shown} further down. ` +
        `For the first, set \`skip_rows: ${linesAbove(first)}\`, or set \`skip_rows: ${lineCount}\` for the second`,
    );
  }
  throw new SoharaError(
    `${show(first.text)} may be a title above a table, or the header of one column whose values hold ` +
      `${show(delimiter)}. For a title, set \`skip_rows: ${lineCount}\`; ` +
      `for one column, set \`delimiter: ${delimiter === "," ? "tab" : '","'}\``,
  );
}

/** `rows` stand between the header and the records, above which are `lineCount` lines. */
export function refuseDoubtfulLabels(rows: SampledRow[], lineCount: number): never {
  if (rows.length === 1) throw new SoharaError(inDoubt(rows[0].shown, "second header or a row of units"));
  throw new SoharaError(
    `the row ${rows[0].shown} and ${rows.length - 1} more may describe the columns, or be records. ` +
      "To leave them out, set `extra_rows: skip`, or set `extra_rows: keep` to read every row as a record. " +
      `If the first row is no header either, set \`skip_rows: ${lineCount}\` and name the \`columns\``,
  );
}

export function checkWidth({ width }: SampledRow): void {
  if (width <= MAX_COLUMNS) return;
  const limit = MAX_COLUMNS.toLocaleString("en");
  throw new SoharaError(
    `the first row has more than the limit of ${limit} columns. Check that the rows have line ends`,
  );
}

export function checkHeader({ text, isFaulty }: SampledRow): void {
  if (/^\s*<(\?xml|!doctype|html|table)\b/i.test(text)) {
    throw new SoharaError("this is HTML or XML, not CSV. If a spreadsheet opens it, save it from there as CSV");
  }
  if (/^\s*(\[\s*)?\{\s*"/.test(text)) {
    throw new SoharaError("this is JSON, not CSV; set `format: json` or `--from json`");
  }
  if (!isFaulty) return;
  throw new SoharaError(
    `the header has a misplaced or unclosed quote: ${show(text)}. ` +
      "Mend it, or set `skip_rows` if it is a title, or `quotes: none` if this file quotes nothing",
  );
}

/** A date or a fraction. Whole numbers are too common as names. */
const NO_NAME = /\d[.,/-]\d/;

/** Columns may be named by dates or numbers, but then the first one, which says what the rows are, has a word. */
export function checkForLostRecord(header: SampledRow, next: SampledRow | undefined): void {
  const data = header.cells.flatMap((cell, index) => isFigure(cell) ? [index] : []);
  if (!next || data[0] !== 0 || !data.some((index) => NO_NAME.test(header.cell(index)))) return;
  if (!data.every((index) => isFigure(next.cells[index] ?? ""))) return;
  throw new SoharaError(
    `the first row looks like a record, not like names: ${header.shown}. ` +
      "Name the columns under `columns`, or set `header: false`; if it is the header, set `header: true`",
  );
}
