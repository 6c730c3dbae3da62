import type { Batch } from "../../data/batch.ts";
import { type ByteWriter, PADDING, viewOf } from "../../bytes/bytes.ts";
import { type Cells, Kind, writeCells } from "../../data/cells.ts";
import type { Column } from "../../data/column.ts";
import { measure } from "../../data/keys.ts";
import { firstRows } from "../../data/rows.ts";
import { Shape } from "../../data/shape.ts";
import { kernels } from "../../kernels/built/packed.ts";
import { addressOf, type KernelArena, makeIn, withScratch } from "../../kernels/memory.ts";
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

/** The order in which to pack, and the key to put before each row, both by index into `batch.rows`, in kernel memory. */
export interface Arrangement {
  order: Int32Array;
  /** Key `i` spans `bounds[i]` to `bounds[i + 1]` of them, in whole words. */
  keys: Uint8Array;
  bounds: Int32Array;
}

/** What a row takes besides its key, the rest of its provenance and its fields, at the most. */
const ROW_OVERHEAD = KEY_AT + CELLS_AT + 6;

/** The result lies in `batch.arena`. A batch with no rows still has its kinds, and so its columns. */
export function pack(batch: Batch, arrangement?: Arrangement): Packed {
  const { rows, size: count, backing: { shapes, hasFixedColumns, isEdited } } = batch;
  const csv = isEdited ? undefined : batch.backing.csv;
  return withScratch((scratch) => {
    const { origin, positions, lines, rests } = splitLineage(batch, scratch);
    const kinds: RowKind[] = csv || shapes.length > MOST_SHAPES
      ? [{ hasFixedColumns, dialect: csv?.dialect as CsvDialect | undefined, origin }]
      : shapes.map((shape) => ({ names: shape === Shape.BARE ? undefined : shape.names, hasFixedColumns, origin }));
    const words = csv ? undefined : scratch.int32(count);
    const bodies = csv ? csv.texts(rows, scratch) : fieldBodies(batch, kinds, words!, scratch);
    const { order, keys, bounds } = arrangement ?? { order: scratch.import(firstRows(count)) };
    const room = ROW_OVERHEAD * count + measure(bodies) + (rests ? measure(rests) : 0) + (bounds?.[count] ?? 0);
    const at = (array?: ArrayBufferView) => array ? addressOf(array) : 0;
    const bytes = makeIn(batch.arena, (arena) => {
      const out = arena.bytes(room + PADDING);
      const size = kernels.packRows(
        at(order),
        count,
        at(keys),
        at(bounds),
        at(words),
        at(positions),
        at(lines),
        at(rests),
        at(bodies),
        csv ? LF : SHORT,
        at(out),
      );
      return out.subarray(0, size + PADDING);
    });
    return { kinds, bytes: bytes.subarray(0, -PADDING) };
  });
}

/** The cells of each row's fields, as one. `words` gets each row's kind and flags. */
function fieldBodies(batch: Batch, kinds: RowKind[], words: Int32Array, arena: KernelArena): Cells {
  const { rows, backing: { shapeOf } } = batch;
  const columns = kinds.map(({ names }) => names?.map((name) => batch.column(name)));
  let writeRecord: ((row: number) => void) | undefined;
  return writeCells(arena.uint32(2 * rows.length), firstRows(rows.length), arena, (index, out) => {
    const row = rows[index],
      start = out.at,
      kind = shapeOf && kinds.length > 1 ? shapeOf[row] : 0,
      fields = columns[kind];
    let flags = 0;
    out.reserve(1);
    if (fields) flags = writeFields(fields, row, out);
    else {
      const cell = ++out.at;
      (writeRecord ??= recordWriter(batch, out, true))(row);
      closeCell(cell, out);
    }
    if (mayHoldByte(out.view, start, out.at, BACKSLASH)) flags |= HAS_ESCAPES;
    words[index] = kind << FLAG_BITS | flags;
    return Kind.JSON;
  });
}

function writeFields(columns: readonly Column[], row: number, out: ByteWriter): number {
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
