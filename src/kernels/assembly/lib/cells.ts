// The cells of a column, as `Column.cells` gives them. src/data/cells.ts describes them.

export const CELL_BYTES: usize = 8;
export const NULL: u32 = 0, TEXT: u32 = 1, NUMBER: u32 = 2, JSON: u32 = 3;

const KIND_SHIFT: u32 = 29;

export function cellStart(cell: usize): usize {
  return load<u32>(cell);
}

export function cellLength(cell: usize): u32 {
  return load<u32>(cell, 4) & (1 << KIND_SHIFT) - 1;
}

export function cellKind(cell: usize): u32 {
  return load<u32>(cell, 4) >> KIND_SHIFT;
}

export function setCell(cell: usize, start: usize, length: usize, kind: u32): void {
  store<u64>(cell, cellOf(start, length, kind));
}

/** Both words of a cell, which one access reads or writes. */
export function cellOf(start: usize, length: usize, kind: u32): u64 {
  return <u64> start | <u64> (<u32> length | kind << KIND_SHIFT) << 32;
}

export function startIn(words: u64): usize {
  return <usize> words;
}

export function lengthIn(words: u64): u32 {
  return <u32> (words >> 32) & (1 << KIND_SHIFT) - 1;
}

export function kindIn(words: u64): u32 {
  return <u32> (words >> 32 + KIND_SHIFT);
}

/** Adds an index to a list of those that are left to TypeScript, and gives the list's new end. */
export function leave(index: u32, list: usize): usize {
  store<u32>(list, index);
  return list + 4;
}
