import { ByteWriter } from "../bytes/bytes.ts";
import { addressOf, type KernelArena } from "../kernels/memory.ts";

/**
 * Some rows of a column as bytes in kernel memory. Each cell is two words: the address of its bytes, and their length
 * with the cell's kind in the top three bits. A kernel may read `PADDING` bytes past any cell.
 */
export type Cells = Uint32Array;

/**
 * Which bytes the cells have: those of a column's `writeText`, of its `writeJson` without or with `stored`, or of its
 * `writeKey`. In a key, a `TEXT` cell is a string without a notation, and a `NUMBER` is a plain number whose key is just
 * how it is spelt. Both leave out the closing `KEY_END`. Any value may come as a `JSON` cell, with its whole key.
 */
export type Spelling = "text" | "json" | "stored" | "key";

/**
 * A `NULL` cell has no bytes. `TEXT` is UTF-8 without quotes or escapes in every spelling, and a `NUMBER` is spelt as
 * in JSON. `JSON` is a boolean, an array or an object. Where JSON is asked for, it may be any value, ready to be copied.
 */
export const Kind = { NULL: 0, TEXT: 1, NUMBER: 2, JSON: 3 } as const;
export type Kind = typeof Kind[keyof typeof Kind];

const KIND_SHIFT = 29;

export function cellLength(cells: Cells, index: number): number {
  return cells[2 * index + 1] & (1 << KIND_SHIFT) - 1;
}

export function cellKind(cells: Cells, index: number): Kind {
  return cells[2 * index + 1] >>> KIND_SHIFT as Kind;
}

export function setCell(cells: Cells, index: number, address: number, length: number, kind: Kind): void {
  cells[2 * index] = address;
  cells[2 * index + 1] = length | kind << KIND_SHIFT;
}

/** Sets the cells at `indexes` one by one, to the bytes that `write` adds and the kind that it gives. */
export function writeCells(
  cells: Cells,
  indexes: Int32Array,
  arena: KernelArena,
  write: (index: number, out: ByteWriter) => Kind,
): Cells {
  if (indexes.length === 0) return cells;
  const out = new ByteWriter(16 * indexes.length, arena);
  for (let i = 0; i < indexes.length; i++) {
    const start = out.at, kind = write(indexes[i], out);
    setCell(cells, indexes[i], start, out.at - start, kind);
  }
  // The writer moves its bytes as it grows, so their address is known only now.
  const address = addressOf(out.bytes);
  for (let i = 0; i < indexes.length; i++) cells[2 * indexes[i]] += address;
  return cells;
}

/** A call for fewer rows than this costs more than writing them one by one. */
const FEW_ROWS = 8;

/** The cells of rows that belong to several parts, by row, each of which has its own way to make them. */
export function cellsByPart(
  rows: Int32Array,
  partOf: Int32Array,
  arena: KernelArena,
  make: { many(part: number, rows: Int32Array): Cells; one(row: number, out: ByteWriter): Kind },
): Cells {
  const cells = arena.uint32(2 * rows.length), rest: number[] = [];
  const { ends, indexes, sorted } = sortByPart(rows, partOf, arena);
  for (let part = 0, start = 0; part < ends.length; start = ends[part++]) {
    const end = ends[part];
    if (end - start >= FEW_ROWS) {
      scatter(make.many(part, sorted.subarray(start, end)), indexes.subarray(start, end), cells);
    } else for (let i = start; i < end; i++) rest.push(indexes[i]);
  }
  return writeCells(cells, Int32Array.from(rest), arena, (index, out) => make.one(rows[index], out));
}

/** A counting sort. It gives the rows, the indexes that they had, and where those of each part end. */
function sortByPart(rows: Int32Array, partOf: Int32Array, arena: KernelArena) {
  const { length } = rows, indexes = arena.int32(length), sorted = arena.int32(length);
  let last = 0;
  for (let i = 0; i < length; i++) last = Math.max(last, partOf[rows[i]]);
  const next = new Int32Array(last + 2);
  for (let i = 0; i < length; i++) next[partOf[rows[i]] + 1]++;
  for (let part = 0; part < last; part++) next[part + 1] += next[part];
  for (let i = 0; i < length; i++) {
    const row = rows[i], at = next[partOf[row]]++;
    indexes[at] = i;
    sorted[at] = row;
  }
  return { ends: next.subarray(0, last + 1), indexes, sorted };
}

function scatter(from: Cells, indexes: Int32Array, to: Cells): void {
  for (let i = 0; i < indexes.length; i++) {
    to[2 * indexes[i]] = from[2 * i];
    to[2 * indexes[i] + 1] = from[2 * i + 1];
  }
}
