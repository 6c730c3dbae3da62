// The least and the greatest value of a column chunk: finding them for a file that is written, and what those of a
// file that is read say about its values.

import { PADDING } from "../../bytes/bytes.ts";
import { cellLength, type Cells, Kind, setCell } from "../../data/cells.ts";
import type { Bounds } from "../../data/column.ts";
import { kernels } from "../../kernels/built/parquet_write.ts";
import { addressOf, bytesAt, type KernelArena } from "../../kernels/memory.ts";
import { isUtf8 } from "../../kernels/search.ts";
import { columnOf } from "./columns.ts";
import { type ColumnChunk, DOUBLE, FLOAT, INT32, INT64, type Statistics } from "./metadata.ts";
import { hasCells, isOpaque, type Leaf, meaningOf, type Type, widthOf } from "./types.ts";
import { NO_BYTES } from "./vector.ts";

/** Longer bounds would swell the footer, which every reader has to read. */
const MAX_BOUND_BYTES = 256;

/** Bounds are found among the stored values, and readers would skip rows by wrong ones. */
export function sortsAsStored(leaf: Leaf): boolean {
  if (isOpaque(leaf)) return false;
  const meaning = meaningOf(leaf);
  if (meaning.kind === "integer") return meaning.isSigned;
  if (meaning.kind === "decimal") return leaf.physical <= INT64;
  return meaning.kind === "float" ? !leaf.length : meaning.kind !== "int96" && meaning.kind !== "interval";
}

export const isFloat = ({ physical }: Leaf): boolean => physical === FLOAT || physical === DOUBLE;

/**
 * Views of the least and the greatest stored value, of which there must be one. There are none where readers could not
 * rely on them, as where a value is NaN.
 */
export function extremesOf(leaf: Leaf, cells: Cells, arena: KernelArena): Uint8Array[] | undefined {
  if (!hasCells(leaf) || !sortsAsStored(leaf)) return undefined;
  const found = arena.uint32(4), count = cells.length / 2;
  if (leaf.physical === INT32 || leaf.physical === INT64 || isFloat(leaf)) {
    if (!kernels.extremeNumbers(addressOf(cells), count, widthOf(leaf), isFloat(leaf), addressOf(found))) {
      return undefined;
    }
  } else kernels.extremeBytes(addressOf(cells), count, addressOf(found));
  return [0, 1].map((index) => bytesAt(found[2 * index], cellLength(found, index)));
}

/** The bounds of a chunk, from the extremes of its parts. */
export function statisticsFor(leaf: Leaf, extremes: Uint8Array[], arena: KernelArena): Statistics | undefined {
  if (extremes.length === 0) return undefined;
  const cells = arena.uint32(2 * extremes.length);
  extremes.forEach((bytes, index) => setCell(cells, index, addressOf(arena.import(bytes)), bytes.length, Kind.TEXT));
  const [min, max] = extremesOf(leaf, cells, arena)!.map((bytes) => bytes.slice());
  if (Math.max(min.length, max.length) > MAX_BOUND_BYTES) return undefined;
  if (isFloat(leaf)) {
    // Both zeros are equal, so a bound that is one must take in the other.
    const last = min.length - 1,
      isZero = (bound: Uint8Array) => bound.every((byte, at) => (at === last ? byte & 0x7f : byte) === 0);
    if (isZero(min)) min[last] = 0x80;
    if (isZero(max)) max[last] = 0;
  }
  return { min, max, isMinExact: true, isMaxExact: true };
}

/** What a file says of a flat column in a row group. */
export interface GroupStatistics extends Statistics {
  rowCount: number;
}

/** Without `hasOrders`, nothing says how the writer compared values. Signed numbers have only one order. */
export function statisticsOf(
  type: Type,
  chunk: ColumnChunk,
  rowCount: number,
  hasOrders: boolean,
): GroupStatistics | undefined {
  if (type.is !== "leaf" || !chunk.statistics || !sortsAsStored(type)) return undefined;
  return hasOrders || type.physical <= DOUBLE ? { ...chunk.statistics, rowCount } : undefined;
}

/** Statistics that are missing, malformed or about another order than that of expressions give nothing. */
export function boundsOf(type: Type, statistics: GroupStatistics | undefined): Bounds | undefined {
  if (type.is !== "leaf" || !statistics) return undefined;
  const { min, max, nullCount, rowCount } = statistics, meaning = meaningOf(type).kind, width = widthOf(type);
  if (!min || !max) return nullCount === rowCount ? { mayHaveNulls: true } : undefined;
  const kind = KINDS[meaning];
  // Text that has been cut short is still a bound, unless the cut is within a character.
  const isSound = (bound: Uint8Array) => width ? bound.length === width : isUtf8(bound, 0, bound.length);
  if (!kind || !isSound(min) || !isSound(max)) return undefined;
  const offsets = Int32Array.of(0, min.length, min.length + max.length), values = new Uint8Array(offsets[2] + PADDING);
  values.set(min);
  values.set(max, min.length);
  const column = columnOf(type, { length: 2, nullCount: 0, validity: NO_BYTES, offsets, values, children: [] });
  const ends = [column.value(0), column.value(1)];
  if (ends.some((end) => end === null || (kind === "time" && !/^[1-9]\d{3}-/.test(end as string)))) return undefined;
  // NaN is null in a record, and statistics don't count it.
  return { mayHaveNulls: nullCount !== 0 || meaning === "float", range: { kind, min: ends[0], max: ends[1] } };
}

const KINDS: Record<string, NonNullable<Bounds["range"]>["kind"] | undefined> = {
  integer: "number",
  float: "number",
  decimal: "number",
  date: "time",
  timestamp: "time",
  text: "text",
};
