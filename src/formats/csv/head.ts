import { decodeLeniently } from "../../bytes/bytes.ts";
import { type Chunk, CR, type Head, LF, newlineOf } from "../format.ts";
import type { ReadOptions } from "../options.ts";
import { countByte } from "../../kernels/search.ts";
import type { CsvDialect } from "./dialect.ts";
import {
  checkForLostRecord,
  checkHeader,
  checkWidth,
  refuseDoubtfulLabels,
  refuseDoubtfulTitle,
} from "./header_checks.ts";
import { layOut } from "./layout.ts";
import { columnsOf, namesIn, repeats } from "./names.ts";
import { PROFILE_ROWS } from "./profile.ts";
import type { CsvSyntax } from "./row.ts";
import type { SampledRow } from "./sample.ts";
import { RESTING } from "./scan.ts";
import { findTable } from "./table_finder.ts";
import { isPlainTable } from "./title.ts";
import { areRule } from "./wording.ts";

const INFERENCE_ROWS = 1000;
/** A pipe that goes quiet behind rows which may be a title is waited for, until it has given this many. */
const PATIENT_ROWS = 30;
/** Rows so large that a thousand would not fit in memory are typed from fewer. */
const MAX_SAMPLE_BYTES = 16 * 2 ** 20;
/** The line by which Excel is told the delimiter, and that by which PowerShell names the type of its objects. */
const DIRECTIVE = /^(?:"?sep=([ -~\t])"?[,;\t]*|#TYPE [\w.+#/\\`[\]]+)[\r\n]/i, MOST_DIRECTIVE_BYTES = 256;

/** Works out the delimiter, the header and what records look like. `delimiters` are the candidates, the default first. */
export function readHead(
  chunk: Chunk,
  options: ReadOptions,
  delimiters: string,
  newline = newlineOf(chunk),
): Head<CsvDialect> | undefined {
  let start = skipLines(chunk, chunk.start, options.skip_rows ?? 0, newline);
  const directive = DIRECTIVE.exec(
    decodeLeniently(chunk.bytes, start, Math.min(start + MOST_DIRECTIVE_BYTES, chunk.end + 1)),
  );
  if (directive) start = skipLines(chunk, start, 1, newline);

  const named = options.delimiter ?? directive?.[1];
  const candidates = named ??
    (options.decimal === "," && delimiters[0] === "," ? delimiters.slice(1) + "," : delimiters);
  const hasHeader = options.header ?? !options.columns;
  const syntaxes = Array.from(candidates, (delimiter) => syntaxOf(delimiter.charCodeAt(0), options));
  const { syntax, title, sample } = findTable(chunk, start, syntaxes, hasHeader && options.skip_rows === undefined);
  const titleRows = title.rowCount;

  // An input that ends here need not be counted, so the rows beyond its profile are seldom split.
  const sampleEnd = titleRows + 1 + INFERENCE_ROWS;
  const rows = sample.first(chunk.isLast ? titleRows + 1 + PROFILE_ROWS : sampleEnd);
  const first = rows.at(titleRows);
  const header = hasHeader || (options.header === undefined && repeats(first, options.columns!)) ? first : undefined;
  const belowStart = titleRows + (header ? 1 : 0), below = rows.slice(belowStart);
  if (!isEnough(chunk, titleRows > 0, header, below)) return undefined;
  const linesAbove = (row: SampledRow) => countByte(chunk.bytes, chunk.start, row.start, newline);
  // A delimiter that was named is in the file to split something.
  if (title.otherHeaderRow !== undefined && !(named && rows[0].width === 1)) {
    refuseDoubtfulTitle(rows[title.otherHeaderRow], first!, linesAbove);
  }
  if (header) checkHeader(header);
  if (first) checkWidth(first);
  if (header && options.header === undefined && !options.columns) checkForLostRecord(header, below[0]);

  const titles = rows.slice(0, titleRows);
  const names = options.columns ??
    (header ? namesIn(header, titles.at(-1), sample.between(belowStart, sampleEnd)) : first?.cells.map(() => "") ?? []);
  const { layout, units, unsure } = layOut(titles, header, below, names.length, options);
  if (unsure.length > 0 && !options.extra_rows) refuseDoubtfulLabels(unsure, linesAbove(units.at(-1)!) + 1);
  const columns = columnsOf(names, sample.between(belowStart + units.length, sampleEnd), options, !!header);
  const { nulls = [], ragged: isRagged = false } = options;
  return {
    dialect: { ...syntax, newline, ...columns, nulls, isRagged, ...layout && { layout, restingState: RESTING } },
    end: (units.at(-1) ?? header)?.next ?? start,
    skipped: [
      ...titles.slice(0, 1).map((row) => ({ start: row.start, what: describeTitle(row, titles.length) })),
      ...units.map((row) => ({
        start: row.start,
        what: `the ${unsure.includes(row) ? "labels" : areRule(row.cells) ? "rule" : "units"} ${row.shown}`,
      })),
    ],
  };
}

function describeTitle(first: SampledRow, count: number): string {
  const more = count === 1 ? "" : count === 2 ? " and 1 more row" : ` and ${count - 1} more rows`;
  return `the title ${first.shown}${more} above the header`;
}

/** Whether to go by these rows, or wait for more input. */
function isEnough(chunk: Chunk, hasTitle: boolean, header: SampledRow | undefined, below: SampledRow[]): boolean {
  if (chunk.isLast || below.length >= INFERENCE_ROWS) return true;
  if (below.length > 0 && chunk.end - chunk.start > MAX_SAMPLE_BYTES) return true;
  if (!chunk.isStalled || below.length === 0) return false;
  return !header || below.length >= PATIENT_ROWS || (!hasTitle && isPlainTable(header, below));
}

function syntaxOf(delimiter: number, options: ReadOptions): CsvSyntax {
  return { delimiter, quotes: options.quotes ?? "loose", isSpaced: false };
}

function skipLines({ bytes, end }: Chunk, start: number, count: number, newline: number): number {
  const text = bytes.subarray(0, end);
  for (let line = 0; line < count && start < end; line++) start = text.indexOf(newline, start) + 1 || end;
  return count > 0 && newline === CR && text[start] === LF ? start + 1 : start;
}
