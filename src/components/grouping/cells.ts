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

  /** For a caller that has written to the cell's bytes. */
  setAltered(cell: number): void {
    this.#places[cell * WIDTH + STORED] = 0;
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
    const at = this.#lengthen(cell, end - start, COPY_OVERRUN);
    copyWords(from, start, end, this.view, at);
  }

  /** For a caller that is about to `set` these cells. The cache misses of so short a loop overlap. */
  warm(cells: Int32Array): void {
    warmed[0] = readEnds(this.#places, this.#memory.bytes, cells);
  }

  /** For a cell that lists doubles. */
  appendDouble(cell: number, number: number): void {
    const at = this.#lengthen(cell, 8, 0);
    this.view.setFloat64(at, number, true);
  }

  /** Appends each number that is not NaN to the cell at the same index. */
  appendDoubles(cells: Int32Array, numbers: Float64Array): void {
    for (let i = 0; (i = appendWhileRoom(this.#places, this.view, cells, numbers, i)) < cells.length; i++) {
      this.appendDouble(cells[i], numbers[i]);
    }
  }

  /** Copies the doubles of a cell to the start of `to`. */
  readDoubles(cell: number, to: Float64Array): void {
    const start = this.start(cell), length = this.length(cell), { view } = this;
    if (length >= LONG_CELL) new Uint8Array(to.buffer, to.byteOffset).set(this.bytes.subarray(start, start + length));
    else for (let at = 0; at < length; at += 8) to[at >> 3] = view.getFloat64(start + at, true);
  }

  /** Replaces the doubles of a cell with as many others. */
  writeDoubles(cell: number, from: Float64Array): void {
    this.bytes.set(new Uint8Array(from.buffer, from.byteOffset, from.byteLength), this.start(cell));
    this.setAltered(cell);
  }

  /** Adds `count` bytes to a cell, with room for `spare` more, and gives where they begin. */
  #lengthen(cell: number, count: number, spare: number): number {
    if (cell * WIDTH >= this.#places.length) this.#extend(cell);
    this.#reach = Math.max(this.#reach, cell + 1);
    const places = this.#places, place = cell * WIDTH, length = places[place + LENGTH];
    if (length + count + spare > places[place + CAPACITY]) this.#enlarge(cell, length + count + spare);
    places[place + LENGTH] += count;
    return places[place + START] + length;
  }

  #extend(cell: number): void {
    const places = new Uint32Array(grown((cell + 1) * PLACE_BYTES) / PLACE_BYTES * WIDTH);
    places.set(this.#places);
    this.#places = places;
  }

  /** The last cell grows a little where it is. Another moves to the end and doubles, so it leaves less behind than it has. */
  #enlarge(cell: number, needed: number): void {
    const memory = this.#memory, places = this.#places, place = cell * WIDTH;
    const isLast = places[place + START] + places[place + CAPACITY] === memory.at;
    const start = isLast ? places[place + START] : memory.at;
    const capacity = isLast ? needed + (places[place + LENGTH] >>> 4) : Math.max(needed, 2 * places[place + CAPACITY]);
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

/** The loop of `appendDoubles`. It stops at a cell that has no room, and gives that index. */
function appendWhileRoom(
  places: Uint32Array,
  view: DataView,
  cells: Int32Array,
  numbers: Float64Array,
  i: number,
): number {
  for (; i < cells.length; i++) {
    const place = cells[i] * WIDTH, number = numbers[i];
    if (number !== number) continue;
    if (place >= places.length || places[place + LENGTH] + 8 > places[place + CAPACITY]) break;
    view.setFloat64(places[place + START] + places[place + LENGTH], number, true);
    places[place + LENGTH] += 8;
  }
  return i;
}

/** It takes the result of `readEnds`, or the reads would be optimised away. */
const warmed = new Int32Array(1);

function readEnds(places: Uint32Array, bytes: Uint8Array, cells: Int32Array): number {
  let sum = 0;
  for (let i = 0; i < cells.length; i++) {
    const place = cells[i] * WIDTH;
    if (place >= places.length) continue;
    const start = places[place + START], length = places[place + LENGTH];
    sum += bytes[start] + bytes[start + (length >> 1)] + bytes[start + length];
  }
  return sum;
}
