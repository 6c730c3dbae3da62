import { isWorthWarming, warm } from "./lib/cache";
import { CELL_BYTES, cellOf, kindIn, leave, lengthIn, NUMBER, startIn, TEXT } from "./lib/cells";
import { BACKSLASH, copyPadded, firstBytes, maskOf, MINUS, QUOTE, splat, ZERO } from "./lib/vectors";

/** Copies the bytes of the cells side by side to `to`, and gives cells for the copies. */
export function compactCells(cells: usize, count: u32, to: usize, result: usize): void {
  for (let i: u32 = 0; i < count; i++) {
    const cell = load<u64>(cells + i * CELL_BYTES);
    copyPadded(startIn(cell), lengthIn(cell), to);
    store<u64>(result + i * CELL_BYTES, cellOf(to, lengthIn(cell), kindIn(cell)));
    to += lengthIn(cell);
  }
}

/**
 * Cell `i` of the result is number `places[rows[i]]` of the `size` compacted cells, or a null where that place is -1. It
 * also brings their bytes into the cache, as the branches of a writer would wait for each miss.
 */
export function gatherCells(cells: usize, size: u32, places: usize, rows: usize, count: u32, result: usize): void {
  const first = startIn(load<u64>(cells)), length = startIn(load<u64>(cells + (size - 1) * CELL_BYTES)) - first;
  const isSmall = isWorthWarming(size * CELL_BYTES + length, 2 * count);
  let sum = isSmall ? warm(cells, size * CELL_BYTES) : 0;
  for (let i: u32 = 0; i < count; i++) {
    const place = load<i32>(places + (load<u32>(rows + (i << 2)) << 2)), isNull = place >> 31;
    store<u64>(result + i * CELL_BYTES, load<u64>(cells + (place & ~isNull) * CELL_BYTES) & ~<i64> isNull);
  }
  if (isSmall) sum += warm(first, length);
  else for (let i: u32 = 0; i < count; i++) sum += load<u32>(startIn(load<u64>(result + i * CELL_BYTES)));
  store<u32>(result + count * CELL_BYTES, sum);
}

function hasBackslash(start: usize, end: usize): bool {
  let found: u32 = 0;
  for (; start < end; start += 16) found |= maskOf(v128.load(start), splat(BACKSLASH)) & firstBytes(end - start);
  return found != 0;
}

/**
 * Gives cells for the values at `rows`, which lie between `bounds` in the codec's form: those with no bytes, numbers that
 * have no suffix, and text that has no escape. It lists the others in `rest`, and gives how many they are.
 */
export function valueCells(bytes: usize, bounds: usize, rows: usize, count: u32, cells: usize, rest: usize): u32 {
  let next = rest;
  for (let i: u32 = 0; i < count; i++) {
    const span = load<u64>(bounds + (load<u32>(rows + (i << 2)) << 2));
    const start = bytes + <u32> span, end = bytes + <u32> (span >> 32), first = <u32> load<u8>(start);
    let cell: u64 = 0;
    store<u64>(cells + i * CELL_BYTES, 0);
    if (start == end) continue;
    if (first == QUOTE && !hasBackslash(start, end)) cell = cellOf(start + 1, end - start - 2, TEXT);
    else if ((first == MINUS || first - ZERO < 10) && <u32> load<u8>(end - 1) - ZERO < 10) {
      cell = cellOf(start, end - start, NUMBER);
    } else next = leave(i, next);
    store<u64>(cells + i * CELL_BYTES, cell);
  }
  return <u32> (next - rest) >> 2;
}
