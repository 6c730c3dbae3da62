import type { Arena } from "../bytes/arena.ts";
import { PADDING, viewOf } from "../bytes/bytes.ts";
import { kernels } from "../kernels/built/keys.ts";
import { addressOf, KernelArena, withScratch } from "../kernels/memory.ts";
import type { Batch } from "./batch.ts";
import type { Cells } from "./cells.ts";
import type { Column } from "./column.ts";

/** Keys in flat arrays, which survive `structuredClone`. Key `i` spans `bounds[i]` to `bounds[i + 1]` of `view`. */
export interface Keys {
  count: number;
  /** Padded. */
  view: DataView;
  bounds: Uint32Array;
  hashes: Int32Array;
}

/** The keys that `columns` give the batch's rows, by index into `batch.rows`. They lie in `batch.arena`. */
export function keysOf({ rows, arena }: Batch, columns: readonly Column[]): Keys {
  return withScratch((scratch) => {
    const parts = columns.map((column) => column.cells(rows, scratch, "key"));
    return joinKeys(parts, rows.length, arena);
  });
}

/** The keys whose parts are these cells, which are in the spelling `key`. They lie in `arena`. */
export function joinKeys(parts: readonly Cells[], count: number, arena: Arena): Keys {
  return withScratch((scratch) => {
    const work = arena instanceof KernelArena ? arena : scratch;
    const most = parts.reduce((sum, cells) => sum + count + kernels.measure(addressOf(cells), count), 0);
    const bytes = work.bytes(most + PADDING), bounds = work.uint32(count + 1), hashes = work.int32(count);
    const addresses = scratch.import(Uint32Array.from(parts, addressOf));
    kernels.join(addressOf(addresses), parts.length, count, addressOf(bytes), addressOf(bounds));
    kernels.hash(addressOf(bytes), addressOf(bounds), count, addressOf(hashes));
    if (work === arena) return { count, view: viewOf(bytes), bounds, hashes };
    return { count, view: viewOf(bytes.slice()), bounds: bounds.slice(), hashes: hashes.slice() };
  });
}

/** The keys that lie between these bounds, with their hashes in `arena`. */
export function hashed(view: DataView, bounds: Uint32Array, count: number, arena: Arena): Keys {
  return withScratch((scratch) => {
    const bytes = scratch.import(new Uint8Array(view.buffer, view.byteOffset, bounds[count]));
    const found = scratch.int32(count), hashes = arena.int32(count);
    kernels.hash(addressOf(bytes), addressOf(scratch.import(bounds)), count, addressOf(found));
    hashes.set(found);
    return { count, view, bounds, hashes };
  });
}

/** A bit for each `Kind` that is among the cells. */
export function kindsIn(cells: Cells): number {
  return kernels.kindsIn(addressOf(cells), cells.length / 2);
}

/** How many bytes the cells have. */
export function measure(cells: Cells): number {
  return kernels.measure(addressOf(cells), cells.length / 2);
}

/** The indexes of the cells that are neither a plain integer nor a text which is not spelt as one. */
export function findUnspelt(cells: Cells, arena: KernelArena): Int32Array {
  const list = arena.int32(cells.length / 2);
  return list.subarray(0, kernels.findUnspelt(addressOf(cells), list.length, addressOf(list)));
}

/** The numbers of the cells up to the first that is neither null, which gives NaN, nor a short plain integer. */
export function leadingIntegers(cells: Cells, arena: KernelArena): Float64Array {
  const numbers = arena.float64(cells.length / 2);
  return numbers.subarray(0, kernels.readIntegers(addressOf(cells), numbers.length, addressOf(numbers)));
}

/** The indexes of the key cells that may be `null`, empty or only spaces. */
export function findBlanks(cells: Cells, arena: KernelArena): Int32Array {
  const list = arena.int32(cells.length / 2);
  return list.subarray(0, kernels.findBlanks(addressOf(cells), list.length, addressOf(list)));
}
