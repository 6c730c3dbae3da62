import { ByteWriter, decodeLeniently, decodeText } from "../../bytes/bytes.ts";
import { KeyTable } from "../../data/key_table.ts";
import { HIGH_BITS } from "../rows/words.ts";
import type { Skipper } from "./skipper.ts";

const spelt = new ByteWriter();

/**
 * Short names that were read lately, by any `Names`. An entry is the four words that begin a name, blank behind its closing
 * quote, and then its owner, number and length. Finding one there takes no loop, whose end would be mispredicted.
 */
const RECENT_BITS = 10, ENTRY = 8;
const recent = new Int32Array(ENTRY << RECENT_BITS);
let owners = 0;

/** Numbers the names of members, from 0 on. A name becomes text only if it is asked for. */
export class Names {
  /** Of the name just read. */
  number = 0;
  /** Set when a name with an escape is read. Its user clears it. */
  hadEscape = false;

  readonly #owner = owners = owners + 1 | 0;
  /** As `JSON.stringify` spells them, without the quotes. */
  readonly #table = new KeyTable();
  readonly #numbers = new Map<string, number>();
  readonly #texts = new Map<number, string>();
  /** The spellings that have an escape, and the name that each stands for. */
  readonly #escaped = new KeyTable();
  readonly #numberOfEscaped: number[] = [];

  get size(): number {
    return this.#table.size;
  }

  get byteSize(): number {
    return this.#table.byteSize + this.#escaped.byteSize;
  }

  /** Passes over the name whose quote is at `at` as `skipper.text` does, and sets `number`. */
  read(skipper: Skipper, at: number): number {
    const { view } = skipper;
    let a = view.getInt32(at + 1 | 0, true), b = view.getInt32(at + 5 | 0, true);
    let c = view.getInt32(at + 9 | 0, true), d = view.getInt32(at + 13 | 0, true);
    // Each is all ones for as long as no quote has come.
    const inA = belowQuote(a), inB = belowQuote(b) & inA >> 31, inC = belowQuote(c) & inB >> 31;
    const inD = belowQuote(d) & inC >> 31;
    a &= inA, b &= inB, c &= inC, d &= inD;
    const hash = Math.imul(a, 0x9e3779b1) + Math.imul(b, 0x85ebca6b) + Math.imul(c ^ d << 3, 0xc2b2ae35) | 0;
    const entry = (hash >>> 32 - RECENT_BITS) * ENTRY;
    const difference = recent[entry] ^ a | recent[entry + 1] ^ b | recent[entry + 2] ^ c | recent[entry + 3] ^ d;
    if (difference === 0 && recent[entry + 4] === this.#owner) {
      this.number = recent[entry + 5];
      return at + recent[entry + 6] | 0;
    }
    const end = this.#readAny(skipper, at);
    if (end >= 0 && inD >= 0 && !skipper.hasEscape && ((a | b | c | d) & HIGH_BITS) === 0) {
      recent[entry] = a, recent[entry + 1] = b, recent[entry + 2] = c, recent[entry + 3] = d;
      recent[entry + 4] = this.#owner, recent[entry + 5] = this.number, recent[entry + 6] = end - at;
    }
    return end;
  }

  #readAny(skipper: Skipper, at: number): number {
    skipper.hasEscape = false;
    const { bytes, view } = skipper, end = skipper.text(at);
    if (end < 0) return -1;
    if (!skipper.hasEscape) this.number = this.#table.add(view, at + 1, end - 1);
    else {
      this.hadEscape = true;
      const spelling = this.#escaped.add(view, at, end);
      this.number = this.#numberOfEscaped[spelling] ??= this.numberOf(JSON.parse(decodeLeniently(bytes, at, end)));
    }
    return end;
  }

  numberOf(name: string): number {
    return this.#numbers.get(name) ?? this.#enter(name);
  }

  textOf(number: number): string {
    let text = this.#texts.get(number);
    if (text === undefined) {
      // A name that was not entered as text has no escape.
      const bytes = this.#table.key(number);
      this.#texts.set(number, text = decodeText(bytes, 0, bytes.length));
    }
    return text;
  }

  #enter(name: string): number {
    spelt.at = 0;
    spelt.text(JSON.stringify(name));
    const number = this.#table.add(spelt.view, 1, spelt.at - 1);
    this.#numbers.set(name, number);
    this.#texts.set(number, name);
    return number;
  }
}

/** The bits of a word below the top one of its first quote, or all if it has none. */
function belowQuote(word: number): number {
  const hits = (word ^ 0x22222222) - 0x01010101 & ~word & HIGH_BITS;
  return hits - 1 & ~hits;
}
