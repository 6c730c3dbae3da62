// Hashes keys for the sketch that counts distinct values, and tallies them for `describe`.
// src/components/grouping/approx_distinct.ts says what a code is.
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

/** The words that `tally` has for each distinct value. src/components/describe/distinct_values.ts has the same numbers. */
const HASH: usize = 0, COUNT: usize = 8, OTHER_COUNT: usize = 16, OTHER_ROW: usize = 20, ENTRY_BYTES: usize = 24;

/**
 * Lists the distinct values of some cells in `entries`, by their hashes alone, and gives how many they are. Each has the count
 * of its rows and the first of them, and the same for those of its rows whose number is NaN. `numbers` is by row, and `picked`
 * gets them by cell. `slots` has room for `mask + 1` words, which is a power of two above the count.
 */
export function tally(
  cells: usize,
  rows: usize,
  count: u32,
  numbers: usize,
  picked: usize,
  slots: usize,
  mask: u32,
  entries: usize,
): u32 {
  for (let at: u32 = 0; at <= mask; at += 4) v128.store(slots + (at << 2), i32x4.splat(0));
  // Hashing in a loop of its own lets the processor work on several cells at once.
  for (let i: u32 = 0; i < count; i++) store<u64>(picked + (i << 3), hashOf(load<u64>(cells + i * CELL_BYTES)));
  let end = entries;
  for (let i: u32 = 0; i < count; i++) {
    const hash = load<u64>(picked + (i << 3)),
      row = load<u32>(rows + (i << 2)),
      number = load<f64>(numbers + (row << 3));
    store<f64>(picked + (i << 3), number);
    let slot = <u32> hash & mask, entry: usize;
    while ((entry = load<u32>(slots + (slot << 2))) && load<u64>(entry, HASH) != hash) slot = slot + 1 & mask;
    if (!entry) {
      store<u32>(slots + (slot << 2), entry = end);
      store<u64>(entry, hash, HASH);
      v128.store(entry, i32x4(0, row, 0, row), COUNT);
      end += ENTRY_BYTES;
    }
    store<u32>(entry, load<u32>(entry, COUNT) + 1, COUNT);
    if (number == number) continue;
    store<u64>(entry, <u64> (load<u32>(entry, OTHER_COUNT) + 1) | <u64> row << 32, OTHER_COUNT);
  }
  return <u32> ((end - entries) / ENTRY_BYTES);
}

/** Lists the index, a row and the count of the entries that have rows without a number, and gives how many they are. */
export function listOthers(entries: usize, count: u32, indexes: usize, rows: usize, counts: usize): u32 {
  let at: usize = 0;
  for (let i: u32 = 0; i < count; i++, entries += ENTRY_BYTES) {
    const others = load<u32>(entries, OTHER_COUNT);
    store<u32>(indexes + at, i);
    store<u32>(rows + at, load<u32>(entries, OTHER_ROW));
    store<u32>(counts + at, others);
    at += <usize> (others != 0) << 2;
  }
  return <u32> (at >> 2);
}

/** Lists the codes of the entries whose count is not zero, and gives how many they are. */
export function listCodes(entries: usize, count: u32, codes: usize): u32 {
  let at: usize = 0;
  for (let i: u32 = 0; i < count; i++, entries += ENTRY_BYTES) {
    store<u32>(codes + at, codeOf(load<u64>(entries, HASH)));
    at += <usize> (load<u32>(entries, COUNT) != 0) << 2;
  }
  return <u32> (at >> 2);
}

/** Lists the indexes of the entries whose count is above `least`, until there are more than `most`. It gives how many it has. */
export function listCommon(entries: usize, count: u32, least: u32, most: u32, indexes: usize): u32 {
  let found: u32 = 0;
  for (let i: u32 = 0; i < count && found <= most; i++, entries += ENTRY_BYTES) {
    store<u32>(indexes + (found << 2), i);
    found += <u32> (load<u32>(entries, COUNT) > least);
  }
  return found;
}
