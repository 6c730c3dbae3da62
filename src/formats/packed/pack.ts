import type { Batch } from "../../data/batch.ts";
import { ByteWriter, viewOf } from "../../bytes/bytes.ts";
import type { Column } from "../../data/column.ts";
import { Shape } from "../../data/shape.ts";
import type { CsvDialect } from "../csv/dialect.ts";
import { BACKSLASH, LF } from "../format.ts";
import { recordWriter } from "../json/encoder.ts";
import { type Origin, splitLineage } from "./lineage.ts";
import { mayHoldByte } from "../rows/words.ts";

// Records as flat bytes that share no memory with their batch: for spills, for what a step holds, and for threads.
// Rows can be reordered by copying them. Checkpoints hold this layout, so changing it takes a new store version.
//
//   u32 size of the row        u32 size of the key        the key, if any
//   u32 kind and flags         f64 position               u32 line
//   a cell for the rest of the provenance
//   a cell for each field, then SHORT; or, for a row of a CSV input that no step has changed, its text and LF
//
// A cell is its length (SHORT plus up to 126, or LONG and a u32) and then a value in the codec's form. So what follows a
// value is never ASCII, and can't be taken for more of a number.

export const KEY_SIZE_AT = 4, KEY_AT = 8;
export const POSITION_AT = 4, LINE_AT = 12, CELLS_AT = 16;
export const SHORT = 0x80, LONG = 0xff;
export const HAS_ESCAPES = 1, HAS_SPELLINGS = 2, FLAG_BITS = 2;

/** Where names hardly repeat, records are kept whole, or the list of kinds would grow with the input. */
const MOST_SHAPES = 256;

/** What many rows have in common. It is plain JSON. */
export interface RowKind {
  /** Without names, the row has one cell for the whole record. */
  names?: readonly string[];
  hasFixedColumns: boolean;
  /** The row is CSV text, which costs one copy and comes back just as it was read. */
  dialect?: CsvDialect;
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
  const { rows, backing: { shapes, shapeOf, hasFixedColumns, isEdited } } = batch;
  const csv = isEdited ? undefined : batch.backing.csv;
  const out = new ByteWriter(Math.ceil(rows.length * bytesPerRow * 1.1), batch.arena);
  const { origin, positions, lines, rests } = splitLineage(batch);
  const kinds: RowKind[] = csv || shapes.length > MOST_SHAPES
    ? [{ hasFixedColumns, dialect: csv?.dialect as CsvDialect | undefined, origin }]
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
    if (csv) csv.writeRow(row, out);
    else if (fields) flags = writeCells(fields, row, out);
    else {
      const cell = ++out.at;
      writeRecord(row);
      closeCell(cell, out);
    }
    out.byte(csv ? LF : SHORT);
    const { view } = out;
    if (!csv && mayHoldByte(view, head + CELLS_AT, out.at, BACKSLASH)) flags |= HAS_ESCAPES;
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

export function booleanLength(firstByte: number): number {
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
export function headOf(view: DataView, start: number): number {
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
