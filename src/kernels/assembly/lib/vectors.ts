// Tests on 16 or 64 bytes at once. A mask has one bit for each byte, the lowest for the first.

export const TAB: u32 = 0x09, LF: u32 = 0x0a, CR: u32 = 0x0d, SPACE: u32 = 0x20, QUOTE: u32 = 0x22;
export const MINUS: u32 = 0x2d, POINT: u32 = 0x2e, ZERO: u32 = 0x30, BACKSLASH: u32 = 0x5c;

export function splat(byte: u32): v128 {
  return i8x16.splat(<i8> byte);
}

export function maskOf(bytes: v128, wanted: v128): u32 {
  return i8x16.bitmask(i8x16.eq(bytes, wanted));
}

export function maskOf64(a: v128, b: v128, c: v128, d: v128, wanted: v128): u64 {
  return <u64> (maskOf(a, wanted) | maskOf(b, wanted) << 16) |
    <u64> (maskOf(c, wanted) | maskOf(d, wanted) << 16) << 32;
}

/** The mask of the bytes from `first` to `first + count - 1`. Moving them to the lowest signed values takes one test. */
export function maskOfRange(bytes: v128, first: u32, count: u32): u32 {
  return i8x16.bitmask(i8x16.lt_s(i8x16.add(bytes, splat(0x80 - first)), splat(0x80 + count)));
}

/** The mask of the first `count` bytes of a vector, or of all. */
export function firstBytes(count: usize): u32 {
  return (<u32> 1 << min<u32>(<u32> count, 16)) - 1;
}

/** Each bit becomes the parity of the bits up to it, which turns the mask of quotes into that of what they enclose. */
export function prefixXor(mask: u64): u64 {
  mask ^= mask << 1;
  mask ^= mask << 2;
  mask ^= mask << 4;
  mask ^= mask << 8;
  mask ^= mask << 16;
  return mask ^ mask << 32;
}

/** It may read and overwrite up to 16 bytes more. */
export function copyPadded(from: usize, length: usize, to: usize): void {
  v128.store(to, v128.load(from));
  for (let at: usize = 16; at < length; at += 16) v128.store(to + at, v128.load(from + at));
}

export function areSame(a: usize, b: usize, length: usize): bool {
  for (; length > 16; a += 16, b += 16, length -= 16) {
    if (maskOf(v128.load(a), v128.load(b)) != 0xffff) return false;
  }
  return ctz(~maskOf(v128.load(a), v128.load(b))) >= <u32> length;
}
