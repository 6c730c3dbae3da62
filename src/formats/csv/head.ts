import { decodeText } from "../../core/bytes.ts";
import { SoharaError } from "../../core/errors.ts";
import { show } from "../../core/json_write.ts";
import { didYouMean } from "../../core/suggest.ts";
import { type Chunk, type Head, newlineOf, TAB } from "../format.ts";
import type { CellType, ReadOptions } from "../options.ts";
import { countByte } from "../words.ts";
import { type CsvColumn, type CsvDialect, typedCell } from "./dialect.ts";
import type { CsvSyntax } from "./row.ts";
import { isPlaceholder, type SampledRow, sampleRows } from "./sample.ts";
import { findTable } from "./table_finder.ts";

const INFERENCE_ROWS = 1000;
/** Rows so large that a thousand would not fit in memory are typed from fewer. */
const MAX_SAMPLE_BYTES = 16 * 2 ** 20;

/** Works out the delimiter, the header and the column types. `delimiters` are the candidates, the default first. */
export function readHead(chunk: Chunk, options: ReadOptions, delimiters: string): Head<CsvDialect> | undefined {
  const newline = newlineOf(chunk);
  let start = skipLines(chunk, chunk.start, options.skip_rows ?? 0, newline);
  const separator = /^"?sep=([ -~\t])"?[,;\t]*[\r\n]/i.exec(
    decodeText(chunk.bytes, start, Math.min(start + 64, chunk.end + 1)),
  );
  if (separator) start = skipLines(chunk, start, 1, newline);

  const candidates = options.delimiter ?? separator?.[1] ??
    (options.decimal === "," ? delimiters.replace(",", "") + "," : delimiters);
  const hasHeader = options.header ?? !options.columns;
  const syntaxes = Array.from(candidates, (delimiter) => syntaxOf(delimiter.charCodeAt(0), options));
  const { syntax, title } = findTable(chunk, start, syntaxes, hasHeader && options.skip_rows === undefined);
  const titleRows = title.rowCount;

  const rows = sampleRows(chunk, start, syntax, titleRows + 1 + INFERENCE_ROWS);
  if (!isEnough(chunk, rows, titleRows, hasHeader)) return undefined;
  // A delimiter that was named is in the file to split something.
  if (title.isDoubtful && !options.delimiter && !separator) {
    const lines = countByte(chunk.view, chunk.start, rows[titleRows - 1].next, newline);
    const [delimiter, other] = [String.fromCharCode(syntax.delimiter), syntax.delimiter === TAB ? '"|"' : "tab"];
    throw new SoharaError(
      `${show(rows[0].cells[0])} may be a title above a table, or the header of one column whose values hold ` +
        `${show(delimiter)}. For a title, set \`skip_rows: ${lines}\`; for one column, set \`delimiter: ${other}\``,
    );
  }

  const first = rows.at(titleRows);
  const header = hasHeader || (options.header === undefined && repeats(first, options.columns!)) ? first : undefined;
  if (header?.isFaulty) {
    const text = header.cells.join(String.fromCharCode(syntax.delimiter));
    throw new SoharaError(
      `the header has a misplaced or unclosed quote: ${show(text)}. ` +
        "Mend it, or set `skip_rows` if it is a title, or `quotes: none` if this file quotes nothing",
    );
  }
  const names = options.columns ?? header?.cells ?? first?.cells.map(() => "") ?? [];
  const body = rows.slice(titleRows + (header ? 1 : 0)).slice(0, INFERENCE_ROWS);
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
    row.cells.every((cell, index) => cell.trim().toLowerCase() === names[index].toLowerCase());
}

function describeColumns(given: string[], body: SampledRow[], options: ReadOptions, hasHeader: boolean): CsvColumn[] {
  const rows = body.filter(({ width, isFaulty }) =>
    !isFaulty && (width === given.length || (options.ragged && width < given.length))
  );
  const names = uniqueNames(given.map((name, index) => {
    const isUnused = hasHeader && !name.trim() && rows.every((row) => row.cell(index) === "");
    return isUnused ? null : name.trim() || `column_${index + 1}`;
  }));
  const declared = new Map(Array.from(options.types ?? [], ([name, type]) => [findColumn(name, names), type]));
  return names.map((name, index) => {
    const marks = marksOf(rows, index, options);
    if (declared.has(index)) return { name, type: declared.get(index)!, isDeclared: true, marks };
    const type = options.infer === false ? "string" : inferType(rows, index, marks, options.nulls ?? []);
    return { name, type, marks: type === "number" ? marks : undefined };
  });
}

/** The type that every cell with a vote fits. */
function inferType(rows: SampledRow[], index: number, marks: CsvColumn["marks"], nulls: string[]): CellType {
  let type: CellType | undefined;
  for (const row of rows) {
    if (type === "number" && !marks && row.hasShortNumber(index)) continue;
    const cell = row.cell(index);
    if (cell === "" || nulls.includes(cell) || isPlaceholder(cell)) continue;
    type ??= typedCell(cell, { type: "bool" }) === undefined ? "number" : "bool";
    if (typedCell(cell, { type, marks }) === undefined) return "string";
  }
  return type ?? "string";
}

/** Next to a decimal comma, a point can only group thousands. In a column without one it could be anything. */
function marksOf(rows: SampledRow[], index: number, { decimal = ".", thousands }: ReadOptions): CsvColumn["marks"] {
  if (decimal === "." && !thousands) return undefined;
  return { decimal, thousands: thousands ?? (rows.some((row) => row.cell(index).includes(",")) ? "." : undefined) };
}

function uniqueNames(names: (string | null)[]): (string | null)[] {
  const taken = new Set(names), uses = new Map<string, number>();
  return names.map((name) => {
    if (name === null) return null;
    let use = (uses.get(name) ?? 0) + 1;
    while (use > 1 && taken.has(`${name}_${use}`)) use++;
    uses.set(name, use);
    const unique = use === 1 ? name : `${name}_${use}`;
    taken.add(unique);
    return unique;
  });
}

function findColumn(name: string, names: (string | null)[]): number {
  const index = names.includes(name)
    ? names.indexOf(name)
    : names.findIndex((each) => each?.toLowerCase() === name.toLowerCase());
  if (index >= 0 || names.length === 0) return index;
  const hint = didYouMean(name, names.filter((each) => each !== null));
  throw new SoharaError(`a type is given for the column ${show(name)}, which the header does not have.${hint}`);
}
