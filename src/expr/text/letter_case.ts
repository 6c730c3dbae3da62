import { pop, pushAny, stack } from "./stack.ts";
import { EVERY_BYTE, HIGH_BITS } from "./utf8.ts";

/** In the table: the character's bytes can't be replaced where they stand. */
const IRREGULAR = -1;
const SAME = -2;

/** Where the characters beyond ASCII begin in the text at hand. */
let leads = new Int32Array(256);

/**
 * Applies `change`, a change of letter case, to the last text of the stack. `first` is the first of the 26 ASCII letters
 * that it changes. All else is learnt from `change` itself, one character at a time.
 */
export function caseChanger(change: (text: string) => string, first: string): (start: number) => number {
  const belowFirst = Math.imul(0x80 - first.charCodeAt(0), EVERY_BYTE), belowLast = belowFirst - 26 * EVERY_BYTE | 0;
  /** By code point, the bytes of the changed character as a word, or 0 if it has not been met. */
  const table = new Int32Array(0x10000), encoder = new TextEncoder();

  function learn(codePoint: number, length: number): number {
    const character = String.fromCharCode(codePoint), bytes = encoder.encode(change(character));
    if (change(character) === character) return table[codePoint] = SAME;
    // The small form of a sigma depends on its place in the word.
    const isRegular = bytes.length === length && character !== "Σ";
    return table[codePoint] = isRegular ? bytes.reduceRight((word, byte) => word << 8 | byte) : IRREGULAR;
  }

  function changeOthers(count: number): boolean {
    const { bytes } = stack;
    for (let i = 0; i < count; i++) {
      const at = leads[i], lead = bytes[at], isLong = lead >> 5 & 1;
      if (lead >= 0xf0) {
        // Emoji have no case, but some scripts beyond the table do.
        if (lead === 0xf0 && bytes[at + 1] < 0x9f) return false;
        continue;
      }
      const codePoint = ((lead & 0x1f) << 12 | (bytes[at + 1] & 0x3f) << 6 | bytes[at + 2] & 0x3f) >> 6 - 6 * isLong;
      const changed = table[codePoint] || learn(codePoint, 2 + isLong);
      if (changed === SAME) continue;
      if (changed === IRREGULAR) return false;
      for (let byte = 0; byte < 2 + isLong; byte++) bytes[at + byte] = changed >> 8 * byte;
    }
    return true;
  }

  return (start) => {
    stack.view.setInt32(stack.at, 0);
    const { view, at: end } = stack;
    if (leads.length < (end - start >> 1) + 2) leads = new Int32Array(end - start + 2);
    let count = 0;
    // Scripts alternate as good as at random, so no branch depends on them. A word holds at most two leading bytes.
    for (let at = start; at < end; at += 4) {
      const word = view.getInt32(at, true), low = word & 0x7f7f7f7f, hits = word & word << 1 & HIGH_BITS;
      view.setInt32(at, word ^ ((low + belowFirst ^ low + belowLast) & ~word & HIGH_BITS) >>> 2, true);
      leads[count] = at + (31 - Math.clz32(hits & -hits) >> 3);
      count += +(hits !== 0);
      leads[count] = at + (31 - Math.clz32(hits) >> 3);
      count += +((hits & hits - 1) !== 0);
    }
    return changeOthers(count) ? start : pushAny(change(pop(start)!));
  };
}
