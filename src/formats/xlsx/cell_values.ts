// Writes what stands in a cell's `<v>` or `<t>` as a field of text. Each function takes the XML before the cursor's tag.
import { type ByteWriter, decodeText } from "../../bytes/bytes.ts";
import { isDigit } from "../../data/json_read.ts";
import { CR, QUOTE } from "../format.ts";
import { PlainNumber } from "./decimals.ts";
import type { NumberAsText } from "./number_formats.ts";
import { forQuotes } from "./strings.ts";
import type { TagCursor } from "./tags.ts";

const ZERO = 0x30, AMPERSAND = 0x26, OPEN = 0x3c, UNDERSCORE = 0x5f, X = 0x78;

export function xmlOf({ bytes, textStart, textEnd }: TagCursor): string {
  return decodeText(bytes, textStart, textEnd);
}

/** Without the quotes around it. */
export function writeText(tags: TagCursor, out: ByteWriter): void {
  const { bytes, textStart, textEnd } = tags;
  for (let at = textStart; at < textEnd; at++) {
    const byte = bytes[at];
    if (
      byte === QUOTE || byte === AMPERSAND || byte === OPEN || byte === CR ||
      (byte === UNDERSCORE && bytes[at + 1] === X)
    ) return out.text(forQuotes(xmlOf(tags)));
  }
  out.copyBytes(tags.view, textStart, textEnd);
}

const plain = new PlainNumber();

/** `asText` is that of the cell's format. */
export function writeNumber(tags: TagCursor, asText: NumberAsText | undefined, out: ByteWriter): void {
  const isPlain = plain.read(tags.bytes, tags.view, tags.textStart, tags.textEnd), start = out.at;
  if (asText) {
    out.byte(QUOTE);
    if (asText(isPlain ? plain.value : Number(xmlOf(tags).trim() || NaN), out)) return out.byte(QUOTE);
    out.at = start;
  }
  if (isPlain && plain.write(out)) return;
  const text = xmlOf(tags), number = Number(text);
  if (text.trim() !== "") out.text(Number.isFinite(number) ? String(number) : `"${forQuotes(text)}"`);
}

/** The whole number whose digits begin here, or 0. */
export function wholeAt(bytes: Uint8Array, at: number): number {
  let number = 0;
  for (; isDigit(bytes[at]); at++) number = 10 * number + bytes[at] - ZERO;
  return number;
}
