// Checks one token of JSON. Each function gives the token's end, or 0 if it is invalid. A byte that JSON has nowhere, such
// as zero, ends every loop.
import { BACKSLASH, CR, LF, maskOf, maskOfRange, MINUS, POINT, QUOTE, SPACE, splat, TAB, ZERO } from "./vectors";

export const COMMA: u32 = 0x2c, COLON: u32 = 0x3a, NINE: u32 = 0x39;
/** Each closing bracket is two above the opening one, and with bit 5 set a square bracket is the curly one. */
export const OPEN_ARRAY: u32 = 0x5b, CLOSE_ARRAY: u32 = 0x5d, OPEN_OBJECT: u32 = 0x7b, CLOSE_OBJECT: u32 = 0x7d;
/** Four letters as one word. */
const TRUE: u32 = 0x65757274, FALS: u32 = 0x736c6166, NULL_LETTERS: u32 = 0x6c6c756e;
const PLUS: u32 = 0x2b, LETTER_E: u32 = 0x65;
export const UNICODE_ESCAPE: u32 = BACKSLASH | 0x75 << 8;

export function byteAt(at: usize): u32 {
  return load<u8>(at);
}

/** The mask of what a string can't hold as it is. Flipping one bit puts the quote right behind the control characters. */
export function escapesIn(bytes: v128): u32 {
  const isLow = i8x16.lt_s(v128.xor(bytes, splat(0x82)), splat(0xa1));
  return i8x16.bitmask(v128.or(isLow, i8x16.eq(bytes, splat(BACKSLASH))));
}

/** Passes over white space other than `lineEnd`. It can't fail. */
export function endOfSpace(at: usize, lineEnd: u32): usize {
  for (let byte: u32; (byte = byteAt(at)) <= SPACE; at++) {
    if (byte != SPACE && ((byte != LF && byte != CR && byte != TAB) || byte == lineEnd)) break;
  }
  return at;
}

/** The next quote, backslash or control character. Most strings are shorter than 32 bytes, so the loop seldom turns. */
export function endOfPlainText(at: usize): usize {
  let found: u32;
  while (!(found = escapesIn(v128.load(at)) | escapesIn(v128.load(at, 16)) << 16)) at += 32;
  return at + ctz(found);
}

/** The byte that a backslash and this letter stand for, or 0. */
export function unescaped(letter: u32): u32 {
  // The letters are quote, slash, backslash, b, f, n, r and t.
  const letters = i8x16(0x22, 0x2f, 0x5c, 0x62, 0x66, 0x6e, 0x72, 0x74, 0, 0, 0, 0, 0, 0, 0, 0);
  const found = i8x16.bitmask(i8x16.eq(letters, splat(letter))) & 0xff;
  return found ? <u32> (<u64> 0x090d0a0c085c2f22 >> <u64> (ctz(found) << 3)) & 0xff : 0;
}

function areHexDigits(at: usize): bool {
  const bytes = v128.load32_zero(at);
  return (maskOfRange(bytes, ZERO, 10) | maskOfRange(v128.or(bytes, splat(0x20)), 0x61, 6)) == 15;
}

/** The end of a string, from a place that `endOfPlainText` has given. */
export function endOfEscapedText(at: usize): usize {
  for (let pair: u32; ((pair = load<u16>(at)) & 0xff) == BACKSLASH;) {
    if (pair != UNICODE_ESCAPE) {
      if (!unescaped(pair >> 8)) return 0;
      at += 2;
    } else {
      do {
        if (!areHexDigits(at + 2)) return 0;
      } while (<u32> load<u16>(at += 6) == UNICODE_ESCAPE);
    }
    at = endOfPlainText(at);
  }
  return byteAt(at) == QUOTE ? at + 1 : 0;
}

/** It takes at least one digit. */
function endOfDigits(start: usize): usize {
  let at = start, others: u32;
  while (!(others = maskOfRange(v128.load(at), ZERO, 10) ^ 0xffff)) at += 16;
  at += ctz(others);
  return at == start ? 0 : at;
}

/** What follows the number is the caller's concern. So `01` is the number 0, and then something else. */
export function endOfNumber(at: usize, first: u32): usize {
  const bytes = v128.load(at);
  const minus = <u32> (first == MINUS), digits = maskOfRange(bytes, ZERO, 10), others = ~(digits | minus);
  // These make it no short, plain number: no digit at first or behind the point, and a zero before another digit.
  let faults = (~digits | maskOf(bytes, splat(ZERO)) & digits >> 1) & minus + 1;
  let length = ctz(others), next = byteAt(at + length);
  if (next == POINT) {
    faults |= others >> length & 2;
    next = byteAt(at + (length = ctz(others & others - 1)));
  }
  return faults | length >> 4 | <u32> ((next | 0x20) == LETTER_E) ? endOfAnyNumber(at, first) : at + length;
}

function endOfAnyNumber(at: usize, first: u32): usize {
  const digits = at + <usize> (first == MINUS);
  if (!(at = endOfDigits(digits))) return 0;
  if (<u32> (byteAt(digits) == ZERO) & <u32> (at > digits + 1)) return digits + 1;
  let next = byteAt(at);
  if (next == POINT) {
    if (!(at = endOfDigits(at + 1))) return 0;
    next = byteAt(at);
  }
  if ((next | 0x20) != LETTER_E) return at;
  const sign = byteAt(at + 1);
  return endOfDigits(at + 1 + <usize> (sign == MINUS || sign == PLUS));
}

/** The end of `true`, `false` or `null`. Which one comes is as good as random, so that takes no branch. */
export function endOfWord(at: usize): usize {
  const word = load<u32>(at), isFalse = <u32> (word == FALS) & <u32> (byteAt(at + 4) == LETTER_E);
  return <u32> (word == TRUE) | <u32> (word == NULL_LETTERS) | isFalse ? at + 4 + isFalse : 0;
}
