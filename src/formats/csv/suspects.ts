// Picks the few rows of a chunk that are worth judging.
import type { Column } from "../../data/column.ts";
import type { BadSpan } from "../format.ts";
import type { CsvRows } from "./cells.ts";
import type { Layout } from "./layout.ts";
import { screen, screenBad } from "./screen.ts";
import { numberAt } from "./sums.ts";

/** The rows of a chunk that have the width of the table, and those that would fail. */
export interface ScannedRows {
  rows: CsvRows;
  rowCount: number;
  startOf(row: number): number;
  bad: BadSpan[];
  afterBlanks: number[];
  end: number;
}

/** A row that may be no record. `row` is its number, or for a bad row that of the next. */
export interface Suspect {
  start: number;
  row: number;
  isBad: boolean;
}

/** No trailer has more rows, so no more wait for the end of the input. */
const MOST_TRAILER_ROWS = 100;

const MOST_SUSPECTS = 3000;

const NEARBY_ROWS = 30;

/**
 * The suspects in order, and where those begin that no record follows in this chunk. `summed` are the columns that are
 * still added up, if any are, and `fitsAt` says whether the row that starts there is shaped like a record.
 */
export function findSuspects(
  { rows, rowCount, startOf, bad, afterBlanks }: ScannedRows,
  layout: Layout,
  summed: Column[] | undefined,
  fitsAt: (start: number) => boolean,
): { suspects: Suspect[]; trailerStart: number } {
  let found = screen(rows, rowCount, layout, !!summed);
  // The first rows were no fair sample, and judging so many would take longer than the rest of the run.
  if (summed && found.size > MOST_SUSPECTS) found = screen(rows, rowCount, { ...layout, isRegular: false }, true);
  if (layout.isDense) { for (const row of afterBlanks) if (row < rowCount) found.add(row); }
  // A trailer and a last total are known by signs that the screen does not look for.
  for (let row = rowCount - 1; row >= Math.max(0, rowCount - MOST_TRAILER_ROWS); row--) {
    const isFitting = fitsAt(startOf(row));
    if (!isFitting || (summed && isLarge(summed, row, 0, row))) found.add(row);
    if (isFitting) break;
  }
  const suspects = Array.from(found, (row) => ({ start: startOf(row), row, isBad: false }));
  let row = 0;
  for (const { start } of screenBad(rows, bad, layout, bad.length > MOST_SUSPECTS ? MOST_TRAILER_ROWS : bad.length)) {
    while (row < rowCount && startOf(row) < start) row++;
    suspects.push({ start, row, isBad: true });
  }
  suspects.sort((a, b) => a.start - b.start);
  return { suspects, trailerStart: startOfTrailer(suspects, rowCount, fitsAt) };
}

function startOfTrailer(suspects: Suspect[], rowCount: number, fitsAt: (start: number) => boolean): number {
  let trailerStart = Infinity, next = rowCount;
  for (const { start, row, isBad } of suspects.slice(-MOST_TRAILER_ROWS).reverse()) {
    if (row + +!isBad !== next) break;
    trailerStart = start;
    next = row;
    if (!isBad && fitsAt(start)) break;
  }
  return trailerStart;
}

/** The row of this number, unless the next bad one comes before it. */
export function nextRow({ rowCount, startOf }: ScannedRows, row: number, badStart = Infinity): Suspect | undefined {
  const start = Math.min(row < rowCount ? startOf(row) : Infinity, badStart);
  return start === Infinity ? undefined : { start, row, isBad: start === badStart };
}

/**
 * Whether a row is in some column as much as the nearest of those from `from` up to `to`. That is quicker to see than
 * that it is their total, so most files are never added up.
 */
export function isLarge(columns: Column[], row: number, from: number, to: number): boolean {
  const end = Math.min(to, row + NEARBY_ROWS);
  return columns.some((column) => {
    let sum = 0;
    for (let other = Math.max(from, row - NEARBY_ROWS); other < end; other++) sum += numberAt(column, other) || 0;
    return Math.abs(numberAt(column, row)) > Math.max(0, Math.abs(sum) - 0.1);
  });
}
