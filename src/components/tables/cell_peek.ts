import { ByteWriter } from "../../core/bytes.ts";
import type { Column } from "../../core/column.ts";
import { BACKSLASH, QUOTE } from "../../formats/format.ts";
import { isWord } from "../../formats/numbers.ts";

/** The stored form of the cell last peeked at. */
export const peeked: ByteWriter = new ByteWriter();

/**
 * Whether a cell is text that has no notation and needs no escapes, found out without building its value. The text is
 * then in `peeked`, between quotes.
 */
export function peekText(column: Column, row: number): boolean {
  peeked.at = 0;
  column.writeJson(row, peeked, true);
  const { bytes, at: end } = peeked;
  if (bytes[0] !== QUOTE) return false;
  for (let at = 1; at < end; at++) if (bytes[at] === BACKSLASH) return false;
  return true;
}

/** `isWord` for the text that `peekText` has found. */
export function isPeekedWord(): boolean {
  return isWord(peeked.bytes, 1, peeked.at - 1);
}
