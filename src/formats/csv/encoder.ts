import type { Batch } from "../../data/batch.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { Column, ConstantColumn, NULL_COLUMN } from "../../data/column.ts";
import { Kind } from "../../data/cells.ts";
import { writeCsvRows } from "../../data/row_writer.ts";
import { firstRows } from "../../data/rows.ts";
import type { Value } from "../../data/value.ts";
import { heap } from "../../bytes/arena.ts";
import { type KernelArena, makeIn } from "../../kernels/memory.ts";
import { SoharaError } from "../../util/errors.ts";
import { asNumeric } from "../../data/meaning.ts";
import type { DecimalMark } from "../../data/notation.ts";
import type { Report } from "../../contracts/output.ts";
import type { Encoder } from "../format.ts";
import { encodeRows } from "../rows/framing.ts";
import type { WriteOptions } from "../options.ts";
import { OutputColumns } from "../rows/output_columns.ts";
import { type Marks, withMarks } from "./decimal_marks.ts";
import { MAX_COLUMNS } from "./row.ts";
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
  #bytesPerRow = 128;

  constructor(readonly options: WriteOptions, delimiter: string) {
    this.#columns = new OutputColumns(options.columns);
    this.#delimiter = (options.delimiter ?? delimiter).charCodeAt(0);
  }

  get awaitsColumns(): boolean {
    return !this.#columns.names;
  }

  encode(given: Batch, report: Report): Uint8Array {
    const { batch, columns } = this.#columns.fit(given, report);
    const marks = columns.map((_, index) => this.markOf(index));
    const marked = withMarks(columns, marks, batch, this.#delimiter === COMMA);
    const write = (rows: Int32Array, out: ByteWriter, scratch: KernelArena) => this.#write(marked, rows, out, scratch);
    const encoded = encodeRows(batch, report, this.#bytesPerRow, write);
    if (batch.size > 0) this.#bytesPerRow = Math.min(encoded.length / batch.size, 4096);
    return encoded;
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
    return makeIn(heap, (scratch) => {
      const out = new ByteWriter(256, scratch), names = this.#columns.header;
      if (names && this.options.excel) out.text("\ufeff");
      if (names && this.options.header !== false) {
        this.#write(names.map((name) => new ConstantColumn(name)), firstRows(1), out, scratch);
      }
      return out.written();
    });
  }

  #write(columns: Column[], rows: Int32Array, out: ByteWriter, scratch: KernelArena): void {
    const written = columns.length === 0 ? [NULL_COLUMN] : columns;
    const cells = written.map((column) =>
      (this.options.excel ? new Defused(column) : column).cells(rows, scratch, "text")
    );
    writeCsvRows(cells, this.#delimiter, out, scratch);
  }
}

/** Has an apostrophe before each cell that a spreadsheet would run. Numbers stay numbers. */
class Defused extends Column {
  constructor(readonly column: Column) {
    super();
  }

  value(row: number): Value {
    return this.column.value(row);
  }

  override writeCell(row: number, out: ByteWriter): Kind {
    const { column } = this, start = out.at;
    column.writeText(row, out);
    if (out.at > start && FORMULA_STARTS.has(out.bytes[start]) && asNumeric(column.value(row)) === undefined) {
      out.at = start;
      out.text("'");
      column.writeText(row, out);
    }
    return Kind.TEXT;
  }
}
