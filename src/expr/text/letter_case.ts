import { pop, pushAny, stack } from "./stack.ts";

const EVERY_BYTE = 0x01010101, HIGH_BITS = 0x80808080 | 0;
/** In the table: the character's bytes can't be replaced where they stand. */
const IRREGULAR = -1;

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
    // The small form of a sigma depends on its place in the word.
    const isRegular = bytes.length === length && character !== "Σ";
    return table[codePoint] = isRegular ? bytes.reduceRight((word, byte) => word << 8 | byte) : IRREGULAR;
  }

  function changeOthers(start: number): boolean {
    const { bytes, view, at: end } = stack;
    for (let at = start; at < end;) {
      const word = view.getInt32(at, true), high = word & HIGH_BITS;
      if ((word & 0x80) === 0) at += high === 0 ? 4 : 31 - Math.clz32(high & -high) >> 3;
      else if ((word & 0xf0) === 0xf0) {
        // Emoji have no case, but some scripts beyond the table do.
        if (bytes[at + 1] < 0x9f) return false;
        at += 4;
      } else {
        const length = word & 0x20 ? 3 : 2, leading = (word & 0x1f) << 6 | word >> 8 & 0x3f;
        const codePoint = length === 2 ? leading : leading << 6 | word >> 16 & 0x3f;
        const changed = table[codePoint] || learn(codePoint, length);
        if (changed === IRREGULAR) return false;
        if (changed !== (word & ~(-1 << 8 * length))) view.setInt32(at, word & -1 << 8 * length | changed, true);
        at += length;
      }
    }
    return true;
  }

  return (start) => {
    const { view, at: end } = stack;
    let seen = 0;
    for (let at = start; at < end; at += 4) {
      const word = view.getInt32(at, true), low = word & 0x7f7f7f7f;
      view.setInt32(at, word ^ ((low + belowFirst ^ low + belowLast) & ~word & HIGH_BITS) >>> 2, true);
      seen |= word;
    }
    return (seen & HIGH_BITS) === 0 || changeOthers(start) ? start : pushAny(change(pop(start)!));
  };
}
