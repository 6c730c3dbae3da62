import { isPlaceholder } from "../../core/meaning.ts";
import { looksLikeData, type SampledRow } from "./sample.ts";

// Taking a header for a title loses the names and a record, so a short first row alone proves nothing: it may be a
// header with a name missing. There must be a second sign, and none against.

const MAX_TITLE_ROWS = 20;
/** Among fewer rows, the first may differ from the rest by chance. */
const TELLING_ROWS = 10;

/** The rows above the header. */
export interface Title {
  rowCount: number;
  /** They might as well be the header and the first values of a single column that holds lists. */
  isDoubtful: boolean;
}

export const NO_TITLE: Title = { rowCount: 0, isDoubtful: false };

export function findTitle(rows: SampledRow[]): Title {
  const preamble = countPreamble(rows);
  if (preamble > 0) return { rowCount: preamble, isDoubtful: false };
  const width = usualWidth(rows);
  const index = rows.findIndex((row) => row.width === width && row.filled > Math.max(1, width / 2));
  if (index <= 0 || index > MAX_TITLE_ROWS) return NO_TITLE;
  const body = rows.slice(index + 1).filter((row) => row.width === width);
  const verdict = body.length > 0 && isTitle(rows.slice(0, index), rows[index], body);
  return verdict ? { rowCount: index, isDoubtful: verdict === "perhaps" } : NO_TITLE;
}

/** Comments, or labelled details as in `Account:;123`, are plain to see even where they outnumber the table's rows. */
function countPreamble(rows: SampledRow[]): number {
  const comments = rows.findIndex((row) => !/^#( |$)/.test(row.cell(0)));
  const count = comments > 0 ? comments : rows.findIndex((row) => !row.cell(0).endsWith(":"));
  if (count < 2 || rows[count].cells.some(looksLikeData)) return 0;
  const last = rows[count - 1], header = rows[count];
  // The last comment may itself be the header.
  if (comments > 0) return last.width === 1 || last.width !== header.width ? count : 0;
  return header.followsBlank && header.filled > last.filled ? count : 0;
}

/** Of equally common widths, the one that is met last. */
function usualWidth(rows: SampledRow[]): number {
  let usual: SampledRow[] = [];
  for (const group of Map.groupBy(rows, (row) => row.width).values()) {
    if (group.length >= usual.length) usual = group;
  }
  return usual[0]?.width ?? 0;
}

function isTitle(titles: SampledRow[], header: SampledRow, body: SampledRow[]): boolean | "perhaps" {
  const areLines = titles.every((row) => row.filled === 1);
  // Under lines of text a blank row may stand anywhere. Under anything else it must be right above the header.
  const isSetApart = header.followsBlank || (areLines && titles.slice(1).some((row) => row.followsBlank));

  if (header.cells.some(looksLikeData)) {
    if (!areLines || looksLikeData(header.cells[0])) return false;
    return namesYears(header, body) || (isSetApart && titles[0].width < header.width);
  }
  if (headsData(header, body)) {
    return isSetApart || areLines || titles.every((row) => row.filled <= header.width / 2);
  }
  // In a table of only text, any row could be the header.
  if (looksLikeNames(titles[0]) || recursIn(body, header)) return false;
  if (!areLines) return isSetApart && titles.every((row) => row.filled < header.filled);
  if (isSetApart || standsOut(header, body)) return true;
  if (header.width < 3) return false;
  // Neither delimiters that pad it nor a year belong to the name of a single column.
  return titles[0].width > 1 || /\b(19|20)\d\d\b/.test(titles[0].cells[0]) || "perhaps";
}

/** Whether the header is spelt unlike the rows: in all columns, or in one where enough rows agree. */
function standsOut(header: SampledRow, body: SampledRow[]): boolean {
  const unlike = header.cells.filter((name, column) => {
    const kinds = new Set(body.map((row) => row.cells[column].trim()).filter((cell) => cell !== "").map(kindOf));
    return /^\p{L}[\p{L}_ ]*$/u.test(name.trim()) && kinds.size === 1 && !kinds.has(kindOf(name.trim()));
  });
  return unlike.length === header.filled || (unlike.length > 0 && body.length >= TELLING_ROWS);
}

const KINDS = [/@/, /\d/, /^\p{Lu}+$/u, /^\p{Lu}/u, /^\p{Ll}/u];

function kindOf(cell: string): number {
  return KINDS.findIndex((kind) => kind.test(cell));
}

/** Words such as `user_id`, where a title would have capitals or spaces. */
function looksLikeNames(row: SampledRow): boolean {
  return row.cells.every((cell) => /^([a-z_][\w.]*)?$/.test(cell.trim()));
}

/** Whether a word stands over a column of data, in which short cells such as `n/a` may fill gaps. */
function headsData(header: SampledRow, body: SampledRow[]): boolean {
  return header.cells.some((name, column) => {
    if (name.trim() === "" || isPlaceholder(name.trim())) return false;
    const cells = body.map((row) => row.cells[column]);
    return cells.some(looksLikeData) && cells.every((cell) => looksLikeData(cell) || cell.trim().length <= 4);
  });
}

/** As in `country,2020,2021`: all that looks like data in the header are years, over cells that are not. */
function namesYears(header: SampledRow, body: SampledRow[]): boolean {
  const isYear = (cell: string) => /^(19|20)\d\d$/.test(cell.trim());
  const years = header.cells.filter((name, column) => isYear(name) && body.some((row) => !isYear(row.cells[column])));
  return years.length > 1 && years.length === header.cells.filter(looksLikeData).length;
}

/** A value may come again in its column. A name does only where the whole header is repeated. */
function recursIn(body: SampledRow[], header: SampledRow): boolean {
  return body.some((row) => {
    const same = row.cells.filter((cell, column) => cell.trim() !== "" && cell === header.cells[column]).length;
    return same > 0 && same < header.filled;
  });
}
