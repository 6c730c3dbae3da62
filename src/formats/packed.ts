import { type Arena, heap } from "../core/arena.ts";
import { Batch } from "../core/batch.ts";
import { ByteWriter, viewOf } from "../core/bytes.ts";
import type { Column } from "../core/column.ts";
import { Shape, ShapeList } from "../core/shape.ts";
import { BACKSLASH, QUOTE } from "./format.ts";
import { JsonCells, type JsonSpans } from "./json_cells.ts";
import { recordWriter } from "./json/encoder.ts";
import { type Origin, splitLineage, unpackProvenance } from "./packed_lineage.ts";
import { EVERY_BYTE, HIGH_BITS } from "./words.ts";

// Records as flat bytes that share no memory with their batch: for spills, for what a step holds, and for threads.
// Rows can be reordered by copying them. Checkpoints hold this layout, so changing it takes a new store version.
//
//   u32 size of the row        u32 size of the key        the key, if any
//   u32 kind and flags         f64 position               u32 line
//   cells: one for the rest of the provenance, then one for each field
//   SHORT
//
// A cell is its length (SHORT plus up to 126, or LONG and a u32) and then a value in the codec's form. So what follows a
// value is never ASCII, and can't be taken for more of a number.

export const KEY_SIZE_AT = 4, KEY_AT = 8;
const POSITION_AT = 4, LINE_AT = 12, CELLS_AT = 16;
const SHORT = 0x80, LONG = 0xff;
const HAS_ESCAPES = 1, HAS_SPELLINGS = 2, FLAG_BITS = 2;

/** Where names hardly repeat, records are kept whole, or the list of kinds would grow with the input. */
const MOST_SHAPES = 256;

/** What many rows have in common. It is plain JSON. */
export interface RowKind {
  /** Without names, the row has one cell for the whole record. */
  names?: readonly string[];
  hasFixedColumns: boolean;
  origin: Origin;
}

export interface Packed {
  kinds: RowKind[];
  /** Rows, one after another, with padding behind the view. */
  bytes: Uint8Array;
}

/** The order in which to pack, and the key to put before each row, both by index into `batch.rows`. */
export interface Arrangement {
  order: Int32Array;
  /** Key `i` spans `bounds[i]` to `bounds[i + 1]` of the view, in whole words. */
  view: DataView;
  bounds: Int32Array;
}

let bytesPerRow = 128;

/** The result lies in `batch.arena`. A batch with no rows still has its kinds, and so its columns. */
export function pack(batch: Batch, arrangement?: Arrangement): Packed {
  const { rows, backing: { shapes, shapeOf, hasFixedColumns } } = batch;
  const out = new ByteWriter(Math.ceil(rows.length * bytesPerRow * 1.1), batch.arena);
  const { origin, positions, lines, rests } = splitLineage(batch);
  const kinds: RowKind[] = shapes.length > MOST_SHAPES
    ? [{ hasFixedColumns, origin }]
    : shapes.map((shape) => ({ names: shape === Shape.BARE ? undefined : shape.names, hasFixedColumns, origin }));
  const columns = kinds.map(({ names }) => names?.map((name) => batch.column(name)));
  const writeRecord = recordWriter(batch, out, true);

  for (let i = 0; i < rows.length; i++) {
    const index = arrangement ? arrangement.order[i] : i, row = rows[index], start = out.at;
    out.reserve(KEY_AT);
    out.at += KEY_AT;
    if (arrangement) copyKey(arrangement, index, out);
    out.reserve(CELLS_AT + 1);
    const head = out.at, kind = shapeOf && kinds.length > 1 ? shapeOf[row] : 0;
    out.at += CELLS_AT + 1;
    if (rests[index]) out.append(rests[index]);
    closeCell(head + CELLS_AT + 1, out);

    let flags = 0;
    const fields = columns[kind];
    if (fields) flags = writeCells(fields, row, out);
    else {
      const cell = ++out.at;
      writeRecord(row);
      closeCell(cell, out);
    }
    out.byte(SHORT);
    const { view } = out;
    if (mayHaveBackslash(view, head + CELLS_AT, out.at)) flags |= HAS_ESCAPES;
    view.setInt32(start, out.at - start, true);
    view.setInt32(start + KEY_SIZE_AT, head - start - KEY_AT, true);
    view.setInt32(head, kind << FLAG_BITS | flags, true);
    view.setFloat64(head + POSITION_AT, positions[index], true);
    view.setInt32(head + LINE_AT, lines[index], true);
  }
  if (rows.length > 0) bytesPerRow = Math.min(out.at / rows.length, 4096);
  return { kinds, bytes: out.written() };
}

function copyKey({ view, bounds }: Arrangement, index: number, out: ByteWriter): void {
  const start = bounds[index], end = bounds[index + 1];
  out.reserve(end - start);
  const target = out.view, shift = out.at - start;
  for (let at = start; at < end; at += 4) target.setInt32(at + shift, view.getInt32(at, true), true);
  out.at = end + shift;
}

/** It may take up to three bytes past the end into account. */
function mayHaveBackslash(view: DataView, start: number, end: number): boolean {
  let hits = 0;
  for (let at = start; at < end; at += 4) {
    const word = view.getInt32(at, true) ^ BACKSLASH * EVERY_BYTE;
    hits |= word - EVERY_BYTE & ~word;
  }
  return (hits & HIGH_BITS) !== 0;
}

function writeCells(columns: readonly Column[], row: number, out: ByteWriter): number {
  let flags = 0;
  for (let field = 0; field < columns.length; field++) {
    const start = ++out.at;
    columns[field].writeJson(row, out, true);
    if (booleanLength(out.bytes[start]) > 0 && writeSpelling(columns[field], row, start, out)) flags = HAS_SPELLINGS;
    closeCell(start, out);
  }
  return flags;
}

function booleanLength(firstByte: number): number {
  return firstByte === 0x74 ? 4 : firstByte === 0x66 ? 5 : 0;
}

/** A boolean that was read as `TRUE` has that text behind its value. */
function writeSpelling(column: Column, row: number, start: number, out: ByteWriter): boolean {
  const end = out.at;
  column.writeText(row, out);
  for (let at = start; at < end; at++) if (out.bytes[at] !== out.bytes[at - start + end]) return true;
  out.at = end;
  return false;
}

/** Puts the length of the cell that begins at `start` before it. */
function closeCell(start: number, out: ByteWriter): void {
  const length = out.at - start;
  if (SHORT + length < LONG) return void (out.bytes[start - 1] = SHORT + length);
  out.reserve(4);
  out.bytes.copyWithin(start + 4, start, out.at);
  out.bytes[start - 1] = LONG;
  out.view.setInt32(start, length, true);
  out.at += 4;
}

/** Where the part of a row that follows its key begins. */
function headOf(view: DataView, start: number): number {
  return start + KEY_AT + view.getInt32(start + KEY_SIZE_AT, true);
}

/** Gives kind `i` of the rows the number `numbers[i]`, in place. */
export function renumberKinds(bytes: Uint8Array, numbers: readonly number[]): void {
  if (numbers.every((number, kind) => number === kind)) return;
  const view = viewOf(bytes);
  for (let start = 0; start < bytes.length; start += view.getInt32(start, true)) {
    const head = headOf(view, start), word = view.getInt32(head, true);
    view.setInt32(head, numbers[word >> FLAG_BITS] << FLAG_BITS | word & ~(-1 << FLAG_BITS), true);
  }
}

/** A batch over the bytes, which must not change from now on. */
export function unpack({ kinds, bytes: rowBytes }: Packed, arena = heap): Batch {
  const bytes = new Uint8Array(rowBytes.buffer, rowBytes.byteOffset), view = viewOf(bytes);
  const { heads, firstMarks, kindOf, marks, flags } = findCells(bytes, view, rowBytes.length, kinds, arena);
  const rowCount = heads.length;
  const cells = (layout: Pick<JsonSpans, "marks" | "first" | "stride">) =>
    new (flags & HAS_SPELLINGS ? SpelledCells : JsonCells)({ bytes, view, stored: true, ...layout });
  /** The column of each row's cell number `cellOf(row)`, where -1 is none. */
  const picked = (cellOf: (row: number) => number) => {
    const own = new Int32Array(2 * rowCount);
    for (let row = 0; row < rowCount; row++) {
      const cell = cellOf(row);
      if (cell < 0) continue;
      own[2 * row] = marks[firstMarks[row] + 2 * cell];
      own[2 * row + 1] = marks[firstMarks[row] + 2 * cell + 1];
    }
    return cells({ marks: own, first: 0, stride: 2 });
  };

  let rests: Column | undefined;
  const lineage = (row: number) =>
    unpackProvenance(
      kinds[kindOf[row]].origin,
      view.getFloat64(heads[row] + POSITION_AT, true),
      view.getInt32(heads[row] + LINE_AT, true),
      (rests ??= picked(() => 0)).value(row),
    );

  const used = rowCount > 0 ? distinct(kindOf) : [...kinds.keys()];
  const list = new ShapeList(), shapeOfKind: number[] = [];
  for (const kind of used) {
    const { names } = kinds[kind];
    shapeOfKind[kind] = list.indexOf(names ? Shape.of(names) : Shape.BARE);
  }
  const { shapes } = list;
  const shapeOf = shapes.length > 1 ? kindOf.map((kind) => shapeOfKind[kind]) : undefined;
  const column = (name: string) => {
    const places = shapes.map((shape) => shape.has(name) ? shape.indexOf(name) + 1 : -1);
    if (shapeOf) return picked((row) => places[shapeOf[row]]);
    return cells({ marks, first: 2 * places[0], stride: 2 * (shapes[0].names.length + 1) });
  };
  const hasFixedColumns = shapes.length === 1 && used.every((kind) => kinds[kind].hasFixedColumns);
  const batch = new Batch({ rowCount, shapes, shapeOf, hasFixedColumns, column, lineage, arena });
  if (!shapes.includes(Shape.BARE)) return batch;
  const wholes = picked((row) => batch.shape(row) === Shape.BARE ? 1 : -1);
  const recordOf = (row: number) => batch.shape(row) === Shape.BARE ? wholes.value(row) : batch.record(row);
  return Batch.of(Array.from(batch.rows, recordOf), lineage);
}

function distinct(numbers: Int32Array): number[] {
  const seen = new Set<number>();
  for (let i = 0; i < numbers.length; i++) if (i === 0 || numbers[i] !== numbers[i - 1]) seen.add(numbers[i]);
  return [...seen];
}

/** The spans of all cells in the form of `JsonSpans.marks`. A row's begin at `firstMarks[row]`. */
function findCells(bytes: Uint8Array, view: DataView, length: number, kinds: readonly RowKind[], arena: Arena) {
  let rowCount = 0, markCount = 0;
  for (let start = 0; start < length; start += view.getInt32(start, true), rowCount++) {
    markCount += 2 + 2 * (kinds[view.getInt32(headOf(view, start), true) >> FLAG_BITS].names?.length ?? 1);
  }
  const heads = arena.int32(rowCount), firstMarks = arena.int32(rowCount), kindOf = arena.int32(rowCount);
  const marks = arena.int32(markCount);
  let flags = 0;
  for (let row = 0, at = 0, mark = 0; row < rowCount; row++) {
    const end = at + view.getInt32(at, true), head = heads[row] = headOf(view, at), word = view.getInt32(head, true);
    firstMarks[row] = mark;
    kindOf[row] = word >> FLAG_BITS;
    flags |= word;
    for (at = head + CELLS_AT; at < end - 1; mark += 2) {
      let size = bytes[at++] - SHORT;
      if (size === LONG - SHORT) size = view.getInt32((at += 4) - 4, true);
      marks[mark] = at;
      marks[mark + 1] = at + size;
      if (word & (HAS_ESCAPES | HAS_SPELLINGS) && size > 0) {
        marks[mark + 1] = bytes[at] === QUOTE ? ~(at + size) : at + (booleanLength(bytes[at]) || size);
      }
      at += size;
    }
    at = end;
  }
  return { heads, firstMarks, kindOf, marks, flags };
}

class SpelledCells extends JsonCells {
  constructor(readonly spans: JsonSpans) {
    super(spans);
  }

  override writeText(row: number, out: ByteWriter): void {
    const { bytes, view, marks } = this.spans;
    const mark = this.markOf(row),
      start = marks[mark],
      end = marks[mark + 1],
      cellEnd = start + bytes[start - 1] - SHORT;
    if (end > start && booleanLength(bytes[start]) > 0 && cellEnd > end) out.copyText(view, end, cellEnd);
    else super.writeText(row, out);
  }
}
