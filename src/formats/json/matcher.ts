import { viewOf } from "../../core/bytes.ts";
import { LF, QUOTE } from "../format.ts";
import { BACKSLASHES } from "../words.ts";
import { ALSE, NULL, TRUE } from "./skipper.ts";

/** Bytes that stand between values, such as `{"id":`, `,"name":` or `}`. */
export interface Literal {
  bytes: Uint8Array;
  /** What followed it when it was learned. Any value may, but this kind is matched fastest. */
  next: "string" | "number" | "other" | "nothing";
}

/** What a matcher works on. */
export interface MatchState {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  readonly end: number;
  /** It has room for a span per literal. */
  readonly marks: Int32Array;
  /** Where the next span goes. */
  mark: number;
  /** All the words of strings read, ORed together. */
  seen: number;
  /** Set by a matcher: one bit for each of its literals that it met. */
  met: number;
  /** Checks any value. Gives its end as `JsonSpans` has it, or 0 if there is no valid one at `start`. */
  anyValue(start: number): number;
}

/** Passes over those of its literals that come next, in order, and their values. Gives where it got to, or -1. */
export type Matcher = (state: MatchState, at: number) => number;

/**
 * Compiles the literals into comparisons with constants, which takes less than half the time of reading them from a
 * table. Only numbers enter the code.
 */
export function compileMatcher(literals: Literal[], isWide: boolean): Matcher {
  const number = numberCode(isWide ? DIGITS_BY_WORD : DIGITS_BY_BYTE);
  const steps = literals.map(({ bytes, next }, index) => {
    const value = next === "nothing" ? "" : `
      marks[mark] = start = at;
      plain: {
        ${next === "string" ? STRING : next === "number" ? number : BOOLEAN}
        if (view.getInt32(start, true) === ${NULL}) { at = start + 4 | 0; ${ACCEPT} }
        if ((at = marks[mark + 1] = state.anyValue(start)) <= 0 && (at = ~at) < 0) return -1;
      }
      mark = mark + 2 | 0;`;
    return `if (${comparison(bytes)}) { at = at + ${bytes.length} | 0; met |= ${1 << index}; ${value} }`;
  });
  return new Function(
    "state",
    "at",
    `const { bytes, view, marks } = state;
    let mark = state.mark, seen = 0, met = 0, start = 0, word = 0, hits = 0;
    ${steps.join("\n")}
    state.mark = mark;
    state.seen |= seen;
    state.met = met;
    return at;`,
  ) as Matcher;
}

const ACCEPT = "marks[mark + 1] = at; break plain;";

/** A string without escapes. The tests are `specials` and `firstHit`, written out. */
const STRING = `
  if (bytes[at] === ${QUOTE}) {
    for (at = at + 1 | 0;; at = at + 4 | 0) {
      seen |= word = view.getInt32(at, true);
      hits = ((word ^ 0x02020202) - 0x21212121 | (word ^ ${BACKSLASHES}) - 0x01010101) & ~word & 0x80808080;
      if (hits !== 0) break;
    }
    at = at + (39 - Math.clz32(hits & -hits) >> 3) | 0;
    if (bytes[at - 1] === ${QUOTE}) { ${ACCEPT} }
  }`;

const BOOLEAN = `
  if (view.getInt32(at, true) === ${TRUE}) { at = at + 4 | 0; ${ACCEPT} }
  if (bytes[at] === 0x66 && view.getInt32(at + 1 | 0, true) === ${ALSE}) { at = at + 5 | 0; ${ACCEPT} }`;

// Both pass over the digit at `at` and those behind it. A loop by byte is faster as long as the processor can learn
// the usual length of each number, and takes twice as long in a wide record, where it can't.
const DIGITS_BY_BYTE = "do word = bytes[at = at + 1 | 0]; while (word - 0x30 >>> 0 < 10);";
const DIGITS_BY_WORD = `
  for (at = at + 1 | 0;; at = at + 4 | 0) {
    word = view.getInt32(at, true);
    if ((hits = ((word ^ 0x30303030) + 0x76767676 | word) & 0x80808080) !== 0) break;
  }
  word = bytes[at = at + (31 - Math.clz32(hits & -hits) >> 3) | 0];`;

/** A number without an exponent. */
const numberCode = (moreDigits: string) => `
  number: {
    if ((word = bytes[at]) === 0x2d) word = bytes[at = at + 1 | 0];
    if (word - 0x31 >>> 0 < 9) { ${moreDigits} }
    else if (word === 0x30) word = bytes[at = at + 1 | 0];
    else break number;
    if (word === 0x2e) {
      if (bytes[at = at + 1 | 0] - 0x30 >>> 0 > 9) break number;
      ${moreDigits}
    }
    if ((word | 0x20) !== 0x65) { ${ACCEPT} }
  }`;

/** Compares in the widest words that fit, the last overlapping the one before. Text never spells a NaN or a zero. */
function comparison(bytes: Uint8Array): string {
  const { length } = bytes, view = viewOf(bytes);
  const [size, read] = length >= 8
    ? [8, "getFloat64"] as const
    : length >= 4
    ? [4, "getInt32"] as const
    : [1, "getUint8"] as const;
  // Otherwise the LF behind the chunk ends the comparison.
  const tests = bytes.includes(LF) ? [`at + ${length} <= state.end`] : [];
  for (let i = 0; i < length; i += size) {
    const offset = Math.min(i, length - size);
    tests.push(`view.${read}(at + ${offset} | 0, true) === ${view[read](offset, true)}`);
  }
  return tests.join(" && ");
}
