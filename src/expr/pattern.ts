import type { RE2JS } from "re2js";
import { messageOf, RecordError } from "../util/errors.ts";
import { show } from "../data/json_write.ts";
import { memoized } from "../util/memo.ts";
import { execWithin, MATCH_TIME_LIMIT } from "../util/timed_match.ts";
import { Cost } from "./pattern/cost.ts";
import loadRe2 from "./pattern/re2.ts";

/** The milliseconds that V8 may be behind before RE2 takes over, the most it may be ahead, and what a character earns. */
const FIRST_CREDIT = 20, MOST_CREDIT = 200, CREDIT_PER_CHARACTER = 5e-5;

/** What other dialects give a meaning, and JavaScript quietly takes for plain characters. */
const FOREIGN: [syntax: RegExp, fix: string][] = [
  [/\[\[:\^?[a-z]{4,6}:\]|\[:[a-z]{4,6}:\]\]/, "for a class such as [[:digit:]], write \\d, [A-Z] or \\p{L}"],
  [/\\[AZz]/, "for the start and the end, write ^ and $"],
  [/\\([QKRhH]|[pP](?!\{))/, "JavaScript has no \\Q, \\K, \\R, \\h or \\pL"],
  [/^\/\^|[^\\]\$\/[gimsu]*$/, "leave out the slashes around it, and write (?i) at its start to ignore case"],
];

/** A JavaScript regular expression. It may open with flags, as in `(?i)`. */
export const patternOf: (text: string) => Pattern = memoized((text) => {
  const [opening = "", flags = ""] = /^\(\?([ims]+)\)/.exec(text) ?? [];
  // Unicode mode refuses harmless escapes such as `\-`, so only patterns that need it get it.
  const needsUnicode = /\\[pPu]\{|[\ud800-\udbff]/.test(text);
  const foreign = FOREIGN.find(([syntax]) => syntax.test(text.replaceAll("\\\\", "")));
  if (foreign) throw new RecordError(`${show(text)} would not match what it seems to: ${foreign[1]}`);
  try {
    return new Pattern(new RegExp(text.slice(opening.length), needsUnicode ? `${flags}u` : flags));
  } catch (error) {
    throw new RecordError(`${show(text)} is not a regular expression: ${messageOf(error).split(": ").at(-1)}`);
  }
});

/**
 * A regular expression whose time has a bound, whatever the text. V8's engine is fast but backtracks, which can take
 * years. It runs freely where that is sure to be quick, and elsewhere against the clock. Once it has fallen behind
 * over those texts, RE2 takes them in linear time.
 */
export class Pattern {
  readonly #native: RegExp;
  readonly #cost: Cost;
  /** It is `null` for a pattern that RE2 can't run, as with a lookahead or a backreference. */
  #linear?: RE2JS | null;
  #credit = FIRST_CREDIT;

  constructor(native: RegExp) {
    this.#native = native;
    this.#cost = new Cost(native);
  }

  test(text: string): boolean {
    if (this.#cost.isLow(text)) return this.#native.test(text);
    return this.#linear && this.#isAlike(text) ? this.#linear.test(text) : this.exec(text) !== null;
  }

  exec(text: string): RegExpExecArray | null {
    if (this.#cost.isLow(text)) return this.#native.exec(text);
    if (this.#linear === undefined) {
      const credit = Math.min(this.#credit + CREDIT_PER_CHARACTER * text.length, MOST_CREDIT),
        start = performance.now();
      const match = execWithin(Math.ceil(credit), this.#native, text);
      this.#credit = credit - (performance.now() - start);
      if (match === undefined || this.#credit <= 0) this.#linear = linearOf(this.#native);
      if (match !== undefined) return match;
    }
    if (this.#linear && this.#isAlike(text)) return this.#linear.exec(text) as RegExpExecArray | null;
    const match = execWithin(MATCH_TIME_LIMIT, this.#native, text);
    if (match !== undefined) return match;
    throw new RecordError(
      `the pattern ${show(this.#native.source)} takes over ${MATCH_TIME_LIMIT / 1000} second on this text. ` +
        "Write it without a repeat inside a repeat, or without lookaheads and backreferences",
    );
  }

  /** Under `(?m)`, RE2 ends a line only at LF. */
  #isAlike(text: string): boolean {
    return !this.#native.multiline || !/[\r\u2028\u2029]/.test(text);
  }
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
