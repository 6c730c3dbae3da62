// The rows between a header and its records: units, rules, and labels that describe the columns.
import { holdsUnits, type Profile, profileOf } from "./profile.ts";
import type { SampledRow } from "./sample.ts";
import { areRule, isFigure, isFigureName, isUnit, isWord, kindOf } from "./wording.ts";

const MOST_UNIT_ROWS = 3;

/** The first of the rows `below` a header that are no records, and those among them that may be records after all. */
export function describingRows(
  header: SampledRow,
  below: SampledRow[],
  width: number,
): { rows: SampledRow[]; unsure: SampledRow[] } {
  const labelCount = countLabels(below);
  // Labels would outvote a few records, and a row of units a single one.
  const outvoting = labelCount || +(below.length === 2 && below[0].cells.some(isUnit));
  const profile = profileOf(below.slice(outvoting), width);
  const rows: SampledRow[] = [], unsure: SampledRow[] = [];
  for (const [index, row] of below.slice(0, Math.max(MOST_UNIT_ROWS, labelCount)).entries()) {
    const isLabel = index < labelCount;
    const isRuled = width > 1 && areRule(row.cells);
    // Loggers go on under their units with how each value was taken, as in `,,Min,Avg`.
    const continuesUnits = isLabel && row.cells[0] === "" &&
      row.cells.every((cell, column) => cell === "" || profile.kinds[column] !== "text") && rows.some((above) =>
        holdsUnits(above, profile)
      );
    if (!isRuled && !continuesUnits && (row.width > width || !holdsUnits(row, profile))) {
      if (!(isLabel && unsure.length > 0) && !mayHoldNames(row, profile, header, isLabel)) break;
      unsure.push(row);
    }
    rows.push(row);
  }
  return { rows, unsure };
}

/** Where records begin with digits, as dates and ids do, how many rows above them have neither those nor a number. */
function countLabels(rows: SampledRow[]): number {
  const hasDigits = ({ cells }: SampledRow) => /\d/.test(cells[0]);
  const count = rows.findIndex((row) => hasDigits(row) || row.cells.some((cell) => kindOf(cell) === "number"));
  return count > 0 && rows.slice(count, count + 2).every(hasDigits) ? count : 0;
}

/**
 * Whether a row has words over all the columns of figures, and is unlike a record whose values are only missing.
 * `isLabel` says that its first cell is unlike those of records too.
 */
function mayHoldNames({ cells }: SampledRow, { kinds }: Profile, header: SampledRow, isLabel: boolean): boolean {
  if (cells.length !== kinds.length || cells.some(isFigure)) return false;
  const words = cells.filter((_, column) => (kinds[column] ?? "text") !== "text");
  if (words.some((word) => (word.length > 1 && isUnit(word)) || isFigureName(word))) return true;
  if (words.length === 0 || !words.every(isWord)) return false;
  if (words.length === 1) return isLabel && kinds[0] === "text" && isWord(cells[0]);
  return new Set(words).size > 1 || new Set(header.cells).size < header.width || header.cells.includes("");
}
