// Writes rows of CSV or JSON from the cells of their columns. Each kernel writes the rows from `row` up to `count`, and
// gives the first for which it had no room. `output` is three words: the address of a buffer, how much of it is filled,
// and its size.
import { CELL_BYTES, cellOf, kindIn, lengthIn, NULL, startIn, TEXT } from "./lib/cells";
import { NULL_WORD } from "./lib/constants";
import { escapesIn } from "./lib/json_tokens";
import { BACKSLASH, copyPadded, CR, LF, maskOf, QUOTE, SPACE, splat } from "./lib/vectors";

/** A field of JSON is the address of its cells, and the address and the length of the text that goes before each. */
const FIELD_BYTES: usize = 12;

function writeEscape(byte: u32, to: usize): usize {
  // The letters for the bytes from 8 to 13.
  const letter = byte >= SPACE ? byte : byte - 8 < 6 ? <u32> (<u64> 0x7266006e7462 >> (byte - 8 << 3)) & 0xff : 0;
  store<u16>(to, BACKSLASH | letter << 8);
  if (letter) return to + 2;
  const low = byte & 15;
  store<u32>(to, 0x3030755c);
  store<u16>(to, 0x30 + (byte >> 4) | (low < 10 ? 0x30 + low : 0x57 + low) << 8, 4);
  return to + 6;
}

/** Gives the end, or 0 if `limit` came. */
function writeEscaped(from: usize, end: usize, to: usize, limit: usize): usize {
  while (from < end) {
    if (to > limit) return 0;
    const bytes = v128.load(from), plain = min<u32>(ctz(escapesIn(bytes) | 1 << 16), <u32> (end - from));
    v128.store(to, bytes);
    from += plain;
    to += plain;
    if (plain < 16 && from < end) to = writeEscape(load<u8>(from++), to);
  }
  return to;
}

/**
 * Writes each row as its `fields` in turn, and then the text of one more field, which has no cells. `ends` gets where
 * each row ends in the buffer.
 */
export function writeJsonRows(
  fields: usize,
  fieldCount: u32,
  row: u32,
  count: u32,
  constants: usize,
  output: usize,
  ends: usize,
): u32 {
  const last = fields + fieldCount * FIELD_BYTES, nullCell = cellOf(constants + NULL_WORD, 4, NULL);
  const buffer = load<usize>(output), limit = buffer + load<usize>(output, 8);
  let to = buffer + load<usize>(output, 4);
  for (; row < count; row++) {
    for (let field = fields; field < last; field += FIELD_BYTES) {
      const prefixLength = load<u32>(field, 8), both = load<u64>(load<u32>(field) + row * CELL_BYTES);
      // Nulls come as good as at random, so they take no branch.
      const cell = select<u64>(both, nullCell, kindIn(both) != NULL), quotes = <u32> (kindIn(both) == TEXT);
      const from = startIn(cell), length = lengthIn(cell);
      if (<u64> to + prefixLength + length > limit) return row;
      copyPadded(load<u32>(field, 4), prefixLength, to);
      to += prefixLength;
      store<u8>(to, QUOTE);
      to += quotes;
      let bytes = v128.load(from), at: u32 = 0, escapes: u32 = 0;
      for (; at + 16 < length; bytes = v128.load(from + (at += 16))) {
        v128.store(to + at, bytes);
        escapes |= escapesIn(bytes);
      }
      v128.store(to + at, bytes);
      if ((escapes | escapesIn(bytes) & (1 << length - at) - 1) & -quotes) {
        if (!(to = writeEscaped(from, from + length, to, limit))) return row;
      } else to += length;
      store<u8>(to, QUOTE);
      to += quotes;
    }
    const length = load<u32>(last, 8);
    if (<u64> to + length > limit) return row;
    copyPadded(load<u32>(last, 4), length, to);
    to += length;
    store<u32>(output, to - buffer, 4);
    store<u32>(ends + (row << 2), to - buffer);
  }
  return row;
}

/** The mask of what makes a cell of CSV need quotes. */
function specialsIn(bytes: v128, delimiters: v128): u32 {
  const isBreak = v128.or(i8x16.eq(bytes, splat(LF)), i8x16.eq(bytes, splat(CR)));
  return i8x16.bitmask(v128.or(isBreak, v128.or(i8x16.eq(bytes, splat(QUOTE)), i8x16.eq(bytes, delimiters))));
}

/** Gives the end, or 0 if `limit` came. */
function writeQuoted(from: usize, end: usize, to: usize, limit: usize): usize {
  store<u8>(to++, QUOTE);
  while (from < end) {
    if (to > limit) return 0;
    const bytes = v128.load(from), plain = min<u32>(ctz(maskOf(bytes, splat(QUOTE)) | 1 << 16), <u32> (end - from));
    const quote = <u32> (plain < 16) & <u32> (from + plain < end);
    v128.store(to, bytes);
    store<u16>(to + plain, QUOTE | QUOTE << 8);
    from += plain + quote;
    to += plain + 2 * quote;
  }
  store<u8>(to, QUOTE);
  return to + 1;
}

/**
 * Writes each row with a cell from each of the addresses at `columns`, and quotes only where it must. A reader skips a
 * row of only delimiters and spaces, so such a row gets quotes around its first cell.
 */
export function writeCsvRows(
  columns: usize,
  columnCount: u32,
  row: u32,
  count: u32,
  delimiter: u32,
  output: usize,
): u32 {
  const last = columns + (columnCount << 2), delimiters = splat(delimiter);
  const buffer = load<usize>(output), limit = buffer + load<usize>(output, 8);
  let start = buffer + load<usize>(output, 4), mustQuote: u32 = 0;
  while (row < count) {
    let to = start;
    for (let column = columns; column < last; column += 4) {
      const cell = load<u64>(load<u32>(column) + row * CELL_BYTES);
      const from = startIn(cell), length = lengthIn(cell);
      if (<u64> to + length > limit) return row;
      let bytes = v128.load(from), at: u32 = 0;
      for (; at + 16 < length; bytes = v128.load(from + (at += 16))) {
        v128.store(to + at, bytes);
        mustQuote |= specialsIn(bytes, delimiters);
      }
      v128.store(to + at, bytes);
      if (mustQuote | specialsIn(bytes, delimiters) & (1 << length - at) - 1) {
        if (!(to = writeQuoted(from, from + length, to, limit))) return row;
        mustQuote = 0;
      } else to += length;
      store<u8>(to++, delimiter);
    }
    store<u8>(to - 1, LF);
    let filled = start;
    while (<u32> load<u8>(filled) == SPACE || <u32> load<u8>(filled) == delimiter) filled++;
    if (filled == to - 1) mustQuote = 1;
    else {
      store<u32>(output, (start = to) - buffer, 4);
      row++;
    }
  }
  return row;
}
