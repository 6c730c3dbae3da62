// Tests on four bytes at once. Each gives a word with the top bit set in the bytes that match. A borrow may also set
// it in a byte above a real match, so only the lowest hit is sure.

export const HIGH_BITS = 0x80808080 | 0;
export const EVERY_BYTE = 0x01010101;

/** The bytes of `word` that are `"`, `\` or a control character: those that JSON text must escape. */
export function jsonSpecials(word: number): number {
  return ((word ^ 0x22222222) - EVERY_BYTE | (word ^ 0x5c5c5c5c) - EVERY_BYTE | word - 0x20202020) & ~word & HIGH_BITS;
}

/** The bytes of `word` that are the delimiter (given in all four bytes), `"`, or CR and below. */
export function csvSpecials(word: number, delimiters: number): number {
  return ((word ^ delimiters) - EVERY_BYTE | (word ^ 0x22222222) - EVERY_BYTE | word - 0x0e0e0e0e) & ~word & HIGH_BITS;
}

/** The index of the lowest byte that a test hit. */
export function firstHit(hits: number): number {
  return 31 - Math.clz32(hits & -hits) >> 3;
}

export function countByte(view: DataView, start: number, end: number, byte: number): number {
  const pattern = Math.imul(byte, EVERY_BYTE);
  let count = 0, at = start;
  for (; at + 4 <= end; at += 4) {
    const word = view.getInt32(at, true) ^ pattern;
    count += Math.imul((~((word & 0x7f7f7f7f) + 0x7f7f7f7f | word) & HIGH_BITS) >>> 7, EVERY_BYTE) >>> 24;
  }
  for (; at < end; at++) if (view.getUint8(at) === byte) count++;
  return count;
}

/** Whether two padded buffers hold the same `length` bytes. */
export function sameBytes(a: DataView, aStart: number, b: DataView, length: number): boolean {
  let at = 0;
  for (; at + 4 < length; at += 4) if (a.getInt32(aStart + at, true) !== b.getInt32(at, true)) return false;
  return length === 0 || (a.getInt32(aStart + at, true) ^ b.getInt32(at, true)) << 8 * (at + 4 - length) === 0;
}
