import { decodeLeniently } from "../../bytes/bytes.ts";

interface Known<T> {
  /** Where the name first came. */
  start: number;
  length: number;
  value: T;
  /** The one that came behind it last time. */
  next?: Known<T>;
  /** Another whose name has the same hash. */
  other?: Known<T>;
}

/** Names that share a hash are searched one by one only up to so many. */
const MOST_ALIKE = 8;

/** What the names in a chunk stand for. They come again and again, mostly in one order, so few are ever decoded. */
export class KnownNames<T> {
  readonly #byHash = new Map<number, Known<T>>();
  #last?: Known<T>;

  /** `make` may be called again for a name, and must then give an equal value. */
  constructor(readonly bytes: Uint8Array, readonly make: (name: string) => T) {}

  at(start: number, end: number): T {
    let known = this.#last?.next;
    if (!known || !this.#is(known, start, end)) {
      known = this.#find(start, end);
      if (this.#last) this.#last.next = known;
    }
    return (this.#last = known).value;
  }

  #find(start: number, end: number): Known<T> {
    let hash = 0, alike = 0;
    for (let at = start; at < end; at++) hash = Math.imul(hash, 33) + this.bytes[at] & 0x3fffffff;
    const other = this.#byHash.get(hash);
    for (let known = other; known; known = known.other, alike++) if (this.#is(known, start, end)) return known;
    const known = {
      start,
      length: end - start,
      value: this.make(decodeLeniently(this.bytes, start, end)),
      next: undefined,
      other,
    };
    if (alike < MOST_ALIKE) this.#byHash.set(hash, known);
    return known;
  }

  #is(known: Known<T>, start: number, end: number): boolean {
    const { bytes } = this, shift = known.start - start;
    if (end - start !== known.length) return false;
    for (let at = start; at < end; at++) if (bytes[at] !== bytes[at + shift]) return false;
    return true;
  }
}
