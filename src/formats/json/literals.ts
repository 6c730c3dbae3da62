import { decodeLeniently } from "../../bytes/bytes.ts";
import { QUOTE } from "../format.ts";
import type { Literal } from "./matcher.ts";
import type { Nest } from "./nest.ts";

/** Every literal that an object lacks costs it a comparison, and matching must stay faster than parsing. */
const MOST_ABSENT_LITERALS = 64;
const MOST_LITERALS = 1600;

/** One sequence of literals, of which each of the objects in a place has some, in order. */
export class Literals {
  readonly sequence: (Literal & { name?: string })[] = [];
  #longest = 0;

  constructor(readonly nest: Nest) {}

  /**
   * Fits a valid object's new literals in behind their predecessors. `bounds` has the start and end of each of its
   * literals. False means that there is no room.
   */
  add(bytes: Uint8Array, bounds: number[]): boolean {
    const { sequence } = this, count = bounds.length / 2;
    if (count > MOST_LITERALS) return false;
    this.#longest = Math.max(this.#longest, count);
    const room = Math.min(this.#longest + MOST_ABSENT_LITERALS, MOST_LITERALS);
    if (sequence.length > room) return placesIn(sequence, bytes, bounds).every((place) => place >= 0);
    const places = [...placesIn(sequence, bytes, bounds)];
    let next = 0, added = 0;
    places.forEach((place, i) => {
      if (place >= 0) return void (next = place + added + 1);
      const end = bounds[2 * i + 1], literal = bytes.slice(bounds[2 * i], end), name = nameIn(literal);
      const expected = name === undefined ? undefined : this.nest.expect(name, bytes[end]);
      sequence.splice(next++, 0, { bytes: literal, name, next: expected });
      added++;
    });
    return true;
  }
}

function nameIn(literal: Uint8Array): string | undefined {
  const start = literal.indexOf(QUOTE);
  return start < 0 ? undefined : JSON.parse(decodeLeniently(literal, start, literal.lastIndexOf(QUOTE) + 1));
}

/** Where a matcher would find each of an object's literals in `sequence`, or -1. Each that is absent costs a whole search. */
export function* placesIn(sequence: Literal[], bytes: Uint8Array, bounds: number[]): Generator<number> {
  for (let i = 0, from = 0; i < bounds.length; i += 2) {
    const start = bounds[i], length = bounds[i + 1] - start;
    let place = from;
    for (; place < sequence.length; place++) {
      const literal = sequence[place].bytes;
      if (literal.length === length && literal.every((byte, offset) => byte === bytes[start + offset])) break;
    }
    yield place < sequence.length ? place : -1;
    if (place < sequence.length) from = place + 1;
  }
}
