// Hashes keys for the sketch that counts distinct values. src/components/grouping/approx_distinct.ts says what a code is.
// Sketches are stored, so this hash must never change.
import { CELL_BYTES, JSON, kindIn, lengthIn, NULL, startIn } from "./lib/cells";

const KEY_END: u32 = 0xff, RANK_BITS: u32 = 6, MOST_ZEROS: u32 = 25;

/** The finalizer of SplitMix64. */
function mix(word: u64): u64 {
  word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
  word = (word ^ word >> 27) * 0x94d049bb133111eb;
  return word ^ word >> 31;
}

/** The cell is in the spelling `key`. Equal keys of any kind have the same hash. */
function hashOf(cell: u64): u64 {
  let at = startIn(cell), length = lengthIn(cell);
  if (kindIn(cell) == JSON && <u32> load<u8>(at + length - 1) == KEY_END) length--;
  let hash = <u64> (length + 1) * 0x9e3779b97f4a7c15;
  for (; length > 8; at += 8, length -= 8) hash = mix(hash ^ load<u64>(at));
  return mix(hash ^ (length ? load<u64>(at) << <u64> (64 - 8 * length) : 0));
}

function codeOf(hash: u64): u32 {
  return <u32> (hash >> 32) >> RANK_BITS << RANK_BITS | min<u32>(clz(<u32> hash), MOST_ZEROS) + 1;
}

/** Gives each cell a code. That of `NULL` is zero. */
export function codes(cells: usize, count: u32, out: usize): void {
  for (let i: u32 = 0; i < count; i++) {
    const cell = load<u64>(cells + i * CELL_BYTES);
    store<u32>(out + (i << 2), kindIn(cell) == NULL ? 0 : codeOf(hashOf(cell)));
  }
}

/** Gives each of the cells at `indexes` a code, and 53 bits of its hash as a double, which few keys would share. */
export function identify(cells: usize, indexes: usize, count: u32, codes: usize, fingerprints: usize): void {
  for (let i: u32 = 0; i < count; i++) {
    const hash = hashOf(load<u64>(cells + load<u32>(indexes + (i << 2)) * CELL_BYTES));
    store<u32>(codes + (i << 2), codeOf(hash));
    store<f64>(fingerprints + (i << 3), <f64> <i64> (hash >> 11));
  }
}
