import { isDigit } from "../../data/json_read.ts";
import { QUOTE } from "../format.ts";
import { Literals } from "./literals.ts";
import { arrayMatcher, type Expected, type Matcher, type MatchState, type Nested, objectMatcher } from "./matcher.ts";
import { CLOSE_ARRAY, COMMA, OPEN_ARRAY, OPEN_OBJECT, type Skipper } from "./skipper.ts";
import { MOST_CHAINS, type Whereabouts } from "./tape.ts";

/** A place learns from the last of a round of misses, and each round is eight times as long as the one before. */
const LESSONS = 24, FIRST_ROUND = 32;
/**
 * Optimising a literal's code takes as long as skipping it some 100,000 times. So only a few literals of an input are
 * compiled on trust, and the rest after a round that would have repaid it, which is shorter if members are searched too.
 */
const TRUSTED_LITERALS = 20, REPAYING_ROUND = 2 ** 17, REPAYING_ROUND_IF_SEARCHED = 2 ** 14;
const MOST_DEPTH = 16;
/** A larger object is most likely keyed by ids, and learning takes the square of its size. */
const MOST_MEMBERS = 200;
/** As a key, any item of an array. */
const ITEM = 0;

/** A place in records that holds arrays or objects, such as `buyer.address` or `lines[*]`. It learns to match them. */
export class Nest implements Nested {
  match?: Matcher;
  /** The places within this one. */
  readonly inner = new Map<string | typeof ITEM, Nest>();
  readonly #known = new Literals(this);
  #item?: Expected;
  /** Lessons since the last compiling: the arrays, and the objects that had no new literal. */
  #arrays = 0;
  #familiar = 0;
  #misses = 0;
  #round = FIRST_ROUND;
  #isSearched = false;
  /** Where `match` notes what it finds: its chain, and for objects the name of each span. */
  #notes?: { chain: number; names?: (string | undefined)[] };

  /** All places of an input share the count of what has been `compiled`. */
  constructor(readonly depth = 0, readonly compiled = { chains: 0, literals: 0 }) {}

  /** What to expect under `key`, where a value began with this byte. */
  expect(key: string | typeof ITEM, first: number): Expected {
    if (first === QUOTE) return "string";
    if (isDigit(first) || first === 0x2d) return "number";
    if (first === 0x74 || first === 0x66 || this.depth === MOST_DEPTH) return "boolean";
    return this.inner.getOrInsertComputed(key, () => new Nest(this.depth + 1, this.compiled));
  }

  /** Where the tape has a member or an item of the values here, and the place that it is in turn. */
  part(key: string | number): Whereabouts & { nest?: Nest } | undefined {
    this.#isSearched = true;
    if (!this.#notes) return undefined;
    const { chain, names } = this.#notes;
    if (!names) {
      return typeof key === "number" ? { chain, spans: key === 0 ? [0] : [], nest: this.inner.get(ITEM) } : undefined;
    }
    const spans = names.flatMap((name, span) => name === String(key) ? [span] : []);
    return spans.length > 0 ? { chain, spans, nest: this.inner.get(String(key)) } : undefined;
  }

  miss(state: MatchState, start: number): number {
    const end = state.anyValue(start, this.depth), first = state.bytes[start];
    if (end === 0 || (first !== OPEN_OBJECT && first !== OPEN_ARRAY) || state.tape.isFull) return end;
    if (++this.#misses > this.#round - LESSONS) this.#learn(state.skipper, start);
    return end;
  }

  #learn(skipper: Skipper, start: number): void {
    const { bytes } = skipper, known = this.#known, count = known.sequence.length;
    if (bytes[start] === OPEN_ARRAY) {
      const first = bytes[skipper.space(start + 1)];
      if (first !== CLOSE_ARRAY) this.#item = this.expect(ITEM, first);
      this.#arrays++;
    } else {
      const bounds = boundsOfLiterals(skipper, start);
      if (bounds && known.add(bytes, bounds) && known.sequence.length === count) this.#familiar++;
    }
    if (this.#misses < this.#round) return;
    if (this.#mayCompile()) this.#compile();
    this.#misses = this.#arrays = this.#familiar = 0;
    this.#round *= 8;
  }

  #mayCompile(): boolean {
    const { chains, literals } = this.compiled;
    if (chains === MOST_CHAINS) return false;
    if (literals + Math.max(this.#known.sequence.length, 1) <= TRUSTED_LITERALS) return true;
    return this.#round >= (this.#isSearched ? REPAYING_ROUND_IF_SEARCHED : REPAYING_ROUND);
  }

  /** Objects whose names are ids never become familiar, and are left to the skipper. */
  #compile(): void {
    const literals = this.#known.sequence;
    if (this.#arrays > LESSONS / 2) {
      this.#notes = { chain: this.compiled.chains++ };
      this.match = arrayMatcher(this.#item ?? this.expect(ITEM, OPEN_OBJECT), this.depth, this.#notes.chain);
      this.compiled.literals++;
    } else if (literals.length > 0 && (this.#notes?.names || this.#familiar > LESSONS / 3)) {
      this.#notes = { chain: this.compiled.chains++, names: literals.map(({ name }) => name) };
      this.match = objectMatcher(literals, this.depth, this.#notes.chain);
      this.compiled.literals += literals.length;
    }
  }
}

/** The start and end of what stands before each value of the valid object at `at`, unless it has too many. */
function boundsOfLiterals(skipper: Skipper, at: number): number[] | undefined {
  const bounds: number[] = [], { bytes } = skipper;
  for (let name = skipper.space(at + 1); bytes[name] === QUOTE;) {
    const value = skipper.colon(skipper.text(name));
    if (bounds.push(at, value) > 2 * MOST_MEMBERS) return undefined;
    name = skipper.space(at = skipper.value(value, 0));
    if (bytes[name] === COMMA) name = skipper.space(name + 1);
  }
  return bounds;
}
