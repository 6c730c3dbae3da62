// Computed texts. Their `offsets` are by row: where the text begins and ends in a buffer, or -1 twice for null.
import { CELL_BYTES, cellKind, cellLength, cellStart, leave, NULL, setCell, TEXT } from "./lib/cells";
import { firstBytes, maskOfRange, splat } from "./lib/vectors";

/** In the table of a change of case: the character is not yet known, changes its length, or stays as it is. */
const UNKNOWN = 0, IRREGULAR = -1, SAME = -2;

/**
 * Copies text with its case changed, and gives 0. `first` is the first of the 26 ASCII letters that change, and `table`
 * has the bytes of other characters by code point. It stops at one that is not in the table and gives its code point,
 * or at an irregular one and gives -1.
 */
export function changeCase(from: usize, length: usize, to: usize, first: u32, table: usize): i32 {
  const shift = splat(0x80 - first);
  let seen: u32 = 0;
  for (let at: usize = 0; at < length; at += 16) {
    const bytes = v128.load(from + at), letters = i8x16.lt_s(i8x16.add(bytes, shift), splat(0x80 + 26));
    v128.store(to + at, v128.xor(bytes, v128.and(letters, splat(0x20))));
    seen |= i8x16.bitmask(bytes) & firstBytes(length - at);
  }
  for (let at: usize = 0; seen && at < length; at += 16) {
    let leads = maskOfRange(v128.load(from + at), 0xc0, 0x40) & firstBytes(length - at);
    for (; leads; leads &= leads - 1) {
      const place = at + ctz(leads), word = load<u32>(from + place), isLong = word >> 5 & 1;
      if ((word & 0xff) >= 0xf0) {
        // Emoji have no case, but some scripts beyond the table do.
        if ((word & 0xff) == 0xf0 && (word >> 8 & 0xff) < 0x9f) return IRREGULAR;
        continue;
      }
      const codePoint = ((word & 0x1f) << 12 | (word >> 2 & 0xfc0) | (word >> 16 & 0x3f)) >> 6 - 6 * isLong;
      const changed = load<i32>(table + (codePoint << 2));
      if (changed == SAME) continue;
      if (changed == UNKNOWN) return codePoint;
      if (changed == IRREGULAR) return IRREGULAR;
      store<u16>(to + place, changed);
      if (isLong) store<u8>(to + place, changed >> 16, 2);
    }
  }
  return 0;
}

export function textBytes(cells: usize, count: u32): f64 {
  let sum: u64 = 0;
  for (const end = cells + count * CELL_BYTES; cells < end; cells += CELL_BYTES) sum += cellLength(cells);
  return <f64> sum;
}

/**
 * `changeCase` for the cells of the `rows` from an index on, into `buffer`. `state` is three words, which it updates:
 * that index, how much of the buffer is filled, and how many rows it has left to TypeScript in `rest`. It gives 0 when
 * it is done, or a code point that it needs to go on.
 */
export function changeCases(
  cells: usize,
  rows: usize,
  count: u32,
  first: u32,
  table: usize,
  buffer: usize,
  offsets: usize,
  rest: usize,
  state: usize,
): i32 {
  let index = load<u32>(state), filled = load<u32>(state, 4), next = rest + (load<u32>(state, 8) << 2), needed = 0;
  for (; index < count; index++) {
    const cell = cells + index * CELL_BYTES, row = load<u32>(rows + (index << 2)), length = cellLength(cell);
    if (cellKind(cell) == NULL) continue;
    const outcome = cellKind(cell) == TEXT
      ? changeCase(cellStart(cell), length, buffer + filled, first, table)
      : IRREGULAR;
    if (outcome > 0) {
      needed = outcome;
      break;
    }
    if (outcome == IRREGULAR) next = leave(row, next);
    else {
      store<u64>(offsets + (row << 3), <u64> filled | <u64> (filled + length) << 32);
      filled += length;
    }
  }
  store<u32>(state, index);
  store<u32>(state, filled, 4);
  store<u32>(state, next - rest >> 2, 8);
  return needed;
}

export function textCells(buffer: usize, offsets: usize, rows: usize, count: u32, cells: usize): void {
  for (const end = rows + (count << 2); rows < end; rows += 4, cells += CELL_BYTES) {
    const bounds = load<u64>(offsets + (load<u32>(rows) << 3)), start = <i32> bounds;
    setCell(cells, buffer + start, <i32> (bounds >> 32) - start, start < 0 ? NULL : TEXT);
  }
}
