import { ByteWriter, copyWords, grown } from "../../bytes/bytes.ts";
import { decodeValue } from "../../data/codec.ts";
import { SoharaError } from "../../util/errors.ts";
import type { Value } from "../../data/value.ts";

// What is known of each cell. `STORED` is how many of its leading bytes the store already has.
const START = 0, LENGTH = 1, CAPACITY = 2, STORED = 3, WIDTH = 4;
export const PLACE_BYTES = WIDTH * Uint32Array.BYTES_PER_ELEMENT;

const COPY_OVERRUN = 7;
/** From this length on, a native copy repays the call. */
const LONG_CELL = 256;

/** Numbered byte strings that start out empty and can grow, all in one buffer off the JavaScript heap. */
export class ByteCells {
  readonly #memory = new ByteWriter();
  /** It reaches only as far as cells have been filled, as many tables fill none. */
  #places = new Uint32Array(0);
  #reach = 0;

  /** Padded. It is replaced when a cell grows. */
  get view(): DataView {
    return this.#memory.view;
  }

  /** As `view`. */
  get bytes(): Uint8Array {
    return this.#memory.bytes;
  }

  /** The memory that the contents take. */
  get byteSize(): number {
    return this.#memory.at;
  }

  /** No cell from this one on has ever been filled. */
  get reach(): number {
    return this.#reach;
  }

  byteSizeOf(cell: number): number {
    return (this.#places[cell * WIDTH + CAPACITY] ?? 0) + PLACE_BYTES;
  }

  start(cell: number): number {
    return this.#places[cell * WIDTH + START] ?? 0;
  }

  length(cell: number): number {
    return cell < this.#reach ? this.#places[cell * WIDTH + LENGTH] : 0;
  }

  storedLength(cell: number): number {
    return this.#places[cell * WIDTH + STORED] ?? 0;
  }

  setStored(cell: number): void {
    this.#places[cell * WIDTH + STORED] = this.length(cell);
  }

  /** The value of a cell that holds one in the codec's form. */
  value(cell: number): Value {
    return decodeValue(this.#memory.bytes.subarray(this.start(cell), this.start(cell) + this.length(cell)));
  }

  copyTo(cell: number, out: ByteWriter): void {
    const start = this.start(cell), end = start + this.length(cell);
    if (end - start < LONG_CELL) out.copyBytes(this.view, start, end);
    else out.append(this.#memory.bytes.subarray(start, end));
  }

  clear(cell: number): void {
    if (cell < this.#reach) this.#places[cell * WIDTH + LENGTH] = this.#places[cell * WIDTH + STORED] = 0;
  }

  /** `from` is padded. */
  set(cell: number, from: DataView, start: number, end: number): void {
    this.clear(cell);
    this.append(cell, from, start, end);
  }

  /** `from` is padded. */
  append(cell: number, from: DataView, start: number, end: number): void {
    if (start === end) return;
    if (cell * WIDTH >= this.#places.length) this.#extend(cell);
    this.#reach = Math.max(this.#reach, cell + 1);
    const places = this.#places, place = cell * WIDTH;
    const length = places[place + LENGTH];
    const needed = length + end - start + COPY_OVERRUN;
    if (needed > places[place + CAPACITY]) this.#enlarge(cell, needed);
    copyWords(from, start, end, this.view, places[place + START] + length);
    places[place + LENGTH] += end - start;
  }

  #extend(cell: number): void {
    const places = new Uint32Array(grown((cell + 1) * PLACE_BYTES) / PLACE_BYTES * WIDTH);
    places.set(this.#places);
    this.#places = places;
  }

  /** The last cell grows where it is. Another moves to the end and doubles, so it leaves less behind than it has. */
  #enlarge(cell: number, needed: number): void {
    const memory = this.#memory, places = this.#places, place = cell * WIDTH;
    const isLast = places[place + START] + places[place + CAPACITY] === memory.at;
    const start = isLast ? places[place + START] : memory.at;
    const capacity = isLast ? needed : Math.max(needed, 2 * places[place + CAPACITY]);
    if (start + capacity >= 2 ** 32) {
      throw new SoharaError("there is more than 4 GiB to remember; group by fewer fields");
    }
    memory.reserve(start + capacity - memory.at);
    if (!isLast) this.copyTo(cell, memory);
    memory.at = start + capacity;
    places[place + START] = start;
    places[place + CAPACITY] = capacity;
  }
}
