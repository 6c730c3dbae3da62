import { decodeLeniently } from "../../core/bytes.ts";
import { show } from "../../core/json_write.ts";
import { looseName } from "../../core/suggest.ts";
import { type Chunk, type Head, newlineOf, TAB } from "../format.ts";
import type { ReadOptions } from "../options.ts";
import { countByte } from "../words.ts";
import { describeColumns } from "./columns.ts";
import type { CsvDialect } from "./dialect.ts";
import { checkForLostRecord, checkHeader, checkWidth, refuseDoubtfulTitle } from "./doubts.ts";
import type { CsvSyntax } from "./row.ts";
import { type SampledRow, sampleRows } from "./sample.ts";
import { findTable } from "./table_finder.ts";

const INFERENCE_ROWS = 1000;
/** Rows so large that a thousand would not fit in memory are typed from fewer. */
const MAX_SAMPLE_BYTES = 16 * 2 ** 20;
/** The line by which Excel is told the delimiter, and that by which PowerShell names the type of its objects. */
const DIRECTIVE = /^(?:"?sep=([ -~\t])"?[,;\t]*|#TYPE [\w.+#/\\`[\]]+)[\r\n]/i, MOST_DIRECTIVE_BYTES = 256;

/** Works out the delimiter, the header and the column types. `delimiters` are the candidates, the default first. */
export function readHead(chunk: Chunk, options: ReadOptions, delimiters: string): Head<CsvDialect> | undefined {
  const newline = newlineOf(chunk);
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
  const { syntax, title } = findTable(chunk, start, syntaxes, hasHeader && options.skip_rows === undefined);
  const titleRows = title.rowCount;

  const rows = sampleRows(chunk, start, syntax, titleRows + 1 + INFERENCE_ROWS);
  if (!isEnough(chunk, rows, titleRows, hasHeader)) return undefined;
  // A delimiter that was named is in the file to split something.
  if (title.isDoubtful && !named) {
    refuseDoubtfulTitle(rows[0], countByte(chunk.view, chunk.start, rows[titleRows - 1].next, newline));
  }

  const first = rows.at(titleRows);
  const header = hasHeader || (options.header === undefined && repeats(first, options.columns!)) ? first : undefined;
  const body = rows.slice(titleRows + (header ? 1 : 0)).slice(0, INFERENCE_ROWS);
  if (header) checkHeader(header);
  if (first) checkWidth(first);
  if (header && options.header === undefined && !options.columns) checkForLostRecord(header, body[0]);
  const names = options.columns ?? (header ? fittedToRows(header.cells, body) : first?.cells.map(() => "") ?? []);
  const columns = describeColumns(names, body, options, !!header);
  return {
    dialect: { ...syntax, newline, columns, nulls: options.nulls ?? [], isRagged: options.ragged ?? false },
    end: header?.next ?? start,
    note: titleRows ? `skipped the title ${show(rows[0].cells.join(" ").trim())} above the header` : undefined,
  };
}

/** Whether to go by these rows, or wait for more input. */
function isEnough(chunk: Chunk, rows: SampledRow[], titleRows: number, hasHeader: boolean): boolean {
  const tableRows = rows.length - titleRows;
  if (chunk.isLast || tableRows > INFERENCE_ROWS) return true;
  if (tableRows > 1 && chunk.end - chunk.start > MAX_SAMPLE_BYTES) return true;
  if (!chunk.isStalled) return false;
  if (!hasHeader) return tableRows > 0;
  // Lines of text and then a single full row may be a title and a header, which only the next row can tell.
  return tableRows > 1 && !(rows.at(-1)!.filled > 1 && rows.slice(0, -1).every((row) => row.filled === 1));
}

function syntaxOf(delimiter: number, options: ReadOptions): CsvSyntax {
  return { delimiter, quotes: options.quotes ?? (delimiter === TAB ? "loose" : "strict"), isSpaced: false };
}

function skipLines({ bytes, end }: Chunk, start: number, count: number, newline: number): number {
  const text = bytes.subarray(0, end);
  for (let line = 0; line < count && start < end; line++) start = text.indexOf(newline, start) + 1 || end;
  return start;
}

function repeats(row: SampledRow | undefined, names: string[]): boolean {
  return row?.width === names.length &&
    row.cells.every((cell, index) => looseName(cell.trim()) === looseName(names[index]));
}

/** Some programs end every row but the header with a delimiter, and some only the header. */
function fittedToRows(names: string[], body: SampledRow[]): string[] {
  const width = body[0]?.width;
  if (body.length < 2 || width === names.length || body.some((row) => row.width !== width)) return names;
  const spare = width < names.length ? names.slice(width) : body.flatMap((row) => row.cells.slice(names.length));
  return spare.every((cell) => cell === "") ? Array.from({ length: width }, (_, index) => names[index] ?? "") : names;
}
