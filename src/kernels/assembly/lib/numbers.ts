// Plain numbers: an optional minus, digits with no needless zero in front, and perhaps a point and more digits.
import { POWERS_OF_TEN } from "./constants";
import { firstBytes, maskOf, maskOfRange, MINUS, POINT, splat, ZERO } from "./vectors";

/** Every decimal of this many digits survives a trip through a double. */
export const SHORT: u32 = 15;

/** Whether the masks of `length` bytes, the first of which is `first`, are those of a plain number without its sign. */
export function isPlain(digits: u32, points: u32, length: u32, first: u32): bool {
  // A point stands between two digits, and a zero in front stands alone.
  const misplaced = points & ~(digits << 1 & digits >> 1) | <u32> (first == ZERO) << 1 & digits;
  return ((digits | points) ^ ((<u32> 1 << length) - 1 | 1) | points & points - 1 | misplaced) == 0;
}

/** The value of a plain number with up to `SHORT` digits, and NaN for anything else. */
export function shortNumber(start: usize, length: u32, point: u32, constants: usize): f64 {
  const minus = <u32> (<u32> load<u8>(start) == MINUS);
  length -= minus;
  const bytes = v128.load(start + minus), all = firstBytes(length), points = maskOf(bytes, splat(point)) & all;
  if (length - popcnt(points) > SHORT || length > 16) return NaN;
  if (!isPlain(maskOfRange(bytes, ZERO, 10) & all, points, length, i8x16.extract_lane_u(bytes, 0))) return NaN;

  const pointAt = 31 - <i32> clz(points), units = unitsOf(bytes, length, pointAt);
  let size = <f64> <i64> units;
  if (points) size /= load<f64>(constants + (length - 1 - pointAt << 3), POWERS_OF_TEN);
  return reinterpret<f64>(reinterpret<u64>(size) | <u64> minus << 63);
}

/** The whole number that up to 16 bytes spell without their point. `pointAt` is -1 if they have none. */
export function unitsOf(bytes: v128, length: u32, pointAt: i32): u64 {
  // The digits move to the end of the vector, and those before the point one further. Zeros come in ahead of them.
  const places = i8x16.add(i8x16(-16, -15, -14, -13, -12, -11, -10, -9, -8, -7, -6, -5, -4, -3, -2, -1), splat(length));
  const digits = i8x16.swizzle(i8x16.sub(bytes, splat(ZERO)), i8x16.add(places, i8x16.le_s(places, splat(pointAt))));
  const pairs = i16x8.shr_u(i16x8.mul(digits, i16x8.splat(10 << 8 | 1)), 8);
  const fours = i32x4.dot_i16x8_s(pairs, i32x4.splat(1 << 16 | 100));
  const eights = i32x4.dot_i16x8_s(i16x8.narrow_i32x4_s(fours, fours), i32x4.splat(1 << 16 | 10000));
  const both = i64x2.extract_lane(eights, 0);
  return (both & 0xffffffff) * 100000000 + (both >> 32);
}

/** Whether the text is a short plain number that is spelt as JavaScript would. Without `hasPoints` it must be whole. */
export function isOwnKey(start: usize, length: u32, hasPoints: bool): bool {
  const minus = <u32> (<u32> load<u8>(start) == MINUS);
  const size = length - minus, all = firstBytes(size), bytes = v128.load(start + minus);
  const points = maskOf(bytes, splat(POINT)) & all & -<u32> hasPoints, digits = maskOfRange(bytes, ZERO, 10) & all;
  const nonzero = maskOfRange(bytes, ZERO + 1, 9) & all;
  // A fraction ends in no zero and is at least a millionth, and zero has no sign.
  const isShortest = points ? nonzero > all >> 1 && ctz(nonzero) < 8 : (nonzero | minus ^ 1) != 0;
  return size <= SHORT && isShortest && isPlain(digits, points, size, i8x16.extract_lane_u(bytes, 0));
}
