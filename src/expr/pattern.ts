import type { RE2JS } from "re2js";
import { messageOf, RecordError } from "../util/errors.ts";
import { show } from "../data/json_write.ts";
import { memoized } from "../util/memo.ts";
import { MATCH_TIME_LIMIT, matchWithin } from "../util/timed_match.ts";
import { checkTextLength } from "./convert.ts";
import { type ByteMatcher, byteMatcherOf } from "./pattern/byte_matcher.ts";
import { Cost } from "./pattern/cost.ts";
import loadRe2 from "./pattern/re2.ts";
import { stack } from "./text/stack.ts";
import { isAscii } from "./text/utf8.ts";

/** The milliseconds that V8 may be behind before RE2 takes over, the most it may be ahead, and what a character earns. */
const FIRST_CREDIT = 20, MOST_CREDIT = 200, CREDIT_PER_CHARACTER = 5e-5;

/** The milliseconds that each character adds to RE2's time for finding all matches. */
const LINEAR_TIME_PER_CHARACTER = 0.01;

/** What other dialects give a meaning, and JavaScript quietly takes for plain characters. */
const FOREIGN: [syntax: RegExp, fix: string][] = [
  [/\[\[:\^?[a-z]{4,6}:\]|\[:[a-z]{4,6}:\]\]/, "for a class such as [[:digit:]], write \\d, [A-Z] or \\p{L}"],
  [/\\[AZz]/, "for the start and the end, write ^ and $"],
  [/\\([QKRhH]|[pP](?!\{))/, "JavaScript has no \\Q, \\K, \\R, \\h or \\pL"],
  [/\(\?P</, "name a group as (?<name>…)"],
  [/^\/\^|[^\\]\$\/[gimsu]*$/, "leave out the slashes around it, and write (?i) at its start to ignore case"],
];

/** A JavaScript regular expression. It may open with flags, as in `(?i)`. */
export const patternOf: (text: string) => Pattern = memoized((text) => {
  const [opening = "", flags = ""] = /^\(\?([ims]+)\)/.exec(text) ?? [];
  const foreign = FOREIGN.find(([syntax]) => syntax.test(text.replaceAll("\\\\", "")));
  if (foreign) throw new RecordError(`${show(text)} would not match what it seems to: ${foreign[1]}`);
  try {
    return new Pattern(nativeOf(text.slice(opening.length), flags));
  } catch (error) {
    throw new RecordError(`${show(text)} is not a regular expression: ${messageOf(error).split(": ").at(-1)}`);
  }
});

/** In Unicode mode `.` takes a whole emoji. That mode refuses some harmless spellings, such as `\-` and a lone `{`. */
function nativeOf(source: string, flags: string): RegExp {
  const inHex = (escape: string, sign?: string) => sign ? `\\x${sign.charCodeAt(0).toString(16)}` : escape;
  try {
    return new RegExp(source.replace(/\\(?:([ !"#%&',:;<=>@_`~-])|.)/gs, inHex), `${flags}u`);
  } catch (error) {
    if (/\\[pPu]\{|[\ud800-\udbff]/.test(source)) throw error;
    return new RegExp(source, flags);
  }
}

/** An error says that the pattern is too slow for the text. */
export type Match = RegExpExecArray | null | RecordError;

/**
 * A regular expression whose time has a bound, whatever the text. V8's engine is fast but backtracks, which can take
 * years. It runs freely where that is sure to be quick, and elsewhere against the clock. Once it has fallen behind
 * over those texts, RE2 takes them in linear time.
 */
export class Pattern {
  /** How many groups capture, and the number of each that has a name. */
  readonly groups: { count: number; numbers: ReadonlyMap<string, number> };
  /** Where a `ByteMatcher` may note its groups. */
  readonly spans: Int32Array;
  readonly #native: RegExp;
  readonly #global: RegExp;
  readonly #cost: Cost;
  /** It is `null` for a pattern that has none. */
  #byteMatcher?: ByteMatcher | null;
  /** It is `null` for a pattern that RE2 can't run, as with a lookahead or a backreference. */
  #linear?: RE2JS | null;
  #credit = FIRST_CREDIT;

  constructor(native: RegExp) {
    this.#native = native;
    this.#global = new RegExp(native, `${native.flags}g`);
    this.#cost = new Cost(native);
    const names = groupNamesOf(native), numbers = new Map<string, number>();
    names.forEach((name, index) => name && numbers.set(name, index + 1));
    this.groups = { count: names.length, numbers };
    this.spans = new Int32Array(2 * names.length + 2);
    // Groups in different alternatives may share a name, which then has no one number.
    if (numbers.size < names.filter(Boolean).length) this.#byteMatcher = null;
  }

  /** A matcher for the last text of the stack, if that is ASCII, the pattern is simple, and the two are sure to be quick. */
  matcherFor(text: number): ByteMatcher | null {
    if (this.#byteMatcher === undefined) this.#byteMatcher = byteMatcherOf(this.#native) ?? null;
    const fits = this.#byteMatcher && isAscii(text) && this.#cost.isLowForBytes(stack.bytes, text, stack.at);
    return fits ? this.#byteMatcher : null;
  }

  test(text: string): boolean {
    if (this.#cost.isLow(text)) return this.#native.test(text);
    return this.#linear && this.#isAlike(text) ? this.#linear.test(text) : this.exec(text) !== null;
  }

  exec(text: string): RegExpExecArray | null {
    if (this.#cost.isLow(text)) return this.#native.exec(text);
    return this.#guarded(text, () => this.#native.exec(text), (linear) => linear.exec(text) as RegExpExecArray | null);
  }

  /** `exec` for each of many texts. Starting the clock takes far longer than most matches, so they share one. */
  execAll(texts: string[]): Match[] {
    if (this.#linear === undefined && !texts.every((text) => this.#cost.isLow(text))) {
      const credit = texts.reduce((sum, text) => sum + CREDIT_PER_CHARACTER * text.length, MOST_CREDIT);
      const matches = matchWithin(Math.ceil(credit), () => texts.map((text) => this.#native.exec(text)));
      if (matches) return matches;
    }
    return texts.map((text) => {
      try {
        return this.exec(text);
      } catch (error) {
        if (error instanceof RecordError) return error;
        throw error;
      }
    });
  }

  /** Replaces every match. The cost of one search covers that, as it counts an attempt at every place. */
  replace(text: string, replacement: string): string {
    const replaced = this.#cost.isLow(text) ? replaceAll(text, this.#global, replacement) : this.#guarded(
      text,
      () => text.replace(this.#global, replacement),
      (linear) => replaceAll(text, this.#globalOf(linear, text), replacement),
    );
    checkTextLength(replaced.length);
    return replaced;
  }

  #guarded<T>(text: string, byNative: () => T, byLinear: (linear: RE2JS) => T): T {
    if (this.#linear === undefined) {
      const credit = Math.min(this.#credit + CREDIT_PER_CHARACTER * text.length, MOST_CREDIT),
        start = performance.now();
      const result = matchWithin(Math.ceil(credit), byNative);
      this.#credit = credit - (performance.now() - start);
      if (result === undefined || this.#credit <= 0) this.#linear = linearOf(this.#native);
      if (result !== undefined) return result;
    }
    if (this.#linear && this.#isAlike(text)) return byLinear(this.#linear);
    const result = matchWithin(MATCH_TIME_LIMIT, byNative);
    if (result !== undefined) return result;
    throw this.#tooSlow("Write it without a repeat inside a repeat, or without lookaheads and backreferences");
  }

  /** RE2's matches in a text, as a global pattern. Each search is linear, but all may read to the text's end. */
  #globalOf(linear: RE2JS, text: string): GlobalPattern {
    const matches = linear.matchAll(text);
    const deadline = performance.now() + MATCH_TIME_LIMIT + LINEAR_TIME_PER_CHARACTER * text.length;
    const exec = () => {
      if (performance.now() > deadline) throw this.#tooSlow("Write it so that it need not read far past each match");
      return (matches.next().value ?? null) as RegExpExecArray | null;
    };
    return { flags: "g", lastIndex: 0, exec };
  }

  #tooSlow(fix: string): RecordError {
    const limit = `${MATCH_TIME_LIMIT / 1000} second`;
    return new RecordError(`the pattern ${show(this.#native.source)} takes over ${limit} on this text. ${fix}`);
  }

  /** Under `(?m)`, RE2 ends a line only at LF. */
  #isAlike(text: string): boolean {
    return !this.#native.multiline || !/[\r\u2028\u2029]/.test(text);
  }
}

/** All that JavaScript's own replacing asks of a pattern. Using it gives `$1` and its kin one meaning in both engines. */
type GlobalPattern = Pick<RegExp, "flags" | "lastIndex" | "exec">;

function replaceAll(text: string, pattern: GlobalPattern, replacement: string): string {
  try {
    return replaceMatches.call(pattern, text, replacement);
  } catch (error) {
    // The result is too long even for a string.
    if (error instanceof RangeError) checkTextLength(Infinity);
    throw error;
  }
}

const replaceMatches: (text: string, replacement: string) => string = RegExp.prototype[Symbol.replace];

/** For each group that captures, its name if it has one. */
function groupNamesOf({ source }: RegExp): (string | undefined)[] {
  const tokens = source.matchAll(/\\.|\[(?:[^\\\]]|\\.)*\]|(\((?!\?)|\(\?<(?![=!])([^>]+)>)/gs);
  return [...tokens].filter(([, opening]) => opening).map(([, , name]) => name);
}

function linearOf(native: RegExp): RE2JS | null {
  // To JavaScript these are plain characters or a group's number, and to RE2 they are something else.
  if (/\\[aC1-9]|\[:/.test(native.source.replaceAll("\\\\", ""))) return null;
  const { RE2JS, RE2JSException } = loadRe2();
  try {
    return RE2JS.compile(RE2JS.translateRegExp(native), RE2JS.LOOKBEHINDS);
  } catch (error) {
    if (error instanceof RE2JSException) return null;
    throw error;
  }
}
