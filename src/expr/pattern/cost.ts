// An upper bound on the steps that a backtracking engine takes over a text.
//
// The engine goes back only where it had a choice: between alternatives, or between one more round of a repeat and what
// follows. If the next character rules out all ways but one, the choice costs next to nothing. The characters that
// leave several ways open are the pattern's ambiguous ones, and only those in a text multiply the work.

import { type CharacterSet, firstOf, type Term, treeOf } from "./tree.ts";

/** The steps that any text may take, which is some milliseconds' work, and those that each character adds. */
const FREE_STEPS = 2e7, STEPS_PER_CHARACTER = 200;

/** A bound for a text of this length with this many ambiguous characters. */
type Bound = (length: number, ambiguous: number) => number;

/** Tells the texts over which backtracking is sure to be quick. */
export class Cost {
  /** Lookarounds and backreferences, which may do this much work at every step. */
  readonly #checks: Bound[] = [];
  readonly #steps: Bound;
  #ambiguous: CharacterSet = 0n;
  readonly #isAmbiguous: Uint8Array;
  /** By the leading zeros of a text's length: how many ambiguous characters it may have, or -1 if it is too long. */
  readonly #allowed: (number | undefined)[] = new Array(33).fill(undefined);

  constructor(pattern: RegExp) {
    const tree = treeOf(pattern), attempt = this.#attempt(tree), triesOnce = isAnchored(tree);
    this.#steps = (length, ambiguous) =>
      this.#checks.reduce(
        (steps, check) => steps * (1 + check(length, ambiguous)),
        (triesOnce ? 1 : length + 1) * attempt(length, ambiguous),
      );
    this.#isAmbiguous = Uint8Array.from({ length: 128 }, (_, code) => Number(this.#ambiguous >> BigInt(code) & 1n));
  }

  isLow(text: string): boolean {
    const isAmbiguous = this.#isAmbiguous;
    let allowed = this.#allowedIn(text.length);
    if (allowed >= text.length) return true;
    // Letters beyond ASCII all count, since some of them equal an ASCII one when case is ignored.
    for (let at = 0; at < text.length && allowed >= 0; at++) {
      const code = text.charCodeAt(at);
      allowed -= code < 128 ? isAmbiguous[code] : 1;
    }
    return allowed >= 0;
  }

  /** The same for a text in ASCII. */
  isLowForBytes(bytes: Uint8Array, start: number, end: number): boolean {
    let allowed = this.#allowedIn(end - start);
    if (allowed >= end - start) return true;
    for (let at = start; at < end; at++) allowed -= this.#isAmbiguous[bytes[at]];
    return allowed >= 0;
  }

  #allowedIn(length: number): number {
    const size = Math.clz32(length);
    return this.#allowed[size] ??= this.#mostAmbiguous(2 ** (32 - size));
  }

  #mostAmbiguous(length: number): number {
    let fits = -1;
    for (let step = length; step >= 1; step /= 2) {
      if (this.#steps(length, fits + step) <= FREE_STEPS + STEPS_PER_CHARACTER * length) fits += step;
    }
    return fits;
  }

  /** The steps of trying a whole pattern, or the body of a lookaround, at one place. */
  #attempt(term: Term): Bound {
    const ways = this.#ways(term, 0n);
    return (length, ambiguous) => ways(length, ambiguous) * (1 + Math.min(term.longest, length));
  }

  /** How many ways through the term the engine may follow, given the characters that can come `after` it. */
  #ways(term: Term, after: CharacterSet): Bound {
    switch (term.is) {
      case "sequence": {
        const parts = term.terms.toReversed().map((part) => {
          const ways = this.#ways(part, after);
          after = firstOf(part, after);
          return ways;
        });
        return (length, ambiguous) => parts.reduce((product, ways) => product * ways(length, ambiguous), 1);
      }
      case "choice": {
        const parts = term.terms.map((part) => this.#ways(part, after));
        const overlap = this.#overlap(term.terms.map((part) => firstOf(part, after)));
        const hasEmptyTwice = term.terms.filter(({ mayBeEmpty }) => mayBeEmpty).length > 1;
        return (length, ambiguous) => {
          const triesAll = hasEmptyTwice || (overlap && ambiguous > 0);
          return parts.map((ways) => ways(length, ambiguous)).reduce((a, b) => triesAll ? a + b : Math.max(a, b));
        };
      }
      case "repeat": {
        const { body, min, max } = term, round = this.#ways(body, max > 1 ? body.first | after : after);
        const overlap = min < max && this.#overlap([body.first, after]);
        return (length, ambiguous) => {
          const exits = overlap ? 1 + Math.min(max - min, ambiguous) : 1, emptyRounds = body.mayBeEmpty ? min : 0;
          return exits * (1 + emptyRounds) * round(length, ambiguous) ** Math.min(max, emptyRounds + length + 1);
        };
      }
      case "lookaround":
        this.#checks.push(this.#attempt(term.body));
        return () => 1;
      case "backreference":
        this.#checks.push((length) => length);
        return () => 1;
      default:
        return () => 1;
    }
  }

  /** Whether a character can begin two of the ways. It notes such characters as ambiguous. */
  #overlap(ways: CharacterSet[]): boolean {
    let seen = 0n, shared = 0n;
    for (const set of ways) [shared, seen] = [shared | seen & set, seen | set];
    this.#ambiguous |= shared;
    return shared !== 0n;
  }
}

function isAnchored(term: Term): boolean {
  if (term.is === "choice") return term.terms.every(isAnchored);
  return term.is === "sequence" ? term.terms.length > 0 && isAnchored(term.terms[0]) : term.is === "start";
}
