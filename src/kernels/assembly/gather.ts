import { CELL_BYTES } from "./lib/cells";

/** Cell `i` of the result is cell `places[rows[i]]`, or a null where that place is -1. */
export function gatherCells(cells: usize, places: usize, rows: usize, count: u32, result: usize): void {
  for (let i: u32 = 0; i < count; i++) {
    const place = load<i32>(places + (load<u32>(rows + (i << 2)) << 2)), isNull = place >> 31;
    store<u64>(result + i * CELL_BYTES, load<u64>(cells + (place & ~isNull) * CELL_BYTES) & ~<i64> isNull);
  }
}
