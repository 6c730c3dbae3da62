import { type Arena, enlarged } from "../../bytes/arena.ts";
import { FEW_SHAPES } from "../../data/batch.ts";
import { endOfJsonNumber } from "../../data/json_read.ts";
import { type Chunk, QUOTE, type Scan } from "../format.ts";
import { JsonCells, MemberCells } from "./cells.ts";
import { BARE, type Layouts } from "./layouts.ts";
import type { MatchState } from "./matcher.ts";
import type { Nest } from "./nest.ts";
import type { Patterns } from "./patterns.ts";
import { CLOSE_OBJECT, COMMA, OPEN_OBJECT, Skipper } from "./skipper.ts";
import { Tape } from "./tape.ts";

/** Marks per byte in the last chunk, by which the next one's array is sized. */
let density = 0.1;
/** A larger chunk is one that a long record has held up, and is nothing like the last. */
const MOST_SIZED_BYTES = 2 ** 21;

/**
 * A column's own marks take room for every row. Where names hardly repeat, as when they are ids, that would grow with
 * the square of the rows, so all columns together get only this many times the marks of the table.
 */
const MARKS_FOR_COLUMNS = 8;

/** Once this many more records have missed the patterns than have matched, the rest of a chunk is not tried. */
const MOST_MISSES = 256;

/**
 * Checks JSON records and notes where their members lie. Each row's marks are its own span and then one span per
 * member, as `JsonCells` reads them. `read` reads a record, and `keep` makes it a row.
 */
export class RecordTable implements MatchState {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  readonly end: number;
  readonly skipper: Skipper;
  readonly tape: Tape;
  marks: Int32Array;
  mark = 0;
  seen = 0;
  met = 0;
  hasSpace = false;
  rowCount = 0;
  /** How many marks the rows have. */
  #used = 0;
  /** Two entries a row: where its marks begin, and its layout. */
  #rows: Int32Array;
  readonly #layouts: Layouts;
  #credit = MOST_MISSES;
  #someRowHasSpace = false;
  /** Of the record just read. */
  #layout = BARE;

  /** No record may span a `lineEnd`, unless that is -1. */
  constructor(readonly chunk: Chunk, readonly patterns: Patterns, lineEnd: number, readonly arena: Arena) {
    ({ bytes: this.bytes, view: this.view, end: this.end } = chunk);
    const expected = Math.ceil(Math.min(chunk.end - chunk.start, MOST_SIZED_BYTES) * density * 1.1) + 64;
    this.marks = arena.int32(expected);
    this.#rows = arena.int32(expected >> 2);
    this.#layouts = patterns.layoutsForChunk();
    this.skipper = new Skipper(chunk.bytes, chunk.view, chunk.end, lineEnd);
    this.tape = new Tape(chunk.end - chunk.start, arena);
  }

  /** Gives the end of the value at `start`, or -1 if it is invalid or unfinished. */
  read(start: number): number {
    if (this.#credit > 0) {
      this.#begin(this.patterns.spanCount);
      const end = this.patterns.match(this, start);
      if (end >= 0) {
        this.#credit++;
        this.#layout = this.patterns.matched;
        return end;
      }
      this.#credit--;
    }
    return this.#parse(start);
  }

  anyValue(start: number, depth: number): number {
    const { skipper } = this, first = this.bytes[start];
    if (first !== QUOTE) {
      return first <= 0x39 ? Math.max(endOfJsonNumber(this.bytes, start), 0) : this.#otherValue(start, depth);
    }
    skipper.hasEscape = false;
    const end = skipper.text(start);
    return end < 0 ? 0 : skipper.hasEscape ? ~end : end;
  }

  #otherValue(start: number, depth: number): number {
    const { skipper } = this, hadSpace = skipper.hasSpace;
    skipper.hasSpace = false;
    const end = skipper.value(start, depth), { hasSpace } = skipper;
    skipper.hasSpace = hadSpace;
    this.hasSpace ||= hasSpace;
    return end < 0 ? 0 : hasSpace ? ~end : end;
  }

  /** Adds the record that has just been read. */
  keep(start: number, end: number): void {
    const row = 2 * this.rowCount++;
    if (row + 2 > this.#rows.length) this.#rows = enlarged(this.#rows, row + 2, this.arena);
    this.#rows[row] = this.#used;
    this.#rows[row + 1] = this.#layout;
    this.marks[this.#used] = start;
    this.marks[this.#used + 1] = this.hasSpace ? ~end : end;
    if (this.hasSpace) this.#someRowHasSpace = true;
    this.#used = this.mark;
  }

  #parse(start: number): number {
    const { bytes } = this, skipper = this.skipper, layouts = this.#layouts, { names } = layouts;
    this.#begin(0);
    if (bytes[start] !== OPEN_OBJECT) {
      this.#layout = BARE;
      this.hasSpace = true;
      return skipper.value(start, 0);
    }
    layouts.begin();
    skipper.hasSpace = false;
    let at = skipper.space(start + 1 | 0), { marks, mark } = this;
    for (const isEmpty = bytes[at] === CLOSE_OBJECT; !isEmpty; at = skipper.space(at + 1 | 0)) {
      if (bytes[at] !== QUOTE || (at = names.read(skipper, at)) < 0 || (at = skipper.colon(at)) < 0) return -1;
      layouts.add(names.number);
      const end = this.anyValue(at, 1);
      if (end === 0) return -1;
      if (mark + 2 > marks.length) marks = this.#reserve(mark + 2);
      marks[mark] = at;
      marks[mark + 1 | 0] = end;
      mark = mark + 2 | 0;
      if (bytes[at = skipper.space(end ^ end >> 31)] !== COMMA) break;
    }
    if (bytes[at++] !== CLOSE_OBJECT) return -1;
    this.mark = mark;
    this.hasSpace ||= skipper.hasSpace;
    this.#layout = layouts.end();
    if (this.patterns.wants(this.#layout)) {
      const values = Array.from(this.marks.subarray(this.#used + 2, this.mark), (mark) => Math.max(mark, ~mark));
      this.patterns.learn(bytes, [start, ...values, at], this.#layout);
    }
    return at;
  }

  #begin(spanCount: number): void {
    this.mark = this.#used + 2;
    this.hasSpace = false;
    this.#reserve(this.mark + 2 * spanCount);
  }

  #reserve(length: number): Int32Array {
    return length > this.marks.length ? this.marks = enlarged(this.marks, length, this.arena) : this.marks;
  }

  finish(): Pick<Scan, "backing" | "startOf" | "endOf"> {
    const { chunk: { bytes, view, start, end }, rowCount, arena, tape, patterns } = this;
    const marks = this.marks, rows = this.#rows, layouts = this.#layouts, used = this.#used;
    density = Math.min(1, used / (end - start + 1));
    const shapeOf = arena.int32(rowCount), met = distinctLayouts(rows, shapeOf, layouts.shapes.length);

    /** `members` has, for each layout that was met, which member to take, or -1. */
    const cells = (members: Int32Array, skipped: number, nest?: Nest): JsonCells => {
      const source = { bytes, view, notes: nest && { nest, tape, rowCount } };
      if (met.length === 1) {
        return new JsonCells({ ...source, marks, first: skipped + 2 * members[0], stride: used / rowCount });
      }
      const picked = pick(marks, rows, shapeOf, members, skipped, arena.int32(2 * rowCount));
      return new JsonCells({ ...source, marks: picked, first: 0, stride: 2 });
    };
    let spareMarks = MARKS_FOR_COLUMNS * used;
    const column = (name: string): JsonCells => {
      const number = layouts.names.numberOf(name);
      spareMarks -= 2 * rowCount;
      if (spareMarks >= 0) {
        return cells(layouts.membersOf(met, number, arena.int32(met.length)), 2, patterns.root.inner.get(name));
      }
      return new MemberCells({ bytes, view }, (row, found) => {
        const member = layouts.memberOf(rows[2 * row + 1], number), mark = rows[2 * row] + 2 + 2 * member;
        found[0] = member < 0 ? 0 : marks[mark];
        found[1] = member < 0 ? 0 : marks[mark + 1];
      });
    };
    return {
      backing: {
        rowCount,
        shapes: met.map((layout) => layouts.shapes[layout]),
        shapeOf: met.length === 1 ? undefined : shapeOf,
        hasFixedColumns: false,
        column,
        whole: cells(new Int32Array(met.length), 0),
        // Compiled code writes the fields sooner than white space is taken out of the whole.
        isEdited: (this.#someRowHasSpace && met.length <= FEW_SHAPES) ||
          (layouts.odd.size > 0 && met.some((layout) => layouts.odd.has(layout))),
      },
      startOf: (row) => marks[rows[2 * row]],
      endOf: (row) => Math.max(marks[rows[2 * row] + 1], ~marks[rows[2 * row] + 1]),
    };
  }
}

/** The layouts that the rows have, in the order first met. `places` gets each row's index into them. */
function distinctLayouts(rows: Int32Array, places: Int32Array, layoutCount: number): number[] {
  const met: number[] = [], known = new Array<number>(layoutCount).fill(-1);
  for (let row = 0; row < places.length; row++) {
    const layout = rows[2 * row + 1];
    if (known[layout] < 0) known[layout] = met.push(layout) - 1;
    places[row] = known[layout];
  }
  return met;
}

/** Puts in `picked` the span of each row's member. Whether a row has it is no branch, as that would be mispredicted. */
function pick(
  marks: Int32Array,
  rows: Int32Array,
  shapeOf: Int32Array,
  members: Int32Array,
  skipped: number,
  picked: Int32Array,
): Int32Array {
  for (let row = 0; row < shapeOf.length; row++) {
    const member = members[shapeOf[row]], mark = rows[row << 1] + skipped + (member << 1) | 0, has = ~member >> 31;
    picked[row << 1] = marks[mark] & has;
    picked[row << 1 | 1] = marks[mark + 1 | 0] & has;
  }
  return picked;
}
