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
