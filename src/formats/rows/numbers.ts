import { isDigit } from "../../data/json_read.ts";
import { BACKSLASH } from "../format.ts";

const MINUS = 0x2d, ZERO = 0x30, NINE = 0x39, E = 0x65;

/** Whether the bytes spell a whole number in its one plain way: digits, perhaps behind a minus, with no needless zero. */
export function isPlainInteger(view: DataView, start: number, end: number): boolean {
  const first = start + +(view.getUint8(start) === MINUS) | 0;
  for (let at = first; at < end; at++) if (!isDigit(view.getUint8(at))) return false;
  return first < end && (view.getUint8(first) !== ZERO || end - start === 1);
}

/** False for words, codes and dates. The bytes may be those of a JSON string. */
export function maySpellNumber(view: DataView, start: number, end: number): boolean {
  for (let at = start; at < end; at++) {
    const byte = view.getUint8(at);
    if (byte === BACKSLASH) return true;
    if (byte > NINE && byte < 0x80 && (byte | 0x20) !== E) return false;
    if (byte === MINUS && at > start && isDigit(view.getUint8(at - 1))) return false;
  }
  return true;
}
