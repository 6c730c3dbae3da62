import { isPlaceholder, type SampledRow } from "./sample.ts";

// Taking a header for a title loses the names and a record, so a short first row alone proves nothing: it may be a
// header with a name missing. There must be a second sign, and none against.

const MAX_TITLE_ROWS = 20;

/** How many of the rows are a title above the header. */
export function countTitleRows(rows: SampledRow[]): number {
  const width = usualWidth(rows);
  const index = rows.findIndex((row) => row.width === width && row.filled > Math.max(1, width / 2));
  if (index <= 0 || index > MAX_TITLE_ROWS) return 0;
  const body = rows.slice(index + 1).filter((row) => row.width === width);
  return body.length > 0 && isTitle(rows.slice(0, index), rows[index], body) ? index : 0;
}

/** Of equally common widths, the one that is met last. */
function usualWidth(rows: SampledRow[]): number {
  let usual: SampledRow[] = [];
  for (const group of Map.groupBy(rows, (row) => row.width).values()) {
    if (group.length >= usual.length) usual = group;
  }
  return usual[0]?.width ?? 0;
}

function isTitle(titles: SampledRow[], header: SampledRow, body: SampledRow[]): boolean {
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
  if (areLines) return isSetApart || header.width > 2;
  return isSetApart && titles.every((row) => row.filled < header.filled);
}

/** A number, an amount, a date or a time. */
function looksLikeData(cell: string): boolean {
  return /^\s*[-+$€£]?\d[\d\s.,:/TZ+%-]*$/.test(cell);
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
