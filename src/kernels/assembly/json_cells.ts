// Turns valid JSON values into cells. A kernel with a `rest` writes there the indexes of the cells that need more work, and
// gives their number.
import { CELL_BYTES, cellOf, JSON, kindIn, leave, lengthIn, NUMBER, setCell, startIn, TEXT } from "./lib/cells";
import { FALSE_KEY, TRUE_KEY } from "./lib/constants";
import { byteAt, NINE, OPEN_OBJECT, unescaped, UNICODE_ESCAPE } from "./lib/json_tokens";
import { isOwnKey, shortNumber } from "./lib/numbers";
import { BACKSLASH, maskOf, POINT, prefixXor, QUOTE, SPACE, splat } from "./lib/vectors";

const LETTER_F: u32 = 0x66, LETTER_N: u32 = 0x6e, LETTER_T: u32 = 0x74, NOTATION_PREFIX: u32 = 0x40;

function spanAt(spans: usize, entries: usize, row: u32): u64 {
  return load<u64>(spans + (load<u32>(entries + (row << 2)) << 3));
}

/** So few rows that what `fetchSpans` has read is still in the cache when they are worked on. */
const RUN: u32 = 128;

/**
 * Copies the spans of the next run of `rows`, and reads the first byte of each. Both reads miss the cache, and only in so
 * short a loop do many of them overlap.
 */
function fetchSpans(text: usize, spans: usize, entries: usize, rows: usize, count: u32, to: usize): void {
  const end = to + (min(count, RUN) << 3);
  for (let at = to; at < end; at += 8, rows += 4) store<u64>(at, spanAt(spans, entries, load<u32>(rows)));
  let sum: u32 = 0;
  for (let at = to; at < end; at += 8) sum += byteAt(text + load<u32>(at));
  fetched = sum;
}

// It keeps the reads from being optimised away.
export let fetched: u32;

/**
 * Sets a cell for the value of each of the `rows`, whose span is the one that its word in `entries` numbers. The rest are
 * arrays and objects that may have white space. Unless it `keepsEscapes`, so are the strings with escapes. Those strings are
 * `JSON` cells, with their quotes.
 */
export function valueCells(
  text: usize,
  spans: usize,
  entries: usize,
  rows: usize,
  count: u32,
  keepsEscapes: bool,
  cells: usize,
  rest: usize,
): u32 {
  let next = rest;
  // Nulls and escapes come as good as at random, so nothing here takes a branch.
  for (let index: u32 = 0; index < count; index++, rows += 4, cells += CELL_BYTES) {
    if (index % RUN == 0) fetchSpans(text, spans, entries, rows, count - index, cells);
    const span = load<u64>(cells), start = text + <u32> span, end = <i32> (span >> 32);
    const length = (end ^ end >> 31) - <u32> span, first = byteAt(start), isIrregular = <u32> end >> 31;
    const isString = <u32> (first == QUOTE), quotes = isString & ~isIrregular;
    const kind = JSON - <u32> (first - QUOTE - 1 < NINE - QUOTE) - 2 * quotes;
    const isThere = <u32> (length != 0) & <u32> (first != LETTER_N);
    store<u64>(cells, select<u64>(cellOf(start + quotes, length - 2 * quotes, kind), <u64> start, isThere));
    store<u32>(next, index);
    next += (isIrregular & isThere & ~(isString & <u32> keepsEscapes)) << 2;
  }
  return <u32> (next - rest >> 2);
}

/** Sets `numbers[row]` for each of the `rows`, to NaN if it has no short number. The rest may be other numbers. */
export function readNumbers(
  text: usize,
  spans: usize,
  entries: usize,
  rows: usize,
  count: u32,
  constants: usize,
  numbers: usize,
  work: usize,
  rest: usize,
): u32 {
  let next = rest;
  for (let index: u32 = 0; index < count; index++, rows += 4) {
    if (index % RUN == 0) fetchSpans(text, spans, entries, rows, count - index, work);
    const row = load<u32>(rows), span = load<u64>(work + (index % RUN << 3)), start = text + <u32> span;
    const length = <u32> (span >> 32) - <u32> span, number = shortNumber(start, length, POINT, constants);
    store<f64>(numbers + (row << 3), number);
    if (number != number && length != 0 && byteAt(start) - QUOTE - 1 < NOTATION_PREFIX - QUOTE) {
      next = leave(index, next);
    }
  }
  return <u32> (next - rest >> 2);
}

/** Makes booleans keys. The rest are the other `JSON` cells, and the numbers whose key is not how they are spelt. */
export function asKeys(cells: usize, count: u32, constants: usize, rest: usize): u32 {
  let next = rest;
  for (let index: u32 = 0; index < count; index++, cells += CELL_BYTES) {
    const cell = load<u64>(cells);
    if (kindIn(cell) <= TEXT) continue;
    const start = startIn(cell), first = byteAt(start), isFalse = <u32> (first == LETTER_F);
    if (isFalse | <u32> (first == LETTER_T)) {
      setCell(cells, constants + TRUE_KEY + isFalse * (FALSE_KEY - TRUE_KEY), 1, JSON);
    } else if (kindIn(cell) == JSON || !isOwnKey(start, lengthIn(cell), true)) next = leave(index, next);
  }
  return <u32> (next - rest >> 2);
}

/** The rest may have the marks of the stored form: notations, arrays, objects, and numbers that end in a letter. */
export function withMarks(cells: usize, count: u32, rest: usize): u32 {
  let next = rest;
  for (let index: u32 = 0; index < count; index++, cells += CELL_BYTES) {
    const cell = load<u64>(cells);
    if (kindIn(cell) <= TEXT) continue;
    const first = byteAt(startIn(cell)), last = byteAt(startIn(cell) + lengthIn(cell) - 1);
    const isMarked = kindIn(cell) == NUMBER ? last > NINE : first == NOTATION_PREFIX || (first | 0x20) == OPEN_OBJECT;
    if (isMarked) next = leave(index, next);
  }
  return <u32> (next - rest >> 2);
}

/** The rest are the `JSON` cells that hold a string. */
export function quotedCells(cells: usize, count: u32, rest: usize): u32 {
  let next = rest;
  for (let index: u32 = 0; index < count; index++, cells += CELL_BYTES) {
    const cell = load<u64>(cells);
    store<u32>(next, index);
    next += (<u32> (kindIn(cell) == JSON) & <u32> (byteAt(startIn(cell)) == QUOTE)) << 2;
  }
  return <u32> (next - rest >> 2);
}

/** The number that four hexadecimal digits spell. */
function unitAt(at: usize): u32 {
  const word = load<u32>(at), digits = (word & 0x0f0f0f0f) + 9 * (word >> 6 & 0x01010101);
  const pairs = (digits << 4 | digits >> 8) & 0x00ff00ff;
  return (pairs << 8 | pairs >> 16) & 0xffff;
}

/** Gives the end of the character in UTF-8. */
function writeCharacter(code: u32, to: usize): usize {
  if (code < 0x80) {
    store<u8>(to, code);
    return to + 1;
  }
  if (code < 0x800) {
    store<u16>(to, 0x80c0 | code >> 6 | (code & 0x3f) << 8);
    return to + 2;
  }
  const last = (code >> 6 & 0x3f) | (code & 0x3f) << 8;
  if (code < 0x10000) {
    store<u32>(to, 0x8080e0 | code >> 12 | last << 8);
    return to + 3;
  }
  store<u32>(to, 0x808080f0 | code >> 18 | (code >> 12 & 0x3f) << 8 | last << 16);
  return to + 4;
}

/** Writes the text of the string at `from`, and gives its end, or 0 if it has half of a surrogate pair. */
function writeUnescaped(from: usize, to: usize): usize {
  from++;
  while (true) {
    const bytes = v128.load(from), found = maskOf(bytes, splat(QUOTE)) | maskOf(bytes, splat(BACKSLASH));
    const plain = ctz(found | 1 << 16);
    v128.store(to, bytes);
    from += plain;
    to += plain;
    if (!found) continue;
    const pair = <u32> load<u16>(from);
    if ((pair & 0xff) == QUOTE) return to;
    if (pair != UNICODE_ESCAPE) {
      store<u8>(to++, unescaped(pair >> 8));
      from += 2;
      continue;
    }
    do {
      let code = unitAt(from + 2);
      if (code - 0xd800 < 0x800) {
        const low = unitAt((from += 6) + 2) - 0xdc00;
        if (code >= 0xdc00 || <u32> load<u16>(from) != UNICODE_ESCAPE || low >= 0x400) return 0;
        code = 0x10000 + (code - 0xd800 << 10) + low;
      }
      to = writeCharacter(code, to);
    } while (<u32> load<u16>(from += 6) == UNICODE_ESCAPE);
  }
}

/** The mask of the white space in 32 bytes of valid JSON. */
function spacesIn(a: v128, b: v128): u32 {
  const most = splat(SPACE);
  return maskOf(i8x16.max_u(a, most), most) | maskOf(i8x16.max_u(b, most), most) << 16;
}

/** Copies a value without the white space between its tokens, and gives the end of the copy. */
function writeCompact(from: usize, end: usize, to: usize): usize {
  // Whether the next byte is in a string, as a mask, and whether it follows a backslash.
  let wasQuoted: u32 = 0, wasEscape: u32 = 0;
  for (; from < end; from += 32) {
    const a = v128.load(from), b = v128.load(from, 16), count = min<u32>(<u32> (end - from), 32);
    let escaped = wasEscape, backslashes = (maskOf(a, splat(BACKSLASH)) | maskOf(b, splat(BACKSLASH)) << 16) & ~escaped;
    // A backslash escapes the next byte, unless it is escaped itself. Subtracting carries that along each run of them.
    const leads = ((backslashes << 1 | 0xaaaaaaaa) - backslashes) ^ 0xaaaaaaaa;
    escaped = leads ^ (backslashes | escaped);
    wasEscape = (leads & backslashes) >> 31;
    const quotes = (maskOf(a, splat(QUOTE)) | maskOf(b, splat(QUOTE)) << 16) & ~escaped;
    const quoted = <u32> prefixXor(quotes) ^ wasQuoted;
    wasQuoted = <u32> (<i32> quoted >> 31);

    // After each run of white space, the rest of the bytes are copied over it.
    const spaces = spacesIn(a, b) & ~quoted & <u32> ((<u64> 1 << count) - 1);
    v128.store(to, a);
    v128.store(to, b, 16);
    for (let lasts = spaces & ~(spaces >> 1); lasts; lasts &= lasts - 1) {
      const past = ctz(lasts) + 1, target = to + past - popcnt(spaces << 32 - past);
      v128.store(target, v128.load(from + past));
      v128.store(target, v128.load(from + past, 16), 16);
    }
    to += count - popcnt(spaces);
  }
  return to;
}

/** How many bytes the cells at `indexes` have. */
export function measure(cells: usize, indexes: usize, count: u32): u32 {
  let size: u32 = 0;
  for (const end = indexes + (count << 2); indexes < end; indexes += 4) {
    size += lengthIn(load<u64>(cells + load<u32>(indexes) * CELL_BYTES));
  }
  return size;
}

/**
 * Gives each of the `JSON` cells at `indexes` a copy from `to` on, which is no longer. A string becomes `TEXT`, and anything
 * else loses its white space. The rest, which replace the `indexes`, are strings that UTF-8 can't hold.
 */
export function rewrite(cells: usize, indexes: usize, count: u32, to: usize): u32 {
  let next = indexes;
  for (let done: u32 = 0; done < count; done++) {
    const index = load<u32>(indexes + (done << 2)), cell = cells + index * CELL_BYTES, words = load<u64>(cell);
    const from = startIn(words), isString = byteAt(from) == QUOTE;
    const end = isString ? writeUnescaped(from, to) : writeCompact(from, from + lengthIn(words), to);
    if (!end) next = leave(index, next);
    else {
      setCell(cell, to, end - to, isString ? TEXT : JSON);
      to = end;
    }
  }
  return <u32> (next - indexes >> 2);
}
