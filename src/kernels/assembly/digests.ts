// MD5 (RFC 1321) and SHA-256 (FIPS 180-4). Each pads its message where it lies, so it needs 80 bytes of room behind it.
// The digest then takes the place of the message.

/** Appends a one bit, zeros and the 8 bytes of `trailer` up to a multiple of 64 bytes, and gives the new end. */
function pad(start: usize, length: usize, trailer: u64): usize {
  const end = start + (length + 72 & ~63);
  for (let at = start + length; at < end - 8; at += 16) v128.store(at, i64x2.splat(0));
  store<u8>(start + length, 0x80);
  store<u64>(end - 8, trailer);
  return end;
}

/** The word of the block and the sine that a step of MD5 adds. */
function addend(block: usize, word: u32, sines: usize, step: u32): u32 {
  return load<u32>(block + ((word & 15) << 2)) + load<u32>(sines + (step << 2));
}

/** `sines` has the 64 constants of the steps. */
export function md5(start: usize, length: usize, sines: usize): void {
  const end = pad(start, length, <u64> length << 3);
  let a: u32 = 0x67452301, b: u32 = 0xefcdab89, c: u32 = 0x98badcfe, d: u32 = 0x10325476;
  for (let block = start; block < end; block += 64) {
    const a0 = a, b0 = b, c0 = c, d0 = d;
    let i: u32 = 0;
    for (; i < 16; i += 4) {
      a = b + rotl<u32>(a + addend(block, i, sines, i) + (d ^ b & (c ^ d)), 7);
      d = a + rotl<u32>(d + addend(block, i + 1, sines, i + 1) + (c ^ a & (b ^ c)), 12);
      c = d + rotl<u32>(c + addend(block, i + 2, sines, i + 2) + (b ^ d & (a ^ b)), 17);
      b = c + rotl<u32>(b + addend(block, i + 3, sines, i + 3) + (a ^ c & (d ^ a)), 22);
    }
    for (; i < 32; i += 4) {
      a = b + rotl<u32>(a + addend(block, 5 * i + 1, sines, i) + (c & ~d) + (b & d), 5);
      d = a + rotl<u32>(d + addend(block, 5 * i + 6, sines, i + 1) + (b & ~c) + (a & c), 9);
      c = d + rotl<u32>(c + addend(block, 5 * i + 11, sines, i + 2) + (a & ~b) + (d & b), 14);
      b = c + rotl<u32>(b + addend(block, 5 * i + 16, sines, i + 3) + (d & ~a) + (c & a), 20);
    }
    for (; i < 48; i += 4) {
      a = b + rotl<u32>(a + addend(block, 3 * i + 5, sines, i) + (c ^ d ^ b), 4);
      d = a + rotl<u32>(d + addend(block, 3 * i + 8, sines, i + 1) + (b ^ c ^ a), 11);
      c = d + rotl<u32>(c + addend(block, 3 * i + 11, sines, i + 2) + (a ^ b ^ d), 16);
      b = c + rotl<u32>(b + addend(block, 3 * i + 14, sines, i + 3) + (d ^ a ^ c), 23);
    }
    for (; i < 64; i += 4) {
      a = b + rotl<u32>(a + addend(block, 7 * i, sines, i) + (c ^ (b | ~d)), 6);
      d = a + rotl<u32>(d + addend(block, 7 * i + 7, sines, i + 1) + (b ^ (a | ~c)), 10);
      c = d + rotl<u32>(c + addend(block, 7 * i + 14, sines, i + 2) + (a ^ (d | ~b)), 15);
      b = c + rotl<u32>(b + addend(block, 7 * i + 21, sines, i + 3) + (d ^ (c | ~a)), 21);
    }
    a += a0, b += b0, c += c0, d += d0;
  }
  v128.store(start, i32x4(a, b, c, d));
}

function byteSwapped(words: v128): v128 {
  return i8x16.shuffle(words, words, 3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12);
}

/** Two rotations and a shift of each word, combined. */
function smallSigma(words: v128, first: i32, second: i32, shift: i32): v128 {
  const right = v128.xor(i32x4.shr_u(words, first), i32x4.shr_u(words, second));
  const left = v128.xor(i32x4.shl(words, 32 - first), i32x4.shl(words, 32 - second));
  return v128.xor(v128.xor(right, left), i32x4.shr_u(words, shift));
}

function lastThreeAndFirst(a: v128, b: v128): v128 {
  return i32x4.shuffle(a, b, 1, 2, 3, 4);
}

/** The next four words of the schedule, from the sixteen before them. The last two depend on the first two. */
function nextWords(w0: v128, w1: v128, w2: v128, w3: v128): v128 {
  const zero = i64x2.splat(0);
  let words = i32x4.add(i32x4.add(w0, smallSigma(lastThreeAndFirst(w0, w1), 7, 18, 3)), lastThreeAndFirst(w2, w3));
  words = i32x4.add(words, smallSigma(i64x2.shuffle(w3, zero, 1, 2), 17, 19, 10));
  return i32x4.add(words, smallSigma(i64x2.shuffle(zero, words, 0, 2), 17, 19, 10));
}

/** The part of a round that comes from the last four of its eight words. */
function choice(e: u32, f: u32, g: u32, h: u32, word: u32): u32 {
  return h + word + (g ^ e & (f ^ g)) + (rotr<u32>(e, 6) ^ rotr<u32>(e, 11) ^ rotr<u32>(e, 25));
}

function majority(a: u32, b: u32, c: u32): u32 {
  return (b ^ (a ^ b) & (b ^ c)) + (rotr<u32>(a, 2) ^ rotr<u32>(a, 13) ^ rotr<u32>(a, 22));
}

/** `roots` has the 64 constants of the rounds, and then the 8 words of the first state. */
export function sha256(start: usize, length: usize, roots: usize): void {
  const end = pad(start, length, bswap<u64>(<u64> length << 3));
  let low = v128.load(roots, 256), high = v128.load(roots, 272);
  for (let block = start; block < end; block += 64) {
    let w0 = byteSwapped(v128.load(block)), w1 = byteSwapped(v128.load(block, 16));
    let w2 = byteSwapped(v128.load(block, 32)), w3 = byteSwapped(v128.load(block, 48));
    let a: u32 = i32x4.extract_lane(low, 0), b: u32 = i32x4.extract_lane(low, 1);
    let c: u32 = i32x4.extract_lane(low, 2), d: u32 = i32x4.extract_lane(low, 3);
    let e: u32 = i32x4.extract_lane(high, 0), f: u32 = i32x4.extract_lane(high, 1);
    let g: u32 = i32x4.extract_lane(high, 2), h: u32 = i32x4.extract_lane(high, 3);
    for (let at: usize = 0; at < 256; at += 16) {
      const words = i32x4.add(w0, v128.load(roots + at)), next = at < 192 ? nextWords(w0, w1, w2, w3) : w0;
      w0 = w1, w1 = w2, w2 = w3, w3 = next;
      h = choice(e, f, g, h, i32x4.extract_lane(words, 0)), d += h, h += majority(a, b, c);
      g = choice(d, e, f, g, i32x4.extract_lane(words, 1)), c += g, g += majority(h, a, b);
      f = choice(c, d, e, f, i32x4.extract_lane(words, 2)), b += f, f += majority(g, h, a);
      e = choice(b, c, d, e, i32x4.extract_lane(words, 3)), a += e, e += majority(f, g, h);
      // After four rounds, the two halves of the state have changed places.
      const a0 = a, b0 = b, c0 = c, d0 = d;
      a = e, b = f, c = g, d = h, e = a0, f = b0, g = c0, h = d0;
    }
    low = i32x4.add(low, i32x4(a, b, c, d));
    high = i32x4.add(high, i32x4(e, f, g, h));
  }
  v128.store(start, byteSwapped(low));
  v128.store(start, byteSwapped(high), 16);
}

/** Respells bytes in place as two hexadecimal digits each. It writes up to 30 bytes behind those. */
export function toHex(start: usize, length: u32): void {
  const digits = i8x16(48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 97, 98, 99, 100, 101, 102);
  for (let at = <i32> (length - 1 & ~15); at >= 0; at -= 16) {
    const bytes = v128.load(start + at);
    const high = i8x16.swizzle(digits, i8x16.shr_u(bytes, 4));
    const low = i8x16.swizzle(digits, v128.and(bytes, i8x16.splat(15)));
    v128.store(start + 2 * at, i8x16.shuffle(high, low, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
    v128.store(
      start + 2 * at,
      i8x16.shuffle(high, low, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31),
      16,
    );
  }
}
