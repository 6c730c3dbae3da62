// Kernels on runs of bytes, whatever they hold.

/** Copies exactly `length` bytes. */
export function copy(from: usize, length: usize, to: usize): void {
  let at: usize = 0;
  for (; at + 32 <= length; at += 32) {
    v128.store(to + at, v128.load(from + at));
    v128.store(to + at, v128.load(from + at, 16), 16);
  }
  for (; at < length; at++) store<u8>(to + at, load<u8>(from + at));
}

/** Sets exactly `length` bytes. */
export function fill(to: usize, length: usize, byte: u32): void {
  const bytes = i8x16.splat(<i8> byte);
  let at: usize = 0;
  for (; at + 16 <= length; at += 16) v128.store(to + at, bytes);
  for (; at < length; at++) store<u8>(to + at, byte);
}
