import { isDigit } from "../../core/json_read.ts";
import { QUOTE } from "../format.ts";
import { Literals } from "./literals.ts";
import { arrayMatcher, type Expected, type Matcher, type MatchState, type Nested, objectMatcher } from "./matcher.ts";
import { CLOSE_ARRAY, COMMA, OPEN_ARRAY, OPEN_OBJECT, type Skipper } from "./skipper.ts";
import { MOST_CHAINS, type Whereabouts } from "./tape.ts";

/** How many values are learned from before each compiling, and how many misses make the first worth its cost. */
const LESSONS = 24, FIRST_PATIENCE = 32;
const MOST_DEPTH = 16;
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
  #patience = FIRST_PATIENCE;
  /** Where `match` notes what it finds: its chain, and for objects the name of each span. */
  #notes?: { chain: number; names?: (string | undefined)[] };

  /** All places of an input share the `chains`, which so bound the code that is compiled. */
  constructor(readonly depth = 0, readonly chains = { count: 0 }) {}

  /** What to expect under `key`, where a value began with this byte. */
  expect(key: string | typeof ITEM, first: number): Expected {
    if (first === QUOTE) return "string";
    if (isDigit(first) || first === 0x2d) return "number";
    if (first === 0x74 || first === 0x66 || this.depth === MOST_DEPTH) return "boolean";
    return this.inner.getOrInsertComputed(key, () => new Nest(this.depth + 1, this.chains));
  }

  /** Where the tape has a member or an item of the values here, and the place that it is in turn. */
  part(key: string | number): Whereabouts & { nest?: Nest } | undefined {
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
    if (++this.#misses > this.#patience - LESSONS) this.#learn(state.skipper, start);
    return end;
  }

  #learn(skipper: Skipper, start: number): void {
    const { bytes } = skipper, known = this.#known, count = known.sequence.length;
    if (bytes[start] === OPEN_ARRAY) {
      const first = bytes[skipper.space(start + 1)];
      if (first !== CLOSE_ARRAY) this.#item = this.expect(ITEM, first);
      this.#arrays++;
    } else if (known.add(bytes, boundsOfLiterals(skipper, start)) && known.sequence.length === count) this.#familiar++;
    if (this.#misses < this.#patience) return;
    if (this.chains.count < MOST_CHAINS) this.#compile();
    this.#misses = this.#arrays = this.#familiar = 0;
    this.#patience *= 8;
  }

  /** Objects whose names are ids never become familiar, and are left to the skipper. */
  #compile(): void {
    const literals = this.#known.sequence;
    if (this.#arrays > LESSONS / 2) {
      this.#notes = { chain: this.chains.count++ };
      this.match = arrayMatcher(this.#item ?? this.expect(ITEM, OPEN_OBJECT), this.depth, this.#notes.chain);
    } else if (literals.length > 0 && (this.#notes?.names || this.#familiar > LESSONS / 3)) {
      this.#notes = { chain: this.chains.count++, names: literals.map(({ name }) => name) };
      this.match = objectMatcher(literals, this.depth, this.#notes.chain);
    }
  }
}

/** The start and end of what stands before each value of the valid object at `at`. */
function boundsOfLiterals(skipper: Skipper, at: number): number[] {
  const bounds: number[] = [], { bytes } = skipper;
  for (let name = skipper.space(at + 1); bytes[name] === QUOTE;) {
    const value = skipper.colon(skipper.text(name));
    bounds.push(at, value);
    name = skipper.space(at = skipper.value(value, 0));
    if (bytes[name] === COMMA) name = skipper.space(name + 1);
  }
  return bounds;
}
