import { ByteWriter } from "../core/bytes.ts";
import type { Column } from "../core/column.ts";
import { QUOTE } from "./format.ts";
import { isShortNumber } from "./numbers.ts";
import { endOfPlain, EVERY_BYTE } from "./words.ts";

/** How the bytes of an ordinary cell become those of the output. */
export enum Copy {
  /** They don't: the column writes every cell itself. */
  Never,
  CsvTextToJson,
  CsvNumberToJson,
  CsvToCsv,
  JsonToJson,
  JsonToCsv,
}

/** The rows of a chunk, `stride` marks each. */
export interface MarkedRows {
  bytes: Uint8Array;
  view: DataView;
  marks: Int32Array;
  stride: number;
}

/** Where a column's cells lie: the indexes within a row of the marks for their start and end. */
export interface RawCells {
  rows: MarkedRows;
  copy: Copy;
  startMark: number;
  endMark: number;
}

/** A column whose cells may be copied as they are, into JSON or into CSV with this delimiter. */
export interface Copyable {
  raw(output: "json" | number): RawCells | undefined;
}

export interface Field {
  /** What is written before the value. */
  prefix: string;
  column: Column;
}

const COPY = 0, START_MARK = 1, END_MARK = 2, PREFIX_AT = 3, PREFIX_LENGTH = 4, STEP = 5;

/**
 * Writes rows field by field. Untouched cells are most of most outputs, and a call for each would cost more than
 * copying it, so ordinary ones are copied here. Every other cell goes to `writeCell`.
 */
export class RowWriter {
  readonly #columns: Column[] = [];
  readonly #steps: Int32Array;
  readonly #prefixes = new ByteWriter();
  readonly #rows: MarkedRows;
  readonly #delimiters: number;

  constructor(
    fields: Field[],
    output: "json" | number,
    readonly writeCell: (column: Column, row: number, out: ByteWriter) => void,
    mayCopy = true,
  ) {
    const raws = fields.map(({ column }) =>
      mayCopy && "raw" in column ? (column as Column & Copyable).raw(output) : undefined
    );
    this.#rows = raws.find(Boolean)?.rows ?? NO_ROWS;
    this.#delimiters = output === "json" ? 0 : Math.imul(output, EVERY_BYTE);
    this.#steps = new Int32Array(STEP * fields.length);
    fields.forEach(({ prefix, column }, index) => {
      const raw = raws[index]?.rows.marks === this.#rows.marks ? raws[index] : undefined, at = this.#prefixes.at;
      this.#prefixes.text(prefix);
      this.#steps.set(
        [raw?.copy ?? Copy.Never, raw?.startMark ?? 0, raw?.endMark ?? 0, at, this.#prefixes.at - at],
        STEP * index,
      );
      this.#columns.push(column);
    });
  }

  write(row: number, out: ByteWriter): void {
    const { bytes, view: source, marks, stride } = this.#rows;
    const steps = this.#steps, prefixes = this.#prefixes.view, base = row * stride | 0;
    // Enough for all prefixes, quotes and short cells.
    const room = this.#prefixes.at + 4 * steps.length | 0;
    out.reserve(room);
    let target = out.view, at = out.at;
    for (let step = 0; step < steps.length; step += STEP) {
      const copy = steps[step + COPY], prefix = steps[step + PREFIX_AT], prefixLength = steps[step + PREFIX_LENGTH];
      target.setFloat64(at, prefixes.getFloat64(prefix, true), true);
      for (let i = 8; i < prefixLength; i += 8) target.setFloat64(at + i, prefixes.getFloat64(prefix + i, true), true);
      at = at + prefixLength | 0;

      let start = 0, end = -1, quotes = copy === Copy.CsvTextToJson ? 1 : 0;
      if (copy !== Copy.Never) {
        start = marks[base + steps[step + START_MARK] | 0];
        end = marks[base + steps[step + END_MARK] | 0];
        const first = bytes[start];
        if (copy === Copy.CsvNumberToJson) end = isShortNumber(source, start, end - 1) ? end - 1 : -1;
        else if (copy <= Copy.CsvToCsv) end = first === QUOTE ? -1 : end - 1;
        else if (end === start) end = -1;
        else if (copy === Copy.JsonToCsv) {
          if (first !== QUOTE || end < 0) end = first > 0x39 ? -1 : end;
          // With no escapes, it is only the delimiter that a string can hold.
          else if (endOfPlain(source, ++start, --end, this.#delimiters) < end) quotes = 1;
        }
      }
      if (end < start) {
        out.at = at;
        this.writeCell(this.#columns[step / STEP | 0], row, out);
        out.reserve(room);
        target = out.view;
        at = out.at;
        continue;
      }

      target.setUint8(at, QUOTE);
      at = at + quotes | 0;
      target.setFloat64(at, source.getFloat64(start, true), true);
      target.setFloat64(at + 8 | 0, source.getFloat64(start + 8 | 0, true), true);
      if (end - start > 16) {
        out.at = at + 16 | 0;
        out.reserve(end - start + room);
        out.copyText(source, start + 16, end);
        target = out.view;
      }
      at = at + end - start | 0;
      target.setUint8(at, QUOTE);
      at = at + quotes | 0;
    }
    out.at = at;
  }
}

const NO_ROWS: MarkedRows = {
  bytes: new Uint8Array(),
  view: new DataView(new ArrayBuffer(0)),
  marks: new Int32Array(),
  stride: 0,
};
