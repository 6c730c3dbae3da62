import type { Batch } from "../../data/batch.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { type Column, ConstantColumn } from "../../data/column.ts";
import { SoharaError } from "../../util/errors.ts";
import { asNumeric } from "../../data/meaning.ts";
import type { DecimalMark } from "../../data/notation.ts";
import type { Report } from "../../contracts/output.ts";
import { CR, type Encoder, LF, QUOTE, SPACE } from "../format.ts";
import { writeRows } from "../rows/framing.ts";
import type { WriteOptions } from "../options.ts";
import { OutputColumns } from "../rows/output_columns.ts";
import { plainRowWriter, rowWriter } from "../rows/row_writer.ts";
import { endOfPlain, EVERY_BYTE } from "../rows/words.ts";
import { type Marks, withMarks } from "./decimal_marks.ts";
import { isBlankAt, MAX_COLUMNS } from "./row.ts";
import { padded, rearrange } from "./widening.ts";

const COMMA = 0x2c;

/** A spreadsheet runs a cell that begins with one of these. */
const FORMULA_STARTS = new Set(Array.from("=+-@\t\r", (character) => character.charCodeAt(0)));

export interface CsvHeader {
  columns: readonly string[];
  delimiter: string;
  /** Those of a file that is appended to. */
  marks?: Marks;
}

/** RFC 4180 with LF line ends, quoting only where it must. */
export class CsvEncoder implements Encoder {
  readonly #columns: OutputColumns;
  #delimiter: number;
  #fileMarks?: Marks;
  #bytesPerRow = 64;

  constructor(readonly options: WriteOptions, delimiter: string) {
    this.#columns = new OutputColumns(options.columns);
    this.#delimiter = (options.delimiter ?? delimiter).charCodeAt(0);
  }

  encode(given: Batch, report: Report): Uint8Array {
    const { batch, columns } = this.#columns.fit(given, report);
    const out = new ByteWriter(Math.ceil(batch.size * this.#bytesPerRow * 1.1), batch.arena);
    const marks = columns.map((_, index) => this.markOf(index));
    const marked = withMarks(columns, marks, batch, this.#delimiter === COMMA);
    writeRows(batch, report, out, this.#rowWriter(marked, batch.size, out));
    if (batch.size > 0) this.#bytesPerRow = Math.min(out.at / batch.size, 4096);
    return out.written();
  }

  /** The decimal mark that a column must have, if there is one. */
  markOf(index: number): DecimalMark | null {
    const { decimal } = this.options;
    return decimal ? decimal === "," ? "comma" : "point" : this.#fileMarks?.[index] ?? null;
  }

  /** Takes the marks of the file that is appended to. It must come before the first record. */
  followMarks(marks: Marks): void {
    this.#fileMarks ??= marks;
  }

  /** An encoder that also has columns for the new fields of a batch, if there are any. This one stays as it is. */
  widenedFor(batch: Batch): CsvEncoder | undefined {
    const lacking = this.#columns.lacking(batch);
    if (lacking.length === 0) return undefined;
    const { columns, delimiter } = this.share()!, wider = new CsvEncoder(this.options, delimiter);
    wider.adopt({ columns: [...columns, ...lacking], delimiter });
    return wider;
  }

  /** Adds the `columns` under which some rows were encoded, and gives those rows with their cells in the right places. */
  widen(columns: readonly string[], rows: Uint8Array): Uint8Array {
    const names = this.#columns.names = [...new Set([...this.#columns.names!, ...columns])];
    if (names.length > MAX_COLUMNS) {
      throw new SoharaError(
        `the records have more than the limit of ${MAX_COLUMNS.toLocaleString("en")} fields between them. ` +
          "List those to write under `columns`, or write JSON Lines",
      );
    }
    if (columns.every((name, index) => name === names[index])) return rows;
    const places = new Map(columns.map((name, index) => [name, index]));
    return rearrange(rows, names.map((name) => places.get(name) ?? -1), this.#delimiter).rows;
  }

  /** An output that was widened, with its final header and as many cells in every row. */
  completed(parts: Iterable<Uint8Array>): Iterable<Uint8Array> {
    const header = this.options.header === false ? undefined : this.#header();
    return padded(parts, header, this.#columns.names!.length, this.#delimiter);
  }

  share(): CsvHeader | undefined {
    const columns = this.#columns.names;
    return columns && { columns, delimiter: String.fromCharCode(this.#delimiter), marks: this.#fileMarks };
  }

  adopt({ columns, delimiter, marks }: CsvHeader): void {
    this.#fileMarks = marks;
    this.#columns.names = columns;
    this.#delimiter = delimiter.charCodeAt(0);
  }

  begin(encoded: Uint8Array): Uint8Array[] {
    return [this.#header(), encoded];
  }

  end(isEmpty: boolean): Uint8Array {
    return isEmpty ? this.#header() : new Uint8Array();
  }

  #header(): Uint8Array {
    const out = new ByteWriter(), names = this.#columns.header;
    if (names && this.options.excel) out.text("\ufeff");
    if (names && this.options.header !== false) {
      this.#rowWriter(names.map((name) => new ConstantColumn(name)), 1, out)(0);
    }
    return out.written();
  }

  #rowWriter(columns: Column[], rowCount: number, out: ByteWriter): (row: number) => void {
    const delimiter = this.#delimiter;
    const fields = columns.map((column, index) => ({ prefix: index ? String.fromCharCode(delimiter) : "", column }));
    const write = this.options.excel
      ? plainRowWriter(fields, this.#writeCell)
      : rowWriter(fields, delimiter, this.#writeCell, rowCount);
    return (row) => {
      const start = out.at;
      write(row, out);
      if (out.at - start < columns.length || out.bytes[start] === SPACE || out.bytes[start] === delimiter) {
        this.#keepFromLookingBlank(start, out);
      }
      out.byte(LF);
    };
  }

  readonly #writeCell = (column: Column, row: number, out: ByteWriter): void => {
    const start = out.at;
    column.writeText(row, out);
    if (this.options.excel) defuse(column, row, start, out);
    if (this.#needsQuotes(start, out)) quote(start, out.at, out);
  };

  #needsQuotes(start: number, out: ByteWriter): boolean {
    const delimiters = Math.imul(this.#delimiter, EVERY_BYTE);
    for (let at = start; (at = endOfPlain(out.view, at, out.at, delimiters)) < out.at; at++) {
      const byte = out.bytes[at];
      if (byte === this.#delimiter || byte === QUOTE || byte === LF || byte === CR) return true;
    }
    return false;
  }

  /** A reader skips a row of only delimiters and spaces, so such a record gets quotes around its first cell. */
  #keepFromLookingBlank(rowStart: number, out: ByteWriter): void {
    out.bytes[out.at] = LF;
    if (!isBlankAt(out.bytes, rowStart, this.#delimiter)) return;
    const row = out.bytes.subarray(rowStart, out.at);
    quote(rowStart, rowStart + Math.min(row.indexOf(this.#delimiter) >>> 0, row.length), out);
  }
}

const unquoted = new ByteWriter();

/** Puts the bytes from `start` to `end` in quotes and doubles the quotes among them, moving what follows. */
function quote(start: number, end: number, out: ByteWriter): void {
  unquoted.at = 0;
  unquoted.copyText(out.view, start, out.at);
  const { bytes, view } = unquoted, length = end - start;
  out.at = start;
  out.byte(QUOTE);
  for (let from = 0; from < length;) {
    const to = Math.min(endOfPlain(view, from, length, 0) + 1, length);
    out.copyText(view, from, to);
    if (bytes[to - 1] === QUOTE) out.byte(QUOTE);
    from = to;
  }
  out.byte(QUOTE);
  if (length < unquoted.at) out.copyText(view, length, unquoted.at);
}

/** Writes the cell again behind an apostrophe if a spreadsheet would run it. Numbers stay numbers. */
function defuse(column: Column, row: number, start: number, out: ByteWriter): void {
  if (out.at === start || !FORMULA_STARTS.has(out.bytes[start]) || asNumeric(column.value(row)) !== undefined) return;
  out.at = start;
  out.text("'");
  column.writeText(row, out);
}
