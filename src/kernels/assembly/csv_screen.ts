// A look at a few bytes of each CSV row, which finds those that may be no records. A kernel that finds rows writes
// their numbers to `found`, and gives how many they are.
import { leave } from "./lib/cells";
import { MINUS, QUOTE, SPACE, ZERO } from "./lib/vectors";

const ASTERISK: u32 = 0x2a, COMMA: u32 = 0x2c, SEMICOLON: u32 = 0x3b, BAR: u32 = 0x7c;

// `keys` is the address of four sets. Each has a bit for the hash of each key, and then where its keys begin and end.
const HASH_BITS: u32 = 15, BITS_BYTES: usize = 1 << HASH_BITS - 3, SET_BYTES: usize = BITS_BYTES + 8;
const OPENINGS: usize = 0, CLOSINGS: usize = SET_BYTES, NAMES: usize = 2 * SET_BYTES, REMARKS: usize = 3 * SET_BYTES;

export function keysBytes(): usize {
  return 4 * SET_BYTES;
}

function hashOf(key: u32): u32 {
  return key * 0x9e3779b1 >> 32 - HASH_BITS;
}

/** Makes a list of keys the set with this index. The sets start out as zeros. */
export function defineSet(keys: usize, index: u32, list: usize, count: u32): void {
  const set = keys + index * SET_BYTES, end = list + (count << 2);
  store<u32>(set, list, BITS_BYTES);
  store<u32>(set, end, BITS_BYTES + 4);
  for (; list < end; list += 4) {
    const hash = hashOf(load<u32>(list)), word = set + (hash >> 5 << 2);
    store<u32>(word, load<u32>(word) | 1 << hash);
  }
}

function has(set: usize, key: u32): bool {
  const hash = hashOf(key);
  if (!(load<u32>(set + (hash >> 5 << 2)) >> hash & 1)) return false;
  for (let at = load<usize>(set, BITS_BYTES), end = load<usize>(set, BITS_BYTES + 4); at < end; at += 16) {
    const hits = i32x4.bitmask(i32x4.eq(v128.load(at), i32x4.splat(key)));
    if (hits) return at + (ctz(hits) << 2) < end;
  }
  return false;
}

/** Up to four bytes, with ASCII letters in lower case. */
export function keyAt(start: usize, length: i32): u32 {
  return (load<u32>(start) | 0x20202020) & <u32> ((<u64> 1 << <u64> (min(max(length, 0), 4) << 3)) - 1);
}

/** Whether a cell begins or ends as the label of a total does, or begins as a name of its length. */
function isLabel(start: usize, length: i32, keys: usize): bool {
  const opening = keyAt(start, length), closing = keyAt(start + max(length - 4, 0), length);
  return has(keys + OPENINGS, opening) || has(keys + CLOSINGS, closing) || has(keys + NAMES, opening + length);
}

/** For a row that has no fields to look at. */
export function opensWithKey(start: usize, keys: usize): bool {
  const opening = keyAt(start + <usize> (<u32> load<u8>(start) == QUOTE), 4);
  return has(keys + REMARKS, opening) || has(keys + OPENINGS, opening) || has(keys + NAMES, opening);
}

/** The rows whose cell in one column may be a label. `offsets` is at that field of row 0. */
export function findLabels(text: usize, offsets: usize, stride: u32, count: u32, keys: usize, found: usize): u32 {
  let next = found;
  for (let row: u32 = 0; row < count; row++, offsets += stride << 2) {
    const bounds = load<u64>(offsets), quotes = <u32> (<u32> load<u8>(text + <usize> bounds) == QUOTE);
    let start = text + <usize> bounds + quotes, length = <i32> (bounds >> 32) - <i32> bounds - 1 - 2 * quotes;
    for (; <u32> load<u8>(start) <= ASTERISK && length > 0; length--) start++;
    if (isLabel(start, length, keys)) next = leave(row, next);
  }
  return <u32> (next - found >> 2);
}

function isEmpty(text: usize, field: usize): bool {
  const bounds = load<u64>(field), length = <i32> (bounds >> 32) - <i32> bounds - 1;
  if (length > 2) return false;
  const first = <u32> load<u8>(text + <usize> bounds);
  return length <= 0 || first == QUOTE || (length == 1 && first == SPACE);
}

/** As `-5`, `"$5"` and `Jan 5` do. */
function opensFigure(text: usize, field: usize): bool {
  let at = text + load<usize>(field);
  at += <usize> (<u32> load<u8>(at) == QUOTE);
  for (const last = at + 4; at <= last; at++) {
    const byte = <u32> load<u8>(at);
    if (byte - ZERO < 10) return true;
    if (byte < SPACE || byte == QUOTE || byte == COMMA || byte == SEMICOLON || byte == BAR) break;
  }
  return false;
}

function beginsWithKey(text: usize, field: usize, stride: u32, keys: usize): bool {
  for (const last = field + (stride - 2 << 2); field < last && isEmpty(text, field);) field += 4;
  const quotes = <u32> (<u32> load<u8>(text + load<usize>(field)) == QUOTE), start = text + load<usize>(field) + quotes;
  const length = load<i32>(field, 4) - load<i32>(field) - 1 - 2 * quotes;
  return <u32> load<u8>(start) <= ASTERISK || <u32> load<u16>(start) == (MINUS | MINUS << 8) ||
    has(keys + REMARKS, keyAt(start, length)) || isLabel(start, length, keys);
}

/** Whether a row has at most two cells, or else only figures and one label. Behind a figure, one more cell is enough. */
function isSparse(text: usize, field: usize, stride: u32, leadsWithFigure: bool): bool {
  let filled = 0, words = 0;
  for (const end = field + (stride - 1 << 2); field < end; field += 4) {
    if (isEmpty(text, field)) continue;
    if (++filled > 1 && leadsWithFigure) return false;
    if (!opensFigure(text, field)) words++;
    if (filled > 2 && words > 1) return false;
  }
  return true;
}

/**
 * The rows that have a gap in the column `lead`, `second` or `last`, or a word in place of the figure that they lead
 * with. They must also begin with one of the `keys`, or with `bySparseness` be sparse or lack that figure.
 */
export function findMisshapen(
  text: usize,
  offsets: usize,
  stride: u32,
  count: u32,
  lead: u32,
  second: u32,
  last: u32,
  leadsWithFigure: bool,
  bySparseness: bool,
  keys: usize,
  found: usize,
): u32 {
  let next = found;
  for (let row: u32 = 0; row < count; row++, offsets += stride << 2) {
    const lacksFigure = leadsWithFigure && !opensFigure(text, offsets + (lead << 2));
    const isMisshapen = lacksFigure || isEmpty(text, offsets + (second << 2)) ||
      (!leadsWithFigure && (isEmpty(text, offsets + (lead << 2)) || isEmpty(text, offsets + (last << 2))));
    if (!isMisshapen) continue;
    const isOdd = bySparseness
      ? lacksFigure || isSparse(text, offsets, stride, leadsWithFigure)
      : beginsWithKey(text, offsets, stride, keys);
    if (isOdd) next = leave(row, next);
  }
  return <u32> (next - found >> 2);
}

/** The rows from `row` up to `end` that have NaN for a cell that is not empty. `offsets` is at its field of row 0. */
export function findUnread(offsets: usize, stride: u32, numbers: usize, row: u32, end: u32, found: usize): u32 {
  let next = found;
  for (; row < end; row++) {
    const field = offsets + (row * stride << 2), number = load<f64>(numbers + (row << 3));
    if (number != number && load<u32>(field, 4) - load<u32>(field) > 1) next = leave(row, next);
  }
  return <u32> (next - found >> 2);
}

/**
 * Adds the finite ones of `numbers` from `row` up to `end` to four doubles at `totals`: their sum, the sum of the
 * negative ones, the largest size, and how many are not zero.
 */
export function addUp(numbers: usize, row: u32, end: u32, totals: usize): void {
  for (; row < end; row++) {
    const number = load<f64>(numbers + (row << 3));
    if (!isFinite(number)) continue;
    store<f64>(totals, load<f64>(totals) + number);
    store<f64>(totals, load<f64>(totals, 8) + min(number, 0), 8);
    store<f64>(totals, max(load<f64>(totals, 16), abs(number)), 16);
    store<f64>(totals, load<f64>(totals, 24) + <f64> (number != 0), 24);
  }
}
