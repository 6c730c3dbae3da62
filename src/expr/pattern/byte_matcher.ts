// Compiles a simple pattern to JavaScript that backtracks over ASCII bytes. V8 matches as fast, but making a string for
// it, and strings of its groups, costs several times as much as the match.

import { type CharacterSet, type Term, treeOf } from "./tree.ts";

/**
 * Finds the first match from `from` on, in the text between `start` and `end`. It sets the start and the end of each
 * group in `spans`, of which the first is the whole match. A group that took no part ends at -1.
 */
export type ByteMatcher = (bytes: Uint8Array, start: number, from: number, end: number, spans: Int32Array) => boolean;

/** Each alternative gets its own copy of the code that follows it, so the code has to be bounded. */
const MAX_SOURCE_LENGTH = 300, MAX_CODE_LENGTH = 20_000;

/** There is none for lookarounds, backreferences, flags but `i` and `s`, and repeats of more than one character. */
export function byteMatcherOf(pattern: RegExp): ByteMatcher | undefined {
  if (pattern.multiline || pattern.source.length > MAX_SOURCE_LENGTH || /\(\?[ims-]+:/.test(pattern.source)) return;
  const sets: CharacterSet[] = [];
  let isPossible = true, groupCount = 0;

  function isAmong(set: CharacterSet, place: string): string {
    if (!sets.includes(set)) sets.push(set);
    return `sets[${128 * sets.indexOf(set)} + bytes[${place}]] === 1`;
  }

  function giveUp(): string {
    isPossible = false;
    return "";
  }

  /** Statements that run `next` for each way in which the term matches at `at`, with `at` behind that match. */
  function codeOf(term: Term, next: string): string {
    if (!isPossible || next.length > MAX_CODE_LENGTH) return giveUp();
    switch (term.is) {
      case "character":
        return `if (at < end && ${isAmong(term.first, "at")}) { at++; ${next} }`;
      case "start":
        return `if (at === start) { ${next} }`;
      case "end":
        return `if (at === end) { ${next} }`;
      case "sequence":
        return term.terms.reduceRight((rest, part) => codeOf(part, rest), next);
      case "choice": {
        const { group, terms } = term;
        if (!group) return eachOf(terms.map((part) => codeOf(part, next)));
        groupCount = Math.max(groupCount, group);
        const ways = eachOf(terms.map((part) => codeOf(part, `spans[${2 * group + 1}] = at; ${next}`)));
        return `spans[${2 * group}] = at; ${ways} spans[${2 * group + 1}] = -1;`;
      }
      case "repeat": {
        const { body, min, max, isLazy } = term;
        if (body.is === "character") return runOf(isAmong(body.first, "to"), min, max, isLazy, next);
        if (min !== 0 || max !== 1 || body.mayBeEmpty) return giveUp();
        return eachOf(isLazy ? [next, codeOf(body, next)] : [codeOf(body, next), next]);
      }
      default:
        return giveUp();
    }
  }

  const attempt = codeOf(treeOf(pattern), "spans[0] = from; spans[1] = at; return true;");
  if (!isPossible || attempt.length > MAX_CODE_LENGTH) return undefined;
  const table = Uint8Array.from({ length: 128 * sets.length }, (_, i) => Number(sets[i >> 7] >> BigInt(i & 127) & 1n));
  return new Function(
    "sets",
    `return (bytes, start, from, end, spans) => {
      for (let i = 3; i <= ${2 * groupCount + 1}; i += 2) spans[i] = -1;
      for (; from <= end; from++) { let at = from; ${attempt} }
      return false;
    };`,
  )(table);
}

/** Tries each piece of code from the same place. */
function eachOf(ways: string[]): string {
  return ways.length === 1 ? ways[0] : `{ const fork = at; ${ways.join(" at = fork; ")} }`;
}

/** A repeat of one character, for which `fits` tests the byte at `to`. */
function runOf(fits: string, min: number, max: number, isLazy: boolean, next: string): string {
  const limits = `const least = at + ${min}, most = ${max === Infinity ? "end" : `Math.min(end, at + ${max})`};`;
  const loop = isLazy
    ? `for (;; to++) { if (to >= least) { at = to; ${next} } if (to >= most || !(${fits})) break; }`
    : `while (to < most && ${fits}) to++; for (; to >= least; to--) { at = to; ${next} }`;
  return `{ ${limits} let to = at; ${loop} }`;
}
