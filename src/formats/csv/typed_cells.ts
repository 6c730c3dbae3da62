import type { ByteWriter } from "../../bytes/bytes.ts";
import type { Cells, Spelling } from "../../data/cells.ts";
import { type KernelArena, withScratch } from "../../kernels/memory.ts";
import { Column, type Needle } from "../../data/column.ts";
import { equals } from "../../data/compare.ts";
import { SoharaError } from "../../util/errors.ts";
import { decodeNumber, shortNumber } from "../../data/json_read.ts";
import { JSON_ESCAPES, show, toText, writeJson } from "../../data/json_write.ts";
import { KEY_END, writeKey } from "../../data/key.ts";
import { Notated } from "../../data/notation.ts";
import { DOUBLE_DIGITS } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { QUOTE } from "../format.ts";
import { isPlainInteger } from "../rows/numbers.ts";
import { BACKSLASHES, endOfPlain, sameBytes } from "../rows/words.ts";
import type { CsvRows } from "./cells.ts";
import type { CsvDialect } from "./dialect.ts";
import { cellText } from "./row.ts";
import { readPlainNumbers, typeCells } from "./cell_kernels.ts";
import { holdsPlainNumbers, typedCell } from "./typing.ts";

const COMMA = 0x2c;
const VERSION = /^(?:[a-z]+\d+\.\d|\d+\.\d+[.+_-]\w)/i;

/** A column of any type and dialect, by way of their text. */
export class CsvField extends Column {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  readonly offsets: Int32Array;
  readonly stride: number;
  readonly dialect: CsvDialect;

  constructor(readonly rows: CsvRows, readonly index: number) {
    super();
    ({ bytes: this.bytes, view: this.view, offsets: this.offsets, stride: this.stride, dialect: this.dialect } = rows);
  }

  override cells(rows: Int32Array, arena: KernelArena, spelling: Spelling): Cells {
    if (!this.rows.suitsKernels(rows.length)) return super.cells(rows, arena, spelling);
    const cells = this.rows.texts(this.index, rows, arena);
    return this.completed(
      cells,
      typeCells(cells, this.dialect.columns[this.index], spelling, arena),
      rows,
      arena,
      spelling,
    );
  }

  override readNumbers(rows: Int32Array, numbers: Float64Array): void {
    const column = this.dialect.columns[this.index];
    if (!holdsPlainNumbers(column) || !this.rows.suitsKernels(rows.length)) return super.readNumbers(rows, numbers);
    withScratch((scratch) => {
      const rest = readPlainNumbers(this.rows.texts(this.index, rows, scratch), column, rows, numbers, scratch);
      for (let i = 0; i < rest.length; i++) numbers[rows[rest[i]]] = this.number(rows[rest[i]]);
    });
  }

  /** `null` for a cell that a short row lacks, or that is listed under `nulls`. */
  text(row: number): string | null {
    const start = this.offsets[row * this.stride + this.index],
      end = this.offsets[row * this.stride + this.index + 1] - 1;
    if (end < start) return null;
    const text = cellText(this.bytes, start, end, this.dialect);
    return this.dialect.nulls.includes(text) ? null : text;
  }

  value(row: number): Value {
    const text = this.text(row);
    return text === null ? null : typedCell(text, this.dialect.columns[this.index]);
  }

  /** A number whose only mark is its decimal comma is read from its bytes. */
  override number(row: number): number {
    const { bytes, offsets, dialect: { columns, nulls } } = this, field = row * this.stride + this.index;
    const { type, notation, unfit } = columns[this.index];
    const hasComma = type === "number" && notation === "comma" && unfit !== "bare";
    const number = hasComma && nulls.length === 0
      ? shortNumber(bytes, offsets[field], offsets[field + 1] - 1, COMMA)
      : NaN;
    return number === number ? number : super.number(row);
  }

  override isMissing(row: number): boolean {
    const start = this.offsets[row * this.stride + this.index],
      length = this.offsets[row * this.stride + this.index + 1] - 1 - start;
    return length === 0 || (length === 2 && this.bytes[start] === QUOTE && this.text(row) === "") || this.isNull(row);
  }

  /** A version that comes too late to make its column text shows that `10.1` and `10.10` were wrongly given one key. */
  override writeKey(row: number, out: ByteWriter): void {
    const value = this.value(row), { name, type, isDeclared } = this.dialect.columns[this.index];
    if (type === "number" && !isDeclared && value instanceof Notated && VERSION.test(value.text)) {
      throw new SoharaError(
        `the column ${show(name)} began with numbers, among which 1.1 and 1.10 are the same, but has ${show(value)}. ` +
          `To keep its cells apart as text, set \`types: {${JSON.stringify(name)}: string}\` on the source`,
      );
    }
    writeKey(out, value);
  }

  override writeText(row: number, out: ByteWriter): void {
    // `TRUE` is written as it was read.
    const value = this.value(row);
    if (typeof value === "number") out.number(value);
    else out.text(typeof value === "boolean" ? this.text(row)! : toText(value));
  }
}

export class TextField extends CsvField {
  override value(row: number): Value {
    return this.text(row);
  }

  override get mayHaveNotation(): boolean {
    return false;
  }

  override number(): number {
    return NaN;
  }

  override isNull(row: number): boolean {
    const field = row * this.stride + this.index;
    return this.offsets[field + 1] === this.offsets[field];
  }

  override isText(row: number, needle: Needle): boolean {
    if (!needle.isPlain) return super.isText(row, needle);
    const field = row * this.stride + this.index;
    const quotes = this.#quotesAt(this.offsets[field]);
    const start = this.offsets[field] + quotes;
    return this.offsets[field + 1] - 1 - quotes - start === needle.length &&
      sameBytes(this.view, start, needle.view, needle.length);
  }

  override writeJson(row: number, out: ByteWriter): void {
    const field = row * this.stride + this.index;
    if (this.offsets[field + 1] === this.offsets[field]) return out.text("null");
    const quotes = this.#quotesAt(this.offsets[field]);
    const end = this.offsets[field + 1] - 1 - quotes;
    out.byte(QUOTE);
    for (
      let from = this.offsets[field] + quotes, to;
      from < end;
      from = to + (this.bytes[to] === QUOTE ? 1 + quotes : 1)
    ) {
      out.copyText(this.view, from, to = Math.min(endOfPlain(this.view, from, end, BACKSLASHES), end));
      if (to < end) out.text(JSON_ESCAPES[this.bytes[to]]);
    }
    out.byte(QUOTE);
  }

  override writeText(row: number, out: ByteWriter): void {
    const field = row * this.stride + this.index;
    const start = this.offsets[field], end = this.offsets[field + 1] - 1;
    if (end <= start) return;
    if (this.#quotesAt(start) === 0) return out.copyText(this.view, start, end);
    for (let from = start + 1, to; from < end - 1; from = this.bytes[to - 1] === QUOTE ? to + 1 : to) {
      out.copyText(this.view, from, to = Math.min(endOfPlain(this.view, from, end, 0) + 1, end - 1));
    }
  }

  override writeKey(row: number, out: ByteWriter): void {
    const field = row * this.stride + this.index, start = this.offsets[field], end = this.offsets[field + 1] - 1;
    if (end < start) return super.writeKey(row, out);
    if (this.bytes[start] === QUOTE) this.writeText(row, out);
    else out.copyText(this.view, start, end);
    out.byte(KEY_END);
  }

  #quotesAt(start: number): number {
    return this.bytes[start] === QUOTE && this.dialect.quotes !== "none" ? 1 : 0;
  }
}

/** It gets a cell that is not empty, without its quotes. */
export type CellTest = (bytes: Uint8Array, start: number, end: number) => boolean;

/**
 * Text that has a notation, such as a date, in the cells that are not `isPlain`. All are written as any text is, so a
 * column that is only copied is never tested.
 */
export class NotatedField extends TextField {
  #mayHaveNotation?: boolean;

  constructor(rows: CsvRows, index: number, readonly isPlain: CellTest) {
    super(rows, index);
  }

  override value(row: number): Value {
    return this.#isPlainAt(row) ? super.value(row) : CsvField.prototype.value.call(this, row);
  }

  override get mayHaveNotation(): boolean {
    return this.#mayHaveNotation ??= !this.rows.all(this.index, this.isPlain);
  }

  override isRespelt(): boolean {
    return false;
  }

  override isText(row: number, needle: Needle): boolean {
    return this.#isPlainAt(row) ? super.isText(row, needle) : equals(this.value(row), needle.text);
  }

  override writeJson(row: number, out: ByteWriter, stored = false): void {
    if (stored && !this.#isPlainAt(row)) writeJson(out, this.value(row), true);
    else super.writeJson(row, out);
  }

  override writeKey(row: number, out: ByteWriter): void {
    if (this.#isPlainAt(row)) super.writeKey(row, out);
    else writeKey(out, this.value(row));
  }

  #isPlainAt(row: number): boolean {
    return this.rows.passes(row * this.stride + this.index, this.isPlain);
  }
}

/** An inferred number column. CsvField that are short plain numbers never become text. */
export class NumberField extends CsvField {
  #short(row: number): number {
    const field = row * this.stride + this.index;
    const quotes = this.bytes[this.offsets[field]] === QUOTE && this.dialect.quotes !== "none" ? 1 : 0;
    return shortNumber(this.bytes, this.offsets[field] + quotes, this.offsets[field + 1] - 1 - quotes);
  }

  #copyShort(row: number, out: ByteWriter): void {
    const field = row * this.stride + this.index;
    const quotes = this.bytes[this.offsets[field]] === QUOTE ? 1 : 0;
    out.copyText(this.view, this.offsets[field] + quotes, this.offsets[field + 1] - 1 - quotes);
  }

  #isEmpty(row: number): boolean {
    const field = row * this.stride + this.index;
    return this.offsets[field + 1] - 1 <= this.offsets[field];
  }

  override value(row: number): Value {
    const number = this.#short(row);
    if (number !== number) return this.#isEmpty(row) ? null : super.value(row);
    const field = row * this.stride + this.index;
    const quotes = this.bytes[this.offsets[field]] === QUOTE ? 1 : 0;
    return decodeNumber(this.bytes, this.offsets[field] + quotes, this.offsets[field + 1] - 1 - quotes);
  }

  override number(row: number): number {
    const number = this.#short(row);
    return number === number || this.#isEmpty(row) ? number : super.number(row);
  }

  override isRespelt(row: number): boolean {
    return Number.isNaN(this.#short(row)) && super.isRespelt(row);
  }

  override isNull(row: number): boolean {
    return this.#isEmpty(row) || (Number.isNaN(this.#short(row)) && super.isNull(row));
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    if (Number.isNaN(this.#short(row))) super.writeJson(row, out, stored);
    else this.#copyShort(row, out);
  }

  override writeText(row: number, out: ByteWriter): void {
    if (Number.isNaN(this.#short(row))) super.writeText(row, out);
    else this.#copyShort(row, out);
  }

  override isPlainInteger(row: number): boolean {
    const field = row * this.stride + this.index;
    return this.#isShortInteger(this.offsets[field], this.offsets[field + 1] - 1) || super.isPlainInteger(row);
  }

  override writeKey(row: number, out: ByteWriter): void {
    const field = row * this.stride + this.index, start = this.offsets[field], end = this.offsets[field + 1] - 1;
    if (!this.#isShortInteger(start, end)) return this.#writeOtherKey(row, out);
    out.copyText(this.view, start, end);
    out.byte(KEY_END);
  }

  #isShortInteger(start: number, end: number): boolean {
    return end - start <= DOUBLE_DIGITS && isPlainInteger(this.view, start, end);
  }

  #writeOtherKey(row: number, out: ByteWriter): void {
    const number = this.#short(row);
    if (number !== number) return super.writeKey(row, out);
    // From a millionth on, a number prints as it is spelt here, unless that ends in a needless zero.
    const start = out.at;
    this.#copyShort(row, out);
    if (Math.abs(number) < 1e-6 || out.bytes[out.at - 1] === 0x30) {
      out.at = start;
      out.number(number);
    }
    out.byte(KEY_END);
  }
}
