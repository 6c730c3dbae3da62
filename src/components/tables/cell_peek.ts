import { ByteWriter } from "../../core/bytes.ts";
import type { Column } from "../../core/column.ts";
import { isDigit } from "../../core/json_read.ts";
import { BACKSLASH, QUOTE, SPACE } from "../../formats/format.ts";

/** The JSON of the cell last peeked at. */
export const peeked: ByteWriter = new ByteWriter();

/**
 * Whether a cell is text that spells no number and needs no escapes, found out without building its value. The text
 * is then in `peeked`, between quotes. A few such texts are missed, so `false` only means "ask for the value".
 */
export function peekPlainText(column: Column, row: number): boolean {
  peeked.at = 0;
  column.writeJson(row, peeked, true);
  const { bytes } = peeked, end = peeked.at - 1;
  if (bytes[0] !== QUOTE) return false;
  let hasDigit = false, isWord = false;
  for (let at = 1; at < end; at++) {
    const byte = bytes[at];
    if (byte === BACKSLASH) return false;
    if (isWord) continue;
    if (isDigit(byte)) hasDigit = true;
    else isWord = byte === 0x2d ? isDigit(bytes[at - 1]) : !MAY_BE_IN_NUMBER[byte];
  }
  return isWord || !hasDigit;
}

/** Besides ASCII, the bytes that begin or continue the spaces which may stand around a number. */
const MAY_BE_IN_NUMBER = new Uint8Array(256).fill(1, 0x80, 0xc0);
for (const byte of [SPACE, 0x2b, 0x2e, 0x45, 0x65, 0xc2, 0xe1, 0xe2, 0xe3, 0xef]) MAY_BE_IN_NUMBER[byte] = 1;
