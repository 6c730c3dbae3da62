import { type Arena, heap } from "../../bytes/arena.ts";
import { type Backing, Batch } from "../../data/batch.ts";
import { type ByteWriter, PADDING, viewOf } from "../../bytes/bytes.ts";
import { decodeValue } from "../../data/codec.ts";
import { gather } from "../../data/gather.ts";
import type { Lineage } from "../../data/lineage.ts";
import { Shape, ShapeList } from "../../data/shape.ts";
import { kernels } from "../../kernels/built/packed.ts";
import { addressOf, makeIn, withScratch } from "../../kernels/memory.ts";
import type { CsvDialect } from "../csv/dialect.ts";
import { scanCsv } from "../csv/scan.ts";
import { chunkOf } from "../blocks/decoder.ts";
import { QUOTE } from "../format.ts";
import { StoredCells } from "../json/stored_cells.ts";
import type { Place } from "../json/tape.ts";
import {
  booleanLength,
  CELLS_AT,
  FLAG_BITS,
  HAS_ESCAPES,
  HAS_SPELLINGS,
  headOf,
  LINE_AT,
  LONG,
  type Packed,
  POSITION_AT,
  type RowKind,
  SHORT,
} from "./pack.ts";
import { unpackProvenance } from "./lineage.ts";

/** Packed rows that have been found, but not looked into. */
interface Rows {
  bytes: Uint8Array;
  view: DataView;
  kinds: readonly RowKind[];
  /** By row: where it begins. */
  starts: Int32Array;
  /** By row. */
  kindOf: Int32Array;
  arena: Arena;
}

/** A batch over the bytes, which must not change from now on. */
export function unpack({ kinds, bytes: rowBytes }: Packed, arena = heap): Batch {
  const { buffer, byteOffset, length } = rowBytes;
  const bytes = new Uint8Array(buffer, byteOffset).subarray(0, length + PADDING), view = viewOf(bytes);
  const count = countRows(view, length), starts = arena.int32(count), kindOf = arena.int32(count);
  findRows(view, starts, kindOf);
  const all: Rows = { bytes, view, kinds, starts, kindOf, arena };

  // Rows are read together where they are written alike: as cells, or as the text of one dialect.
  const used = count > 0 ? distinct(kindOf) : [...kinds.keys()];
  const groups = [...Map.groupBy(used, (kind) => JSON.stringify(kinds[kind].dialect)).values()];
  if (groups.length <= 1) return batchOf(all, used);
  const groupOf: number[] = [], sizes = groups.map(() => 0);
  groups.forEach((group, index) => group.forEach((kind) => groupOf[kind] = index));
  const parts = kindOf.map((kind) => groupOf[kind]);
  const batches = groups.map((group, index) => {
    const only = (numbers: Int32Array) => numbers.filter((_, row) => parts[row] === index);
    return batchOf({ ...all, starts: only(starts), kindOf: only(kindOf) }, group);
  });
  return gather(batches, parts.map((part) => sizes[part]++), parts);
}

/** It takes the sum of some bytes, or reading them would be optimised away. */
const warmed = new Int32Array(1);

function countRows(view: DataView, length: number): number {
  let count = 0;
  // Each step from row to row would wait for a cache miss, while these reads overlap.
  for (let at = 0; at < length; at += 64) warmed[0] += view.getUint8(at);
  for (let start = 0; start < length; start += view.getInt32(start, true)) count++;
  return count;
}

function findRows(view: DataView, starts: Int32Array, kindOf: Int32Array): void {
  for (let row = 0, start = 0; row < starts.length; row++, start += view.getInt32(start, true)) {
    kindOf[row] = view.getInt32(headOf(view, starts[row] = start), true) >> FLAG_BITS;
  }
}

function distinct(numbers: Int32Array): number[] {
  const seen = new Set<number>();
  for (let i = 0; i < numbers.length; i++) if (i === 0 || numbers[i] !== numbers[i - 1]) seen.add(numbers[i]);
  return [...seen];
}

function batchOf(rows: Rows, used: number[]): Batch {
  const lineage = lineageOf(rows), dialect = rows.kinds[used[0]]?.dialect;
  return dialect
    ? new Batch({ ...scanText(rows, dialect), lineage, arena: rows.arena })
    : fromCells(rows, used, lineage);
}

/** Where the value begins of the cell whose length is at `at`. */
function cellStart({ bytes }: Rows, at: number): number {
  return bytes[at] === LONG ? at + 5 : at + 1;
}

function cellEnd({ bytes, view }: Rows, at: number): number {
  return bytes[at] === LONG ? at + 5 + view.getInt32(at + 1, true) : at + 1 + bytes[at] - SHORT;
}

function lineageOf(rows: Rows): Lineage {
  const { bytes, view, kinds, starts, kindOf } = rows;
  return (row) => {
    const head = headOf(view, starts[row]),
      start = cellStart(rows, head + CELLS_AT),
      end = cellEnd(rows, head + CELLS_AT);
    const position = view.getFloat64(head + POSITION_AT, true), line = view.getInt32(head + LINE_AT, true);
    const rest = start < end ? decodeValue(bytes.subarray(start, end)) : null;
    return unpackProvenance(kinds[kindOf[row]].origin, position, line, rest);
  };
}

function scanText(rows: Rows, dialect: CsvDialect): Omit<Backing, "lineage" | "arena"> {
  const { bytes, view, starts, arena } = rows, last = starts.at(-1);
  const size = last === undefined ? 0 : last + view.getInt32(last, true);
  const text = makeIn(arena, (own) =>
    withScratch((scratch) => {
      const [from, startsAt] = [bytes.subarray(0, size), starts].map((array) => addressOf(scratch.import(array)));
      const out = own.bytes(size + PADDING);
      return out.subarray(0, kernels.copyTexts(from, startsAt, starts.length, addressOf(out)) + PADDING);
    }));
  return scanCsv(chunkOf(text, text.length - PADDING, true), dialect, 0, arena).backing;
}

function fromCells(rows: Rows, used: number[], lineage: Lineage): Batch {
  const { bytes, view, kinds, kindOf, arena } = rows, rowCount = kindOf.length;
  const list = new ShapeList(), shapeOfKind: number[] = [];
  for (const kind of used) {
    const { names } = kinds[kind];
    shapeOfKind[kind] = list.indexOf(names ? Shape.of(names) : Shape.BARE);
  }
  const { shapes } = list, shapeOf = shapes.length > 1 ? kindOf.map((kind) => shapeOfKind[kind]) : undefined;

  const { firstEntries, spans, flags } = findCells(rows);
  const cells = (place: Place) =>
    new (flags & HAS_SPELLINGS ? SpelledCells : StoredCells)({ bytes, spans }, view, place);
  /** The column of each row's cell number `places[shape]`, where -1 is none. */
  const columnAt = (places: number[]) => {
    if (!shapeOf) return cells({ entries: firstEntries, offset: places[0] });
    const entries = arena.int32(rowCount);
    for (let row = 0; row < rowCount; row++) {
      const place = places[shapeOf[row]];
      entries[row] = place < 0 ? 0 : firstEntries[row] + place;
    }
    return cells({ entries, offset: 0 });
  };
  const column = (name: string) => columnAt(shapes.map((shape) => shape.indexOf(name)));
  const hasFixedColumns = shapes.length === 1 && used.every((kind) => kinds[kind].hasFixedColumns);
  const batch = new Batch({ rowCount, shapes, shapeOf, hasFixedColumns, column, lineage, arena });
  if (!shapes.includes(Shape.BARE)) return batch;
  const wholes = columnAt(shapes.map((shape) => shape === Shape.BARE ? 0 : -1));
  const recordOf = (row: number) => batch.shape(row) === Shape.BARE ? wholes.value(row) : batch.record(row);
  return Batch.of(Array.from(batch.rows, recordOf), lineage);
}

/** The spans of all fields, as a `Tape` has them. A row's begin at entry `firstEntries[row]`. */
function findCells(rows: Rows): { firstEntries: Int32Array; spans: Int32Array; flags: number } {
  const { bytes, view, kinds, starts, kindOf, arena } = rows;
  let entryCount = 1, flags = 0;
  for (let row = 0; row < starts.length; row++) entryCount += kinds[kindOf[row]].names?.length ?? 1;
  const firstEntries = arena.int32(starts.length), spans = arena.int32(2 * entryCount);
  spans[0] = spans[1] = 0;
  for (let row = 0, span = 2; row < starts.length; row++) {
    const head = headOf(view, starts[row]), word = view.getInt32(head, true);
    const last = starts[row] + view.getInt32(starts[row], true) - 1;
    firstEntries[row] = span >> 1;
    flags |= word;
    for (let at = cellEnd(rows, head + CELLS_AT); at < last; span += 2) {
      const start = spans[span] = cellStart(rows, at);
      spans[span + 1] = at = cellEnd(rows, at);
      if ((word & (HAS_ESCAPES | HAS_SPELLINGS)) === 0) continue;
      if (bytes[start] === QUOTE) spans[span + 1] = ~at;
      else if (booleanLength(bytes[start]) > 0) spans[span + 1] = start + booleanLength(bytes[start]);
    }
  }
  return { firstEntries, spans, flags };
}

class SpelledCells extends StoredCells {
  override writeText(row: number, out: ByteWriter): void {
    const { bytes, view, spans } = this, span = 2 * this.entryOf(row);
    const start = spans[span], end = spans[span + 1], cellEnd = start + bytes[start - 1] - SHORT;
    if (end > start && booleanLength(bytes[start]) > 0 && cellEnd > end) out.copyText(view, end, cellEnd);
    else super.writeText(row, out);
  }

  protected override suitsKernels(): boolean {
    return false;
  }
}
