import { kernels } from "../../kernels/built/times.ts";
import { addressOf, type KernelArena } from "../../kernels/memory.ts";
import type { Cells } from "../cells.ts";

/** Milliseconds since 1970 for the cells in the usual spellings of ISO 8601, and NaN for the rest. No zone means UTC. */
export function isoInstants(cells: Cells, arena: KernelArena): Float64Array {
  const instants = arena.float64(cells.length / 2);
  kernels.readInstants(addressOf(cells), instants.length, addressOf(instants));
  return instants;
}
