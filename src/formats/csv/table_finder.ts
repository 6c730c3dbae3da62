import { countByte } from "../../kernels/search.ts";
import { type Chunk, QUOTE, SPACE } from "../format.ts";
import { withUpperHeader } from "./merged_header.ts";
import { type CsvSyntax, RowSplitter } from "./row.ts";
import { RowSample, type SampledRow } from "./sample.ts";
import { findTitle, NO_TITLE, type Title } from "./title.ts";

/** How much of the input decides the delimiter and where the header is. */
const EVIDENCE_ROWS = 200, SPACED_ROWS = 60, EVIDENCE_BYTES = 2 ** 16;
const TAB = 0x09, COMMA = 0x2c;

export interface Table {
  syntax: CsvSyntax;
  title: Title;
  sample: RowSample;
}

/** What the first rows come to under one syntax. */
interface Reading extends Table {
  rows: SampledRow[];
  /** Of the header, or 0 if that is faulty. */
  width: number;
  /** How many rows have that width. A single column is no evidence of a delimiter, and has none. */
  agreeing: number;
}

/**
 * Of the possible syntaxes, the one under which the header has several fields and most rows have as many. The first
 * is the default.
 */
export function findTable(chunk: Chunk, start: number, syntaxes: CsvSyntax[], mayHaveTitle: boolean): Table {
  const has = (byte: number) => countByte(chunk.bytes, start, Math.min(chunk.end, start + EVIDENCE_BYTES), byte) > 0;
  // Cells of TSV hold the other delimiters without quotes, so those count only where there is no tab, and no title.
  const isTsv = syntaxes[0].delimiter === TAB, isSettled = isTsv && has(TAB);
  const readings = syntaxes
    .filter(({ delimiter }, index) => index === 0 || (!isSettled && has(delimiter)))
    .map((syntax, index) => readingOf(chunk, start, syntax, mayHaveTitle && !(isTsv && index > 0)));
  return readings
    .filter((reading) => !readings.some((other) => disprovesTitle(other, reading)))
    .reduce((best, reading) => isBetter(reading, best) ? reading : best);
}

function readingOf(chunk: Chunk, start: number, tight: CsvSyntax, mayHaveTitle: boolean): Reading {
  const syntax = { ...tight, isSpaced: isSpaced(chunk, start, tight) };
  const sample = new RowSample(chunk, start, syntax), rows = sample.first(EVIDENCE_ROWS);
  const title = mayHaveTitle ? withUpperHeader(findTitle(rows), rows) : NO_TITLE;
  const header = rows.at(title.rowCount);
  const width = header && !header.isFaulty ? header.width : 0;
  const agreeing = width < 2
    ? 0
    : rows.slice(title.rowCount).filter((row) => row.width === width && !row.isFaulty).length;
  return { syntax, title, sample, rows, width, agreeing };
}

/** Whether `plain` splits the title and the header of `titled` alike, which makes them a header and a record. */
function disprovesTitle(plain: Reading, titled: Reading): boolean {
  return titled.title.rowCount > 0 && plain.title.rowCount === 0 && plain.agreeing > plain.rows.length / 2 &&
    plain.rows[titled.title.rowCount]?.width === plain.width;
}

function isBetter(reading: Reading, best: Reading): boolean {
  if (reading.agreeing === 0) return false;
  if (reading.agreeing !== best.agreeing) return reading.agreeing > best.agreeing;
  if (reading.width !== best.width) return reading.width > best.width;
  // Cells hold commas far more often than the other delimiters, so a comma loses a tie.
  return best.syntax.delimiter === COMMA;
}

/** Whether a space follows every delimiter, in the header and in the rows. */
function isSpaced(chunk: Chunk, start: number, syntax: CsvSyntax): boolean {
  const splitter = new RowSplitter(chunk, {
    ...syntax,
    quotes: syntax.quotes === "none" ? "none" : "strict",
    isSpaced: true,
  });
  let spacedRows = 0;
  for (let at = start; at < chunk.end && spacedRows < SPACED_ROWS && splitter.split(at); at = splitter.next) {
    if (splitter.fieldCount === 1 || splitter.isBlank()) continue;
    // Some writers leave the space out before a quote, where most readers would not take it.
    const isApart = (mark: number) => chunk.bytes[mark] === SPACE || (spacedRows > 0 && chunk.bytes[mark] === QUOTE);
    if (!splitter.offsets.slice(1, splitter.fieldCount).every(isApart)) return false;
    spacedRows++;
  }
  return spacedRows > 1 && syntax.delimiter !== SPACE;
}
