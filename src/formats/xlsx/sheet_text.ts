import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import { isDigit } from "../../data/json_read.ts";
import { CR, LF, QUOTE, TAB } from "../format.ts";
import { wholeAt, writeNumber, writeText, xmlOf } from "./cell_values.ts";
import type { NumberFormats } from "./number_formats.ts";
import { columnLetters, MAX_COLUMNS, MAX_ROWS, type Range } from "./range.ts";
import type { SharedStrings } from "./strings.ts";
import { nameOf, TagCursor } from "./tags.ts";
import { beginsWithTotalLabel, sumsCellsAbove } from "./totals.ts";
import { Malformed } from "./xml.ts";

const [CELL, VALUE, TEXT, FORMULA, READING, ROW, SHEET_DATA] = ["c", "v", "t", "f", "rPh", "row", "sheetData"].map(
  nameOf,
);

/** The first letters of a cell's type. Both `s` and `str` begin with the same one, so that stands for `s` alone. */
const [NUMBER, SHARED, BOOLEAN, OTHER_TEXT] = ["n", "s", "b", "t"].map(nameOf);

/** Some programs write more rows than Excel takes, but no sheet has this many. */
const MOST_ROWS = 8 * MAX_ROWS;

/** Stands for a formula that no program has calculated. Like an error, it can't be taken for a number or for nothing. */
export const UNCALCULATED = "#UNCALCULATED!";

/** So much text is given at once. A short cell may refer to a long text, so a chunk of XML sets no bound. */
const CHUNK_BYTES = 2 ** 18;

/** What the cells of a workbook refer to. */
export interface Lookups {
  strings: SharedStrings;
  formats: NumberFormats;
}

export interface SheetOptions {
  /** It is done after so many rows with a value. */
  mostRows?: number;
  /** With it, totals are left out: the cells that are `declared` as such, and labelled rows that add up those above. */
  totals?: { declared: Map<number, Range[]>; onSkip(row: number): void };
}

/** Turns the XML of a sheet into the text that reader.ts describes. */
export class SheetText {
  /** How many fields the widest row has needed. */
  widest = 0;
  /** How many values the fullest row has had. */
  fullest = 0;
  /** The first cell whose formula has no stored value. */
  uncalculated?: string;
  /** The sheet's cells, or those of the range, have ended. */
  isDone = false;

  readonly #tags = new TagCursor();
  readonly #out = new ByteWriter(2 * CHUNK_BYTES);
  #filledRows = 0;
  #row = 0;
  #column = 0;
  /** How many lines have been ended, and how many fields the open one has. */
  #lines = 0;
  #fields = 0;
  #values = 0;
  /** Where the open line begins in the text. It is held back while it is short, as it may prove to be a total. */
  #lineStart = 0;
  #hasSum = false;
  #declaredTotals?: Range[];
  #hasDeclaredTotal = false;
  #uncalculatedInRow?: string;

  #cell: "ignored" | "empty" | "quoted" | "written" = "ignored";
  #type = NUMBER;
  #style = 0;
  #hasFormula = false;
  #isInReading = false;

  /** Each line is filled up to `width` fields. */
  constructor(
    readonly lookups: Lookups,
    readonly range: Range,
    readonly width: number,
    readonly options: SheetOptions = {},
  ) {}

  /** Gives the text that a chunk of XML comes to. Each part is overwritten by the next. */
  *translate(chunk: Uint8Array): Generator<Uint8Array> {
    if (this.isDone) return;
    this.#tags.add(chunk);
    for (let hasMore = true; hasMore;) {
      hasMore = this.#fill();
      const out = this.#out, length = this.#isLineHeld() ? this.#lineStart : out.at;
      if (length > 0) yield out.bytes.subarray(0, length);
      out.bytes.copyWithin(0, length, out.at);
      out.at -= length;
      this.#lineStart -= length;
    }
  }

  #isLineHeld(): boolean {
    return this.#fields > 0 && this.#out.at - this.#lineStart < CHUNK_BYTES;
  }

  /** False means that the chunk is used up. */
  #fill(): boolean {
    const tags = this.#tags, out = this.#out;
    while (out.at < CHUNK_BYTES) {
      if (this.isDone || !tags.next()) return false;
      if (!tags.isClosing) this.#open(tags);
      if (tags.isClosing || tags.isEmpty) this.#close(tags);
    }
    return true;
  }

  #open(tags: TagCursor): void {
    const { name } = tags;
    if (name === CELL) {
      this.#beginCell(tags);
      if (!tags.skipToEndOfValue()) return;
      if (this.#cell === "empty") this.#writeValue(tags);
      this.#endCell();
    } else if (name === ROW) this.#beginRow(tags.r ? wholeAt(tags.bytes, tags.r) : this.#row + 1);
    else if (name === FORMULA) this.#hasFormula = true;
    else if (name === READING) this.#isInReading = true;
  }

  #close(tags: TagCursor): void {
    const { name } = tags, hasText = tags.isClosing && tags.textEnd > tags.textStart;
    if (name === VALUE) {
      if (hasText && this.#cell === "empty") this.#writeValue(tags);
      // A formula may give the empty text.
      else if (this.#type !== NUMBER) this.#hasFormula = false;
    } else if (name === CELL) this.#endCell();
    else if (name === TEXT) {
      if (hasText && !this.#isInReading) this.#writeRun(tags);
    } else if (name === ROW) this.#endRow();
    else if (name === FORMULA) {
      if (hasText && this.#cell !== "ignored") this.#hasSum ||= sumsCellsAbove(xmlOf(tags), this.#row, this.#column);
    } else if (name === READING) this.#isInReading = false;
    else if (name === SHEET_DATA) this.isDone = true;
  }

  #beginRow(row: number): void {
    if (row > MOST_ROWS) throw new Malformed(`row ${row} lies far beyond the last that a sheet has`);
    if (row <= this.#row || this.#fields > 0) throw new Malformed(`row ${row} comes after row ${this.#row}`);
    this.#row = row;
    this.#column = 0;
    this.isDone = row > this.range.bottom;
    this.#values = 0;
    this.#hasSum = this.#hasDeclaredTotal = false;
    this.#declaredTotals = this.options.totals?.declared.get(row);
    this.#uncalculatedInRow = undefined;
  }

  #endRow(): void {
    const { totals, mostRows = Infinity } = this.options, out = this.#out;
    const isTotal = totals && this.#hasSum && this.#isLineHeld() &&
      beginsWithTotalLabel(decodeText(out.bytes, this.#lineStart, out.at));
    if (isTotal || this.#hasDeclaredTotal) totals!.onSkip(this.#row);
    if (isTotal) [out.at, this.#fields] = [this.#lineStart, 0];
    if (this.#fields === 0) return;
    this.isDone = ++this.#filledRows >= mostRows;
    this.uncalculated ??= this.#uncalculatedInRow;
    this.fullest = Math.max(this.fullest, this.#values);
    this.widest = Math.max(this.widest, this.#fields);
    this.#padTo(this.width);
    this.#endLine();
    this.#fields = 0;
  }

  #beginCell({ bytes, r, s, t }: TagCursor): void {
    let column = 0;
    // Setting this bit makes a letter small.
    for (let at = r; r > 0 && bytes[at] > 0x40; at++) column = 26 * column + (bytes[at] | 0x20) - 0x60;
    column ||= this.#column + 1;
    if (column <= this.#column || column > MAX_COLUMNS || this.#cell !== "ignored") {
      throw new Malformed(`the cell after ${this.#place()} is out of place`);
    }
    this.#column = column;
    this.#type = t === 0 ? NUMBER : bytes[t] === SHARED && bytes[t + 1] > 0x40 ? OTHER_TEXT : bytes[t];
    this.#style = s && wholeAt(bytes, s);
    this.#hasFormula = false;
    const { top, left, right } = this.range;
    if (this.#row < top || column < left || column > right) return;
    if (this.#declaredTotals && this.#isDeclaredTotal(column)) this.#hasDeclaredTotal = true;
    else this.#cell = "empty";
  }

  #isDeclaredTotal(column: number): boolean {
    return this.#declaredTotals!.some(({ left, right }) => column >= left && column <= right);
  }

  #endCell(): void {
    if (this.#cell === "quoted") this.#out.byte(QUOTE);
    else if (this.#cell === "empty" && this.#hasFormula) {
      this.#uncalculatedInRow ??= this.#place();
      this.#beginField();
      this.#out.text(`"${UNCALCULATED}"`);
    }
    this.#cell = "ignored";
  }

  #writeValue(tags: TagCursor): void {
    const type = this.#type;
    if (type === SHARED) return this.#writeShared(tags);
    if (type !== NUMBER && type !== BOOLEAN) return this.#writeRun(tags);
    this.#beginField();
    if (type === NUMBER) writeNumber(tags, this.lookups.formats[this.#style], this.#out);
    else this.#out.text(String(/1|true/i.test(xmlOf(tags))));
  }

  #writeShared(tags: TagCursor): void {
    const { texts, offsets, count } = this.lookups.strings, { bytes, textStart } = tags, out = this.#out;
    const index = isDigit(bytes[textStart]) ? wholeAt(bytes, textStart) : parseInt(xmlOf(tags));
    if (!(index >= 0 && index < count)) throw new Malformed(`the text of the cell ${this.#place()} is missing`);
    this.#hasFormula = false;
    if (offsets[index] === offsets[index + 1]) return;
    this.#beginField();
    out.byte(QUOTE);
    out.copyText(texts.view, offsets[index], offsets[index + 1]);
    out.byte(QUOTE);
  }

  /** A text may come in several runs. */
  #writeRun(tags: TagCursor): void {
    if (this.#cell === "empty") {
      this.#beginField();
      this.#out.byte(QUOTE);
      this.#cell = "quoted";
    }
    if (this.#cell === "quoted") writeText(tags, this.#out);
  }

  #beginField(): void {
    if (this.#fields === 0) {
      while (this.#lines < this.#row - 1) this.#endLine();
      this.#fields = 1;
      this.#lineStart = this.#out.at;
    }
    this.#values++;
    this.#padTo(this.#column - this.range.left + 1);
    this.#cell = "written";
  }

  #padTo(fields: number): void {
    for (; this.#fields < fields; this.#fields++) this.#out.byte(TAB);
  }

  #endLine(): void {
    this.#out.byte(CR);
    this.#out.byte(LF);
    this.#lines++;
  }

  #place(): string {
    return `${columnLetters(this.#column) || "A"}${this.#row}`;
  }
}
