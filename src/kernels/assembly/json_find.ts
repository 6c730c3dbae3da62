// Searches the tape that json_read.ts has written. src/formats/json/tape.ts describes it.
import { hashBytes } from "./lib/hash";
import { byteAt, OPEN_OBJECT } from "./lib/json_tokens";
import { areSame, copyPadded } from "./lib/vectors";

function wordAt(array: usize, index: u32): u32 {
  return load<u32>(array + (index << 2));
}

/** Whether a layout has these ids, which take `length` bytes. */
function isLayoutOf(layout: u32, ids: usize, length: u32, bounds: usize, members: usize): bool {
  const bound = load<u64>(bounds + (layout << 2)), start = <u32> bound << 2;
  return (<u32> (bound >> 32) << 2) - start == length && areSame(members + start, ids, length);
}

/**
 * Numbers the layouts of the rows, and gives their count. A layout is the ids of a record and of its members, or none for a
 * record that is no object. Those of each lie in `members`, from its entry in `bounds` to the next. `slots` is a zeroed hash
 * table of `mask + 1` words, which is more than there are rows.
 */
export function numberLayouts(
  text: usize,
  ids: usize,
  spans: usize,
  rows: usize,
  rowCount: u32,
  slots: usize,
  mask: u32,
  layoutOf: usize,
  bounds: usize,
  members: usize,
): u32 {
  let count: u32 = 0, layout: u32 = 0;
  store<u32>(bounds, 0);
  for (let row: u32 = 0; row < rowCount; row++) {
    const both = load<u64>(rows + (row << 2)), entry = <u32> both, own = ids + (entry << 2);
    let length = <u32> (both >> 32) - entry << 2;
    if (length == 4 && byteAt(text + wordAt(spans, entry << 1)) != OPEN_OBJECT) length = 0;
    if (count == 0 || !isLayoutOf(layout, own, length, bounds, members)) {
      for (let slot = hashBytes(own, length) >> 8;; slot++) {
        const found = wordAt(slots, slot &= mask);
        if (found) {
          if (isLayoutOf(layout = found - 1, own, length, bounds, members)) break;
          continue;
        }
        const start = wordAt(bounds, layout = count++);
        copyPadded(own, length, members + (start << 2));
        store<u32>(bounds + (count << 2), start + (length >> 2));
        store<u32>(slots + (slot << 2), count);
        break;
      }
    }
    store<u32>(layoutOf + (row << 2), layout);
  }
  return count;
}

/** The mask of the eight entries from `entry` on that have the id. */
function matchesAt(ids: usize, entry: u32, id: v128): u32 {
  const from = ids + (entry << 2);
  const both = i16x8.narrow_i32x4_s(i32x4.eq(v128.load(from), id), i32x4.eq(v128.load(from, 16), id));
  return i16x8.bitmask(both);
}

/** The last of the entries from `first` up to `end` that has the id, or 0. */
function lastWith(ids: usize, first: u32, end: u32, id: v128): u32 {
  let last: u32 = 0;
  do {
    const found = matchesAt(ids, first, id) & (<u32> 1 << min<u32>(end - first, 8)) - 1;
    last = select<u32>(first + 31 - clz(found), last, found);
  } while ((first += 8) < end);
  return last;
}

/** The item at a position among the entries from `first` up to `end`, or 0. A negative one counts from the end. */
function itemAt(ids: usize, first: u32, end: u32, id: u32, position: i32): u32 {
  if (position == 0) return first & -(<u32> (first < end) & <u32> (wordAt(ids, first) == id));
  const step = position < 0 ? -1 : 1;
  let left = position < 0 ? -position : position + 1;
  for (let entry = position < 0 ? end - 1 : first; entry - first < end - first; entry += step) {
    if (!(left -= <i32> (wordAt(ids, entry) == id))) return entry;
  }
  return 0;
}

/**
 * Sets the entry of one part of each value, or 0. The values have the ranges that the words of `parents` number. The part of
 * an object is its last member with `nameId`, and that of an array its item with `itemId` at `position`. Either id may be -1.
 */
export function findParts(
  ids: usize,
  ranges: usize,
  parents: usize,
  count: u32,
  nameId: i32,
  itemId: i32,
  position: i32,
  parts: usize,
): void {
  const wanted = i32x4.splat(nameId);
  for (let row: u32 = 0; row < count; row++) {
    const range = load<u64>(ranges + (wordAt(parents, row) << 3)), first = <u32> range, end = <u32> (range >> 32);
    const member = nameId < 0 ? 0 : lastWith(ids, first, end, wanted);
    store<u32>(parts + (row << 2), itemId < 0 ? member : member | itemAt(ids, first, end, itemId, position));
  }
}

/**
 * Lists the ids of the members of some values as `numberLayouts` takes those of records: a 0 and then the ids, or nothing
 * for a value without members. `starts` gets where each list begins, and their end, which is also the result. `names` has
 * the depth of each id in its second word.
 */
export function listMembers(
  text: usize,
  ids: usize,
  spans: usize,
  ranges: usize,
  parents: usize,
  offset: u32,
  count: u32,
  names: usize,
  depth: u32,
  listed: usize,
  starts: usize,
): u32 {
  let total: u32 = 0;
  for (let row: u32 = 0; row < count; row++) {
    store<u32>(starts + (row << 2), total);
    const entry = wordAt(parents, row) + offset << 1, start = wordAt(spans, entry);
    if (byteAt(text + start) != OPEN_OBJECT || start == wordAt(spans, entry + 1)) continue;
    let inner = wordAt(ranges, entry);
    const end = wordAt(ranges, entry + 1);
    if (inner < end) store<u32>(listed + (total++ << 2), 0);
    for (; inner < end; inner++) {
      const id = wordAt(ids, inner);
      store<u32>(listed + (total << 2), id);
      total += <u32> (wordAt(names, 2 * id + 1) == depth);
    }
  }
  store<u32>(starts + (count << 2), total);
  return total;
}
