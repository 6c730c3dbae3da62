import { isPlaceholder } from "../../data/meaning.ts";
import type { SampledRow } from "./sample.ts";
import { type CellKind, isFigure, isUnit, isUnitLabel, isWord, remarkSigns } from "./wording.ts";

/** What the records of a table look like, going by most of its first rows. It is plain JSON. */
export interface Profile {
  /** By column. These are rougher than types, and no option changes them. */
  kinds: CellKind[];
  /** The columns that records seldom leave empty. */
  usual: number[];
  /** The columns that a total may add up: those with a number, or with too few cells to tell. */
  summed: number[];
}

/** So many rows make a profile. */
export const PROFILE_ROWS = 30;

export function profileOf(sample: SampledRow[], width: number): Profile {
  const first = withoutSummary(sample.slice(0, PROFILE_ROWS)).filter((row) => row.width === width && !row.isFaulty);
  const plain = first.filter((row) => row.filled >= Math.min(2, width) && !mayBeExtra(row));
  const rows = plain.length > 0 ? plain : first;
  // In a short table, a total is a large share of the rows.
  const mostGaps = rows.length <= 20 ? (rows.length - 1) / 2 : rows.length / 4;
  const profile: Profile = { kinds: [], usual: [], summed: [] };
  for (let column = 0; column < width; column++) {
    const counts = { number: 0, date: 0, text: 0 };
    let gaps = 0;
    for (const row of rows) {
      const cell = row.cells[column], kind = row.kinds[column];
      if (cell === "") gaps++;
      else if (kind !== "text" || !isPlaceholder(cell)) counts[kind]++;
    }
    const figures = counts.number + counts.date;
    profile.kinds.push(figures <= counts.text ? "text" : counts.date > counts.number ? "date" : "number");
    if (counts.number > counts.date || counts.text + counts.date < 2) profile.summed.push(column);
    if (gaps <= mostGaps) profile.usual.push(column);
  }
  return profile;
}

/** A short table may be outnumbered by what a blank row sets apart below it: thinner rows, or a second table. */
function withoutSummary(rows: SampledRow[]): SampledRow[] {
  const lastFull = rows.findLastIndex((row) => row.filled >= rows[0].filled);
  const hasFigures = (row: SampledRow) => row.cells.some(isFigure);
  const end = rows.findIndex((row, index) =>
    row.followsBlank &&
    (index > lastFull || (index > 1 && !rows[index - 1].followsBlank && !hasFigures(row) && hasFigures(rows[0])))
  );
  return end < 0 ? rows : rows.slice(0, end);
}

/** Whether a row begins as a total or a remark does, or holds units. */
export function mayBeExtra(row: SampledRow): boolean {
  const label = row.cells.find((cell) => cell !== "") ?? "";
  if (isFigure(label)) return false;
  return remarkSigns(label) > 0 || (!row.cells.some(isFigure) && row.cells.some(isUnit));
}

/** Whether a row has the width of a record, its usual cells, and no word where it has a figure. */
export function fits({ cells, kinds: own }: SampledRow, { kinds, usual }: Profile): boolean {
  return cells.length === kinds.length && usual.every((column) => cells[column] !== "") &&
    kinds.every((kind, column) => kind === "text" || own[column] !== "text" || !isWord(cells[column]));
}

/** Whether a row has units over the columns of figures, and no value over the others. */
export function holdsUnits({ cells }: SampledRow, { kinds }: Profile): boolean {
  if (cells.includes("-") && cells.includes("") && cells.every((cell) => cell === "" || cell === "-")) {
    return cells.length > 2;
  }
  const words = cells.filter((cell, column) => kinds[column] !== "text" && isWord(cell) && !isUnitLabel(cell));
  return !cells.some((cell) => isFigure(cell) && !isUnit(cell)) &&
    words.some(isUnit) && words.filter(isUnit).length >= words.length / 2 &&
    cells.every((cell, column) => kinds[column] !== "text" || !isWord(cell) || isUnit(cell) || isUnitLabel(cell));
}
