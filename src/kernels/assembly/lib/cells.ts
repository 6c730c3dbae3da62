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
  store<u32>(cell, start);
  store<u32>(cell, <u32> length | kind << KIND_SHIFT, 4);
}
