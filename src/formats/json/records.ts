import type { Arena } from "../../core/arena.ts";
import { endOfJsonEscape, endOfJsonNumber, JsonReader } from "../../core/json_read.ts";
import { BACKSLASH, type Chunk, LF, QUOTE, type Scan } from "../format.ts";
import { JsonCells } from "../json_cells.ts";
import { firstHit, HIGH_BITS, jsonSpecials } from "../words.ts";
import { CHILD, LAYOUT, Layout, LENGTH, LITERAL, type Patterns, SIBLING } from "./patterns.ts";

const TRUE = 0x65757274, ALSE = 0x65736c61, NULL = 0x6c6c756e;

/** Marks per byte in the last chunk, by which the next one's array is sized. */
let density = 0.1;

/**
 * Checks JSON records and notes where their members lie. Each row's marks are its own span and then one span per
 * member, as `JsonCells` reads them.
 */
export class RecordTable {
  rowCount = 0;
  /** All the words of strings read, ORed together. */
  #seen = 0;
  #marks: Int32Array;
  #used = 0;
  /** Two entries a row: where its marks begin, and its index in `#layouts`. */
  #rows: Int32Array;
  #isWhole = true;
  readonly #layouts: Layout[] = [];
  readonly #reader: JsonReader;

  /** With `isOneLine`, a record may not span lines. */
  constructor(readonly chunk: Chunk, readonly patterns: Patterns, readonly isOneLine: boolean, readonly arena: Arena) {
    const expected = Math.ceil((chunk.end - chunk.start) * density * 1.1) + 64;
    this.#marks = arena.int32(expected);
    this.#rows = arena.int32(expected >> 2);
    this.#reader = new JsonReader(chunk.bytes, chunk.end);
  }

  /**
   * The hot loop: follows the known patterns through the record at `start`, and gives its end. It gives -1 for any
   * other record, valid or not, which is then for `parse` to judge. Either way, only `keep` adds the row.
   */
  match(start: number): number {
    const { view, end } = this.chunk;
    const { nodes, literals } = this.patterns;
    const marks = this.#marks;
    let at = start, mark = this.#used + 2, seen = 0, isWhole = true;
    let node = nodes[CHILD];
    while (node !== 0) {
      const length = nodes[node + LENGTH], literal = nodes[node + LITERAL];
      let i = 0;
      if (at + length > end) i = -1;
      else {
        for (; i + 4 < length; i += 4) if (view.getInt32(at + i, true) !== literals.getInt32(literal + i, true)) break;
        const difference = view.getInt32(at + i, true) ^ literals.getInt32(literal + i, true);
        if (i + 4 < length || difference << 8 * (i + 4 - length) !== 0) i = -1;
      }
      if (i < 0) {
        node = nodes[node + SIBLING];
        continue;
      }
      at += length;
      if (nodes[node + LAYOUT] !== 0) {
        this.#seen |= seen;
        this.#stage(start, at, mark, this.patterns.layouts[nodes[node + LAYOUT] - 1], isWhole);
        return at;
      }
      if (mark + 2 > marks.length) return -1;
      marks[mark] = at;
      let word = view.getInt32(at, true), flip = 0;
      const first = word & 0xff;
      if (first === QUOTE) {
        at++;
        while (true) {
          let hits: number;
          while ((hits = jsonSpecials(word = view.getInt32(at, true))) === 0) {
            seen |= word;
            at += 4;
          }
          seen |= word;
          const byte = view.getUint8(at += firstHit(hits));
          if (byte === QUOTE) break;
          if (byte !== BACKSLASH || (at = endOfJsonEscape(this.chunk.bytes, at)) < 0) return -1;
          flip = -1;
        }
        at++;
      } else if (first <= 0x39) {
        if ((at = endOfJsonNumber(this.chunk.bytes, at)) < 0) return -1;
      } else if (word === TRUE || word === NULL) at += 4;
      else if (first === 0x66 && view.getInt32(at + 1, true) === ALSE) at += 5;
      else {
        if ((at = this.#skipNested(at)) < 0) return -1;
        if (this.#reader.isIrregular) [flip, isWhole] = [-1, false];
      }
      marks[mark + 1] = at ^ flip;
      mark += 2;
      node = nodes[node + CHILD];
    }
    return -1;
  }

  #skipNested(start: number): number {
    const reader = this.#reader;
    reader.at = start;
    reader.end = this.chunk.end;
    reader.isIrregular = false;
    try {
      reader.skipValue(1);
    } catch {
      return -1;
    }
    this.#seen = HIGH_BITS;
    const spansLines = this.isOneLine && reader.isIrregular && this.chunk.bytes.subarray(start, reader.at).includes(LF);
    return spansLines ? -1 : reader.at;
  }

  /** Reads any one value from `start` up to `limit`, gives its end and learns its pattern. It throws if it is invalid. */
  parse(start: number, limit: number): number {
    const reader = this.#reader;
    reader.at = start;
    reader.end = limit;
    this.#seen = HIGH_BITS;
    if (reader.peek() !== 0x7b) {
      reader.skipValue();
      this.#reserve(2);
      this.#stage(start, reader.at, this.#used + 2, BARE, false);
      return reader.at;
    }
    const names: string[] = [], literals = [start];
    let mark = this.#used + 2, isCompact = true, isWhole = true;
    reader.isIrregular = false;
    for (let more = reader.open(0x7d); more; more = reader.more(0x7d)) {
      names.push(reader.name());
      reader.peek();
      isCompact &&= !reader.isIrregular;
      this.#reserve(mark + 2 - this.#used);
      literals.push(this.#marks[mark++] = reader.at);
      reader.isIrregular = false;
      reader.skipValue(1);
      literals.push(reader.at);
      this.#marks[mark++] = reader.isIrregular ? ~reader.at : reader.at;
      isWhole &&= !reader.isIrregular;
      reader.isIrregular = false;
    }
    const layout = new Layout(names, isCompact && !reader.isIrregular);
    this.patterns.learn(this.chunk.bytes, [...literals, reader.at], layout);
    this.#reserve(2);
    this.#stage(start, reader.at, mark, layout, isWhole);
    return reader.at;
  }

  #nextUsed = 0;
  #nextLayout = BARE;

  #stage(start: number, end: number, used: number, layout: Layout, isWhole: boolean): void {
    this.#marks[this.#used] = start;
    this.#marks[this.#used + 1] = isWhole && layout.isCompact ? end : ~end;
    this.#nextUsed = used;
    this.#nextLayout = layout;
  }

  /** Adds the record that `match` or `parse` has just read. */
  keep(): void {
    const layout = this.#nextLayout;
    if (layout.seenBy !== this.#layouts) {
      layout.seenBy = this.#layouts;
      layout.index = this.#layouts.push(layout) - 1;
      this.#isWhole &&= layout.isCompact || layout === BARE;
    }
    if (2 * this.rowCount + 2 > this.#rows.length) this.#rows = grown(this.#rows, 2, this.arena);
    this.#rows[2 * this.rowCount] = this.#used;
    this.#rows[2 * this.rowCount++ + 1] = layout.index;
    this.#used = this.#nextUsed;
    this.#reserve(2);
  }

  #reserve(count: number): void {
    if (this.#used + count > this.#marks.length) this.#marks = grown(this.#marks, count, this.arena);
  }

  finish(): Pick<Scan, "backing" | "startOf" | "endOf" | "mayBeNonAscii"> {
    const { chunk: { bytes, view, start, end }, rowCount, arena } = this;
    const marks = this.#marks, rows = this.#rows, layouts = this.#layouts, used = this.#used;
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
    const shapeOf = isUniform ? undefined : arena.int32(rowCount);
    if (shapeOf) { for (let row = 0; row < rowCount; row++) shapeOf[row] = rows[2 * row + 1]; }
    return {
      backing: {
        rowCount,
        shapes: layouts.map((layout) => layout.shape),
        shapeOf,
        hasFixedColumns: false,
        column: (name) => cells(layouts.map((layout) => spanOf(layout, name))),
        whole: cells(layouts.map(() => 0)),
        isEdited: !this.#isWhole,
      },
      startOf: (row) => marks[rows[2 * row]],
      endOf: (row) => Math.max(marks[rows[2 * row] + 1], ~marks[rows[2 * row] + 1]),
      mayBeNonAscii: (this.#seen & HIGH_BITS) !== 0 || this.patterns.hasNonAscii,
    };
  }
}

const BARE = new Layout(undefined, false);

function grown(array: Int32Array, more: number, arena: Arena): Int32Array {
  const larger = arena.int32(2 * array.length + more);
  larger.set(array);
  return larger;
}
