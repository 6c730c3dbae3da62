import { looseName } from "../../util/suggest.ts";
import type { ReadOptions } from "../options.ts";
import { describingRows } from "./descriptions.ts";
import { fits, mayBeExtra, type Profile, PROFILE_ROWS, profileOf } from "./profile.ts";
import type { SampledRow } from "./sample.ts";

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

/**
 * Learns the layout from the first rows. `units` are those between the header and the records, and `unsure` the part
 * of them that may be records as well.
 */
export function layOut(
  titles: SampledRow[],
  header: SampledRow | undefined,
  below: SampledRow[],
  width: number,
  { extra_rows: extraRows }: ReadOptions,
): { layout?: Layout; units: SampledRow[]; unsure: SampledRow[] } {
  if (extraRows === "keep" || width === 0) return { units: [], unsure: [] };
  const rows = below.slice(0, PROFILE_ROWS), names = header ? namesOf(header) : [];
  const isRepeat = (row: SampledRow) => !!header && row.cells.every((cell, column) => cell === header.cells[column]);
  const repeat = rows.findIndex(isRepeat), unrepeated = rows.filter((row) => !isRepeat(row));
  const described = header && repeat !== 0 ? describingRows(header, unrepeated, width) : undefined;
  const units = described?.rows.slice(0, repeat < 0 ? undefined : repeat) ?? [];
  const unsure = described?.unsure.filter((row) => units.includes(row)) ?? [];
  const others = unrepeated.slice(units.length), profile = profileOf(others, width);
  const records = rows.slice(units.length + 1);
  const isDense = records.filter((row) => row.followsBlank).length <= Math.max(1, records.length / 2);
  const leads = others.filter((row) => fits(row, profile)).map((row) => row.cells[profile.usual[0] ?? 0].length);
  const leadLength = Math.max(0, ...leads);
  const lead = profile.usual[0] ?? 0;
  const irregular = others.filter((row) =>
    (!fits(row, profile) || (profile.kinds[lead] !== "text" && !/^.{0,4}\d/.test(row.cells[lead]))) && !mayBeExtra(row)
  );
  const isRegular = unrepeated.length < PROFILE_ROWS - MOST_REPEATS || irregular.length <= MOST_IRREGULAR_ROWS;
  const heading = [...new Set([...titles, ...units].map(outlineOf))];
  return { layout: { ...profile, names, heading, leadLength, isRegular, isDense, extraRows }, units, unsure };
}

const MOST_REPEATS = 3, MOST_IRREGULAR_ROWS = 2;

/** The rows below such a header are no records either. */
export const SECOND_TABLE = "second table";

export function inDoubt(row: string, what: string): string {
  const doubt = what === SECOND_TABLE
    ? `may head a ${what}, or be a record. To leave that table out`
    : `may be a ${what}, or a record. To leave it out`;
  return `the row ${row} ${doubt}, set \`extra_rows: skip\`, or set \`extra_rows: keep\` to read every row as a record`;
}

/** What a row below the header is, unless it is a record. */
export type Finding =
  | { is: "extra"; what: string }
  | { is: "doubtful"; what: string }
  /** Leaving it out would not set the table right. */
  | { is: "unsettled"; what: string };

export const extra = (what: string): Finding => ({ is: "extra", what });
export const doubtful = (what: string): Finding => ({ is: "doubtful", what });

/** Where a row stands. */
export interface Setting {
  /** No record follows it. */
  isAtEnd: boolean;
  /** Between it and the last record is a blank row, or a row that was skipped. */
  isSetApart: boolean;
  /** A blank row stands right above it, where records have none between them. */
  followsBlank: boolean;
  /** It is right under a total or a statistic. */
  followsTotal: boolean;
  /** It is in a workbook, where rows may be hidden. */
  isInSheet: boolean;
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
