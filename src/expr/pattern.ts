import type { Context, Script } from "node:vm";
import type { RE2JS } from "re2js";
import { messageOf, RecordError } from "../core/errors.ts";
import { show } from "../core/json_write.ts";
import { memoized } from "../core/memo.ts";
import { Cost } from "./pattern/cost.ts";
import loadRe2 from "./pattern/re2.ts";

/** The milliseconds that V8 gets before the linear engine is tried, and those for a pattern which that can't run. */
const FIRST_TRY = 20, TIME_LIMIT = 1000;

/** A JavaScript regular expression. It may open with flags, as in `(?i)`. */
export const patternOf: (text: string) => Pattern = memoized((text) => {
  const [opening = "", flags = ""] = /^\(\?([ims]+)\)/.exec(text) ?? [];
  // Unicode mode refuses harmless escapes such as `\-`, so only patterns that need it get it.
  const needsUnicode = /\\[pPu]\{|[\ud800-\udbff]/.test(text);
  try {
    return new Pattern(new RegExp(text.slice(opening.length), needsUnicode ? `${flags}u` : flags));
  } catch (error) {
    throw new RecordError(`${show(text)} is not a regular expression: ${messageOf(error).split(": ").at(-1)}`);
  }
});

/**
 * A regular expression whose time has a bound, whatever the text. V8's engine is fast but backtracks, which can take
 * years. It runs freely where that is sure to be quick, and elsewhere against the clock. Once it has lost, RE2 takes
 * those texts in linear time.
 */
export class Pattern {
  readonly #native: RegExp;
  readonly #cost: Cost;
  /** It is `null` for a pattern that RE2 can't run, as with a lookahead or a backreference. */
  #linear?: RE2JS | null;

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
      const match = execWithin(FIRST_TRY, this.#native, text);
      if (match !== undefined) return match;
      this.#linear = linearOf(this.#native);
    }
    if (this.#linear && this.#isAlike(text)) return this.#linear.exec(text) as RegExpExecArray | null;
    const match = execWithin(TIME_LIMIT, this.#native, text);
    if (match !== undefined) return match;
    throw new RecordError(
      `the pattern ${show(this.#native.source)} takes over ${TIME_LIMIT / 1000} second on this text. ` +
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
  if (/\\[AzQaCpP1-9](?!\{)|\[:/.test(native.source.replaceAll("\\\\", ""))) return null;
  const { RE2JS, RE2JSException } = loadRe2();
  try {
    return RE2JS.compile(RE2JS.translateRegExp(native), RE2JS.LOOKBEHINDS);
  } catch (error) {
    if (error instanceof RE2JSException) return null;
    throw error;
  }
}

/** Only a script of `node:vm` can be stopped in the middle of a match. */
let timed: { script: Script; context: Context } | undefined;

/** It gives `undefined` if V8 runs out of time, or of room for its backtracking. */
function execWithin(timeout: number, pattern: RegExp, text: string): RegExpExecArray | null | undefined {
  const vm = process.getBuiltinModule("node:vm");
  timed ??= { script: new vm.Script("pattern.exec(text)"), context: vm.createContext() };
  try {
    return timed.script.runInContext(Object.assign(timed.context, { pattern, text }), { timeout });
  } catch (error) {
    const { name, code } = error as { name: string; code?: string };
    if (code !== "ERR_SCRIPT_EXECUTION_TIMEOUT" && name !== "RangeError") throw error;
  } finally {
    timed.context.text = "";
  }
}
