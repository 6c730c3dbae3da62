import type { Chunk } from "../format.ts";
import { shortNumber } from "../numbers.ts";
import { cellText, type CsvSyntax, RowSplitter } from "./row.ts";

/** A row from the head of a file. Most are never decoded. */
export class SampledRow {
  readonly #marks: number[];
  readonly next: number;
  readonly isFaulty: boolean;
  #cells?: string[];

  /** Of the row that the splitter has just split. */
  constructor(readonly splitter: RowSplitter, readonly followsBlank: boolean) {
    this.#marks = splitter.marks.slice(0, splitter.fieldCount + 1);
    this.next = splitter.next;
    this.isFaulty = !!splitter.fault;
  }

  get width(): number {
    return this.#marks.length - 1;
  }

  get cells(): string[] {
    return this.#cells ??= Array.from({ length: this.width }, (_, index) => this.cell(index));
  }

  /** How many cells have something in them. */
  get filled(): number {
    return this.cells.filter((cell) => cell.trim() !== "").length;
  }

  /** Empty for a cell that the row lacks. */
  cell(index: number): string {
    const { chunk, syntax } = this.splitter;
    return index < this.width ? cellText(chunk.bytes, this.#marks[index], this.#marks[index + 1] - 1, syntax) : "";
  }

  hasShortNumber(index: number): boolean {
    return index < this.width &&
      !Number.isNaN(shortNumber(this.splitter.chunk.bytes, this.#marks[index], this.#marks[index + 1] - 1));
  }
}

/** Up to `count` whole rows from `start` on, blank ones left out. */
export function sampleRows(chunk: Chunk, start: number, syntax: CsvSyntax, count: number): SampledRow[] {
  const splitter = new RowSplitter(chunk, syntax);
  const rows: SampledRow[] = [];
  let followsBlank = false;
  for (let at = start; at < chunk.end && rows.length < count && splitter.split(at); at = splitter.next) {
    const isBlank = splitter.isBlank();
    if (!isBlank) rows.push(new SampledRow(splitter, followsBlank));
    followsBlank = isBlank;
  }
  return rows;
}

/** How many rows decide the delimiter, and how far down a header is looked for. */
const EVIDENCE_ROWS = 60, MAX_TITLE_ROWS = 20;

const looksLikeData = (cell: string) => /^\s*[-+$€£]?\d[\d\s.,:/TZ+%-]*$/.test(cell);

/**
 * How many of the rows are a title above the header. A short row alone proves nothing, as it may be a header with a
 * name missing, so there must be a second sign. Without one the rows below fail, with an error that names `skip_rows`.
 */
function countTitleRows(rows: SampledRow[]): number {
  const tally = Map.groupBy(rows, (row) => row.width);
  const [width] = [...tally].reduce((best, each) => each[1].length >= best[1].length ? each : best);
  const index = rows.findIndex((row) => row.width === width && row.filled > Math.max(1, width / 2));
  if (index <= 0 || index > MAX_TITLE_ROWS || index === rows.length - 1) return 0;

  const header = rows[index], titles = rows.slice(0, index);
  const body = rows.slice(index + 1).filter((row) => row.width === width);
  const isSetApart = rows.slice(1, index + 1).some((row) => row.followsBlank);
  const titlesAreLines = titles.every((row) => row.filled === 1);
  const headsData = header.cells.some((name, column) =>
    name.trim() !== "" && !looksLikeData(name) && body.some((row) => looksLikeData(row.cells[column])) &&
    body.every((row) => looksLikeData(row.cells[column]) || row.cells[column].trim().length <= 4)
  );
  if (body.length === 0) return 0;
  if (header.cells.some(looksLikeData)) {
    return isSetApart && titlesAreLines && !looksLikeData(header.cells[0]) && titles[0].width < width ? index : 0;
  }
  if (isSetApart) return index;
  return (titlesAreLines && (headsData || width > 2)) || (headsData && titles.every((row) => row.filled <= width / 2))
    ? index
    : 0;
}

export interface Table {
  syntax: CsvSyntax;
  titleRows: number;
}

/** Of the possible syntaxes, the one under which the header has several fields and most rows have as many. */
export function findTable(chunk: Chunk, start: number, syntaxes: CsvSyntax[], mayHaveTitle: boolean): Table {
  const opening = chunk.bytes.subarray(start, Math.min(chunk.end, start + 2 ** 16));
  const scored = syntaxes.filter(({ delimiter }, index) => index === 0 || opening.includes(delimiter)).map((tight) => {
    const syntax = isSpaced(chunk, start, tight) ? { ...tight, isSpaced: true } : tight;
    const rows = sampleRows(chunk, start, syntax, EVIDENCE_ROWS);
    const titleRows = mayHaveTitle && rows.length > 0 ? countTitleRows(rows) : 0;
    const header = rows.at(titleRows);
    const width = header && !header.isFaulty ? header.width : 0;
    const agreeing = width < 2 ? 0 : rows.filter((row) => row.width === width && !row.isFaulty).length;
    return { syntax, titleRows, width, agreeing };
  });
  return scored.reduce((best, each) => {
    const lead = each.agreeing - best.agreeing || (each.agreeing && each.width - best.width);
    // Cells hold commas far more often than the other delimiters, so a comma loses a tie.
    return lead > 0 || (lead === 0 && each.agreeing > 0 && best.syntax.delimiter === 0x2c) ? each : best;
  });
}

/** Whether a space follows every delimiter, in the header and in the rows. */
function isSpaced(chunk: Chunk, start: number, syntax: CsvSyntax): boolean {
  const splitter = new RowSplitter(chunk, { ...syntax, isSpaced: true });
  let spacedRows = 0;
  for (let at = start; at < chunk.end && spacedRows < EVIDENCE_ROWS && splitter.split(at); at = splitter.next) {
    if (splitter.fieldCount === 1 || splitter.isBlank()) continue;
    if (splitter.marks.slice(1, splitter.fieldCount).some((mark) => chunk.bytes[mark] !== 0x20)) return false;
    spacedRows++;
  }
  return spacedRows > 1 && syntax.delimiter !== 0x20;
}
