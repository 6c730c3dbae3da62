// Where the parts of a packed row lie. src/formats/packed/pack.ts describes them.

export const KEY_SIZE_AT: usize = 4, KEY_AT: usize = 8;
export const POSITION_AT: usize = 4, LINE_AT: usize = 12, CELLS_AT: usize = 16;
export const SHORT: u32 = 0x80, LONG: u32 = 0xff;

/** Copies 64 bytes at a time, so that most rows end the loop alike. It may read and overwrite up to 63 bytes more. */
export function copyRow(from: usize, length: usize, to: usize): void {
  for (const end = from + length; from < end; from += 64, to += 64) {
    v128.store(to, v128.load(from));
    v128.store(to, v128.load(from, 16), 16);
    v128.store(to, v128.load(from, 32), 32);
    v128.store(to, v128.load(from, 48), 48);
  }
}
