/** Eight times the character `0`. */
export const ZEROS: u64 = 0x3030303030303030;

/**
 * The eight digits of a number below 10 ** 8 as bytes from 0 to 9, the first lowest. It divides by 10,000, then both
 * halves by 100, then all four quarters by 10, as multiplications.
 */
export function eightDigits(number: u32): u64 {
  const high = number / 10000, halves = <u64> high | <u64> (number - high * 10000) << 32;
  const hundreds = halves * 5243 >> 19 & 0x7f0000007f, pairs = hundreds | halves - hundreds * 100 << 16;
  const tens = pairs * 103 >> 10 & 0x000f000f000f000f;
  return tens | pairs - tens * 10 << 8;
}

/** `eightDigits` of the low words of both halves of a vector. */
export function sixteenDigits(halves: v128): v128 {
  const numbers = i32x4.shuffle(halves, halves, 0, 2, 0, 2);
  const highs = i64x2.shr_u(i64x2.extmul_low_i32x4_u(numbers, i32x4.splat(0xd1b71759)), 45);
  const fours = v128.or(highs, i64x2.shl(i32x4.sub(halves, i32x4.dot_i16x8_s(highs, i32x4.splat(10000))), 32));
  const hundreds = i32x4.shr_u(i32x4.dot_i16x8_s(fours, i32x4.splat(5243)), 19);
  const pairs = v128.or(hundreds, i32x4.shl(i16x8.sub(fours, i16x8.mul(hundreds, i16x8.splat(100))), 16));
  const tens = i16x8.shr_u(i16x8.mul(pairs, i16x8.splat(103)), 10);
  return v128.or(tens, i16x8.shl(i16x8.sub(pairs, i16x8.mul(tens, i16x8.splat(10))), 8));
}
