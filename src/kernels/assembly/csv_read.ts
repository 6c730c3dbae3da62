// Finds the fields of CSV rows. A row's offsets are where each field begins, and then one past the row's end.
import { CELL_BYTES, cellLength, cellOf, cellStart, NULL, setCell, TEXT } from "./lib/cells";
import { copyPadded, CR, LF, maskOf, maskOf64, prefixXor, QUOTE, SPACE, splat } from "./lib/vectors";

/** Rows are taken after each window of input. The first is small, as an irregular row may soon end the call. */
const FIRST_WINDOW: usize = 256, LAST_WINDOW: usize = 4096;

/** The flags that `indexRows` gives. A cell may have doubled quotes. */
const HAS_DOUBLED_QUOTES: u32 = 1;
/** Rows and LFs may differ in number. */
const HAS_UNEVEN_LINES: u32 = 2;
/** Any column may have cells in quotes, whatever `isQuoted` says. */
const HAS_UNMARKED_QUOTES: u32 = 4;

/** The size of the `work` that `indexRows` needs. */
export function workBytes(width: usize): usize {
  return width + 2 * LAST_WINDOW + 128 << 2;
}

/** Writes `base` plus the place of the lowest bit, and gives the mask without it. */
function emit(mask: u64, base: u32, to: usize): u64 {
  store<u32>(to, base + <u32> ctz(mask));
  return mask & mask - 1;
}

/** `emit` for four bits. What it writes for bits that the mask lacks is overwritten later. */
function emitFour(mask: u64, base: u32, to: usize): u64 {
  const second = mask & mask - 1, third = second & second - 1, fourth = third & third - 1;
  store<u64>(to, (ctz(mask) | ctz(second) << 32) + <u64> base * 0x100000001);
  store<u64>(to, (ctz(third) | ctz(fourth) << 32) + <u64> base * 0x100000001, 8);
  return fourth & fourth - 1;
}

/** The mask of the lowest bit and all above it. */
function fromFirst(mask: u64): u64 {
  return mask | -mask;
}

/** Sets the byte of each column that has one of the `openings`. `before` is how many fields precede the 64 bytes. */
function markQuoted(openings: u64, separators: u64, before: usize, width: usize, isQuoted: usize): void {
  for (; openings; openings &= openings - 1) {
    store<u8>(isQuoted + (before + <usize> popcnt(separators & ~fromFirst(openings))) % width, 1);
  }
}

function isBlank(at: usize, delimiter: u32): bool {
  let byte = <u32> load<u8>(at);
  while (byte == SPACE || byte == delimiter) byte = load<u8>(++at);
  return byte == LF || byte == CR;
}

/** Whether a row has nothing in the fields of a list that ends in -1. */
function areEmpty(offsets: usize, fields: usize): bool {
  for (let field: i32; (field = load<i32>(fields)) >= 0; fields += 4) {
    if (load<u32>(offsets + (field << 2), 4) - load<u32>(offsets + (field << 2)) > 1) return false;
  }
  return true;
}

/**
 * Writes the offsets of up to `room` rows of `text` from `start` on, and gives their number. It stops before a row that
 * is unfinished, blank, not `width` fields wide, filled in one of the `unused` fields, or quoted in another way than
 * RFC 4180's. `result` gets where the next row begins, and the flags. `isQuoted` has a byte for each column, which is
 * set if a cell of it may be in quotes.
 *
 * It takes a window of input in two passes. The first lists where fields and lines end, from masks of 64 bytes. The
 * second checks that each line ends after `width` fields, and copies those offsets.
 */
export function indexRows(
  text: usize,
  start: usize,
  end: usize,
  delimiter: u32,
  hasQuoting: bool,
  width: usize,
  unused: usize,
  offsets: usize,
  room: u32,
  work: usize,
  isQuoted: usize,
  result: usize,
): u32 {
  const rowBytes = width << 2, lineEnds = work, separators = work + (LAST_WINDOW + 32 << 2);
  const delimiters = splat(delimiter), quoting: u64 = hasQuoting ? -1 : 0;
  let rowCount: u32 = 0, rowStart = start, nextSeparator = separators, markedBytes: usize = 0;
  let doubled: u64 = 0, uneven: u64 = 0, faults: u64 = 0;
  // What the last byte of the 64 before was.
  let wasQuoted: u64 = 0, wasEdge: u64 = 1, wasClosing: u64 = 0, wasCr: u64 = 0;

  for (let at = start, window = FIRST_WINDOW; at < end && !faults; window = min(2 * window, LAST_WINDOW)) {
    let nextLineEnd = lineEnds;
    for (const windowEnd = min(at + window, end); at < windowEnd && !faults; at += 64) {
      const from = text + at;
      const d = v128.load(from, 48), c = v128.load(from, 32), b = v128.load(from, 16), a = v128.load(from);
      const quotes = maskOf64(a, b, c, d, splat(QUOTE)) & quoting, lfs = maskOf64(a, b, c, d, splat(LF));
      const crs = maskOf64(a, b, c, d, splat(CR)), breaks = lfs | crs;
      const edges = maskOf64(a, b, c, d, delimiters) | breaks | quotes;

      // The edges that end no field: the LF behind a CR, all that is quoted, and all from the first fault on.
      let ignored = lfs & (crs << 1 | wasCr);
      if (quotes | wasQuoted | wasClosing) {
        const quoted = prefixXor(quotes) ^ wasQuoted, opening = quotes & quoted, closing = quotes & ~quoted;
        const afterClosing = closing << 1 | wasClosing;
        faults = opening & ~(edges << 1 | wasEdge) | afterClosing & ~edges;
        ignored |= quoted | closing | fromFirst(faults);
        doubled |= afterClosing & quotes;
        uneven |= lfs & quoted;
        wasQuoted = <u64> (<i64> quoted >> 63);
        wasClosing = closing >> 63;
        // Marking stops once most of the input has had quotes, as it then costs more than it saves.
        if (markedBytes <= at - start + LAST_WINDOW >> 1) {
          markQuoted(opening & ~afterClosing, edges & ~ignored, nextSeparator - separators >> 2, width, isQuoted);
          markedBytes += 64;
        } else markedBytes = usize.MAX_VALUE;
      }
      if (end - at < 64) {
        faults |= <u64> 1 << <u64> (end - at);
        ignored |= fromFirst(faults);
      }
      wasEdge = edges >> 63;
      wasCr = crs >> 63;

      // The number of fields is as good as random, so the usual ones take no branch.
      const base = <u32> at + 1;
      let ends = breaks & ~ignored, found = edges & ~ignored, to = nextSeparator;
      nextSeparator += <usize> popcnt(found) << 2;
      found = emitFour(emitFour(emitFour(found, base, to), base, to + 16), base, to + 32);
      for (to += 48; found; to += 32) found = emitFour(emitFour(found, base, to), base, to + 16);
      to = nextLineEnd;
      nextLineEnd += <usize> popcnt(ends) << 2;
      ends = emit(emit(ends, base, to), base, to + 4);
      for (to += 8; ends; to += 16) ends = emitFour(ends, base, to);
    }

    let row = separators;
    for (let lineEnd = lineEnds; lineEnd < nextLineEnd; lineEnd += 4, row += rowBytes) {
      const past = <usize> load<u32>(lineEnd), ending = <u32> load<u16>(text + past - 1);
      const next = past + <usize> (ending == (CR | LF << 8));
      if (
        row + rowBytes > nextSeparator || load<u32>(row + rowBytes - 4) != past || next > end || rowCount == room ||
        isBlank(text + rowStart, delimiter)
      ) {
        faults = 1;
        break;
      }
      uneven |= <u64> ((ending & 0xff) == CR) & <u64> (next == past);
      store<u32>(offsets, rowStart);
      copyPadded(row, rowBytes, offsets + 4);
      if (!areEmpty(offsets, unused)) {
        faults = 1;
        break;
      }
      offsets += rowBytes + 4;
      rowStart = next;
      rowCount++;
    }
    const unfinished = nextSeparator - row;
    if (unfinished >= rowBytes) break;
    if (row > separators) copyPadded(row, unfinished, separators);
    nextSeparator = separators + unfinished;
  }
  store<u32>(result, rowStart);
  const flags = (doubled ? HAS_DOUBLED_QUOTES : 0) | (uneven ? HAS_UNEVEN_LINES : 0);
  store<u32>(result, flags | (markedBytes == usize.MAX_VALUE ? HAS_UNMARKED_QUOTES : 0), 4);
  return rowCount;
}

/** `indexRows` for plain lines, each of which is one field. A CR before the end of a line is no part of it. */
export function indexLines(text: usize, start: usize, end: usize, newline: u32, isLast: bool, offsets: usize): u32 {
  let count: u32 = 0;
  for (let at = start; start < end; at = start, offsets += 8, count++) {
    let found: u32;
    while (!(found = maskOf(v128.load(text + at), splat(newline))) && at < end) at += 16;
    at = min<usize>(at + ctz(found), end);
    if (at == end && !isLast) break;
    store<u32>(offsets, start);
    store<u32>(offsets, at > start && <u32> load<u8>(text + at - 1) == CR ? at : at + 1, 4);
    start = at + 1;
  }
  return count;
}

/**
 * Sets a cell for one field of each of the `rows`, without the quotes around it. `offsets` is at that field of row 0.
 * The indexes of the cells that had quotes go to `quoted`, and their number is the result.
 */
export function fieldCells(
  text: usize,
  offsets: usize,
  stride: u32,
  rows: usize,
  count: u32,
  mayBeQuoted: bool,
  cells: usize,
  quoted: usize,
): u32 {
  const rowBytes = stride << 2;
  let next = quoted;
  for (let index: u32 = 0; index < count; index++, rows += 4, cells += CELL_BYTES) {
    const bounds = load<u64>(offsets + load<u32>(rows) * rowBytes);
    const start = text + <usize> bounds, length = <u32> (bounds >> 32) - <u32> bounds - 1;
    if (<i32> length < 0) setCell(cells, text, 0, NULL);
    else if (!mayBeQuoted) setCell(cells, start, length, TEXT);
    else {
      // This read mostly misses the cache, and costs more than all the rest.
      const quotes = <u32> (<u32> load<u8>(start) == QUOTE);
      setCell(cells, start + quotes, length - 2 * quotes, TEXT);
      store<u32>(next, index);
      next += quotes << 2;
    }
  }
  return <u32> (next - quoted >> 2);
}

/**
 * Gives those of the cells at `indexes` that have doubled quotes a copy with single ones, from `to` on. It gives how many
 * it has dealt with, which is fewer than `count` if the next would not fit before `limit`.
 */
export function undoubleQuotes(cells: usize, indexes: usize, count: u32, to: usize, limit: usize): u32 {
  const quotes = splat(QUOTE);
  for (let done: u32 = 0; done < count; done++) {
    const cell = cells + load<u32>(indexes + (done << 2)) * CELL_BYTES, copy = to;
    let from = cellStart(cell);
    const length = cellLength(cell), end = from + length;
    // The closing quote ends the search.
    let first = from, found: u32;
    while (!(found = maskOf(v128.load(first), quotes))) first += 16;
    if (first + ctz(found) >= end) continue;
    if (length > limit - to) return done;
    while (from < end) {
      const bytes = v128.load(from), plain = min<u32>(ctz(maskOf(bytes, quotes) | 1 << 16), <u32> (end - from));
      const quote = <u32> (plain < 16) & <u32> (from + plain < end);
      v128.store(to, bytes);
      to += plain + quote;
      from += plain + 2 * quote;
    }
    setCell(cell, copy, to - copy, TEXT);
  }
  return count;
}

/** A cell for the whole text of each of these rows, without its line end. */
export function rowCells(bytes: usize, offsets: usize, stride: u32, rows: usize, count: u32, cells: usize): void {
  for (let i: u32 = 0; i < count; i++) {
    const own = offsets + (load<u32>(rows + (i << 2)) * stride << 2), start = load<u32>(own);
    store<u64>(cells + i * CELL_BYTES, cellOf(bytes + start, load<u32>(own + (stride - 1 << 2)) - 1 - start, TEXT));
  }
}
