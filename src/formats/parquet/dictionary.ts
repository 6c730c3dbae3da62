import type { Cells } from "../../data/cells.ts";
import { kernels } from "../../kernels/built/parquet_write.ts";
import { addressOf, fillInside, type KernelArena } from "../../kernels/memory.ts";
import { gathered, nullsOf, totalLength } from "./vector.ts";

/** Cells of stored values. With `codes`, row `i` is the cell `codes[i]`. */
export interface CodedCells {
  cells: Cells;
  codes?: Int32Array;
}

/** Row `i` is entry `codes[i] - 1`, or null if its code is 0. */
export interface Dictionary {
  entries: Cells;
  codes: Int32Array;
}

/** The repeats among this many values show whether to go on. Until then they are looked up in short steps. */
const SAMPLE = 2048, SHORT_STEP = 512;
/** A dictionary is tried for values that repeat as often as if they were drawn from this many. */
const MAX_POPULATION = 20_000;
/** A reader holds a dictionary whole. */
const MAX_BYTES = 2 * 2 ** 20, MAX_ENTRIES = 2 ** 16 - SAMPLE;

export function rowCountOf({ cells, codes }: CodedCells): number {
  return codes?.length ?? cells.length / 2;
}

/** One dictionary for the rows of all the parts, unless they repeat too little. Its entries point into the parts. */
export function dictionaryOf(parts: CodedCells[], arena: KernelArena): Dictionary | undefined {
  const rowCount = parts.reduce((sum, part) => sum + rowCountOf(part), 0), codes = arena.int32(rowCount);
  const room = Math.min(parts.reduce((sum, { cells }) => sum + cells.length / 2, 0), MAX_ENTRIES + SAMPLE);
  const slotBits = 33 - Math.clz32(Math.max(room - 1, 1)), slots = arena.int32(2 ** slotBits);
  const entries = arena.uint32(2 * (room + 1)), heads = arena.reserve(16 * (room + 1));
  fillInside(slots, 0);
  let size = 0, row = 0, nextLook = SHORT_STEP, isSampled = false;
  for (const part of parts) {
    const count = part.cells.length / 2, found = part.codes ? arena.int32(count) : codes.subarray(row);
    // A part that has codes has shown its repeats.
    isSampled ||= part.codes !== undefined;
    for (let from = 0, step; from < count; from += step) {
      step = Math.min(isSampled ? SAMPLE : SHORT_STEP, count - from);
      const cells = addressOf(part.cells) + 8 * from, end = row + from + step;
      size = kernels.lookUp(
        cells,
        step,
        addressOf(slots),
        slotBits,
        addressOf(entries),
        heads,
        size,
        addressOf(found) + 4 * from,
      );
      if (size > MAX_ENTRIES) return undefined;
      if (isSampled || end < Math.min(nextLook, rowCount)) continue;
      const present = end - nullsOf(codes.subarray(0, end), arena).nullCount;
      // A count by chance is seldom less than its mean by much more than its root.
      const expected = present ** 2 / (2 * MAX_POPULATION);
      if (present - size < Math.floor(expected - 1.5 * Math.sqrt(expected))) return undefined;
      isSampled = present >= SAMPLE;
      nextLook = 2 * end;
    }
    if (part.codes) gathered(found, part.codes, arena, codes.subarray(row));
    row += rowCountOf(part);
  }
  const used = entries.subarray(2, 2 * (size + 1));
  return size > 0 && totalLength(used) <= MAX_BYTES ? { entries: used, codes } : undefined;
}
