import { type Arena, enlarged } from "../../core/arena.ts";
import { isJsonSpace } from "../../core/json_read.ts";
import { type Chunk, LF, QUOTE, type Scan } from "../format.ts";
import { JsonCells, MemberCells } from "../json_cells.ts";
import { HIGH_BITS } from "../words.ts";
import { ChunkReader } from "./chunk_reader.ts";
import type { MatchState } from "./matcher.ts";
import { Layout, type Patterns } from "./patterns.ts";

/** Marks per byte in the last chunk, by which the next one's array is sized. */
let density = 0.1;
let scanCount = 0;

/**
 * A column's own marks take room for every row. Where names hardly repeat, as when they are ids, that would grow with
 * the square of the rows, so all columns together get only this many times the marks of the table.
 */
const MARKS_FOR_COLUMNS = 8;

/**
 * Checks JSON records and notes where their members lie. Each row's marks are its own span and then one span per
 * member, as `JsonCells` reads them. `match` and `parse` read a record, and `keep` makes it a row.
 */
export class RecordTable implements MatchState {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  readonly end: number;
  marks: Int32Array;
  mark = 0;
  seen = 0;
  met = 0;
  rowCount = 0;
  readonly #number = ++scanCount;
  /** How many marks the rows have. */
  #used = 0;
  /** Two entries a row: where its marks begin, and its index in `#layouts`. */
  #rows: Int32Array;
  readonly #layouts: Layout[] = [];
  /** Every row's literals are compact, so that a whole record can be copied. */
  #isWhole = true;
  /** Of the record just read. */
  #layout = Layout.BARE;
  #hasSpace = false;
  readonly #reader: ChunkReader;

  /** With `isOneLine`, a record may not span lines. */
  constructor(readonly chunk: Chunk, readonly patterns: Patterns, readonly isOneLine: boolean, readonly arena: Arena) {
    ({ bytes: this.bytes, view: this.view, end: this.end } = chunk);
    const expected = Math.ceil((chunk.end - chunk.start) * density * 1.1) + 64;
    this.marks = arena.int32(expected);
    this.#rows = arena.int32(expected >> 2);
    this.#reader = new ChunkReader(chunk.bytes, chunk.view, chunk.end);
  }

  /** Gives the end of a record that has a known pattern. Any other, valid or not, gives -1 and is for `parse`. */
  match(start: number): number {
    this.#begin(this.patterns.spanCount);
    const end = this.patterns.match(this, start);
    if (end >= 0) this.#layout = this.patterns.layout!;
    return end;
  }

  anyValue(start: number): number {
    if (isJsonSpace(this.bytes[start])) return 0;
    this.#reader.at = start;
    this.#reader.end = this.end;
    let end: number;
    try {
      end = this.#skipMember();
    } catch {
      return 0;
    }
    return this.#hasSpace && this.isOneLine && this.bytes.subarray(start, this.#reader.at).includes(LF) ? 0 : end;
  }

  /** Reads any one value from `start` up to `limit`, gives its end and learns its pattern. It throws if it is invalid. */
  parse(start: number, limit: number): number {
    const reader = this.#reader;
    reader.at = start;
    reader.end = limit;
    this.#begin(0);
    if (reader.peek() !== 0x7b) {
      reader.skipValue();
      this.#layout = Layout.BARE;
      return reader.at;
    }
    const names: string[] = [], bounds = [start];
    let isCompact = true;
    reader.isIrregular = false;
    for (let more = reader.open(0x7d); more; more = reader.more(0x7d)) {
      names.push(reader.name());
      reader.peek();
      isCompact &&= !reader.isIrregular;
      this.#reserve(this.mark + 2);
      bounds.push(this.marks[this.mark++] = reader.at);
      this.marks[this.mark++] = this.#skipMember();
      bounds.push(reader.at);
      reader.isIrregular = false;
    }
    this.#layout = Layout.of(names, isCompact && !reader.isIrregular);
    this.patterns.learn(this.bytes, [...bounds, reader.at], this.#layout);
    return reader.at;
  }

  /** Adds the record that has just been read. */
  keep(start: number, end: number): void {
    const layout = this.#layout;
    if (layout.seenBy !== this.#number) {
      layout.seenBy = this.#number;
      layout.index = this.#layouts.push(layout) - 1;
      this.#isWhole &&= layout.isCompact || layout === Layout.BARE;
    }
    const row = 2 * this.rowCount++;
    if (row + 2 > this.#rows.length) this.#rows = enlarged(this.#rows, row + 2, this.arena);
    this.#rows[row] = this.#used;
    this.#rows[row + 1] = layout.index;
    this.marks[this.#used] = start;
    this.marks[this.#used + 1] = layout.isCompact && !this.#hasSpace ? end : ~end;
    this.#used = this.mark;
  }

  #begin(spanCount: number): void {
    this.mark = this.#used + 2;
    this.#hasSpace = false;
    this.#reserve(this.mark + 2 * spanCount);
  }

  #skipMember(): number {
    const reader = this.#reader, isText = this.bytes[reader.at] === QUOTE;
    reader.isIrregular = false;
    reader.skipValue(1);
    this.#hasSpace ||= reader.isIrregular && !isText;
    return reader.isIrregular ? ~reader.at : reader.at;
  }

  #reserve(length: number): void {
    if (length > this.marks.length) this.marks = enlarged(this.marks, length, this.arena);
  }

  finish(): Pick<Scan, "backing" | "startOf" | "endOf" | "mayBeNonAscii"> {
    const { chunk: { bytes, view, start, end }, rowCount, arena } = this;
    const marks = this.marks, rows = this.#rows, layouts = this.#layouts, used = this.#used;
    density = Math.min(1, used / (end - start + 1));
    const isUniform = layouts.length === 1;

    /** `spans` has, for each layout, which of its row's spans to take, or -1. */
    const cells = (spans: number[]): JsonCells => {
      if (isUniform) return new JsonCells({ bytes, view, marks, first: 2 * spans[0], stride: used / rowCount });
      const picked = arena.int32(2 * rowCount);
      for (let row = 0; row < rowCount; row++) {
        const span = spans[rows[2 * row + 1]], mark = rows[2 * row] + 2 * span;
        picked[2 * row] = span < 0 ? 0 : marks[mark];
        picked[2 * row + 1] = span < 0 ? 0 : marks[mark + 1];
      }
      return new JsonCells({ bytes, view, marks: picked, first: 0, stride: 2 });
    };
    const spanOf = ({ shape, members }: Layout, name: string) =>
      shape.has(name) ? members[shape.indexOf(name)] + 1 : -1;
    let spareMarks = MARKS_FOR_COLUMNS * used;
    const column = (name: string): JsonCells => {
      spareMarks -= 2 * rowCount;
      if (spareMarks >= 0) return cells(layouts.map((layout) => spanOf(layout, name)));
      return new MemberCells({ bytes, view }, (row, found) => {
        const span = spanOf(layouts[rows[2 * row + 1]], name), mark = rows[2 * row] + 2 * span;
        found[0] = span < 0 ? 0 : marks[mark];
        found[1] = span < 0 ? 0 : marks[mark + 1];
      });
    };
    const shapeOf = isUniform ? undefined : arena.int32(rowCount);
    if (shapeOf) { for (let row = 0; row < rowCount; row++) shapeOf[row] = rows[2 * row + 1]; }
    return {
      backing: {
        rowCount,
        shapes: layouts.map((layout) => layout.shape),
        shapeOf,
        hasFixedColumns: false,
        column,
        whole: cells(layouts.map(() => 0)),
        isEdited: !this.#isWhole,
      },
      startOf: (row) => marks[rows[2 * row]],
      endOf: (row) => Math.max(marks[rows[2 * row] + 1], ~marks[rows[2 * row] + 1]),
      mayBeNonAscii: ((this.seen | this.#reader.seen) & HIGH_BITS) !== 0 || this.patterns.hasNonAscii,
    };
  }
}
