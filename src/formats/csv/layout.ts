import { SoharaError } from "../../core/errors.ts";
import { looseName } from "../../core/suggest.ts";
import type { ReadOptions } from "../options.ts";
import { fits, holdsUnits, mayBeExtra, type Profile, PROFILE_ROWS, profileOf } from "./profile.ts";
import type { SampledRow } from "./sample.ts";
import { areRule, isFigure, isFigureName, isUnit, isWord } from "./wording.ts";

/** What tells the records of a table from the other rows in it. It is plain JSON. */
export interface Layout extends Profile {
  /** The `looseName` of each cell of the header, if there is one. */
  names: string[];
  /** The `outlineOf` each title and row of units, which an export may repeat on every page. */
  heading: string[];
  /** The length of the longest first cell among the first records. */
  leadLength: number;
  /** Records seldom have a gap, and a figure that they begin with has a digit near its start. */
  isRegular: boolean;
  /** No blank rows stand between the first records, so one that does sets something apart. */
  isDense: boolean;
  /** `skip` settles every doubt against the row. */
  extraRows?: Exclude<ReadOptions["extra_rows"], "keep">;
}

/** Learns the layout from the first rows. `units` are those between the header and the records. */
export function layOut(
  titles: SampledRow[],
  header: SampledRow | undefined,
  below: SampledRow[],
  width: number,
  { extra_rows: extraRows }: ReadOptions,
): { layout?: Layout; units: SampledRow[] } {
  if (extraRows === "keep" || width === 0) return { units: [] };
  const rows = below.slice(0, PROFILE_ROWS), names = header ? namesOf(header) : [];
  const isRepeat = (row: SampledRow) => !!header && row.cells.every((cell, column) => cell === header.cells[column]);
  const others = rows.filter((row) => !isRepeat(row));
  // A row of units would outvote a single record.
  const profile = profileOf(others.length === 2 && others[0].cells.some(isUnit) ? others.slice(1) : others, width);
  const units: SampledRow[] = [];
  for (const row of header ? rows.slice(0, MOST_UNIT_ROWS) : []) {
    const isRuled = width > 1 && areRule(row.cells);
    if (!isRuled && (row.width > width || !holdsUnits(row, profile))) {
      if (isRepeat(row) || !mayHoldNames(row, profile, header!)) break;
      if (!extraRows) throw new SoharaError(inDoubt(row.shown, "second header or a row of units"));
    }
    units.push(row);
  }
  const records = rows.slice(units.length + 1);
  const isDense = records.filter((row) => row.followsBlank).length <= Math.max(1, records.length / 2);
  const leads = others.filter((row) => fits(row, profile)).map((row) => row.cells[profile.usual[0] ?? 0].length);
  const leadLength = Math.max(0, ...leads);
  const lead = profile.usual[0] ?? 0;
  const irregular = others.filter((row) =>
    (!fits(row, profile) || (profile.kinds[lead] !== "text" && !/^.{0,4}\d/.test(row.cells[lead]))) && !mayBeExtra(row)
  );
  const isRegular = others.length < PROFILE_ROWS - MOST_UNIT_ROWS || irregular.length <= MOST_IRREGULAR_ROWS;
  const heading = [...new Set([...titles, ...units].map(outlineOf))];
  return { layout: { ...profile, names, heading, leadLength, isRegular, isDense, extraRows }, units };
}

const MOST_UNIT_ROWS = 3, MOST_IRREGULAR_ROWS = 2;

/** Whether a row has words over all the columns of figures, and is unlike a record whose values are only missing. */
function mayHoldNames({ cells }: SampledRow, { kinds }: Profile, header: SampledRow): boolean {
  const words = cells.filter((_, column) => (kinds[column] ?? "text") !== "text");
  if (cells.length !== kinds.length || cells.some(isFigure)) return false;
  if (words.some((word) => (word.length > 1 && isUnit(word)) || isFigureName(word))) return true;
  if (words.length < 2 || !words.every(isWord)) return false;
  return new Set(words).size > 1 || new Set(header.cells).size < header.width || header.cells.includes("");
}

export function inDoubt(row: string, what: string): string {
  return `the row ${row} may be a ${what}, or a record. ` +
    "To leave it out, set `extra_rows: skip`, or set `extra_rows: keep` to read every row as a record";
}

/** What a row below the header is, unless it is a record. */
export type Finding =
  | { is: "extra"; what: string }
  | { is: "doubtful"; what: string };

export const extra = (what: string): Finding => ({ is: "extra", what });
export const doubtful = (what: string): Finding => ({ is: "doubtful", what });

/** Where a row stands. */
export interface Setting {
  /** No record follows it. */
  isAtEnd: boolean;
  /** Between it and the last record is a blank row, or a row that was skipped. */
  isSetApart: boolean;
  /** It is right under a total or a statistic. */
  followsTotal: boolean;
}

/** The text of a row without what changes from page to page. */
export function outlineOf(row: SampledRow): string {
  return row.cells.filter((cell) => cell !== "").join(" ").replace(/\d+/g, "0").slice(0, 200);
}

export function namesOf(row: SampledRow): string[] {
  return row.cells.map(nameOf);
}

export function nameOf(cell: string): string {
  return looseName(cell.replace(/^\ufeff"?(.*?)"?$/, "$1"));
}
