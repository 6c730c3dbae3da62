import type { Arena } from "../../bytes/arena.ts";

/** A block begins with the one before it in its chain and the start of its array or object. Spans follow. */
export const BLOCK_HEAD = 2;
/** The tape begins with the last block of each chain. */
export const MOST_CHAINS = 512;

const MOST_MARKS = 2 ** 20;
const UNUSED: Int32Array = new Int32Array(0);

/** A cell's start is at `first + row * stride`, and its end follows. */
export interface Spans {
  marks: Int32Array;
  first: number;
  stride: number;
}

/** Puts the start and end of a row's cell in `span`. */
export type FindSpan = (row: number, span: Int32Array) => void;

/** Where to look for a member or an item. */
export interface Whereabouts {
  chain: number;
  /** The spans of a block that may be its own, of which the last that is set counts. With none, the tape can't tell. */
  spans: number[];
}

/**
 * Where the members of a chunk's nested values lie, as matchers came by them. It only saves searching: each block is true
 * of the bytes whatever became of its record, and any may be left out.
 */
export class Tape {
  marks = UNUSED;
  /** A block has been refused. */
  isFull = false;
  #top = MOST_CHAINS;

  constructor(readonly byteCount: number, readonly arena: Arena) {}

  /** Gives the block for the value at `start`, or 0 if there is no room. */
  open(start: number, spanCount: number): number {
    const block = this.#top, top = block + BLOCK_HEAD + 2 * spanCount | 0;
    if (top > this.marks.length && !this.#makeRoom(top)) return 0;
    this.#top = top;
    this.marks[block + 1 | 0] = start;
    return block;
  }

  /** The value was valid, and its spans are set. */
  close(block: number, chain: number): void {
    this.marks[block] = this.marks[chain];
    this.marks[chain] = block;
  }

  /** Flat records never need the memory. It does not grow, as matchers hold on to it. */
  #makeRoom(top: number): boolean {
    if (this.marks !== UNUSED) return !(this.isFull = true);
    this.marks = this.arena.int32(top + Math.min(this.byteCount >> 1, MOST_MARKS)).fill(0, 0, MOST_CHAINS);
    return true;
  }

  /** The span of a part of each row's cell. `find` is asked for the cells that have no block. */
  gather({ chain, spans }: Whereabouts, cells: Spans, rowCount: number, find: FindSpan): Int32Array {
    const { marks } = this, parts = this.arena.int32(2 * rowCount), found = new Int32Array(2);
    const last = marks !== UNUSED && spans.length > 0 ? marks[chain] : 0;
    let row = copySpans(marks, last, Int32Array.from(spans), cells.marks, cells.first, cells.stride, parts);
    for (; row < rowCount; row++) {
      if (parts[2 * row] !== UNKNOWN) continue;
      find(row, found);
      parts[2 * row] = found[0];
      parts[2 * row + 1] = found[1];
    }
    return parts;
  }
}

const UNKNOWN = -1;

/** Walks back along a chain and the rows together. Gives the first row whose part is `UNKNOWN`, or the count of rows. */
function copySpans(
  tape: Int32Array,
  block: number,
  spans: Int32Array,
  cells: Int32Array,
  first: number,
  stride: number,
  parts: Int32Array,
): number {
  let firstUnknown = parts.length >> 1;
  for (let row = firstUnknown - 1; row >= 0; row--) {
    const cell = cells[first + Math.imul(row, stride) | 0];
    let start = 0, end = 0;
    if (cell !== 0) {
      while (block !== 0 && tape[block + 1 | 0] > cell) block = tape[block];
      if (block !== 0 && tape[block + 1 | 0] === cell) {
        let i = spans.length, mark;
        do end = tape[(mark = block + BLOCK_HEAD + (spans[--i] << 1) | 0) + 1 | 0]; while (end === 0 && i > 0);
        if (end !== 0) start = tape[mark];
      } else {
        start = UNKNOWN;
        firstUnknown = row;
      }
    }
    parts[row << 1] = start;
    parts[row << 1 | 1] = end;
  }
  return firstUnknown;
}
