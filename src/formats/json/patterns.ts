import { isDigit } from "../../core/json_read.ts";
import { QUOTE } from "../format.ts";
import { BARE, Layouts } from "./layouts.ts";
import { compileMatcher, type Literal, type Matcher, type MatchState } from "./matcher.ts";

/** One way in which records are written. */
export interface Pattern {
  layout: number;
  /** Its literals have white space. */
  hasSpace: boolean;
}

/** A tree with a level per matcher, which leads from the literals that each met to the pattern that those make. */
class Choice {
  pattern?: Pattern;
  #children?: Map<number, Choice>;
  #lastMet = -1;
  #last?: Choice;

  child(met: number): Choice | undefined {
    if (met !== this.#lastMet) this.#last = this.#children?.get(this.#lastMet = met);
    return this.#last;
  }

  add(met: number): Choice {
    this.#lastMet = -1;
    return (this.#children ??= new Map()).getOrInsertComputed(met, () => new Choice());
  }
}

/** A longer function takes the optimiser longer than it saves. */
const LITERALS_PER_MATCHER = 14;
/** Every literal that a record lacks costs it a comparison, and matching must stay faster than parsing. */
const MOST_ABSENT_LITERALS = 64, MOST_LITERALS = 1600;
/** How often a layout must have been parsed to be learned. It is a power of two. */
const COMMON = 16;

/**
 * What has been learned of an input's records: one sequence of literals of which each record has some, in order.
 * A record matches only if it has just the literals of one that was parsed before, so matching both checks its syntax
 * and names its fields.
 */
export class Patterns {
  /** Some literal is not ASCII, so a record that matches may not be valid UTF-8. */
  hasNonAscii = false;
  /** The most spans that a match may write. */
  spanCount = 0;
  #known: Literal[] = [];
  #longest = 0;
  #compiled: Literal[] = [];
  #matchers: Matcher[] = [];
  #choices = new Choice();
  #layouts = new Layouts();
  /** By layout: how many records have been parsed since the last compiling. */
  #parsed: number[] = [];
  /** Lessons that need literals which are not compiled yet, and how many of them make compiling worth its cost. */
  #misses = 0;
  #patience = 1;
  /** That of the last record to match. */
  matched: Pattern = { layout: BARE, hasSpace: false };

  /** The layouts to which the patterns refer until this is called again. */
  layoutsForChunk(): Layouts {
    if (this.#layouts.isFull) {
      this.#layouts = new Layouts(this.#layouts);
      this.#forget();
    }
    return this.#layouts;
  }

  /** Gives the end of the record at `at`, or -1 if it fits no known pattern. */
  match(state: MatchState, at: number): number {
    let choice: Choice | undefined = this.#choices;
    for (let i = 0; i < this.#matchers.length; i++) {
      if ((at = this.#matchers[i](state, at)) < 0 || !(choice = choice.child(state.met))) return -1;
    }
    if (!choice.pattern) return -1;
    this.matched = choice.pattern;
    return at;
  }

  /** Counts a record that had to be parsed, and tells whether to `learn` from it: less often the less that has helped. */
  wants(layout: number): boolean {
    while (this.#parsed.length <= layout) this.#parsed.push(0);
    const count = ++this.#parsed[layout];
    return count >= COMMON && (count & count - 1) === 0;
  }

  /** Learns from a valid record. `bounds` has the start and end of each of its literals. */
  learn(bytes: Uint8Array, bounds: number[], pattern: Pattern): void {
    if (bounds.length > 2 * MOST_LITERALS) return;
    let places = placesIn(this.#compiled, bytes, bounds);
    if (places.includes(-1)) {
      if (!this.#extend(bytes, bounds)) return;
      this.#misses += this.#parsed[pattern.layout] / COMMON;
      if (this.#misses < this.#patience) return;
      this.#compile();
      places = placesIn(this.#compiled, bytes, bounds);
    }
    const met = this.#matchers.map(() => 0);
    for (const place of places) met[Math.floor(place / LITERALS_PER_MATCHER)] |= 1 << place % LITERALS_PER_MATCHER;
    met.reduce((choice, bits) => choice.add(bits), this.#choices).pattern ??= pattern;
  }

  /** Fits the record's new literals in behind their predecessors. False means that there is no room. */
  #extend(bytes: Uint8Array, bounds: number[]): boolean {
    const places = placesIn(this.#known, bytes, bounds);
    this.#longest = Math.max(this.#longest, places.length);
    if (this.#known.length > this.#longest + MOST_ABSENT_LITERALS) return !places.includes(-1);
    let next = 0, added = 0;
    places.forEach((place, i) => {
      if (place >= 0) return void (next = place + added + 1);
      const literal = bytes.slice(bounds[2 * i], bounds[2 * i + 1]), first = bytes[bounds[2 * i + 1]];
      const kind = first === QUOTE ? "string" : isDigit(first) || first === 0x2d ? "number" : "other";
      this.#known.splice(next++, 0, { bytes: literal, next: i === places.length - 1 ? "nothing" : kind });
      this.hasNonAscii ||= literal.some((byte) => byte > 0x7f);
      added++;
    });
    return true;
  }

  #compile(): void {
    this.#compiled = [...this.#known];
    this.spanCount = this.#compiled.length;
    this.#matchers = Array.from(
      { length: Math.ceil(this.spanCount / LITERALS_PER_MATCHER) },
      (_, i) =>
        compileMatcher(
          this.#compiled.slice(i * LITERALS_PER_MATCHER, (i + 1) * LITERALS_PER_MATCHER),
          this.spanCount > LITERALS_PER_MATCHER,
        ),
    );
    this.#forget();
    this.#patience *= 8;
  }

  #forget(): void {
    this.#choices = new Choice();
    this.#parsed = [];
    this.#misses = 0;
  }
}

/** Where a matcher would find each of a record's literals in `sequence`, or -1. */
function placesIn(sequence: Literal[], bytes: Uint8Array, bounds: number[]): number[] {
  const places: number[] = [];
  for (let i = 0, from = 0; i < bounds.length; i += 2) {
    const start = bounds[i], length = bounds[i + 1] - start;
    let place = from;
    for (; place < sequence.length; place++) {
      const literal = sequence[place].bytes;
      if (literal.length === length && literal.every((byte, offset) => byte === bytes[start + offset])) break;
    }
    places.push(place < sequence.length ? place : -1);
    if (place < sequence.length) from = place + 1;
  }
  return places;
}
