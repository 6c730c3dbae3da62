// Finds the header below whatever was exported above it. Taking a header for a title loses the names and a record, so
// a row replaces the first one only where it names the columns below it and the first one does not.
import { fits, holdsUnits, mayBeExtra, type Profile, PROFILE_ROWS, profileOf } from "./profile.ts";
import type { SampledRow } from "./sample.ts";
import { areRule, isFigure, isFigureName, isMarked, isWord, kindOf, remarkSigns, totalLabelOf } from "./wording.ts";

/** So many like rows are a table, whatever follows, and fewer may be alike by chance. */
const TELLING_ROWS = 10;

/** Each row that may be the header is compared with many below it, which very wide rows would make slow. */
const MOST_TITLE_BYTES = 250_000;

const COMMA = 0x2c;

/** It is as common a name as any word. */
const YEAR = /^(19|20)\d\d$/;

const MONTH = /^[^\d ]{3,10} (19|20)\d\d$/;

/** The rows above the header. */
export interface Title {
  rowCount: number;
  /** The index of one of them that might as well be the header, with records below it. */
  otherHeaderRow?: number;
}

export const NO_TITLE: Title = { rowCount: 0 };

type Verdict = boolean | "perhaps";

/** A row that may be the header, with what stands around it. */
interface Candidate {
  /** From the best header so far on. */
  above: SampledRow[];
  header: SampledRow;
  body: SampledRow[];
  profile: Profile;
  /** A blank row, a rule or a heading stands right above it. */
  isSetApart: boolean;
}

/** Whatever speaks for the header, rows that look like records are never a title beyond doubt. */
export function findTitle(rows: SampledRow[]): Title {
  const title = likeliestTitle(rows), above = rows.slice(0, title.rowCount);
  const record = above.findIndex((row, index) => index > 0 && (holdsEntry(row) || opensRecords(above, index)));
  if (record < 0) return title;
  const otherHeaderRow = above.findLastIndex((row, index) => index < record && row.filled > 1 && !areRule(row.cells));
  return { ...title, otherHeaderRow: Math.max(otherHeaderRow, 0) };
}

/** A date or an id, and then a number. Details about a file begin with their label. */
function holdsEntry({ cells: [lead, ...rest] }: SampledRow): boolean {
  return isFigure(lead) && rest.some((cell) => kindOf(cell) === "number");
}

/** Whether the rows from `index` on have figures, and make a table with the names above them. */
function opensRecords(rows: SampledRow[], index: number): boolean {
  const [header, first] = rows.slice(index - 1);
  if (header.cells.some(isFigure) || areRule(header.cells) || !first.cells.some(isFigure)) return false;
  const isNamedNumber = (cell: string, column: number) =>
    kindOf(cell) === "number" && isFigureName(header.cells[column] ?? "");
  return (first.filled > 2 && first.width === header.width && first.cells.some(isNamedNumber)) ||
    isTable(rows.slice(index - 1, index + 3));
}

function likeliestTitle(rows: SampledRow[]): Title {
  let title = NO_TITLE;
  const isRule: boolean[] = [];
  for (let index = 1; index < rows.length && rows[index].start - rows[0].start < MOST_TITLE_BYTES; index++) {
    const above = rows.slice(title.rowCount, index), header = rows[index];
    if (
      above.length % TELLING_ROWS === 0 && above[0].width === header.width && above[0].filled >= header.filled &&
      isTable(above)
    ) break;
    const below = rows.slice(index + 1, index + 1 + PROFILE_ROWS).filter((row, at) =>
      !(isRule[index + 1 + at] ??= areRule(row.cells))
    );
    const candidate = candidateOf(above, header, below);
    const verdict = candidate && judge(candidate);
    if (!verdict) continue;
    if (isTable(above)) {
      // Of two tables the first is read, unless the second is wider.
      return header.filled > above[0].filled ? { rowCount: index, otherHeaderRow: title.rowCount } : title;
    }
    // A row that is no fuller than the first does not settle an earlier doubt about that one.
    const staysInDoubt = title.otherHeaderRow !== undefined && header.filled <= rows[0].filled && !candidate.isSetApart;
    // Two columns of text may also be a table, with a short summary under it.
    const pairs = above.filter((row) => row.filled === 2 && !isLabelled(row) && !isComment(row)).length;
    const isOutnumbered = pairs > Math.max(rows.length - index, (header.filled > 2 ? 3 : 1) * TELLING_ROWS);
    const isDoubtful = verdict === "perhaps" || isOutnumbered;
    title = {
      rowCount: index,
      otherHeaderRow: staysInDoubt ? title.otherHeaderRow : isDoubtful ? title.rowCount : undefined,
    };
  }
  return title;
}

/** `undefined` unless the row is as wide as most below it, and has a cell over most of the columns that they use. */
function candidateOf(above: SampledRow[], header: SampledRow, below: SampledRow[]): Candidate | undefined {
  const last = above.at(-1)!;
  if (header.filled < Math.min(2, header.width) || areRule(header.cells) || isComment(header)) return undefined;
  const isSetApart = (header.followsBlank && !(below[0]?.followsBlank && (below[1]?.followsBlank ?? true))) ||
    last.filled === 0 || (last.filled === 1 && isMarked(last.cells[0]));
  const isUnlike = above.every((row) => isComment(row) || row.filled < header.filled || row.width > header.width + 1);
  if (!isSetApart && !isUnlike && (header.cells.some(isFigure) || !below[0]?.cells.some(isFigure))) return undefined;
  // Some programs end only the header with a delimiter, and some only the rows.
  const isAsWide = ({ width, cells }: SampledRow) =>
    width === header.width || (width === header.width + 1 && cells.at(-1) === "") ||
    (width === header.width - 1 && header.cells.at(-1) === "");
  const rows = below.filter((row) =>
    row.filled >= Math.min(2, header.width) && !isMarked(row.cells[0]) && totalLabelOf(row.cells[0]) !== "plainly"
  );
  const width = rows.find(isAsWide)?.width, body = rows.filter((row) => row.width === width);
  if (body.length < rows.length / 2 && !rows.slice(0, 2).every(isAsWide)) return undefined;
  const profile = profileOf(body, width ?? header.width);
  const named = profile.usual.filter((column) => header.cells[column]).length;
  if (named < profile.usual.length / 2 || holdsUnits(header, profile)) return undefined;
  return { above, header, body, profile, isSetApart };
}

function judge(candidate: Candidate): Verdict {
  const { above, header, body, profile, isSetApart } = candidate;
  if (header.cells.every((cell, column) => cell === above[0].cells[column])) return false;
  const isStrayFigure = (name: string, column: number) => isFigure(name) && !isPeriod(name, column, body);
  if (header.cells.some(isStrayFigure)) {
    if (header.width < 2 || looksLikeNames(above[0])) return false;
    if (!above.every(isLine)) return isSetApart && above.every((row) => row.filled < header.filled) && "perhaps";
    if (isSetApart && !isFigure(header.cells[0])) return true;
    // A header that names only its first column is rare, and so is a table of records below a title.
    return above[0].width === header.width && header.width > 2 && above[0].cells[0] !== "" && "perhaps";
  }
  const headed = profile.kinds.flatMap((kind, column) => {
    const name = header.cells[column] ?? "";
    return kind !== "text" && (isWord(name) || isFigure(name)) ? [column] : [];
  });
  return headed.length > 0 ? judgeOverFigures(candidate, headed) : judgeOverText(candidate);
}

/** `headed` are the columns in which the row has a name over figures. That is strong evidence, or else a stray word. */
function judgeOverFigures({ above, header, body, profile, isSetApart }: Candidate, headed: number[]): Verdict {
  const [first, ...rest] = above,
    hasFigure = first.cells.some((cell) => (isFigure(cell) && !YEAR.test(cell)) || MONTH.test(cell));
  const hasRecord = rest.some((row) => fits(row, profile) && !isMarked(row.cells[0]));
  const hasFigureName = (row: SampledRow) => headed.some((column) => isFigureName(row.cells[column] ?? ""));
  const areDistinct = new Set(header.cells.filter((name) => name)).size === header.filled;
  if (!hasRecord && areDistinct && hasFigureName(header) && !hasFigureName(first)) return true;
  if (header.width === 1) return isSetApart && (isMarked(first.cells[0]) || "perhaps");
  const namesAll = !isLine(first) && !isLabelled(first) &&
    Math.abs(first.width - header.width) <= +(first.cells.at(-1) === "" || header.cells.at(-1) === "") &&
    profile.usual.every((column) => column === 0 || first.cells[column]);
  if (!namesAll) {
    if (hasRecord && header.filled > 2 && !isSetApart) return "perhaps";
    // Under rows of text that are just like it, it may be one more of them.
    const isLike = (row?: SampledRow) => row?.filled === header.filled && !row.cells.some(isFigure) && !isLabelled(row);
    if (!isSetApart && headed.length === 1 && isLike(rest.at(-1))) return "perhaps";
    if (rest.length > 0 || isSetApart || hasFigure || isLabelled(first)) return true;
    if (first.cells.some((cell) => remarkSigns(cell) > 1)) return true;
    // One row right above may be a header that lacks a name.
    const isNearly = headed.every((column) => first.cells[column]) || first.width === header.width - 1;
    return (isLine(first) && first.cells[0] !== "") || !isNearly ||
      (headed.length > 1 && first.filled < header.filled - 1) || "perhaps";
  }
  const isPair = header.filled === 2 && hasFigure;
  if (isSetApart && header.filled === 2 && (hasFigureName(header) || rest.some(isLabelled))) return true;
  if (isSetApart) {
    return (isPair && first.cells.some(isFigure)) || (headed.length > 1 && !hasRecord && body.length > 1) || "perhaps";
  }
  if (hasRecord) return false;
  if (isPair) return (headed.length > 1 && !isFigure(first.cells[0]) && first.cells.some(isFigure)) || "perhaps";
  // A year may name a column, or date a report.
  if (rest.length === 0) return first.cells.some(isFigure) && "perhaps";
  return headed.length > 1 && header.filled >= first.filled && "perhaps";
}

/** In a table of only text any row could be the header, so the rows above must be plainly something else. */
function judgeOverText({ above, header, body, isSetApart }: Candidate): Verdict {
  if (header.cells.some(isFigure) || recursIn(body, header)) return false;
  // The last comment may itself be the header.
  if (above.every(isComment)) {
    return above.at(-1)!.width !== header.width || above.at(-1)!.filled === 1 && header.width > 1;
  }
  if (looksLikeNames(above[0]) || !above.every((row) => isLine(row) || row.filled < header.filled)) return false;
  if (header.width < 2) return false;
  if (body.length === 0) return isSetApart && above[0].width > 1;
  if (!above.every(isLine)) {
    return isSetApart || above.every((row) => isLine(row) || isLabelled(row) || row.cells.some(isFigure)) ||
      (above.length > 1 && isLine(above[0]) && "perhaps");
  }
  if (isSetApart || above.slice(1).some((row) => row.followsBlank) || standsOut(header, body)) return true;
  // Neither delimiters that pad it nor a year belong to the name of a single column.
  if (/\b(19|20)\d\d\b/.test(above[0].cells[0])) return true;
  return header.width > 2
    ? above[0].width > 1 || "perhaps"
    : above[0].width > 1 && above[0].cells[0] !== "" && "perhaps";
}

/** False where the first rows of an input may be only the block above a table, or a header with its units. */
export function isPlainTable(header: SampledRow, below: SampledRow[]): boolean {
  const { cells: names, width } = header;
  const isName = (name: string, index: number) =>
    name === "" ? index === 0 && width > 2 : !isFigure(name) && !isMarked(name);
  const isRecord = (row: SampledRow) =>
    row.width === width && !mayBeExtra(row) &&
    (row.filled > 1 || row.cells.some(isFigure) || (width === 1 && !/[,;\t|]/.test(row.text)));
  // Titles and details have one or two cells.
  const isTelling = width > 2 || looksLikeNames(header) || (width === 2 && names.some(isFigureName)) ||
    isTable([header, ...below]);
  // Only the next row shows whether one without a figure holds labels.
  const mayBeLabels = width > 1 && below.length === 1 && !below[0].cells.some(isFigure);
  return isTelling && names.every(isName) && below.some(isRecord) && !mayBeLabels;
}

/** Whether the first row has records under it. Two columns are more often labels and their values. */
function isTable([first, ...rest]: SampledRow[]): boolean {
  const isAlike = (row: SampledRow) => row.width === first.width && !isLine(row) && !isLabelled(row);
  const records = rest.filter((row) => isAlike(row) && !mayBeExtra(row));
  if (!isAlike(first) || first.filled > 2) return isAlike(first) && records.length >= 2;
  const holds = (column: number, kind: string) => records.every((row) => kindOf(row.cells[column]) === kind);
  return !first.cells.some(isFigure) &&
    first.cells.some((name, column) =>
      records.length >= (isFigureName(name) ? 2 : 3) && (holds(column, "number") || holds(column, "date"))
    );
}

function isComment(row: SampledRow): boolean {
  return row.cells[0].startsWith("#") && /^#+ |^#\W*$/.test(row.text);
}

/** One piece of text, which may be cut at its commas. */
function isLine(row: SampledRow): boolean {
  const { isSpaced, delimiter } = row.splitter.syntax;
  return row.filled <= 1 || isComment(row) ||
    (!isSpaced && delimiter === COMMA && row.cell(1).startsWith(" ") && /^[^,]+(, [^,]+)+,*$/.test(row.text));
}

/** As in `Account:;123`. */
function isLabelled({ cells }: SampledRow): boolean {
  return /[:：]$/.test(cells[0]) && !/[:：]$/.test(cells[1] ?? "");
}

/** Words such as `user_id`, where a title would have capitals or spaces. */
function looksLikeNames(row: SampledRow): boolean {
  return row.cells.every((cell) => /^([a-z_][\w.]*)?$/.test(cell));
}

/** As in `country,2020,2021`: a year or a date over cells that are none. */
function isPeriod(name: string, column: number, body: SampledRow[]): boolean {
  const isTime = (cell = "") => YEAR.test(cell) || kindOf(cell) === "date";
  return column > 0 && isTime(name) && body.length > 0 && !body.some((row) => isTime(row.cells[column]));
}

/** Whether the header is spelt unlike the rows: in all columns, or in one where enough rows agree. */
function standsOut(header: SampledRow, body: SampledRow[]): boolean {
  const unlike = header.cells.filter((name, column) => {
    const styles = new Set(body.map((row) => row.cells[column]).filter((cell) => cell).map(styleOf));
    return /^[^\d@]+$/.test(name) && styles.size === 1 && !styles.has(styleOf(name));
  });
  const hasAddresses = unlike.length > 0 && body.length > 1 && body[0].cells.some((cell) => cell.includes("@"));
  return unlike.length === header.filled || hasAddresses || (unlike.length > 0 && body.length >= TELLING_ROWS);
}

/** An address, something with digits, capitals, a capital first, small letters, or none of these. */
function styleOf(cell: string): number {
  const isUpper = (text: string) => text !== text.toLowerCase() && text === text.toUpperCase();
  return [cell.includes("@"), /\d/.test(cell), isUpper(cell), isUpper(cell[0]), cell[0] !== cell[0].toUpperCase()]
    .indexOf(true);
}

/** A value may come again in its column. A name does only where the whole header is repeated. */
function recursIn(body: SampledRow[], header: SampledRow): boolean {
  return body.some((row) => {
    const same = row.cells.filter((cell, column) => cell !== "" && cell === header.cells[column]).length;
    return same > 0 && same < header.filled;
  });
}
