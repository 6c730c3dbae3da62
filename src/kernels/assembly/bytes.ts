// Kernels on runs of bytes, whatever they hold.
import { firstBytes, maskOf, maskOf64, splat } from "./lib/vectors";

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
  const bytes = splat(byte);
  let at: usize = 0;
  for (; at + 16 <= length; at += 16) v128.store(to + at, bytes);
  for (; at < length; at++) store<u8>(to + at, byte);
}

export function countByte(start: usize, end: usize, byte: u32): u32 {
  const wanted = splat(byte);
  let count: u32 = 0;
  for (; start + 64 <= end; start += 64) {
    const a = v128.load(start), b = v128.load(start, 16), c = v128.load(start, 32), d = v128.load(start, 48);
    count += <u32> popcnt(maskOf64(a, b, c, d, wanted));
  }
  for (; start < end; start += 16) count += popcnt(maskOf(v128.load(start), wanted) & firstBytes(end - start));
  return count;
}

// The faults that two neighbouring bytes can show, by the method of Keiser and Lemire. Each nibble rules some out.
const TOO_SHORT: i8 = 1, TOO_LONG: i8 = 2, OVERLONG_3: i8 = 4, TOO_LARGE: i8 = 8, SURROGATE: i8 = 16;
const OVERLONG_2: i8 = 32, OVERLONG_4_OR_TOO_LARGE: i8 = 64, TWO_CONTINUATIONS: i8 = -128;
const ANY_LOW: i8 = TOO_SHORT | TOO_LONG | TWO_CONTINUATIONS;
const HIGH_LEAD: i8 = ANY_LOW | TOO_LARGE | OVERLONG_4_OR_TOO_LARGE;
const CONTINUATION: i8 = TOO_LONG | OVERLONG_2 | TWO_CONTINUATIONS;

// deno-fmt-ignore
/** Zero where the 16 bytes go on from those `before` them as UTF-8 must. */
function faultsIn(before: v128, bytes: v128): v128 {
  const low = splat(0x0f);
  const back1 = i8x16.shuffle(before, bytes, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30);
  const back2 = i8x16.shuffle(before, bytes, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29);
  const back3 = i8x16.shuffle(before, bytes, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28);
  const byFirstHigh = i8x16.swizzle(i8x16(
    TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG, TOO_LONG,
    TWO_CONTINUATIONS, TWO_CONTINUATIONS, TWO_CONTINUATIONS, TWO_CONTINUATIONS,
    TOO_SHORT | OVERLONG_2, TOO_SHORT, TOO_SHORT | OVERLONG_3 | SURROGATE, TOO_SHORT | TOO_LARGE | OVERLONG_4_OR_TOO_LARGE,
  ), v128.and(i16x8.shr_u(back1, 4), low));
  const byFirstLow = i8x16.swizzle(i8x16(
    ANY_LOW | OVERLONG_2 | OVERLONG_3 | OVERLONG_4_OR_TOO_LARGE, ANY_LOW | OVERLONG_2, ANY_LOW, ANY_LOW,
    ANY_LOW | TOO_LARGE, HIGH_LEAD, HIGH_LEAD, HIGH_LEAD,
    HIGH_LEAD, HIGH_LEAD, HIGH_LEAD, HIGH_LEAD, HIGH_LEAD, HIGH_LEAD | SURROGATE, HIGH_LEAD, HIGH_LEAD,
  ), v128.and(back1, low));
  const bySecondHigh = i8x16.swizzle(i8x16(
    TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT,
    CONTINUATION | OVERLONG_3 | OVERLONG_4_OR_TOO_LARGE, CONTINUATION | OVERLONG_3 | TOO_LARGE,
    CONTINUATION | SURROGATE | TOO_LARGE, CONTINUATION | SURROGATE | TOO_LARGE,
    TOO_SHORT, TOO_SHORT, TOO_SHORT, TOO_SHORT,
  ), v128.and(i16x8.shr_u(bytes, 4), low));
  // Two continuations are right exactly where a lead of three or four bytes stands before them.
  const mustContinue = v128.or(i8x16.sub_sat_u(back2, splat(0x60)), i8x16.sub_sat_u(back3, splat(0x70)));
  return v128.xor(v128.and(v128.and(byFirstHigh, byFirstLow), bySecondHigh), v128.and(mustContinue, splat(0x80)));
}

export function isUtf8(start: usize, end: usize): bool {
  let before = splat(0), faults = splat(0);
  for (; start + 64 <= end; start += 64) {
    const a = v128.load(start), b = v128.load(start, 16), c = v128.load(start, 32), d = v128.load(start, 48);
    if (i8x16.bitmask(v128.or(v128.or(v128.or(before, a), b), v128.or(c, d))) == 0) continue;
    faults = v128.or(v128.or(faults, faultsIn(before, a)), faultsIn(a, b));
    faults = v128.or(v128.or(faults, faultsIn(b, c)), faultsIn(c, d));
    before = d;
  }
  // What lies behind the end counts as zeros, of which there is at least one to show an unfinished character.
  const places = i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  for (; start <= end; start += 16) {
    const bytes = v128.and(v128.load(start), i8x16.lt_s(places, splat(<u32> (end - start))));
    faults = v128.or(faults, faultsIn(before, bytes));
    before = bytes;
  }
  return !v128.any_true(faults);
}
