// Tests on four bytes at once. Each gives a word with the top bit set in the bytes that match. A borrow may also set
// it in a byte above a real match, so only the lowest hit is sure.

export const HIGH_BITS = 0x80808080 | 0;
export const EVERY_BYTE = 0x01010101;

/**
 * The bytes of `word` that are `"`, a control character, or the byte that fills `pattern`. Flipping one bit puts the
 * quote right behind the control characters, so that one comparison finds both.
 */
export function specials(word: number, pattern: number): number {
  return ((word ^ 0x02020202) - 0x21212121 | (word ^ pattern) - 0x01010101) & ~word & 0x80808080;
}

/** As a `pattern`, it makes `specials` find what JSON text must escape. */
export const BACKSLASHES = 0x5c5c5c5c;

/** The index of the lowest byte that a test hit. */
export function firstHit(hits: number): number {
  return 31 - Math.clz32(hits & -hits) >> 3;
}

/** The first of the `specials` from `start` on, or any place from `end` on. */
export function endOfPlain(view: DataView, start: number, end: number, pattern: number): number {
  for (let at = start; at < end; at += 4) {
    const hits = specials(view.getInt32(at, true), pattern);
    if (hits !== 0) return at + firstHit(hits);
  }
  return end;
}

/** Whether two padded buffers hold the same `length` bytes. */
export function sameBytes(a: DataView, aStart: number, b: DataView, length: number): boolean {
  let at = 0;
  for (; at + 4 < length; at += 4) if (a.getInt32(aStart + at, true) !== b.getInt32(at, true)) return false;
  return length === 0 || (a.getInt32(aStart + at, true) ^ b.getInt32(at, true)) << 8 * (at + 4 - length) === 0;
}

/** It may also look at the padding behind `end`. */
export function mayHoldByte(view: DataView, start: number, end: number, byte: number): boolean {
  const pattern = Math.imul(byte, EVERY_BYTE);
  for (let at = start; at < end; at = at + 8 | 0) {
    const a = view.getInt32(at, true) ^ pattern, b = view.getInt32(at + 4 | 0, true) ^ pattern;
    if ((a - 0x01010101 & ~a | b - 0x01010101 & ~b) & 0x80808080) return true;
  }
  return false;
}
