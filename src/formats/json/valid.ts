// Work on JSON that has been checked already, in a padded buffer. It may be in the codec's stored form.
import { type ByteWriter, decodeText } from "../../bytes/bytes.ts";
import type { Needle } from "../../data/column.ts";
import { UNESCAPED } from "../../data/json_read.ts";
import { BACKSLASH, QUOTE, SPACE } from "../format.ts";
import { BACKSLASHES, endOfPlain, firstHit, sameBytes, specials } from "../rows/words.ts";
import { CLOSE_ARRAY, CLOSE_OBJECT, COLON, COMMA, OPEN_OBJECT } from "./skipper.ts";

/** Set when an escape or white space is passed over. */
let isIrregular = false;

/**
 * Puts the span of a member of the object at `at` in `span`, as `JsonSpans` has it, if there is one of that name. As in
 * `JSON.parse`, the last wins.
 */
export function findMember(bytes: Uint8Array, view: DataView, at: number, name: Needle, span: Int32Array): void {
  while (bytes[at] !== CLOSE_OBJECT) {
    do at++; while (bytes[at] <= SPACE);
    if (bytes[at] !== QUOTE) return;
    const nameStart = at;
    isIrregular = false;
    at = endOfText(bytes, view, at);
    const isWanted = isIrregular
      ? JSON.parse(decodeText(bytes, nameStart, at)) === name.text
      : at - nameStart === name.length + 2 && sameBytes(view, nameStart + 1, name.view, name.length);
    while (bytes[at] <= SPACE || bytes[at] === COLON) at++;
    const start = at;
    isIrregular = false;
    at = endOfValue(bytes, view, at);
    if (isWanted) {
      span[0] = start;
      span[1] = isIrregular ? ~at : at;
    }
    while (bytes[at] <= SPACE) at++;
  }
}

/** Likewise for an item of the array at `at`. A negative position counts from the end. */
export function findItem(bytes: Uint8Array, view: DataView, at: number, position: number, span: Int32Array): void {
  if (position < 0) position += passItems(bytes, view, at, Infinity, span);
  if (position < 0 || passItems(bytes, view, at, position + 1, span) <= position) span[0] = span[1] = 0;
}

/** Passes over at most this many items, and gives their count. The last one's span is left in `span`. */
function passItems(bytes: Uint8Array, view: DataView, at: number, most: number, span: Int32Array): number {
  let count = 0;
  for (; count < most && bytes[at] !== CLOSE_ARRAY; count++) {
    do at++; while (bytes[at] <= SPACE);
    if (bytes[at] === CLOSE_ARRAY) break;
    isIrregular = false;
    at = endOfValue(bytes, view, span[0] = at);
    span[1] = isIrregular ? ~at : at;
    while (bytes[at] <= SPACE) at++;
  }
  return count;
}

/** Of a member's value or an item. With one bit set, the square brackets are the curly ones. */
function endOfValue(bytes: Uint8Array, view: DataView, at: number): number {
  for (let depth = 0;;) {
    const byte = bytes[at];
    if (byte === QUOTE) at = endOfText(bytes, view, at);
    else if (depth === 0 && (byte === COMMA || (byte | 0x20) === CLOSE_OBJECT || byte <= SPACE)) return at;
    else {
      if ((byte | 0x20) === OPEN_OBJECT) depth++;
      else if ((byte | 0x20) === CLOSE_OBJECT) depth--;
      else if (byte <= SPACE) isIrregular = true;
      at++;
    }
  }
}

function endOfText(bytes: Uint8Array, view: DataView, at: number): number {
  for (at = at + 1 | 0;;) {
    const hits = specials(view.getInt32(at, true), BACKSLASHES);
    if (hits === 0) at = at + 4 | 0;
    else if (bytes[at = at + firstHit(hits) | 0] === QUOTE) return at + 1 | 0;
    else {
      isIrregular = true;
      at = at + 2 | 0;
    }
  }
}

/** Copies a value without the white space between its tokens. */
export function copyCompact(bytes: Uint8Array, view: DataView, from: number, end: number, out: ByteWriter): void {
  out.reserve(end - from);
  const { bytes: target, view: targetView } = out;
  let to = out.at;
  while (from < end) {
    const byte = target[to] = bytes[from++];
    if (byte > SPACE) to++;
    for (let isInText = byte === QUOTE; isInText;) {
      const word = view.getInt32(from, true), hits = specials(word, BACKSLASHES);
      const count = hits === 0 ? 4 : firstHit(hits) + 1;
      targetView.setInt32(to, word, true);
      from = from + count | 0;
      to = to + count | 0;
      if (hits === 0) continue;
      if (bytes[from - 1] === BACKSLASH) target[to++] = bytes[from++];
      else isInText = false;
    }
  }
  out.at = to;
}

/** Writes the text of the string whose contents lie from `from` to `end`. */
export function copyUnescaped(bytes: Uint8Array, view: DataView, from: number, end: number, out: ByteWriter): void {
  while (from < end) {
    const escape = Math.min(endOfPlain(view, from, end, BACKSLASHES), end);
    out.copyText(view, from, from = escape);
    if (from === end) return;
    if (bytes[from + 1] !== 0x75) {
      out.byte(UNESCAPED[bytes[from + 1]]);
      from += 2;
      continue;
    }
    // Escapes in a row are written together, since two may make one character.
    let text = "";
    for (; bytes[from] === BACKSLASH && bytes[from + 1] === 0x75; from += 6) {
      let unit = 0;
      for (let at = from + 2; at < from + 6; at++) unit = unit << 4 | (bytes[at] & 15) + 9 * (bytes[at] >> 6);
      text += String.fromCharCode(unit);
    }
    out.text(text);
  }
}
