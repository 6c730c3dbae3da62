import type { ByteWriter } from "../../bytes/bytes.ts";
import type { Cells, Spelling } from "../../data/cells.ts";
import { type KernelArena, withScratch } from "../../kernels/memory.ts";
import { Column, type Needle } from "../../data/column.ts";
import { equals } from "../../data/compare.ts";
import { SoharaError } from "../../util/errors.ts";
import { decodeNumber, shortNumber } from "../../data/json_read.ts";
import { show, toText, writeJson, wrotePlainJsonText } from "../../data/json_write.ts";
import { writeKey } from "../../data/key.ts";
import { Notated } from "../../data/notation.ts";
import type { Value } from "../../data/value.ts";
import { QUOTE } from "../format.ts";
import { sameBytes } from "../rows/words.ts";
import type { CsvRows } from "./cells.ts";
import type { CsvDialect } from "./dialect.ts";
import { cellText } from "./row.ts";
import { readPlainNumbers, typeCells } from "./cell_kernels.ts";
import { holdsPlainNumbers, typedCell } from "./typing.ts";

const COMMA = 0x2c;
const VERSION = /^(?:[a-z]+\d+\.\d|\d+\.\d+[.+_-]\w)/i;

/** A column of any type and dialect. Kernels read many rows at once, and a single row goes by way of its text. */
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
    const rest = typeCells(cells, this.dialect.columns[this.index], spelling, arena);
    return this.completed(cells, rest, rows, arena, spelling);
  }

  override readNumbers(rows: Int32Array, numbers: Float64Array): void {
    const column = this.dialect.columns[this.index];
    if (!holdsPlainNumbers(column) || !this.rows.suitsKernels(rows.length)) return super.readNumbers(rows, numbers);
    withScratch((scratch) => {
      const rest = readPlainNumbers(this.rows.texts(this.index, rows, scratch), column, rows, numbers, scratch);
      for (let i = 0; i < rest.length; i++) numbers[rows[rest[i]]] = this.number(rows[rest[i]]);
    });
  }

  /** Where a cell's bytes begin and end, inside its quotes. In a row that lacks it, the end comes first. */
  protected startOf(row: number): number {
    return this.offsets[row * this.stride + this.index] + this.quotesOf(row);
  }

  protected endOf(row: number): number {
    return this.offsets[row * this.stride + this.index + 1] - 1 - this.quotesOf(row);
  }

  /** 1 for a cell in quotes, and else 0. */
  quotesOf(row: number): number {
    return this.bytes[this.offsets[row * this.stride + this.index]] === QUOTE && this.dialect.quotes !== "none" ? 1 : 0;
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
    const { columns, nulls } = this.dialect, { type, notation, unfit } = columns[this.index];
    const hasComma = type === "number" && notation === "comma" && unfit !== "bare" && nulls.length === 0;
    const number = hasComma ? shortNumber(this.bytes, this.startOf(row), this.endOf(row), COMMA) : NaN;
    return number === number ? number : super.number(row);
  }

  /** A sheet's dates come as text in ISO 8601. */
  override isDate(row: number): boolean {
    return !!this.dialect.hasOwnTypes && /^\d{4}-\d\d-\d\d(T|$)/.test(this.text(row) ?? "");
  }

  override isMissing(row: number): boolean {
    return this.startOf(row) === this.endOf(row) || this.isNull(row);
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

/** A column of text, whose cells are compared and written without becoming strings. */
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
    return this.endOf(row) < this.startOf(row);
  }

  override isText(row: number, needle: Needle): boolean {
    if (!needle.isPlain) return super.isText(row, needle);
    const start = this.startOf(row);
    return this.endOf(row) - start === needle.length && sameBytes(this.view, start, needle.view, needle.length);
  }

  override writeJson(row: number, out: ByteWriter): void {
    const start = this.startOf(row), end = this.endOf(row);
    if (end < start || !wrotePlainJsonText(out, this.bytes, start, end)) writeJson(out, this.text(row));
  }

  override writeText(row: number, out: ByteWriter): void {
    const { bytes, view } = this, end = this.endOf(row);
    let from = this.startOf(row);
    for (let at = this.quotesOf(row) ? from : end; at < end; at++) {
      if (bytes[at] !== QUOTE) continue;
      out.copyText(view, from, ++at);
      from = at + 1;
    }
    if (from < end) out.copyText(view, from, end);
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

  #isPlainAt(row: number): boolean {
    return this.rows.passes(row * this.stride + this.index, this.isPlain);
  }
}

/** A column of numbers. Cells that are short plain numbers never become text. */
export class NumberField extends CsvField {
  override value(row: number): Value {
    if (this.#isShort(row)) return decodeNumber(this.bytes, this.startOf(row), this.endOf(row));
    return this.#isEmpty(row) ? null : super.value(row);
  }

  override number(row: number): number {
    const number = shortNumber(this.bytes, this.startOf(row), this.endOf(row));
    return number === number || this.#isEmpty(row) ? number : super.number(row);
  }

  override isRespelt(row: number): boolean {
    return !this.#isShort(row) && super.isRespelt(row);
  }

  override isNull(row: number): boolean {
    return this.#isEmpty(row) || (!this.#isShort(row) && super.isNull(row));
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    if (this.#isShort(row)) out.copyText(this.view, this.startOf(row), this.endOf(row));
    else super.writeJson(row, out, stored);
  }

  override writeText(row: number, out: ByteWriter): void {
    if (this.#isShort(row)) out.copyText(this.view, this.startOf(row), this.endOf(row));
    else super.writeText(row, out);
  }

  #isShort(row: number): boolean {
    return !Number.isNaN(shortNumber(this.bytes, this.startOf(row), this.endOf(row)));
  }

  #isEmpty(row: number): boolean {
    return this.endOf(row) <= this.startOf(row);
  }
}
