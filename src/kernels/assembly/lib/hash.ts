import { splat } from "./vectors";

const ODD_1: u64 = 0x9e3779b97f4a7c15, ODD_2: u64 = 0xc2b2ae3d27d4eb4f;

function mix(hash: u64, bytes: v128): u64 {
  hash = (hash ^ <u64> i64x2.extract_lane(bytes, 0)) * ODD_1;
  hash = (hash ^ hash >> 32 ^ <u64> i64x2.extract_lane(bytes, 1)) * ODD_2;
  return hash ^ hash >> 32;
}

/**
 * A hash whose lowest byte is never zero. Hashes are not stored, so this is free to change. It takes 32 bytes at a
 * time, so that for most keys there is no loop whose end the processor could mispredict.
 */
export function hashBytes(start: usize, length: u32): u32 {
  let hash = <u64> length;
  for (; length > 32; start += 32, length -= 32) hash = mix(mix(hash, v128.load(start)), v128.load(start, 16));
  const places = i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), count = splat(length);
  hash = mix(hash, v128.and(v128.load(start), i8x16.lt_s(places, count)));
  hash = mix(hash, v128.and(v128.load(start, 16), i8x16.lt_s(i8x16.add(places, splat(16)), count)));
  const high = <u32> (hash * ODD_1 >> 32);
  return high | <u32> ((high & 0xff) == 0);
}
