// Writes what stands in a cell's `<v>` or `<t>` as a field of text. Each function takes the XML before the cursor's tag.
import { type ByteWriter, decodeLeniently } from "../../bytes/bytes.ts";
import { isDigit } from "../../data/json_read.ts";
import { CR, QUOTE } from "../format.ts";
import type { NumberAsText } from "./number_formats.ts";
import { forQuotes } from "./strings.ts";
import type { TagCursor } from "./tags.ts";
import { characterData } from "./xml.ts";

const MINUS = 0x2d, POINT = 0x2e, ZERO = 0x30, AMPERSAND = 0x26, OPEN = 0x3c, UNDERSCORE = 0x5f, X = 0x78;

/** A double tells all fractions apart that have up to 15 digits and a point. */
const EXACT_LENGTH = 16;

export function textOf({ bytes, textStart, textEnd }: TagCursor): string {
  return characterData(decodeLeniently(bytes, textStart, textEnd));
}

/** Without the quotes around it. */
export function writeText(tags: TagCursor, out: ByteWriter): void {
  const { bytes, textStart, textEnd } = tags;
  for (let at = textStart; at < textEnd; at++) {
    const byte = bytes[at];
    if (
      byte === QUOTE || byte === AMPERSAND || byte === OPEN || byte === CR ||
      (byte === UNDERSCORE && bytes[at + 1] === X)
    ) return out.text(forQuotes(textOf(tags)));
  }
  out.copyBytes(tags.view, textStart, textEnd);
}

/** Excel stores 19.9 as `19.899999999999999`, so a number is given the shortest spelling of its double. */
export function writeNumber(tags: TagCursor, asText: NumberAsText | undefined, out: ByteWriter): void {
  if (!asText && isShortest(tags)) return out.copyText(tags.view, tags.textStart, tags.textEnd);
  const text = textOf(tags), number = Number(text), start = out.at;
  if (text.trim() === "") return;
  out.byte(QUOTE);
  if (!Number.isFinite(number)) out.text(forQuotes(text));
  else if (!asText?.(number, out)) {
    out.at = start;
    return isShortest(tags) ? out.text(text) : out.number(number);
  }
  out.byte(QUOTE);
}

/** A whole number counts as such whatever its length, so that an id keeps all the digits that were stored. */
function isShortest({ bytes, textStart, textEnd }: TagCursor): boolean {
  const first = bytes[textStart] === MINUS ? textStart + 1 : textStart;
  let at = first;
  while (isDigit(bytes[at])) at++;
  if (at === first || (bytes[first] === ZERO && at > first + 1)) return false;
  if (at === textEnd) return true;
  if (bytes[at++] !== POINT || textEnd - first > EXACT_LENGTH) return false;
  while (isDigit(bytes[at])) at++;
  return at === textEnd && bytes[at - 1] > ZERO;
}

/** The whole number whose digits begin here, or 0. */
export function wholeAt(bytes: Uint8Array, at: number): number {
  let number = 0;
  for (; isDigit(bytes[at]); at++) number = 10 * number + bytes[at] - ZERO;
  return number;
}
