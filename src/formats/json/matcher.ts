import { viewOf } from "../../bytes/bytes.ts";
import { LF, QUOTE, SPACE } from "../format.ts";
import { BACKSLASHES } from "../rows/words.ts";
import {
  ALSE,
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COMMA,
  NULL,
  OPEN_ARRAY,
  OPEN_OBJECT,
  type Skipper,
  TRUE,
} from "./skipper.ts";
import { BLOCK_HEAD, type Tape } from "./tape.ts";

/** The value that is expected in a place. Any may come, but this kind is matched fastest. */
export type Expected = "string" | "number" | "boolean" | Nested;

/** Reads the arrays and objects of one place. Both functions answer as `anyValue` does. */
export interface Nested {
  /** It also gives 0 for what it has not learned. */
  readonly match?: Matcher;
  miss(state: MatchState, start: number): number;
}

/** Bytes that stand between values, such as `{"id":`, `,"name":` or `}`. */
export interface Literal {
  bytes: Uint8Array;
  next?: Expected;
}

/** What a matcher works on. */
export interface MatchState {
  readonly bytes: Uint8Array;
  readonly view: DataView;
  readonly end: number;
  readonly skipper: Skipper;
  readonly tape: Tape;
  /** It has room for a span per literal. */
  readonly marks: Int32Array;
  /** Where the next span goes. */
  mark: number;
  /** All the words of strings read, ORed together. */
  seen: number;
  /** Set by a matcher: one bit for each of its literals that it met. */
  met: number;
  /** There is white space in the record so far. */
  hasSpace: boolean;
  /** Checks any value. Gives its end as `JsonSpans` has it, or 0 if there is no valid one at `start`. */
  anyValue(start: number, depth: number): number;
}

/** Compiled code, which takes less than half the time of reading literals from a table. Only numbers enter it. */
export type Matcher = (state: MatchState, at: number) => number;

/** A longer function takes the optimiser longer than it saves. */
export const LITERALS_PER_MATCHER = 14;

/**
 * Each matcher passes over those of its share of a record's literals that come next, in order, and their values. It gives
 * where it got to, or 0.
 */
export function recordMatchers(literals: Literal[]): Matcher[] {
  return sharesOf(literals).map((share) => {
    const code = new Code(1, literals.length);
    const steps = share.map((literal, i) =>
      `if (${comparison(literal.bytes)}) { met |= ${1 << i}; ${code.pass(literal)} }`
    );
    return code.link(`
      const { marks } = state;
      let mark = state.mark, met = 0;
      ${steps.join("\n")}
      state.mark = mark;
      state.seen |= seen;
      state.met = met;
      return at;`);
  });
}

/** For objects that have some of the literals, in order. Each gets a block in the `chain`, with a span per literal. */
export function objectMatcher(literals: Literal[], depth: number, chain: number): Matcher {
  const end = `if (${AT_OPENING}) at = at + 1 | 0; ${ANY_SPACE} ${closing(CLOSE_OBJECT, chain)}`;
  return sharesOf(literals).reduceRight((rest: Matcher | undefined, share, index) => {
    const code = new Code(depth + 1, literals.length);
    const steps = share.map((literal) => {
      const mayCome = literal.bytes[0] === OPEN_OBJECT ? `${AT_OPENING} &&` : "";
      return `if (${mayCome} ${comparison(literal.bytes)}) { ${code.pass(literal)} } else { ${NO_SPAN} }`;
    });
    const first = index * LITERALS_PER_MATCHER;
    return code.link(`
      ${index === 0 ? opening(OPEN_OBJECT, literals.length) : ""}
      const { marks } = state.tape;
      let mark = block + ${BLOCK_HEAD + 2 * first} | 0;
      ${steps.join("\n")}
      state.seen |= seen;
      ${rest ? `return ${code.constant(rest)}(state, at, block);` : end}`);
  }, undefined)!;
}

/** For any array. Each gets a block in the `chain`, whose first span is that of its first item. */
export function arrayMatcher(item: Expected, depth: number, chain: number): Matcher {
  const code = new Code(depth + 1, 1);
  return code.link(`
    ${opening(OPEN_ARRAY, 2)}
    const { marks } = state.tape;
    let mark = block + ${BLOCK_HEAD} | 0;
    at = at + 1 | 0;
    ${ANY_SPACE}
    if (bytes[at] === ${CLOSE_ARRAY}) { ${NO_SPAN} }
    else for (;; mark = block + ${BLOCK_HEAD + 2} | 0) {
      ${code.value(item)}
      ${ANY_SPACE}
      if (bytes[at] !== ${COMMA}) break;
      at = at + 1 | 0;
      ${ANY_SPACE}
    }
    state.seen |= seen;
    ${closing(CLOSE_ARRAY, chain)}`);
}

function sharesOf(literals: Literal[]): Literal[][] {
  return Array.from(
    { length: Math.ceil(literals.length / LITERALS_PER_MATCHER) },
    (_, i) => literals.slice(i * LITERALS_PER_MATCHER, (i + 1) * LITERALS_PER_MATCHER),
  );
}

/** The code of one matcher, whose values lie at this `depth`. */
class Code {
  readonly #constants: unknown[] = [];

  constructor(readonly depth: number, readonly literalCount: number) {}

  constant(value: unknown): string {
    return `k${this.#constants.push(value) - 1}`;
  }

  /** Passes over a literal that has been found, and its value. */
  pass({ bytes, next }: Literal): string {
    return `at = at + ${bytes.length} | 0;
      ${bytes.some((byte) => byte > 0x7f) ? "seen |= 0x80;" : ""}
      ${hasSpace(bytes) ? "state.hasSpace = true;" : ""}
      ${next ? this.value(next) : ""}`;
  }

  value(expected: Expected): string {
    const nested = typeof expected === "object" && this.constant(expected);
    const other = nested
      ? `${nested}.match?.(state, start) || ${nested}.miss(state, start)`
      : `state.anyValue(start, ${this.depth})`;
    const digits = this.literalCount > LITERALS_PER_MATCHER ? DIGITS_BY_WORD : DIGITS_BY_BYTE;
    return `
      marks[mark] = start = at;
      plain: {
        ${nested ? "" : expected === "string" ? STRING : expected === "number" ? numberCode(digits) : BOOLEAN}
        if (view.getInt32(start, true) === ${NULL}) { at = start + 4 | 0; ${ACCEPT} }
        if ((at = marks[mark + 1] = ${other}) <= 0 && (at = ~at) < 0) return 0;
      }
      mark = mark + 2 | 0;`;
  }

  link(body: string): Matcher {
    return new Function(
      "constants",
      `const [${this.#constants.map((_, i) => `k${i}`)}] = constants;
      return function match(state, at, block) {
        const { bytes, view } = state;
        let seen = 0, start = 0, word = 0, hits = 0;
        ${body}
      };`,
    )(this.#constants);
  }
}

/** Outside the literal's name. */
function hasSpace(bytes: Uint8Array): boolean {
  const first = bytes.indexOf(QUOTE), last = bytes.lastIndexOf(QUOTE);
  return bytes.some((byte, at) => byte <= SPACE && (at < first || at > last));
}

const opening = (bracket: number, spanCount: number) => `
  if (bytes[at] !== ${bracket} || (block = state.tape.open(at, ${spanCount})) === 0) return 0;`;

const closing = (bracket: number, chain: number) => `
  if (bytes[at] !== ${bracket}) return 0;
  state.tape.close(block, ${chain});
  return state.hasSpace ? ~(at + 1) : at + 1 | 0;`;

const AT_OPENING = "at === marks[block + 1 | 0]";
const ANY_SPACE = `if (bytes[at] <= ${SPACE}) { at = state.skipper.space(at); state.hasSpace = true; }`;
const NO_SPAN = "marks[mark + 1] = 0; mark = mark + 2 | 0;";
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

// Both pass over the digits from `at` on. A loop by byte is faster as long as the processor can learn the usual length of
// each number, and takes twice as long in a wide record, where it can't.
const DIGITS_BY_BYTE = "while ((bytes[at] ^ 0x30) < 10) at = at + 1 | 0;";
const DIGITS_BY_WORD = `
  for (;; at = at + 4 | 0) {
    word = view.getInt32(at, true);
    if ((hits = ((word ^ 0x30303030) + 0x76767676 | word) & 0x80808080) !== 0) break;
  }
  at = at + (31 - Math.clz32(hits & -hits) >> 3) | 0;`;

/**
 * A number without an exponent. A minus or a zero has no operation of its own, because the first one to come would have
 * the optimised code thrown away.
 */
const numberCode = (digits: string) => `
  number: {
    let second = at + 1 | 0;
    if (bytes[at] === 0x2d) at = second;
    const first = bytes[at];
    if ((first ^ 0x30) > 9) break number;
    second = at = at + 1 | 0;
    ${digits}
    if (first === 0x30) at = second;
    if ((word = bytes[at]) === 0x2e) {
      if ((bytes[at + 1 | 0] ^ 0x30) > 9) break number;
      at = at + 2 | 0;
      ${digits}
      word = bytes[at];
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
