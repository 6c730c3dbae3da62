// The words that the screen looks for, cut down to four bytes so that a cell is compared without being decoded.
import { viewOf } from "../../bytes/bytes.ts";
import type { Layout } from "./layout.ts";
import { PAGES, REMARKS, STATISTICS, SURE_TOTALS, TOTALS } from "./vocabulary.ts";

const LOWER_CASE = 0x20202020;

/** Up to four bytes of a cell, with ASCII letters in lower case. */
export function keyAt(view: DataView, at: number, length: number): number {
  const word = view.getInt32(at, true) | LOWER_CASE;
  return length >= 4 ? word : word & (1 << 8 * Math.max(length, 0)) - 1;
}

const SLOT_BITS = 16, MOST_NAMES = 32;

export function slotOf(key: number): number {
  return Math.imul(key, 0x9e3779b1 | 0) >>> 32 - SLOT_BITS;
}

const known = new Map<string, Keys>();

export function keysOf({ names, heading }: Layout): Keys {
  if (known.size > 16) known.clear();
  return known.getOrInsertComputed([...names, ...heading].join(), () => new Keys(names, heading));
}

/** How the words for totals begin and end, and how the names of a header begin. `bits` has a hash of each key. */
export class Keys {
  readonly bits = new Int32Array(2 ** SLOT_BITS / 32);
  readonly #openings = new Set<number>();
  readonly #closings = new Set<number>();
  /** The opening of each name or statistic plus its length, since values often begin as their column's name does. */
  readonly #names = new Set<number>();

  #remarks?: Set<number>;

  constructor(names: string[], readonly heading: string[]) {
    for (const word of [...TOTALS, ...SURE_TOTALS].flatMap(casesOf)) {
      for (const text of word.length < 4 ? [word, `${word} `, `${word}:`] : [word]) this.#addOpening(text);
      for (const text of [` ${word}`, `${word}:`]) {
        const length = encode(text);
        if (length >= 4) this.#closings.add(this.#mark(keyAt(scratchView, length - 4, 4)));
      }
    }
    this.#addOpening("----");
    // A file that was joined to another may have brought its byte order mark.
    for (const text of ['\ufeff"', `\ufeff${names[0]}`]) this.#addOpening(text);
    for (const name of [...names.slice(0, MOST_NAMES), ...STATISTICS].flatMap(casesOf)) {
      const length = encode(name);
      if (length > 0) this.#names.add(this.#mark(keyAt(scratchView, 0, length) + length | 0));
    }
  }

  has(opening: number, closing: number, length: number): boolean {
    return this.#openings.has(opening) || this.#closings.has(closing) || this.#names.has(opening + length | 0);
  }

  /** Many values begin as a remark does, so this is only for rows that are misshapen. */
  opensRemark(opening: number): boolean {
    this.#remarks ??= new Set(
      [...PAGES, ...REMARKS, ...this.heading.filter((text) => text)].flatMap(casesOf).map((text) =>
        keyAt(scratchView, 0, encode(`${text} `))
      ),
    );
    return this.#remarks.has(opening);
  }

  #addOpening(text: string): void {
    const length = encode(text);
    this.#openings.add(this.#mark(keyAt(scratchView, 0, length)));
  }

  #mark(key: number): number {
    const slot = slotOf(key);
    this.bits[slot >> 5] |= 1 << slot;
    return key;
  }
}

/** A key ignores the case of ASCII letters only. */
function casesOf(word: string): string[] {
  return /^[ -~]*$/.test(word) ? [word] : [word, word.toUpperCase(), word[0].toUpperCase() + word.slice(1)];
}

const encoder = new TextEncoder(), scratch = new Uint8Array(1024), scratchView = viewOf(scratch);

/** Into `scratch`. It gives the length. */
function encode(text: string): number {
  return encoder.encodeInto(text, scratch).written;
}
