// The hash table behind src/data/key_table.ts, which lays out its memory and makes room before keys are added.
//
// A bucket is one cache line: twelve tags, a flag that it has overflowed into the next bucket, and twelve ids. A tag is the
// lowest byte of a key's hash, or zero for a free slot, so one comparison finds the candidates in a bucket. Each id has an
// entry with the offset of its key and its hash, which is zero once the key is deleted.
import { isWorthWarming, warm } from "./lib/cache";
import { hashBytes } from "./lib/hash";
import { copyPadded, maskOf, splat } from "./lib/vectors";

/** The words of the table's header. Those for its parts are offsets from the header. */
const SIZE: usize = 0, KEYS: usize = 4, ENTRIES: usize = 8, BUCKETS: usize = 12, BUCKET_COUNT: usize = 16;
const UNUSED: usize = 20;

const SLOTS: u32 = 0xfff, OVERFLOW: usize = 15, IDS: usize = 16, BUCKET_BYTES: usize = 64;
/** So few keys that what one pass fetches is still in the cache for the next. */
const RUN: u32 = 256;

function partOf(table: usize, word: usize): usize {
  return table + load<u32>(table + word);
}

function homeOf(hash: u32, buckets: usize, bucketCount: u32): usize {
  return buckets + (<usize> (<u64> hash * bucketCount >> 32) << 6);
}

function nextOf(bucket: usize, buckets: usize, bucketCount: u32): usize {
  return bucket + BUCKET_BYTES == buckets + (bucketCount << 6) ? buckets : bucket + BUCKET_BYTES;
}

/** It takes 32 bytes at a time for the reason that `hashBytes` does. */

function areEqual(a: usize, b: usize, length: u32): bool {
  while (true) {
    const same = ctz(~(maskOf(v128.load(a), v128.load(b)) | maskOf(v128.load(a, 16), v128.load(b, 16)) << 16));
    if (same >= length) return true;
    if (same < 32) return false;
    a += 32, b += 32, length -= 32;
  }
}

function search(
  key: usize,
  length: u32,
  hash: u32,
  keys: usize,
  entries: usize,
  buckets: usize,
  bucketCount: u32,
): i32 {
  let bucket = homeOf(hash, buckets, bucketCount);
  while (true) {
    const tags = v128.load(bucket);
    for (let candidates = maskOf(tags, splat(hash)) & SLOTS; candidates; candidates &= candidates - 1) {
      const id = load<u32>(bucket + (ctz(candidates) << 2), IDS), entry = v128.load(entries + (id << 3));
      const start = <u32> i32x4.extract_lane(entry, 0), end = <u32> i32x4.extract_lane(entry, 2);
      if (<u32> i32x4.extract_lane(entry, 1) == hash && end - start == length && areEqual(keys + start, key, length)) {
        return id;
      }
    }
    if (!i8x16.extract_lane_u(tags, <u8> OVERFLOW)) return -1;
    bucket = nextOf(bucket, buckets, bucketCount);
  }
}

function place(id: u32, hash: u32, buckets: usize, bucketCount: u32): void {
  let bucket = homeOf(hash, buckets, bucketCount), free: u32;
  for (; !(free = maskOf(v128.load(bucket), splat(0)) & SLOTS); bucket = nextOf(bucket, buckets, bucketCount)) {
    store<u8>(bucket, 1, OVERFLOW);
  }
  store<u8>(bucket + ctz(free), hash);
  store<u32>(bucket + (ctz(free) << 2), id, IDS);
}

function insert(table: usize, key: usize, length: u32, hash: u32): u32 {
  const id = load<u32>(table, SIZE), entry = partOf(table, ENTRIES) + (id << 3), start = load<u32>(entry);
  copyPadded(key, length, partOf(table, KEYS) + start);
  store<u32>(entry, hash, 4);
  store<u32>(entry, start + length, 8);
  store<u32>(table, id + 1, SIZE);
  place(id, hash, partOf(table, BUCKETS), load<u32>(table, BUCKET_COUNT));
  return id;
}

/**
 * Reads what a search for these hashes will read. Each loop is short and has no branch, so its cache misses overlap.
 * `list` has a word for each hash, and takes the ids and then the offsets of the keys that may match.
 */
function prefetch(table: usize, first: usize, last: usize, list: usize): void {
  const keys = partOf(table, KEYS), entries = partOf(table, ENTRIES);
  const buckets = partOf(table, BUCKETS), bucketCount = load<u32>(table, BUCKET_COUNT);
  let sum: u32 = 0, end = list;
  for (let at = first; at < last; at += 4) sum += load<u32>(homeOf(load<u32>(at), buckets, bucketCount));
  for (let at = first; at < last; at += 4) {
    const hash = load<u32>(at), bucket = homeOf(hash, buckets, bucketCount);
    const candidates = maskOf(v128.load(bucket), splat(hash)) & SLOTS;
    store<u32>(end, load<u32>(bucket + ((ctz(candidates) & 15) << 2), IDS));
    end += <usize> (candidates != 0) << 2;
  }
  for (let at = list; at < end; at += 4) store<u32>(at, load<u32>(entries + (load<u32>(at) << 3)));
  for (let at = list; at < end; at += 4) sum += load<u32>(keys + load<u32>(at));
  store<u32>(table, sum, UNUSED);
}

/** Gives the id of each key in `ids`. One that is not in the table is added if the call `adds`, and else gets -1. */
export function lookUp(
  table: usize,
  bytes: usize,
  bounds: usize,
  hashes: usize,
  count: u32,
  adds: bool,
  ids: usize,
): void {
  const keys = partOf(table, KEYS), entries = partOf(table, ENTRIES);
  const buckets = partOf(table, BUCKETS), bucketCount = load<u32>(table, BUCKET_COUNT);
  const entryBytes = load<u32>(table, SIZE) << 3, keyBytes = load<u32>(entries + entryBytes);
  const isSmall = isWorthWarming(keyBytes + entryBytes + (bucketCount << 6), 3 * count);
  if (isSmall) {
    store<u32>(table, warm(keys, keyBytes) + warm(entries, entryBytes) + warm(buckets, bucketCount << 6), UNUSED);
  }
  for (let first: u32 = 0; first < count; first += RUN) {
    const last = min(first + RUN, count) << 2;
    if (!isSmall) prefetch(table, hashes + (first << 2), hashes + last, ids + (first << 2));
    for (let at = first << 2; at < last; at += 4) {
      const span = load<u64>(bounds + at), key = bytes + <u32> span, length = <u32> (span >> 32) - <u32> span;
      const hash = load<u32>(hashes + at), id = search(key, length, hash, keys, entries, buckets, bucketCount);
      store<i32>(ids + at, id < 0 && adds ? insert(table, key, length, hash) : id);
    }
  }
}

/** `lookUp` for one key. */
export function lookUpOne(table: usize, key: usize, length: u32, adds: bool): i32 {
  const keys = partOf(table, KEYS), entries = partOf(table, ENTRIES), hash = hashBytes(key, length);
  const id = search(key, length, hash, keys, entries, partOf(table, BUCKETS), load<u32>(table, BUCKET_COUNT));
  return id < 0 && adds ? insert(table, key, length, hash) : id;
}

/** Frees the slot of an id that is in the table. */
export function remove(table: usize, id: u32): void {
  const entry = partOf(table, ENTRIES) + (id << 3), hash = load<u32>(entry, 4);
  const buckets = partOf(table, BUCKETS), bucketCount = load<u32>(table, BUCKET_COUNT);
  store<u32>(entry, 0, 4);
  for (let bucket = homeOf(hash, buckets, bucketCount);; bucket = nextOf(bucket, buckets, bucketCount)) {
    for (let candidates = maskOf(v128.load(bucket), splat(hash)) & SLOTS; candidates; candidates &= candidates - 1) {
      if (load<u32>(bucket + (ctz(candidates) << 2), IDS) != id) continue;
      store<u8>(bucket + ctz(candidates), 0);
      return;
    }
  }
}

/** Fills the buckets afresh from the entries. */
export function rebuild(table: usize): void {
  const entries = partOf(table, ENTRIES), size = load<u32>(table, SIZE);
  const buckets = partOf(table, BUCKETS), bucketCount = load<u32>(table, BUCKET_COUNT);
  for (let bucket: u32 = 0; bucket < bucketCount; bucket++) v128.store(buckets + (bucket << 6), splat(0));
  let sum: u32 = 0;
  for (let first: u32 = 0; first < size; first += RUN) {
    const last = min(first + RUN, size);
    for (let id = first; id < last; id++) {
      sum += load<u32>(homeOf(load<u32>(entries + (id << 3), 4), buckets, bucketCount));
    }
    for (let id = first; id < last; id++) {
      const hash = load<u32>(entries + (id << 3), 4);
      if (hash) place(id, hash, buckets, bucketCount);
    }
  }
  store<u32>(table, sum, UNUSED);
}
