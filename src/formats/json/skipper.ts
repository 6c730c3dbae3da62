import { endOfJsonEscape, endOfJsonNumber } from "../../data/json_read.ts";
import { MAX_DEPTH } from "../../util/limits.ts";
import { BACKSLASH, CR, LF, QUOTE, SPACE, TAB } from "../format.ts";
import { BACKSLASHES, firstHit, specials } from "../rows/words.ts";

export const OPEN_OBJECT = 0x7b, CLOSE_OBJECT = 0x7d, OPEN_ARRAY = 0x5b, CLOSE_ARRAY = 0x5d, COMMA = 0x2c, COLON = 0x3a;
/** Four letters as one word. */
export const TRUE = 0x65757274, ALSE = 0x65736c61, NULL = 0x6c6c756e;

/** By depth, the bracket that is awaited. */
const closers = new Uint8Array(MAX_DEPTH);

/**
 * Checks JSON in a chunk, and builds nothing. Each method gives the end of what it has passed over, or -1 if that is
 * invalid or unfinished. To learn why, ask a `JsonReader`, which accepts just the same.
 */
export class Skipper {
  /** All the words of strings passed over, ORed together. */
  seen = 0;
  /** These two are set when one is passed over, and never cleared. */
  hasSpace = false;
  hasEscape = false;

  /** No value may span a `lineEnd`, unless that is -1. */
  constructor(readonly bytes: Uint8Array, readonly view: DataView, readonly end: number, readonly lineEnd: number) {}

  /** `depth` counts the arrays and objects around the value. */
  value(at: number, depth: number): number {
    const { bytes, view } = this, outerDepth = depth;
    for (let isName = false;;) {
      let byte = bytes[at];
      if (byte === QUOTE) {
        if ((at = this.text(at)) < 0) return -1;
        if (isName) {
          if ((at = this.colon(at)) < 0) return -1;
          isName = false;
          continue;
        }
      } else if (isName) return -1;
      else if (byte <= 0x39) {
        if ((at = endOfJsonNumber(bytes, at)) < 0) return -1;
      } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        if (depth >= MAX_DEPTH) return -1;
        if (bytes[at = this.space(at + 1 | 0)] !== byte + 2) {
          closers[depth++] = byte + 2;
          isName = byte === OPEN_OBJECT;
          continue;
        }
        at = at + 1 | 0;
      } else {
        const word = view.getInt32(at = byte === 0x66 ? at + 1 | 0 : at, true);
        if (byte === 0x66 ? word !== ALSE : word !== TRUE && word !== NULL) return -1;
        at = at + 4 | 0;
      }
      for (;; at = at + 1 | 0) {
        if (depth === outerDepth) return at;
        if ((byte = bytes[at = this.space(at)]) === COMMA) break;
        if (byte !== closers[--depth]) return -1;
      }
      at = this.space(at + 1 | 0);
      isName = closers[depth - 1] === CLOSE_OBJECT;
    }
  }

  /** Passes over the string whose opening quote is at `at`. */
  text(at: number): number {
    const { bytes, view } = this;
    let seen = 0;
    for (at = at + 1 | 0;;) {
      const word = view.getInt32(at, true), hits = specials(word, BACKSLASHES);
      seen |= word;
      if (hits === 0) at = at + 4 | 0;
      else if (bytes[at = at + firstHit(hits) | 0] === QUOTE) break;
      else if ((at = this.#escape(at)) < 0) return -1;
    }
    this.seen |= seen;
    return at + 1 | 0;
  }

  /** Passes over a colon and the white space around it. */
  colon(at: number): number {
    return this.bytes[at = this.space(at)] === COLON ? this.space(at + 1 | 0) : -1;
  }

  /** Passes over white space, if there is any. */
  space(at: number): number {
    return this.bytes[at] > SPACE ? at : this.#someSpace(at);
  }

  #someSpace(at: number): number {
    const { bytes } = this;
    this.hasSpace = true;
    for (;; at = at + 1 | 0) {
      const byte = bytes[at];
      if (byte === SPACE) continue;
      if ((byte !== LF && byte !== CR && byte !== TAB) || byte === this.lineEnd || at >= this.end) return at;
    }
  }

  #escape(at: number): number {
    this.hasEscape = true;
    return this.bytes[at] === BACKSLASH ? endOfJsonEscape(this.bytes, at) : -1;
  }
}
