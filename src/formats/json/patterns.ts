import { BARE, Layouts } from "./layouts.ts";
import { Literals, placesIn } from "./literals.ts";
import { type Literal, LITERALS_PER_MATCHER, type Matcher, type MatchState, recordMatchers } from "./matcher.ts";
import { Nest } from "./nest.ts";

/** A tree with a level per matcher, which leads from the literals that each met to the layout that those make. */
class Choice {
  layout = BARE;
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

/** How often a layout must have been parsed to be learned. It is a power of two. */
const COMMON = 16;

/**
 * What has been learned of an input's records: one sequence of literals of which each record has some, in order.
 * A record matches only if it has just the literals of one that was parsed before, so matching both checks its syntax
 * and names its fields.
 */
export class Patterns {
  /** The place of the records themselves. */
  readonly root = new Nest();
  /** The most spans that a match may write. */
  spanCount = 0;
  readonly #known = new Literals(this.root);
  #compiled: Literal[] = [];
  #matchers: Matcher[] = [];
  #choices = new Choice();
  #layouts = new Layouts();
  /** By layout: how many records have been parsed since the last compiling. */
  #parsed: number[] = [];
  /** Lessons that need literals which are not compiled yet, and how many of them make compiling worth its cost. */
  #misses = 0;
  #patience = 1;
  /** The layout of the last record to match. */
  matched = BARE;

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
      if ((at = this.#matchers[i](state, at)) === 0 || !(choice = choice.child(state.met))) return -1;
    }
    return (this.matched = choice.layout) === BARE ? -1 : at;
  }

  /** Counts a record that had to be parsed, and tells whether to `learn` from it: less often the less that has helped. */
  wants(layout: number): boolean {
    while (this.#parsed.length <= layout) this.#parsed.push(0);
    const count = ++this.#parsed[layout];
    return count >= COMMON && (count & count - 1) === 0;
  }

  /** Learns from a valid record. `bounds` has the start and end of each of its literals. */
  learn(bytes: Uint8Array, bounds: number[], layout: number): void {
    const places = () => placesIn(this.#compiled, bytes, bounds);
    if (places().some((place) => place < 0)) {
      if (!this.#known.add(bytes, bounds)) return;
      this.#misses += this.#parsed[layout] / COMMON;
      if (this.#misses < this.#patience) return;
      this.#compile();
    }
    const met = this.#matchers.map(() => 0);
    for (const place of places()) met[Math.floor(place / LITERALS_PER_MATCHER)] |= 1 << place % LITERALS_PER_MATCHER;
    met.reduce((choice, bits) => choice.add(bits), this.#choices).layout = layout;
  }

  #compile(): void {
    this.#compiled = [...this.#known.sequence];
    this.spanCount = this.#compiled.length;
    this.#matchers = recordMatchers(this.#compiled);
    this.#forget();
    this.#patience *= 8;
  }

  #forget(): void {
    this.#choices = new Choice();
    this.#parsed = [];
    this.#misses = 0;
  }
}
