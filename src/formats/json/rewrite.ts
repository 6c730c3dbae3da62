// Takes the escapes out of JSON strings, and the white space out of arrays and objects.
import { ByteWriter } from "../../bytes/bytes.ts";
import { cellLength, type Cells, Kind, setCell } from "../../data/cells.ts";
import { kernels } from "../../kernels/built/json_cells.ts";
import { addressOf, KernelArena, permanentBytes } from "../../kernels/memory.ts";

/** Rewrites the `JSON` cells at `indexes`. It overwrites those with the ones that it has left, which it gives. */
export function rewriteCells(cells: Cells, indexes: Int32Array, arena: KernelArena): Int32Array {
  if (indexes.length === 0) return indexes;
  const given = [addressOf(cells), addressOf(indexes), indexes.length] as const;
  return indexes.subarray(0, kernels.rewrite(...given, arena.reserve(kernels.measure(...given))));
}

/** One cell, and its index. */
const { buffer, byteOffset } = permanentBytes(12), single = new Uint32Array(buffer, byteOffset, 3).fill(0);
const MOST_KEPT_BYTES = 2 ** 16;
const stagingArena = new KernelArena();
let staging: ByteWriter | undefined;

/** Writes one value, rewritten, from a padded buffer. False means a string that UTF-8 can't hold, and nothing is written. */
export function writeRewritten(view: DataView, start: number, end: number, out: ByteWriter): boolean {
  const length = end - start, copy = staging ??= new ByteWriter(1024, stagingArena);
  copy.at = 0;
  copy.reserve(2 * length);
  copy.copyText(view, start, end);
  const address = copy.bytes.byteOffset;
  setCell(single, 0, address, length, Kind.JSON);
  const isWritten = kernels.rewrite(byteOffset, byteOffset + 8, 1, address + length) === 0;
  if (isWritten) out.copyText(copy.view, length, length + cellLength(single, 0));
  if (length > MOST_KEPT_BYTES) {
    staging = undefined;
    stagingArena.reset();
  }
  return isWritten;
}
